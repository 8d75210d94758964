package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/upgrade/driver"
)

// Outcome is how a run was left.
type Outcome string

// The outcomes. Those of a closed record have the record's names.
const (
	OutcomeUpgraded    = Outcome(record.Upgraded)
	OutcomeAborted     = Outcome(record.Aborted)
	OutcomeThawed      = Outcome(record.Thawed)
	OutcomeFrozen      = Outcome("frozen")
	OutcomeScaled      = Outcome(record.Scaled)
	OutcomeUncordoned  = Outcome(record.Uncordoned)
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
	// Resumed means that nobody watched part of the run, so the lowest sizes may have been lower.
	Resumed bool `json:"resumed,omitempty"`

	// deleted means that the pool no longer exists.
	deleted bool
}

// Duration is how long the run took, across any interruptions.
func (r Result) Duration() time.Duration { return time.Duration(r.Seconds * float64(time.Second)) }

func secondsSince(start time.Time) float64 {
	return time.Since(start).Round(time.Millisecond).Seconds()
}

// hasEnded reports whether the run came to its end, even if it has left something to do.
func (r Result) hasEnded() bool { return r.Outcome == OutcomeUpgraded || r.Outcome == OutcomeAborted }

// resultOf reports on a driver's record. stopped is what ended the run early, if anything.
func (x *execution) resultOf(d *driver.Driver, stopped error) (Result, error) {
	r, seen := d.Record(), d.Seen()
	result := Result{
		Outcome: Outcome(r.Outcome), Seconds: secondsSince(r.Started), LowestDesired: r.LowestDesired, LowestLive: r.LowestLive,
		Saved: d.Operation.Explain(r).Saved, After: seen.Pool.Sizes(), Notes: slices.Concat(r.Notes, d.CopyNotes()), Resumed: r.Resumed,
	}
	if r.Sized {
		result.Hold, result.Headroom = model.Known(r.Hold), r.Headroom
	}
	if stopped != nil || r.Failure != "" {
		return x.unfinished(d, result, stopped)
	}
	conclusion := d.Operation.Conclude(r, seen)
	result.Summary = conclusion.Summary
	result.Restored = conclusion.Restored
	result.Next = conclusion.Next
	result.Notes = append(result.Notes, conclusion.Notes...)
	result.Outcome = cmp.Or(Outcome(conclusion.Outcome), result.Outcome)
	if r.Open() {
		result.Outcome = cmp.Or(Outcome(conclusion.Outcome), OutcomeFrozen)
	} else if r.Kind != record.KindCordon {
		result.Terraform, result.TerraformChecked = x.engine.advise(seen.Pool)
	}
	return result, conclusion.Err
}

// unfinished reports a run that failed, was interrupted or was taken over.
func (x *execution) unfinished(d *driver.Driver, result Result, stopped error) (Result, error) {
	r := d.Record()
	explained := d.Operation.Explain(r)
	result.Outcome = OutcomeInterrupted
	result.Failure = r.Failure
	result.Summary = explained.IfStopped
	if stopped == nil {
		result.Outcome = OutcomeFailed
		stopped = errors.New(r.Failure)
	}
	hadNoEffect := !d.HasWritten() || (d.WasRefused() && result.After == x.plan.Before)
	switch {
	case !r.Kind.IsStored() && hadNoEffect:
		return Result{}, fmt.Errorf("%s was not changed: %w", r.Ref, stopped)
	case !r.Kind.IsStored():
		result.Outcome = OutcomeFailed
		return result, fmt.Errorf("%w. %s", stopped, result.Summary)
	case r.Outcome == record.Unchanged:
		result.Outcome, result.Summary = OutcomeRefused, r.Ref+" was not changed"
		return result, fmt.Errorf("%s: %s", result.Summary, r.Failure)
	case errors.Is(stopped, store.ErrTakenOver):
		result.Summary = "stopped writing to " + r.Ref
		return result, fmt.Errorf("%s: %w", result.Summary, stopped)
	case errors.Is(stopped, context.Canceled):
		stopped = errors.New("interrupted")
	}
	if behind := d.Seen().Pool.LeftBehind(d.Seen().Nodes, r.Target.Version); behind != "" && r.Failure != "" && !r.RollAsked.IsZero() {
		result.Notes = append(result.Notes, behind)
	}
	result.Next = r.WaysOn()
	return result, fmt.Errorf("%w. %s; %s", stopped, result.Summary, explained.NextSteps)
}
