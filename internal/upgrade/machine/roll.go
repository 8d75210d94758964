package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

func (s *step) rolling() bool {
	return s.progress.State == clouds.RollRunning || s.pool.State == model.StateUpgrading
}

func (s *step) rollFailed() bool { return s.progress.State == clouds.RollFailed && !s.rolling() }

// startRoll asks for the roll, unless it is running or done already.
func (s *step) startRoll() Action {
	r := s.record
	switch {
	case s.rolling() && !s.can.ClientReplacesNodes:
		return s.beginWatch()
	case r.Aborting:
		return s.enter(model.PhaseRestore)
	case s.holdNeedsWrite():
		return s.enforceHold()
	case s.can.ClientReplacesNodes, s.progress.Reached && len(s.laggingNodes()) == 0:
		return s.beginWatch()
	case s.pool.State.InFlight():
		return waitForCloud()
	}
	action := s.write("upgrade to "+r.Target.String(), model.Write{Kind: model.WriteRoll, Target: r.Target})
	if action.Write != nil {
		r.RollAsked, r.PreviousRoll = s.now, s.progress.Roll
	}
	return action
}

func (s *step) beginWatch() Action {
	s.record.RollAsked = cmp.Or(s.record.RollAsked, s.now)
	return s.enter(model.PhaseWatch)
}

// watchRoll follows the roll to its end, and keeps the pool at its hold meanwhile.
func (s *step) watchRoll() Action {
	const rollToBegin = "the roll to begin"
	// A roll that was only just asked for may not show yet, and a failure may be that of the roll before it.
	mayStillBegin := !s.timedOut(rollToBegin, s.machine.lateWindow())
	switch {
	case s.holdNeedsWrite():
		return s.enforceHold()
	case s.can.ClientReplacesNodes:
		return s.replaceNextMachine()
	case s.rolling():
		return s.waitForRoll()
	case s.pool.State.InFlight():
		return waitForCloud()
	case s.record.Aborting && (s.progress.Reached || s.rollFailed() || !mayStillBegin):
		return s.enter(model.PhaseRestore)
	case s.progress.Reached:
		return s.finishRoll()
	case s.rollFailed() && (s.progress.Roll != s.record.PreviousRoll || !mayStillBegin):
		return s.fail("the roll failed: %s", cmp.Or(s.progress.Message, s.pool.StateDetail, "the cloud gives no reason"))
	}
	failure := s.withNoRollAdvice("no roll is running, and the pool has not reached " + s.record.Target.String())
	return s.waitAtMost(RollStartTimeout, rollToBegin, failure)
}

func (s *step) withNoRollAdvice(failure string) string {
	if s.can.NoRollAdvice == "" {
		return failure
	}
	return failure + "; " + strings.TrimSuffix(s.can.NoRollAdvice, ".")
}

func (s *step) waitForRoll() Action {
	if !s.record.Aborting {
		return waitFor("the roll to end")
	}
	if s.record.Cancelled || !Cancels(s.can, s.progress) {
		return waitFor("the roll to end, since the bounds cannot be restored before")
	}
	if s.progress.CancelWarning != "" {
		s.note("%s", s.progress.CancelWarning)
	}
	return s.write("cancel the roll", model.Write{Kind: model.WriteCancel})
}

// Cancels reports whether an abort stops the roll. There is no point in that
// where restoring the bounds would start it again.
func Cancels(can clouds.Capabilities, progress clouds.Progress) bool {
	return can.Cancel && !can.WriteRestartsRoll && !progress.CannotCancel
}

// finishRoll believes the cloud only once the cluster agrees.
func (s *step) finishRoll() Action {
	if lagging := s.laggingNodes(); len(lagging) > 0 {
		failure := fmt.Sprintf("the cloud reports the roll as done, but node %s still runs %s", lagging[0].Name, lagging[0].Version)
		return s.waitAtMost(RollStartTimeout, "the cluster to show every node on the new version", s.withNoRollAdvice(failure))
	}
	if !s.nodesAreUp() {
		return s.waitForNodes()
	}
	return s.enter(model.PhaseRestore)
}

func (s *step) laggingNodes() []model.Node {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(node model.Node) bool { return !node.Version.Behind(s.record.Target.Version) })
}
