// Package health gives the reasons for a pool's health. It is pure.
package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// The health reasons, most urgent first within a severity.
const (
	ReasonUpgradeFailed      model.Reason = "upgrade-failed"
	ReasonBelowFrozenSize    model.Reason = "below-frozen-size"
	ReasonAtMaximum          model.Reason = "at-maximum"
	ReasonAtLimit            model.Reason = "at-limit"
	ReasonGitOps             model.Reason = "gitops"
	ReasonDrifted            model.Reason = "drifted"
	ReasonCannotGrow         model.Reason = "cannot-grow"
	ReasonNodesNotReady      model.Reason = "nodes-not-ready"
	ReasonNodeSick           model.Reason = "node-sick"
	ReasonBelowDesired       model.Reason = "below-desired"
	ReasonRollStalled        model.Reason = "roll-stalled"
	ReasonTerraformShrinks   model.Reason = "terraform-shrinks"
	ReasonStale              model.Reason = "stale"
	ReasonFrozenForgotten    model.Reason = "frozen-forgotten"
	ReasonRecordDamaged      model.Reason = "record-damaged"
	ReasonRecordsUnread      model.Reason = "records-unread"
	ReasonMixedVersions      model.Reason = "mixed-versions"
	ReasonStateUnknown       model.Reason = "state-unknown"
	ReasonBelowMinimum       model.Reason = "below-minimum"
	ReasonDegraded           model.Reason = "degraded"
	ReasonTerraform          model.Reason = "terraform"
	ReasonSizeUnknown        model.Reason = "size-unknown"
	ReasonClusterUnreachable model.Reason = "cluster-unreachable"
	ReasonOutOfSupport       model.Reason = "out-of-support"
	ReasonUpgrading          model.Reason = "upgrading"
	ReasonFrozen             model.Reason = "frozen"
	ReasonVersionBehind      model.Reason = "version-behind"
	ReasonNewerImage         model.Reason = "newer-image"
)

var urgency = []model.Reason{
	ReasonBelowFrozenSize,
	ReasonUpgradeFailed, ReasonAtMaximum, ReasonAtLimit, ReasonCannotGrow, ReasonNodesNotReady, ReasonBelowDesired, ReasonRollStalled,
	ReasonTerraformShrinks, ReasonNodeSick, ReasonStale, ReasonFrozenForgotten, ReasonRecordDamaged,
	ReasonMixedVersions, ReasonStateUnknown, ReasonBelowMinimum, ReasonDegraded, ReasonGitOps,
	ReasonTerraform, ReasonSizeUnknown, ReasonClusterUnreachable, ReasonOutOfSupport, ReasonUpgrading, ReasonFrozen,
	ReasonRecordsUnread, ReasonDrifted, ReasonVersionBehind, ReasonNewerImage,
}

const (
	// A node gets this long to arrive and become ready before that is a problem.
	bootTime = 5 * time.Minute
	// A plain freeze counts as forgotten once a shift has passed.
	shiftLength = 8 * time.Hour
	// A pool this many minor versions behind blocks its control plane's next upgrade.
	widestSkew = 3
)

// Urgency is higher for a reason that should be looked at sooner.
func Urgency(health model.Health) int {
	rank := len(urgency) - slices.Index(urgency, health.Reason)
	if health.Severity == model.SeverityInfo && health.Reason == ReasonTerraform {
		rank = 0
	}
	return health.Severity.Rank()*100 + rank
}

// IsRisk reports whether a reason is about what a later apply would do, not about the pool as it runs now.
func IsRisk(health model.Health) bool {
	return health.Reason == ReasonTerraform || health.Reason == ReasonTerraformShrinks || health.Reason == ReasonGitOps
}

// Of returns the reasons to look at a row, worst first.
func Of(row *model.Row, now time.Time) []model.Health {
	h := healthCheck{row: row, now: now}
	h.checkMaximum()
	h.checkNodePool()
	h.checkGitOps()
	h.checkGrowth()
	h.checkReadiness()
	h.checkSickNodes()
	h.checkLiveCount()
	h.checkCloudState()
	h.checkStalls()
	h.checkRun()
	h.checkFrozenSize()
	h.checkTerraform()
	h.checkEvidence()
	h.checkVersions()
	h.checkMixedVersions()
	slices.SortStableFunc(h.found, func(a, b model.Health) int { return Urgency(b) - Urgency(a) })
	return h.found
}

// healthCheck gathers the reasons of one row.
type healthCheck struct {
	row   *model.Row
	now   time.Time
	found []model.Health
}

func (h *healthCheck) add(reason model.Reason, severity model.Severity, brief, format string, args ...any) {
	h.found = append(h.found, model.Health{Reason: reason, Severity: severity, Brief: brief, Message: fmt.Sprintf(format, args...)})
}

func (h *healthCheck) rolling() bool { return h.row.StateWord() == string(model.StateUpgrading) }

func (h *healthCheck) checkCloudState() {
	row := h.row
	runFailed := row.Run != nil && row.Run.Phase == model.PhaseFailed
	switch {
	case row.StateDetail == model.RolloutPaused:
		h.add(ReasonDegraded, model.SeverityWarning, "roll paused",
			"its roll is paused; `%s --to VERSION` lets it roll on", h.command("upgrade"))
	case row.State == model.StateDegraded && row.GrowthBlocked == "":
		h.add(ReasonDegraded, model.SeverityWarning, "degraded", "the cloud reports a problem: %s", row.StateDetail)
	case row.State == model.StateFailed && !runFailed:
		h.add(ReasonUpgradeFailed, model.SeverityError, "operation failed", "the cloud's last operation on it failed: %s", row.StateDetail)
	}
	const unknown = "the cloud reports %s, which poolguard does not know; check the pool in the cloud's console"
	switch {
	case row.Unrecognized != "":
		h.add(ReasonStateUnknown, model.SeverityWarning, "state unknown", unknown, row.Unrecognized)
	case row.State == model.StateUnknown && row.StateDetail != "":
		h.add(ReasonStateUnknown, model.SeverityWarning, "state unknown", unknown, `"`+row.StateDetail+`"`)
	case row.State == model.StateUnknown:
		h.add(ReasonStateUnknown, model.SeverityWarning, "state unknown", "the cloud reports no state for it")
	}
}

// applyEffects say in a table cell what a finding's next apply would do.
var applyEffects = map[model.Rule]string{
	"count-resets":        "next apply sets size",
	"count-suppressed":    "size safe while autoscaled",
	"ignore-ineffective":  "ignore_changes has no effect",
	"bounds-exclude-size": "next apply sets bounds",
	"bounds-drift":        "next apply sets bounds",
	"autoscaling-removed": "next apply ends autoscaling",
	"apply-undoes-freeze": "next apply ends the freeze",
	"version-behind":      "next apply downgrades",
	"pool-replaced":       "next apply destroys",
	"starts-empty":        "next apply starts empty",
	"unresolved":          "next apply unknown",
}

// checkTerraform gives only the worst finding, since the findings are listed beside the reasons.
func (h *healthCheck) checkTerraform() {
	i := slices.IndexFunc(h.row.Findings, func(finding model.Finding) bool { return finding.Silenced == "" })
	if i < 0 {
		return
	}
	finding, reason := h.row.Findings[i], ReasonTerraform
	if finding.Shrinks {
		reason = ReasonTerraformShrinks
	}
	h.add(reason, finding.Severity, applyEffect(finding), "Terraform: %s (%s)", finding.Message, finding.Short())
}

func applyEffect(finding model.Finding) string {
	switch {
	case finding.Shrinks && finding.To.Below(finding.From):
		return fmt.Sprintf("next apply %s → %s", finding.From, finding.To)
	case finding.Rule == "bounds-exclude-size" && finding.Severity == model.SeverityError && !finding.Shrinks:
		return "next apply fails"
	}
	return cmp.Or(applyEffects[finding.Rule], "next apply: "+string(finding.Rule))
}

func (h *healthCheck) checkGitOps() {
	row, tool := h.row, h.row.GitOps.Tool
	switch {
	case tool != "" && row.Frozen:
		h.add(ReasonGitOps, model.SeverityWarning, tool+" may thaw it", "%s", row.GitOps.FreezeRisk())
	case row.GitOps.SetsSize && row.Autoscaling == model.On:
		h.add(ReasonGitOps, model.SeverityWarning, tool+" sets size", "%s", row.GitOps.SizeRisk())
	}
}

func (h *healthCheck) checkEvidence() {
	row := h.row
	if row.Stale {
		age := model.Age(h.now.Sub(row.ReadAt))
		h.add(ReasonStale, model.SeverityWarning, "data "+age+" old", "its source cannot be read; these figures are %s old", age)
	}
	if row.SizeDoubt != "" {
		h.add(ReasonSizeUnknown, model.SeverityWarning, "size uncertain", "%s", row.SizeDoubt)
	}
	if row.RecordsError != "" && row.ClusterError == "" {
		h.add(ReasonRecordsUnread, model.SeverityInfo, "freeze not checked",
			"its cluster's records cannot be read, so a colleague's freeze or run may not show: %s", row.RecordsError)
	}
	if row.ClusterError != "" {
		h.add(ReasonClusterUnreachable, model.SeverityWarning, "no cluster data",
			"its cluster cannot be read, so readiness is unknown: %s", row.ClusterError)
	}
}
