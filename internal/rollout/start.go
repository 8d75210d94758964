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
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// requestFor is what a stage asks of a pool, or with no ID of a control plane.
func requestFor(file *spec.File, stage spec.Stage, cluster state.Cluster, subject model.Pool, pools []state.Pool) upgrade.Request {
	request := upgrade.Request{
		Action: upgrade.ActionUpgrade, Pool: subject, Accept: slices.Clone(file.Accept),
		AllowGrowth: stage.AllowGrowth, Headroom: stage.Headroom, InRollout: true, FinalVersion: file.To,
	}
	if subject.ID != "" {
		return request
	}
	request.Cluster = &upgrade.Cluster{Cluster: cluster.Identity, Source: cluster.Source, Cloud: cluster.Cloud, Ref: cluster.Ref}
	request.ControlPlaneOnly = true
	for _, pool := range pools {
		request.Cluster.Pools = append(request.Cluster.Pools, cluster.SubjectOf(pool))
	}
	return request
}

func (w *worker) request(subject model.Pool) upgrade.Request {
	request := requestFor(w.File, w.stage, w.cluster, subject, w.listedPools())
	if request.Cluster != nil {
		request.Cluster.OtherPools = w.wholeCluster().Pools
	}
	return request
}

// listedPools leaves out those that were deleted before this run.
func (w *worker) listedPools() []state.Pool {
	return slices.DeleteFunc(w.pools(), func(pool state.Pool) bool { return w.listed.row(w.cluster.SubjectOf(pool)) == nil })
}

// start upgrades a subject once the stage allows that.
func (w *worker) start(ctx context.Context, subject model.Pool, target model.Target) error {
	if !w.stage.Window.IsOpen(time.Now()) || w.mustStop() {
		// After a wait, the subject is read again.
		return cmp.Or(w.awaitWindow(ctx, w.stage), errGateClosed)
	}
	if err := w.takeBaseline(ctx, w.stage, w.members); err != nil {
		return err
	}
	request := w.request(subject)
	request.Target = target
	return w.execute(ctx, request, true)
}

// resume carries on an unfinished run. One that has frozen its pool does not wait for the window.
func (w *worker) resume(ctx context.Context, subject model.Pool, last *record.Record) error {
	hasFailed := last.Phase == model.PhaseFailed
	if hasFailed && !slices.Contains(w.options.Retry, w.stage.Name) {
		if w.hasFailure(subject.Ref) {
			return errHalted
		}
		return runFailed{errors.New(last.Failure)}
	}
	isNew := hasFailed || !last.MayHaveWritten()
	if isNew && (!w.stage.Window.IsOpen(time.Now()) || w.mustStop()) {
		return cmp.Or(w.awaitWindow(ctx, w.stage), errGateClosed)
	}
	if subject.ID == "" && len(last.Pools) > 0 {
		return fmt.Errorf("someone began `poolguard upgrade --cluster` on it; resume or abort that run first")
	}
	request := w.request(subject)
	request.Action = upgrade.ActionResume
	return w.execute(ctx, request, isNew)
}

func (w *worker) hasFailure(ref string) bool {
	return slices.ContainsFunc(w.state().Failures(), func(failure state.Event) bool { return failure.Ref == ref })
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
		return refusedPlan{describeRefusal(plan), plan.Failed()}
	}
	if err := w.resetSoak(ctx, w.stage); err != nil {
		return err
	}
	w.engine.MayStart = func(ctx context.Context) error {
		if gated {
			if err := w.mayStart(ctx, w.stage); err != nil {
				return err
			}
		}
		w.announce(plan)
		return nil
	}
	approval := upgrade.Approval{Reason: w.reason(), Rollout: Label(w.File)}
	result, err := w.engine.Start(ctx, plan, approval, w.observer(ref)).Wait()
	if result.Outcome == upgrade.OutcomeRefused || result.Outcome == upgrade.OutcomeNothing {
		return err
	}
	w.hasUpgraded = true
	w.emit(Event{Kind: EventEnded, Stage: w.stage.Name, Ref: ref, Message: result.Summary, Result: &result})
	switch result.Outcome {
	case upgrade.OutcomeUpgraded:
		defer w.lock()()
		return w.pinImageLocked(ctx, plan.Pool, result.After.Target) // the next step notes a maximum that stays raised
	case upgrade.OutcomeAborted, upgrade.OutcomeFrozen:
		if err != nil {
			return runFailed{err}
		}
	case upgrade.OutcomeFailed:
		return runFailed{errors.New(result.Failure + ". " + result.Summary)}
	}
	return err
}

func (w *worker) observer(ref string) progress.Observer {
	return func(event progress.Event) {
		w.emit(Event{Kind: EventProgress, Stage: w.stage.Name, Ref: ref, Message: event.Message, Progress: &event})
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
	w.emit(Event{Kind: EventStarted, Stage: w.stage.Name, Ref: plan.Ref, Message: plan.Title()})
	warnings := slices.Clone(plan.Warnings)
	for _, check := range plan.Checks {
		if check.Status == model.CheckWarning || check.Status == model.CheckAccepted {
			warnings = append(warnings, check.Message)
		}
	}
	for _, warning := range warnings {
		w.emit(Event{Kind: EventNotice, Stage: w.stage.Name, Ref: plan.Ref, Message: warning})
	}
}

// stopAtFreeze stores no failure, so that a thaw is enough for the next run to go on.
func (w *worker) stopAtFreeze(plan *upgrade.Plan) error {
	for _, one := range append([]*upgrade.Plan{plan}, plan.Pools...) {
		i := slices.IndexFunc(one.Checks, func(check model.Check) bool { return check.ID == model.CheckPoolFrozen })
		if i >= 0 {
			return &FailedError{fmt.Sprintf("stage %s stopped at %s: %s\nOnce it is thawed, run `%s`, or go on without it with `%s`",
				w.stage.Name, one.Ref, one.Checks[i].Message, w.command(), w.command("--skip", one.Ref))}
		}
	}
	return nil
}

// noteRaisedMaximum stores that a run of this rollout could not restore a pool's maximum. last may be nil.
func (w *worker) noteRaisedMaximum(ctx context.Context, ref string, last *record.Record) error {
	if last == nil || last.Outcome != record.Upgraded || last.Summary().Rollout != Label(w.File) || !last.Saved.Set {
		return nil
	}
	maximum := last.Log.After.Max.Or(0)
	isNoted := func(event state.Event) bool { return event.Ref == ref && event.Maximum == maximum }
	if maximum <= last.Saved.Max || slices.ContainsFunc(w.state().All(state.MaximumRaised), isNoted) {
		return nil
	}
	message := fmt.Sprintf("it is above its original maximum of %d, so the maximum stays at %d; to shrink it, run "+
		"`poolguard scale %s --max %d --allow-shrink`", last.Saved.Max, maximum, model.ShellWord(ref), last.Saved.Max)
	return w.record(ctx, state.Event{Kind: state.MaximumRaised, Stage: w.stage.Name, Ref: ref, Message: message, Maximum: maximum})
}
