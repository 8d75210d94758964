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
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// A pool may take this long to settle after the turn before its own.
	settlePatience = 5 * time.Minute
	// A control plane may take this long to show an upgrade that it accepted.
	controlPlaneSilence = 15 * time.Minute
)

// clusterRunner drives a cluster's record: the control plane, then each pool
// under a record of its own.
type clusterRunner struct {
	sender
	plan     *Plan
	cluster  Cluster
	state    state
	observer Observer
	pools    []Result
	// leftovers are pools that were upgraded but left something to do.
	leftovers []error
}

func (e *Engine) runCluster(ctx context.Context, plan *Plan, known Cluster, site survey, draft record.Record, observer Observer) (Result, error) {
	claim, ctx, err := e.claim(ctx, site)
	if err != nil {
		return Result{}, err
	}
	defer claim.Release(ctx)
	begun := claim.Begin(draft)
	c := &clusterRunner{
		sender: sender{Engine: e, claim: claim, teller: newTeller(observer, plan.Ref), action: plan.Action, run: begun.Run},
		plan:   plan, cluster: known, state: state{Record: begun}, observer: observer,
	}
	err = c.drive(ctx)
	r := &c.state.Record
	result := Result{Outcome: Outcome(r.Outcome), Seconds: secondsSince(r.Started), Pools: c.pools, After: model.Figures{Target: model.Target{Version: c.cluster.Version}}}
	switch {
	case err != nil || r.Failure != "":
		return unfinished(result, r, err)
	case r.Aborting:
		result.Summary = fmt.Sprintf("the upgrade of %s is aborted, with %d of %d pools done", r.Ref, r.PoolsDone, len(r.Pools))
	default:
		result.Summary = fmt.Sprintf("%s is on %s, with %s", r.Ref, r.Target, model.Plural(len(r.Pools), "pool"))
	}
	return result, errors.Join(c.leftovers...)
}

func (c *clusterRunner) drive(ctx context.Context) error {
	for {
		if err := c.claim.Save(ctx, &c.state.Record); err != nil || c.state.resting() {
			return err
		}
		var err error
		switch s := &c.state; {
		case s.Phase == model.PhasePools && s.PoolsDone < len(s.Pools):
			err = c.takePool(ctx)
		case s.Aborting:
			s.Phase, s.Outcome, s.Intent = model.PhaseClosed, record.Aborted, nil
		case s.Phase == model.PhaseControlPlane:
			err = c.moveControlPlane(ctx)
		default:
			s.Phase, s.Outcome = model.PhaseClosed, record.Upgraded
		}
		if err != nil {
			return err
		}
	}
}

func (c *clusterRunner) moveControlPlane(ctx context.Context) error {
	c.teller.phase(model.PhaseControlPlane, "the control plane goes to "+c.state.Target.String())
	for c.state.Phase == model.PhaseControlPlane {
		fresh, err := c.Cloud.ReadCluster(ctx, c.cluster.Cluster)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if c.teller.paused("the cloud does not answer", err); err == nil {
			c.cluster.Cluster = fresh
			before := c.state
			var next decision
			c.state, next = stepControlPlane(before, observation{At: time.Now(), Pool: c.cluster.asPool()}, c.Cloud)
			c.teller.status.Waiting = next.Waiting
			c.teller.tell(EventStatus, "")
			if next.Write != nil {
				if err := c.claim.Save(ctx, &c.state.Record); err != nil {
					return err
				}
				if err = c.send(ctx, c.cluster.asPool(), *next.Write, next.Why); errors.Is(err, record.ErrTakenOver) {
					return err
				}
				var notice string
				c.state, notice = answered(c.state, before, next.Why, err)
				c.teller.tellChange(EventNotice, notice)
				if err := c.claim.Save(ctx, &c.state.Record); err != nil {
					return err
				}
			}
		}
		if c.state.Phase == model.PhaseControlPlane {
			if err := c.pause(ctx, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// stepControlPlane is step for a control plane, which stands in seen.Pool.
func stepControlPlane(from state, seen observation, cloud planner) (state, decision) {
	s := &stepper{state: from, observation: seen, cloud: cloud}
	cluster := seen.Pool.Cluster
	switch {
	case cluster.State.InFlight():
		s.wait("the control plane")
	case cluster.Version.Compare(s.Target.Version) >= 0:
		s.Phase, s.Intent = model.PhasePools, nil
	case s.Intent == nil:
		s.intend(controlPlaneWhy(s.Target), controlPlaneWrite(s.Target))
	case s.stillLooking("the control plane's upgrade to show"):
	case !s.Intent.Answered:
		s.lost, s.Intent = &s.Intent.Write, nil
	case cluster.State == model.StateFailed || s.At.Sub(s.waitingSince) > controlPlaneSilence:
		s.fail("the control plane is %s at %s (%s)", cluster.State, cluster.Version, cmp.Or(cluster.StateDetail, "no reason given"))
	}
	return s.state, s.next
}

// planTurn plans what the pool whose turn it is needs, or returns nil if nothing.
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
	request := Request{Target: model.Target{Version: poolVersion(r.Target.Version)}, AllowGrowth: r.AllowGrowth, Headroom: r.Headroom, Accept: r.Accepted}
	ours := site.view.Last.Open() && site.view.Last.Parent == r.Run
	switch {
	case ours && r.Aborting:
		return e.PlanAbort(ctx, site.pool, request)
	case ours:
		return e.PlanResume(ctx, site.pool, request)
	case r.Aborting:
		return nil, nil
	}
	return e.planUpgrade(ctx, site.pool, request, poolOptions{parent: r.Run})
}

func (c *clusterRunner) takePool(ctx context.Context) error {
	s := &c.state
	member := s.Pools[s.PoolsDone]
	if !s.Aborting {
		c.teller.phase(model.PhasePools, fmt.Sprintf("pool %d of %d: %s", s.PoolsDone+1, len(s.Pools), member.Name))
	}
	result, err := c.runTurn(ctx)
	if result.Outcome != "" && result.Outcome != OutcomeRefused {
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

// runTurn gives the pool a while to settle, and the cloud to answer, before it gives up.
func (c *clusterRunner) runTurn(ctx context.Context) (Result, error) {
	for deadline := time.Now().Add(settlePatience); ; {
		plan, err := c.planTurn(ctx, c.cluster, c.state.Record)
		passing := slices.Contains([]transport.Class{transport.Unavailable, transport.Throttled, transport.LoggedOut}, transport.ClassOf(err))
		if plan == nil && err == nil {
			return Result{}, nil
		}
		if err == nil {
			err, passing = plan.Refusal(), !slices.ContainsFunc(plan.Failed(), func(check model.Check) bool {
				return check.ID != model.CheckPoolUnsettled && check.ID != model.CheckClusterUnreachable && check.ID != model.CheckDrainBlocked
			})
		}
		if err == nil {
			plan.grow, plan.vouched = c.plan.grow, c.plan.vouched
			result, err := plan.Run(ctx, c.observer)
			if result.Outcome != OutcomeRefused || !errors.Is(err, errTryAgain) || time.Now().After(deadline) {
				return result, err
			}
		} else if !passing || time.Now().After(deadline) {
			return Result{}, err
		} else {
			c.teller.tellChange(EventProgress, "waiting: "+err.Error())
		}
		if err := c.pause(ctx, err); err != nil {
			return Result{}, err
		}
	}
}
