package forecast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// addEffects reports what removing the nodes, a batch at a time, does to each workload.
// certain means that every order of placement strands something.
func (r *report) addEffects(batches [][]*placement.Node, played outcome, certain bool) {
	moved := evictedFrom(slices.Concat(batches...))
	r.MovedPods = len(moved)
	eachWorkload(moved, func(pod *inventory.Pod) bool { return played.stranded[pod] }, func(pods []*inventory.Pod) {
		r.addStranded(pods, played, certain)
	})
	if r.roll == nil || r.roll.DrainEnd != model.DrainSkipped {
		eachWorkload(moved, func(pod *inventory.Pod) bool { return r.coverOf(pod).Blocks }, r.addBlocked)
	}
	eachWorkload(moved, func(pod *inventory.Pod) bool { return pod.Bare() || pod.Scratch != "" || localVolume(pod) != nil }, r.addLost)
	r.addDown(moved, batches, played)
	r.addOmissions(moved, played)
}

// coverOf is empty for a pod that has not started, whose eviction no budget stops.
func (f *Forecaster) coverOf(pod *inventory.Pod) inventory.Cover {
	if !pod.Started {
		return inventory.Cover{}
	}
	return inventory.CoverOf(f.cluster.Budgets[pod.Namespace], pod.Labels, pod.Ready)
}

func localVolume(pod *inventory.Pod) *inventory.Volume {
	for _, volume := range pod.Volumes {
		if volume.Local {
			return volume
		}
	}
	return nil
}

const moveVolume = "Move the data to network storage, or to a replica outside this pool, first."

func (r *report) addStranded(pods []*inventory.Pod, played outcome, certain bool) {
	pod := pods[0]
	impact := model.Impact{Effect: model.EffectStranded, Check: model.CheckPodsStranded, Severity: model.SeverityError}
	forGood := slices.ContainsFunc(pods, func(pod *inventory.Pod) bool { return played.forGood[pod] })
	why, missing := played.reasons[*pod.Workload], r.missingLabels(pod)
	switch volume := localVolume(pod); {
	case volume != nil && forGood:
		why, impact.Remedy = "volume "+volume.Claim+" exists only on node "+pod.Node, moveVolume
	case r.roll == nil:
		impact.Remedy = "Keep more nodes, make room in another pool, or lower the workload's requests."
	case missing != nil:
		why = "it needs the label " + strings.Join(missing, ", ") + ", which new nodes will not have"
		impact.Remedy = "Declare the label on the pool, or change the workload's node selector."
	case r.roll.CordonsAll && r.roll.Surge == 0:
		impact.Remedy = "Every old node is cordoned first, so headroom would not help. Let the roll surge, or make room in another pool."
	case r.Headroom > r.givenHeadroom && !r.beyondHeadroom[*pod.Workload]:
		impact.Remedy, impact.HeadroomHelps = fmt.Sprintf("Add --headroom %d.", r.Headroom), true
	default:
		impact.Remedy = "More nodes of this pool would not help. Loosen the workload's rules, or lower its requests."
	}
	when := ""
	switch {
	case !certain:
		when, impact.Severity = " in some orders of placement", model.SeverityWarning
	case !forGood:
		when = " until a new one is ready"
	}
	if pod.Priority < 0 {
		impact.Severity = model.SeverityWarning // such pods are placeholders, which are meant to give way
	}
	impact.Reason = fmt.Sprintf("%s would find no node%s: %s", model.Plural(len(pods), "pod"), when, why)
	if cover := r.coverOf(pod); cover.KeepsOne && forGood && r.roll != nil {
		impact.Reason += "; budget " + cover.Names + " may then stall the roll"
	}
	r.addImpact(pods, impact)
}

func (r *report) addBlocked(pods []*inventory.Pod) {
	pod, cover := pods[0], r.coverOf(pods[0])
	blocker := model.Blocker{Node: pod.Node, Namespace: pod.Namespace, Pod: pod.Name, Budget: cover.Names, Overlap: cover.Overlap}
	remedy := "Add a replica or loosen the budget."
	if cover.Overlap {
		remedy = "Leave one budget that selects these pods."
	}
	r.addImpact(pods, model.Impact{
		Effect: model.EffectBlocked, Check: model.CheckDrainBlocked, Severity: model.SeverityError,
		Reason: blocker.String() + model.AndMore(len(pods)-1), Remedy: remedy,
	})
}

func (r *report) addLost(pods []*inventory.Pod) {
	impact := model.Impact{Effect: model.EffectLost, Check: model.CheckPodsLost, Severity: model.SeverityWarning}
	var named []string
	for _, pod := range pods {
		named = append(named, pod.String())
	}
	names := model.ListSome(named, 2*namesShown)
	withVolume := slices.IndexFunc(pods, func(pod *inventory.Pod) bool { return localVolume(pod) != nil })
	switch {
	case withVolume >= 0:
		impact.Check, impact.Severity, impact.Remedy = model.CheckVolumeLost, model.SeverityError, moveVolume
		impact.Reason = fmt.Sprintf("volumes on the nodes' own disks, such as %s, will be destroyed for %s",
			localVolume(pods[withVolume]).Claim, names)
	case pods[0].Bare():
		impact.Severity = model.SeverityError
		impact.Reason = "it has no controller, and will not come back"
		impact.Remedy = "Save what you need from it first, and create it again afterwards."
	default:
		impact.Reason = pods[0].Scratch + " will be deleted with " + names
		impact.Remedy = "Save what you need first. If the data may go, annotate the pods " +
			`cluster-autoscaler.kubernetes.io/safe-to-evict: "true".`
	}
	r.addImpact(pods, impact)
}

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

// addDown finds the workloads whose ready replicas all go at once, or all end without a node.
func (r *report) addDown(moved []*inventory.Pod, batches [][]*placement.Node, played outcome) {
	ready, batchOf := r.readyPods(), batchOfNodes(batches)
	// A cloud may not wait for budgets when it shrinks a pool.
	honoursBudgets := r.roll != nil && r.roll.DrainEnd != model.DrainSkipped
	eachWorkload(moved, serves, func(pods []*inventory.Pod) {
		first := pods[0]
		if len(pods) < ready[*first.Workload] {
			return
		}
		together := !slices.ContainsFunc(pods, func(pod *inventory.Pod) bool { return batchOf[pod.Node] != batchOf[first.Node] })
		allStranded := !slices.ContainsFunc(pods, func(pod *inventory.Pod) bool { return !played.forGood[pod] })
		if cover := r.coverOf(first); (!together && !allStranded) || (honoursBudgets && (cover.KeepsOne || cover.Blocks)) {
			return
		}
		impact := model.Impact{Effect: model.EffectDown, Check: model.CheckWorkloadDown, Severity: model.SeverityWarning}
		service := r.serviceOf(first)
		switch {
		case allStranded:
			impact.Reason, impact.Remedy, impact.Severity = "none of its replicas would find a node", "", model.SeverityInfo
		case len(pods) > 1:
			impact.Reason = fmt.Sprintf("its %d ready replicas would be evicted together", len(pods))
			impact.Remedy = "Give it a disruption budget, or spread its replicas over more nodes."
		case service == "":
			impact.Reason, impact.Severity = "its only ready replica would restart, and no Service depends on it", model.SeverityInfo
		default:
			impact.Reason = "its only ready replica would be evicted, and Service " + service + " has no backend until the next is ready"
			impact.Remedy = "Add a second replica and a disruption budget, or choose a quiet time."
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
