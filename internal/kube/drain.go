package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/transport"
)

// ErrEvictionBlocked means that a pod cannot be evicted yet, and that asking again may help.
var ErrEvictionBlocked = errors.New("a disruption budget or a terminating namespace holds the pod")

// Pod is a pod that a drain has to evict.
type Pod struct {
	Namespace, Name, Node string
	// DeleteBy is when the grace period of a terminating pod ends, and zero for any other.
	DeleteBy time.Time
	// NoController means that nothing creates the pod again, and EmptyDir that data is deleted with it.
	NoController, EmptyDir bool

	uid            types.UID
	labels         map[string]string
	ready, pending bool
}

func (p Pod) String() string { return p.Namespace + "/" + p.Name }

// Overdue returns how long ago a terminating pod should have been gone, or 0.
func (p Pod) Overdue() time.Duration {
	if p.DeleteBy.IsZero() {
		return 0
	}
	return max(time.Since(p.DeleteBy), 0)
}

// PodsToDrain lists, with one paged request, the pods that a drain of these nodes evicts.
func (c *Client) PodsToDrain(ctx context.Context, nodes ...string) ([]Pod, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	selector := onNodes
	if len(nodes) == 1 {
		selector = "spec.nodeName=" + nodes[0]
	}
	wanted := sets.New(nodes...)
	var pods []Pod
	err := c.eachPod(ctx, metav1.ListOptions{FieldSelector: selector}, func(pod *corev1.Pod) {
		if wanted.Has(pod.Spec.NodeName) && mustBeEvicted(pod) {
			pods = append(pods, podOf(pod))
		}
	})
	return pods, err
}

// mustBeEvicted leaves out what a drain leaves: finished, mirror and DaemonSet pods.
func mustBeEvicted(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return !mirror && !inventory.Finished(pod) && (owner == nil || owner.Kind != "DaemonSet")
}

func podOf(pod *corev1.Pod) Pod {
	return Pod{
		Namespace: pod.Namespace, Name: pod.Name, Node: pod.Spec.NodeName,
		DeleteBy:     ptr.Deref(pod.DeletionTimestamp, metav1.Time{}).Time,
		NoController: metav1.GetControllerOf(pod) == nil,
		EmptyDir:     slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.EmptyDir != nil }),
		uid:          pod.UID, labels: pod.Labels, pending: pod.Status.Phase == corev1.PodPending,
		ready: inventory.Ready(pod),
	}
}

// Evict asks one pod to leave. A pod that is gone already is no error.
func (c *Client) Evict(ctx context.Context, pod Pod) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	if pod.uid != "" {
		// A StatefulSet's next pod has the same name, on another node.
		eviction.DeleteOptions = &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.uid))}
	}
	blocked, err := call(ctx, c, callTimeout, "evicting pod "+pod.String(), func(ctx context.Context) (bool, error) {
		err := c.core.Pods(pod.Namespace).EvictV1(ctx, eviction)
		return apierrors.IsTooManyRequests(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), err
	})
	switch {
	case blocked:
		return fmt.Errorf("%w: %v", ErrEvictionBlocked, err.Error())
	case transport.ClassOf(err) == transport.NotFound:
		return nil
	}
	return err
}
