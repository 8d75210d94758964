package app

import (
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// DefaultWatch is how long a watch waits for a roll to begin.
const DefaultWatch = 10 * time.Minute

// ClusterOf names a cluster and the cloud's pools in it, for a request.
func ClusterOf(cluster *fleet.Cluster) *subject.Cluster {
	named := &subject.Cluster{
		Cluster: cluster.Cluster, Source: cluster.Source, Cloud: cluster.Cloud, Ref: cluster.Ref, ListError: cluster.ListError,
	}
	for _, row := range cluster.Rows[:cluster.CloudPools] {
		named.Pools = append(named.Pools, row.Pool)
	}
	return named
}

// Plan reads the request's pool or cluster again, and plans the request.
func (a *App) Plan(ctx context.Context, request upgrade.Request) (*upgrade.Plan, error) {
	engine, err := a.engineFor(ctx, request, Use(!request.DryRun && request.Action != upgrade.ActionWatch))
	if err != nil {
		return nil, err
	}
	return engine.Plan(ctx, request)
}

// ReadPool reads a pool again. Unlike UpgradeTargets, it works while the cloud's list of versions does not.
func (a *App) ReadPool(ctx context.Context, pool model.Pool) (model.Pool, error) {
	engine, err := a.engineFor(ctx, upgrade.Request{Pool: pool}, ToRead)
	if err != nil {
		return model.Pool{}, err
	}
	return engine.ReadPool(ctx, pool)
}

// UpgradeTargets reads a pool again, and what it can be upgraded to.
func (a *App) UpgradeTargets(ctx context.Context, pool model.Pool) (model.Pool, clouds.UpgradeTargets, error) {
	engine, err := a.engineFor(ctx, upgrade.Request{Pool: pool}, ToRead)
	if err != nil {
		return model.Pool{}, clouds.UpgradeTargets{}, err
	}
	return engine.UpgradeTargets(ctx, pool)
}

// Execute runs a plan to its end.
func (a *App) Execute(
	ctx context.Context, plan *upgrade.Plan, approval upgrade.Approval, observer progress.Observer,
) (upgrade.Result, error) {
	return a.engine(plan.Pool.Source).Start(ctx, plan, approval, observer).Wait()
}
