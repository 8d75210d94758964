package rollout

import (
	"context"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// polledCloud answers a plan's checks from the poll that has just been made, and asks once for what the pools of one
// cluster share. That spares a rate limit. No run uses it: each step reads its pool again at its turn.
type polledCloud struct {
	clouds.Writer
	listed  fleetIndex
	source  string
	targets parallel.Once[clouds.UpgradeTargets]
}

// planningEngine returns an engine for the checks of one cluster.
func (r *Rollout) planningEngine(listed fleetIndex, source string) *upgrade.Engine {
	engine := r.Backend.Engine(source)
	if engine.Cloud == nil {
		return engine
	}
	polled := &polledCloud{Writer: engine.Cloud, listed: listed, source: source}
	controlPlanes, hasControlPlanes := engine.Cloud.(clouds.ControlPlanes)
	engine.Cloud = polled
	if hasControlPlanes {
		engine.Cloud = struct {
			*polledCloud
			clouds.ControlPlanes
		}{polled, controlPlanes}
	}
	return engine
}

func (c *polledCloud) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	row := c.listed.row(model.Pool{Source: c.source, ID: known.ID})
	// Whatever is unusual is left to the read that a run would make.
	if row == nil || row.Stale || row.State != model.StateReady || row.Unwritable() != "" || c.Capabilities(row.Pool).ClientReplacesNodes {
		return c.Writer.ReadPool(ctx, known)
	}
	return row.Pool, nil
}

// UpgradeTargets depend only on a pool's version and its kind of image, within one cluster.
func (c *polledCloud) UpgradeTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	read := func() (clouds.UpgradeTargets, error) { return c.Writer.UpgradeTargets(ctx, pool) }
	return c.targets.Do(string(pool.Version)+" "+pool.ImageType, read)
}

// Progress need not ask whether a pool that is behind has reached its target.
func (c *polledCloud) Progress(ctx context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	if pool.Version.Behind(target.Version) && !c.Capabilities(pool).ClientReplacesNodes {
		return clouds.Progress{State: clouds.RollIdle}, nil
	}
	return c.Writer.Progress(ctx, pool, target)
}
