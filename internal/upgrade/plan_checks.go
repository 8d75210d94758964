package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

var (
	errNoCluster = errors.New("the cluster does not answer")
	errNoNodes   = errors.New("the pool's Nodes were not found")
)

// checkPool reads what the checks of an upgrade need, and puts their results and the
// target into the plan. It returns the ids of the machines to replace.
func (e *Engine) checkPool(ctx context.Context, plan *Plan, state poolState, options poolOptions) ([]string, error) {
	pool, nodes := state.seen.Pool, state.seen.Nodes
	if err := e.checkTarget(ctx, plan, plan.request.Target, options.controlPlane); err != nil {
		return nil, err
	}
	facts := preflight.Pool{Pool: pool, Can: plan.Can, Nodes: nodes, ClusterErr: state.clusterErr}
	if len(plan.Failed()) == 0 {
		progress, err := e.progressOf(ctx, pool, plan.Target)
		if err != nil {
			return nil, err
		}
		lagging := slices.ContainsFunc(nodes, func(n model.Node) bool { return n.Version.Behind(plan.Target.Version) })
		if progress.Reached && !lagging && !pool.State.InFlight() && !errors.Is(state.clusterErr, model.ErrWrongCluster) {
			plan.Nothing = fmt.Sprintf("%s is on %s already", plan.Ref, plan.Target)
			return nil, nil
		}
		facts.Outdated = progress.Outdated
	}
	if last := plan.basis.view.Last; last.Open() && last.Phase != model.PhaseFrozen {
		facts.OpenRun = describeRecord(last)
	}
	inventories := cmp.Or(options.inventories, plan.request.Inventories, &Inventories{})
	facts.Forecast, facts.Handover = forecastRoll(ctx, plan, state, inventories), readHandover(ctx, state.client)
	facts.Terraform = withShrinkCosts(ctx, plan, state, inventories, e.terraform().Verdict(pool))
	plan.addChecks(facts.Checks()...)
	plan.addChecks(e.Cloud.Preflight(ctx, pool, clouds.PoolUpgrade{
		Target: plan.Target, Hold: pool.CurrentSize() + plan.request.Headroom,
		AllowGrowth: plan.request.AllowGrowth, ControlPlane: options.controlPlane,
	})...)
	return facts.Outdated, nil
}

// checkTarget resolves what was asked for into the plan's Target. controlPlane is
// the version that the control plane moves to first, if it does.
func (e *Engine) checkTarget(ctx context.Context, plan *Plan, asked model.Target, controlPlane model.Version) error {
	pool := plan.Pool
	switch {
	case asked.IsZero() || !record.ValidTarget(asked):
		return errors.New("the target must be a version such as 1.31.4, an image or a launch template version")
	case asked.Image != "" && !plan.Can.Images:
		return fmt.Errorf("%s cannot be given a node image by itself; upgrade it with --to VERSION", pool.Ref)
	case asked.TemplateVersion != "" && !plan.Can.Templates:
		return fmt.Errorf("%s has no launch template to change; upgrade it with --to VERSION", pool.Ref)
	}
	targets, err := e.targetsOf(ctx, pool)
	if err != nil {
		return err
	}
	plan.Target = asked
	if asked.Version != "" {
		offered := targets.Including(asked.Version).Pool
		version, checks := preflight.PoolVersion(asked.Version, pool, offered, cmp.Or(controlPlane, pool.Cluster.Version), plan.Can)
		plan.Target.Version = version
		plan.addChecks(checks...)
		return nil
	}
	if asked.Image == model.LatestImage {
		plan.Target.Image = cmp.Or(targets.Image, asked.Image)
	}
	plan.addChecks(model.Passed(model.CheckVersionUnavailable, fmt.Sprintf("the Kubernetes version stays at %s", pool.Version)))
	return nil
}

func readHandover(ctx context.Context, client *kube.Client) preflight.Handover {
	if client == nil {
		return preflight.Handover{Err: errNoCluster}
	}
	missing, err := client.MissingForHandover(ctx)
	return preflight.Handover{Missing: missing, Err: err}
}

// checkControlPlane puts the control plane's checks, its target and its write into the plan.
func (e *Engine) checkControlPlane(ctx context.Context, plan *Plan, state clusterState, asked model.Version) error {
	if len(state.pools) == 0 {
		return fmt.Errorf("%s has no pool that the cloud manages, so upgrade it with the cloud's own tools", plan.Ref)
	}
	targets, err := e.targetsOf(ctx, state.pools[0])
	if err != nil {
		return err
	}
	cluster := state.seen.Pool.Cluster
	version, available := preflight.ControlPlaneVersion(asked, cluster.Version, targets.Including(asked).ControlPlane)
	plan.Target.Version, plan.After.Version = version, version
	plan.addChecks(available)
	if len(plan.Failed()) > 0 || (version == cluster.Version && cluster.State != model.StateFailed && cluster.State != model.StateUnknown) {
		return nil
	}
	facts := preflight.ControlPlane{Cluster: cluster, Target: version, ClusterErr: state.clusterErr, RemovedAPIsErr: state.clusterErr}
	if state.client != nil {
		facts.RemovedAPIs, facts.RemovedAPIsErr = state.client.RemovedAPIs(ctx, version)
	}
	if controlPlanes, supported := e.Cloud.(clouds.ControlPlanes); supported {
		facts.CloudChecks = controlPlanes.PreflightControlPlane(ctx, cluster, state.pools, version)
	}
	plan.addChecks(facts.Checks()...)
	plan.warnf("The control plane goes first, and cannot be stopped or rolled back.")
	why, write := machine.ControlPlaneWrite(plan.Target)
	if _, err := plan.expect(e.Cloud, state.seen.Pool, why, write); err != nil && len(plan.Failed()) == 0 {
		return err
	}
	return nil
}
