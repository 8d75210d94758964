package kube

import (
	"context"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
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
		if pod.DoNotDisrupt && cordoned[0].Manager == model.Karpenter {
			blockers = append(blockers, model.Blocker{Node: pod.Node, Namespace: pod.Namespace, Pod: pod.Name, DoNotDisrupt: true})
		}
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

func (c *Client) budgetsByNamespace(ctx context.Context) (map[string][]inventory.Budget, error) {
	budgets := map[string][]inventory.Budget{}
	list := c.policy.PodDisruptionBudgets(metav1.NamespaceAll).List
	err := eachItem(ctx, c, "listing disruption budgets", metav1.ListOptions{}, list, func(budget *policyv1.PodDisruptionBudget) {
		budgets[budget.Namespace] = append(budgets[budget.Namespace], inventory.BudgetOf(budget))
	})
	return budgets, err
}

func blockerOf(pod Pod, budgets []inventory.Budget) (model.Blocker, bool) {
	if !pod.DeleteBy.IsZero() || pod.pending {
		return model.Blocker{}, false
	}
	cover := inventory.CoverOf(budgets, pod.labels, pod.ready)
	return model.Blocker{Node: pod.Node, Namespace: pod.Namespace, Pod: pod.Name, Budget: cover.Names, Overlap: cover.Overlap}, cover.Blocks
}
