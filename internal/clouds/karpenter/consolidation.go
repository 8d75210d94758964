package karpenter

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// refusalReasons are those of the events in which Karpenter says why it keeps a node.
var refusalReasons = []string{"Unconsolidatable", "DisruptionBlocked", "ConsolidationRejected"}

type consolidationSpec struct {
	kubeobject.Object
	Spec struct {
		Disruption struct {
			Policy  string   `json:"consolidationPolicy"`
			After   string   `json:"consolidateAfter"`
			Budgets []budget `json:"budgets"`
		} `json:"disruption"`
	} `json:"spec"`
}

// Consolidations reads what decides which nodes Karpenter removes, by the names of the NodePools. events are those of the Nodes.
func Consolidations(ctx context.Context, client *kube.Client, events []model.Event) (map[string]*model.Consolidation, error) {
	specs, err := kubeobject.List[consolidationSpec](ctx, kube.Objects(client), nodePools, "")
	if transport.ClassOf(err) == transport.NotFound {
		return nil, nil // an older Karpenter has other resources
	}
	if err != nil {
		return nil, err
	}
	claims, err := kubeobject.List[nodeClaim](ctx, kube.Objects(client), nodeClaims, "")
	if err != nil {
		return nil, err
	}
	refusals := map[string]model.Event{}
	for _, event := range events {
		if slices.Contains(refusalReasons, event.Reason) {
			refusals[event.Name] = event
		}
	}
	found := map[string]*model.Consolidation{}
	for _, spec := range specs {
		found[spec.Name] = spec.consolidation(claims, refusals, time.Now())
	}
	return found, nil
}

func (s consolidationSpec) consolidation(claims []nodeClaim, refusals map[string]model.Event, now time.Time) *model.Consolidation {
	disruption := s.Spec.Disruption
	found := &model.Consolidation{
		Policy: cmp.Or(disruption.Policy, "WhenEmptyOrUnderutilized"), After: cmp.Or(disruption.After, "0s"),
		Claims: map[string]model.ClaimState{},
	}
	for _, claim := range claims {
		if claim.Status.ProviderID == "" && claim.DeletionTimestamp == nil {
			found.Unlaunched = claim.Name
		}
		if claim.Labels[nodePoolLabel] != s.Name || claim.Status.NodeName == "" {
			continue
		}
		conditions := claim.Status.Conditions
		found.Claims[claim.Status.NodeName] = model.ClaimState{
			Initialized: conditions.IsTrue("Initialized"), Consolidatable: conditions.IsTrue("Consolidatable"),
			Leaving: claim.DeletionTimestamp != nil || conditions.IsTrue("DisruptionReason"), Refusal: refusals[claim.Status.NodeName],
		}
	}
	forbids := func(reason string) bool {
		return slices.ContainsFunc(disruption.Budgets, func(b budget) bool {
			_, isActive := b.activeUntil(now)
			applies := len(b.Reasons) == 0 || slices.Contains(b.Reasons, reason)
			return isActive && applies && model.NodeAmount(b.Nodes).Of(1, 0) == 0
		})
	}
	found.AllowsEmpty, found.AllowsUnderutilized = !forbids("Empty"), !forbids("Underutilized")
	return found
}
