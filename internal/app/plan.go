package app

import (
	"context"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// DefaultWatch is how long a watch waits for a roll to begin.
const DefaultWatch = 10 * time.Minute

// Intent is what an operator wants done. Pool and Cluster only name the subject.
type Intent struct {
	Action upgrade.Action
	Pool   model.Pool
	// Cluster, if set, is the subject in place of Pool.
	Cluster *fleet.Cluster
	Request upgrade.Request
	Scale   upgrade.ScaleRequest
	// DryRun means that the plan will only be shown, which read-only mode allows.
	DryRun bool
}

// Plan reads the subject afresh and plans the intent.
func (a *App) Plan(ctx context.Context, intent Intent) (*upgrade.Plan, error) {
	use := Use(!intent.DryRun && intent.Action != upgrade.ActionWatch)
	if intent.Cluster != nil {
		return a.planCluster(ctx, intent, use)
	}
	engine, err := a.Engine(ctx, intent.Pool, use)
	if err != nil {
		return nil, err
	}
	switch intent.Action {
	case upgrade.ActionUpgrade:
		return engine.PlanUpgrade(ctx, intent.Pool, intent.Request)
	case upgrade.ActionResume:
		return engine.PlanResume(ctx, intent.Pool, intent.Request)
	case upgrade.ActionAbort:
		return engine.PlanAbort(ctx, intent.Pool, intent.Request)
	case upgrade.ActionFreeze:
		return engine.PlanFreeze(ctx, intent.Pool, intent.Request)
	case upgrade.ActionThaw:
		return engine.PlanThaw(ctx, intent.Pool, intent.Request)
	case upgrade.ActionScale:
		return engine.PlanScale(ctx, intent.Pool, intent.Scale)
	}
	return engine.PlanWatch(intent.Pool, DefaultWatch), nil
}

func (a *App) planCluster(ctx context.Context, intent Intent, use Use) (*upgrade.Plan, error) {
	engine, cluster, err := a.ClusterEngine(ctx, intent.Cluster, use)
	if err != nil {
		return nil, err
	}
	switch intent.Action {
	case upgrade.ActionUpgrade:
		return engine.PlanCluster(ctx, cluster, intent.Request)
	case upgrade.ActionResume:
		return engine.PlanClusterResume(ctx, cluster, intent.Request)
	case upgrade.ActionAbort:
		return engine.PlanClusterAbort(ctx, cluster, intent.Request)
	}
	return nil, fmt.Errorf("%s takes a pool, not a cluster", intent.Action)
}
