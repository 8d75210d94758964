package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	if err != nil {
		return nil, &SilentError{fmt.Sprintf("%s cannot be checked: %v", subject.Ref, err)}
	}
	checkPool := func(row *model.Row, controlPlane model.Version) *upgrade.Plan {
		roll, _ := rollOf(row)
		played := forecast.New(objects, forecast.PoolOf(row.Pool, row.Nodes, false)).Roll(roll, request.Headroom)
		checks := preflight.WithoutCloud(row.Pool, row.Nodes, target, controlPlane, preflight.Forecast{Forecast: played}, roll)
		plan := upgrade.PlanOfChecks(request, row.Pool, checks)
		plan.Forecast = &played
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

// IsPartial reports whether a preflight that has only a kubeconfig could not read all that it needs of the cluster.
func IsPartial(plan *upgrade.Plan) bool {
	if plan.Pool.Cloud != kube.Cloud || plan.Pool.Karpenter != nil {
		return false
	}
	isUnread := func(check model.Check) bool {
		return check.ID == model.CheckRemovedAPIs && check.Status == model.CheckNotChecked
	}
	return (plan.Forecast != nil && plan.Forecast.Partial()) || slices.ContainsFunc(plan.Checks, isUnread) ||
		slices.ContainsFunc(plan.Pools, IsPartial)
}
