package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/karpenter"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// upgradeNodePools releases, one at a time, the NodePools that the control plane's upgrade has paused.
// They are not fixed members: whichever the cluster has by then follow its control plane.
func (w *worker) upgradeNodePools(ctx context.Context, level model.Version) error {
	var nodePools karpenter.Survey
	err := w.advance(ctx, w.cluster.Subject(), func(found upgrade.Inspection) (_ model.Target, err error) {
		nodePools, err = w.surveyNodePools(ctx, found)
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

// surveyNodePools finds none in a cluster that the file accepts as unreachable, unless some were paused there.
func (w *worker) surveyNodePools(ctx context.Context, found upgrade.Inspection) (karpenter.Survey, error) {
	nodePools, err := w.engine.NodePools(ctx, found, w.wholeCluster())
	isUnreachable := found.ClusterErr != nil || found.RecordErr != nil
	if err == nil || !isUnreachable {
		return nodePools, err
	}
	if found.Record != nil && found.Record.PausesDrift {
		return karpenter.Survey{}, transport.Errorf(transport.Unavailable, "drift may still be paused on its NodePools: %v", err)
	}
	return karpenter.Survey{}, nil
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
	return !isExcluded(w.stage, pool.Ref) && !w.stage.Filter().Spares(&model.Row{Pool: pool}) && !w.state().IsSkipped(pool.Ref)
}

// nodePoolsOf returns the NodePools that follow a member's control plane, as the last poll showed them.
func (f fleetIndex) nodePoolsOf(stage spec.Stage, member state.Cluster) (rows []*model.Row) {
	listed := f.cluster(member)
	if listed == nil || !member.ControlPlane {
		return nil
	}
	for _, row := range listed.Rows {
		if row.Karpenter != nil && !isExcluded(stage, row.Ref) && !stage.Filter().Spares(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// nodePoolsLeftOut warns of those that a stage selects, in a cluster whose control plane it does not take.
func nodePoolsLeftOut(stage spec.Stage, cluster *fleet.Cluster, kept map[string]bool) (warnings []string) {
	why := "a NodePool follows its control plane, which this stage does not upgrade"
	if cluster.CloudPools == 0 {
		why = "its cluster has no pool of the cloud's, so it needs `poolguard upgrade --cluster`"
	}
	for _, row := range cluster.Rows {
		isSelected := kept[row.Ref] && (namesPool(stage, row.Ref) || spec.Matches(stage.Clusters, cluster.Ref))
		if row.Karpenter != nil && isSelected && !isExcluded(stage, cluster.Ref, row.Ref) {
			warnings = append(warnings, fmt.Sprintf("%s is left out: %s", row.Ref, why))
		}
	}
	return warnings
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
