package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"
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
		message, isUnschedulable := inventory.Unschedulable(pod)
		if !isUnschedulable {
			return
		}
		pool, _ := poolOf(pod.Spec.NodeSelector, nil)
		pending = append(pending, model.PendingPod{
			Namespace: shared(pod.Namespace), Name: pod.Name, Since: pod.CreationTimestamp.Time,
			Workload: shared(inventory.WorkloadOf(pod).Name), Pool: shared(pool), Scheduler: shared(message),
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

func (c *Client) eachPod(ctx context.Context, options metav1.ListOptions, visit func(*corev1.Pod)) error {
	return eachItem(ctx, c, "listing pods", options, c.core.Pods(metav1.NamespaceAll).List, visit)
}
