package forecast

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// No roll waits for evicted pods to be ready. These are the least times from one batch of drains to the next:
// a cloud boots a node in between, and Karpenter need not.
const (
	cloudPause     = 2 * time.Minute
	karpenterPause = 15 * time.Second
)

// serves reports whether a pod is a ready replica of something that is meant to keep running.
func serves(pod *inventory.Pod) bool {
	return pod.Ready && pod.Evicted() && !pod.Bare() && pod.Workload.Kind != "Job"
}

// readyPods counts the ready replicas of each workload in the cluster.
func (f *Forecaster) readyPods() map[model.Workload]int {
	if f.ready != nil {
		return f.ready
	}
	byPointer := map[*model.Workload]int{}
	for _, pod := range f.cluster.Pods {
		if serves(pod) {
			byPointer[pod.Workload]++
		}
	}
	f.ready = make(map[model.Workload]int, len(byPointer))
	for workload, pods := range byPointer {
		f.ready[*workload] += pods
	}
	return f.ready
}

func batchOfNodes(batches [][]*placement.Node) map[string]int {
	batchOf := map[string]int{}
	for i, batch := range batches {
		for _, node := range batch {
			batchOf[node.Name] = i
		}
	}
	return batchOf
}

func nodesUnder(pods []*inventory.Pod) int {
	nodes := map[string]bool{}
	for _, pod := range pods {
		nodes[pod.Node] = true
	}
	return len(nodes)
}

// goTogether reports whether the pods' nodes may all be drained at once.
func (r *report) goTogether(pods []*inventory.Pod, batchOf map[string]int) bool {
	if r.roll != nil && r.roll.ByKarpenter {
		return nodesUnder(pods) <= r.roll.AtOnce
	}
	return !slices.ContainsFunc(pods, func(pod *inventory.Pod) bool { return batchOf[pod.Node] != batchOf[pods[0].Node] })
}

// outrunsStartup returns the pods' startup time if a roll can evict the last of them before the first is ready again, and else 0.
func (r *report) outrunsStartup(pods []*inventory.Pod) time.Duration {
	if r.roll == nil {
		return 0
	}
	pause := cloudPause
	if r.roll.ByKarpenter {
		pause = karpenterPause
	}
	laterBatches := max((nodesUnder(pods)-1)/max(r.roll.AtOnce, 1), 1)
	startup := pods[0].StartupTime
	for _, pod := range pods {
		startup = min(startup, pod.StartupTime)
	}
	if startup <= pause*time.Duration(laterBatches) {
		return 0
	}
	return startup
}

// keepsOneUp reports whether a budget or an annotation keeps the last of a workload's ready pods from going.
func (r *report) keepsOneUp(pods []*inventory.Pod) bool {
	if r.roll == nil || r.roll.DrainEnd == model.DrainSkipped {
		return false // a cloud may not wait for budgets when it shrinks a pool
	}
	cover := r.coverOf(pods[0])
	if cover.Blocks || (r.roll.ByKarpenter && pods[0].DoNotDisrupt) {
		return r.roll.DrainEnd != model.DrainDeletesPods
	}
	// The budget may cover other workloads too, whose pods then satisfy it.
	return cover.Names != "" && cover.Allowed < len(pods)
}

// addDown finds the workloads that can be left without a ready replica.
func (r *report) addDown(moved []*inventory.Pod, batches [][]*placement.Node, played outcome) {
	ready, batchOf := r.readyPods(), batchOfNodes(batches)
	eachWorkload(moved, serves, func(pods []*inventory.Pod) {
		if len(pods) < ready[*pods[0].Workload] || r.keepsOneUp(pods) {
			return
		}
		impact := model.Impact{Effect: model.EffectDown, Check: model.CheckWorkloadDown, Severity: model.SeverityWarning}
		allStranded := !slices.ContainsFunc(pods, func(pod *inventory.Pod) bool { return !played.forGood[pod] })
		together, startup := r.goTogether(pods, batchOf), r.outrunsStartup(pods)
		if !allStranded && !together && startup == 0 {
			return
		}
		service := r.serviceOf(pods[0])
		switch {
		case allStranded:
			impact.Reason, impact.Severity = "none of its replicas would find a node", model.SeverityInfo
		case !together:
			impact.Reason = fmt.Sprintf("its pods take %s to be ready, and the roll may evict the last before the first is back",
				model.Age(startup))
			impact.Remedy = "Give it a disruption budget."
		case len(pods) > 1:
			impact.Reason = fmt.Sprintf("its %d ready replicas would be evicted together", len(pods))
			impact.Remedy = "Give it a disruption budget, or spread its replicas over more nodes."
		case service == "":
			impact.Reason, impact.Severity = "its only ready replica would restart, and no Service depends on it", model.SeverityInfo
		default:
			impact.Reason = "its only ready replica would be evicted, and Service " + service + " has no backend until the next is ready"
			impact.Remedy = "Add a second replica and a disruption budget, or choose a quiet time."
		}
		if !together && service == "" {
			impact.Severity = model.SeverityInfo
		}
		r.addImpact(pods, impact)
	})
}

func (f *Forecaster) serviceOf(pod *inventory.Pod) string {
	for _, service := range f.cluster.Services[pod.Namespace] {
		if service.Selector.Matches(pod.Labels) {
			return service.Name
		}
	}
	return ""
}
