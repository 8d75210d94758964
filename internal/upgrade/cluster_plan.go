package upgrade

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// Cluster is a control plane with its pools, as far as names go.
type Cluster struct {
	model.Cluster
	Source string
	Cloud  model.Cloud
	// Ref is SOURCE/CLUSTER.
	Ref string
	// Pools are the cloud's own.
	Pools []model.Pool
}

// asPool lets a control plane stand where a pool is shown, logged or sent.
func (c Cluster) asPool() model.Pool {
	return model.Pool{Source: c.Source, Cloud: c.Cloud, Cluster: c.Cluster, Ref: c.Ref, Version: c.Version, State: c.State}
}

func (e *Engine) readCluster(ctx context.Context, known Cluster) (reading, error) {
	var r reading
	if r.client, r.clusterErr = e.Clusters.Client(ctx, known.Cluster); r.clusterErr == nil {
		r.all, _, r.clusterErr = r.client.Nodes(ctx)
	}
	var err error
	if known.Cluster, err = e.Cloud.ReadCluster(ctx, known.Cluster); err != nil {
		return reading{}, fmt.Errorf("reading %s: %w", known.Ref, err)
	}
	r.pool = known.asPool()
	return r, nil
}

func (e *Engine) surveyCluster(ctx context.Context, known Cluster) (survey, error) {
	read, err := e.readCluster(ctx, known)
	if err != nil {
		return survey{}, err
	}
	return e.withRecord(ctx, read, record.SubjectOf(read.pool))
}

func (e *Engine) newClusterPlan(action Action, pool model.Pool) *Plan {
	plan := e.newPlan(action, pool)
	plan.OfCluster = true
	return plan
}

// PreflightCluster runs the checks of a cluster's upgrade alone, and never writes.
func (e *Engine) PreflightCluster(ctx context.Context, known Cluster, request Request) (*Plan, error) {
	read, err := e.readCluster(ctx, known)
	if err != nil {
		return nil, err
	}
	return e.planCluster(ctx, known, read, request, e.preflightAlone)
}

// PlanCluster plans the upgrade of a control plane and then of each of its pools.
func (e *Engine) PlanCluster(ctx context.Context, known Cluster, request Request) (*Plan, error) {
	site, err := e.surveyCluster(ctx, known)
	if err != nil {
		return nil, err
	}
	if err := site.refuseOpen(); err != nil {
		return nil, err
	}
	plan, err := e.planCluster(ctx, known, site.reading, request, e.planUpgrade)
	if err != nil || plan.Nothing != "" {
		return plan, err
	}
	draft := record.Record{
		Kind: record.KindCluster, Subject: site.subject, Phase: model.PhaseControlPlane, From: plan.Before.Target, Target: plan.Target,
		AllowGrowth: request.AllowGrowth, Headroom: request.Headroom,
	}
	for _, pool := range plan.Pools {
		draft.Pools = append(draft.Pools, record.Member{ID: pool.Pool.ID, Name: pool.Pool.Name})
		plan.shareDoubt(pool)
	}
	plan.run = func(ctx context.Context, plan *Plan, observer Observer) (Result, error) {
		draft.Accepted = plan.accepted
		return e.runCluster(ctx, plan, known, site, draft, observer)
	}
	return plan, nil
}

type poolPlanner func(context.Context, model.Pool, Request, poolOptions) (*Plan, error)

func (e *Engine) planCluster(ctx context.Context, known Cluster, read reading, request Request, planPool poolPlanner) (*Plan, error) {
	if request.Target.Version == "" || request.Target.Image != "" || request.Target.TemplateVersion != "" || !record.ValidTarget(request.Target) {
		return nil, errors.New("a cluster is upgraded to a version, with --to; an image or a launch template is set on one pool")
	}
	plan := e.newClusterPlan(ActionUpgrade, read.pool)
	if err := e.planControlPlane(ctx, plan, known, read, request.Target.Version); err != nil {
		return nil, err
	}
	request.Target.Version = plan.Target.Version.Minor() // the patches on offer for a pool and its control plane may differ
	idle := len(plan.Writes) == 0
	for _, pool := range known.Pools {
		if pool.ReadOnly != "" || slices.ContainsFunc(plan.Checks, func(c model.Check) bool { return c.Final && c.Status == model.CheckFailed }) {
			continue
		}
		poolPlan, err := planPool(ctx, pool, request, poolOptions{controlPlane: plan.Target.Version})
		if err != nil {
			return nil, err
		}
		idle = idle && poolPlan.Nothing != ""
		plan.Pools = append(plan.Pools, poolPlan)
	}
	if plan.Accept(request.Accept...); idle && len(plan.Failed()) == 0 {
		plan.Nothing = fmt.Sprintf("%s and its pools are on %s already", plan.Ref, plan.Target)
	}
	plan.notef("The pools follow one at a time, each frozen only for its own turn and checked again before it. The first failure stops the run.")
	warnOfStrangers(plan, known, read)
	return plan, nil
}

func (e *Engine) planControlPlane(ctx context.Context, plan *Plan, known Cluster, read reading, asked model.Version) error {
	if len(known.Pools) == 0 {
		return fmt.Errorf("%s has no pool that the cloud manages, so upgrade it with the cloud's own tools", known.Ref)
	}
	first, err := e.Read(ctx, known.Pools[0])
	if err != nil {
		return err
	}
	offer, err := e.UpgradeTargets(ctx, first)
	if err != nil {
		return err
	}
	cluster := read.pool.Cluster
	version, offered := pick(asked, append([]model.Version{cluster.Version}, offer.ControlPlane...), func(model.Version) bool { return false })
	plan.Target.Version, plan.After.Version = version, version
	plan.Checks = append(plan.Checks, checkOffered(asked, version, offered, cluster.Version, offer.ControlPlane))
	if len(plan.Failed()) > 0 || version == cluster.Version {
		return nil
	}
	settled := model.Passed(model.CheckPoolUnsettled, fmt.Sprintf("the control plane is %s", cluster.State))
	if cluster.State != model.StateReady {
		settled = model.Failed(model.CheckPoolUnsettled, fmt.Sprintf("the control plane is %s (%s)", cluster.State, cluster.StateDetail),
			"Wait for the control plane to settle.")
	}
	own := e.Cloud.PreflightControlPlane(ctx, cluster, known.Pools, version)
	plan.Checks = append(plan.Checks, settled, checkReachable(read, false), checkRemovedAPIs(ctx, read, version, own))
	plan.Checks = append(plan.Checks, slices.DeleteFunc(own, func(c model.Check) bool { return c.ID == model.CheckRemovedAPIs })...)
	plan.notef("The control plane goes first, and cannot be stopped or rolled back.")
	if _, err := plan.expect(e.Cloud, read.pool, controlPlaneWhy(plan.Target), controlPlaneWrite(plan.Target)); err != nil && len(plan.Failed()) == 0 {
		return err
	}
	return nil
}

func controlPlaneWrite(target model.Target) model.Write {
	return model.Write{Kind: model.WriteControlPlane, Target: target}
}

func controlPlaneWhy(target model.Target) string {
	return "upgrade the control plane to " + target.String()
}

// checkRemovedAPIs fails if either the cloud or the API server has seen a use.
func checkRemovedAPIs(ctx context.Context, read reading, target model.Version, cloudChecks []model.Check) model.Check {
	var cloud model.Check
	if i := slices.IndexFunc(cloudChecks, func(c model.Check) bool { return c.ID == model.CheckRemovedAPIs }); i >= 0 {
		cloud = cloudChecks[i]
	}
	used, err := []string(nil), read.clusterErr
	if err == nil {
		used, err = read.client.RemovedAPIs(ctx, target)
	}
	switch {
	case cloud.Status == model.CheckFailed:
		return cloud
	case len(used) > 0:
		return model.Failed(model.CheckRemovedAPIs, fmt.Sprintf("in use: %s", strings.Join(used, ", ")),
			"Move those clients to a served API version; the audit log names them.")
	case cloud.Status == model.CheckPassed, cloud.Status == model.CheckWarning:
		return cloud
	case err != nil:
		return model.NotChecked(model.CheckRemovedAPIs, err.Error())
	}
	return model.Passed(model.CheckRemovedAPIs, fmt.Sprintf("this API server has seen no use of an API that %s removes since it started", target.Short()))
}

// warnOfStrangers names the nodes that the run can neither hold nor upgrade.
func warnOfStrangers(plan *Plan, known Cluster, read reading) {
	if read.clusterErr != nil {
		plan.warnf("The cluster does not answer, so nodes outside its pools cannot be named.")
		return
	}
	members, strangers := model.MembersOf(known.Pools), map[string][]string{}
	for _, node := range read.all {
		if i, managed := members.Of(node); !managed || known.Pools[i].ReadOnly != "" {
			strangers[node.Pool] = append(strangers[node.Pool], node.Name)
		}
	}
	const named = 5
	for _, pool := range slices.Sorted(maps.Keys(strangers)) {
		nodes, group := strangers[pool], "without a pool"
		if pool != "" {
			group = "of " + pool
		}
		plan.warnf("%s %s can be neither held nor upgraded from here: %s%s.",
			model.Plural(len(nodes), "node"), group, strings.Join(nodes[:min(len(nodes), named)], ", "), andMore(len(nodes)-named))
	}
}

// PlanClusterResume plans to carry on a cluster's open run.
func (e *Engine) PlanClusterResume(ctx context.Context, known Cluster, request Request) (*Plan, error) {
	return e.planClusterRecord(ctx, ActionResume, known, request)
}

// PlanClusterAbort plans to stop a cluster's open run, and that of the pool whose turn it is.
func (e *Engine) PlanClusterAbort(ctx context.Context, known Cluster, request Request) (*Plan, error) {
	return e.planClusterRecord(ctx, ActionAbort, known, request)
}

func (e *Engine) planClusterRecord(ctx context.Context, action Action, known Cluster, request Request) (*Plan, error) {
	site, err := e.surveyCluster(ctx, known)
	if err != nil {
		return nil, err
	}
	plan := e.newClusterPlan(action, site.pool)
	if err := e.takeUp(plan, site, request); err != nil {
		return plan, err
	}
	if plan.Nothing != "" {
		plan.run = func(ctx context.Context, plan *Plan, observer Observer) (Result, error) {
			e.tidyTurns(ctx, known)
			return e.tidy(site)(ctx, plan, observer)
		}
		return plan, nil
	}
	draft := *site.view.Last
	reopen(&draft, site.pool, plan.Can)
	draft.Aborting, draft.AllowGrowth = draft.Aborting || action == ActionAbort, draft.AllowGrowth || request.AllowGrowth
	draft.Accepted = plan.accepted
	switch cluster := site.pool.Cluster; {
	case draft.Phase == model.PhasePools:
		if err := e.planCurrentPool(ctx, plan, known, draft); err != nil {
			return nil, err
		}
	case draft.Aborting && cluster.State.InFlight():
		plan.warnf("The cloud cannot stop the control plane's upgrade. No pool has been touched, and none will be.")
	case !draft.Aborting && !cluster.State.InFlight() && cluster.Version.Compare(draft.Target.Version) < 0:
		if err := e.planControlPlane(ctx, plan, known, site.reading, draft.Target.Version); err != nil {
			return nil, err
		}
		plan.Accept(draft.Accepted...)
	}
	plan.run = func(ctx context.Context, plan *Plan, observer Observer) (Result, error) {
		return e.runCluster(ctx, plan, known, site, draft, observer)
	}
	return plan, nil
}

// planCurrentPool shows the pool whose turn it is, and so any doubt about its record.
func (e *Engine) planCurrentPool(ctx context.Context, plan *Plan, known Cluster, draft record.Record) error {
	if draft.PoolsDone == len(draft.Pools) {
		return nil
	}
	current, err := e.planTurn(ctx, known, draft)
	if err != nil || current == nil {
		return err
	}
	plan.Pools = []*Plan{current}
	plan.shareDoubt(current)
	return nil
}

// shareDoubt adds a pool's doubt to that of its cluster's plan.
func (p *Plan) shareDoubt(pool *Plan) {
	if pool.Doubt != "" {
		p.Doubt = strings.TrimPrefix(p.Doubt+"; "+pool.Pool.Name+": "+pool.Doubt, "; ")
	}
}
