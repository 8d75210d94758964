package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/karpenter"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// A cluster's record does not list its NodePools, since a release that knows none would
// take them for deleted. Each is found by listing, and has a record of its own while it is paused.

// NodePools are a cluster's NodePools, sorted by what its upgrade can do for them.
type NodePools struct {
	// Guarded are paused before the control plane moves, and released in this order.
	Guarded []model.Pool
	// Watched cannot be edited, so they are only followed.
	Watched []model.Pool
	// Warnings say why others are left alone.
	Warnings []string
}

// NodePools lists the NodePools of a cluster that has been inspected.
func (e *Engine) NodePools(ctx context.Context, found Inspection, cluster Cluster) (NodePools, error) {
	if found.Client == nil {
		return NodePools{}, found.ClusterErr
	}
	return listNodePools(ctx, found.Client, cluster)
}

// listNodePools reads until two lists in a row agree, so that one wrong reply cannot leave a NodePool unguarded.
func listNodePools(ctx context.Context, client *kube.Client, cluster Cluster) (NodePools, error) {
	var previous *NodePools
	for range maxReads {
		current, err := listNodePoolsOnce(ctx, client, cluster)
		if err != nil {
			return NodePools{}, err
		}
		if previous != nil && reflect.DeepEqual(previous.settings(), current.settings()) {
			return current, nil
		}
		previous = &current
	}
	return NodePools{}, transport.Errorf(transport.Unavailable, "its NodePools change from one read to the next")
}

func (n NodePools) settings() NodePools {
	settings := NodePools{Warnings: n.Warnings}
	for _, pool := range n.Guarded {
		settings.Guarded = append(settings.Guarded, settingsOf(pool))
	}
	for _, pool := range n.Watched {
		settings.Watched = append(settings.Watched, settingsOf(pool))
	}
	return settings
}

func listNodePoolsOnce(ctx context.Context, client *kube.Client, cluster Cluster) (found NodePools, err error) {
	const unguarded = "so Karpenter will replace its nodes unguarded once the control plane has moved."
	pools, err := karpenter.List(ctx, client, cluster.Cluster, slices.Concat(cluster.Pools, cluster.OtherPools))
	if transport.ClassOf(err) == transport.Denied {
		return NodePools{Warnings: []string{"This login may not list NodePools, " + unguarded}}, nil
	}
	if err != nil || len(pools) == 0 {
		return found, err
	}
	mayPatch, err := karpenter.MayPatch(ctx, client)
	if err != nil {
		return found, err
	}
	if !mayPatch || !pools[0].Karpenter.Drifted.IsKnown() {
		return NodePools{Warnings: []string{"This login may not patch NodePools or list NodeClaims, " + unguarded}}, nil
	}
	for _, pool := range pools {
		pool.Source, pool.Cloud, pool.Ref = cluster.Source, cluster.Cloud, cluster.Ref+"/"+pool.Name
		switch {
		case pool.ReadOnly != "":
			found.Watched = append(found.Watched, pool)
		case pool.Karpenter.OwnerBlocksDrift && pool.Karpenter.Has(model.Blocks{}):
			found.Warnings = append(found.Warnings, fmt.Sprintf("NodePool %s allows no drift by its own budget, and is left alone.", pool.Name))
		case pool.Karpenter.Blocks == model.Blocks{Consolidation: true}:
			found.Guarded = slices.Insert(found.Guarded, 0, pool) // it may be in mid-roll, and only one may be
		default:
			found.Guarded = append(found.Guarded, pool)
		}
	}
	return found, nil
}

// planClusterNodePools adds what will be done for Karpenter's NodePools to the plan of a cluster's upgrade.
func (e *Engine) planClusterNodePools(ctx context.Context, plan *Plan, state clusterState, options poolOptions) error {
	found := state.nodePools
	// Most logins that may not list NodePools have a cluster without any.
	if slices.ContainsFunc(state.nodes, func(node model.Node) bool { return node.Manager == model.Karpenter }) {
		plan.Warnings = append(plan.Warnings, found.Warnings...)
	}
	for _, pool := range found.Watched {
		plan.warnf("NodePool %s cannot be paused: %s. Its nodes will follow the control plane in their own time, and be watched.",
			pool.Name, pool.ReadOnly)
	}
	if len(found.Guarded) > 0 && len(plan.Writes) > 0 {
		plan.notef("Drift will be paused on NodePool %s before the control plane moves. After the other pools, they are released one at a time.",
			strings.Join(poolNames(found.Guarded), ", "))
	}
	if plan.request.ControlPlaneOnly {
		return nil
	}
	for _, pool := range found.Guarded {
		request := nodePoolRequest(ActionUpgrade, pool, plan.draft)
		request.Accept, request.checksOnly = plan.request.Accept, plan.request.checksOnly
		poolPlan, err := e.planPool(ctx, request, options)
		if err != nil {
			return err
		}
		plan.addPool(poolPlan)
	}
	return nil
}

func poolNames(pools []model.Pool) (names []string) {
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	return names
}

func nodePoolRequest(action Action, pool model.Pool, r record.Record) Request {
	request := Request{Action: action, Pool: pool, Accept: r.Accepted, Strict: r.Strict}
	if action == ActionUpgrade {
		request.Target.Version = model.Version(r.Target.Version.Short())
	}
	return request
}

// listNodePools waits out any outage. It finds none in a cluster that the operator accepted as unreachable.
func (c *clusterRun) listNodePools(ctx context.Context) (found NodePools, err error) {
	if c.plan.basis.clusterErr != nil {
		return NodePools{}, nil
	}
	_, err = c.whenSettled(ctx, func() (Result, bool, error) {
		found, err = c.listNodePoolsNow(ctx)
		return Result{}, IsTemporary(err), c.driver.orDeleted(ctx, err)
	})
	return found, err
}

func (c *clusterRun) listNodePoolsNow(ctx context.Context) (NodePools, error) {
	client, err := c.run.engine.connect(ctx, c.cluster.Cluster, c.plan.basis.access.address)
	if err != nil {
		return NodePools{}, err
	}
	return listNodePools(ctx, client, c.cluster)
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
		if action == "" {
			return nil, state.refuseWrites()
		}
		return engine.planPoolAt(ctx, nodePoolRequest(action, pool, r), state, poolOptions{parent: r.Run, pausesDrift: true})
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
	for _, pool := range found.Guarded {
		if !pool.Karpenter.Blocks.Drift {
			advice := cmp.Or(pool.GitOps.FreezeRisk(), "it is new, or someone has changed its budgets")
			return failedChecks{fmt.Errorf("drift is not paused on NodePool %s: %s", pool.Name, advice)}
		}
	}
	return err
}

// releaseNodePools lets Karpenter replace the nodes of one NodePool at a time.
func (c *clusterRun) releaseNodePools(ctx context.Context) error {
	found, err := c.listNodePools(ctx)
	if err != nil {
		return c.failOn(ctx, "listing the NodePools", Result{}, err)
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
		err = fmt.Errorf("%s still has nodes on %s; `poolguard watch %s` follows them", pool.Ref, found.Pool.Version, model.ShellWord(pool.Ref))
	}
	return cmp.Or(err, found.ClusterErr)
}

// abortNodePools stops the NodePool that is rolling. The pauses end only if the control plane has not moved.
func (c *clusterRun) abortNodePools(ctx context.Context) error {
	r := &c.driver.state.Record
	found, err := c.listNodePools(ctx)
	if err != nil {
		return c.failOn(ctx, "listing the NodePools", Result{}, err)
	}
	hasMoved := r.Phase == model.PhasePools || r.PendingWrite != nil || c.plan.Pool.State.InFlight() || c.plan.Pool.Version != r.From.Version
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
		if staysPaused || result.Outcome == OutcomeFrozen {
			note := fmt.Sprintf("drift stays paused on NodePool %s; `poolguard thaw %s` lets Karpenter replace its nodes",
				pool.Name, model.ShellWord(pool.Ref))
			r.Notes = append(slices.Clone(r.Notes), note)
		}
	}
	return nil
}
