package upgrade

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/driver"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// memberLimits wait out any outage, and give a pool a while to settle after the upgrade of the one before it.
var memberLimits = map[sequence.Cause]sequence.Limit{
	sequence.Settling: {Time: 5 * time.Minute},
	sequence.Refusal:  {Attempts: 5},
}

// parentRun is a run that changes other pools, each under a record of its own.
type parentRun struct {
	*execution
	driver  *driver.Driver
	login   driver.LoginWait
	results []Result
	// leftovers are from pools whose run has ended, and left something to do.
	leftovers []error
}

// errStopped ends the work of a run whose record says why.
var errStopped = errors.New("the run has stopped")

func (c *parentRun) result(stopped error) (Result, error) {
	result, err := c.resultOf(c.driver, stopped)
	result.Pools = c.results
	err = cmp.Or(err, errors.Join(c.leftovers...))
	notifyEnd(c.driver, result, err)
	return result, err
}

// failOn fails the run with another pool's error, unless that only ends this process.
func (c *parentRun) failOn(ctx context.Context, what string, result Result, err error) error {
	switch {
	case err == nil:
		return nil
	case endsTheProcess(ctx, err):
		return cmp.Or(context.Cause(ctx), err)
	}
	c.driver.Fail(what + ": " + cmp.Or(result.Failure, err.Error()))
	return errStopped
}

func endsTheProcess(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, store.ErrTakenOver) || errors.Is(err, driver.ErrLoginLost)
}

// runChild plans and runs one action on another pool, again if what stopped it before any write may pass. The plan may be nil.
func (c *parentRun) runChild(ctx context.Context, planChild func() (*Plan, error)) (result Result, err error) {
	var cause sequence.Cause
	retry := sequence.RetryPolicy{
		Pause: c.engine.Refresh, Limits: memberLimits, Waiting: c.waitForMember, CauseOf: func(error) sequence.Cause { return cause },
	}
	err = retry.Do(ctx, func() error {
		result, cause, err = c.tryChild(ctx, planChild)
		return err
	})
	return result, err
}

func (c *parentRun) waitForMember(ctx context.Context, err error) error {
	if err := c.login.Note(err, c.engine.Source().Login()); err != nil {
		return err
	}
	c.driver.Reporter.EmitChange(progress.EventProgress, "waiting: "+err.Error())
	c.driver.RepairCopies(ctx)
	return nil
}

func (c *parentRun) tryChild(ctx context.Context, planChild func() (*Plan, error)) (Result, sequence.Cause, error) {
	// A colleague finds a frozen pool by the cluster's record, so that must name it first.
	err := c.driver.Claim.Confirm(ctx)
	if errors.Is(err, store.ErrTakenOver) {
		return Result{}, sequence.Final, err
	}
	if err != nil {
		err = c.driver.OrDeleted(ctx, err)
		return Result{}, cmp.Or(CauseOf(err), sequence.Settling), err
	}
	plan, err := planChild()
	if err != nil || plan == nil {
		return Result{}, CauseOf(err), err
	}
	if err := plan.Refusal(); err != nil {
		return Result{}, plan.CauseOfRefusal(), err
	}
	// The operator confirmed the reasons that were shown, and no later one.
	shown := slices.ContainsFunc(c.plan.Pools, func(p *Plan) bool { return p.Ref == plan.Ref && p.ConfirmReason == plan.ConfirmReason })
	result, err := c.execute(ctx, plan, c.confirmed && shown, c.driver)
	if result.Outcome != OutcomeRefused {
		return result, sequence.Final, err
	}
	return result, CauseOf(err), err
}

// CauseOf sorts an error from before any write. A held Lease may pass, since a dead colleague's on a pool can outlast
// the one on its cluster.
func CauseOf(err error) sequence.Cause {
	_, isHeld := errors.AsType[*store.HeldError](err)
	switch {
	case transport.IsPermanent(err):
		return sequence.Refusal
	case transport.IsOutage(err):
		return sequence.Outage
	case isHeld, errors.Is(err, subject.ErrTryAgain):
		return sequence.Settling
	}
	return sequence.Final
}

// CauseOfRefusal is sequence.Settling if every failed check is one that a cluster also fails while it settles.
func (p *Plan) CauseOfRefusal() sequence.Cause {
	if slices.ContainsFunc(p.Failed(), NeedsAPerson) {
		return sequence.Final
	}
	return sequence.Settling
}

// NeedsAPerson is false of a failed check that a cluster also fails while it settles.
func NeedsAPerson(check model.Check) bool {
	return check.ID != model.CheckPoolUnsettled && check.ID != model.CheckClusterUnreachable && check.ID != model.CheckDrainBlocked
}

// syncPoolRecords closes each pool's record in a store that has not heard of its run's
// end. One that it misses is left to the next command.
func (x *execution) syncPoolRecords(ctx context.Context) {
	for _, pool := range x.plan.children() {
		if last, _ := x.engine.Local.Last(record.SubjectOf(pool).Key()); last == nil {
			continue
		}
		state, isStale := x.readStaleRecord(ctx, pool)
		if !isStale {
			continue
		}
		if claim, _, err := state.Claim(ctx, x.engine.Operator); err == nil {
			claim.Release(ctx)
		}
	}
}

// readStaleRecord reports whether one store has a pool's run as open, and another as closed. The pool may have been deleted.
func (x *execution) readStaleRecord(ctx context.Context, pool model.Pool) (state subject.State, isStale bool) {
	state, err := x.engine.Inspect(ctx, pool)
	if err == nil {
		return state, state.RefuseWrites() == nil && state.View.HalfClosed()
	}
	plan, err := x.engine.planDeletedPool(ctx, pool, err)
	if err != nil || plan == nil {
		return subject.State{}, false
	}
	return plan.state, plan.state.View.HalfClosed()
}

// children are the other pools that the plan's run changes, or that its finished one did.
func (p *Plan) children() []model.Pool {
	last := p.state.View.Last
	switch {
	case p.OfCluster:
		return slices.Concat(p.request.Cluster.Pools, p.nodePools.Guarded)
	case p.draft.Migration != nil:
		return []model.Pool{p.newPool(p.draft.Migration)}
	case last != nil && last.Migration != nil:
		return []model.Pool{p.newPool(last.Migration)}
	}
	return nil
}
