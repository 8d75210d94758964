package model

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
	CheckHandover           CheckID = "handover"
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
