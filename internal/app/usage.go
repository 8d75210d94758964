package app

import (
	"context"
	"fmt"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/model"
)

// PollInFull is Poll with the cost of each Terraform finding and, if usage is set, every pool's requests.
func (a *App) PollInFull(ctx context.Context, usage bool) *fleet.Snapshot {
	return a.poll(ctx, fleet.Scope{Costs: true, Usage: usage})
}

// WithCosts adds to each finding that shrinks a pool of the last poll what that would do to the pods.
func (a *App) WithCosts(ctx context.Context, findings []model.Finding) []model.Finding {
	return a.fleet.CostsOf(ctx, a.latest.Load().Clusters, findings).Added(findings)
}

// ShowUsage says which clusters are on screen.
func (a *App) ShowUsage(onScreen []fleet.ClusterKey) { a.fleet.ShowUsage(onScreen) }

// PodsOn lists the pods on one of a pool's nodes.
func (a *App) PodsOn(ctx context.Context, pool model.Pool, node string) ([]model.NodePod, error) {
	client, err := a.source(pool.Source).Clusters.Client(ctx, pool.Cluster)
	if err != nil {
		return nil, err
	}
	return client.PodsOn(ctx, node)
}

// PoolsFor says what each of a cluster's pools could do for the pending pods of one pod's workload, and how many those are.
func (a *App) PoolsFor(ctx context.Context, cluster *fleet.Cluster, pod model.PendingPod) (map[model.PoolID]model.Growth, int, error) {
	objects, err := a.inventoryOf(ctx, cluster.Source, cluster.Cluster)
	if err != nil {
		return nil, 0, err
	}
	pods := forecast.PendingWith(objects, pod.Namespace, pod.Name)
	if pods == nil {
		return nil, 0, fmt.Errorf("pod %s/%s is no longer pending", pod.Namespace, pod.Name)
	}
	whole, growths := forecast.New(objects, forecast.Pool{}), map[model.PoolID]model.Growth{}
	for _, row := range cluster.Rows {
		growths[row.ID] = whole.For(a.source(cluster.Source).ForecastPool(row)).Growth(pods)
	}
	return growths, len(pods), nil
}
