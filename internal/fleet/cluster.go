package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
)

// clusterState is all that is known of one cluster. The fleet's lock guards it.
type clusterState struct {
	cloud     model.Cloud
	connector *kube.Connector
	cluster   model.Cluster
	pools     []listedPool
	readAt    time.Time
	listErr   error
	// listings counts the cloud's answers, each of which adds a point to the trends.
	listings  int
	lifecycle lifecycleState

	// client is set while the Kubernetes API answers; nodes is nil when it does not.
	client    *kube.Client
	address   string
	nodes     map[string]*model.Node
	nodesAt   time.Time
	nodesErr  error
	extras    extras
	inventory *inventory.Cluster

	// preview holds the nodes' metadata until the first full list arrives.
	preview []model.Node
	// verified means that a Node at this address matched one of the cloud's machines.
	// wrongCluster means that the last list showed another cluster's Nodes.
	verified, wrongCluster bool

	stop context.CancelFunc
	// watchBegan is zero while no watch is open.
	watchBegan time.Time
	endWatch   context.CancelCauseFunc
	// connected wakes the reader of the extras.
	connected broadcast

	usage usage
	// shownAt is when the cluster was last on screen.
	shownAt      time.Time
	cameOnScreen broadcast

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
	pending       []model.PendingPod
	autoscalerErr error
	pendingErr    error
	pendingIndex  *pendingIndex
	autoscaler    *model.AutoscalerStatus
	records       map[record.Key]store.Shared
	recordsErr    error
	nodePools     []model.Pool
	// blockers are those seen at two polls in a row; suspects were seen at the last.
	blockers, suspects []model.Blocker
}

// setPools replaces the pools with a listing. After a failed one, those that it
// lacks stay, marked stale.
func (c *clusterState) setPools(listing clouds.Listing, now time.Time) {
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
	c.noteWatchAlive(now)
	_ = c.verifyIdentity(c.cloudPools()) // the rows show the error
}

func (c *clusterState) cloudPools() []model.Pool {
	pools := make([]model.Pool, len(c.pools))
	for i, listed := range c.pools {
		pools[i] = listed.Pool
	}
	return pools
}
