package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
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

// poolResult reports on a pool's record. stopped is what ended the run early, if anything.
func (e *Engine) poolResult(d *driver, stopped error) (Result, error) {
	r, pool := &d.state.Record, d.last.seen.Pool
	result := Result{
		Outcome: Outcome(r.Outcome), Seconds: secondsSince(r.Started), LowestDesired: r.LowestDesired, LowestLive: r.LowestLive,
		Saved: new(r.Saved), After: pool.Sizes(), Notes: slices.Concat(r.Notes, d.copyNotes()), Resumed: r.Resumed,
	}
	target := r.Target.Version
	if r.PausesDrift {
		target = cmp.Or(target, pool.Cluster.Version.Minor()) // an abort leaves a freeze, which has no target
	}
	behind := progress.LeftBehind(pool, d.last.seen.Nodes, target)
	if behind != "" && stopped == nil && (r.Type == model.SubjectNodePool || !r.RollAsked.IsZero()) {
		result.Notes = append(result.Notes, behind)
	}
	if r.Type == model.SubjectNodePool {
		return nodePoolResult(result, d, stopped)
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
	e.addTerraformAdvice(&result, pool)
	switch r.Outcome {
	case record.Upgraded:
		result.Summary = fmt.Sprintf("%s is on %s", r.Ref, r.Target)
	case record.Aborted:
		result.Summary = fmt.Sprintf("the upgrade of %s is aborted", r.Ref)
	default:
		result.Summary = r.Ref + " is thawed"
	}
	result.Restored = pool.HasBounds(r.Saved)
	if result.Restored {
		return result, nil
	}
	result.Next = []string{fmt.Sprintf("poolguard scale %s --max %d --allow-shrink", model.ShellWord(r.Ref), r.Saved.Max)}
	return result, fmt.Errorf("%s has %s nodes, above its original maximum of %d, so the maximum stays at %s; to shrink it, run `%s`",
		r.Ref, pool.Desired, r.Saved.Max, pool.Max, result.Next[0])
}

// nodePoolResult is the rest of poolResult for a NodePool, which has neither bounds nor a hold.
func nodePoolResult(result Result, d *driver, stopped error) (Result, error) {
	r := &d.state.Record
	result.Saved, result.Restored = nil, !r.Open()
	switch {
	case stopped != nil || r.Failure != "":
		return unfinished(result, r, stopped)
	case r.Phase == model.PhaseFrozen:
		result.Outcome, result.Summary = OutcomeFrozen, fmt.Sprintf("%s is frozen, with %s", r.Ref, result.After.Disruption)
		result.Next = []string{command(ActionThaw, r.Subject)}
	case r.Outcome == record.Upgraded:
		result.Summary = fmt.Sprintf("%s has no node older than %s, and none that has drifted", r.Ref, r.Target)
	case r.Outcome == record.Aborted && d.action != ActionAbort:
		result.Summary = fmt.Sprintf("the upgrade of %s has ended short of %s, and it is thawed", r.Ref, r.Target)
		return result, errors.New(strings.Join(append([]string{result.Summary}, r.Notes...), "; "))
	case r.Outcome == record.Aborted:
		result.Summary = fmt.Sprintf("the upgrade of %s is aborted", r.Ref)
	default:
		result.Summary = r.Ref + " is thawed"
	}
	return result, nil
}

func (e *Engine) addTerraformAdvice(result *Result, pool model.Pool) {
	pool.Frozen = false
	result.Terraform, result.TerraformChecked = e.terraform().Advice(pool), e.terraform().Verdict(pool).Declared()
}

// unfinished reports a run that failed, was interrupted or was taken over.
func unfinished(result Result, r *record.Record, stopped error) (Result, error) {
	result.Outcome, result.Failure = OutcomeInterrupted, r.Failure
	switch {
	case r.Outcome == record.Unchanged:
		result.Outcome, result.Summary = OutcomeRefused, r.Ref+" was not changed"
		return result, fmt.Errorf("%s: %s", result.Summary, r.Failure)
	case errors.Is(stopped, store.ErrTakenOver):
		result.Summary = "stopped writing to " + r.Ref
		return result, fmt.Errorf("%s: %w", result.Summary, stopped)
	case stopped == nil:
		result.Outcome, stopped = OutcomeFailed, errors.New(r.Failure)
	case errors.Is(stopped, context.Canceled):
		stopped = errors.New("interrupted")
	}
	result.Summary = r.Ref + " stays frozen; its original bounds are " + r.Saved.String()
	if r.Type == model.SubjectNodePool {
		result.Summary = r.Ref + " may keep our disruption budgets"
	}
	if r.Kind == record.KindCluster {
		result.Summary = fmt.Sprintf("%s has %d of %d pools done", r.Ref, r.PoolsDone, len(r.Pools))
	}
	if current := r.Replacing; current != nil && current.Node != "" && !current.WasCordoned {
		result.Summary += "; node " + current.Node + " may be left cordoned"
	}
	result.Next = []string{command(ActionResume, r.Subject), command(ActionAbort, r.Subject)}
	return result, fmt.Errorf("%w. %s; %s", stopped, result.Summary, nextSteps(r))
}

func (e *Engine) scaleResult(plan *Plan, d *driver, stopped error) (Result, error) {
	r, pool := &d.state.Record, d.last.seen.Pool
	result := Result{Outcome: OutcomeScaled, Seconds: secondsSince(r.Started), After: pool.Sizes(), Notes: r.Notes}
	if stopped == nil && r.Failure == "" {
		result.Summary = plan.Ref + ": " + plan.Before.ChangeTo(result.After)
		e.addTerraformAdvice(&result, pool)
		return result, nil
	}
	if stopped == nil {
		stopped = errors.New(r.Failure)
	}
	refused := d.lastWrite.Answer == record.AnswerRefused && r.PendingWrite == nil && result.After == plan.Before
	if d.lastWrite.ID == "" || refused {
		return Result{}, fmt.Errorf("%s was not changed: %w", plan.Ref, stopped)
	}
	result.Outcome, result.Summary = OutcomeFailed, plan.Ref+" may have been changed; `poolguard status` shows how it stands"
	return result, fmt.Errorf("%w. %s", stopped, result.Summary)
}

func watchResult(watch *progress.Watch, pool model.Pool, timeout time.Duration) (Result, error) {
	result := Result{
		After: pool.Sizes(), FirstDesired: watch.FirstDesired, LowestDesired: watch.LowestDesired, LowestLive: watch.LowestLive,
	}
	if !watch.Began.IsZero() {
		result.Seconds = secondsSince(watch.Began)
	}
	err := watch.Failure()
	switch {
	case err != nil:
		result.Outcome, result.Summary = OutcomeFailed, err.Error()
	case watch.Began.IsZero():
		result.Outcome = OutcomeNothing
		result.Summary = fmt.Sprintf("no roll of %s began within %s, and it has not shrunk", pool.Ref, timeout)
	default:
		result.Outcome = OutcomeUpgraded
		size := cmp.Or(pool.Desired, pool.Live)
		result.Summary = fmt.Sprintf("the roll of %s has ended on %s, with %s nodes", pool.Ref, pool.Version, size)
	}
	return result, err
}
