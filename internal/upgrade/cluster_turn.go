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
)

// A pool may take this long to settle after the turn before its own.
const settlePatience = 5 * time.Minute

// planTurn plans what the pool whose turn it is needs, or returns nil if the cloud no longer lists it.
func (e *Engine) planTurn(ctx context.Context, cluster Cluster, r record.Record) (*Plan, error) {
	// The record may come from the cluster, so only a pool that the cloud lists there is taken.
	i := slices.IndexFunc(cluster.Pools, func(p model.Pool) bool { return p.ID == r.Pools[r.PoolsDone].ID })
	if i < 0 {
		return nil, nil
	}
	site, err := e.survey(ctx, cluster.Pools[i])
	if err != nil {
		return nil, err
	}
	request := Request{Target: model.Target{Version: r.Target.Version.Minor()}, AllowGrowth: r.AllowGrowth, Headroom: r.Headroom, Accept: r.Accepted}
	var plan *Plan
	switch ours := site.view.Last.Open() && site.view.Last.Parent == r.Run; {
	case ours && r.Aborting:
		return e.planGiveBackAt(ctx, ActionAbort, site, request)
	case ours:
		return e.planResumeAt(ctx, site, request)
	case r.Aborting:
		plan = e.newPlan(ActionAbort, site.pool)
		plan.Nothing = plan.Ref + " is not held by this run"
	default:
		if plan, err = e.planUpgradeAt(ctx, site, request, poolOptions{parent: r.Run}); err != nil {
			return nil, err
		}
	}
	if plan.Nothing != "" && !site.view.Last.Open() && len(r.Drivers) > 1 {
		plan.run = e.closeTurn(site, request, r.Run)
	}
	return plan, nil
}

// closeTurn leaves a closed record on a pool that needs nothing. An earlier
// driver may have begun this turn without telling the cluster: the record ends
// the one in its journal, and the Lease stops it if it was only asleep.
func (e *Engine) closeTurn(site survey, request Request, parent string) runFunc {
	return func(ctx context.Context, plan *Plan, _ Observer) (Result, error) {
		claim, ctx, err := e.claim(ctx, site)
		if err != nil {
			return Result{}, err
		}
		defer claim.Release(ctx)
		marker := claim.Begin(draftRecord(record.KindUpgrade, site, request))
		marker.Phase, marker.Outcome, marker.Parent = model.PhaseClosed, record.Unchanged, parent
		if err = claim.Save(ctx, &marker); err == nil {
			err = claim.Confirm(ctx)
		}
		if err != nil {
			return Result{}, err
		}
		return Result{Outcome: OutcomeNothing, Summary: plan.Nothing}, nil
	}
}

// tidyTurns is tidy for each pool whose run is over, where this machine's journal
// or the cluster has not been told. One that it misses is left to the next command.
func (e *Engine) tidyTurns(ctx context.Context, cluster Cluster) {
	for _, pool := range cluster.Pools {
		if last, _ := e.Local.Last(record.SubjectOf(pool).Key()); last == nil {
			continue
		}
		if site, err := e.survey(ctx, pool); err == nil && site.view.HalfClosed() {
			_, _ = e.tidy(site)(ctx, &Plan{}, nil)
		}
	}
}

func (c *clusterRunner) takePool(ctx context.Context) error {
	s := &c.state
	member := s.Pools[s.PoolsDone]
	if !s.Aborting {
		c.teller.phase(model.PhasePools, fmt.Sprintf("pool %d of %d: %s", s.PoolsDone+1, len(s.Pools), member.Name))
	}
	result, err := c.runTurn(ctx)
	if result.Outcome != "" && result.Outcome != OutcomeRefused && (result.Outcome != OutcomeNothing || !s.Aborting) {
		c.pools = append(c.pools, result)
	}
	finished := err == nil || result.Outcome == OutcomeUpgraded || result.Outcome == OutcomeAborted
	switch {
	case ctx.Err() != nil && !finished:
		return context.Cause(ctx)
	case errors.Is(err, record.ErrTakenOver):
		return err
	case !finished:
		s.fail(fmt.Sprintf("pool %s: %s", member.Name, cmp.Or(result.Failure, err.Error())))
	case s.Aborting:
		s.Phase, s.Outcome = model.PhaseClosed, record.Aborted
	case result.Outcome == OutcomeAborted:
		s.fail("the upgrade of pool " + member.Name + " was aborted")
	default:
		s.PoolsDone++
	}
	if finished && err != nil {
		c.leftovers = append(c.leftovers, err)
	}
	return nil
}

// runTurn waits out any outage, and gives the pool a while to settle before it gives up.
func (c *clusterRunner) runTurn(ctx context.Context) (Result, error) {
	for deadline := time.Now().Add(settlePatience); ; {
		result, passing, err := c.tryTurn(ctx)
		if isOutage(err) && passing {
			deadline = time.Now().Add(settlePatience)
		}
		if !passing || ctx.Err() != nil || time.Now().After(deadline) {
			return result, err
		}
		c.teller.tellChange(EventProgress, "waiting: "+err.Error())
		if err := c.pause(ctx, err); err != nil {
			return Result{}, err
		}
	}
}

// tryTurn also reports whether what stopped the turn, before any write, may pass by itself.
func (c *clusterRunner) tryTurn(ctx context.Context) (result Result, passing bool, err error) {
	// A colleague finds a held pool by the cluster's record, so that must name it first.
	if err := c.claim.Confirm(ctx); err != nil {
		return Result{}, !errors.Is(err, record.ErrTakenOver), err
	}
	plan, err := c.planTurn(ctx, c.cluster, c.state.Record)
	if err != nil || plan == nil {
		return Result{}, mayPass(err), err
	}
	if err := plan.Refusal(); err != nil {
		return Result{}, !slices.ContainsFunc(plan.Failed(), lasting), err
	}
	// The operator vouched for the doubts that were shown, and for no later one.
	plan.vouched = c.plan.vouched && slices.ContainsFunc(c.plan.Pools, func(shown *Plan) bool { return shown.Ref == plan.Ref && shown.Doubt == plan.Doubt })
	plan.grow, plan.parent = c.plan.grow, c.claim
	result, err = plan.Run(ctx, c.observer)
	return result, result.Outcome == OutcomeRefused && mayPass(err), err
}

// mayPass includes a held Lease: a dead colleague's on the pool can outlast the one on the cluster.
func mayPass(err error) bool {
	_, held := errors.AsType[*record.HeldError](err)
	return held || isOutage(err) || errors.Is(err, errTryAgain)
}

func lasting(check model.Check) bool {
	return check.ID != model.CheckPoolUnsettled && check.ID != model.CheckClusterUnreachable && check.ID != model.CheckDrainBlocked
}
