package operation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// roll is a step of a pool's upgrade, between its freeze and its restore.
type roll struct{ *machine.Step }

// startRoll asks for the roll, unless it is running or done already.
func (s roll) startRoll() machine.Action {
	r := s.Record
	switch {
	case s.Rolling() && !s.Can.ClientReplacesNodes && s.Progress.AimedElsewhere == "":
		return beginWatch(s.Step)
	case r.Aborting:
		return s.Enter(model.PhaseRestore)
	case s.HoldNeedsWrite():
		return s.EnforceHold()
	case s.Can.ClientReplacesNodes, s.Progress.Reached && len(laggingNodes(s.Step)) == 0:
		return beginWatch(s.Step)
	case s.Pool.State.InFlight():
		return machine.WaitForCloud()
	}
	action := s.Write("upgrade to "+r.Target.String(), model.Write{Kind: model.WriteRoll, Target: r.Target})
	if action.Write != nil {
		r.RollAsked, r.PreviousRoll = s.Now, s.Progress.Roll
	}
	return action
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
	case s.Rolling():
		return s.waitForRoll()
	case s.Pool.State.InFlight():
		return machine.WaitForCloud()
	case s.Record.Aborting && (s.Progress.Reached || s.RollFailed() || !mayStillBegin):
		return s.Enter(model.PhaseRestore)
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

func (s roll) waitForRoll() machine.Action {
	if !s.Record.Aborting {
		return machine.WaitFor("the roll to end")
	}
	if s.Record.Cancelled || !Cancels(s.Can, s.Progress) {
		return machine.WaitFor("the roll to end, since the bounds cannot be restored before")
	}
	if s.Progress.CancelWarning != "" {
		s.Note("%s", s.Progress.CancelWarning)
	}
	return s.Write("cancel the roll", model.Write{Kind: model.WriteCancel})
}

// Cancels reports whether an abort stops the roll. There is no point in that
// where restoring the bounds would start it again.
func Cancels(can clouds.Capabilities, progress clouds.Progress) bool {
	return can.Cancel && !can.WriteRestartsRoll && !progress.CannotCancel
}

// finishRoll believes the cloud only once the cluster agrees.
func (s roll) finishRoll() machine.Action {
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
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(node model.Node) bool { return !node.Version.Behind(s.Record.Target.Version) })
}
