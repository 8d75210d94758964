package forecast

import (
	"slices"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// mostGrowth is where the search for enough nodes stops.
const mostGrowth = 1000

func (f *Forecaster) pendingPods() (pods []*inventory.Pod) {
	for _, pod := range f.cluster.Pods {
		if pod.Node == "" && pod.Evicted() {
			pods = append(pods, pod)
		}
	}
	return pods
}

// PendingWith returns the pending pods of the same workload as one pod, or nil if that pod is not pending.
func PendingWith(cluster *inventory.Cluster, namespace, name string) (pods []*inventory.Pod) {
	i := slices.IndexFunc(cluster.Pods, func(pod *inventory.Pod) bool { return pod.Name == name && pod.Namespace == namespace })
	if i < 0 || cluster.Pods[i].Node != "" {
		return nil
	}
	for _, pod := range cluster.Pods {
		if pod.Node == "" && !pod.Terminating && *pod.Workload == *cluster.Pods[i].Workload {
			pods = append(pods, pod)
		}
	}
	return pods
}

// Growth says how many more nodes the pool needs for some pending pods.
func (f *Forecaster) Growth(pods []*inventory.Pod) model.Growth {
	growth := f.GrowthAlone(pods)
	if growth.Pods > 0 {
		growth.NodesForAll = max(f.grow(f.pendingPods()).Nodes, growth.Nodes)
	}
	return growth
}

// GrowthAlone is Growth as if no other pod were pending.
func (f *Forecaster) GrowthAlone(pods []*inventory.Pod) model.Growth {
	switch {
	case pods[0].Daemon:
		return model.Growth{WhyNot: "a DaemonSet's pod needs room on its own node"}
	case len(f.nodes) == 0:
		return model.Growth{WhyNot: "not checked, since it has no node to show what a new one is like"}
	}
	return f.grow(pods)
}

// grow adds nodes, zone after zone, until a round of the zones takes no further pod.
func (f *Forecaster) grow(pods []*inventory.Pod) (growth model.Growth) {
	byZone := zonesOf(f.nodes)
	zones := len(byZone)
	// The largest zone gets its next node only once the others have caught up.
	round := zones*(len(slices.MaxFunc(byZone, func(a, b []*placement.Node) int { return len(a) - len(b) }))+1) - len(f.nodes)
	f.run(func(p *play) {
		waiting := slices.Clone(pods)
		p.arrange(waiting)
		var fresh []*placement.Node
		for _, like := range f.growthModels(mostGrowth) {
			fresh = append(fresh, p.add(like))
			before := len(waiting)
			waiting = p.place(waiting, fresh[max(len(fresh)-zones, 0):])
			if len(waiting) < before {
				growth.Pods, growth.Nodes = len(pods)-len(waiting), len(fresh)
			}
			if len(waiting) == 0 || len(fresh) >= growth.Nodes+round {
				break
			}
		}
		if growth.Pods == 0 {
			growth.WhyNot = "on a new node: " + f.scheduler.WhyNotOn(waiting[0], fresh[0])
		}
	}, largeFirst, false)
	return growth
}
