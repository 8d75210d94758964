package operation

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// PoolUpgrade replaces the nodes of a cloud's pool while that is frozen. A rollback is one with an older target.
type PoolUpgrade struct{}

// Step implements Operation.
func (PoolUpgrade) Step(s *machine.Step) machine.Action {
	return s.Hold(model.PhaseUpgrade, func() machine.Action {
		if s.Record.Phase == model.PhaseUpgrade {
			return roll{s}.startRoll()
		}
		return roll{s}.watchRoll()
	})
}

// Explain implements Operation.
func (PoolUpgrade) Explain(r *record.Record) Explanation {
	working := map[model.Phase]string{
		model.PhaseUpgrade: "starting the " + r.Target.Noun() + " to " + r.Target.String(), model.PhaseWatch: "replacing the nodes",
	}
	explained := explainHold(r, r.Target.Purpose(), working[r.Phase])
	if current := r.Replacing; current != nil && current.Node != "" && !current.WasCordoned {
		explained.IfStopped += "; node " + current.Node + " may be left cordoned"
	}
	return explained
}

// Conclude implements Operation.
func (PoolUpgrade) Conclude(r *record.Record, seen machine.Observation) Conclusion {
	summary := fmt.Sprintf("%s is on %s", r.Ref, r.Target)
	if r.Target.Rollback {
		summary = fmt.Sprintf("%s is back on %s", r.Ref, r.Target)
	}
	if r.Aborting {
		summary = fmt.Sprintf("the %s of %s is aborted", r.Target.Noun(), r.Ref)
	}
	conclusion := concludeHold(r, seen.Pool, summary)
	if !r.RollAsked.IsZero() {
		conclusion.Notes = leftBehind(seen, r.Target)
	}
	return conclusion
}

func leftBehind(seen machine.Observation, target model.Target) []string {
	behind := seen.Pool.LeftBehind(seen.Nodes, target)
	if behind == "" {
		return nil
	}
	return []string{behind}
}
