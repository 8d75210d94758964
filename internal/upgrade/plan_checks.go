package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// checkPool reads what the checks of an upgrade need, and puts their results and the target into the plan.
func (p *planner) checkPool(ctx context.Context) error {
	if err := p.checkTarget(ctx, p.request.Target); err != nil {
		return err
	}
	if len(p.Failed()) == 0 {
		reached, progress, err := p.state.Reached(ctx, p.Target)
		if err != nil {
			return err
		}
		if reached && !errors.Is(p.state.ClusterErr, model.ErrWrongCluster) {
			p.Nothing = fmt.Sprintf("%s is on %s already", p.Ref, p.Target)
			return nil
		}
		p.state.Progress = progress
	}
	facts := p.readFacts(ctx)
	p.addChecks(facts.Checks()...)
	p.checkRecordAndCloud(ctx, facts)
	return nil
}

// checkRecordAndCloud keeps an upgrade from ending a freeze that is not the operator's to end, and from starting
// where it could not see one. It then adds the cloud's own checks.
func (p *planner) checkRecordAndCloud(ctx context.Context, facts preflight.Pool) {
	last := p.state.View.Last
	if last.IsManualFreeze() && (p.isOneOfMany() || last.BegunBy() != p.engine.Operator) {
		p.addChecks(preflight.Frozen(p.Ref, operation.Describe(last), p.request.InRollout))
	}
	p.checkRecordsAreRead()
	p.addChecks(p.state.Subject.Preflight(ctx, p.Pool, clouds.PoolUpgrade{
		Target: p.Target, Hold: p.Pool.CurrentSize() + p.request.Headroom,
		AllowGrowth: p.request.AllowGrowth, ControlPlane: p.options.controlPlane,
		PodsPerNode: facts.Forecast.MovedPods / max(facts.Forecast.Nodes, 1),
	})...)
}

// isOneOfMany means that the pool is part of a cluster's run or a rollout, and nobody has asked for it by name.
func (p *planner) isOneOfMany() bool {
	return p.options.parent != "" || p.options.controlPlane != "" || p.request.InRollout
}

func (p *Plan) checkRecordsAreRead() {
	isReported := func(check model.Check) bool {
		return check.ID == model.CheckClusterUnreachable && check.Status != model.CheckPassed
	}
	if !slices.ContainsFunc(p.Checks, isReported) {
		p.addChecks(preflight.Records(p.state.View.Unreachable)...)
	}
}

// readFacts reads what the checks that every pool shares go by.
func (p *planner) readFacts(ctx context.Context) preflight.Pool {
	state := p.state
	facts := preflight.Pool{Pool: p.Pool, Can: p.Can, Nodes: state.Nodes, ClusterErr: state.ClusterErr, Outdated: state.Progress.Outdated}
	if last := state.View.Last; last.Open() && last.Phase != model.PhaseFrozen {
		facts.OpenRun = operation.Describe(last)
	}
	wasAborted := state.View.Last != nil && state.View.Last.Outcome == record.Aborted
	facts.LiftsAbort = wasAborted && p.Pool.StateDetail == model.RolloutPaused && !p.isOneOfMany()
	inventories := cmp.Or(p.request.Inventories, &subject.Inventories{})
	facts.Forecast = p.forecastRoll(ctx, inventories)
	facts.Handover = p.readHandover(ctx)
	facts.Terraform = p.withShrinkCosts(ctx, inventories, p.engine.terraform().Verdict(p.Pool))
	return facts
}

// checkTarget resolves what was asked for into the plan's Target.
func (p *planner) checkTarget(ctx context.Context, asked model.Target) error {
	pool := p.Pool
	switch {
	case asked.IsZero() || !record.ValidTarget(asked):
		return errors.New("the target must be a version such as 1.31.4, an image or a launch template version")
	case asked.Image != "" && !p.Can.Images:
		return fmt.Errorf("%s cannot be given a node image by itself; upgrade it with --to VERSION", pool.Ref)
	case asked.MachineTemplate != "" && !p.Can.MachineTemplates:
		return fmt.Errorf("%s takes no machine template: only a MachineDeployment without a ClusterClass does", pool.Ref)
	case asked.TemplateVersion != "" && !p.Can.Templates:
		return fmt.Errorf("%s has no launch template to change; upgrade it with --to VERSION", pool.Ref)
	}
	targets, err := p.state.Subject.ReadTargets(ctx, pool)
	if err != nil {
		return err
	}
	p.Target = asked

	if asked.Version != "" {
		offered := targets.Including(asked.Version).Pool
		version, checks := preflight.PoolVersion(asked.Version, pool, offered, cmp.Or(p.options.controlPlane, pool.Cluster.Version), p.Can)
		p.Target.Version = version
		p.addChecks(checks...)
		return nil
	}
	if asked.Image == model.LatestImage {
		p.Target.Image = cmp.Or(targets.Image, asked.Image)
	}
	p.addChecks(model.Passed(model.CheckVersionUnavailable, fmt.Sprintf("the Kubernetes version stays at %s", pool.Version)))
	return nil
}

func (p *Plan) readHandover(ctx context.Context) preflight.Handover {
	client, err := p.state.Stores().Connect(ctx)
	if err != nil {
		return preflight.Handover{Err: subject.ErrNoCluster}
	}
	missing, err := client.MissingForHandover(ctx)
	return preflight.Handover{Missing: missing, Err: err}
}

// checkControlPlane puts the control plane's checks, its target and its write into the plan.
func (p *planner) checkControlPlane(ctx context.Context, state subject.ClusterState, asked model.Version) error {
	if len(state.Pools) == 0 && len(state.NodePools.Guarded)+len(state.NodePools.Watched) == 0 {
		refusal := p.Ref + " has no pool that the cloud manages, so upgrade it with the cloud's own tools"
		return errors.New(strings.TrimSuffix(refusal+"; "+state.NodePools.Unguarded, "; "))
	}
	anyPool := state.Pool // in EKS Auto Mode, all pools are NodePools
	if len(state.Pools) > 0 {
		anyPool = state.Pools[0]
	}
	targets, err := state.Subject.ReadTargets(ctx, anyPool)
	if err != nil {
		return err
	}
	cluster := state.Pool.Cluster
	version, available := preflight.ControlPlaneVersion(asked, cluster.Version, targets.Including(asked).ControlPlane)
	p.Target.Version, p.After.Version = version, version
	p.addChecks(available)
	if len(p.Failed()) == 0 {
		p.addChecks(preflight.FinalVersion(p.request.FinalVersion, version, targets.Catalog)...)
	}
	if len(p.Failed()) > 0 || (version == cluster.Version && cluster.State != model.StateFailed && cluster.State != model.StateUnknown) {
		return nil
	}
	facts := preflight.ControlPlane{
		Cluster: cluster, Target: version, ClusterErr: state.ClusterErr, RemovedAPIsErr: state.ClusterErr, Unguarded: state.WhyUnguarded(),
	}
	if state.Client != nil {
		facts.RemovedAPIs, facts.RemovedAPIsErr = state.Client.RemovedAPIs(ctx, version)
	}
	if controlPlanes, supported := p.engine.Cloud.(clouds.ControlPlanes); supported {
		facts.CloudChecks = controlPlanes.PreflightControlPlane(ctx, cluster, state.Pools, version)
	}
	p.addChecks(facts.Checks()...)
	p.checkRecordsAreRead()
	p.movesControlPlane = true
	p.warnf("The control plane's upgrade cannot be stopped.")
	previewed, err := operation.Preview(state.Subject, operation.ControlPlane{}, p.clusterDraft(), state.Observation)
	p.Writes = append(p.Writes, previewed.Writes...)
	if len(p.Failed()) > 0 {
		return nil
	}
	return err
}

// forecastRoll puts the forecast of an upgrade into its plan.
func (p *Plan) forecastRoll(ctx context.Context, shared *subject.Inventories) preflight.Forecast {
	forecaster, err := p.state.Forecaster(ctx, shared)
	if err != nil {
		return preflight.Forecast{Err: err}
	}
	p.Forecast = new(forecaster.Roll(p.Can.Roll, p.request.Headroom))
	facts := preflight.Forecast{Forecast: *p.Forecast}
	if p.request.AllowGrowth {
		facts.Growth = p.Pool.Max.Or(0) - p.Pool.CurrentSize()
	}
	return facts
}

// withShrinkCosts adds to each finding that shrinks the pool what that would cost.
func (p *Plan) withShrinkCosts(ctx context.Context, shared *subject.Inventories, verdict model.Verdict) model.Verdict {
	verdict.Findings = slices.Clone(verdict.Findings)
	for i, finding := range verdict.Findings {
		if !finding.Shrinks {
			continue
		}
		if forecaster, err := p.state.Forecaster(ctx, shared); err == nil {
			verdict.Findings[i] = finding.WithCost(forecaster.CostOf(finding))
		}
	}
	return verdict
}

// readAddons lets a login that may not see them go on, with the check left undone.
func (p *planner) readAddons(ctx context.Context) (preflight.Addons, error) {
	installed, err := p.engine.Source().ReadAddons(ctx, p.Pool.Cluster)
	if transport.ClassOf(err) == transport.Denied {
		return preflight.Addons{Denied: err}, nil
	}
	return preflight.Addons{Installed: installed, Policy: p.request.Addons}, err
}

// checkAddons plans the add-ons of a cluster's upgrade, and checks those that its owners have installed.
func (p *planner) checkAddons(ctx context.Context, state subject.ClusterState) error {
	addons, err := p.readAddons(ctx)
	if err != nil {
		return err
	}
	addons.Updates = addon.Plan(addons.Installed, p.Pool.Version, p.Target.Version, p.request.Addons)
	if p.movesControlPlane && state.Client != nil {
		found, err := state.Client.SelfManagedAddons(ctx)
		p.addChecks(addons.SelfManaged(found, err, p.Target.Version)...)
	}
	if p.request.ControlPlaneOnly {
		p.addChecks(addons.Checks(p.Target.Version)...)
		return nil
	}
	return p.planAddons(addons, p.Target.Version)
}

// planAddons puts the updates into the draft, and their checks into the plan. Their writes go around the control plane's.
func (p *planner) planAddons(addons preflight.Addons, kubernetes model.Version) error {
	p.addChecks(addons.Checks(kubernetes)...)
	p.draft.Addons = addons.Updates
	p.Addons = addon.Changes(addons.Installed, addons.Updates)
	var first []operation.PlannedWrite
	for i, update := range addons.Updates {
		step, seen := p.draft, p.state.Observation
		step.Phase, step.AddonsDone = model.PhaseAddon, i
		seen.Progress = clouds.Progress{State: clouds.RollIdle, AimedElsewhere: string(update.From)}
		previewed, err := operation.Preview(p.state.Subject, operation.ControlPlane{}, step, seen)
		if err != nil {
			return err
		}
		if update.When == addon.BeforeControlPlane || (p.Target.Rollback && update.When == addon.AfterPools) {
			first = append(first, previewed.Writes...)
		} else {
			p.Writes = append(p.Writes, previewed.Writes...)
		}
	}
	p.Writes = append(first, p.Writes...)
	for _, line := range p.engine.terraform().PinnedAddons(p.Pool, addon.After(addons.Installed, addons.Updates)) {
		p.warnf("The next Terraform apply would undo an add-on's update. Change %s", line)
		p.draft.AddNote("the next Terraform apply would undo an add-on's update: " + line)
	}
	return nil
}
