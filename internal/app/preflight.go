package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

// Preflight runs the checks of an upgrade alone.
func (a *App) Preflight(ctx context.Context, request upgrade.Request) (*upgrade.Plan, error) {
	if subject := request.Subject(); subject.Cloud == kube.Cloud && subject.Karpenter == nil {
		return a.preflightWithoutCloud(ctx, request)
	}
	engine, err := a.engineFor(ctx, request, ToRead)
	if err != nil {
		return nil, err
	}
	return engine.Preflight(ctx, request)
}

// preflightWithoutCloud runs the checks for which a kubeconfig is enough, and lists the others as not checked.
func (a *App) preflightWithoutCloud(ctx context.Context, request upgrade.Request) (*upgrade.Plan, error) {
	subject, target := request.Subject(), request.Target.Version
	if request.Cluster != nil && target == "" {
		return nil, errors.New("a cluster is upgraded to a version, with --to")
	}
	snapshot := a.poll(ctx, fleet.Scope{Source: subject.Source, Cluster: subject.Cluster.ID})
	cluster := snapshot.ClusterOf(&model.Row{Pool: subject})
	if cluster == nil {
		return nil, &SilentError{subject.Ref + " is no longer listed"}
	}
	client, err := a.clientOf(ctx, cluster)
	if err != nil {
		return nil, err
	}
	objects, err := request.Inventories.Read(ctx, client)
	checkPool := func(row *model.Row, controlPlane model.Version) *upgrade.Plan {
		roll, _ := rollOf(row)
		played := preflight.Forecast{Err: err}
		if err == nil {
			played.Forecast = forecast.New(objects, forecast.PoolOf(row.Pool, row.Nodes, false)).Roll(roll, request.Headroom)
		}
		plan := upgrade.PlanOfChecks(request, row.Pool, preflight.WithoutCloud(row.Pool, row.Nodes, target, controlPlane, played, roll))
		if err == nil {
			plan.Forecast = &played.Forecast
		}
		return plan
	}
	if request.Cluster == nil {
		for _, row := range cluster.Rows {
			if row.ID == subject.ID {
				return checkPool(row, cluster.Version), nil
			}
		}
		return nil, fmt.Errorf("%s no longer has nodes", subject.Ref)
	}
	controlPlane := preflight.ControlPlane{Cluster: cluster.Cluster, Target: target}
	controlPlane.RemovedAPIs, controlPlane.RemovedAPIsErr = client.RemovedAPIs(ctx, target)
	plan := upgrade.PlanOfChecks(request, subject, controlPlane.WithoutCloud())
	plan.OfCluster = true
	for _, row := range cluster.Rows {
		plan.Pools = append(plan.Pools, checkPool(row, target))
	}
	return plan, nil
}
