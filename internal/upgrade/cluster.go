package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/driver"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
)

// clusterRun takes a cluster through its sequence: the control plane, the add-ons, and each pool under a record of its own.
type clusterRun struct {
	parentRun
	// checkedAt is when the reads behind the control plane's checks began.
	checkedAt time.Time
}

func (x *execution) upgradeCluster(ctx context.Context) (Result, error) {
	d, ctx, err := x.claim(ctx)
	if err != nil {
		return Result{}, err
	}
	defer d.Claim.Release(ctx)
	c := &clusterRun{parentRun: parentRun{execution: x, driver: d}}
	if x.plan.movesControlPlane {
		c.checkedAt = x.plan.state.ReadAt
	}
	d.BeforeWrite = c.beforeControlPlane
	if err := x.start(ctx, d, x.plan.draft); err != nil {
		return Result{}, err
	}
	if !x.plan.draft.ControlPlaneOnly {
		x.timeline.PoolCount = len(x.plan.draft.Pools)
	}
	stopped := c.run(ctx)
	d.PublishFinalRecord(ctx)
	if stopped == nil {
		x.syncPoolRecords(ctx)
	}
	return c.result(stopped)
}

func (c *clusterRun) run(ctx context.Context) error {
	r := c.driver.Record()
	if err := c.driver.PublishRecord(ctx); err != nil || c.driver.Stopped() {
		return err
	}
	work := sequence.Runner{Goal: goalOf(r), Read: c.read, Execute: c.takeStep}.Run
	if r.Aborting {
		work = c.abort
	}
	err := work(ctx)
	if err != nil && !errors.Is(err, errStopped) {
		return err
	}
	if !c.driver.Stopped() {
		r.Close()
	}
	return c.driver.Save(ctx)
}

func (c *clusterRun) read(context.Context) (sequence.Cluster, error) {
	return c.plan.sequenceOf(c.driver.Record()), nil
}

func (c *clusterRun) takeStep(ctx context.Context, step sequence.Step) (err error) {
	switch step.Kind {
	case sequence.PauseNodePool:
		err = c.pause(ctx, step.Subject)
	case sequence.UpgradeControlPlane:
		err = c.driveIn(ctx, model.PhaseControlPlane)
	case sequence.UpdateAddon:
		err = c.driveIn(ctx, model.PhaseAddon)
	case sequence.UpgradePool, sequence.ReleaseNodePool:
		err = c.upgradeMember(ctx, step)
	case sequence.WatchNodePool:
		err = c.watchNodePool(ctx, step.Subject)
	}
	if err != nil {
		return err
	}
	if c.driver.Stopped() {
		return errStopped
	}
	return c.driver.Save(ctx)
}

func (c *clusterRun) driveIn(ctx context.Context, phase model.Phase) error {
	c.driver.Record().Phase = phase
	return c.driver.Drive(ctx)
}

// pause comes before the control plane's write, after which Karpenter would replace every node unasked.
func (c *clusterRun) pause(ctx context.Context, pool model.Pool) error {
	c.driver.Record().PausesDrift = true
	if err := c.driver.Save(ctx); err != nil {
		return err
	}
	result, err := c.runMember(ctx, record.MemberOf(pool), func(last *record.Record) Action {
		if last.Open() && last.Phase == model.PhaseFrozen && pool.DriftIsPaused() {
			return ""
		}
		return ActionFreeze
	})
	return c.failOn(ctx, "pausing NodePool "+pool.Name, result, err)
}

// beforeControlPlane checks once more before the control plane's write.
func (c *clusterRun) beforeControlPlane(ctx context.Context) error {
	r := c.driver.Record()
	if r.Phase != model.PhaseControlPlane {
		return nil
	}
	if r.Target.Rollback {
		return c.confirmNoNodeAhead(ctx)
	}
	if err := c.recheckControlPlane(ctx); err != nil {
		return err
	}
	return c.confirmPaused(ctx)
}

// confirmNoNodeAhead is needed since Karpenter, or a colleague, may have added nodes while the pools went back.
func (c *clusterRun) confirmNoNodeAhead(ctx context.Context) error {
	state, err := c.engine.Source().ReadCluster(ctx, *c.plan.request.Cluster)
	if err := cmp.Or(err, state.ClusterErr); err != nil {
		return err
	}
	check := preflight.NodesAhead(state.Nodes, c.driver.Record().Target)
	if check.Status == model.CheckFailed {
		return driver.FailedChecks{Err: errors.New(check.Message)}
	}
	return nil
}

func (c *clusterRun) recheckControlPlane(ctx context.Context) error {
	if time.Since(c.checkedAt) <= maxPlanAge {
		return nil
	}
	state, err := c.engine.Source().ReadCluster(ctx, *c.plan.request.Cluster)
	if err != nil {
		return err
	}
	p := c.engine.newPlanner(c.plan.request, state.State, poolOptions{})
	if err := p.checkControlPlane(ctx, state, c.driver.Record().Target.Version); err != nil {
		return err
	}
	// The operation waits for a busy control plane by itself, and the Lease for a silent cluster.
	if err := p.WithAccepted(model.CheckPoolUnsettled, model.CheckClusterUnreachable).Refusal(); err != nil {
		return driver.FailedChecks{Err: fmt.Errorf("things have changed since the plan was shown: %w", err)}
	}
	c.checkedAt = state.ReadAt
	return nil
}

// confirmPaused is the last check before the control plane's write: a GitOps tool undoes a pause within seconds.
func (c *clusterRun) confirmPaused(ctx context.Context) error {
	if c.plan.state.ClusterErr != nil {
		return nil // the operator has accepted that
	}
	client, err := c.plan.state.Connect(ctx)
	if err != nil {
		return err
	}
	found, err := c.engine.Source().ListNodePools(ctx, client, *c.plan.request.Cluster)
	if err != nil {
		return err
	}
	if len(found.Guarded) == 0 && len(c.plan.nodePools.Guarded) > 0 {
		return driver.FailedChecks{Err: errors.New("the NodePools that the plan named can no longer be listed and patched")}
	}
	for _, pool := range found.Guarded {
		if !pool.DriftIsPaused() {
			advice := cmp.Or(pool.GitOps.FreezeRisk(), "it is new, or someone has changed its budgets")
			return driver.FailedChecks{Err: fmt.Errorf("drift is not paused on NodePool %s: %s", pool.Name, advice)}
		}
	}
	return nil
}

func (c *clusterRun) upgradeMember(ctx context.Context, step sequence.Step) error {
	r, member := c.driver.Record(), record.MemberOf(step.Subject)
	name := "pool " + member.Name
	if step.Kind == sequence.ReleaseNodePool {
		name = "NodePool " + member.Name
		if why := c.plan.whyNodePoolsAreLost(); why != "" {
			c.driver.Fail(why + ", so drift stays paused on its NodePools")
			return nil
		}
	}
	c.reportPoolNumber(strings.TrimPrefix(name, "pool "))
	result, err := c.runMember(ctx, member, beginOrResume(r))
	if result.Outcome != "" && result.Outcome != OutcomeRefused {
		c.results = append(c.results, result)
	}
	if !result.hasEnded() {
		if err := c.failOn(ctx, name, result, err); err != nil {
			return err
		}
	} else if err != nil {
		c.leftovers = append(c.leftovers, err)
	}
	switch {
	case result.Outcome == "" || result.deleted:
		r.AddNote(name + " no longer exists")
	case result.Outcome == OutcomeFrozen, result.Outcome == OutcomeAborted && step.Kind == sequence.UpgradePool:
		c.driver.Fail("the " + r.Target.Noun() + " of " + name + " was aborted")
		return nil
	}
	r.PoolsDone++
	return nil
}

func (c *clusterRun) reportPoolNumber(name string) {
	r, timeline := c.driver.Record(), &c.timeline
	timeline.PoolNumber = r.PoolsDone + 1
	timeline.LaterNodes = 0
	for _, member := range r.Pools[r.PoolsDone+1:] {
		pool, _ := c.plan.listed(member)
		if r.Target.Rollback || (pool.Version.MinorsBehind(r.Target.Version) >= 0 && pool.Version != r.Target.Version) {
			timeline.LaterNodes += pool.CurrentSize()
		}
	}
	c.driver.Reporter.Phase(model.PhasePools, fmt.Sprintf("pool %d of %d: %s", timeline.PoolNumber, len(r.Pools), name))
}

func (c *clusterRun) watchNodePool(ctx context.Context, pool model.Pool) error {
	c.driver.Reporter.Phase(model.PhasePools, "watching NodePool "+pool.Name)
	target := model.Target{Version: model.Version(c.driver.Record().Target.Version.Short())}
	_, err := c.execute(ctx, c.engine.planWatch(Request{Action: ActionWatch, Pool: pool, Target: target}), false, c.driver)
	if err != nil && ctx.Err() == nil {
		c.leftovers = append(c.leftovers, err)
	}
	return context.Cause(ctx)
}

// abort stops the pool that is under way. The pauses of NodePools end only if the control plane has not moved.
func (c *clusterRun) abort(ctx context.Context) error {
	r := c.driver.Record()
	for i, member := range r.Pools {
		var err error
		switch {
		case member.Type == model.SubjectNodePool:
			err = c.abortNodePool(ctx, member)
		case i == r.PoolsDone && r.Phase == model.PhasePools && !r.ControlPlaneOnly:
			_, err = c.abortMember(ctx, member, abortIfOurs(r))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *clusterRun) abortMember(ctx context.Context, member record.Member, choose chooseAction) (Result, error) {
	result, err := c.runMember(ctx, member, choose)
	if !slices.Contains([]Outcome{"", OutcomeRefused, OutcomeNothing}, result.Outcome) {
		c.results = append(c.results, result)
	}
	if result.hasEnded() && err != nil {
		c.leftovers = append(c.leftovers, err)
		return result, nil
	}
	return result, c.failOn(ctx, "pool "+member.Name, result, err)
}

func (c *clusterRun) abortNodePool(ctx context.Context, member record.Member) error {
	r := c.driver.Record()
	if why := c.plan.whyNodePoolsAreLost(); why != "" {
		if r.PausesDrift {
			r.AddNote(why + ", so drift stays paused on its NodePools; " +
				"`" + model.Program + " status --filter is:frozen` lists them once that is mended")
		}
		return nil
	}
	staysPaused := false
	result, err := c.abortMember(ctx, member, func(last *record.Record) Action {
		staysPaused = c.plan.staysPaused(r, last)
		return c.plan.abortUnlessPaused(r)(last)
	})
	if err == nil && (staysPaused || result.Outcome == OutcomeFrozen) {
		thaw := record.SubjectOf(c.plan.request.Cluster.Member(member)).Command("thaw")
		r.AddNote(fmt.Sprintf("drift stays paused on NodePool %s; `%s` lets Karpenter replace its nodes", member.Name, thaw))
	}
	return err
}

func (c *clusterRun) runMember(ctx context.Context, member record.Member, choose chooseAction) (Result, error) {
	return c.runChild(ctx, func() (*Plan, error) { return c.engine.planMember(ctx, c.plan, c.driver.Record(), member, choose) })
}
