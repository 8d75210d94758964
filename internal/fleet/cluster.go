package fleet

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

// clusterState is all that is known of one cluster. The fleet's lock guards it.
type clusterState struct {
	cluster model.Cluster
	pools   []listedPool
	readAt  time.Time
	listErr error
	// listings counts the cloud's answers, each of which adds a point to the trends.
	listings int

	// client is set while the Kubernetes API answers; nodes is nil when it does not.
	client   *kube.Client
	address  string
	nodes    map[string]model.Node
	nodesAt  time.Time
	nodesErr error
	extras   extras

	stop context.CancelFunc
	// rewatch ends the current watch, and connected wakes the reader of the extras.
	rewatch   context.CancelCauseFunc
	connected broadcast

	dirty  bool
	joined *Cluster
	memory map[model.PoolID]poolMemory
}

type listedPool struct {
	model.Pool
	readAt time.Time
	stale  bool
}

// extras is what is polled from a cluster, beside the watch of its nodes.
type extras struct {
	pending    []model.PendingPod
	pendingErr error
	autoscaler *model.AutoscalerStatus
	records    map[record.Key]record.Shared
	// blockers are those seen at two polls in a row; suspects were seen at the last.
	blockers, suspects []model.Blocker
}

// take replaces the pools with a listing. After a failed one, those that it
// lacks stay, marked stale.
func (c *clusterState) take(listing clouds.Listing, now time.Time) {
	pools := make([]listedPool, len(listing.Pools))
	for i, pool := range listing.Pools {
		pools[i] = listedPool{Pool: pool, readAt: now}
	}
	if listing.Err == nil {
		c.readAt = now
		c.listings++
	}
	for _, old := range c.pools {
		if listing.Err != nil && !slices.ContainsFunc(listing.Pools, func(p model.Pool) bool { return p.ID == old.ID }) {
			old.stale = true
			pools = append(pools, old)
		}
	}
	if listing.Err == nil || c.cluster.ID == "" {
		c.cluster = listing.Cluster
	}
	c.pools, c.listErr, c.dirty = pools, listing.Err, true
}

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

func (f *Fleet) keepReadingExtras(ctx context.Context, cluster *clusterState) {
	// Clusters connect together, so the first wait spreads them over the interval.
	for wait := rand.N(f.refresh); ctx.Err() == nil; {
		connected, woken := cluster.connected.next(), f.now.next()
		f.readExtras(ctx, cluster, false)
		select {
		case <-ctx.Done():
		case <-connected:
		case <-woken:
		case <-time.After(wait):
			wait = f.pace().NextBackOff()
		}
	}
}

// readExtras polls what is not watched. With once set there is no later poll
// to confirm a blocker.
func (f *Fleet) readExtras(ctx context.Context, cluster *clusterState, once bool) {
	f.mu.Lock()
	client, id, before, cordoned := cluster.client, cluster.cluster.ID, cluster.extras, cluster.cordonedInRolls()
	f.mu.Unlock()
	if client == nil {
		return
	}
	var read extras
	var autoscalerErr, recordsErr error
	var work sync.WaitGroup
	f.spawn(&work, func() { read.pending, read.pendingErr = client.PendingPods(ctx) })
	f.spawn(&work, func() { read.autoscaler, autoscalerErr = client.Autoscaler(ctx) })
	f.spawn(&work, func() { read.records, recordsErr = record.InCluster(ctx, client, id) })
	read.suspects, _ = client.StalledBy(ctx, cordoned) // a diagnosis that cannot be made is left out
	work.Wait()
	read.blockers = slices.DeleteFunc(slices.Clone(read.suspects), func(b model.Blocker) bool { return !once && !slices.Contains(before.suspects, b) })
	if recordsErr != nil {
		read.records = before.records
	}
	f.update(cluster, func() {
		if cluster.client != client {
			return
		}
		cluster.extras, cluster.nodesAt = read, time.Now()
		// A watch on a dead connection stays silent, so the polls speak for it.
		if silent(autoscalerErr) && silent(recordsErr) && cluster.rewatch != nil {
			cluster.lose(recordsErr)
			cluster.rewatch(recordsErr)
		}
	})
}

func silent(err error) bool {
	class := transport.ClassOf(err)
	return class == transport.Unavailable || class == transport.LoggedOut
}

// cordonedInRolls returns the cordoned nodes of the pools that are being rolled.
func (c *clusterState) cordonedInRolls() []model.Node {
	var rolling []model.Pool
	for _, pool := range c.pools {
		if pool.State == model.StateUpgrading || c.memory[pool.ID].watched {
			rolling = append(rolling, pool.Pool)
		}
	}
	if len(rolling) == 0 {
		return nil
	}
	members := model.MembersOf(rolling)
	var cordoned []model.Node
	for _, node := range c.nodes {
		if _, member := members.Of(node); member && node.Cordoned {
			cordoned = append(cordoned, node)
		}
	}
	slices.SortFunc(cordoned, func(a, b model.Node) int { return strings.Compare(a.Name, b.Name) })
	return cordoned
}
