package operation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// roll is a step of a pool's upgrade, between its freeze and its restore.
type roll struct{ *machine.Step }

// startRoll asks for the roll, unless it is running or done already.
func (s roll) startRoll() machine.Action {
	const lateUpgrade = "any request of the upgrade to show"
	r := s.Record
	isDone := s.Progress.Reached && len(laggingNodes(s.Step)) == 0
	switch {
	case r.Target.Rollback && r.RollAsked.IsZero() && s.Rolling():
		return s.stopRoll("the upgrade's roll to end")
	case s.Rolling() && !s.Can.ClientReplacesNodes && s.Progress.AimedElsewhere == "":
		return beginWatch(s.Step)
	case r.Aborting:
		return s.endAbort()
	case s.HoldNeedsWrite():
		return s.EnforceHold()
	case r.Target.Rollback && s.Nodes == nil:
		return machine.WaitForCluster("since a rollback goes by the nodes' versions")
	case r.Target.Rollback && isDone && !s.TimedOut(lateUpgrade, s.LateWindow()):
		return machine.WaitFor(lateUpgrade)
	case s.Can.ClientReplacesNodes, isDone:
		return beginWatch(s.Step)
	case s.Pool.State.InFlight():
		return machine.WaitForCloud()
	}
	why, write := "upgrade to "+r.Target.String(), model.Write{Kind: model.WriteRoll, Target: r.Target}
	if r.Target.Rollback {
		why, write.HalfDone = "roll back to "+r.Target.String(), s.isHalfDone()
	}
	action := s.Write(why, write)
	if action.Write != nil {
		r.RollAsked, r.PreviousRoll = s.Now, s.Progress.Roll
		r.Cancelled = false
	}
	return action
}

// isHalfDone goes by the nodes, since a cloud may show the new version from a roll's first moment.
func (s roll) isHalfDone() bool {
	isOld := func(node model.Node) bool {
		machine, _ := s.Pool.MachineOf(node)
		return node.Version.Matches(s.Record.Target.Version) && machine.State != model.MachineLeaving
	}
	return s.RollFailed() || slices.ContainsFunc(s.Nodes, isOld)
}

// stopRoll cancels the running roll if the cloud can, and waits for its end.
func (s roll) stopRoll(waiting string) machine.Action {
	if s.Record.Cancelled || !Cancels(s.Record, s.Can, s.Progress) {
		return machine.WaitFor(waiting)
	}
	if s.Record.Aborting && s.Progress.CancelWarning != "" {
		s.Note("%s", s.Progress.CancelWarning)
	}
	return s.Write("cancel the roll", model.Write{Kind: model.WriteCancel})
}

// watchRoll follows the roll to its end, and keeps the pool at its hold meanwhile.
func (s roll) watchRoll() machine.Action {
	const rollToBegin = "the roll to begin"
	// A roll that was only just asked for may not show yet, and a failure may be that of the roll before it.
	mayStillBegin := !s.TimedOut(rollToBegin, s.LateWindow())
	switch {
	case s.HoldNeedsWrite():
		return s.EnforceHold()
	case s.Can.ClientReplacesNodes:
		return s.replaceNextMachine()
	case s.Progress.AimedElsewhere != "" && !s.Record.Aborting:
		failure := fmt.Sprintf("the pool is set to %s, and not to %s; if a GitOps sync has put that back, change it in Git first",
			s.Progress.AimedElsewhere, s.Record.Target)
		return s.WaitAtMost(3*s.LateWindow(), "the pool to show its target", failure)
	case s.Rolling() && s.Record.Aborting:
		return s.stopRoll("the roll to end, since the bounds cannot be restored before")
	case s.Rolling():
		return machine.WaitFor("the roll to end")
	case s.Pool.State.InFlight():
		return machine.WaitForCloud()
	case s.Record.Aborting && (s.Progress.Reached || s.RollFailed() || !mayStillBegin):
		return s.endAbort()
	case s.Progress.Reached:
		return s.finishRoll()
	case s.RollFailed() && (s.Progress.Roll != s.Record.PreviousRoll || !mayStillBegin):
		return s.Fail("the roll failed: %s", cmp.Or(s.Progress.Message, s.Pool.StateDetail, "the cloud gives no reason"))
	}
	failure := s.withNoRollAdvice("no roll is running, and the pool has not reached " + s.Record.Target.String())
	return s.WaitAtMost(machine.RollStartTimeout, rollToBegin, failure)
}

func (s roll) withNoRollAdvice(failure string) string {
	if s.Can.NoRollAdvice == "" {
		return failure
	}
	return failure + "; " + strings.TrimSuffix(s.Can.NoRollAdvice, ".")
}

// endAbort restores the bounds, unless that would start the roll again.
func (s roll) endAbort() machine.Action {
	if !s.RollFailed() || !AbortStaysFrozen(s.Record, s.Pool, s.Can) {
		return s.Enter(model.PhaseRestore)
	}
	s.Record.Aborting = false // so that resume rolls on
	return s.Fail("the roll is stopped, but the bounds are not restored, since on this cloud any write would start it again")
}

// AbortStaysFrozen reports whether an abort that stops a roll must leave the pool frozen.
func AbortStaysFrozen(r *record.Record, pool model.Pool, can clouds.Capabilities) bool {
	return can.WriteRestartsRoll && !pool.HasBounds(r.Saved) && !slices.Contains(r.Accepted, model.CheckRollRestarts)
}

// Cancels reports whether an abort or a rollback stops the running roll. There is no point in that
// if the operator has accepted that restoring the bounds starts it again.
func Cancels(r *record.Record, can clouds.Capabilities, progress clouds.Progress) bool {
	restarts := r.Aborting && can.WriteRestartsRoll && slices.Contains(r.Accepted, model.CheckRollRestarts)
	return can.Cancel && !restarts && !progress.CannotCancel
}

// finishRoll believes the cloud only once the cluster agrees.
func (s roll) finishRoll() machine.Action {
	if s.Record.Target.Rollback && s.Nodes == nil {
		return machine.WaitForCluster("since only its nodes show that the rollback has worked")
	}
	if lagging := laggingNodes(s.Step); len(lagging) > 0 {
		failure := fmt.Sprintf("the cloud reports the roll as done, but node %s still runs %s", lagging[0].Name, lagging[0].Version)
		return s.WaitAtMost(machine.RollStartTimeout, "the cluster to show every node on the new version", s.withNoRollAdvice(failure))
	}
	if !s.NodesAreUp() {
		return s.WaitForNodes()
	}
	return s.Enter(model.PhaseRestore)
}

func beginWatch(s *machine.Step) machine.Action {
	s.Record.RollAsked = cmp.Or(s.Record.RollAsked, s.Now)
	return s.Enter(model.PhaseWatch)
}

func laggingNodes(s *machine.Step) []model.Node {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(node model.Node) bool { return !s.Record.Target.IsPending(node.Version) })
}
