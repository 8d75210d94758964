package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// ControlPlane is what is known of a control plane before its upgrade.
type ControlPlane struct {
	Cluster    model.Cluster
	Target     model.Version
	ClusterErr error
	// RemovedAPIs are those in use that Target removes, and RemovedAPIsErr why that is not known.
	RemovedAPIs    []string
	RemovedAPIsErr error
	// CloudChecks are the cloud's own, perhaps with its verdict on removed APIs.
	CloudChecks []model.Check
	// Unguarded says why drift cannot be paused on the cluster's NodePools, if it has some and that is so.
	Unguarded string
}

// Checks returns the checks of the control plane, apart from that of its version.
func (c ControlPlane) Checks() []model.Check {
	checks := []model.Check{c.settled(), Reachable(c.ClusterErr, false), c.removedAPIs()}
	if c.Unguarded != "" {
		checks = append(checks, model.Failed(model.CheckNodePoolsUnguarded, c.Unguarded,
			"Fix that first. If accepted, Karpenter replaces its nodes unguarded once the control plane has moved."))
	}
	return append(checks, slices.DeleteFunc(slices.Clone(c.CloudChecks), isRemovedAPIs)...)
}

func isRemovedAPIs(check model.Check) bool { return check.ID == model.CheckRemovedAPIs }

func (c ControlPlane) settled() model.Check {
	message := fmt.Sprintf("the control plane is %s (%s)", c.Cluster.State, c.Cluster.StateDetail)
	switch c.Cluster.State {
	case model.StateReady:
		return model.Passed(model.CheckPoolUnsettled, "the control plane is ready")
	case model.StateUnknown:
		return unknownState(fmt.Sprintf("state %q for the control plane", c.Cluster.StateDetail))
	case model.StateFailed:
		return model.Failed(model.CheckPoolUnsettled, message, "Fix the cause. If accepted, the upgrade is requested again.")
	}
	return model.Failed(model.CheckPoolUnsettled, message, "Wait for the control plane to settle.")
}

// removedAPIs fails if either the cloud or the API server has seen a use.
func (c ControlPlane) removedAPIs() model.Check {
	var cloud model.Check
	if i := slices.IndexFunc(c.CloudChecks, isRemovedAPIs); i >= 0 {
		cloud = c.CloudChecks[i]
	}
	switch {
	case cloud.Status == model.CheckFailed:
		return cloud
	case len(c.RemovedAPIs) > 0:
		return model.Failed(model.CheckRemovedAPIs, "in use: "+strings.Join(c.RemovedAPIs, ", "),
			"Move those clients to a served API version; the audit log names them.")
	case cloud.Status == model.CheckPassed, cloud.Status == model.CheckWarning:
		return cloud
	case c.RemovedAPIsErr != nil:
		return model.NotChecked(model.CheckRemovedAPIs, c.RemovedAPIsErr.Error())
	}
	message := "since it started, this API server has seen no use of an API that " + c.Target.Short() + " removes"
	return model.Passed(model.CheckRemovedAPIs, message)
}
