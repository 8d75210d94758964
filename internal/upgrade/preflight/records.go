package preflight

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
)

// Records returns a failed check if the cluster's records cannot be read, since a colleague's freeze or abort would not be seen.
func Records(unreadable error) []model.Check {
	if unreadable == nil {
		return nil
	}
	message := fmt.Sprintf("the cluster's records cannot be read, so a colleague's freeze or run would not be seen: %v", unreadable)
	return []model.Check{model.Failed(model.CheckClusterUnreachable, message,
		"Restore access to the ConfigMaps in kube-system. Accept this only if you know that no colleague is working on it.")}
}

// Frozen is the check of an upgrade that would take over a freeze, and so end it. A rollout never may, since its file
// would accept every freeze to come.
func Frozen(ref, freeze string, inRollout bool) model.Check {
	message := "it is held by " + freeze
	thaw := fmt.Sprintf("Ask them, and end it with `"+model.Program+" thaw %s`.", model.ShellWord(ref))
	if inRollout {
		return model.Refused(model.CheckPoolFrozen, message, thaw+" The rollout stops at this pool until then, unless you skip it.")
	}
	return model.Failed(model.CheckPoolFrozen, message, thaw+" If accepted, the upgrade takes the freeze over and ends it.")
}

// StrayBudgets is the check of a NodePool that has budgets of ours and no open record. A colleague leaves it so
// who reaches the cluster through another source.
func StrayBudgets(blocks model.Blocks) model.Check {
	return model.Failed(model.CheckPoolFrozen, fmt.Sprintf("it has budgets that poolguard added (%s), but no open record", blocks),
		"A colleague who reaches the cluster through another source may be working on it. Accept this only if you know that none is.")
}
