package operation

import (
	"cmp"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// addonHealthTimeout is how long an add-on may take to become healthy, once its update has ended.
const addonHealthTimeout = 15 * time.Minute

// updateAddon is a step of a cluster's run in model.PhaseAddon, where the progress is the add-on's.
func updateAddon(s *machine.Step, update addon.Update) machine.Action {
	r, name := s.Record, "add-on "+update.Name
	if s.Progress.State == clouds.RollRunning {
		return s.WaitForOperation(fmt.Sprintf("%s to be %s %s", name, update.Done(), update.To))
	}
	if r.PendingWrite != nil && s.RollFailed() && s.Progress.Roll != r.PreviousRoll {
		r.PendingWrite = nil
		return s.Fail("the update of %s to %s failed: %s", name, update.To, s.Progress.Message)
	}
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action
	}
	switch {
	case s.Progress.Reached:
		return finishAddon(s, update)
	case s.Progress.AimedElsewhere == "" && !s.RollFailed():
		failure := fmt.Sprintf("%s is on %s, but not healthy after %s: %s",
			name, update.To, model.Age(addonHealthTimeout), s.Progress.Message)
		return s.WaitAtMost(addonHealthTimeout, name+" to be healthy", failure).Because(s.Progress.Message)
	case s.Pool.State.InFlight():
		return machine.WaitForCloud()
	}
	why := "update %s to %s"
	if update.Target().Rollback {
		why = "roll %s back to %s"
	}
	action := s.Write(fmt.Sprintf(why, name, update.To), model.Write{Kind: model.WriteAddon, Target: update.Target()})
	if action.Write != nil {
		r.PreviousRoll = s.Progress.Roll
	}
	return action
}

func finishAddon(s *machine.Step, update addon.Update) machine.Action {
	s.Note("add-on %s %s", update.Name, cmp.Or(s.Progress.Message, "is on "+string(update.To)))
	s.Record.AddonsDone++
	if update.When == addon.BeforeControlPlane {
		return s.Yield(model.PhaseControlPlane)
	}
	return s.Yield(model.PhasePools)
}
