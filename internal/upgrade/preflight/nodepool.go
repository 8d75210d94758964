package preflight

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
)

// NodePoolChecks is Checks for a NodePool of Karpenter's, whose nodes come and go even when all is well.
func (p Pool) NodePoolChecks() []model.Check {
	settled := model.Passed(model.CheckPoolUnsettled, fmt.Sprintf("%s of %s nodes are ready", p.Pool.Ready, p.Pool.Live))
	switch {
	case p.Pool.GrowthBlocked != "":
		settled = model.Failed(model.CheckPoolUnsettled, p.Pool.GrowthBlocked, "Fix that, or no replacement can start.")
	case p.Pool.State == model.StateDegraded:
		settled = model.Failed(model.CheckPoolUnsettled, p.Pool.StateDetail, "Fix its node class, or no replacement can start.")
	}
	checks := []model.Check{settled, Reachable(p.ClusterErr, true)}
	checks = append(checks, p.Forecast.checks(p.Can.Roll)...)
	return append(checks, p.Handover.check())
}

// NodePoolVersion checks the version that was asked for a NodePool. controlPlane is the one that it will have by then.
func NodePoolVersion(asked, controlPlane model.Version, pool model.Pool) model.Check {
	if asked.Matches(controlPlane) {
		return model.Passed(model.CheckVersionSkew, fmt.Sprintf("new nodes follow the control plane at %s", controlPlane))
	}
	return model.Refused(model.CheckVersionSkew, fmt.Sprintf("new nodes follow the control plane at %s, not %s", controlPlane, asked),
		fmt.Sprintf("Use --to %s, or upgrade the control plane%s", controlPlane.Minor(), howToUpgradeControlPlane(pool, asked)))
}
