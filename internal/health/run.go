package health

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
)

// checkStalls gives the most telling stall, whoever began the roll or the shrink.
func (h *healthCheck) checkStalls() {
	row := h.row
	stalls := row.Stalls(row.Blockers, row.StillSince, h.now)
	if len(stalls) == 0 || row.Stale {
		return
	}
	stall := stalls[0]
	text := stall.Describe(h.now) + model.AndMore(len(stalls)-1)
	switch {
	case stall.Scheduled && (row.Run == nil || row.Run.Target.IsZero()):
		h.add(ReasonUpgrading, model.SeverityInfo, "roll waits", "the roll waits: %s", stall.Cause)
	case row.Rolling() || stall.Scheduled:
		h.add(ReasonRollStalled, model.SeverityWarning, "roll stalled", "the roll is stalled: %s", text)
	case stall.Joining:
		h.add(ReasonCannotGrow, model.SeverityError, "node has not joined", "unable to grow: %s", text)
	case stall == row.Holdup:
		h.add(ReasonCannotGrow, model.SeverityWarning, "unable to grow", "unable to grow: %s", stall.Cause)
	default:
		h.add(ReasonRollStalled, model.SeverityWarning, "shrink stalled", "a node's removal is stalled: %s", text)
	}
}

// checkFrozenSize finds a freeze that has not held.
func (h *healthCheck) checkFrozenSize() {
	row, run := h.row, h.row.Run
	switch {
	case run == nil || row.Stale:
	case row.Desired.Below(run.LeastDesired):
		h.add(ReasonBelowFrozenSize, model.SeverityError, fmt.Sprintf("frozen at %d, wants %s", run.Size, row.Desired),
			"frozen at %s, but something has lowered its size to %s", model.Plural(run.Size, "node"), row.Desired)
	case row.Live.Below(run.LeastLive):
		h.add(ReasonBelowFrozenSize, model.SeverityError, fmt.Sprintf("frozen at %d, has %s", run.Size, row.Live),
			"frozen at %s, but it has only %s", model.Plural(run.Size, "node"), row.Live)
	}
}

func (h *healthCheck) checkRun() {
	run, before := h.row.Run, len(h.found)
	h.checkPhase()
	if run == nil || len(h.found) == before {
		return
	}
	// The pool's own version is the target from the roll's first moment.
	if behind := h.row.LeftBehind(h.row.Nodes, run.Target); behind != "" && h.rolling() {
		h.found[before].Message += "; " + behind
	}
	if run.Reason != "" {
		h.found[before].Message += " (reason: " + run.Reason + ")"
	}
}

func (h *healthCheck) checkPhase() {
	row, run := h.row, h.row.Run
	switch {
	case run == nil && row.Holdup.Scheduled:
		return // checkStalls has said that
	case run == nil && row.State == model.StateUpgrading:
		h.add(ReasonUpgrading, model.SeverityInfo, "rolling, not frozen", "its nodes are being replaced, and poolguard has not frozen it")
	case run == nil:
		return
	case run.Damaged != "":
		h.add(ReasonRecordDamaged, model.SeverityWarning, "record damaged",
			"its record cannot be read, so it may be frozen: %s", run.Damaged)
	case run.Phase == model.PhaseFailed:
		h.add(ReasonUpgradeFailed, model.SeverityError, run.Target.Noun()+" failed",
			"%s's run failed: %s; %s", run.Operator, run.Failure, h.staysFrozen())
	case run.Phase == model.PhaseFrozen:
		h.addFreeze(run)
	case run.Unattended():
		h.addUnattended(run)
	case run.Purpose != "":
		h.add(ReasonFrozen, model.SeverityInfo, run.Purpose, "%s is driving %s", run.Operator, run.Purpose)
	case run.Target.IsZero():
		h.add(ReasonFrozen, model.SeverityInfo, "freeze changing", "%s is freezing or thawing it", run.Operator)
	case run.Target.Rollback:
		h.add(ReasonUpgrading, model.SeverityInfo, "back to "+run.Target.String(),
			"%s is rolling it back to %s, frozen at %s", run.Operator, run.Target, model.Plural(run.Size, "node"))
	case row.Karpenter != nil:
		h.add(ReasonUpgrading, model.SeverityInfo, "to "+run.Target.String(), "%s is following its drift to %s", run.Operator, run.Target)
	default:
		h.add(ReasonUpgrading, model.SeverityInfo, "to "+run.Target.String(),
			"%s is upgrading it to %s, frozen at %s", run.Operator, run.Target, model.Plural(run.Size, "node"))
	}
}

func (h *healthCheck) addFreeze(run *model.RunSummary) {
	thaw := "restores its fixed size"
	if run.Saved.Set {
		thaw = "restores the bounds " + run.Saved.String()
	}
	age, frozen := h.now.Sub(run.Since), fmt.Sprintf("frozen at %d", run.Size)
	if facts := h.row.Karpenter; facts != nil {
		frozen, thaw = facts.Blocks.String(), "removes poolguard's budgets"
	}
	message := fmt.Sprintf("%s by %s %s ago; `%s` %s", frozen, run.Operator, model.Age(age), h.command("thaw"), thaw)
	if run.Purpose != "" {
		message = fmt.Sprintf("%s by %s %s ago, for %s; %s", frozen, run.Operator, model.Age(age), run.Purpose, run.EndWith)
		frozen = "held for " + run.Purpose
	}
	if age > shiftLength {
		h.add(ReasonFrozenForgotten, model.SeverityWarning, "frozen for "+model.Age(age), "%s", message)
		return
	}
	h.add(ReasonFrozen, model.SeverityInfo, frozen, "%s", message)
}

func (h *healthCheck) addUnattended(run *model.RunSummary) {
	lastSeen := "is no longer driving it"
	if !run.LastSeen.IsZero() {
		lastSeen = "was last seen " + model.Age(h.now.Sub(run.LastSeen)) + " ago"
	}
	h.add(ReasonFrozenForgotten, model.SeverityWarning, "run unattended",
		"%s began this run %s ago and %s; %s", run.Operator, model.Age(h.now.Sub(run.Since)), lastSeen, h.staysFrozen())
}

func (h *healthCheck) staysFrozen() string {
	return fmt.Sprintf("the pool stays frozen until someone runs `%s` or `%s`", h.command("resume"), h.command(h.row.Run.UndoVerb()))
}

func (h *healthCheck) command(verb string) string {
	return model.Program + " " + verb + " " + model.ShellWord(h.row.Ref)
}
