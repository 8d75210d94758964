package operation

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// ControlPlane makes the writes of a cluster's run that are not to its pools: the control plane's, and each add-on's.
type ControlPlane struct{}

// Step implements Operation.
func (ControlPlane) Step(s *machine.Step) machine.Action {
	r, cluster := s.Record, s.Pool.Cluster
	if update, isUpdating := r.PresentAddon(); isUpdating {
		return updateAddon(s, update)
	}
	if controlPlaneFailed(s) {
		r.PendingWrite = nil
		return s.Fail("the control plane's %s failed: %s", r.Target.Noun(), cmp.Or(cluster.FailedUpgrade.Message, cluster.DescribeState()))
	}
	if cluster.State.InFlight() {
		return s.WaitForOperation("the control plane")
	}
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action
	}
	switch {
	case cluster.RunsOn(r.Target):
		r.RollsBackControlPlane = false
		return s.Enter(model.PhasePools)
	case cluster.State == model.StateUnknown:
		return machine.WaitFor(fmt.Sprintf("the control plane to leave state %q, which poolguard does not know", cluster.StateDetail))
	}
	why := "upgrade the control plane to "
	if r.Target.Rollback {
		why = "roll the control plane back to "
	}
	action := s.Write(why+r.Target.String(), model.Write{Kind: model.WriteControlPlane, Target: r.Target})
	if action.Write != nil {
		r.PreviousRoll = cluster.FailedUpgrade.ID
	}
	return action
}

// controlPlaneFailed reports whether our own request ended in a failure, and not one before it.
func controlPlaneFailed(s *machine.Step) bool {
	pending, cluster := s.Record.PendingWrite, s.Pool.Cluster
	if pending == nil || cluster.State.InFlight() || cluster.RunsOn(s.Record.Target) {
		return false
	}
	if id := cluster.FailedUpgrade.ID; id != "" && id != s.Record.PreviousRoll {
		return true
	}
	return cluster.State == model.StateFailed && (cluster.Version != pending.Version || s.WriteHadItsTurn())
}

// Explain implements Operation.
func (ControlPlane) Explain(r *record.Record) Explanation {
	explained := Explanation{
		Name: r.Target.Purpose(), Figures: "with " + poolsDone(r),
		IfStopped: r.Ref + " has " + poolsDone(r), NextSteps: resumeOrAbort(r, "restores the bounds"),
	}
	update, _ := r.PresentAddon()
	switch {
	case r.Phase == model.PhaseAddon && update.Target().Rollback:
		explained.Phase = fmt.Sprintf("rolling add-on %s back to %s", update.Name, update.To)
	case r.Phase == model.PhaseAddon:
		explained.Phase = fmt.Sprintf("updating add-on %s to %s", update.Name, update.To)
	case r.Phase == model.PhaseControlPlane && r.Target.Rollback:
		explained.Phase = "rolling the control plane back to " + r.Target.String()
	case r.Phase == model.PhaseControlPlane:
		explained.Phase = "upgrading the control plane to " + r.Target.String()
	}
	return explained
}

func poolsDone(r *record.Record) string {
	if r.ControlPlaneOnly {
		return "its pools left to a rollout"
	}
	if len(r.Pools) == 0 {
		return "no pool to move"
	}
	return fmt.Sprintf("%d of %d pools done", r.PoolsDone, len(r.Pools))
}

// Conclude implements Operation.
func (ControlPlane) Conclude(r *record.Record, seen machine.Observation) Conclusion {
	pools := model.Plural(len(r.Pools), "pool")
	switch {
	case r.Aborting:
		return Conclusion{Summary: fmt.Sprintf("the %s of %s is aborted, with %s", r.Target.Noun(), r.Ref, poolsDone(r))}
	case r.Target.Rollback && r.Target.IsPending(seen.Pool.Version):
		return Conclusion{Summary: fmt.Sprintf("%s has %s rolled back, and its control plane stays on %s", r.Ref, pools, seen.Pool.Version)}
	case r.Target.Rollback:
		return Conclusion{Summary: fmt.Sprintf("%s is on %s, with %s rolled back", r.Ref, r.Target, pools)}
	case r.ControlPlaneOnly && len(r.Addons) > 0:
		return Conclusion{Summary: fmt.Sprintf("add-on %s of %s is updated", r.Addons[0].Name, r.Ref)}
	case r.ControlPlaneOnly || len(r.Pools) == 0:
		return Conclusion{Summary: fmt.Sprintf("the control plane of %s is on %s", r.Ref, r.Target)}
	}
	return Conclusion{Summary: fmt.Sprintf("%s is on %s, with %s", r.Ref, r.Target, pools)}
}
