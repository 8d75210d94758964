package inventory

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/model"
)

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

// NodeIsProtected reports whether a node's annotation keeps Karpenter from replacing it.
func NodeIsProtected(node *corev1.Node) bool { return node.Annotations[doNotDisrupt] == "true" }

// PodIsProtected reports whether a pod's annotation keeps Karpenter off its node. A duration counts from the pod's start.
func PodIsProtected(pod *corev1.Pod, now time.Time) bool {
	value := pod.Annotations[doNotDisrupt]
	if value == "" || Finished(pod) || pod.DeletionTimestamp != nil {
		return false
	}
	length, err := time.ParseDuration(value)
	if err != nil || length <= 0 {
		return value == "true"
	}
	return pod.Status.StartTime == nil || now.Sub(pod.Status.StartTime.Time) < length
}

var disrupted = []corev1.Taint{{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}}

// SkipsKarpentersDrain reports whether Karpenter lets the pod go down with its node, without asking any budget.
func (r *NodeRules) SkipsKarpentersDrain() bool { return r.Tolerates(disrupted) }

// SkipsKarpentersDrain is the same for a pod as it was read.
func SkipsKarpentersDrain(pod *corev1.Pod) bool {
	return (&NodeRules{tolerations: pod.Spec.Tolerations}).SkipsKarpentersDrain()
}

// longestStartup tells a slow start from a pod that has lost its readiness since, and regained it.
const longestStartup = time.Hour

func startupTimeOf(pod *corev1.Pod) time.Duration {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	if i < 0 || pod.Status.StartTime == nil {
		return 0
	}
	took := pod.Status.Conditions[i].LastTransitionTime.Sub(pod.Status.StartTime.Time)
	if took > longestStartup {
		return 0
	}
	return max(took, 0)
}

// defaultBackoffLimit is the API server's.
const defaultBackoffLimit = 6

// AddJob notes how many evictions a Job outlives, unless it outlives any number.
func (b *Builder) AddJob(job *batchv1.Job) {
	workload := model.Workload{Namespace: job.Namespace, Kind: "Job", Name: job.Name}
	action := actionOnEviction(job.Spec.PodFailurePolicy)
	perIndex := job.Spec.BackoffLimitPerIndex
	switch {
	case b.workloads[workload] == nil, action == batchv1.PodFailurePolicyActionIgnore:
		return
	case action != batchv1.PodFailurePolicyActionCount, perIndex != nil && *perIndex == 0:
		b.cluster.Retries[workload] = 0
	case job.Spec.BackoffLimit != nil:
		b.cluster.Retries[workload] = int(*job.Spec.BackoffLimit - job.Status.Failed)
	default:
		b.cluster.Retries[workload] = int(defaultBackoffLimit - job.Status.Failed)
	}
}

func actionOnEviction(policy *batchv1.PodFailurePolicy) batchv1.PodFailurePolicyAction {
	if policy == nil {
		return batchv1.PodFailurePolicyActionCount
	}
	isEviction := func(pattern batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
		return pattern.Type == corev1.DisruptionTarget && pattern.Status != corev1.ConditionFalse
	}
	for _, rule := range policy.Rules {
		if slices.ContainsFunc(rule.OnPodConditions, isEviction) {
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}
