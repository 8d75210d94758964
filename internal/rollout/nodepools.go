package rollout

import (
	"context"
	"errors"

	"github.com/poolguard/poolguard/internal/karpenter"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// upgradeNodePools releases, one at a time, the NodePools that the control plane's upgrade has paused.
// They are not fixed members: whichever the cluster has by then follow its control plane.
func (w *worker) upgradeNodePools(ctx context.Context, level model.Version) error {
	var nodePools karpenter.Survey
	err := w.advance(ctx, w.cluster.Subject(), func(found upgrade.Inspection) (_ model.Target, err error) {
		if found.ClusterErr == nil {
			nodePools, err = w.engine.NodePools(ctx, found, w.wholeCluster())
		}
		return model.Target{}, err
	})
	if err != nil {
		return err
	}
	for _, pool := range nodePools.Guarded {
		if err := w.upgradeNodePool(ctx, pool, level); err != nil {
			return err
		}
	}
	for _, pool := range nodePools.Watched {
		if !w.takesNodePool(pool) {
			continue
		}
		if err := w.engine.FollowNodePool(ctx, pool, level, w.observer(pool.Ref)); err != nil {
			return w.conclude(ctx, pool, runFailed{err})
		}
	}
	return nil
}

func (w *worker) upgradeNodePool(ctx context.Context, pool model.Pool, level model.Version) error {
	if !w.takesNodePool(pool) {
		if pool.Karpenter.Blocks.Drift {
			const message = "it is left out, so its drift stays paused until a thaw"
			w.emit(Event{Kind: EventNotice, Stage: w.stage.Name, Ref: pool.Ref, Message: message})
		}
		return nil
	}
	return w.advance(ctx, pool, func(found upgrade.Inspection) (model.Target, error) {
		if found.ClusterErr != nil {
			return model.Target{}, errors.Join(found.ClusterErr, upgrade.ErrTryAgain)
		}
		if !found.NodePoolIsDue(level) {
			return model.Target{}, nil
		}
		return model.Target{Version: level}, nil
	})
}

func (w *worker) takesNodePool(pool model.Pool) bool {
	return !isExcluded(w.stage, pool.Ref) && !w.state().IsSkipped(pool.Ref)
}

// wholeCluster has all of the cloud's pools, members or not, since their names decide those of the NodePools.
func (w *worker) wholeCluster() upgrade.Cluster {
	cluster := upgrade.Cluster{Cluster: w.cluster.Identity, Source: w.cluster.Source, Cloud: w.cluster.Cloud, Ref: w.cluster.Ref}
	listed := w.listed.cluster(w.cluster)
	for _, row := range listed.Rows[:listed.CloudPools] {
		cluster.Pools = append(cluster.Pools, row.Pool)
	}
	return cluster
}
