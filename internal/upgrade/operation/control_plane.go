package operation

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// ControlPlane is the first phase of a cluster's run. It ends by entering model.PhasePools.
type ControlPlane struct{}

// Step implements Operation.
func (ControlPlane) Step(s *machine.Step) machine.Action {
	r, cluster := s.Record, s.Pool.Cluster
	if controlPlaneFailed(s) {
		r.PendingWrite = nil
		return s.Fail("the control plane's upgrade failed: %s", cmp.Or(cluster.FailedUpgrade.Message, cluster.DescribeState()))
	}
	if cluster.State.InFlight() {
		return s.WaitForOperation("the control plane")
	}
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action
	}
	switch {
	case cluster.RunsOn(r.Target.Version):
		return s.Enter(model.PhasePools)
	case cluster.State == model.StateUnknown:
		return machine.WaitFor(fmt.Sprintf("the control plane to leave state %q, which poolguard does not know", cluster.StateDetail))
	}
	action := s.Write("upgrade the control plane to "+r.Target.String(), model.Write{Kind: model.WriteControlPlane, Target: r.Target})
	if action.Write != nil {
		r.PreviousRoll = cluster.FailedUpgrade.ID
	}
	return action
}

// controlPlaneFailed reports whether our own request ended in a failure, and not one before it.
func controlPlaneFailed(s *machine.Step) bool {
	pending, cluster := s.Record.PendingWrite, s.Pool.Cluster
	if pending == nil || cluster.State.InFlight() || cluster.RunsOn(s.Record.Target.Version) {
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
		Name: "an upgrade to " + r.Target.String(), Figures: "with " + poolsDone(r),
		IfStopped: r.Ref + " has " + poolsDone(r), NextSteps: resumeOrAbort(r, "restores the bounds"),
	}
	if r.Phase == model.PhaseControlPlane {
		explained.Phase = "upgrading the control plane to " + r.Target.String()
	}
	return explained
}

func poolsDone(r *record.Record) string {
	if r.ControlPlaneOnly {
		return "its pools left to a rollout"
	}
	return fmt.Sprintf("%d of %d pools done", r.PoolsDone, len(r.Pools))
}

// Conclude implements Operation.
func (ControlPlane) Conclude(r *record.Record, _ machine.Observation) Conclusion {
	switch {
	case r.Aborting:
		return Conclusion{Summary: fmt.Sprintf("the upgrade of %s is aborted, with %s", r.Ref, poolsDone(r))}
	case r.ControlPlaneOnly || len(r.Pools) == 0:
		return Conclusion{Summary: fmt.Sprintf("the control plane of %s is on %s", r.Ref, r.Target)}
	}
	return Conclusion{Summary: fmt.Sprintf("%s is on %s, with %s", r.Ref, r.Target, model.Plural(len(r.Pools), "pool"))}
}
