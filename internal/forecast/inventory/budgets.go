package inventory

import (
	"fmt"
	"strings"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Budget is a PodDisruptionBudget as it stands now.
type Budget struct {
	Name     string
	Selector labels.Selector
	// KeepsOne means that it never lets the last ready pod be evicted.
	KeepsOne bool
	// healthy of expected pods are healthy, and needed must stay so.
	healthy, expected, needed int32
	// allowed is how many ready pods may be evicted now.
	allowed int
	// recovering means that it would allow more if all of its pods were ready. changed is when it last began or ceased to allow any.
	recovering bool
	changed    time.Time
	// allowsUnready means that a pod that is not ready may go even so.
	allowsUnready bool
}

// BudgetOf converts a PodDisruptionBudget.
func BudgetOf(budget *policyv1.PodDisruptionBudget) Budget {
	status := budget.Status
	always := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow
	healthy := status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	converted := Budget{
		Name: budget.Name, Selector: selectorOf(budget.Spec.Selector), KeepsOne: status.DesiredHealthy > 0,
		allowed: int(status.DisruptionsAllowed), allowsUnready: always || healthy,
		recovering: status.DesiredHealthy < status.ExpectedPods,
		healthy:    status.CurrentHealthy, expected: status.ExpectedPods, needed: status.DesiredHealthy,
	}
	if condition := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); condition != nil {
		converted.changed = condition.LastTransitionTime.Time
	}
	return converted
}

// Spent reports whether it allows no disruption now.
func (b Budget) Spent() bool { return b.allowed < 1 }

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
	// Allowed is how many ready pods the budget lets go at a time.
	Allowed int
	// Recovering means that it blocks only until other pods are ready again, and Since is when it began to.
	Recovering bool
	Since      time.Time
}

// CoverOf judges a pod by the budgets of its namespace.
func CoverOf(budgets []Budget, podLabels labels.Set, ready bool) (cover Cover) {
	var names []string
	for _, budget := range budgets {
		if budget.Selector.Matches(podLabels) {
			names = append(names, budget.Name)
			cover.Blocks, cover.KeepsOne = budget.allowed <= 0 && (ready || !budget.allowsUnready), budget.KeepsOne
			cover.Allowed, cover.Recovering, cover.Since = budget.allowed, budget.recovering, budget.changed
		}
	}
	cover.Names, cover.Overlap = strings.Join(names, " and "), len(names) > 1
	if cover.Overlap {
		cover.Blocks, cover.Recovering, cover.Since = true, false, time.Time{}
	}
	return cover
}

// Figures says how the budget stands.
func (b Budget) Figures() string {
	return fmt.Sprintf("it needs %d healthy pods and has %d of %d", b.needed, b.healthy, b.expected)
}
