package upgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// clusterRunner drives a cluster's record: the control plane, then each pool
// under a record of its own.
type clusterRunner struct {
	driver
	plan     *Plan
	cluster  Cluster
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
	c := &clusterRunner{driver: e.newDriver(claim, plan, observer, draft), plan: plan, cluster: known, observer: observer}
	err = c.drive(ctx)
	r := &c.state.Record
	result := Result{Outcome: Outcome(r.Outcome), Seconds: secondsSince(r.Started), Pools: c.pools, After: model.Sizes{Target: model.Target{Version: c.cluster.Version}}}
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
		if err := c.save(ctx); err != nil {
			return err
		}
		if c.state.resting() {
			c.handOver(ctx)
			c.tidyTurns(ctx, c.cluster)
			return nil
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

// moveControlPlane takes one step, and waits for the next.
func (c *clusterRunner) moveControlPlane(ctx context.Context) error {
	c.teller.phase(model.PhaseControlPlane, "the control plane goes to "+c.state.Target.String())
	fresh, answer := c.Cloud.ReadCluster(ctx, c.cluster.Cluster)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c.teller.paused("the cloud does not answer", answer); answer != nil {
		c.state.waitingFor = "" // time spent blind is no evidence that something is late
		return c.pause(ctx, answer)
	}
	c.cluster.Cluster = fresh
	before := c.state
	var next decision
	c.state, next = stepControlPlane(before, observation{At: time.Now(), Pool: c.cluster.asPool()}, c.Cloud)
	c.teller.status.Waiting = next.Waiting
	c.teller.tell(EventStatus, "")
	err := c.save(ctx)
	if err == nil && next.Write != nil {
		answer, err = c.deliver(ctx, c.cluster.asPool(), before, next)
	}
	if err != nil || c.state.Phase != model.PhaseControlPlane {
		return err
	}
	return c.pause(ctx, answer)
}
