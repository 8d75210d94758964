package inventory

import (
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Budget is a PodDisruptionBudget as it stands now.
type Budget struct {
	Name     string
	Selector labels.Selector
	// KeepsOne means that it never lets the last ready pod be evicted.
	KeepsOne bool
	// spent means that it allows no disruption now.
	spent bool
	// allowsUnready means that a pod that is not ready may go even so.
	allowsUnready bool
}

// BudgetOf converts a PodDisruptionBudget.
func BudgetOf(budget *policyv1.PodDisruptionBudget) Budget {
	status := budget.Status
	always := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow
	healthy := status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	return Budget{
		Name: budget.Name, Selector: selectorOf(budget.Spec.Selector), KeepsOne: status.DesiredHealthy > 0,
		spent: status.DisruptionsAllowed <= 0, allowsUnready: always || healthy,
	}
}

// AddBudget adds a PodDisruptionBudget.
func (b *Builder) AddBudget(budget *policyv1.PodDisruptionBudget) {
	b.cluster.Budgets[budget.Namespace] = append(b.cluster.Budgets[budget.Namespace], BudgetOf(budget))
}

// Cover is how a namespace's budgets protect one running pod.
type Cover struct {
	// Names is empty if no budget selects the pod.
	Names string
	// Overlap means that several do, which no eviction gets past.
	Overlap bool
	// Blocks means that an eviction would be refused now.
	Blocks   bool
	KeepsOne bool
}

// CoverOf judges a pod by the budgets of its namespace.
func CoverOf(budgets []Budget, podLabels labels.Set, ready bool) (cover Cover) {
	var names []string
	for _, budget := range budgets {
		if budget.Selector.Matches(podLabels) {
			names = append(names, budget.Name)
			cover.Blocks, cover.KeepsOne = budget.spent && (ready || !budget.allowsUnready), budget.KeepsOne
		}
	}
	cover.Names, cover.Overlap = strings.Join(names, " and "), len(names) > 1
	cover.Blocks = cover.Blocks || cover.Overlap
	return cover
}
