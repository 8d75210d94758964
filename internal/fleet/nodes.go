package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

func (f *Fleet) connect(ctx context.Context, source *sourceState, cluster *clusterState) (*kube.Client, error) {
	f.mu.Lock()
	identity := cluster.cluster
	f.mu.Unlock()
	client, err := source.Clusters.Client(ctx, identity)
	f.update(cluster, func() {
		if err != nil {
			cluster.disconnect(err)
			return
		}
		if cluster.address != client.Address {
			cluster.address, cluster.verified = client.Address, false
		}
	})
	return client, err
}

// listNodes reads all of a cluster's nodes, and returns where a watch should begin.
func (f *Fleet) listNodes(ctx context.Context, source *sourceState, cluster *clusterState, scope Scope) (*kube.Client, string, error) {
	if err := source.listSlots.Acquire(ctx, 1); err != nil {
		return nil, "", err
	}
	defer source.listSlots.Release(1)
	client, err := f.connect(ctx, source, cluster)
	if err != nil {
		return nil, "", err
	}
	sample := f.sampleMachines(ctx, source, cluster, client)
	askedAt := time.Now()
	var nodes []model.Node
	var objects *inventory.Cluster
	var version string
	if scope.Inventory {
		nodes, objects, err = client.NodesAndInventory(ctx)
	}
	if !scope.Inventory || transport.ClassOf(err) == transport.Denied { // a login that may not list pods still has rows
		nodes, version, err = client.Nodes(ctx)
	}
	f.update(cluster, func() {
		cluster.inventory = objects
		if err != nil {
			cluster.disconnect(err)
			return
		}
		cluster.setNodes(client, nodes, askedAt)
		err = cluster.verifyIdentity(append(cluster.cloudPools(), sample...))
	})
	return client, version, err
}

// previewNodes counts the nodes of a cluster that has no other rows to show.
// Their metadata arrives several times sooner than the full list.
func (f *Fleet) previewNodes(ctx context.Context, source *sourceState, cluster *clusterState) {
	if source.Cloud != kube.Cloud || source.listSlots.Acquire(ctx, 1) != nil {
		return
	}
	defer source.listSlots.Release(1)
	client, err := f.connect(ctx, source, cluster)
	if err != nil {
		return
	}
	askedAt := time.Now()
	nodes, err := client.NodeMetadata(ctx)
	if err != nil {
		return // the full list comes next, and reports what is wrong
	}
	f.update(cluster, func() { cluster.preview, cluster.nodesAt = nodes, askedAt })
}

func (f *Fleet) readClusterOnce(ctx context.Context, source *sourceState, cluster *clusterState, scope Scope) {
	client, _, err := f.listNodes(ctx, source, cluster, scope)
	f.readExtras(ctx, cluster, nil)
	if err == nil && scope.Usage {
		_, _ = f.readUsage(ctx, cluster, client) // the rows show the error
	}
}

func (c *clusterState) setNodes(client *kube.Client, nodes []model.Node, readAt time.Time) {
	before, wasConnected := c.nodes, c.client != nil
	c.client, c.nodesErr, c.nodesAt, c.preview, c.wrongCluster = client, nil, readAt, nil, false
	c.nodes = make(map[string]*model.Node, len(nodes))
	for _, node := range nodes {
		c.nodes[node.Name] = new(withHistory(node, before[node.Name]))
	}
	if !wasConnected {
		c.connected.wake()
	}
}

// withHistory carries over whether the node has ever been seen ready. before is nil for a new node.
func withHistory(node model.Node, before *model.Node) model.Node {
	node.WasReady = node.Ready || (before != nil && before.WasReady && before.Created.Equal(node.Created))
	return node
}

// nodesByName gives pointers, since copying and sorting whole nodes was most of the cost of a snapshot.
func (c *clusterState) nodesByName() []*model.Node {
	nodes := slices.AppendSeq(make([]*model.Node, 0, len(c.nodes)), maps.Values(c.nodes))
	slices.SortFunc(nodes, byName)
	return nodes
}

func byName(a, b *model.Node) int { return strings.Compare(a.Name, b.Name) }

func copiesOf(nodes []*model.Node) []model.Node {
	copies := make([]model.Node, len(nodes))
	for i, node := range nodes {
		copies[i] = *node
	}
	return copies
}

// sampleMachines reads one pool in full, where a context has to be checked and the cloud's listing names no machine.
func (f *Fleet) sampleMachines(ctx context.Context, source *sourceState, cluster *clusterState, client *kube.Client) []model.Pool {
	f.mu.Lock()
	pools, verified := cluster.cloudPools(), cluster.verified
	f.mu.Unlock()
	reader, canRead := source.Client.(clouds.PoolReader)
	i := slices.IndexFunc(pools, func(pool model.Pool) bool { return pool.Desired.Or(0) > 0 })
	if verified || !client.MayLeadElsewhere || !canRead || i < 0 || pools[i].Machines != nil {
		return nil
	}
	pool, err := reader.ReadPool(ctx, pools[i])
	if err != nil {
		return nil // the context stays unproven
	}
	return []model.Pool{pool}
}

// verifyIdentity disconnects from a Kubernetes API whose Nodes are not the cloud's machines.
func (c *clusterState) verifyIdentity(pools []model.Pool) error {
	if c.verified || c.nodes == nil || len(pools) == 0 {
		return nil
	}
	verified, err := model.CheckClusterIdentity(pools, copiesOf(c.nodesByName()))
	c.verified = verified
	if err != nil {
		c.disconnect(err)
	}
	return err
}

// disconnect forgets what the cluster said, and ends its watch. Its records
// stay, since a freeze outlasts an outage, unless they are another cluster's.
func (c *clusterState) disconnect(err error) {
	c.wrongCluster = c.wrongCluster || errors.Is(err, model.ErrWrongCluster)
	records := maps.Clone(c.extras.records)
	for key, shared := range records {
		shared.Driven = false
		records[key] = shared
	}
	if c.wrongCluster {
		records = nil
	}
	c.client, c.nodes, c.preview, c.nodesErr, c.extras = nil, nil, nil, err, extras{records: records}
	if c.endWatch != nil {
		c.endWatch(err)
	}
}
