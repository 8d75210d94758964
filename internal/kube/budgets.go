package kube

import (
	"context"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/poolguard/poolguard/internal/model"
)

// stallNodes caps the requests of one diagnosis: some clouds cordon a whole pool at once.
const stallNodes = 20

// StalledBy returns what blocks the drain of those nodes that are cordoned. It
// asks node by node, which costs less than listing a large cluster's pods at every poll.
func (c *Client) StalledBy(ctx context.Context, nodes []model.Node) ([]model.Blocker, error) {
	cordoned := slices.DeleteFunc(slices.Clone(nodes), func(node model.Node) bool { return !node.Cordoned })
	var pods []Pod
	for _, node := range cordoned[:min(len(cordoned), stallNodes)] {
		onNode, err := c.PodsToDrain(ctx, node.Name)
		if err != nil {
			return nil, err
		}
		pods = append(pods, onNode...)
	}
	blockers, err := c.Blockers(ctx, pods)
	for _, pod := range pods {
		if pod.Overdue() > 0 {
			blockers = append(blockers, model.Blocker{Node: pod.Node, Namespace: pod.Namespace, Pod: pod.Name, Terminating: true})
		}
	}
	return blockers, err
}

// Blockers returns those of the pods that a disruption budget keeps from being evicted right now.
func (c *Client) Blockers(ctx context.Context, pods []Pod) ([]model.Blocker, error) {
	if len(pods) == 0 {
		return nil, nil
	}
	budgets, err := c.budgetsByNamespace(ctx)
	if err != nil {
		return nil, err
	}
	var blockers []model.Blocker
	for _, pod := range pods {
		if blocker, blocked := blockerOf(pod, budgets[pod.Namespace]); blocked {
			blockers = append(blockers, blocker)
		}
	}
	return blockers, nil
}

type budget struct {
	name     string
	selector labels.Selector
	// spent means that it allows no disruption now.
	spent bool
	// allowsUnready means that a pod that is not ready may go even so.
	allowsUnready bool
}

func (c *Client) budgetsByNamespace(ctx context.Context) (map[string][]budget, error) {
	const doing = "listing disruption budgets"
	list, err := call(ctx, c, pageTimeout, doing, func(ctx context.Context) (*policyv1.PodDisruptionBudgetList, error) {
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
		status := item.Status
		always := ptr.Deref(item.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow
		healthy := status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
		budgets[item.Namespace] = append(budgets[item.Namespace], budget{
			name: item.Name, selector: selector, spent: status.DisruptionsAllowed <= 0, allowsUnready: always || healthy,
		})
	}
	return budgets, nil
}

func blockerOf(pod Pod, budgets []budget) (model.Blocker, bool) {
	if !pod.DeleteBy.IsZero() || pod.pending {
		return model.Blocker{}, false
	}
	var covering []string
	spent := false
	for _, budget := range budgets {
		if budget.selector.Matches(labels.Set(pod.labels)) {
			covering = append(covering, budget.name)
			spent = budget.spent && (pod.ready || !budget.allowsUnready)
		}
	}
	blocker := model.Blocker{
		Node: pod.Node, Namespace: pod.Namespace, Pod: pod.Name, Budget: strings.Join(covering, " and "), Overlap: len(covering) > 1,
	}
	return blocker, spent || blocker.Overlap
}
