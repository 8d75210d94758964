package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/karpenter"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// A cluster's record does not list its NodePools, since a release that knows none would
// take them for deleted. Each is found by listing, and has a record of its own while it is paused.

// NodePools surveys the NodePools of a cluster that has been inspected.
func (e *Engine) NodePools(ctx context.Context, found Inspection, cluster Cluster) (karpenter.Survey, error) {
	if found.Client == nil {
		return karpenter.Survey{}, found.ClusterErr
	}
	return e.listNodePools(ctx, found.Client, cluster)
}

func (e *Engine) listNodePools(ctx context.Context, client *kube.Client, cluster Cluster) (karpenter.Survey, error) {
	cloudPools := slices.Concat(cluster.Pools, cluster.OtherPools)
	found, err := karpenter.TakeSurvey(ctx, client, cluster.Cluster, cloudPools)
	if err != nil || len(found.Guarded)+len(found.Watched) == 0 {
		return found, err
	}
	proven, err := e.proveCluster(ctx, client, cloudPools)
	if err != nil {
		return karpenter.Survey{}, err
	}
	if !proven {
		return karpenter.UnprovenSurvey(client), nil
	}
	for _, pools := range [][]model.Pool{found.Guarded, found.Watched} {
		for i, pool := range pools {
			pools[i].Source, pools[i].Cloud, pools[i].Ref = cluster.Source, cluster.Cloud, cluster.Ref+"/"+pool.Name
		}
	}
	return found, nil
}

// proveCluster reports whether a client is known to reach the cluster of the cloud's pools. A NodePool itself cannot show that.
func (e *Engine) proveCluster(ctx context.Context, client *kube.Client, cloudPools []model.Pool) (bool, error) {
	if !client.MayLeadElsewhere {
		return true, nil
	}
	pools, err := e.readPools(ctx, cloudPools)
	if err != nil {
		return false, err
	}
	nodes, err := listOwnNodes(ctx, client, pools)
	if err != nil {
		return false, err
	}
	return model.CheckClusterIdentity(pools, nodes)
}

func nodePoolRequest(action Action, pool model.Pool, r record.Record) Request {
	request := Request{Action: action, Pool: pool, Accept: r.Accepted, Strict: r.Strict}
	if action == ActionUpgrade {
		request.Target.Version = model.Version(r.Target.Version.Short())
	}
	return request
}

// listNodePools waits out any outage. It finds none in a cluster that the operator accepted as unreachable.
func (c *clusterRun) listNodePools(ctx context.Context) (found karpenter.Survey, err error) {
	if c.plan.basis.clusterErr != nil {
		return karpenter.Survey{}, nil
	}
	_, err = c.whenSettled(ctx, func() (Result, bool, error) {
		found, err = c.listNodePoolsNow(ctx)
		return Result{}, IsTemporary(err), c.driver.orDeleted(ctx, err)
	})
	return found, err
}

func (c *clusterRun) listNodePoolsNow(ctx context.Context) (karpenter.Survey, error) {
	client, err := c.run.engine.connect(ctx, c.cluster.Cluster, c.plan.basis.access.address)
	if err != nil {
		return karpenter.Survey{}, err
	}
	return c.run.engine.listNodePools(ctx, client, c.cluster)
}

// runOnNodePool runs the action that choose picks by the NodePool's record, or none if it picks "".
func (c *clusterRun) runOnNodePool(ctx context.Context, pool model.Pool, choose func(last *record.Record) Action) (Result, error) {
	engine, r := c.run.engine, c.driver.state.Record
	planNext := func() (*Plan, error) {
		state, err := engine.readState(ctx, pool)
		if err != nil {
			return engine.planDeletedPool(ctx, pool, err)
		}
		action := choose(state.basis.view.Last)
		var plan *Plan
		if action == "" {
			plan = engine.newPlan(nodePoolRequest(ActionAbort, pool, r), state)
			plan.Nothing, err = plan.Ref+" is left as it is", state.refuseWrites()
		} else {
			plan, err = engine.planPoolAt(ctx, nodePoolRequest(action, pool, r), state, poolOptions{parent: r.Run, pausesDrift: true})
		}
		if err == nil {
			plan.closeUnseenRun(r)
		}
		return plan, err
	}
	return c.whenSettled(ctx, func() (Result, bool, error) { return c.runPool(ctx, planNext) })
}

// failOn fails the cluster's run with an error of a NodePool's, unless that only ends this process.
func (c *clusterRun) failOn(ctx context.Context, what string, result Result, err error) error {
	if ctx.Err() != nil || errors.Is(err, store.ErrTakenOver) {
		return cmp.Or(context.Cause(ctx), err)
	}
	c.driver.state.Fail(what + ": " + cmp.Or(result.Failure, err.Error()))
	return nil
}

// pauseNodePools comes before the control plane's write, after which Karpenter would replace every node unasked.
func (c *clusterRun) pauseNodePools(ctx context.Context) error {
	found, err := c.listNodePools(ctx)
	if err != nil {
		return c.failOn(ctx, "listing the NodePools", Result{}, err)
	}
	if len(found.Guarded) == 0 {
		return nil
	}
	c.driver.state.Record.PausesDrift = true
	if err := c.driver.save(ctx); err != nil {
		return err
	}
	for _, pool := range found.Guarded {
		result, err := c.runOnNodePool(ctx, pool, func(last *record.Record) Action {
			if last.Open() && last.Phase == model.PhaseFrozen && pool.Karpenter.Blocks.Drift {
				return ""
			}
			return ActionFreeze
		})
		if err != nil {
			return c.failOn(ctx, "pausing NodePool "+pool.Name, result, err)
		}
	}
	return nil
}

// confirmPaused is the last check before the control plane's write: a GitOps tool undoes a pause within seconds.
func (c *clusterRun) confirmPaused(ctx context.Context) error {
	if c.plan.basis.clusterErr != nil {
		return nil
	}
	found, err := c.listNodePoolsNow(ctx)
	if err == nil && len(found.Guarded) == 0 && len(c.plan.nodePools) > 0 {
		return failedChecks{errors.New("the NodePools that the plan named can no longer be listed and patched")}
	}
	for _, pool := range found.Guarded {
		if !pool.Karpenter.Blocks.Drift {
			advice := cmp.Or(pool.GitOps.FreezeRisk(), "it is new, or someone has changed its budgets")
			return failedChecks{fmt.Errorf("drift is not paused on NodePool %s: %s", pool.Name, advice)}
		}
	}
	return err
}

const (
	staysPausedUnreached = "the cluster does not answer, so drift stays paused on its NodePools"
	mayStayPaused        = "the NodePools that this run paused can no longer be listed and patched, so their drift may stay paused"
)

// hasLostPausedNodePools is true of a run that paused some, and was carried on with the cluster accepted as unreachable.
func (c *clusterRun) hasLostPausedNodePools() bool {
	return c.driver.state.Record.PausesDrift && c.plan.basis.clusterErr != nil
}

// releaseNodePools lets Karpenter replace the nodes of one NodePool at a time.
func (c *clusterRun) releaseNodePools(ctx context.Context) error {
	if c.hasLostPausedNodePools() {
		c.driver.state.Fail(staysPausedUnreached)
		return nil
	}
	found, err := c.listNodePools(ctx)
	if err != nil {
		return c.failOn(ctx, "listing the NodePools", Result{}, err)
	}
	if c.driver.state.Record.PausesDrift && len(found.Guarded) == 0 {
		c.leftovers = append(c.leftovers, errors.New(mayStayPaused))
	}
	for i, pool := range found.Guarded {
		c.announceNodePool(pool, i, len(found.Guarded))
		result, err := c.runOnNodePool(ctx, pool, func(last *record.Record) Action {
			if last.Open() && last.Kind == record.KindUpgrade {
				return ActionResume
			}
			return ActionUpgrade
		})
		if result.Outcome != "" && result.Outcome != OutcomeRefused {
			c.results = append(c.results, result)
		}
		switch {
		case result.Outcome == OutcomeFrozen:
			return c.failOn(ctx, "NodePool "+pool.Name, result, errors.New("its upgrade was aborted"))
		case result.Outcome == OutcomeAborted && err != nil:
			c.leftovers = append(c.leftovers, err)
		case err != nil:
			return c.failOn(ctx, "NodePool "+pool.Name, result, err)
		}
	}
	return c.watchNodePools(ctx, found.Watched)
}

func (c *clusterRun) announceNodePool(pool model.Pool, index, count int) {
	timeline, before := &c.run.timeline, len(c.driver.state.Record.Pools)
	timeline.PoolNumber, timeline.PoolCount, timeline.LaterNodes = before+index+1, before+count, 0
	c.driver.reporter.Phase(model.PhasePools, fmt.Sprintf("pool %d of %d: NodePool %s", timeline.PoolNumber, timeline.PoolCount, pool.Name))
}

func (c *clusterRun) watchNodePools(ctx context.Context, pools []model.Pool) error {
	for _, pool := range pools {
		c.driver.reporter.Phase(model.PhasePools, "watching NodePool "+pool.Name)
		err := c.run.engine.FollowNodePool(ctx, pool, model.Version(c.driver.state.Record.Target.Version.Short()), c.run.observer)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			c.leftovers = append(c.leftovers, err)
		}
	}
	return nil
}

// FollowNodePool watches a NodePool that cannot be edited, and returns an error if it is left with older nodes.
func (e *Engine) FollowNodePool(ctx context.Context, pool model.Pool, target model.Version, observer progress.Observer) error {
	found, err := e.Inspect(ctx, pool)
	if err != nil || !found.Pool.Version.Behind(target) {
		return cmp.Or(err, found.ClusterErr)
	}
	run := &Run{engine: e, observer: observer, timeline: progress.Timeline{Started: time.Now()}}
	if _, err := run.watch(ctx, Request{Pool: pool, Timeout: machine.DriftTimeout}); err != nil {
		return err
	}
	found, err = e.Inspect(ctx, pool)
	if err == nil && found.Pool.Version.Behind(target) {
		err = fmt.Errorf("%s still has nodes on %s; `%s` follows them",
			pool.Ref, found.Pool.Version, command(ActionWatch, record.SubjectOf(pool)))
	}
	return cmp.Or(err, found.ClusterErr)
}

// abortNodePools stops the NodePool that is rolling. The pauses end only if the control plane has not moved.
func (c *clusterRun) abortNodePools(ctx context.Context) error {
	r := &c.driver.state.Record
	if c.hasLostPausedNodePools() {
		r.Notes = append(slices.Clone(r.Notes), staysPausedUnreached+"; `poolguard status --filter is:frozen` lists them once it does")
		return nil
	}
	found, err := c.listNodePools(ctx)
	if err != nil {
		return c.failOn(ctx, "listing the NodePools", Result{}, err)
	}
	if r.PausesDrift && len(found.Guarded) == 0 {
		r.Notes = append(slices.Clone(r.Notes), mayStayPaused)
	}
	controlPlane := c.plan.Pool
	hasMoved := r.Phase == model.PhasePools || r.PendingWrite != nil ||
		controlPlane.State.InFlight() || controlPlane.Version != r.From.Version
	for _, pool := range found.Guarded {
		staysPaused := false
		result, err := c.runOnNodePool(ctx, pool, func(last *record.Record) Action {
			staysPaused = last.Open() && last.Phase == model.PhaseFrozen && last.PausesDrift && (hasMoved || last.Parent != r.Run)
			if staysPaused || !last.Open() || last.Parent != r.Run {
				return ""
			}
			return ActionAbort
		})
		if err != nil {
			return c.failOn(ctx, "NodePool "+pool.Name, result, err)
		}
		if result.Outcome == OutcomeFrozen || result.Outcome == OutcomeAborted {
			c.results = append(c.results, result)
		}
		if staysPaused || result.Outcome == OutcomeFrozen {
			note := fmt.Sprintf("drift stays paused on NodePool %s; `poolguard thaw %s` lets Karpenter replace its nodes",
				pool.Name, model.ShellWord(pool.Ref))
			r.Notes = append(slices.Clone(r.Notes), note)
		}
	}
	return nil
}
