package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/driver"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

const (
	// maxPlanAge is how old the reads behind a check may be when it is acted on.
	maxPlanAge = 30 * time.Second
	// scaleTimeout is how long a scale, which nobody could resume, waits for the cloud to show it.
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

// execution is one plan of a run: its own, or that of a pool within a cluster's.
type execution struct {
	*Run
	plan *Plan
	// confirmed means that the operator confirmed the reasons which the plan showed.
	confirmed bool
	// parent drives the run that this one is part of, if any.
	parent *driver.Driver
}

func (r *Run) execute(ctx context.Context, plan *Plan, confirmed bool, parent *driver.Driver) (Result, error) {
	plan.state.Subject = r.engine.Source().Open(plan.state.Subject.Known) // another engine may have made the plan
	x := &execution{Run: r, plan: plan, confirmed: confirmed, parent: parent}
	result, err := x.runPlan(ctx)
	result.Action = plan.Action
	result.Ref = plan.Ref
	result.Outcome = cmp.Or(result.Outcome, OutcomeRefused)
	result.deleted = plan.deleted
	return result, err
}

func (x *execution) runPlan(ctx context.Context) (Result, error) {
	if err := x.plan.Refusal(); err != nil {
		return Result{}, err
	}
	if x.plan.ConfirmReason != "" && !x.confirmed {
		return Result{}, errors.New(x.plan.ConfirmReason + "; this needs a confirmation at a terminal, which --yes does not give")
	}
	if err := x.recheck(ctx); err != nil {
		return Result{}, err
	}
	if x.plan.run == nil {
		return Result{Outcome: OutcomeNothing, Summary: x.plan.Nothing}, nil
	}
	return x.plan.run(x, ctx)
}

// recheck runs the checks of whatever evicts pods again, if they have grown old at the prompt.
func (x *execution) recheck(ctx context.Context) error {
	plan := x.plan
	evicts := slices.Contains([]Action{ActionUpgrade, ActionDrain, ActionReplace, ActionMigrate, ActionRollback}, plan.Action)
	if !evicts || plan.Nothing != "" || time.Since(plan.state.ReadAt) <= maxPlanAge {
		return nil
	}
	request := plan.request
	request.Target = plan.Target
	request.Inventories = nil
	again, err := x.engine.Plan(ctx, request)
	if err == nil {
		err = again.Refusal()
	}
	if err != nil {
		return fmt.Errorf("things have changed since the plan was shown: %w", err)
	}
	if again.Nothing != "" {
		x.plan = again
	}
	return nil
}

// claim takes the subject's lock and Lease, which the caller must release. The context ends if the Lease is lost.
func (x *execution) claim(ctx context.Context) (*driver.Driver, context.Context, error) {
	engine := x.engine
	claim, ctx, err := x.plan.state.Claim(ctx, engine.Operator)
	if err != nil {
		return nil, nil, err
	}
	d := driver.New(driver.Config{
		From: x.plan.state, Claim: claim, Operation: x.plan.operation, Parent: x.parent, Refresh: engine.Refresh,
		Session: record.Session{
			Operator: engine.Operator, Action: string(x.plan.Action), Reason: x.approval.Reason, Rollout: x.approval.Rollout,
		},
		Observer: x.observer, Timeline: &x.timeline, MayGrow: x.grow.Load, Notify: engine.Notify, Advise: engine.advise,
	})
	return d, driver.WithWaitNotice(ctx, d.Reporter), nil
}

// start begins the record of a run that may write to the cloud.
func (x *execution) start(ctx context.Context, d *driver.Driver, draft record.Record) error {
	if x.approval.Gate != nil && x.parent == nil {
		if err := x.approval.Gate(ctx); err != nil {
			return err
		}
	}
	if accepted := x.plan.request.Accept; accepted != nil {
		draft.Accepted = slices.Compact(slices.Sorted(slices.Values(accepted)))
	}
	d.Begin(draft)
	d.NotifyStart()
	return nil
}

// startOnPool reads the bounds that a new record saves. It cannot use the plan's: a whole run of a colleague's may
// have passed since they were read, and so may the end of the run that this one is part of.
func (x *execution) startOnPool(ctx context.Context, d *driver.Driver) (err error) {
	draft := x.plan.draft
	if draft.Run == "" && draft.Kind.IsStored() {
		draft.Saved, err = d.ReadBounds(ctx)
		draft.Seen = draft.Saved
	}
	if err != nil {
		return err
	}
	return x.start(ctx, d, draft)
}

func notifyEnd(d *driver.Driver, result Result, err error) {
	d.NotifyEnd(result.Summary, string(cmp.Or(result.Outcome, OutcomeRefused)), err)
}

// drive runs the plan's operation on one subject.
func (x *execution) drive(ctx context.Context) (Result, error) {
	d, ctx, err := x.claim(ctx)
	if err != nil {
		return Result{}, err
	}
	defer d.Claim.Release(ctx)
	if x.plan.draft.Kind == record.KindScale {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, scaleTimeout, fmt.Errorf("the cloud has not shown the change after %s", scaleTimeout))
		defer cancel()
	}
	if err := x.startOnPool(ctx, d); err != nil {
		return Result{}, err
	}
	stopped := d.Drive(ctx)
	d.PublishFinalRecord(ctx)
	result, err := x.resultOf(d, stopped)
	if logErr := d.LogUnstoredRun(ctx, record.Outcome(result.Outcome), err); logErr != nil {
		result.Notes = append(result.Notes, "`"+model.Program+" report` will not show this change: "+logErr.Error())
	}
	notifyEnd(d, result, err)
	return result, err
}

// syncRecords brings the stores in line, which taking the claim does, without a write to the cloud.
func (x *execution) syncRecords(ctx context.Context) (Result, error) {
	d, ctx, err := x.claim(ctx)
	if err != nil {
		return Result{}, err
	}
	defer d.Claim.Release(ctx)
	x.syncPoolRecords(ctx)
	return Result{Outcome: OutcomeNothing, Summary: x.plan.Nothing}, nil
}
