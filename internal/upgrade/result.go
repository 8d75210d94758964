package upgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// Outcome is how a run was left.
type Outcome string

// The outcomes. Those of a closed record have the record's names.
const (
	OutcomeUpgraded    = Outcome(record.Upgraded)
	OutcomeAborted     = Outcome(record.Aborted)
	OutcomeThawed      = Outcome(record.Thawed)
	OutcomeFrozen      = Outcome("frozen")
	OutcomeScaled      = Outcome("scaled")
	OutcomeNothing     = Outcome("nothing-to-do")
	OutcomeRefused     = Outcome("refused") // nothing was changed
	OutcomeFailed      = Outcome("failed")
	OutcomeInterrupted = Outcome("interrupted")
)

// Result is the report of a run.
type Result struct {
	Action  Action  `json:"action"`
	Ref     string  `json:"ref"`
	Outcome Outcome `json:"outcome"`
	Summary string  `json:"summary"`
	// Failure is why the run failed, if it did.
	Failure string  `json:"failure,omitempty"`
	Seconds float64 `json:"seconds"`

	// Hold includes Headroom. A watch holds nothing, and has FirstDesired.
	Hold          model.Count `json:"hold"`
	Headroom      int         `json:"headroom,omitempty"`
	FirstDesired  model.Count `json:"firstDesired,omitzero"`
	LowestDesired model.Count `json:"lowestDesired"`
	LowestLive    model.Count `json:"lowestLive"`
	// Saved are the original bounds, and Restored says whether the pool has them again.
	Saved    *model.SavedBounds `json:"savedBounds,omitempty"`
	Restored bool               `json:"restored"`
	After    model.Sizes        `json:"after"`

	Notes []string `json:"notes,omitempty"`
	// Terraform lists the lines to change; TerraformChecked is false where no
	// known directory declares the pool.
	Terraform        []string `json:"terraform,omitempty"`
	TerraformChecked bool     `json:"terraformChecked"`
	// Next are the commands that the operator is left to run.
	Next  []string `json:"next,omitempty"`
	Pools []Result `json:"pools,omitempty"`
}

// Duration is how long the run took, across any interruptions.
func (r Result) Duration() time.Duration { return time.Duration(r.Seconds * float64(time.Second)) }

func secondsSince(start time.Time) float64 {
	return time.Since(start).Round(time.Millisecond).Seconds()
}

// conclude reports on a pool's record. stopped is what ended the run early, if anything.
func (e *Engine) conclude(r *record.Record, pool model.Pool, stopped error) (Result, error) {
	result := Result{
		Outcome: Outcome(r.Outcome), Seconds: secondsSince(r.Started), LowestDesired: r.LowestDesired, LowestLive: r.LowestLive,
		Saved: new(r.Saved), After: pool.Sizes(), Notes: r.Notes,
	}
	if r.Sized {
		result.Hold, result.Headroom = model.Known(r.Hold), r.Headroom
	}
	if stopped != nil || r.Failure != "" {
		return unfinished(result, r, stopped)
	}
	if r.Phase == model.PhaseFrozen {
		result.Outcome, result.Summary = OutcomeFrozen, fmt.Sprintf("%s is frozen at %s", r.Ref, model.Plural(r.Hold, "node"))
		result.Next = []string{command(ActionThaw, r.Subject)}
		return result, nil
	}
	e.advise(&result, pool)
	switch r.Outcome {
	case record.Upgraded:
		result.Summary = fmt.Sprintf("%s is on %s", r.Ref, r.Target)
	case record.Aborted:
		result.Summary = fmt.Sprintf("the upgrade of %s is aborted", r.Ref)
	default:
		result.Summary = r.Ref + " is thawed"
	}
	bounds, _ := pool.Bounds()
	if result.Restored = bounds == r.Saved; !result.Restored {
		result.Next = []string{fmt.Sprintf("poolguard scale %s --max %d --allow-shrink", model.ShellWord(r.Ref), r.Saved.Max)}
		return result, fmt.Errorf("%s has %s nodes, above its original maximum of %d, so the maximum stays at %d; to shrink it, run `%s`",
			r.Ref, pool.Desired, r.Saved.Max, bounds.Max, result.Next[0])
	}
	return result, nil
}

func (e *Engine) advise(result *Result, pool model.Pool) {
	pool.Frozen = false
	result.Terraform, result.TerraformChecked = e.terraform().Advice(pool), e.terraform().Verdict(pool).Declared()
}

// unfinished reports a run that failed, was interrupted or was taken over.
func unfinished(result Result, r *record.Record, stopped error) (Result, error) {
	left := "stays held; its original bounds are " + r.Saved.String()
	if r.Kind == record.KindCluster {
		left = fmt.Sprintf("has %d of %d pools done", r.PoolsDone, len(r.Pools))
	}
	result.Outcome, result.Failure = OutcomeInterrupted, r.Failure
	switch {
	case r.Outcome == record.Unchanged:
		result.Outcome, result.Summary = OutcomeRefused, r.Ref+" was not changed"
		return result, fmt.Errorf("%s: %s", result.Summary, r.Failure)
	case errors.Is(stopped, record.ErrTakenOver):
		result.Summary = "stopped writing to " + r.Ref
		return result, fmt.Errorf("%s: %w", result.Summary, stopped)
	case stopped == nil:
		result.Outcome, stopped = OutcomeFailed, errors.New(r.Failure)
	case errors.Is(stopped, context.Canceled):
		stopped = errors.New("interrupted")
	}
	result.Summary = r.Ref + " " + left
	result.Next = []string{command(ActionResume, r.Subject), command(ActionAbort, r.Subject)}
	return result, fmt.Errorf("%w. %s; %s", stopped, result.Summary, nextSteps(r))
}
