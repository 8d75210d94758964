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
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// Outcome is how a run was left.
type Outcome string

// The outcomes. Those of a closed record have the record's names.
const (
	OutcomeUpgraded    = Outcome(record.Upgraded)
	OutcomeAborted     = Outcome(record.Aborted)
	OutcomeRolledBack  = Outcome(record.RolledBack)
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

	// Nodes says which nodes run which version, after a roll that has not come to its end.
	Nodes []string `json:"nodes,omitempty"`
	// RollbackUntil is when the cloud stops allowing a return from an upgrade, if it does.
	RollbackUntil time.Time `json:"rollbackUntil,omitzero"`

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
	// hasTarget means that the run was an upgrade or its rollback.
	hasTarget bool
}

// Duration is how long the run took, across any interruptions.
func (r Result) Duration() time.Duration { return time.Duration(r.Seconds * float64(time.Second)) }

func secondsSince(start time.Time) float64 {
	return time.Since(start).Round(time.Millisecond).Seconds()
}

// hasEnded reports whether the run came to its end, even if it has left something to do.
func (r Result) hasEnded() bool {
	return r.Outcome == OutcomeUpgraded || r.Outcome == OutcomeRolledBack || r.Outcome == OutcomeAborted
}

// resultOf reports on a driver's record. stopped is what ended the run early, if anything.
func (x *execution) resultOf(d *driver.Driver, stopped error) (Result, error) {
	r, seen := d.Record(), d.Seen()
	result := Result{
		Outcome: Outcome(r.Outcome), Seconds: secondsSince(r.Started), LowestDesired: r.LowestDesired, LowestLive: r.LowestLive,
		Saved: d.Operation.Explain(r).Saved, After: seen.Pool.Sizes(), Notes: slices.Concat(r.Notes, d.CopyNotes()), Resumed: r.Resumed,
	}
	result.RollbackUntil, result.hasTarget = r.RollbackUntil, !r.Target.IsZero()
	if r.Kind == record.KindUpgrade && (r.Aborting || r.Failure != "") {
		result.Nodes = model.NodesByVersion(seen.Nodes, record.NodesShown)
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
	if r.Outcome == record.Aborted && result.hasTarget && x.parent == nil {
		x.addWaysOn(&result, r, seen)
	}
	if r.Open() {
		result.Outcome = cmp.Or(Outcome(conclusion.Outcome), OutcomeFrozen)
	} else if r.Kind != record.KindCordon {
		result.Terraform, result.TerraformChecked = x.engine.advise(seen.Pool, r.Target)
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
	if behind := d.Seen().Pool.LeftBehind(d.Seen().Nodes, r.Target); behind != "" && r.Failure != "" && !r.RollAsked.IsZero() {
		result.Notes = append(result.Notes, behind)
	}
	result.Next = r.WaysOn()
	if r.Type == model.SubjectPool && x.canUndo(r) {
		result.Next = append(result.Next, r.Command("rollback"))
	}
	return result, fmt.Errorf("%w. %s; %s", stopped, result.Summary, explained.NextSteps)
}

// canUndo reports whether a run is an upgrade that has begun to move something which its cloud can take back.
func (x *execution) canUndo(r *record.Record) bool {
	support := x.plan.Can.Rollback
	if cluster := x.plan.request.Cluster; cluster != nil && len(cluster.Pools) > 0 {
		support = x.plan.state.Subject.Capabilities(cluster.Pools[0]).Rollback
	}
	_, refusal := support.Between(r.From.Version, r.Target.Version)
	return r.HasBegunUpgrade() && refusal == ""
}

// addWaysOn says what can be done after an abort.
func (x *execution) addWaysOn(result *Result, r *record.Record, seen machine.Observation) {
	isThere := r.Type == model.SubjectPool && seen.Progress.Reached
	switch {
	case isThere:
	case r.Target.Rollback:
		result.Next = append(result.Next, r.Command("rollback"))
	default:
		result.Next = append(result.Next, r.Command("upgrade")+" "+r.Target.Flags())
	}
	if r.Target.Rollback {
		return
	}
	if x.canUndo(r) {
		result.Next = append(result.Next, r.Command("rollback"))
	} else if !r.RollAsked.IsZero() {
		result.Notes = append(result.Notes, "there is no way back, except with `"+model.Program+" migrate` into a pool on the old version")
	}
}
