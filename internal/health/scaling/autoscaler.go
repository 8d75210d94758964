package scaling

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	annotationPrefix = "cluster-autoscaler.kubernetes.io/"
	safeToEvict      = annotationPrefix + "safe-to-evict"
)

// autoscaler is the cluster autoscaler's rules.
type autoscaler struct {
	*Explainer
	row *model.Row
	settings
}

func (a autoscaler) describe() (string, []Setting) {
	if a.config.Origin == "" {
		return "the cluster autoscaler's, whose settings were not found", a.listed
	}
	return "the cluster autoscaler's, with the settings of " + a.config.Origin, a.listed
}

func (a autoscaler) standstill() (Hold, bool) {
	isReporting := a.Status != nil && !a.Status.Stale(a.Now)
	switch {
	case a.row.Autoscaling == model.Off && a.row.Frozen:
		return frozenHold(a.row), true
	case a.row.Autoscaling == model.Off:
		return Hold{Reason: NotAutoscaled, Message: "the pool has a fixed size"}, true
	case a.config.Down:
		return Hold{Reason: AutoscalerDown, Message: a.config.Origin + " has no available replica", Remedy: "look at its pods"}, true
	case a.Status != nil && !isReporting:
		message := "the autoscaler last wrote its status " + model.Age(a.Now.Sub(a.Status.Updated)) + " ago"
		return Hold{Reason: AutoscalerDown, Message: message, Remedy: "check that it still runs"}, true
	case isReporting && a.Status.Halted:
		const message = "the autoscaler has halted, since too many of the cluster's nodes are not ready"
		return Hold{Reason: AutoscalerHalted, Message: message, Remedy: "mend those nodes; `" + model.Program + " nodes` lists them"}, true
	}
	return Hold{}, false
}

// unmanaged is why no autoscaler is known to size the pool, if so. Only some clouds run one themselves.
func (a autoscaler) unmanaged() (Hold, bool) {
	hasBounds := a.row.Autoscaling == model.On
	isHosted := slices.Contains([]model.Cloud{"gke", "aks", "ibm", "ionos"}, a.row.Cloud)
	switch {
	case len(a.row.Autoscaler) > 0, hasBounds && isHosted, hasBounds && a.Status == nil && a.config.IsDeployment:
		return Hold{}, false
	case a.StatusErr != nil, a.Status == nil && a.ConfigErr != nil:
		return Hold{Reason: NotChecked, Message: "whether an autoscaler manages this pool cannot be read"}, true
	case a.Status == nil && a.config.IsDeployment:
		message := "no status was found that says whether " + a.config.Origin + " manages this pool"
		return Hold{
			Reason: NoAutoscaler, Message: message, Remedy: "if its status ConfigMap is elsewhere, set autoscalerStatus on the source",
		}, true
	case a.Status != nil:
		const message = "the autoscaler's status has no group that is clearly this pool"
		return Hold{
			Reason: NoAutoscaler, Message: message, Remedy: "check the autoscaler's --nodes, or the tags by which it finds groups",
		}, true
	}
	const remedy = "install one; if one runs, set autoscalerStatus on the source, or add the pool's cloud as a source"
	return Hold{Reason: NoAutoscaler, Message: "no autoscaler is known to manage this pool", Remedy: remedy}, true
}

func (a autoscaler) ignores(pod *inventory.Pod) bool { return int(pod.Priority) < a.priorityCutoff }

func (a autoscaler) moves(pod *inventory.Pod) bool {
	facts := pod.Eviction
	return !facts.Mirror && !facts.OfDaemonSet && !facts.Overdue
}

func (a autoscaler) keeps(node *placement.Node, waived waiver) (Verdict, bool) {
	switch {
	case !a.scaleDown:
		return Verdict{
			Reason: ScaleDownDisabled, Message: "the autoscaler runs with --scale-down-enabled=false", Remedy: "remove that flag",
		}, true
	case node.ScaleDownDisabled && !waived.nodeAnnotation:
		const annotation = annotationPrefix + "scale-down-disabled"
		return Verdict{
			Reason: ScaleDownDisabled, Message: "the node has the annotation " + annotation,
			Remedy: "kubectl annotate node NODE " + annotation + "-",
		}, true
	case node.NotReady && !a.scaleDownUnready:
		return Verdict{
			Reason: ScaleDownDisabled, Message: "it is not ready, and the autoscaler runs with --scale-down-unready-enabled=false",
		}, true
	case !node.Sized():
		return Verdict{Reason: NotChecked, Message: "the node does not report its size"}, true
	}
	if verdict, isBusy := a.busy(node); isBusy {
		return verdict, true
	}
	return firstKeeper(node, waived, a.podKeeps)
}

var gpus = []corev1.ResourceName{"nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi", "gpu.intel.com/xe", "microsoft.com/directx"}

func (a autoscaler) busy(node *placement.Node) (Verdict, bool) {
	var requested, allocatable inventory.Resources
	allocatable.Add(node.Allocatable, 1)
	for _, pod := range node.Pods {
		switch facts := pod.Eviction; {
		case facts.OfDaemonSet && a.ignoreDaemonSets, facts.Mirror && a.ignoreMirrors:
			allocatable.Add(pod.Requests, -1)
		case !facts.Overdue:
			requested.Add(pod.Requests, 1)
		}
	}
	shareOf := func(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }
	name, share, threshold := "CPU", shareOf(requested.MilliCPU, allocatable.MilliCPU), a.threshold
	if memory := shareOf(requested.Memory, allocatable.Memory); memory > share {
		name, share = "memory", memory
	}
	for _, gpu := range gpus {
		if node.Allocatable.Extended[gpu] > 0 {
			name, share, threshold = "GPU capacity", shareOf(requested.Extended[gpu], allocatable.Extended[gpu]), a.gpuThreshold
		}
	}
	if share < threshold || (share == threshold && !a.keepsAtThreshold) {
		return Verdict{}, false
	}
	message := fmt.Sprintf("%.3g%% of its %s is requested, and the threshold is %.3g%%", 100*share, name, 100*threshold)
	return Verdict{Reason: Busy, Message: message}, true
}

// replicating are the controllers that the autoscaler trusts to make a pod again.
var replicating = []string{"ReplicaSet", "StatefulSet", "Job", "ReplicationController"}

// podKeeps follows the autoscaler's order, in which the first verdict counts.
func (a autoscaler) podKeeps(pod *inventory.Pod, waived waiver) (Verdict, bool) {
	facts := pod.Eviction
	if !a.moves(pod) || facts.SafeToEvict == "true" {
		return Verdict{}, false
	}
	if waived.allowsEviction(pod) {
		return a.budgetKeeps(pod, waived) // the eviction itself still has to pass it
	}
	isUnguardedSystem := a.skipSystem && pod.Namespace == "kube-system" && len(a.budgetsOf(pod)) == 0
	markSafe := annotate(pod, safeToEvict, "true")
	switch {
	case facts.SafeToEvict == "on-completion" && a.completes:
		return keptBy(pod, PodAnnotation, "has "+safeToEvict+"=on-completion", "wait for it to end"), true
	case facts.Controller == "":
		return keptBy(pod, PodNotReplicated, "has no controller"+alsoRefuses(pod), "if the pod may be lost: "+markSafe), true
	case a.skipCustom && !slices.Contains(replicating, facts.Controller):
		because := "belongs to a " + facts.Controller + ", a kind that the autoscaler does not know"
		return keptBy(pod, PodNotReplicated, because+alsoRefuses(pod), "if it may be interrupted: "+markSafe), true
	case isUnguardedSystem && a.waitsOutSystem && a.Now.Sub(facts.Created) > a.systemPodTimeout:
		return Verdict{}, false
	case isUnguardedSystem:
		return a.systemPodVerdict(pod), true
	case facts.SafeToEvict == "false":
		return keptBy(pod, PodAnnotation, "has "+safeToEvict+"=false", "if it may be interrupted: "+markSafe), true
	case a.skipLocalStorage && facts.LocalVolumes != "":
		remedy := "if that data may be lost: " + annotate(pod, safeToEvict+"-local-volumes", facts.LocalVolumes)
		return keptBy(pod, LocalStorage, "has local storage in volume "+facts.LocalVolumes, remedy), true
	}
	return a.budgetKeeps(pod, waived)
}

// alsoRefuses tells of an annotation that the fix for an earlier rule would overwrite.
func alsoRefuses(pod *inventory.Pod) string {
	if pod.Eviction.SafeToEvict == "false" {
		return ", and has " + safeToEvict + "=false"
	}
	return ""
}

func (a autoscaler) systemPodVerdict(pod *inventory.Pod) Verdict {
	if a.Inventory.Unread[inventory.Budgets] != nil {
		return keptBy(pod, NotChecked, "is in kube-system, and whether a disruption budget covers it cannot be read", "")
	}
	remedy := "give " + pod.Workload.String() + " a PodDisruptionBudget"
	if a.waitsOutSystem {
		remedy += ", or wait " + model.Age(a.systemPodTimeout-a.Now.Sub(pod.Eviction.Created)) + " until the autoscaler evicts it anyway"
	}
	return keptBy(pod, SystemPod, "is in kube-system, and no disruption budget covers it", remedy)
}

func (a autoscaler) budgetKeeps(pod *inventory.Pod, waived waiver) (Verdict, bool) {
	budgets := a.budgetsOf(pod)
	i := slices.IndexFunc(budgets, inventory.Budget.Spent)
	if i < 0 || waived.liftsBudget(pod) {
		return Verdict{}, false
	}
	return keptByBudget(pod, budgets[i].Name), true
}

func (a autoscaler) conclude(node *placement.Node, verdict Verdict) Verdict {
	if !verdict.Removable {
		return verdict
	}
	if hold, isUnmanaged := a.unmanaged(); isUnmanaged {
		return Verdict{Reason: hold.Reason, Message: "nothing on it would keep it, but " + hold.Message, Remedy: hold.Remedy}
	}
	verdict.Message += "; the autoscaler removes it once that has held for " + model.Age(a.unneededTime)
	for _, pod := range sortedPods(node) {
		cover := inventory.CoverOf(a.budgetsOf(pod), pod.Labels, pod.Ready)
		if a.moves(pod) && cover.Blocks {
			verdict.Message += fmt.Sprintf(", but its drain may fail, since budget %s allows no eviction of pod %s", cover.Names, pod)
			break
		}
	}
	return verdict
}
