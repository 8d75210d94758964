package fleet

import (
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// A lifecycle changes rarely, so it is read again after lifecycleAge, or after lifecycleRetry if the read failed.
	lifecycleAge   = time.Hour
	lifecycleRetry = 2 * time.Minute
	// lifecyclesAtOnce keeps these reads from crowding out a source's polls.
	lifecyclesAtOnce = 2
)

// lifecycleState is a cluster's lifecycle, which holds only for the version that it was read at.
type lifecycleState struct {
	model.Lifecycle
	version model.Version
	err     error
	due     time.Time
}

func (f *Fleet) keepReadingLifecycle(ctx context.Context, source *sourceState, cluster *clusterState) {
	for ctx.Err() == nil {
		woken := f.refreshNow.next()
		f.readLifecycle(transport.Unhurried(ctx), source, cluster)
		f.wait(ctx, f.refresh, woken)
	}
}

// readLifecycle does nothing while the last read still holds.
func (f *Fleet) readLifecycle(ctx context.Context, source *sourceState, state *clusterState) {
	cloud, tells := source.Client.(clouds.Lifecycles)
	f.mu.Lock()
	cluster, last := state.cluster, state.lifecycle
	f.mu.Unlock()
	if !tells || (last.version == cluster.Version && time.Now().Before(last.due)) {
		return
	}
	if err := source.lifecycleSlots.Acquire(ctx, 1); err != nil {
		return
	}
	defer source.lifecycleSlots.Release(1)
	read := lifecycleState{version: cluster.Version, due: time.Now().Add(lifecycleAge)}
	read.Lifecycle, read.err = cloud.Lifecycle(ctx, cluster)
	if read.err != nil {
		read.due = time.Now().Add(lifecycleRetry)
	}
	// A version's dates outlast an outage, and so must the alert that rests on them.
	if read.err != nil && read.EndOfSupport.IsZero() && last.version == cluster.Version {
		read.EndOfSupport, read.EndOfExtendedSupport = last.EndOfSupport, last.EndOfExtendedSupport
	}
	f.update(state, func() { state.lifecycle = read })
}

// PoolsBehind returns the pools whose version is older than the control plane's.
func (c *Cluster) PoolsBehind() (behind []*model.Row) {
	for _, row := range c.Rows {
		if row.Version.Behind(c.Version) {
			behind = append(behind, row)
		}
	}
	return behind
}

// BehindCount is unknown where a version is, or where pools may be missing.
func (c *Cluster) BehindCount() model.Count {
	if !c.Version.Valid() || c.ListError != "" {
		return model.Count{}
	}
	return model.Known(len(c.PoolsBehind()))
}
