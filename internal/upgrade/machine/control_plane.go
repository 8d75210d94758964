package machine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// ControlPlaneWrite returns the write that upgrades a control plane, and what it is for.
func ControlPlaneWrite(target model.Target) (why string, write model.Write) {
	return "upgrade the control plane to " + target.String(), model.Write{Kind: model.WriteControlPlane, Target: target}
}

// upgradeControlPlane is the first phase of a cluster's run.
func (s *step) upgradeControlPlane() Action {
	cluster := s.pool.Cluster
	if s.controlPlaneFailed() {
		s.record.PendingWrite = nil
		return s.fail("the control plane's upgrade failed: %s", cmp.Or(cluster.FailedUpgrade.Message, s.controlPlaneState()))
	}
	if cluster.State.InFlight() {
		s.state.writes.lastPoll = time.Time{}
		s.state.writes.sawOperation = true
		return waitFor("the control plane")
	}
	if action, unresolved := s.followPendingWrite(); unresolved {
		return action
	}
	switch {
	case s.controlPlaneDone():
		return s.enter(model.PhasePools)
	case cluster.State == model.StateUnknown:
		return waitFor(fmt.Sprintf("the control plane to leave state %q, which poolguard does not know", cluster.StateDetail))
	}
	action := s.write(ControlPlaneWrite(s.record.Target))
	if action.Write != nil {
		s.record.PreviousRoll = cluster.FailedUpgrade.ID
	}
	return action
}

// controlPlaneDone tests the state too: a cloud may show the new version after its upgrade has failed.
func (s *step) controlPlaneDone() bool {
	cluster := s.pool.Cluster
	working := cluster.State == model.StateReady || cluster.State == model.StateDegraded
	return working && cluster.Version.Compare(s.record.Target.Version) >= 0
}

// controlPlaneFailed reports whether our own request ended in a failure, and not one before it.
func (s *step) controlPlaneFailed() bool {
	pending, cluster, tracker := s.record.PendingWrite, s.pool.Cluster, s.state.writes
	if pending == nil || cluster.State.InFlight() || s.controlPlaneDone() {
		return false
	}
	if id := cluster.FailedUpgrade.ID; id != "" && id != s.record.PreviousRoll {
		return true
	}
	hadTime := pending.Accepted && tracker.polls >= minPolls && s.now.Sub(tracker.answeredAt) > s.machine.lateWindow()
	return cluster.State == model.StateFailed && (tracker.sawOperation || cluster.Version != pending.Version || hadTime)
}

func (s *step) controlPlaneState() string {
	cluster := s.pool.Cluster
	return fmt.Sprintf("the control plane is %s at %s (%s)", cluster.State, cluster.Version, cmp.Or(cluster.StateDetail, "no reason given"))
}
