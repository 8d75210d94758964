package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

// namesShown is how many pods, nodes or workloads one sentence names.
const namesShown = 5

// report is a forecast as it is being written.
type report struct {
	model.Forecast
	*Forecaster
	// roll is nil for a resize.
	roll          *model.Roll
	givenHeadroom int
	// keepsNodes means that no machine goes, movesPools that the pods go to another pool, and isOutage that nobody chose the change.
	keepsNodes, movesPools, isOutage bool
	// beyondHeadroom are the workloads that are stranded with any headroom.
	beyondHeadroom map[model.Workload]bool
}

func (f *Forecaster) newReport(change string) *report {
	return &report{Forecaster: f, Forecast: model.Forecast{
		Change: change, Nodes: len(f.nodes), Workloads: []model.Impact{}, Risks: []model.Risk{}, NotChecked: []model.Omission{},
	}}
}

var effectOrder = []model.Effect{model.EffectStranded, model.EffectBlocked, model.EffectLost, model.EffectDown}

func (r *report) finish() model.Forecast {
	slices.SortStableFunc(r.Workloads, func(a, b model.Impact) int {
		return slices.Index(effectOrder, a.Effect) - slices.Index(effectOrder, b.Effect)
	})
	return r.Forecast
}

// eachWorkload calls visit with the pods of each workload for which wanted is true, by name.
func eachWorkload(pods []*inventory.Pod, wanted func(*inventory.Pod) bool, visit func([]*inventory.Pod)) {
	groups := map[model.Workload][]*inventory.Pod{}
	for _, pod := range pods {
		if wanted(pod) {
			groups[*pod.Workload] = append(groups[*pod.Workload], pod)
		}
	}
	workloads := slices.SortedFunc(maps.Keys(groups), func(a, b model.Workload) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind))
	})
	for _, workload := range workloads {
		visit(groups[workload])
	}
}

func namesOf(pods []*inventory.Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.Name
	}
	return names
}

func (r *report) addImpact(pods []*inventory.Pod, impact model.Impact) {
	impact.Workload, impact.Pods, impact.PodNames = *pods[0].Workload, len(pods), namesOf(pods)
	r.Workloads = append(r.Workloads, impact)
}

// has reports whether the forecast has an effect on a pod's workload already.
func (r *report) has(effect model.Effect, pod *inventory.Pod) bool {
	return slices.ContainsFunc(r.Workloads, func(impact model.Impact) bool {
		return impact.Effect == effect && impact.Workload == *pod.Workload
	})
}

// neededBy is the check that each kind of object serves.
var neededBy = []struct {
	kind  inventory.Kind
	check model.CheckID
}{
	{inventory.Budgets, model.CheckDrainBlocked},
	{inventory.Volumes, model.CheckPodsStranded},
	{inventory.Volumes, model.CheckVolumeLost},
	{inventory.Jobs, model.CheckPodsLost},
	{inventory.Services, model.CheckWorkloadDown},
	{inventory.Services, model.CheckWebhookDeadlock},
	{inventory.Webhooks, model.CheckWebhookDeadlock},
	{inventory.Namespaces, model.CheckPlacementRules},
}

// fewVolumes is a number of volumes that any machine can attach.
const fewVolumes = 4

// addOmissions says what the forecast could not take into account, for the pods that move.
func (r *report) addOmissions(moved []*inventory.Pod, played outcome) {
	hasVolumes := slices.ContainsFunc(moved, func(pod *inventory.Pod) bool { return len(pod.Volumes) > 0 })
	hasJobs := slices.ContainsFunc(moved, func(pod *inventory.Pod) bool { return pod.Workload.Kind == "Job" })
	for _, need := range neededBy {
		err := r.cluster.Unread[need.kind]
		needless := (need.kind == inventory.Volumes && !hasVolumes) || (need.kind == inventory.Jobs && !hasJobs) ||
			(need.check == model.CheckWebhookDeadlock && (r.roll == nil || (need.kind == inventory.Services && r.cluster.Webhooks == nil)))
		if err != nil && !needless {
			r.NotChecked = append(r.NotChecked, model.Omission{Check: need.check, Reason: err.Error(), Unread: true})
		}
	}
	if r.roll != nil && r.roll.DrainEnd == model.DrainSkipped {
		const reason = "the cloud removes these nodes without a drain, so no disruption budget protects their pods"
		r.NotChecked = append(r.NotChecked, model.Omission{Check: model.CheckDrainBlocked, Reason: reason})
	}

	workloadsByRule := map[string][]string{}
	eachWorkload(moved, func(pod *inventory.Pod) bool { return r.unmodelledRule(pod) != "" }, func(pods []*inventory.Pod) {
		rule := r.unmodelledRule(pods[0])
		workloadsByRule[rule] = append(workloadsByRule[rule], pods[0].Workload.String())
	})
	for _, rule := range slices.Sorted(maps.Keys(workloadsByRule)) {
		r.addUnmodelled("%s, for %s", rule, model.ListSome(workloadsByRule[rule], namesShown))
	}

	mostToday, unsized := fewVolumes, 0
	for _, node := range r.nodes {
		mostToday = max(mostToday, volumesOn(node))
	}
	for _, node := range r.cluster.Nodes {
		unsized += int(boolToInt(!node.Sized()))
	}
	if played.mostVolumes > mostToday {
		r.addUnmodelled("limits on attached volumes, although a node may come to hold %d", played.mostVolumes)
	}
	if unsized > 0 && len(moved) > 0 {
		r.addUnmodelled("room on %s without allocatable resources", model.Plural(unsized, "node"))
	}
	if r.couldPreempt(played) {
		r.addUnmodelled("preemption, by which a stranded pod may displace one of lower priority")
	}
}

func (r *report) unmodelledRule(pod *inventory.Pod) string {
	unbound := slices.ContainsFunc(pod.Volumes, func(volume *inventory.Volume) bool { return !volume.Bound })
	if unbound && r.cluster.Unread[inventory.Volumes] == nil {
		return cmp.Or(pod.Unmodelled, "where a claim without a volume will be bound")
	}
	return pod.Unmodelled
}

func (r *report) couldPreempt(played outcome) bool {
	var highest *inventory.Pod
	for pod := range played.stranded {
		if highest == nil || pod.Priority > highest.Priority {
			highest = pod
		}
	}
	return highest != nil && slices.ContainsFunc(r.cluster.Pods, func(pod *inventory.Pod) bool { return pod.Priority < highest.Priority })
}

func (r *report) addUnmodelled(format string, args ...any) {
	reason := "the forecast does not model " + fmt.Sprintf(format, args...)
	r.NotChecked = append(r.NotChecked, model.Omission{Check: model.CheckPlacementRules, Reason: reason})
}
