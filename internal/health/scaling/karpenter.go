package scaling

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

// karpenter is Karpenter's rules. It has no threshold, and minds neither bare pods nor local storage.
type karpenter struct {
	*Explainer
	row *model.Row
	// facts is nil if the NodePool could not be read.
	facts *model.Consolidation
}

func (k karpenter) describe() (string, []Setting) {
	if k.facts == nil {
		return "Karpenter's", []Setting{}
	}
	settings := []Setting{{Name: "consolidationPolicy", Value: k.facts.Policy}, {Name: "consolidateAfter", Value: k.facts.After}}
	return "Karpenter's, with the settings of NodePool " + k.row.NodePoolName(), settings
}

func (k karpenter) standstill() (Hold, bool) {
	if k.facts == nil && k.ConsolidationErr == nil {
		return Hold{Reason: NoAutoscaler, Message: "the cluster has no NodePool " + k.row.NodePoolName() + " in karpenter.sh/v1"}, true
	}
	if k.row.Karpenter != nil && k.row.Desired.IsKnown() {
		return Hold{Reason: NotAutoscaled, Message: "the NodePool is static, with " + k.row.Desired.String() + " replicas"}, true
	}
	return Hold{}, false
}

func (karpenter) ignores(*inventory.Pod) bool { return false }

func (karpenter) moves(pod *inventory.Pod) bool { return pod.Evicted() }

func (k karpenter) patch(disruption string) string {
	return fmt.Sprintf(`kubectl patch nodepool %s --type merge -p '{"spec":{"disruption":{%s}}}'`,
		model.ShellWord(k.row.NodePoolName()), disruption)
}

func (k karpenter) keeps(node *placement.Node, waived waiver) (Verdict, bool) {
	if k.ConsolidationErr != nil {
		return Verdict{Reason: NotChecked, Message: "the NodePools or the NodeClaims cannot be read"}, true
	}
	claim, hasClaim := k.facts.Claims[node.Name]
	switch {
	case !hasClaim:
		return Verdict{Reason: NotAutoscaled, Message: "it has no NodeClaim, so Karpenter does not manage it"}, true
	case claim.Leaving:
		return leaving, true
	case !claim.Initialized:
		return Verdict{Reason: NotInitialized, Message: "its NodeClaim is not initialized yet"}, true
	case k.row.Frozen && k.row.Karpenter != nil && k.row.Karpenter.Blocks.Consolidation:
		return frozenHold(k.row).verdict(), true
	case k.facts.After == "Never":
		const message = "the NodePool has consolidateAfter: Never"
		return Verdict{Reason: ScaleDownDisabled, Message: message, Remedy: k.patch(`"consolidateAfter":"5m"`)}, true
	case node.DoNotDisrupt && !waived.nodeAnnotation:
		const remedy = "kubectl annotate node NODE " + doNotDisrupt + "-"
		return Verdict{Reason: ScaleDownDisabled, Message: "the node has the annotation " + doNotDisrupt, Remedy: remedy}, true
	}
	if verdict, isKept := firstKeeper(node, waived, k.podKeeps); isKept {
		return verdict, true
	}
	return k.policyKeeps(node, claim, waived)
}

func (k karpenter) podKeeps(pod *inventory.Pod, waived waiver) (Verdict, bool) {
	if pod.DoNotDisrupt && !waived.allowsEviction(pod) {
		remedy := "if it may be interrupted: " + annotate(pod, doNotDisrupt, "")
		return keptBy(pod, PodAnnotation, "has the annotation "+doNotDisrupt, remedy), true
	}
	if pod.Terminating || pod.Eviction.Mirror || pod.NodeRules.SkipsKarpentersDrain() || waived.liftsBudget(pod) {
		return Verdict{}, false
	}
	cover := inventory.CoverOf(k.budgetsOf(pod), pod.Labels, pod.Ready)
	switch {
	case cover.Overlap:
		because := "is under budgets " + cover.Names + ", and no eviction gets past two"
		return keptBy(pod, DisruptionBudget, because, "let only one select it"), true
	case cover.Blocks:
		return keptByBudget(pod, cover.Names), true
	}
	return Verdict{}, false
}

func (k karpenter) policyKeeps(node *placement.Node, claim model.ClaimState, waived waiver) (Verdict, bool) {
	isEmpty := !slices.ContainsFunc(node.Pods, k.moves)
	switch {
	case !isEmpty && k.facts.Policy == "WhenEmpty" && !waived.policy:
		const message = "the NodePool's consolidationPolicy is WhenEmpty, and the node has pods"
		return Verdict{Reason: NotEmpty, Message: message, Remedy: k.patch(`"consolidationPolicy":"WhenEmptyOrUnderutilized"`)}, true
	case isEmpty && !k.facts.AllowsEmpty, !isEmpty && !k.facts.AllowsUnderutilized:
		const message = "a disruption budget of the NodePool allows no such node to go now"
		return Verdict{Reason: NodePoolBudget, Message: message, Remedy: "see spec.disruption.budgets of the NodePool"}, true
	case k.row.SpentBudget() != "":
		remedy := "mend those nodes; `" + model.Program + " nodes` lists them"
		return Verdict{Reason: NodePoolBudget, Message: k.row.SpentBudget(), Remedy: remedy}, true
	case !claim.Consolidatable && !waived.any():
		message := "Karpenter has not marked it Consolidatable; it does once no pod has come or gone for " + k.facts.After
		return Verdict{Reason: ConsolidateAfter, Message: message}, true
	case k.facts.Unlaunched != "":
		return Verdict{
			Reason: LaunchPending, Message: "Karpenter removes no node while NodeClaim " + k.facts.Unlaunched + " has no machine",
		}, true
	}
	return Verdict{}, false
}

func (k karpenter) conclude(node *placement.Node, verdict Verdict) Verdict {
	isEmpty := !slices.ContainsFunc(node.Pods, k.moves)
	switch {
	case verdict.Reason == NoRoom:
		verdict.Message += "; Karpenter may still swap the node for a cheaper one"
	case verdict.Removable && !isEmpty && !strings.HasPrefix(k.facts.Policy, "WhenEmpty"):
		verdict = Verdict{
			Reason: NotChecked, Message: verdict.Message + ", but policy " + k.facts.Policy + " decides by prices, which are not known",
		}
	}
	if refusal := k.facts.Claims[node.Name].Refusal; refusal.Message != "" {
		verdict.Message += fmt.Sprintf("; %s ago Karpenter said: %s", model.Age(k.Now.Sub(refusal.At)), refusal.Message)
	}
	return verdict
}
