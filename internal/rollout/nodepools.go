package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// NodePools are not fixed members: whichever a cluster has when a run's plan is made follow its control plane.

// allNodePoolsOf returns the NodePools of a member whose control plane is upgraded, as the last poll showed them.
func (f fleetIndex) allNodePoolsOf(member state.Cluster) []*model.Row {
	listed := f.cluster(member)
	if listed == nil || !member.ControlPlane {
		return nil
	}
	return listed.NodePools()
}

// nodePoolsOf leaves out those that the stage spares.
func (f fleetIndex) nodePoolsOf(stage spec.Stage, member state.Cluster) []*model.Row {
	return slices.DeleteFunc(f.allNodePoolsOf(member), func(row *model.Row) bool { return sparesNodePool(stage, row.Pool) })
}

func sparesNodePool(stage spec.Stage, pool model.Pool) bool {
	return isExcluded(stage, pool.Ref) || stage.Filter().Spares(&model.Row{Pool: pool})
}

// nodePoolRefs are those that a plan of the view names.
func (v *View) nodePoolRefs() (refs []string) {
	for _, cluster := range v.Snapshot.Clusters {
		for _, row := range cluster.NodePools() {
			refs = append(refs, row.Ref)
		}
	}
	return refs
}

// staysPaused is what becomes of a NodePool that a rollout spares. Without the pause it would follow its control plane.
func staysPaused(pool model.Pool) string {
	return fmt.Sprintf("%s is left out, so its drift stays paused until `%s`", pool.Name, record.SubjectOf(pool).Command("thaw"))
}

// readNodePools finds none in a cluster that the file accepts as unreachable, unless some were paused there.
func (w *worker) readNodePools(ctx context.Context, controlPlane subject.State) ([]sequence.Member, error) {
	pools, err := w.listNodePools(ctx, controlPlane)
	if err != nil && (controlPlane.ClusterErr != nil || controlPlane.View.Unreachable != nil) {
		if last := controlPlane.View.Last; last != nil && last.PausesDrift {
			return nil, transport.Errorf(transport.Unavailable, "drift may still be paused on its NodePools: %v", err)
		}
		return nil, nil
	}
	if err := cmp.Or(err, upgrade.RefuseUnnamed(pools, w.run.namedNodePools)); err != nil {
		return nil, err
	}
	members := sequence.NodePoolMembers(pools)
	for i, member := range members {
		pool := member.Subject
		members[i].Unfinished = true
		members[i].Spared = sparesNodePool(w.stage, pool) || w.run.state().IsSkipped(pool.Ref)
		if members[i].Spared && pool.DriftIsPaused() {
			w.notice(pool.Ref, staysPaused(pool))
		}
	}
	return members, nil
}

func (w *worker) listNodePools(ctx context.Context, controlPlane subject.State) ([]model.Pool, error) {
	if controlPlane.Client == nil {
		return nil, controlPlane.ClusterErr
	}
	found, err := w.engine.Source().ListNodePools(ctx, controlPlane.Client, *w.run.listed.named(w.cluster, nil))
	return slices.Concat(found.Guarded, found.Watched), err
}

func (w *worker) releaseNodePool(ctx context.Context, step sequence.Step) error {
	return w.advance(ctx, w.nodePoolTask(step.Subject), func(found subject.State) (model.Target, error) {
		if found.ClusterErr != nil {
			return model.Target{}, errors.Join(found.ClusterErr, subject.ErrTryAgain)
		}
		if !found.NodePoolIsDue(step.Target.Version) {
			return model.Target{}, nil
		}
		return step.Target, nil
	})
}

func (w *worker) watchNodePool(ctx context.Context, step sequence.Step) error {
	plan, err := w.engine.Plan(ctx, upgrade.Request{Action: upgrade.ActionWatch, Pool: step.Subject, Target: step.Target})
	if err == nil {
		_, err = w.engine.Start(ctx, plan, upgrade.Approval{}, w.observer(plan.Ref)).Wait()
	}
	if err == nil {
		return nil
	}
	return w.conclude(ctx, step.Subject.Ref, runFailed{error: err})
}

// nodePoolsLeftOut warns of those that a stage selects, in a cluster whose control plane it does not take.
func nodePoolsLeftOut(stage spec.Stage, cluster *fleet.Cluster, kept map[string]bool) (warnings []string) {
	why := "a NodePool follows its control plane, which this stage does not upgrade; if it is behind, use `" + model.Program + " upgrade`"
	if cluster.CloudPools == 0 {
		why = "its cluster has no pool of the cloud's, so it needs `" + model.Program + " upgrade --cluster`"
	}
	for _, row := range cluster.NodePools() {
		isSelected := kept[row.Ref] && (namesPool(stage, row.Ref) || spec.Matches(stage.Clusters, cluster.Ref))
		if isSelected && !isExcluded(stage, cluster.Ref, row.Ref) {
			warnings = append(warnings, fmt.Sprintf("%s is left out: %s", row.Ref, why))
		}
	}
	return warnings
}
