package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/model"
)

// PendingPods lists the pods that the scheduler cannot place, oldest first.
func (c *Client) PendingPods(ctx context.Context) ([]model.PendingPod, error) {
	pending := []model.PendingPod{}
	// Version 0 is served from the API server's cache, and spares etcd a scan of every pod.
	options := metav1.ListOptions{FieldSelector: "status.phase=Pending", ResourceVersion: "0"}
	err := c.eachPod(ctx, options, func(pod *corev1.Pod) {
		at := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason != corev1.PodReasonSchedulingGated
		})
		if pod.Spec.NodeName != "" || at < 0 {
			return
		}
		pool, _ := poolOf(pod.Spec.NodeSelector, nil)
		pending = append(pending, model.PendingPod{
			Namespace: pod.Namespace, Name: pod.Name, Since: pod.CreationTimestamp.Time,
			Workload: workloadOf(pod), Pool: pool, Scheduler: pod.Status.Conditions[at].Message,
		})
	})
	if err != nil || len(pending) == 0 {
		return pending, err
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

// workloadOf is the same for the pods of every ReplicaSet of one Deployment.
func workloadOf(pod *corev1.Pod) string {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return pod.Name
	}
	return strings.TrimSuffix(owner.Name, "-"+pod.Labels["pod-template-hash"])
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
