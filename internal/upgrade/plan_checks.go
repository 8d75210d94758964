package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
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
	var outdated []string
	if len(plan.Failed()) == 0 {
		progress, err := e.progressOf(ctx, pool, plan.Target)
		if err != nil {
			return nil, err
		}
		if isOnTarget(pool, nodes, progress, plan.Target) && !errors.Is(state.clusterErr, model.ErrWrongCluster) {
			plan.Nothing = fmt.Sprintf("%s is on %s already", plan.Ref, plan.Target)
			return nil, nil
		}
		outdated = progress.Outdated
	}
	facts := e.readPoolFacts(ctx, plan, state, options)
	facts.Outdated = outdated
	plan.addChecks(facts.Checks()...)
	e.checkRecord(plan, options)
	plan.addChecks(e.Cloud.Preflight(ctx, pool, plan.poolUpgrade(options, facts))...)
	return outdated, nil
}

// isOnTarget reports whether an upgrade would replace no node. nodes is nil if they are not known.
func isOnTarget(pool model.Pool, nodes []model.Node, progress clouds.Progress, target model.Target) bool {
	if slices.ContainsFunc(nodes, func(node model.Node) bool { return node.Version.Behind(target.Version) }) {
		return false
	}
	if progress.Reached && !pool.State.InFlight() {
		return true
	}
	// A cloud calls no pool done while it scales, though each node that comes will be on the pool's version.
	isScaling := pool.State.InFlight() || (pool.State == model.StateReady && pool.Live != pool.Desired)
	hasVersion := target == model.Target{Version: target.Version} && pool.Version.Matches(target.Version)
	isRolled := nodes != nil && progress.State != clouds.RollFailed && len(progress.Outdated) == 0 && !pool.Paused
	return isScaling && hasVersion && isRolled
}

// checkRecord keeps an upgrade from ending a freeze that is not the operator's to end, and from starting where it could not see one.
func (e *Engine) checkRecord(plan *Plan, options poolOptions) {
	last := plan.basis.view.Last
	isOneOfMany := options.parent != "" || options.controlPlane != "" || plan.request.InRollout
	if last.IsManualFreeze() && (isOneOfMany || last.BegunBy() != e.Operator) {
		plan.addChecks(preflight.Frozen(plan.Ref, describeRecord(last), plan.request.InRollout))
	}
	plan.checkRecordsAreRead()
}

func (p *Plan) checkRecordsAreRead() {
	isReported := func(check model.Check) bool {
		return check.ID == model.CheckClusterUnreachable && check.Status != model.CheckPassed
	}
	if !slices.ContainsFunc(p.Checks, isReported) {
		p.addChecks(preflight.Records(p.basis.view.Unreachable)...)
	}
}

// readPoolFacts reads what the checks that every pool shares go by.
func (e *Engine) readPoolFacts(ctx context.Context, plan *Plan, state poolState, options poolOptions) preflight.Pool {
	pool := state.seen.Pool
	facts := preflight.Pool{Pool: pool, Can: plan.Can, Nodes: state.seen.Nodes, ClusterErr: state.clusterErr}
	if last := plan.basis.view.Last; last.Open() && last.Phase != model.PhaseFrozen {
		facts.OpenRun = describeRecord(last)
	}
	inventories := cmp.Or(options.inventories, plan.request.Inventories, &Inventories{})
	facts.Forecast, facts.Handover = forecastRoll(ctx, plan, state, inventories), e.readHandover(ctx, state)
	facts.Terraform = withShrinkCosts(ctx, plan, state, inventories, e.terraform().Verdict(pool))
	return facts
}

func (p *Plan) poolUpgrade(options poolOptions, facts preflight.Pool) clouds.PoolUpgrade {
	return clouds.PoolUpgrade{
		Target: p.Target, Hold: p.Pool.CurrentSize() + p.request.Headroom,
		AllowGrowth: p.request.AllowGrowth, ControlPlane: options.controlPlane,
		PodsPerNode: facts.Forecast.MovedPods / max(facts.Forecast.Nodes, 1),
	}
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
	case asked.MachineTemplate != "" && !plan.Can.MachineTemplates:
		return fmt.Errorf("%s takes no machine template: only a MachineDeployment without a ClusterClass does", pool.Ref)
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

func (e *Engine) readHandover(ctx context.Context, state poolState) preflight.Handover {
	client, err := e.stores(state.basis).Connect(ctx)
	if err != nil {
		return preflight.Handover{Err: errNoCluster}
	}
	missing, err := client.MissingForHandover(ctx)
	return preflight.Handover{Missing: missing, Err: err}
}

// checkControlPlane puts the control plane's checks, its target and its write into the plan.
func (e *Engine) checkControlPlane(ctx context.Context, plan *Plan, state clusterState, asked model.Version) error {
	if len(state.pools) == 0 && len(state.nodePools.Guarded)+len(state.nodePools.Watched) == 0 {
		refusal := plan.Ref + " has no pool that the cloud manages, so upgrade it with the cloud's own tools"
		return errors.New(strings.TrimSuffix(refusal+"; "+state.nodePools.Unguarded, "; "))
	}
	anyPool := state.seen.Pool // in EKS Auto Mode, all pools are NodePools
	if len(state.pools) > 0 {
		anyPool = state.pools[0]
	}
	targets, err := e.targetsOf(ctx, anyPool)
	if err != nil {
		return err
	}
	cluster := state.seen.Pool.Cluster
	version, available := preflight.ControlPlaneVersion(asked, cluster.Version, targets.Including(asked).ControlPlane)
	plan.Target.Version, plan.After.Version = version, version
	plan.addChecks(available)
	if len(plan.Failed()) == 0 {
		plan.addChecks(preflight.FinalVersion(plan.request.FinalVersion, version, targets.Catalog)...)
	}
	if len(plan.Failed()) > 0 || (version == cluster.Version && cluster.State != model.StateFailed && cluster.State != model.StateUnknown) {
		return nil
	}
	facts := preflight.ControlPlane{Cluster: cluster, Target: version, ClusterErr: state.clusterErr, RemovedAPIsErr: state.clusterErr}
	facts.Unguarded = state.whyUnguarded()
	if state.client != nil {
		facts.RemovedAPIs, facts.RemovedAPIsErr = state.client.RemovedAPIs(ctx, version)
	}
	if controlPlanes, supported := e.Cloud.(clouds.ControlPlanes); supported {
		facts.CloudChecks = controlPlanes.PreflightControlPlane(ctx, cluster, state.pools, version)
	}
	plan.addChecks(facts.Checks()...)
	plan.checkRecordsAreRead()
	plan.warnf("The control plane goes first, and cannot be stopped or rolled back.")
	why, write := machine.ControlPlaneWrite(plan.Target)
	if _, err := plan.expect(e.Cloud, state.seen.Pool, why, write); err != nil && len(plan.Failed()) == 0 {
		return err
	}
	return nil
}

// Inventories lets plans that are made together read each cluster's objects once.
type Inventories struct {
	byClient sync.Map // *kube.Client to a func that returns the one read
}

// Read returns a cluster's objects. On a nil receiver it reads them anew.
func (i *Inventories) Read(ctx context.Context, client *kube.Client) (*inventory.Cluster, error) {
	read := func() (*inventory.Cluster, error) { return client.Inventory(ctx) }
	if i == nil {
		return read()
	}
	once, _ := i.byClient.LoadOrStore(client, sync.OnceValues(read))
	return once.(func() (*inventory.Cluster, error))()
}

func forecasterOf(ctx context.Context, plan *Plan, state poolState, shared *Inventories) (*forecast.Forecaster, error) {
	if state.client == nil {
		return nil, errNoCluster
	}
	if state.seen.Nodes == nil {
		return nil, errNoNodes
	}
	cluster, err := shared.Read(ctx, state.client)
	if err != nil {
		return nil, err
	}
	pool := forecast.PoolOf(plan.Pool, state.seen.Nodes, plan.Can.SizePerZone)
	forecaster := forecast.New(cluster, pool)
	if forecaster.Size() == 0 && len(pool.Nodes) > 0 {
		return nil, errNoNodes
	}
	return forecaster, nil
}

// forecastRoll puts the forecast of an upgrade into its plan.
func forecastRoll(ctx context.Context, plan *Plan, state poolState, shared *Inventories) preflight.Forecast {
	forecaster, err := forecasterOf(ctx, plan, state, shared)
	if err != nil {
		return preflight.Forecast{Err: err}
	}
	plan.Forecast = new(forecaster.Roll(plan.Can.Roll, plan.request.Headroom))
	facts := preflight.Forecast{Forecast: *plan.Forecast}
	if plan.request.AllowGrowth {
		facts.Growth = plan.Pool.Max.Or(0) - plan.Pool.CurrentSize()
	}
	if plan.Pool.Karpenter != nil {
		facts.Growth = plan.Pool.Max.Or(model.MostNodes) - plan.Pool.CurrentSize()
	}
	return facts
}

// forecastShrink puts the forecast of a smaller size, and its checks, into a plan.
func forecastShrink(ctx context.Context, plan *Plan, state poolState, size int) {
	forecaster, err := forecasterOf(ctx, plan, state, nil)
	if err != nil {
		plan.addChecks(preflight.Shrink(preflight.Forecast{Err: err})...)
		return
	}
	plan.Forecast = new(forecaster.Resize(size))
	plan.Forecast.SafeSize = model.Known(forecaster.SafeSize())
	plan.addChecks(preflight.Shrink(preflight.Forecast{Forecast: *plan.Forecast})...)
	if cost := plan.Forecast.ShrinkCost(plan.Pool.CurrentSize(), size); plan.Forecast.Pods(model.EffectStranded) > 0 {
		plan.warnf("%s. The smallest size that strands nothing is %s.", cost, plan.Forecast.SafeSize)
	}
}

// withShrinkCosts adds to each finding that shrinks the pool what that would cost.
func withShrinkCosts(ctx context.Context, plan *Plan, state poolState, shared *Inventories, verdict model.Verdict) model.Verdict {
	verdict.Findings = append([]model.Finding(nil), verdict.Findings...)
	for i, finding := range verdict.Findings {
		if !finding.Shrinks {
			continue
		}
		if forecaster, err := forecasterOf(ctx, plan, state, shared); err == nil {
			verdict.Findings[i] = finding.WithCost(forecaster.CostOf(finding))
		}
	}
	return verdict
}

// Nodes are those of the inspected pool, or an error if they are not known.
func (i Inspection) Nodes() ([]model.Node, error) {
	if i.ClusterErr != nil {
		return nil, fmt.Errorf("the cluster of %s cannot be read: %w", i.Pool.Ref, i.ClusterErr)
	}
	if i.nodes == nil {
		return nil, fmt.Errorf("%s: %w; check the kubeconfig context", i.Pool.Ref, errNoNodes)
	}
	return i.nodes, nil
}
