package subject

import (
	"context"

	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/parallel"
)

// Inventories lets plans that are made together read each cluster's objects once.
type Inventories struct {
	byAddress parallel.Once[*inventory.Cluster]
}

// Read returns a cluster's objects. On a nil receiver it reads them anew.
func (i *Inventories) Read(ctx context.Context, client *kube.Client) (*inventory.Cluster, error) {
	read := func() (*inventory.Cluster, error) { return client.Inventory(ctx) }
	if i == nil {
		return read()
	}
	return i.byAddress.Do(client.Address, read)
}

// Forecaster plays changes on the pool as it was read. shared may be nil.
func (s State) Forecaster(ctx context.Context, shared *Inventories) (*forecast.Forecaster, error) {
	if s.Client == nil {
		return nil, ErrNoCluster
	}
	if s.Nodes == nil {
		return nil, ErrNoNodes
	}
	cluster, err := shared.Read(ctx, s.Client)
	if err != nil {
		return nil, err
	}
	pool := forecast.PoolOf(s.Pool, s.Nodes, s.Subject.Capabilities(s.Pool).SizePerZone)
	forecaster := forecast.New(cluster, pool)
	if forecaster.Size() == 0 && len(pool.Nodes) > 0 {
		return nil, ErrNoNodes
	}
	return forecaster, nil
}
