package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

const (
	// maxPlanAge is how old the reads behind a check may be when it is acted on.
	maxPlanAge = 30 * time.Second
	// scaleTimeout is how long a scale waits for the cloud to show it.
	scaleTimeout = 10 * time.Minute
)

// Run is a plan that is being carried out.
type Run struct {
	engine   *Engine
	approval Approval
	observer progress.Observer
	timeline progress.Timeline
	grow     atomic.Bool

	done     chan struct{}
	result   Result
	err      error
	panicked error
}

// Start carries out a plan until it is done, has failed, or ctx has ended. observer may be nil.
func (e *Engine) Start(ctx context.Context, plan *Plan, approval Approval, observer progress.Observer) *Run {
	run := &Run{
		engine: e, approval: approval, observer: observer, timeline: progress.Timeline{Started: time.Now()}, done: make(chan struct{}),
	}
	go func() {
		defer close(run.done)
		defer func() {
			if cause := recover(); cause != nil {
				run.panicked = fmt.Errorf("%v\n%s", cause, debug.Stack())
			}
		}()
		run.result, run.err = run.execute(ctx, plan.WithAccepted(approval.Accepted...), approval.Confirmed, nil)
	}()
	return run
}

// Wait returns when the run has ended. After an error the Result still says how
// things were left. A panic is passed to the caller, who may have a terminal to restore.
func (r *Run) Wait() (Result, error) {
	<-r.done
	if r.panicked != nil {
		panic(r.panicked)
	}
	return r.result, r.err
}

// AllowGrowth lifts the pin as soon as the cloud takes the write. It may be called from any goroutine.
func (r *Run) AllowGrowth() { r.grow.Store(true) }

// execute runs one plan. parent is the driver of the cluster run that the plan is part of, or nil.
func (r *Run) execute(ctx context.Context, plan *Plan, confirmed bool, parent *driver) (Result, error) {
	result, err := r.executeJob(ctx, plan, confirmed, parent)
	result.Action, result.Ref, result.Outcome = plan.Action, plan.Ref, cmp.Or(result.Outcome, OutcomeRefused)
	return result, err
}

func (r *Run) executeJob(ctx context.Context, plan *Plan, confirmed bool, parent *driver) (Result, error) {
	if err := plan.Refusal(); err != nil {
		return Result{}, err
	}
	if plan.ConfirmReason != "" && !confirmed {
		return Result{}, errors.New(plan.ConfirmReason + "; this needs a confirmation at a terminal, which --yes does not give")
	}
	plan, err := r.engine.recheck(ctx, plan)
	if err != nil {
		return Result{}, err
	}
	switch plan.job {
	case jobNone:
		return Result{Outcome: OutcomeNothing, Summary: plan.Nothing}, nil
	case jobWatch:
		return r.watch(ctx, plan.request)
	}
	claim, ctx, err := r.engine.claim(ctx, plan.basis)
	if err != nil {
		return Result{}, err
	}
	defer claim.Release(ctx)
	driver := r.newDriver(plan, claim, parent)
	ctx = withWaitNotice(ctx, driver.reporter)
	var result Result
	switch plan.job {
	case jobPool:
		result, err = r.runPool(ctx, plan, driver)
	case jobCluster:
		result, err = r.runCluster(ctx, plan, confirmed, driver)
	case jobScale:
		result, err = r.runScale(ctx, plan, driver)
	case jobCloseRecord:
		return r.closeRecord(ctx, plan, driver)
	default:
		if plan.OfCluster { // claiming has synced its own record
			r.engine.syncPoolRecords(ctx, plan)
		}
		return Result{Outcome: OutcomeNothing, Summary: plan.Nothing}, nil
	}
	driver.notifyEnd(result, err)
	return result, err
}

// recheck runs an upgrade's checks again if they have grown old at the prompt. It returns the plan to go by.
func (e *Engine) recheck(ctx context.Context, plan *Plan) (*Plan, error) {
	if plan.Action != ActionUpgrade || plan.Nothing != "" || time.Since(plan.basis.readAt) <= maxPlanAge {
		return plan, nil
	}
	request := plan.request
	request.Target = plan.Target
	again, err := e.Plan(ctx, request)
	if err == nil {
		err = again.Refusal()
	}
	if err != nil {
		return nil, fmt.Errorf("things have changed since the plan was shown: %w", err)
	}
	if again.Nothing != "" {
		return again, nil
	}
	return plan, nil
}

func (r *Run) runPool(ctx context.Context, plan *Plan, driver *driver) (Result, error) {
	draft := plan.draft
	// A new record cannot use the plan's bounds: a whole run of a colleague's may have
	// passed since they were read, and so may the end of the cluster run that this one is part of.
	if draft.Run == "" {
		bounds, err := driver.readBounds(ctx)
		if err != nil {
			return Result{}, err
		}
		draft.Saved, draft.Seen = bounds, bounds
	}
	if err := driver.start(ctx, draft, plan.request.Accept); err != nil {
		return Result{}, err
	}
	err := driver.drive(ctx)
	driver.publishFinalRecord(ctx)
	return r.engine.poolResult(driver, err)
}

func (r *Run) runScale(ctx context.Context, plan *Plan, driver *driver) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, scaleTimeout, fmt.Errorf("the cloud has not shown the change after %s", scaleTimeout))
	defer cancel()
	request := plan.request.Scale
	request.AllowShrink = plan.Shrinks
	if err := driver.start(ctx, record.Record{Subject: plan.basis.subject}, nil); err != nil {
		return Result{}, err
	}
	driver.state.Scale = &machine.Scale{Request: request, Confirmed: plan.Pool.Desired}
	result, err := r.engine.scaleResult(plan, driver, driver.drive(ctx))
	result.Notes = append(result.Notes, driver.logScale(ctx, result, err)...)
	return result, err
}

// closeRecord stores a closed record, without a write to the cloud.
func (r *Run) closeRecord(ctx context.Context, plan *Plan, driver *driver) (Result, error) {
	driver.begin(plan.draft, nil)
	if err := driver.save(ctx); err != nil {
		return Result{}, err
	}
	if plan.Nothing != "" {
		if err := driver.claim.Confirm(ctx); err != nil {
			return Result{}, err
		}
		return Result{Outcome: OutcomeNothing, Summary: plan.Nothing}, nil
	}
	driver.publishFinalRecord(ctx)
	summary := plan.Ref + " no longer exists, and its record is closed"
	result := Result{Outcome: OutcomeAborted, Summary: summary, Notes: driver.copyNotes(), deleted: true}
	if !plan.OfCluster {
		return result, nil
	}
	for _, member := range plan.draft.Pools {
		gone := transport.Errorf(transport.NotFound, "it is gone")
		poolPlan, err := r.engine.planDeletedPool(ctx, plan.request.Cluster.member(member), gone)
		if err == nil && poolPlan != nil {
			_, err = r.execute(ctx, poolPlan, false, nil)
		}
		if err != nil {
			return result, fmt.Errorf("closing the record of pool %s: %w", member.Name, err)
		}
	}
	return result, nil
}

// watch follows a pool's roll to its end. Its error says if the roll failed or the pool ended smaller.
func (r *Run) watch(ctx context.Context, request Request) (Result, error) {
	engine, ref, deadline := r.engine, request.Pool.Ref, time.Now().Add(request.Timeout)
	reporter := progress.NewReporter(r.observer, ref, &r.timeline)
	watch, poller := progress.NewWatch(reporter), poller{engine: engine, known: request.Pool}
	ctx = withWaitNotice(ctx, reporter)
	var lasting errorStreak
	var login loginWait
	for polls := 0; ; polls++ {
		read, err := poller.poll(ctx, &model.Target{})
		timedOut := watch.Began.IsZero() && !time.Now().Before(deadline)
		lasting.note(err)
		if err := login.note(engine.withLoginHint(err), engine.Cloud); err != nil {
			return Result{Outcome: OutcomeFailed}, err
		}
		if ctx.Err() == nil && err != nil && (polls == 0 || timedOut || lasting.isPermanent()) {
			return Result{Outcome: OutcomeFailed}, engine.withLoginHint(err)
		}
		if ctx.Err() == nil {
			reporter.Paused("the cloud", engine.withLoginHint(err))
		}
		if err == nil {
			over := watch.Observe(ctx, read.client, read.seen)
			slog.Debug("watch", "ref", ref, "state", read.seen.Pool.State, "roll", read.seen.Progress.State, "over", over)
			if over || (timedOut && watch.Began.IsZero() && !read.seen.Pool.State.InFlight()) {
				return watchResult(watch, read.seen.Pool, request.Timeout)
			}
		}
		delay := engine.delay(err)
		if watch.Began.IsZero() && !timedOut {
			delay = min(delay, time.Until(deadline))
		}
		if err := transport.Sleep(ctx, delay); err != nil {
			return Result{Outcome: OutcomeInterrupted}, fmt.Errorf("stopped watching %s, which changes nothing about its roll", ref)
		}
	}
}
