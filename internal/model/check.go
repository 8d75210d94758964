package model

import "strings"

// CheckID names a preflight check, as --accept takes it.
type CheckID string

// The checks that every cloud has. A cloud may add its own.
const (
	CheckVersionUnavailable CheckID = "version-unavailable"
	CheckVersionSkew        CheckID = "version-skew"
	CheckPoolUnsettled      CheckID = "pool-unsettled"
	CheckClusterUnreachable CheckID = "cluster-unreachable"
	CheckDrainBlocked       CheckID = "drain-blocked"
	CheckTerraformDownscale CheckID = "terraform-downscale"
	CheckRemovedAPIs        CheckID = "removed-apis"
	CheckWorkerReturns      CheckID = "worker-returns"
	CheckHandover           CheckID = "handover"
	CheckPodsLost           CheckID = "pods-lost"
	CheckNodeMissing        CheckID = "node-missing"
	CheckRollRestarts       CheckID = "roll-restarts"
	CheckPoolFrozen         CheckID = "pool-frozen"
	CheckNodePoolsUnguarded CheckID = "nodepools-unguarded"
	CheckVersionUnconfirmed CheckID = "version-unconfirmed"
	CheckRollback           CheckID = "rollback"
	CheckAutoUpgrade        CheckID = "auto-upgrade"
	CheckAddons             CheckID = "addons"
	CheckSelfManagedAddons  CheckID = "self-managed-addons"
)

// CheckStatus is a check's outcome.
type CheckStatus string

// The outcomes of a check. Only CheckFailed stops an upgrade.
const (
	CheckPassed     CheckStatus = "passed"
	CheckWarning    CheckStatus = "warning"
	CheckFailed     CheckStatus = "failed"
	CheckAccepted   CheckStatus = "accepted"
	CheckNotChecked CheckStatus = "not-checked"
)

// Check is the outcome of one preflight check.
type Check struct {
	ID      CheckID     `json:"id"`
	Status  CheckStatus `json:"status"`
	Message string      `json:"message"`
	Remedy  string      `json:"remedy,omitempty"`
	// Final means that a failure cannot be accepted.
	Final bool `json:"final,omitempty"`
	// PoolsTrail means that a control plane fails the check only until its pools are level with it.
	PoolsTrail bool `json:"-"`
}

// Advice is the remedy of a check that warns or has failed. Once that is accepted, it is only the part that says what follows.
func (c Check) Advice() string {
	const lead = "If accepted, "
	_, follows, tells := strings.Cut(c.Remedy, lead)
	switch {
	case c.Status == CheckFailed || c.Status == CheckWarning:
		return c.Remedy
	case c.Status == CheckAccepted && tells:
		return "So " + follows
	}
	return ""
}

// Word is the status as people read it. A failure shouts, since colour may be missing.
func (s CheckStatus) Word() string {
	switch s {
	case CheckFailed:
		return "FAILED"
	case CheckNotChecked:
		return "not checked"
	}
	return string(s)
}

// Passed is a check that found nothing.
func Passed(id CheckID, message string) Check {
	return Check{ID: id, Status: CheckPassed, Message: message}
}

// Warning is a check that found something which does not stop an upgrade.
func Warning(id CheckID, message, remedy string) Check {
	return Check{ID: id, Status: CheckWarning, Message: message, Remedy: remedy}
}

// Failed is a check that stops an upgrade unless it is accepted.
func Failed(id CheckID, message, remedy string) Check {
	return Check{ID: id, Status: CheckFailed, Message: message, Remedy: remedy}
}

// Refused is a failed check that cannot be accepted.
func Refused(id CheckID, message, remedy string) Check {
	check := Failed(id, message, remedy)
	check.Final = true
	return check
}

// NotChecked is a check whose evidence could not be read.
func NotChecked(id CheckID, why string) Check {
	return Check{ID: id, Status: CheckNotChecked, Message: why}
}

// UntilPoolsAreLevel returns the check with PoolsTrail set.
func (c Check) UntilPoolsAreLevel() Check {
	c.PoolsTrail = true
	return c
}
