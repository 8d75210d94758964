package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	// stallNodes caps the requests of one diagnosis: some clouds cordon a whole pool at once.
	stallNodes = 20
	// recoveryTime is how long a budget may wait for its pods to be ready again, as it does in every healthy roll.
	recoveryTime = 5 * time.Minute
	// terminationSlack is how long past its grace period a pod may take to be gone.
	terminationSlack = time.Minute
)

// StalledBy returns what blocks the drain of some nodes, without what will pass by itself. It
// asks node by node, which costs less than listing a large cluster's pods at every poll.
func (c *Client) StalledBy(ctx context.Context, draining []model.Node) (blockers []model.Blocker, err error) {
	var budgets map[string][]inventory.Budget
	now := time.Now()
	for _, node := range draining[:min(len(draining), stallNodes)] {
		if budgets == nil {
			budgets, err = c.budgetsByNamespace(ctx) // the other causes stand without them
		}
		found, listErr := c.blockersOn(ctx, node, budgets, now)
		if listErr != nil {
			return nil, listErr
		}
		blockers = append(blockers, found...)
	}
	return blockers, err
}

func (c *Client) blockersOn(
	ctx context.Context, node model.Node, budgets map[string][]inventory.Budget, now time.Time,
) (blockers []model.Blocker, err error) {
	byKarpenter := node.Manager == model.Karpenter
	if byKarpenter && node.DoNotDisrupt && !node.Leaving {
		blockers = append(blockers, model.Blocker{Node: node.Name, DoNotDisrupt: true, Since: node.DrainingSince})
	}
	err = c.eachPod(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name}, func(object *corev1.Pod) {
		pod := podOf(object)
		blocker := model.Blocker{Node: node.Name, Namespace: pod.Namespace, Pod: pod.Name, Since: node.DrainingSince}
		cover := pod.coverBy(budgets[pod.Namespace])
		switch {
		case byKarpenter && inventory.PodIsProtected(object, now):
			blocker.DoNotDisrupt = true
		case byKarpenter && !karpenterEvicts(object), !byKarpenter && !mustBeEvicted(object):
			return
		case pod.Overdue() > terminationSlack:
			blocker.Terminating, blocker.Since = true, pod.DeleteBy
		case cover.Blocks && (!cover.Recovering || now.Sub(cover.Since) > recoveryTime):
			blocker.Budget, blocker.Overlap = cover.Names, cover.Overlap
			blocker.Figures, blocker.PodState = figuresOf(cover.Names, budgets[pod.Namespace]), "not ready"
			if pod.ready {
				blocker.PodState = "ready"
			}
			if !blocker.Since.IsZero() && cover.Since.After(blocker.Since) {
				blocker.Since = cover.Since
			}
		default:
			return
		}
		blockers = append(blockers, blocker)
	})
	return blockers, err
}

// karpenterEvicts is true of a DaemonSet's pod too, unless it tolerates Karpenter's taint.
func karpenterEvicts(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return !mirror && !inventory.Finished(pod) && !inventory.SkipsKarpentersDrain(pod)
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
	cover := pod.coverBy(budgets)
	return model.Blocker{Node: pod.Node, Namespace: pod.Namespace, Pod: pod.Name, Budget: cover.Names, Overlap: cover.Overlap}, cover.Blocks
}

// coverBy is empty for a pod that is going already, or has not started.
func (p Pod) coverBy(budgets []inventory.Budget) inventory.Cover {
	if !p.DeleteBy.IsZero() || p.pending {
		return inventory.Cover{}
	}
	return inventory.CoverOf(budgets, p.labels, p.ready)
}

func figuresOf(name string, budgets []inventory.Budget) string {
	for _, budget := range budgets {
		if budget.Name == name {
			return budget.Figures()
		}
	}
	return ""
}
