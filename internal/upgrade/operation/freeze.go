package operation

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// Freeze keeps a cloud's pool at its size until a thaw.
type Freeze struct{}

// Step implements Operation.
func (Freeze) Step(s *machine.Step) machine.Action {
	return s.Hold(model.PhaseFrozen, func() machine.Action { return machine.Action{} })
}

// Explain implements Operation.
func (Freeze) Explain(r *record.Record) Explanation { return explainHold(r, "a freeze", "") }

// Conclude implements Operation.
func (Freeze) Conclude(r *record.Record, seen machine.Observation) Conclusion {
	if r.Open() {
		return Conclusion{
			Summary: fmt.Sprintf("%s is frozen at %s", r.Ref, model.Plural(r.Hold, "node")), Next: []string{r.Command("thaw")},
		}
	}
	return concludeHold(r, seen.Pool, r.Ref+" is thawed")
}

// explainHold explains any run that steps through machine.Step.Hold. working describes the phases that are its own.
func explainHold(r *record.Record, name, working string) Explanation {
	explained := Explanation{
		Name: name, Figures: fmt.Sprintf("hold %d, original bounds %s", r.Hold, r.Saved), Saved: new(r.Saved),
		IfStopped: r.Ref + " stays frozen; its original bounds are " + r.Saved.String(),
		NextSteps: resumeOrAbort(r, "restores the bounds"),
	}
	switch {
	case r.Phase == model.PhaseFrozen:
		explained.NextSteps = fmt.Sprintf("`%s` restores the bounds", r.Command("thaw"))
	case r.Phase == model.PhaseRestore:
		explained.Phase = "restoring the bounds"
	case r.Aborting && r.Open():
		explained.Phase = "aborting; the bounds to restore are " + r.Saved.String()
	case r.Phase == model.PhaseFreeze:
		explained.Phase = "freezing; the bounds to restore are recorded: " + r.Saved.String()
	case r.Phase == model.PhaseVerify:
		explained.Phase = "checking that the freeze holds"
	default:
		explained.Phase = working
	}
	return explained
}

// concludeHold is an error if the pool has outgrown its original maximum, which is then left raised.
func concludeHold(r *record.Record, pool model.Pool, summary string) Conclusion {
	if pool.HasBounds(r.Saved) {
		return Conclusion{Summary: summary, Restored: true}
	}
	shrink := fmt.Sprintf("%s --max %d --allow-shrink", r.Command("scale"), r.Saved.Max)
	err := fmt.Errorf("%s has %s nodes, above its original maximum of %d, so the maximum stays at %s; to shrink it, run `%s`",
		r.Ref, pool.Desired, r.Saved.Max, pool.Max, shrink)
	return Conclusion{Summary: summary, Next: []string{shrink}, Err: err}
}
