package upgrade

import (
	"context"
	"fmt"
	"sync"

	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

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
