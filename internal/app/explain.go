package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/health/scaling"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
)

// FindInCluster returns a pool's row with all that its cluster says, and that cluster. It reads no other cluster unless it must.
func (a *App) FindInCluster(ctx context.Context, word string) (*fleet.Cluster, *model.Row, error) {
	return a.findInCluster(ctx, word, fleet.Scope{})
}

// FindWithInventory is FindInCluster for a caller that will need the cluster's pods.
func (a *App) FindWithInventory(ctx context.Context, word string) (*fleet.Cluster, *model.Row, error) {
	return a.findInCluster(ctx, word, fleet.Scope{Inventory: true})
}

func (a *App) findInCluster(ctx context.Context, word string, scope fleet.Scope) (*fleet.Cluster, *model.Row, error) {
	row, err := a.findRow(ctx, word, scope)
	if err != nil {
		return nil, nil, err
	}
	snapshot := a.latest.Load()
	if row.Nodes == nil && row.ClusterError == "" {
		scope.Source, scope.Cluster = row.Source, row.Cluster.ID
		snapshot = a.poll(ctx, scope)
	}
	cluster := snapshot.ClusterOf(row)
	if cluster != nil {
		for _, read := range cluster.Rows {
			if read.ID == row.ID {
				return cluster, read, nil
			}
		}
	}
	return nil, nil, &SilentError{row.Ref + " is no longer listed"}
}

func (a *App) clientOf(ctx context.Context, cluster *fleet.Cluster) (*kube.Client, error) {
	if !cluster.Answered {
		why := cmp.Or(cluster.Error, "it has not been read yet")
		return nil, &SilentError{fmt.Sprintf("cluster %s does not answer: %s", cluster.Ref, why)}
	}
	return a.source(cluster.Source).Clusters.Client(ctx, cluster.Cluster)
}

// Explain says why some of a cluster's pools do not shrink or grow. It writes nothing.
func (a *App) Explain(ctx context.Context, cluster *fleet.Cluster, rows ...*model.Row) ([]scaling.Explanation, error) {
	client, err := a.clientOf(ctx, cluster)
	if err != nil {
		return nil, err
	}
	source := a.source(cluster.Source)
	known := scaling.Cluster{Now: time.Now(), Version: cluster.Version, Status: cluster.Autoscaler, StatusErr: cluster.AutoscalerErr}
	logs := make([][]model.ActivityLog, len(rows))
	var work sync.WaitGroup
	work.Go(func() { readControllers(ctx, source, client, cluster, rows, &known) })
	work.Go(func() {
		_ = parallel.Each(rows, func(i int, row *model.Row) error { // each log has its own error
			// Only a pool that may want to grow is worth the cloud's calls, in a whole fleet.
			if len(rows) == 1 || len(row.Pending) > 0 || row.WhyNoMachine() != "" || row.Live.Below(row.Desired) {
				logs[i] = a.activityLogs(ctx, row, known.Now.Add(-scaling.FailureLife))
			}
			return nil
		})
	})
	known.Inventory, err = a.inventoryOf(ctx, cluster.Source, cluster.Cluster)
	work.Wait()
	if err != nil {
		return nil, &SilentError{fmt.Sprintf("cluster %s cannot be read: %v", cluster.Ref, err)}
	}
	for _, row := range cluster.Rows {
		known.Pools = append(known.Pools, scaling.Pool{Row: row, Forecast: source.ForecastPool(row)})
	}
	explainer, explanations := scaling.New(known), make([]scaling.Explanation, len(rows))
	for i, row := range rows {
		explanations[i] = explainer.Explain(scaling.Pool{Row: row, Forecast: source.ForecastPool(row)}, logs[i])
	}
	return explanations, nil
}

// readControllers reads the settings and events of whichever of the autoscaler and Karpenter the rows have.
func readControllers(
	ctx context.Context, source fleet.Source, client *kube.Client, cluster *fleet.Cluster, rows []*model.Row, into *scaling.Cluster,
) {
	isKarpenters := func(row *model.Row) bool { return row.Manager == model.Karpenter }
	if slices.ContainsFunc(rows, isKarpenters) {
		events, err := client.Events(ctx, "Node", "")
		into.EventsErr = err
		into.Consolidations, into.ConsolidationErr = karpenter.Consolidations(ctx, client, events)
	}
	if !slices.ContainsFunc(rows, func(row *model.Row) bool { return !isKarpenters(row) && row.Autoscaling != model.Off }) {
		return
	}
	into.Events, into.EventsErr = client.AutoscalerEvents(ctx)
	if cloud, setsItUp := source.Client.(clouds.Autoscalers); setsItUp {
		into.Config, into.ConfigErr = cloud.AutoscalerConfig(ctx, cluster.Cluster)
		return
	}
	into.Config, into.ConfigErr = client.AutoscalerConfig(ctx)
}

// activityLogs returns none for a pool that its cloud does not know, or keeps no log of.
func (a *App) activityLogs(ctx context.Context, row *model.Row, since time.Time) []model.ActivityLog {
	cloud, keepsLogs := a.source(row.Source).Client.(clouds.ActivityLogs)
	if !keepsLogs || row.Manager != "" {
		return nil
	}
	return cloud.ActivityLogs(ctx, row.Pool, since)
}
