// Package forecast plays a roll or a resize of one pool on a cluster's
// inventory, and says what it would do to the workloads. It is pure, and the
// same input gives the same forecast.
package forecast

import (
	"cmp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// Pool is the pool that a forecast is about.
type Pool struct {
	// Nodes are the names of its nodes.
	Nodes []string
	// Labels and Taints are those that the cloud gives a new node. Labels is nil where it does not tell.
	Labels map[string]string
	Taints []model.Taint
	// OnlyDeclared means that a new node gets no label or taint but those, the system's, and what Requirements allow.
	OnlyDeclared bool
	Requirements []model.Requirement
	// Leaving are the nodes that a roll or a shrink is removing already.
	Leaving []string
	// SizedPerZone means that a resize gives every zone the same size.
	SizedPerZone bool
}

// PoolOf describes a pool with these nodes.
func PoolOf(pool model.Pool, nodes []model.Node, sizedPerZone bool) Pool {
	described := Pool{Labels: pool.NodeLabels, Taints: pool.NodeTaints, SizedPerZone: sizedPerZone}
	for _, node := range nodes {
		described.Nodes = append(described.Nodes, node.Name)
	}
	for _, node := range pool.Draining(nodes, pool.State == model.StateUpgrading) {
		described.Leaving = append(described.Leaving, node.Name)
	}
	if pool.Karpenter != nil {
		described.OnlyDeclared, described.Requirements = true, pool.Karpenter.Requirements
	}
	return described
}

// Forecaster answers questions about one pool. It is for one goroutine.
type Forecaster struct {
	cluster   *inventory.Cluster
	scheduler *placement.Scheduler
	pool      Pool
	// nodes are the pool's, oldest first.
	nodes []*placement.Node
	// pods are those that a drain of the whole pool would evict.
	pods     []*inventory.Pod
	template template
	// rankings and ready are worked out when they are first needed.
	rankings [][]*placement.Node
	ready    map[model.Workload]int
}

// New prepares the forecasts of a pool. Nodes that the cluster does not have are left out.
func New(cluster *inventory.Cluster, pool Pool) *Forecaster {
	return newOn(cluster, placement.New(cluster), pool)
}

// For prepares the forecasts of another pool of the same cluster, which costs less than New.
func (f *Forecaster) For(pool Pool) *Forecaster { return newOn(f.cluster, f.scheduler, pool) }

func newOn(cluster *inventory.Cluster, scheduler *placement.Scheduler, pool Pool) *Forecaster {
	f := &Forecaster{cluster: cluster, scheduler: scheduler, pool: pool}
	for _, name := range pool.Nodes {
		if node := scheduler.Node(name); node != nil {
			f.nodes = append(f.nodes, node)
		}
	}
	slices.SortFunc(f.nodes, func(a, b *placement.Node) int {
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Name, b.Name))
	})
	f.pods, f.template = evictedFrom(f.nodes), templateOf(pool, f.nodes)
	return f
}

// Scheduler is the cluster as it stands. A caller changes it only inside its Try.
func (f *Forecaster) Scheduler() *placement.Scheduler { return f.scheduler }

// Size is how many of the pool's nodes the cluster has.
func (f *Forecaster) Size() int { return len(f.nodes) }

// evictedFrom lists the pods that a drain of the nodes evicts, by name.
func evictedFrom(nodes []*placement.Node) (pods []*inventory.Pod) {
	for _, node := range nodes {
		for _, pod := range node.Pods {
			if pod.Evicted() {
				pods = append(pods, pod)
			}
		}
	}
	slices.SortFunc(pods, byName)
	return pods
}

func byName(a, b *inventory.Pod) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

// zonesOf groups nodes by zone, and keeps their order.
func zonesOf(nodes []*placement.Node) (zones [][]*placement.Node) {
	for _, node := range nodes {
		i := slices.IndexFunc(zones, func(zone []*placement.Node) bool { return zone[0].Zone() == node.Zone() })
		if i < 0 {
			zones = append(zones, nil)
			i = len(zones) - 1
		}
		zones[i] = append(zones[i], node)
	}
	return zones
}
