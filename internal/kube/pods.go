package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

// PendingPods lists the pods that the scheduler cannot place, oldest first.
func (c *Client) PendingPods(ctx context.Context) ([]model.PendingPod, error) {
	pending := []model.PendingPod{}
	shared := func(text string) string { return unique.Make(text).Value() }
	_, err := c.eachCachedPod(ctx, "status.phase=Pending", pageTimeout, func(pod *corev1.Pod) {
		at := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason != corev1.PodReasonSchedulingGated
		})
		if pod.Spec.NodeName != "" || at < 0 {
			return
		}
		pool, _ := poolOf(pod.Spec.NodeSelector, nil)
		pending = append(pending, model.PendingPod{
			Namespace: shared(pod.Namespace), Name: pod.Name, Since: pod.CreationTimestamp.Time,
			Workload: shared(inventory.WorkloadOf(pod).Name), Pool: shared(pool), Scheduler: shared(pod.Status.Conditions[at].Message),
			Needs: inventory.NeedsOf(pod),
		})
	})
	if err != nil {
		return nil, err
	}
	if len(pending) == 0 {
		return pending, nil
	}
	ofAutoscaler := c.NewestEvents(ctx, "reason=NotTriggerScaleUp")
	ofKarpenter := c.NewestEvents(ctx, "reason=FailedScheduling,source=karpenter")
	for i, pod := range pending {
		key := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
		pending[i].Autoscaler = strings.Trim(ofAutoscaler[key].Message+"; "+ofKarpenter[key].Message, "; ")
	}
	slices.SortFunc(pending, func(a, b model.PendingPod) int {
		return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.Name, b.Name))
	})
	return pending, nil
}

// Event is what a controller has said of an object.
type Event struct {
	Message string
	At      time.Time
}

// NewestEvents returns the newest event of each object, among those that a field selector picks.
// Events only explain, so there are none if they cannot be read.
func (c *Client) NewestEvents(ctx context.Context, selector string) map[types.NamespacedName]Event {
	events, err := call(ctx, c, callTimeout, "listing events", func(ctx context.Context) (*corev1.EventList, error) {
		return c.core.Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: selector, Limit: pageSize})
	})
	if err != nil {
		return nil
	}
	newest := map[types.NamespacedName]Event{}
	for i := range events.Items {
		event := &events.Items[i]
		key := types.NamespacedName{Namespace: event.InvolvedObject.Namespace, Name: event.InvolvedObject.Name}
		if !event.LastTimestamp.Time.Before(newest[key].At) {
			newest[key] = Event{Message: event.Message, At: event.LastTimestamp.Time}
		}
	}
	return newest
}

func (c *Client) eachPod(ctx context.Context, options metav1.ListOptions, visit func(*corev1.Pod)) error {
	return eachItem(ctx, c, "listing pods", options, c.core.Pods(metav1.NamespaceAll).List, visit)
}
