package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/karpenter"
	"github.com/poolguard/poolguard/internal/model"
)

// ForecastRequest is the change to play: a resize if Desired is known, and else a roll.
type ForecastRequest struct {
	Desired  model.Count
	Headroom int
}

// FindRow is FindPool for a caller that reads only, and also wants the pool's nodes.
func (a *App) FindRow(ctx context.Context, word string) (*model.Row, error) {
	row, err := a.findRow(ctx, word, fleet.Scope{Inventory: true})
	if err != nil || row.Nodes != nil {
		return row, err
	}
	engine := a.engine(row.Source)
	if engine.Cloud == nil {
		return nil, &SilentError{fmt.Sprintf("the cluster of %s does not answer: %s", row.Ref, row.ClusterError)}
	}
	found, err := engine.Inspect(ctx, row.Pool)
	if err != nil {
		return nil, err
	}
	nodes, err := found.KnownNodes()
	if err != nil {
		return nil, &SilentError{err.Error()}
	}
	return &model.Row{Pool: found.Pool, Nodes: nodes}, nil
}

// Forecast plays a change on a pool whose nodes are known. It writes nothing.
func (a *App) Forecast(ctx context.Context, row *model.Row, request ForecastRequest) (model.Forecast, error) {
	if row.Karpenter != nil && request.Headroom > 0 {
		return model.Forecast{}, fmt.Errorf("%s cannot be given headroom: Karpenter launches each replacement first", row.Ref)
	}
	cluster, err := a.inventoryOf(ctx, row.Source, row.Cluster)
	if err != nil {
		return model.Forecast{}, &SilentError{fmt.Sprintf("there is no forecast for %s: %v", row.Ref, err)}
	}
	forecaster := forecast.New(cluster, a.source(row.Source).ForecastPool(row))
	roll, known := rollOf(row)
	played := forecaster.Roll(roll, request.Headroom)
	if !known {
		played.Change += " (assumed, since the pool's cloud is not known)"
	}
	if row.Karpenter != nil && row.Karpenter.OwnerBlocksDrift {
		played.Change += " (once its own budget, which now allows no drift, is removed)"
	}
	if size, resizes := request.Desired.Get(); resizes {
		headroom := played.Headroom
		played = forecaster.Resize(size)
		played.Headroom = headroom
	}
	played.SafeSize = model.Known(forecaster.SafeSize())
	return played, nil
}

// inventoryOf reads a cluster's objects, unless this command's poll has.
func (a *App) inventoryOf(ctx context.Context, source string, cluster model.Cluster) (*inventory.Cluster, error) {
	if snapshot := a.latest.Load(); snapshot != nil {
		polled := snapshot.ClusterOf(&model.Row{Pool: model.Pool{Source: source, Cluster: cluster}})
		if polled != nil && polled.Inventory != nil {
			return polled.Inventory, nil
		}
	}
	client, err := a.source(source).Clusters.Client(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return client.Inventory(ctx)
}

// rollOf says how a pool's nodes are replaced. For one that is known only from a
// kubeconfig, that is the default of the cloud whose label its nodes carry.
func rollOf(row *model.Row) (roll model.Roll, known bool) {
	if row.Karpenter != nil {
		return karpenter.Roll(row.Pool), true
	}
	cloud := row.Cloud
	if row.ReadOnly != "" && len(row.Nodes) > 0 {
		cloud = model.Cloud(row.Nodes[0].Manager)
	}
	i := slices.IndexFunc(Providers, func(p clouds.Provider) bool { return p.Cloud == cloud })
	if i < 0 {
		return model.Roll{Surge: 1, AtOnce: 1}, false
	}
	return Providers[i].Roll(row.Pool), true
}
