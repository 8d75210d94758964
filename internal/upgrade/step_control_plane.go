package upgrade

import (
	"cmp"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// A control plane may take this long to show an upgrade that it accepted.
const controlPlaneSilence = 15 * time.Minute

// stepControlPlane is step for a control plane, which stands in seen.Pool.
func stepControlPlane(from state, seen observation, cloud planner) (state, decision) {
	s := &stepper{state: from, observation: seen, cloud: cloud}
	cluster := seen.Pool.Cluster
	switch {
	case cluster.State.InFlight():
		s.wait("the control plane")
	case cluster.Version.Compare(s.Target.Version) >= 0:
		s.Phase, s.Intent = model.PhasePools, nil
	case s.Intent == nil:
		s.intend(controlPlaneWhy(s.Target), controlPlaneWrite(s.Target))
	case s.stillLooking("the control plane's upgrade to show"):
	case !s.Intent.Answered:
		s.lost, s.Intent = &s.Intent.Write, nil
	case cluster.State == model.StateFailed || s.At.Sub(s.waitingSince) > controlPlaneSilence:
		s.fail("the control plane is %s at %s (%s)", cluster.State, cluster.Version, cmp.Or(cluster.StateDetail, "no reason given"))
	}
	return s.state, s.next
}
