package model

import (
	"cmp"
	"fmt"
)

// SubjectKind is the kind of thing that a run changes.
type SubjectKind string

// The kinds of subject.
const (
	SubjectPool         SubjectKind = "pool"       // a cloud's own
	SubjectNodePool     SubjectKind = "nodepool"   // Karpenter's
	SubjectNodeGroup    SubjectKind = "node-group" // known only from its Nodes' labels
	SubjectControlPlane SubjectKind = "control-plane"
)

// Kind says what a Pool stands for. A control plane has only its Cluster, Version and State set.
func (p Pool) Kind() SubjectKind {
	switch {
	case p.ID == "":
		return SubjectControlPlane
	case p.Karpenter != nil:
		return SubjectNodePool
	case p.Manager != "":
		return SubjectNodeGroup
	}
	return SubjectPool
}

// Named returns a pool, of which only the names are known, as a subject of this kind.
func (k SubjectKind) Named(pool Pool) Pool {
	if k == SubjectNodePool {
		pool.Karpenter = &NodePool{}
	}
	return pool
}

// HasOurBudgets reports whether the pool is a NodePool with a disruption budget, or a mark, of ours.
func (p Pool) HasOurBudgets() bool { return p.Karpenter != nil && !p.Karpenter.Has(Blocks{}) }

// DriftIsPaused reports whether the pool is a NodePool whose drift a budget of ours stops.
func (p Pool) DriftIsPaused() bool { return p.Karpenter != nil && p.Karpenter.Blocks.Drift }

// RunsOn tests the state too: a cloud may show a control plane's new version after its upgrade has failed.
func (c Cluster) RunsOn(target Target) bool {
	isWorking := c.State == StateReady || c.State == StateDegraded
	return isWorking && c.Version.Valid() && !target.IsPending(c.Version)
}

// DescribeState says how a control plane stands.
func (c Cluster) DescribeState() string {
	return fmt.Sprintf("the control plane is %s at %s (%s)", c.State, c.Version, cmp.Or(c.StateDetail, "no reason given"))
}

// BlocksDriftItself reports whether the pool is a NodePool whose owner allows no drift, and that we have not touched.
func (p Pool) BlocksDriftItself() bool {
	return p.Karpenter != nil && p.Karpenter.OwnerBlocksDrift && !p.HasOurBudgets()
}

// Key names the workload within its cluster.
func (w UnavailableWorkload) Key() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

func (w UnavailableWorkload) String() string {
	return fmt.Sprintf("%s has %d of %d pods available", w.Key(), w.Available, w.Wanted)
}
