package fleet

import (
	"context"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
)

func (f *Fleet) keepReadingExtras(ctx context.Context, cluster *clusterState) {
	// Clusters connect together, so the first wait spreads them over the interval.
	wait := rand.N(f.refresh)
	var pending kube.PendingFollower
	defer pending.Stop()
	for ctx.Err() == nil {
		connected, woken := cluster.connected.next(), f.refreshNow.next()
		f.readExtras(ctx, cluster, &pending)
		select {
		case <-ctx.Done():
		case <-connected:
		case <-woken:
		case <-time.After(wait):
			wait = f.backoff().NextBackOff()
		}
	}
}

// readExtras polls what is not watched. A blocker counts once two polls in a
// row have seen it, or at once if this is the only poll, which has no follower.
func (f *Fleet) readExtras(ctx context.Context, cluster *clusterState, follower *kube.PendingFollower) {
	onlyPoll := follower == nil
	f.mu.Lock()
	client, identity, pools, before := cluster.client, cluster.cluster, cluster.cloudPools(), cluster.extras
	f.mu.Unlock()
	if identity.Management != "" {
		before.records, before.recordsErr = f.readManagedRecords(ctx, cluster, identity)
	}
	if client == nil {
		follower.Stop()
		return
	}
	var read extras
	var autoscalerErr, recordsErr error
	var work sync.WaitGroup
	f.spawn(&work, func() {
		if onlyPoll {
			read.pending, read.pendingErr = client.PendingPods(ctx)
			return
		}
		read.pending, read.pendingErr = follower.Read(ctx, client)
	})
	f.spawn(&work, func() { read.autoscaler, autoscalerErr = client.Autoscaler(ctx) })
	// Without its NodePools, Karpenter's nodes still get the rows that any labelled nodes get.
	f.spawn(&work, func() { read.nodePools, _ = karpenter.List(ctx, client, identity, pools) })
	if identity.Management == "" {
		read.records, recordsErr = store.InCluster(ctx, client, identity.ID)
	}
	if recordsErr != nil || identity.Management != "" {
		read.records = before.records
	}
	read.recordsErr = recordsErr
	if identity.Management != "" {
		read.recordsErr = before.recordsErr
	}
	work.Wait()
	read.autoscalerErr = autoscalerErr
	for _, nodes := range f.drainingByPool(cluster, read) {
		found, _ := client.StalledBy(ctx, nodes) // a diagnosis that cannot be made is left out
		read.suspects = append(read.suspects, found...)
	}
	for _, suspect := range read.suspects {
		if onlyPoll || slices.Contains(before.suspects, suspect) {
			read.blockers = append(read.blockers, suspect)
		}
	}
	// A watch on a dead connection reports nothing, so the polls decide whether the cluster answers.
	var outage error
	if isOutage(autoscalerErr) && (isOutage(recordsErr) || identity.Management != "") && !onlyPoll {
		outage = autoscalerErr
	}
	f.setExtras(cluster, client, read, outage)
}

// setExtras builds no snapshot for a poll that found nothing new, which is most of them.
func (f *Fleet) setExtras(cluster *clusterState, readBy *kube.Client, read extras, outage error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if cluster.client != readBy {
		return
	}
	changed := outage != nil || !cluster.extras.equal(read)
	if changed {
		cluster.extras, cluster.dirty = read, true
		f.signal()
	}
	if outage != nil {
		cluster.disconnect(outage)
		return
	}
	cluster.noteWatchAlive(time.Now())
}

func (e extras) equal(other extras) bool {
	e.pendingIndex, other.pendingIndex = nil, nil
	return reflect.DeepEqual(e, other)
}

// readManagedRecords reads a cluster's records from its management cluster, whether or not the cluster itself answers.
func (f *Fleet) readManagedRecords(
	ctx context.Context, cluster *clusterState, identity model.Cluster,
) (map[record.Key]store.Shared, error) {
	var records map[record.Key]store.Shared
	client, err := cluster.connector.RecordsClient(ctx, identity)
	if err == nil {
		records, err = store.InCluster(ctx, client, identity.ID)
	}
	f.update(cluster, func() {
		if err == nil {
			cluster.extras.records = records
		}
		cluster.extras.recordsErr = err
		records = cluster.extras.records
	})
	return records, err
}

func isOutage(err error) bool {
	class := transport.ClassOf(err)
	return class == transport.Unavailable || class == transport.LoggedOut
}
