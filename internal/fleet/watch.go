package fleet

import (
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// A watch that lasted healthyWatch was working. One that ends sooner without an event was cut.
	healthyWatch = 30 * time.Second
	// minPause keeps a server that ends every request at once from being flooded.
	minPause = time.Second
)

// keepNodesCurrent lists the nodes and then watches them, until ctx ends. While
// watches fail it lists at the refresh interval, and tries a watch less and less often.
func (f *Fleet) keepNodesCurrent(ctx context.Context, source *sourceState, cluster *clusterState) {
	f.previewNodes(ctx, source, cluster)
	listBackoff, watchBackoff := f.backoff(), f.backoff()
	var nextWatch time.Time
	for {
		woken := f.refreshNow.next()
		client, version, err := f.listNodes(ctx, source, cluster, Scope{})
		if err == nil {
			listBackoff.Reset()
		}
		listedAt := time.Now()
		pause := max(listBackoff.NextBackOff(), transport.RetryAfterOf(err))
		if err == nil && !listedAt.Before(nextWatch) {
			err = f.watchNodes(ctx, cluster, client, version)
			lasted := time.Since(listedAt)
			if lasted >= healthyWatch {
				watchBackoff.Reset()
			}
			nextWatch = listedAt.Add(watchBackoff.NextBackOff())
			pause = max(pause-lasted, minPause, transport.RetryAfterOf(err))
		}
		if !f.wait(ctx, pause, woken) {
			return
		}
	}
}

// watchNodes follows each change after version, and returns when the nodes must be listed again.
func (f *Fleet) watchNodes(ctx context.Context, cluster *clusterState, client *kube.Client, version string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for {
		began := time.Now()
		if !f.beginWatch(cluster, client, cancel) {
			return nil
		}
		next, err := client.WatchNodes(ctx, version, func(node model.Node, gone bool) { f.nodeChanged(cluster, node, gone) })
		f.update(cluster, func() { cluster.watchBegan = time.Time{} })
		wasCut := next == version && time.Since(began) < healthyWatch
		if err != nil || next == "" || wasCut {
			return err
		}
		version = next
		if err := transport.Sleep(ctx, minPause-time.Since(began)); err != nil {
			return err
		}
	}
}

// beginWatch reports false if the cluster was disconnected since its nodes were listed.
func (f *Fleet) beginWatch(cluster *clusterState, client *kube.Client, end context.CancelCauseFunc) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if cluster.client != client {
		return false
	}
	cluster.watchBegan, cluster.endWatch = time.Now(), end
	return true
}

// noteWatchAlive dates the nodes now, if a watch is known to have been answered and is still open.
func (c *clusterState) noteWatchAlive(now time.Time) {
	if !c.watchBegan.IsZero() && now.Sub(c.watchBegan) > kube.WatchAnswerTimeout {
		c.nodesAt = now
	}
}

func (f *Fleet) nodeChanged(cluster *clusterState, node model.Node, gone bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before, known := cluster.nodes[node.Name]
	node = withHistory(node, before)
	switch {
	case cluster.nodes == nil, known && !gone && *before == node:
		return // most events are heartbeats, which change nothing that we show
	case gone:
		delete(cluster.nodes, node.Name)
	default:
		cluster.nodes[node.Name] = new(node)
	}
	cluster.dirty = true
	f.signal()
}
