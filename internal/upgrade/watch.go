package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/driver"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

func (e *Engine) planWatch(request Request) *Plan {
	state := subject.State{Subject: e.Source().Open(request.Pool)}
	state.Pool = request.Pool
	p := e.newPlanner(request, state, poolOptions{})
	p.run = (*execution).watch
	if request.Target.Version != "" {
		p.run = (*execution).watchUntilOnTarget
	}
	return p.Plan
}

// watch follows a pool's roll to its end. Its error says if the roll failed or the pool ended smaller.
func (x *execution) watch(ctx context.Context) (Result, error) {
	plan := x.plan
	reporter := progress.NewReporter(x.observer, plan.Ref, &x.timeline)
	watch, err := driver.Watch(ctx, plan.state.Subject, reporter, x.engine.Refresh, plan.request.Timeout)
	switch {
	case err != nil && ctx.Err() != nil:
		return Result{Outcome: OutcomeInterrupted}, fmt.Errorf("stopped watching %s, which changes nothing about its roll", plan.Ref)
	case err != nil:
		return Result{Outcome: OutcomeFailed}, err
	}
	return watchResult(watch, plan.request.Timeout)
}

// watchUntilOnTarget follows a NodePool that cannot be edited, and is an error if that is left with older nodes.
func (x *execution) watchUntilOnTarget(ctx context.Context) (Result, error) {
	pool, target := x.plan.state.Subject, x.plan.request.Target.Version
	state, err := pool.ReadState(ctx)
	if err != nil || !state.Pool.Version.Behind(target) {
		return Result{Outcome: OutcomeNothing}, cmp.Or(err, state.ClusterErr)
	}
	x.plan.request.Timeout = operation.DriftTimeout
	result, err := x.watch(ctx)
	if err != nil {
		return result, err
	}
	state, err = pool.ReadState(ctx)
	if err == nil && state.Pool.Version.Behind(target) {
		watch := record.SubjectOf(state.Pool).Command("watch")
		err = fmt.Errorf("%s still has nodes on %s; `%s` follows them", x.plan.Ref, state.Pool.Version, watch)
	}
	return result, cmp.Or(err, state.ClusterErr)
}

func watchResult(watch *progress.Watch, timeout time.Duration) (Result, error) {
	pool := watch.Pool()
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
