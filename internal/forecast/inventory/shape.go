package inventory

import (
	"maps"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/poolguard/poolguard/internal/model"
)

// A dashboard keeps every node and pending pod of a fleet. So what decides whether a pod suits a node
// is kept as a string that like ones share, and is decoded only to compare two.

// ShapeOf encodes a node's labels and taints, without those that are its own or that pass.
func ShapeOf(node *corev1.Node) string {
	var shape corev1.Node
	shape.Labels = maps.Clone(node.Labels)
	maps.DeleteFunc(shape.Labels, func(key, value string) bool { return key == corev1.LabelHostname || value == node.Name })
	shape.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), IsPassingTaint)
	text, _ := shape.Marshal() // it cannot fail, and sorts the keys of maps
	return unique.Make(string(text)).Value()
}

// NeedsOf encodes what a pod asks of a node's labels and taints.
func NeedsOf(pod *corev1.Pod) string {
	text, _ := nodeSpecOf(pod, false).Marshal() // as above
	return unique.Make(string(text)).Value()
}

// nodeSpecOf leaves out a daemon's node affinity, which only ties it to its own node.
func nodeSpecOf(pod *corev1.Pod, daemon bool) *corev1.PodSpec {
	spec := &corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	affinity := ptr.Deref(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	affinity.PreferredDuringSchedulingIgnoredDuringExecution = nil
	if affinity.RequiredDuringSchedulingIgnoredDuringExecution != nil && !daemon {
		spec.Affinity = &corev1.Affinity{NodeAffinity: &affinity}
	}
	return spec
}

func rulesOfNeeds(needs string) *NodeRules {
	var spec corev1.PodSpec
	_ = spec.Unmarshal([]byte(needs)) // it is our own encoding
	return newNodeRules(0, &spec)
}

// Suits reports whether a pod with these needs could run on a node of this shape, if that had room.
func Suits(needs, shape string) bool {
	var node corev1.Node
	_ = node.Unmarshal([]byte(shape)) // as above
	rules := rulesOfNeeds(needs)
	return rules.Tolerates(node.Spec.Taints) && rules.Selects(&Node{Labels: node.Labels})
}

// ToleratesPool reports whether a pod with these needs tolerates the taints that a pool declares.
func ToleratesPool(needs string, taints []model.Taint) bool {
	return len(taints) == 0 || rulesOfNeeds(needs).Tolerates(TaintsOf(taints))
}

// TaintsOf converts the taints that a pool declares.
func TaintsOf(declared []model.Taint) (taints []corev1.Taint) {
	for _, taint := range declared {
		taints = append(taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	return slices.DeleteFunc(taints, IsPassingTaint)
}

var passingTaints = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
	"startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/", "karpenter.sh/",
	"node.cluster.x-k8s.io/",
}

// IsPassingTaint reports whether a taint tells a node's state, or is lifted by an agent once that has started.
func IsPassingTaint(taint corev1.Taint) bool {
	return strings.HasSuffix(taint.Key, "not-ready") ||
		slices.ContainsFunc(passingTaints, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
}
