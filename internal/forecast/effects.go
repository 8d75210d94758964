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
	if r.roll != nil && r.roll.ByKarpenter {
		r.addProtected()
	}
	eachWorkload(moved, func(pod *inventory.Pod) bool { return r.coverOf(pod).Blocks }, r.addBlocked)
	eachWorkload(moved, func(pod *inventory.Pod) bool { return pod.Bare() || pod.Scratch != "" || r.losesVolume(pod) }, r.addLost)
	r.addFailedJobs(moved)
	r.addDown(moved, batches, played)
	r.addOmissions(moved, played)
}

// coverOf is empty for a pod that the change does not evict, but lets go down with its node.
func (r *report) coverOf(pod *inventory.Pod) inventory.Cover {
	if r.roll != nil && r.roll.ByKarpenter && pod.NodeRules.SkipsKarpentersDrain() {
		return inventory.Cover{}
	}
	return r.budgetCover(pod)
}

// budgetCover is empty for a pod that has not started, whose eviction no budget stops.
func (f *Forecaster) budgetCover(pod *inventory.Pod) inventory.Cover {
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
	case r.isOutage && r.beyondHeadroom[*pod.Workload]:
		impact.Remedy = "No node in another zone could take it. Give it a replica, or its volume a copy, there."
	case r.isOutage:
		impact.Remedy = "Keep more nodes in the other zones, or let the autoscaler add them."
	case r.movesPools && r.beyondHeadroom[*pod.Workload]:
		impact.Remedy = "It cannot run on the new pool. Change its node selector, affinity or tolerations, or lower its requests."
	case r.roll == nil:
		impact.Remedy = "Keep more nodes, make room in another pool, or lower the workload's requests."
	case missing != nil:
		why = "it needs the label " + strings.Join(missing, ", ") + ", which new nodes will not have"
		impact.Remedy = "Declare the label on the pool, or change the workload's node selector."
	case r.roll.ByKarpenter:
		impact.Remedy = "Loosen the workload's rules, or widen the NodePool's requirements."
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
		impact.Reason += "; budget " + cover.Names + " may then stall the drain"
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
	reason := blocker.String() + model.AndMore(len(pods)-1)
	if r.roll != nil && r.roll.DrainEnd == model.DrainSkipped {
		reason += ", but the cloud would stop it all the same"
	}
	r.addImpact(pods, model.Impact{
		Effect: model.EffectBlocked, Check: model.CheckDrainBlocked, Severity: model.SeverityError,
		Reason: reason, Remedy: remedy,
	})
}

// addProtected reports what keeps Karpenter away from a node beside the budgets of evicted pods. It heeds a DaemonSet's pods too.
func (r *report) addProtected() {
	impact := model.Impact{Effect: model.EffectBlocked, Check: model.CheckDrainBlocked, Severity: model.SeverityError}
	var pods []*inventory.Pod
	for _, node := range r.nodes {
		pods = append(pods, node.Pods...)
		if !node.DoNotDisrupt {
			continue
		}
		ofNode := impact
		ofNode.Workload, ofNode.Pods, ofNode.PodNames = model.Workload{Kind: "Node", Name: node.Name}, len(node.Pods), namesOf(node.Pods)
		ofNode.Reason = model.Blocker{Node: node.Name, DoNotDisrupt: true}.String()
		ofNode.Remedy = "Remove the annotation. Until then Karpenter never replaces this node."
		r.Workloads = append(r.Workloads, ofNode)
	}
	slices.SortFunc(pods, byName)
	eachWorkload(pods, func(pod *inventory.Pod) bool { return pod.Workload.Kind == "DaemonSet" && r.coverOf(pod).Blocks }, r.addBlocked)
	eachWorkload(pods, func(pod *inventory.Pod) bool { return pod.DoNotDisrupt }, func(pods []*inventory.Pod) {
		blocker := model.Blocker{Node: pods[0].Node, Namespace: pods[0].Namespace, Pod: pods[0].Name, DoNotDisrupt: true}
		impact.Reason = blocker.String() + model.AndMore(len(pods)-1)
		impact.Remedy = "Remove the annotation, or wait until it no longer holds."
		r.addImpact(pods, impact)
	})
}

// addFailedJobs finds the Jobs that would lose more pods than they may.
func (r *report) addFailedJobs(moved []*inventory.Pod) {
	isJob := func(pod *inventory.Pod) bool { return pod.Workload.Kind == "Job" }
	eachWorkload(moved, isJob, func(pods []*inventory.Pod) {
		retries, isLimited := r.cluster.Retries[*pods[0].Workload]
		if !isLimited || len(pods) <= retries {
			return
		}
		r.addImpact(pods, model.Impact{
			Effect: model.EffectLost, Check: model.CheckPodsLost, Severity: model.SeverityError,
			Reason: fmt.Sprintf("it would lose %s and can retry %d, so it would fail for good",
				model.Plural(len(pods), "pod"), max(retries, 0)),
			Remedy: "Let it finish first. A podFailurePolicy that ignores DisruptionTarget lets a Job outlive evictions.",
		})
	})
}

func (r *report) addLost(pods []*inventory.Pod) {
	impact := model.Impact{Effect: model.EffectLost, Check: model.CheckPodsLost, Severity: model.SeverityWarning}
	var named []string
	for _, pod := range pods {
		named = append(named, pod.String())
	}
	names := model.ListSome(named, 2*namesShown)
	withVolume := slices.IndexFunc(pods, r.losesVolume)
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

func (r *report) losesVolume(pod *inventory.Pod) bool {
	return localVolume(pod) != nil && !r.keepsNodes && !r.isOutage
}
