package fleet

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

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
