// Package polled answers the checks of a rollout's plan from the poll that has just been made, and asks once for what the
// pools of one cluster share. That spares a rate limit. No run uses it: each step reads its pool again at its turn.
package polled

import (
	"context"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/parallel"
)

type cloud struct {
	clouds.Writer
	rowOf   func(model.PoolID) *model.Row
	targets parallel.Once[clouds.UpgradeTargets]
}

// Cloud wraps a cloud for the checks of one cluster. rowOf returns nil for a pool that the poll did not list.
func Cloud(direct clouds.Writer, rowOf func(model.PoolID) *model.Row) clouds.Writer {
	polled := &cloud{Writer: direct, rowOf: rowOf}
	controlPlanes, hasControlPlanes := direct.(clouds.ControlPlanes)
	if !hasControlPlanes {
		return polled
	}
	return struct {
		*cloud
		clouds.ControlPlanes
	}{polled, controlPlanes}
}

func (c *cloud) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	row := c.rowOf(known.ID)
	// Whatever is unusual is left to the read that a run would make.
	if row == nil || row.Stale || row.State != model.StateReady || row.Unwritable() != "" || c.Capabilities(row.Pool).ClientReplacesNodes {
		return c.Writer.ReadPool(ctx, known)
	}
	return row.Pool, nil
}

// UpgradeTargets depend only on a pool's version and its kind of image, within one cluster.
func (c *cloud) UpgradeTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	read := func() (clouds.UpgradeTargets, error) { return c.Writer.UpgradeTargets(ctx, pool) }
	return c.targets.Do(string(pool.Version)+" "+pool.ImageType, read)
}

// Progress need not ask whether a pool that is behind has reached its target.
func (c *cloud) Progress(ctx context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	if pool.Version.Behind(target.Version) && !c.Capabilities(pool).ClientReplacesNodes {
		return clouds.Progress{State: clouds.RollIdle}, nil
	}
	return c.Writer.Progress(ctx, pool, target)
}

// Addons implements clouds.Addons for any cloud.
func (c *cloud) Addons(ctx context.Context, cluster model.Cluster) ([]addon.Addon, error) {
	direct, hasAddons := c.Writer.(clouds.Addons)
	if !hasAddons {
		return nil, nil
	}
	return direct.Addons(ctx, cluster)
}
