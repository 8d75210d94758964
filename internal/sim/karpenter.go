package sim

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/poolguard/poolguard/internal/model"
)

// Budget is an entry of a NodePool's spec.disruption.budgets.
type Budget struct {
	Nodes    string   `json:"nodes"`
	Reasons  []string `json:"reasons,omitempty"`
	Schedule string   `json:"schedule,omitempty"`
	Duration string   `json:"duration,omitempty"`
}

// NodePool is what makes a pool Karpenter's.
type NodePool struct {
	Budgets             []Budget
	Limits, Annotations map[string]string
	// BuiltIn means that EKS Auto Mode owns the pool, and PinsImage that its node class names an image.
	BuiltIn, PinsImage bool
	// Static means that the pool's size is spec.replicas.
	Static bool
	// GracePeriod is the terminationGracePeriod, or zero.
	GracePeriod time.Duration
	// ClassProblem is why its node class is not ready, if so.
	ClassProblem string
	// Revision is the object's resourceVersion.
	Revision int

	// version is the control plane's, as Karpenter last read it.
	version model.Version
	stepDue bool
	// drainsEnd is when the pods of the nodes that are going are deleted, whatever holds them.
	drainsEnd time.Time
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

func (b Budget) isActive(now time.Time) bool {
	schedule, err := cron.ParseStandard(b.Schedule)
	if err != nil {
		return true
	}
	length, _ := time.ParseDuration(b.Duration)
	return !schedule.Next(now.UTC().Add(-length)).After(now)
}

// allowed is how many of so many nodes the budgets let be disrupted at a time, for a reason.
func (n *NodePool) allowed(reason string, nodes int, now time.Time) int {
	allowed := math.MaxInt32
	for _, b := range n.Budgets {
		if b.isActive(now) && (len(b.Reasons) == 0 || slices.Contains(b.Reasons, reason)) {
			allowed = min(allowed, model.NodeAmount(b.Nodes).Of(max(nodes, 1), 0))
		}
	}
	return allowed
}

// Allows reports whether the pool's budgets let a node be disrupted for a reason now.
func (p *Pool) Allows(reason string) bool { return p.NodePool.allowed(reason, 1, p.Cluster.Now()) > 0 }

// nodePoolBounds are what the budgets and the limits amount to.
func (p *Pool) nodePoolBounds() model.Bounds {
	n, bounds := p.NodePool, model.Bounds{Set: !p.NodePool.Static, Max: math.MaxInt32}
	if !p.Allows("Empty") && !p.Allows("Underutilized") {
		bounds.Min = p.Desired()
	}
	if n.ClassProblem != "" {
		bounds.Max = 0
	}
	if nodes, err := strconv.Atoi(n.Limits["nodes"]); err == nil {
		bounds.Max = min(bounds.Max, nodes)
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
			p.DriftTo(c.Version)
		}
	}
}

// DriftTo gives new machines another version, as a new image in the node class does.
func (p *Pool) DriftTo(version model.Version) {
	p.NodePool.version, p.Release = version, p.ReleaseOf(version)
	p.wakeDisruption()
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

// replaceDrifted starts as many replacements as may be, and removes as many old machines once those run. What has begun is finished.
func (p *Pool) replaceDrifted() {
	old := slices.DeleteFunc(slices.Clone(p.Machines), func(m *Machine) bool { return !m.Drifted() || m.State == model.MachineLeaving })
	begun, isStarting := p.Surge(), p.Count(func(m *Machine) bool { return m.State == model.MachineStarting }) > 0
	hasSchedule := slices.ContainsFunc(p.NodePool.Budgets, func(b Budget) bool { return b.Schedule != "" })
	switch next := min(len(old), p.mayDisrupt()); {
	case begun == 0 && (len(old) == 0 || (!p.Allows("Drifted") && !hasSchedule)):
		return
	case begun == 0 && next > 0:
		p.Change(Cloud, "replace drifted", func() { p.Zones[0].Surge = next })
		p.NodePool.drainsEnd = p.Cluster.Now().Add(p.NodePool.GracePeriod)
	case begun > 0 && !isStarting && (!p.DrainBlocked || p.Cluster.Now().After(p.NodePool.drainsEnd)):
		for _, m := range old[:min(begun, len(old))] {
			m.Delete()
		}
		p.Zones[0].Surge = 0
		p.reconcile(Cloud)
	}
	p.wakeDisruption()
}

// mayDisrupt is how many drifted nodes Karpenter would begin with now. Only a static pool needs room beside the old node.
func (p *Pool) mayDisrupt() int {
	n := p.NodePool
	unready := p.Count(func(m *Machine) bool { return m.State == model.MachineRunning && !m.Ready })
	allowed, room := n.allowed("Drifted", p.Live(), p.Cluster.Now())-unready, p.nodePoolBounds().Max-p.Desired()
	switch {
	case room < 0, p.DrainBlocked && n.GracePeriod == 0:
		return 0
	case n.Static:
		return min(allowed, room)
	}
	return allowed
}
