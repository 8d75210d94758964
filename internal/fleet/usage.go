package fleet

import (
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// offScreenTime is how long a cluster's pods are still followed after it was last on screen.
	offScreenTime = 30 * time.Second
	// Where pods cannot be watched, at most one part in so many of the time goes into listing them.
	listShare = 20
)

// ClusterKey names a cluster.
type ClusterKey struct {
	Source string
	ID     model.ClusterID
}

// ClusterKeyOf names a pool's cluster.
func ClusterKeyOf(pool *model.Pool) ClusterKey { return ClusterKey{pool.Source, pool.Cluster.ID} }

// usage is what is known of the pods that run in a cluster.
type usage struct {
	// byNode is nil until they have been read.
	byNode map[string]model.Resources
	err    error
}

// ShowUsage says which clusters are on screen. Only their running pods are read. Call it every few seconds.
func (f *Fleet) ShowUsage(onScreen []ClusterKey) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	for _, source := range f.sources {
		for _, key := range onScreen {
			cluster := source.clusters[key.ID]
			if key.Source != source.Name || cluster == nil {
				continue
			}
			if !cluster.onScreen(now) {
				cluster.cameOnScreen.wake()
			}
			cluster.shownAt = now
		}
	}
}

func (c *clusterState) onScreen(now time.Time) bool { return now.Sub(c.shownAt) < offScreenTime }

// usageClient returns a cluster's client while its pods are wanted. That is only once its nodes are known.
func (f *Fleet) usageClient(cluster *clusterState) *kube.Client {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !cluster.onScreen(time.Now()) {
		return nil
	}
	return cluster.client
}

func (f *Fleet) keepUsageCurrent(ctx context.Context, cluster *clusterState) {
	for ctx.Err() == nil {
		shown, connected := cluster.cameOnScreen.next(), cluster.connected.next()
		if client := f.usageClient(cluster); client != nil {
			f.followUsage(ctx, cluster, client)
			continue
		}
		select {
		case <-ctx.Done():
		case <-shown:
		case <-connected:
		}
	}
}

// followUsage lists and watches the pods until the cluster leaves the screen or loses this client.
func (f *Fleet) followUsage(ctx context.Context, cluster *clusterState, client *kube.Client) {
	defer f.update(cluster, func() { cluster.usage = usage{} })
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for f.usageClient(cluster) == client && transport.Sleep(ctx, offScreenTime/6) == nil {
		}
	}()
	for pace := f.backoff(); ; {
		woken, began := f.refreshNow.next(), time.Now()
		requests, err := f.readUsage(ctx, cluster, client)
		if err == nil {
			pace.Reset()
		}
		pause := max(pace.NextBackOff(), listShare*time.Since(began))
		for resumable := err == nil; resumable; {
			watched := time.Now()
			resumable, err = client.WatchRequests(ctx, requests, func() { f.setUsage(cluster, usage{byNode: requests.ByNode()}) })
			resumable = resumable && time.Since(watched) >= healthyWatch
		}
		if !f.wait(ctx, max(pause-time.Since(began), minPause, transport.RetryAfterOf(err)), woken) {
			return
		}
	}
}

func (f *Fleet) readUsage(ctx context.Context, cluster *clusterState, client *kube.Client) (*kube.Requests, error) {
	requests, err := client.Requests(ctx)
	if err != nil {
		f.setUsage(cluster, usage{err: err})
		return nil, err
	}
	f.setUsage(cluster, usage{byNode: requests.ByNode()})
	return requests, nil
}

func (f *Fleet) setUsage(cluster *clusterState, read usage) {
	f.update(cluster, func() { cluster.usage = read })
}

// addUsage gives a row and its nodes their requests. The nodes must be the row's own copies.
func (c *clusterState) addUsage(row *model.Row) {
	read := c.usage.byNode != nil && row.Nodes != nil
	row.Usage, row.UsageError = model.Usage{Read: read}, textOf(c.usage.err)
	if !read {
		return
	}
	for i := range row.Nodes {
		node := &row.Nodes[i]
		node.Usage.Requested, node.Usage.Read = c.usage.byNode[node.Name], true
		if !row.Parks(*node) {
			row.Usage.Allocatable = row.Usage.Allocatable.Plus(node.Usage.Allocatable)
			row.Usage.Requested = row.Usage.Requested.Plus(node.Usage.Requested)
		}
	}
}
