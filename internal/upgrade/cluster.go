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
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// settleTimeout is how long a pool may take to settle after the upgrade of the one before it.
const settleTimeout = 5 * time.Minute

// clusterRun upgrades a control plane, and then each pool under a record of its own.
type clusterRun struct {
	run     *Run
	driver  *driver
	plan    *Plan
	cluster Cluster
	// confirmed means that the operator confirmed the reasons which the plan showed.
	confirmed bool
	// checkedAt is when the reads behind the control plane's checks began.
	checkedAt time.Time

	// poolAborted means that an abort has dealt with the pool that was under way.
	poolAborted bool
	results     []Result
	// leftovers are from pools that were upgraded but left something to do.
	leftovers []error
}

// failedChecks is the error of checks that passed for the plan and fail now.
type failedChecks struct{ error }

func (r *Run) runCluster(ctx context.Context, plan *Plan, confirmed bool, driver *driver) (Result, error) {
	c := &clusterRun{run: r, driver: driver, plan: plan, cluster: *plan.request.Cluster, confirmed: confirmed}
	if len(plan.Writes) > 0 {
		c.checkedAt = plan.basis.readAt
	}
	driver.beforeWrite = c.beforeControlPlane
	if err := driver.start(ctx, plan.draft, plan.request.Accept); err != nil {
		return Result{}, err
	}
	r.timeline.PoolCount = len(plan.draft.Pools)
	err := c.drive(ctx)
	driver.publishFinalRecord(ctx)
	if err == nil {
		r.engine.syncPoolRecords(ctx, plan)
	}
	return c.result(err)
}

func (c *clusterRun) drive(ctx context.Context) error {
	state := &c.driver.state
	err := c.driver.publishRecord(ctx)
	for err == nil && !state.Stopped() {
		r := &state.Record
		switch {
		case r.Phase == model.PhasePools && r.PoolsDone < len(r.Pools) && !c.poolAborted:
			err = c.upgradeNextPool(ctx)
		case r.Aborting:
			err = c.closeAfter(ctx, c.abortNodePools, record.Aborted)
		case r.Phase == model.PhaseControlPlane:
			err = c.upgradeControlPlane(ctx)
		case r.ControlPlaneOnly:
			r.Phase, r.Outcome = model.PhaseClosed, record.Upgraded
		default:
			err = c.closeAfter(ctx, c.releaseNodePools, record.Upgraded)
		}
		if err == nil {
			err = c.driver.save(ctx)
		}
	}
	return err
}

// closeAfter closes the record once the last step has neither failed nor been interrupted.
func (c *clusterRun) closeAfter(ctx context.Context, last func(context.Context) error, outcome record.Outcome) error {
	if err := last(ctx); err != nil || c.driver.state.Stopped() {
		return err
	}
	r := &c.driver.state.Record
	r.Phase, r.Outcome, r.PendingWrite = model.PhaseClosed, outcome, nil
	return nil
}

func (c *clusterRun) upgradeControlPlane(ctx context.Context) error {
	if len(c.plan.Writes) > 0 {
		if err := c.pauseNodePools(ctx); err != nil || c.driver.state.Stopped() {
			return err
		}
	}
	return c.driver.drive(ctx)
}

// beforeControlPlane comes before the one write that cannot be undone.
func (c *clusterRun) beforeControlPlane(ctx context.Context) error {
	if err := c.recheckControlPlane(ctx); err != nil {
		return err
	}
	return c.confirmPaused(ctx)
}

func (c *clusterRun) recheckControlPlane(ctx context.Context) error {
	if time.Since(c.checkedAt) <= maxPlanAge {
		return nil
	}
	engine := c.run.engine
	state, err := engine.readClusterState(ctx, c.cluster)
	if err != nil {
		return err
	}
	plan := engine.newPlan(c.plan.request, state.poolState)
	if err := engine.checkControlPlane(ctx, plan, state, c.driver.state.Record.Target.Version); err != nil {
		return err
	}
	// The machine waits for a busy control plane by itself, and the Lease for a silent cluster.
	plan = plan.WithAccepted(model.CheckPoolUnsettled, model.CheckClusterUnreachable)
	if err := plan.Refusal(); err != nil {
		return failedChecks{fmt.Errorf("things have changed since the plan was shown: %w", err)}
	}
	c.checkedAt = state.basis.readAt
	return nil
}

func (c *clusterRun) upgradeNextPool(ctx context.Context) error {
	state := &c.driver.state
	r := &state.Record
	member := r.Pools[r.PoolsDone]
	c.announcePool()
	planNext := func() (*Plan, error) { return c.run.engine.planNextPool(ctx, c.cluster, *r) }
	result, err := c.whenSettled(ctx, func() (Result, bool, error) { return c.runPool(ctx, planNext) })
	if result.Outcome != "" && result.Outcome != OutcomeRefused && (result.Outcome != OutcomeNothing || !r.Aborting) {
		c.results = append(c.results, result)
	}
	finished := err == nil || result.Outcome == OutcomeUpgraded || result.Outcome == OutcomeAborted
	switch {
	case ctx.Err() != nil && !finished:
		return context.Cause(ctx)
	case errors.Is(err, store.ErrTakenOver), errors.Is(err, ErrLoginLost):
		return err
	case !finished:
		state.Fail(fmt.Sprintf("pool %s: %s", member.Name, cmp.Or(result.Failure, err.Error())))
	case r.Aborting:
		c.poolAborted = true
	case result.Outcome == "" || result.deleted:
		r.PoolsDone, r.Notes = r.PoolsDone+1, append(slices.Clone(r.Notes), "pool "+member.Name+" no longer exists")
	case result.Outcome == OutcomeAborted:
		state.Fail("the upgrade of pool " + member.Name + " was aborted")
	default:
		r.PoolsDone++
	}
	if finished && err != nil {
		c.leftovers = append(c.leftovers, err)
	}
	return nil
}

func (c *clusterRun) announcePool() {
	r, timeline := c.driver.state.Record, &c.run.timeline
	timeline.PoolNumber, timeline.LaterNodes = r.PoolsDone+1, 0
	for _, pool := range c.cluster.Pools {
		isLater := slices.ContainsFunc(r.Pools[r.PoolsDone+1:], func(m record.Member) bool { return m.ID == pool.ID })
		if isLater && pool.Version.MinorsBehind(r.Target.Version) >= 0 && pool.Version != r.Target.Version {
			timeline.LaterNodes += pool.CurrentSize()
		}
	}
	if !r.Aborting {
		c.driver.reporter.Phase(model.PhasePools, fmt.Sprintf("pool %d of %d: %s", r.PoolsDone+1, len(r.Pools), r.Pools[r.PoolsDone].Name))
	}
}

// whenSettled repeats an attempt through any outage, and gives a pool a while to settle before it gives up.
func (c *clusterRun) whenSettled(ctx context.Context, attempt func() (result Result, temporary bool, err error)) (Result, error) {
	deadline := time.Now().Add(settleTimeout)
	var refusals errorStreak
	for {
		result, temporary, err := attempt()
		if temporary && transport.IsOutage(err) {
			deadline = time.Now().Add(settleTimeout)
		}
		if err := c.driver.login.note(err, c.run.engine.Cloud); err != nil {
			return result, err
		}
		refusals.note(err)
		if !temporary || ctx.Err() != nil || time.Now().After(deadline) || refusals.isPermanent() {
			return result, err
		}
		c.driver.reporter.EmitChange(progress.EventProgress, "waiting: "+err.Error())
		c.driver.repairCopies(ctx)
		if err := transport.Sleep(ctx, c.run.engine.delay(err)); err != nil {
			return Result{}, err
		}
	}
}

// runPool also reports whether what stopped the pool's run, before any write, may pass by itself.
func (c *clusterRun) runPool(ctx context.Context, planNext func() (*Plan, error)) (result Result, temporary bool, err error) {
	// A colleague finds a frozen pool by the cluster's record, so that must name it first.
	if err := c.driver.claim.Confirm(ctx); err != nil {
		return Result{}, !errors.Is(err, store.ErrTakenOver), c.driver.orDeleted(ctx, err)
	}
	plan, err := planNext()
	if err != nil || plan == nil {
		return Result{}, IsTemporary(err), err
	}
	if err := plan.Refusal(); err != nil {
		return Result{}, !slices.ContainsFunc(plan.Failed(), NeedsAPerson), err
	}
	// The operator confirmed the reasons that were shown, and no later one.
	shown := slices.ContainsFunc(c.plan.Pools, func(p *Plan) bool { return p.Ref == plan.Ref && p.ConfirmReason == plan.ConfirmReason })
	result, err = c.run.execute(ctx, plan, c.confirmed && shown, c.driver)
	result.deleted = result.deleted || (plan.job == jobSyncRecord && plan.Action == ActionAbort)
	return result, result.Outcome == OutcomeRefused && IsTemporary(err), err
}

// IsTemporary reports whether an error from before any write may pass by itself.
// That includes a held Lease, since a dead colleague's on the pool can outlast the one on
// the cluster, and a refused read, which counts only if it is repeated.
func IsTemporary(err error) bool {
	_, held := errors.AsType[*store.HeldError](err)
	return held || transport.IsOutage(err) || transport.IsPermanent(err) || errors.Is(err, ErrTryAgain)
}

// NeedsAPerson is false of a failed check that a cluster also fails while it settles.
func NeedsAPerson(check model.Check) bool {
	return check.ID != model.CheckPoolUnsettled && check.ID != model.CheckClusterUnreachable && check.ID != model.CheckDrainBlocked
}

// syncPoolRecords closes each pool's record in a store that has not heard of its run's
// end. One that it misses is left to the next command.
func (e *Engine) syncPoolRecords(ctx context.Context, plan *Plan) {
	for _, pool := range slices.Concat(plan.request.Cluster.Pools, plan.nodePools) {
		if last, _ := e.Local.Last(record.SubjectOf(pool).Key()); last == nil {
			continue
		}
		found, isStale := e.readStaleRecord(ctx, pool)
		if !isStale {
			continue
		}
		if claim, _, err := e.claim(ctx, found); err == nil {
			claim.Release(ctx)
		}
	}
}

// readStaleRecord reports whether one store has a pool's run as open, and another as closed. The pool may have been deleted.
func (e *Engine) readStaleRecord(ctx context.Context, pool model.Pool) (found basis, isStale bool) {
	state, err := e.readState(ctx, pool)
	if err == nil {
		return state.basis, state.refuseWrites() == nil && state.basis.view.HalfClosed()
	}
	plan, err := e.planDeletedPool(ctx, pool, err)
	if err != nil || plan == nil {
		return basis{}, false
	}
	return plan.basis, plan.basis.view.HalfClosed()
}

func (c *clusterRun) result(stopped error) (Result, error) {
	r := &c.driver.state.Record
	result := Result{
		Outcome: Outcome(r.Outcome), Seconds: secondsSince(r.Started), Pools: c.results,
		After: model.Sizes{Target: model.Target{Version: c.driver.last.seen.Pool.Version}},
		Notes: slices.Concat(r.Notes, c.driver.copyNotes()),
	}
	switch {
	case stopped != nil || r.Failure != "":
		return unfinished(result, r, stopped)
	case r.Aborting:
		result.Summary = fmt.Sprintf("the upgrade of %s is aborted, with %d of %d pools done", r.Ref, r.PoolsDone, len(r.Pools))
	case len(r.Pools)+len(c.results) == 0:
		result.Summary = fmt.Sprintf("the control plane of %s is on %s", r.Ref, r.Target)
	default:
		pools := max(c.run.timeline.PoolCount, len(r.Pools)) // the record does not list NodePools
		result.Summary = fmt.Sprintf("%s is on %s, with %s", r.Ref, r.Target, model.Plural(pools, "pool"))
	}
	return result, errors.Join(c.leftovers...)
}
