package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

// ForecastRequest is the change to play: a resize if Desired is known, a drain of Nodes, a move Into a pool, and else a roll.
type ForecastRequest struct {
	Desired  model.Count
	Headroom int
	Nodes    []string
	Into     *model.Row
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
	if len(request.Nodes) > 0 {
		change := "a drain of " + strings.Join(request.Nodes, ", ")
		drain := forecast.Eviction{
			Change: change, Nodes: request.Nodes, Spares: request.Headroom, Provisions: roll.Provisions, KeepsNodes: true,
		}
		return forecaster.Evict(drain), nil
	}
	if request.Into != nil {
		return a.forecastMove(forecaster, row, request.Into)
	}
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

// forecastMove plays a migration with as many new nodes as help, and gives that number as its Headroom.
func (a *App) forecastMove(from *forecast.Forecaster, old, into *model.Row) (model.Forecast, error) {
	if old.Ref == into.Ref || path.Dir(old.Ref) != path.Dir(into.Ref) {
		return model.Forecast{}, fmt.Errorf("pods cannot move into %s; name another pool of the same cluster", into.Ref)
	}
	if len(into.Nodes) == 0 {
		return model.Forecast{}, fmt.Errorf("%s has no node, so what its nodes can hold is not known; give it one first", into.Ref)
	}
	move := forecast.Eviction{Change: "a move into " + into.Ref, Into: from.For(a.source(into.Source).ForecastPool(into)), KeepsNodes: true}
	for _, node := range old.Nodes {
		move.Nodes = append(move.Nodes, node.Name)
	}
	move.Spares = from.Evict(move).Headroom
	played := from.Evict(move)
	played.Headroom = move.Spares
	return played, nil
}

// ZoneLoss is the forecast of a zone's outage. MoreNodes counts, by a pool's ref, the nodes that would make up for it.
type ZoneLoss struct {
	model.Forecast
	MoreNodes map[string]int `json:"moreNodes"`
	// BeyondMaximum names those of these pools that cannot grow so far, even with their lost nodes gone.
	BeyondMaximum []string `json:"beyondMaximum,omitempty"`
}

// ForecastZoneLoss plays the loss of every node in one zone of a cluster. It returns the cluster's ref too.
func (a *App) ForecastZoneLoss(ctx context.Context, word, zone string) (string, ZoneLoss, error) {
	found, _, err := a.Poll(ctx).FindCluster(word)
	if err != nil {
		return "", ZoneLoss{}, err
	}
	cluster, err := a.inventoryOf(ctx, found.Source, found.Cluster)
	if err != nil || !found.Answered {
		return "", ZoneLoss{}, &SilentError{fmt.Sprintf("there is no forecast for %s: %v", found.Ref, cmp.Or(err, errors.New(found.Error)))}
	}
	whole := forecast.New(cluster, forecast.Pool{})
	var pools []*forecast.Forecaster
	var zones []string
	for _, row := range found.Rows {
		pools = append(pools, whole.For(a.source(row.Source).ForecastPool(row)))
		for _, node := range row.Nodes {
			zones = append(zones, node.Zone)
		}
	}
	zones = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(zones))), func(name string) bool { return name == "" })
	if !slices.Contains(zones, zone) {
		return "", ZoneLoss{}, fmt.Errorf("%s has no node in zone %q; its zones are: %s",
			found.Ref, zone, cmp.Or(strings.Join(zones, ", "), "none"))
	}
	played := forecast.LoseZone(pools, zone)
	loss := ZoneLoss{Forecast: played.Forecast, MoreNodes: map[string]int{}}
	for i, more := range played.MoreNodes {
		if more == 0 {
			continue
		}
		row := found.Rows[i]
		loss.MoreNodes[row.Ref] = more
		left := slices.DeleteFunc(slices.Clone(row.Nodes), func(node model.Node) bool { return node.Zone == zone })
		if row.Max.Below(model.Known(len(left) + more)) {
			loss.BeyondMaximum = append(loss.BeyondMaximum, row.Ref)
		}
	}
	return found.Ref, loss, nil
}
