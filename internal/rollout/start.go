package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// poolRequest is what a stage asks of a pool.
func poolRequest(file *spec.File, stage spec.Stage, pool model.Pool) upgrade.Request {
	return upgrade.Request{
		Action: upgrade.ActionUpgrade, Pool: pool, Accept: slices.Clone(file.Accept),
		AllowGrowth: stage.AllowGrowth, Headroom: stage.Headroom, InRollout: true, FinalVersion: file.To,
	}
}

func controlPlaneRequest(file *spec.File, stage spec.Stage, cluster *subject.Cluster) upgrade.Request {
	request := poolRequest(file, stage, model.Pool{})
	request.Cluster = cluster
	request.ControlPlaneOnly = true
	request.Addons = file.Addons
	return request
}

// listedPools leaves out those that were deleted before this run.
func (w *worker) listedPools() []state.Pool {
	return slices.DeleteFunc(w.pools(), func(pool state.Pool) bool { return w.run.listed.row(w.cluster.SubjectOf(pool)) == nil })
}

// start upgrades a subject once the stage allows that.
func (w *worker) start(ctx context.Context, t task) error {
	if !w.stage.Window.IsOpen(time.Now()) || w.run.mustStop() {
		// After a wait, the subject is read again.
		return cmp.Or(w.run.awaitWindow(ctx, w.stage), errGateClosed)
	}
	if err := w.run.takeBaseline(ctx, w.stage, w.members); err != nil {
		return err
	}
	return w.execute(ctx, t.request, true)
}

// resume carries on an unfinished run. One that has frozen its pool does not wait for the window.
func (w *worker) resume(ctx context.Context, t task, last *record.Record) error {
	if last.Target.Rollback || (last.Kind != record.KindUpgrade && !last.ControlPlaneOnly) {
		return fmt.Errorf("it has an unfinished run that is no part of a rollout: %s; %s",
			operation.Describe(last), operation.NextSteps(last))
	}
	hasFailed := last.Phase == model.PhaseFailed
	if hasFailed && !slices.Contains(w.run.options.Retry, w.stage.Name) {
		if w.hasFailure(last.Ref) {
			return errHalted
		}
		return runFailed{error: errors.New(last.Failure)}
	}
	isNew := hasFailed || !last.MayHaveWritten()
	if isNew && (!w.stage.Window.IsOpen(time.Now()) || w.run.mustStop()) {
		return cmp.Or(w.run.awaitWindow(ctx, w.stage), errGateClosed)
	}
	t.request.Action = upgrade.ActionResume
	return w.execute(ctx, t.request, isNew)
}

func (w *worker) hasFailure(ref string) bool {
	return slices.ContainsFunc(w.run.state().Failures(), func(failure state.Event) bool { return failure.Ref == ref })
}

// execute plans a request, with preflight, and runs it.
func (w *worker) execute(ctx context.Context, request upgrade.Request, gated bool) error {
	ref := request.Subject().Ref
	plan, err := w.engine.Plan(ctx, request)
	if err != nil {
		return err
	}
	if err := w.stopAtFreeze(plan); err != nil {
		return err
	}
	if err := plan.Refusal(); err != nil {
		return refusedPlan{describeRefusal(plan), plan.CauseOfRefusal()}
	}
	if err := w.run.resetSoak(ctx, w.stage); err != nil {
		return err
	}
	gate := func(ctx context.Context) error {
		if gated {
			if err := w.run.mayStart(ctx, w.stage); err != nil {
				return err
			}
		}
		w.announce(plan)
		return nil
	}
	approval := upgrade.Approval{Reason: w.run.reason(), Rollout: Label(w.file), Gate: gate}
	result, err := w.engine.Start(ctx, plan, approval, w.observer(ref)).Wait()
	if result.Outcome == upgrade.OutcomeRefused || result.Outcome == upgrade.OutcomeNothing {
		return err
	}
	w.hasUpgraded = true
	w.run.emit(Event{Kind: EventEnded, Stage: w.stage.Name, Ref: ref, Message: result.Summary, Result: &result})
	switch result.Outcome {
	case upgrade.OutcomeUpgraded:
		defer w.run.lock()()
		return w.pinImageLocked(ctx, plan.Pool, result.After.Target) // the next step notes a maximum that stays raised
	case upgrade.OutcomeAborted, upgrade.OutcomeFrozen:
		if err != nil {
			return runFailed{error: err}
		}
	case upgrade.OutcomeFailed:
		return runFailed{error: errors.New(result.Failure), left: result.Summary}
	}
	return err
}

func (w *worker) observer(ref string) progress.Observer {
	return func(event progress.Event) {
		w.run.emit(Event{Kind: EventProgress, Stage: w.stage.Name, Ref: ref, Message: event.Message, Progress: &event})
	}
}

// describeRefusal is Plan.Refusal with the advice that suits a rollout.
func describeRefusal(plan *upgrade.Plan) error {
	check := plan.Failed()[0]
	advice := "to go on regardless, add " + string(check.ID) + " to `accept` in the file"
	if check.Final {
		advice = "this cannot be accepted"
	}
	return fmt.Errorf("preflight failed (%s%s): %s; %s", check.ID, model.AndMore(len(plan.Failed())-1), check.Message, advice)
}

func (w *worker) announce(plan *upgrade.Plan) {
	w.run.emit(Event{Kind: EventStarted, Stage: w.stage.Name, Ref: plan.Ref, Message: plan.Title()})
	warnings := slices.Clone(plan.Warnings)
	for _, check := range plan.Checks {
		if check.Status == model.CheckWarning || check.Status == model.CheckAccepted {
			warnings = append(warnings, check.Message)
		}
	}
	for _, warning := range warnings {
		w.run.emit(Event{Kind: EventNotice, Stage: w.stage.Name, Ref: plan.Ref, Message: warning})
	}
}

// stopAtFreeze stores no failure, so that a thaw is enough for the next run to go on.
func (w *worker) stopAtFreeze(plan *upgrade.Plan) error {
	for _, one := range append([]*upgrade.Plan{plan}, plan.Pools...) {
		i := slices.IndexFunc(one.Checks, func(check model.Check) bool { return check.ID == model.CheckPoolFrozen })
		if i >= 0 {
			return &FailedError{fmt.Sprintf("stage %s stopped at %s: %s\nOnce it is thawed, run `%s`, or go on without it with `%s`",
				w.stage.Name, one.Ref, one.Checks[i].Message, w.run.rollout.command(), w.run.rollout.command("--skip", one.Ref))}
		}
	}
	return nil
}

// noteRaisedMaximum stores that a run of this rollout could not restore a pool's maximum. last may be nil.
func (w *worker) noteRaisedMaximum(ctx context.Context, ref string, last *record.Record) error {
	if last == nil || last.Outcome != record.Upgraded || last.Summary().Rollout != Label(w.file) || !last.Saved.Set {
		return nil
	}
	maximum := last.Log.After.Max.Or(0)
	isNoted := func(event state.Event) bool { return event.Ref == ref && event.Maximum == maximum }
	if maximum <= last.Saved.Max || slices.ContainsFunc(w.run.state().All(state.MaximumRaised), isNoted) {
		return nil
	}
	message := fmt.Sprintf("it is above its original maximum of %d, so the maximum stays at %d; to shrink it, run "+
		"`"+model.Program+" scale %s --max %d --allow-shrink`", last.Saved.Max, maximum, model.ShellWord(ref), last.Saved.Max)
	return w.run.record(ctx, state.Event{Kind: state.MaximumRaised, Stage: w.stage.Name, Ref: ref, Message: message, Maximum: maximum})
}
