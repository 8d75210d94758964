package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		})
	})
	if err != nil {
		return nil, err
	}
	if len(pending) == 0 {
		return pending, nil
	}
	verdicts := c.autoscalerVerdicts(ctx)
	for i, pod := range pending {
		pending[i].Autoscaler = verdicts[pod.Namespace+"/"+pod.Name]
	}
	slices.SortFunc(pending, func(a, b model.PendingPod) int {
		return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.Name, b.Name))
	})
	return pending, nil
}

// autoscalerVerdicts returns why the autoscaler adds no node, by pod. Events are
// optional, so the pods are shown without them if they cannot be read.
func (c *Client) autoscalerVerdicts(ctx context.Context) map[string]string {
	events, err := call(ctx, c, callTimeout, "listing events", func(ctx context.Context) (*corev1.EventList, error) {
		return c.core.Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "reason=NotTriggerScaleUp", Limit: pageSize})
	})
	if err != nil {
		return nil
	}
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	verdicts := map[string]string{}
	for i := range events.Items {
		event := &events.Items[i]
		verdicts[event.InvolvedObject.Namespace+"/"+event.InvolvedObject.Name] = event.Message
	}
	return verdicts
}

func (c *Client) eachPod(ctx context.Context, options metav1.ListOptions, visit func(*corev1.Pod)) error {
	return eachItem(ctx, c, "listing pods", options, c.core.Pods(metav1.NamespaceAll).List, visit)
}
