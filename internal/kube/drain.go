package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// Cordon makes a node unschedulable, or schedulable again.
func (c *Client) Cordon(ctx context.Context, node string, cordoned bool) error {
	patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, cordoned)
	_, err := call(ctx, c, callTimeout, "patching node "+node, func(ctx context.Context) (*corev1.Node, error) {
		return c.core.Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	})
	return err
}

// Evict asks each pod on the node to leave, and returns how many it found. A
// pod that a budget protects stays; the drain is over when none is found.
func (c *Client) Evict(ctx context.Context, node string) (int, error) {
	pods, err := c.podsToDrain(ctx, node)
	if err != nil {
		return 0, err
	}
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		_, err := call(ctx, c, callTimeout, "evicting pod "+pod.Namespace+"/"+pod.Name, func(ctx context.Context) (struct{}, error) {
			eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
			return struct{}{}, c.core.Pods(pod.Namespace).EvictV1(ctx, eviction)
		})
		if class := transport.ClassOf(err); err != nil && class != transport.Throttled && class != transport.NotFound {
			return len(pods), err
		}
	}
	return len(pods), nil
}

// Blockers returns the pods on the nodes that no eviction can move right now.
func (c *Client) Blockers(ctx context.Context, nodes []string) ([]model.Blocker, error) {
	budgets, err := c.budgetsByNamespace(ctx)
	if err != nil || len(budgets) == 0 {
		return nil, err
	}
	var blockers []model.Blocker
	for _, node := range nodes {
		pods, err := c.podsToDrain(ctx, node)
		if err != nil {
			return nil, err
		}
		for _, pod := range pods {
			if blocker, blocked := blockerOf(pod, budgets[pod.Namespace]); blocked {
				blockers = append(blockers, blocker)
			}
		}
	}
	return blockers, nil
}

type budget struct {
	name     string
	selector labels.Selector
	spent    bool
	// sparesUnready means that a pod that is not ready may go even so.
	sparesUnready bool
}

func (c *Client) budgetsByNamespace(ctx context.Context) (map[string][]budget, error) {
	list, err := call(ctx, c, pageTimeout, "listing disruption budgets", func(ctx context.Context) (*policyv1.PodDisruptionBudgetList, error) {
		return c.policy.PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	})
	if err != nil {
		return nil, err
	}
	budgets := map[string][]budget{}
	for i := range list.Items {
		item := &list.Items[i]
		selector, err := metav1.LabelSelectorAsSelector(item.Spec.Selector)
		if err != nil {
			continue // the API server lets such a budget match nothing
		}
		always := item.Spec.UnhealthyPodEvictionPolicy != nil && *item.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow
		budgets[item.Namespace] = append(budgets[item.Namespace], budget{
			name: item.Name, selector: selector, spent: item.Status.DisruptionsAllowed <= 0, sparesUnready: always,
		})
	}
	return budgets, nil
}

func blockerOf(pod *corev1.Pod, budgets []budget) (model.Blocker, bool) {
	if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodPending {
		return model.Blocker{}, false
	}
	unready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse
	})
	var covering []string
	spent := false
	for _, budget := range budgets {
		if budget.selector.Matches(labels.Set(pod.Labels)) {
			covering = append(covering, budget.name)
			spent = budget.spent && (!unready || !budget.sparesUnready)
		}
	}
	return model.Blocker{
		Node: pod.Spec.NodeName, Namespace: pod.Namespace, Pod: pod.Name,
		Budget: strings.Join(covering, " and "), Overlap: len(covering) > 1,
	}, spent || len(covering) > 1
}

// podsToDrain leaves out what a drain leaves: finished, mirror and DaemonSet pods.
func (c *Client) podsToDrain(ctx context.Context, node string) ([]*corev1.Pod, error) {
	var pods []*corev1.Pod
	err := c.eachPod(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node}, func(pod *corev1.Pod) {
		_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
		owner := metav1.GetControllerOf(pod)
		finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if !mirror && !finished && (owner == nil || owner.Kind != "DaemonSet") {
			pods = append(pods, pod)
		}
	})
	return pods, err
}

// stallNodes caps the requests of one diagnosis: some clouds cordon a whole pool at once.
const stallNodes = 20

// StalledBy returns what blocks the drain of those nodes that are cordoned.
func (c *Client) StalledBy(ctx context.Context, nodes []model.Node) ([]model.Blocker, error) {
	var cordoned []string
	for _, node := range nodes {
		if node.Cordoned && len(cordoned) < stallNodes {
			cordoned = append(cordoned, node.Name)
		}
	}
	if len(cordoned) == 0 {
		return nil, nil
	}
	return c.Blockers(ctx, cordoned)
}
