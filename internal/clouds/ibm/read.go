package ibm

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/transport"
)

// A poll waits only so long for a cluster's bounds, and leaves a cluster that
// timed out or gave no way in alone for a while: each new try may write RBAC.
const (
	boundsTimeout = 5 * time.Second
	boundsRetry   = time.Minute
)

func (c *client) List(ctx context.Context, yield func(clouds.Listing)) error {
	return parallel.Each([]string{"/v2/vpc/getClusters?provider=" + vpc, "/v2/classic/getClusters"}, func(_ int, path string) error {
		var found []cluster
		if err := c.do(ctx, call{doing: "list IBM Cloud clusters", path: path}, &found); err != nil {
			return err
		}
		return parallel.Each(found, func(_ int, item cluster) error {
			if err := item.checkListed(); err != nil {
				return err
			}
			yield(c.listCluster(ctx, c.toCluster(ctx, item)))
			return nil
		})
	})
}

func (c *client) listCluster(ctx context.Context, cluster model.Cluster) clouds.Listing {
	listing := clouds.Listing{Cluster: cluster}
	var pools list[workerPool]
	listing.Err = c.get(ctx, "list the pools of", "/v2/getWorkerPools?", cluster, &pools)
	if listing.Err != nil {
		return listing
	}
	workers, workersErr := c.workers(ctx, cluster)
	var config autoscalerConfig
	var configErr error
	if slices.ContainsFunc(pools, func(p workerPool) bool { return p.AutoscaleEnabled }) {
		config, configErr = c.polledConfig(ctx, cluster)
	}
	for _, item := range pools {
		workersErr = cmp.Or(workersErr, checkWorkers(item, workers))
	}
	if workersErr != nil {
		workers = nil
	}
	for _, item := range pools {
		listing.Pools = append(listing.Pools, toPool(cluster, item, workers, config, configErr))
	}
	listing.Err = workersErr
	return listing
}

type failure struct {
	err error
	at  time.Time
}

func (c *client) polledConfig(ctx context.Context, cluster model.Cluster) (autoscalerConfig, error) {
	if last, failed := c.unreachable.Load(cluster.ID); failed && time.Since(last.(failure).at) < boundsRetry {
		return autoscalerConfig{}, last.(failure).err
	}
	limited, cancel := context.WithTimeout(ctx, boundsTimeout)
	defer cancel()
	config, err := c.readConfig(limited, cluster)
	if err != nil && ctx.Err() == nil && (limited.Err() != nil || transport.ClassOf(err) == transport.LoggedOut) {
		c.unreachable.Store(cluster.ID, failure{err: err, at: time.Now()})
	}
	return config, err
}

func (c *client) workers(ctx context.Context, cluster model.Cluster) ([]worker, error) {
	workers := list[worker]{}
	if err := c.get(ctx, "list the workers of", "/v2/getWorkers?showDeleted=false&", cluster, &workers); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(workers, func(w worker) bool { return w.Lifecycle.ActualState == "deleted" }), nil
}

func (c *client) ReadCluster(ctx context.Context, known model.Cluster) (model.Cluster, error) {
	var item cluster
	if err := c.get(ctx, "read cluster", "/v2/getCluster?", known, &item); err != nil {
		return model.Cluster{}, err
	}
	return c.toCluster(ctx, item), nil
}

func (c *client) getPool(ctx context.Context, known model.Pool) (workerPool, error) {
	var item workerPool
	path := "/v2/getWorkerPool?workerpool=" + url.QueryEscape(string(known.ID)) + "&"
	err := c.get(ctx, "read pool "+known.Name+" of", path, known.Cluster, &item)
	return item, cmp.Or(err, cloudkit.SameObject(string(known.ID), item.ID))
}

func (c *client) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	cluster, err := c.ReadCluster(ctx, known.Cluster)
	if err != nil {
		return model.Pool{}, err
	}
	config, configErr := c.readConfig(ctx, cluster)
	workers, err := c.workers(ctx, cluster)
	if err != nil {
		return model.Pool{}, err
	}
	item, err := c.getPool(ctx, known)
	if err = cmp.Or(err, checkWorkers(item, workers)); err != nil {
		return model.Pool{}, err
	}
	pool := toPool(cluster, item, workers, config, configErr)
	switch class := transport.ClassOf(configErr); {
	case configErr == nil:
		noteVerdict(&pool, item, config.verdict(pool))
	case !item.AutoscaleEnabled:
	case class == transport.Unavailable, class == transport.Throttled:
		return model.Pool{}, configErr
	default:
		pool.SizeDoubt = configErr.Error()
	}
	return pool, nil
}

// noteVerdict keeps the pool busy until the add-on has taken up its entry.
func noteVerdict(pool *model.Pool, item workerPool, verdict string) {
	switch {
	case strings.HasPrefix(verdict, "FAILED"):
		pool.State, pool.StateDetail = model.StateFailed, "the autoscaler refused the bounds: "+verdict
		pool.BoundsRefused = true
		pool.ReplaceBlocked = pool.StateDetail + "; fix its entry in kube-system/" + configMapName
	case verdict == "", item.AutoscaleEnabled != (pool.Autoscaling == model.On):
		pool.State, pool.StateDetail = model.StateBusy, "the autoscaler has not yet taken up the bounds"
	}
}
