package fleet

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// A lifecycle changes rarely, so it is read again after lifecycleAge, or after lifecycleRetry if the read failed.
	lifecycleAge   = time.Hour
	lifecycleRetry = 2 * time.Minute
	addonsAge      = 10 * time.Minute
	// lifecyclesAtOnce keeps these reads from crowding out a source's polls.
	lifecyclesAtOnce = 2
)

// lifecycleState is a cluster's lifecycle, which holds only for the version that it was read at.
type lifecycleState struct {
	model.Lifecycle
	addons  ClusterAddons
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
	var addonsErr error
	read.addons, addonsErr = readAddons(ctx, source.Client, cluster)
	read.err = cmp.Or(read.err, addonsErr)
	// An add-on that is behind may be updated at any moment.
	if len(addon.Behind(read.addons.Installed)) > 0 {
		read.due = time.Now().Add(addonsAge)
	}
	if read.err != nil {
		read.due = time.Now().Add(lifecycleRetry)
	}
	// A version's dates outlast an outage, and so must the alert that rests on them.
	if read.err != nil && read.EndOfSupport.IsZero() && last.version == cluster.Version {
		read.EndOfSupport, read.EndOfExtendedSupport = last.EndOfSupport, last.EndOfExtendedSupport
	}
	f.update(state, func() { state.lifecycle = read })
}

// ClusterAddons are those that a cloud manages and its users update.
type ClusterAddons struct {
	Installed []addon.Addon
	// AreKnown is false before the first read, and if the login may not see them.
	AreKnown bool
}

// Text names those that are behind, as tables show it.
func (a ClusterAddons) Text() string {
	if !a.AreKnown {
		return "?"
	}
	return cmp.Or(strings.Join(addon.Behind(a.Installed), ", "), "none")
}

func readAddons(ctx context.Context, source clouds.Source, cluster model.Cluster) (ClusterAddons, error) {
	cloud, hasAddons := source.(clouds.Addons)
	if !hasAddons {
		return ClusterAddons{AreKnown: true}, nil
	}
	installed, err := cloud.Addons(ctx, cluster)
	if err == nil {
		return ClusterAddons{Installed: installed, AreKnown: true}, nil
	}
	if transport.ClassOf(err) == transport.Denied {
		return ClusterAddons{}, nil // the policies of earlier releases lack the permission
	}
	return ClusterAddons{}, err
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
