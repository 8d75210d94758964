package sim

import (
	"math"
	"slices"
	"strconv"

	"github.com/poolguard/poolguard/internal/model"
)

// Budget is an entry of a NodePool's spec.disruption.budgets.
type Budget struct {
	Nodes    string   `json:"nodes"`
	Reasons  []string `json:"reasons,omitempty"`
	Schedule string   `json:"schedule,omitempty"`
	Duration string   `json:"duration,omitempty"`
}

// NodePool is what makes a pool Karpenter's. A budget with a schedule is never active here.
type NodePool struct {
	Budgets             []Budget
	Limits, Annotations map[string]string
	// BuiltIn means that EKS Auto Mode owns the pool, and PinsImage that its node class names an image.
	BuiltIn, PinsImage bool
	// Revision is the object's resourceVersion.
	Revision int

	// version is the control plane's, as Karpenter last read it.
	version model.Version
	stepDue bool
}

// CPUsPerNode is the size of each of Karpenter's machines.
const CPUsPerNode = 4

// AddNodePool returns a new pool of Karpenter's, with the default budget.
func (c *Cluster) AddNodePool(name string, size int) *Pool {
	p := c.AddPool(PoolSpec{Name: name, Sizes: []int{size}, Labels: map[string]string{"karpenter.sh/nodepool": name}})
	p.NodePool = &NodePool{Budgets: []Budget{{Nodes: "10%"}}, Revision: c.NextRevision(), version: c.Version}
	return p
}

// NodePools returns the pools that are Karpenter's.
func (c *Cluster) NodePools() []*Pool {
	return slices.DeleteFunc(slices.Clone(c.Pools), func(p *Pool) bool { return p.NodePool == nil })
}

// Allows reports whether the budgets let a node be disrupted for a reason.
func (n *NodePool) Allows(reason string) bool {
	return !slices.ContainsFunc(n.Budgets, func(b Budget) bool {
		isZero := b.Nodes == "0" || b.Nodes == "0%"
		return isZero && b.Schedule == "" && (len(b.Reasons) == 0 || slices.Contains(b.Reasons, reason))
	})
}

// bounds are what the budgets and the limits amount to for a pool of this size.
func (n *NodePool) bounds(size int) model.Bounds {
	bounds := model.Bounds{Set: true, Max: math.MaxInt32}
	if !n.Allows("Empty") && !n.Allows("Underutilized") {
		bounds.Min = size
	}
	if nodes, err := strconv.Atoi(n.Limits["nodes"]); err == nil {
		bounds.Max = nodes
	}
	if cpus, err := strconv.Atoi(n.Limits["cpu"]); err == nil {
		bounds.Max = min(bounds.Max, cpus/CPUsPerNode)
	}
	return bounds
}

// EditNodePool changes the pool's NodePool object, and lets Karpenter act on it.
func (p *Pool) EditNodePool(by Actor, edit func(*NodePool)) {
	p.Change(by, "patch nodepool", func() {
		edit(p.NodePool)
		p.NodePool.Revision = p.Cluster.NextRevision()
	})
	p.wakeDisruption()
}

// Drifted reports whether Karpenter has found the machine to be out of date.
func (m *Machine) Drifted() bool {
	return m.Pool.NodePool != nil && m.Release.Version != m.Pool.NodePool.version
}

// noticeUpgrade is Karpenter reading the control plane's version again.
func (c *Cluster) noticeUpgrade() {
	for _, p := range c.NodePools() {
		if !p.NodePool.PinsImage {
			p.NodePool.version, p.Release = c.Version, p.ReleaseOf(c.Version)
			p.wakeDisruption()
		}
	}
}

func (p *Pool) wakeDisruption() {
	if p.NodePool.stepDue {
		return
	}
	p.NodePool.stepDue = true
	p.Cluster.After(p.Cluster.World.Pace.Boot, func() {
		p.NodePool.stepDue = false
		p.replaceDrifted()
	})
}

// replaceDrifted starts one replacement, and removes the old machine once that runs. One that has begun is finished.
func (p *Pool) replaceDrifted() {
	old := find(p.Machines, func(m *Machine) bool { return m.Drifted() && m.State != model.MachineLeaving })
	hasBegun := p.Surge() > 0
	hasRoom := p.Desired() < p.NodePool.bounds(0).Max
	switch {
	case !hasBegun && (old == nil || !p.NodePool.Allows("Drifted")):
		return
	case !hasBegun && !p.DrainBlocked && hasRoom:
		p.Change(Cloud, "replace drifted", func() { p.Zones[old.Zone].Surge = 1 })
	case hasBegun && p.Count(func(m *Machine) bool { return m.State == model.MachineStarting }) == 0:
		if old != nil {
			old.Delete()
		}
		p.Zones[0].Surge = 0
		p.reconcile(Cloud)
	}
	p.wakeDisruption()
}
