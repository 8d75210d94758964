package inventory

import (
	"slices"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	daemonSetPod      = "cluster-autoscaler.kubernetes.io/daemonset-pod"
	// overdueAfter is how long past its grace period the autoscaler still counts a pod.
	overdueAfter = 30 * time.Second
)

// Eviction is what the cluster autoscaler's rules ask of a pod.
type Eviction struct {
	// Controller is the kind of its direct owner, or empty.
	Controller string
	// SafeToEvict is the value of that annotation.
	SafeToEvict string
	// LocalVolumes are its hostPath and emptyDir volumes that no annotation gives up, with commas between them.
	LocalVolumes string
	Created      time.Time
	// OfDaemonSet is also true of a pod whose annotation asks to be treated so.
	OfDaemonSet, Mirror bool
	// Overdue means that it has been terminating for longer than it may.
	Overdue bool
}

func evictionOf(pod *corev1.Pod, now time.Time) Eviction {
	eviction := Eviction{
		SafeToEvict: pod.Annotations[safeToEvict], LocalVolumes: localVolumesOf(pod), Created: pod.CreationTimestamp.Time,
		Overdue: pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) > overdueAfter,
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		eviction.Controller = unique.Make(owner.Kind).Value()
	}
	eviction.OfDaemonSet = eviction.Controller == "DaemonSet" || pod.Annotations[daemonSetPod] == "true"
	_, eviction.Mirror = pod.Annotations[corev1.MirrorPodAnnotationKey]
	return eviction
}

func localVolumesOf(pod *corev1.Pod) string {
	var names []string
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		isLocal := volume.HostPath != nil || (volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumMemory)
		if isLocal && !slices.Contains(strings.Split(pod.Annotations[safeToEvictVolumes], ","), volume.Name) {
			names = append(names, volume.Name)
		}
	}
	return strings.Join(names, ",")
}

// Unschedulable returns the scheduler's words for a pod that it has tried to place and could not.
func Unschedulable(pod *corev1.Pod) (message string, isSo bool) {
	if pod.Spec.NodeName != "" {
		return "", false
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason != corev1.PodReasonSchedulingGated {
			return c.Message, true
		}
	}
	return "", false
}
