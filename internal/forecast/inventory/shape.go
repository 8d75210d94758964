package inventory

import (
	"maps"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/poolguard/poolguard/internal/model"
)

// A dashboard keeps every node and pending pod of a fleet. So what decides whether a pod suits a node
// is kept as a string that like ones share, and is decoded only to compare two.

// noNewNode stands for the needs of a pod that is tied to a node which exists.
const noNewNode = "its own node"

// ShapeOf encodes a node's size, and its labels and taints without those that are its own or that pass.
func ShapeOf(node *corev1.Node) string {
	var shape corev1.Node
	shape.Labels = maps.Clone(node.Labels)
	maps.DeleteFunc(shape.Labels, func(key, value string) bool { return key == corev1.LabelHostname || value == node.Name })
	shape.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), IsPassingTaint)
	shape.Status.Allocatable = node.Status.Allocatable
	text, _ := shape.Marshal() // it cannot fail, and sorts the keys of maps
	return unique.Make(string(text)).Value()
}

// NeedsOf encodes what a pod asks of a node's labels, taints and size. It is noNewNode for a DaemonSet's pod.
func NeedsOf(pod *corev1.Pod) string {
	if WorkloadOf(pod).Kind == "DaemonSet" {
		return noNewNode
	}
	spec := nodeSpecOf(pod, false)
	spec.Overhead = resource.PodRequests(pod, resource.PodResourcesOptions{})
	text, _ := spec.Marshal() // as above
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

func decodeNeeds(needs string) (*NodeRules, Resources) {
	var spec corev1.PodSpec
	_ = spec.Unmarshal([]byte(needs)) // it is our own encoding
	return newNodeRules(0, &spec), ResourcesOf(spec.Overhead)
}

// Suits reports whether a pod with these needs could run on an empty node of this shape.
func Suits(needs, shape string) bool {
	if needs == noNewNode {
		return false
	}
	var encoded corev1.Node
	_ = encoded.Unmarshal([]byte(shape)) // as above
	node := &Node{Labels: encoded.Labels, Allocatable: ResourcesOf(encoded.Status.Allocatable)}
	rules, requests := decodeNeeds(needs)
	isLargeEnough := !node.Sized() || node.Allocatable.Lacks(&requests) == ""
	return isLargeEnough && rules.Tolerates(encoded.Spec.Taints) && rules.Selects(node)
}

// ToleratesPool reports whether a pod with these needs could use a new node with the taints that a pool declares.
func ToleratesPool(needs string, taints []model.Taint) bool {
	if needs == noNewNode {
		return false
	}
	if len(taints) == 0 {
		return true
	}
	rules, _ := decodeNeeds(needs)
	return rules.Tolerates(TaintsOf(taints))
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
