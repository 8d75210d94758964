package fleet

import (
	"context"
	"maps"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

func (f *Fleet) identity(cluster *clusterState) model.Cluster {
	f.mu.Lock()
	defer f.mu.Unlock()
	return cluster.cluster
}

// listNodes connects and lists, a bounded number of clusters at a time.
func (f *Fleet) listNodes(ctx context.Context, source *sourceState, cluster *clusterState) (client *kube.Client, version string, err error) {
	select {
	case source.turns <- struct{}{}:
		defer func() { <-source.turns }()
	case <-ctx.Done():
		return nil, "", ctx.Err()
	}
	var nodes []model.Node
	if client, err = source.Clusters.Client(ctx, f.identity(cluster)); err == nil {
		nodes, version, err = client.Nodes(ctx)
	}
	f.update(cluster, func() {
		if client != nil {
			cluster.address = client.Address
		}
		if err != nil {
			cluster.lose(err)
			return
		}
		before := cluster.nodes
		cluster.client, cluster.nodesErr, cluster.nodesAt = client, nil, time.Now()
		cluster.nodes = make(map[string]model.Node, len(nodes))
		for _, node := range nodes {
			cluster.nodes[node.Name] = remembered(node, before[node.Name])
		}
	})
	return client, version, err
}

func remembered(node, before model.Node) model.Node {
	node.WasReady = node.Ready || (before.WasReady && before.Created.Equal(node.Created))
	return node
}

// lose forgets what the cluster said, but for its records: a freeze outlasts an outage.
func (c *clusterState) lose(err error) {
	records := maps.Clone(c.extras.records)
	for key, shared := range records {
		shared.Driven = false
		records[key] = shared
	}
	c.client, c.nodes, c.nodesErr, c.extras = nil, nil, err, extras{records: records}
}

func (f *Fleet) readClusterOnce(ctx context.Context, source *sourceState, cluster *clusterState) {
	if _, _, err := f.listNodes(ctx, source, cluster); err == nil {
		f.readExtras(ctx, cluster, true)
	}
}

// watchNodes lists the nodes and then follows each change, until ctx ends.
func (f *Fleet) watchNodes(ctx context.Context, source *sourceState, cluster *clusterState) {
	pace := f.pace()
	for {
		woken := f.now.next()
		client, version, err := f.listNodes(ctx, source, cluster)
		if err == nil {
			pace.Reset()
			cluster.connected.wake()
			if err = f.follow(ctx, cluster, client, version); err == nil || transport.ClassOf(err) != transport.Denied {
				// The next list tells an outage from a watch that merely broke.
				woken = after(time.Second)
			}
		}
		if !f.wait(ctx, max(pace.NextBackOff(), transport.RetryAfterOf(err)), woken) {
			return
		}
	}
}

func after(d time.Duration) <-chan struct{} {
	done := make(chan struct{})
	time.AfterFunc(d, func() { close(done) })
	return done
}

func (f *Fleet) follow(ctx context.Context, cluster *clusterState, client *kube.Client, version string) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	f.mu.Lock()
	cluster.rewatch = cancel
	f.mu.Unlock()
	for version != "" && err == nil {
		began := time.Now()
		version, err = client.WatchNodes(ctx, version, func(node model.Node, gone bool) { f.nodeChanged(cluster, node, gone) })
		if err == nil {
			err = transport.Sleep(ctx, time.Second-time.Since(began))
		}
	}
	return err
}

func (f *Fleet) nodeChanged(cluster *clusterState, node model.Node, gone bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before, known := cluster.nodes[node.Name]
	node = remembered(node, before)
	switch {
	case cluster.nodes == nil, known && !gone && before == node:
		return // most events are heartbeats, which change nothing that we show
	case gone:
		delete(cluster.nodes, node.Name)
	default:
		cluster.nodes[node.Name] = node
	}
	cluster.dirty = true
	f.signal()
}
