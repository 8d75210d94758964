package rules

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
	ReasonAtMaximum          model.Reason = "at-maximum"
	ReasonCannotGrow         model.Reason = "cannot-grow"
	ReasonNodesNotReady      model.Reason = "nodes-not-ready"
	ReasonBelowDesired       model.Reason = "below-desired"
	ReasonRollStalled        model.Reason = "roll-stalled"
	ReasonTerraformShrinks   model.Reason = "terraform-shrinks"
	ReasonStale              model.Reason = "stale"
	ReasonFrozenForgotten    model.Reason = "frozen-forgotten"
	ReasonRecordDamaged      model.Reason = "record-damaged"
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
	ReasonUpgradeFailed, ReasonAtMaximum, ReasonCannotGrow, ReasonNodesNotReady, ReasonBelowDesired, ReasonRollStalled,
	ReasonTerraformShrinks, ReasonStale, ReasonFrozenForgotten, ReasonRecordDamaged, ReasonBelowMinimum, ReasonDegraded,
	ReasonTerraform, ReasonSizeUnknown, ReasonClusterUnreachable, ReasonOutOfSupport, ReasonUpgrading, ReasonFrozen,
	ReasonVersionBehind, ReasonNewerImage,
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

// Health returns the reasons to look at a row, worst first.
func Health(row *model.Row, now time.Time) []model.Health {
	e := examination{row: row, now: now}
	e.capacity()
	e.nodes()
	e.run()
	e.terraform()
	e.evidence()
	e.versions()
	slices.SortStableFunc(e.found, func(a, b model.Health) int { return Urgency(b) - Urgency(a) })
	return e.found
}

type examination struct {
	row   *model.Row
	now   time.Time
	found []model.Health
}

func (e *examination) add(reason model.Reason, severity model.Severity, brief, format string, args ...any) {
	e.found = append(e.found, model.Health{Reason: reason, Severity: severity, Brief: brief, Message: fmt.Sprintf(format, args...)})
}

func (e *examination) capacity() {
	row, pending := e.row, len(e.row.Pending)
	atMaximum := row.Autoscaling == model.On && row.Max.IsKnown() && row.Desired.IsKnown() && !row.Desired.Below(row.Max)
	pinned := row.Run != nil && row.Run.Saved.Set && (atMaximum || row.Autoscaling == model.Off)
	switch {
	case pinned && pending > 0:
		e.add(ReasonAtMaximum, model.SeverityError, fmt.Sprintf("pinned, %d pending", pending), "pinned at %s by a freeze, with %s pending", row.Desired, model.Plural(pending, "pod"))
	case atMaximum && pending > 0:
		e.add(ReasonAtMaximum, model.SeverityError, fmt.Sprintf("at max, %d pending", pending), "at its maximum of %s, with %s pending", row.Max, model.Plural(pending, "pod"))
	case atMaximum && !pinned && row.Min.Below(row.Max):
		e.add(ReasonAtMaximum, model.SeverityInfo, "at maximum", "at its maximum of %s, so it cannot grow", row.Max)
	}
	if i := slices.IndexFunc(row.Autoscaler, model.AutoscalerGroup.BackingOff); i >= 0 || row.GrowthBlocked != "" {
		why := row.GrowthBlocked
		if why == "" {
			why = "the autoscaler is backing off: " + cmp.Or(row.Autoscaler[i].Backoff, "it gives no reason")
		}
		e.add(ReasonCannotGrow, model.SeverityError, "unable to grow", "unable to grow: %s", why)
	}
	if row.Desired.Below(row.Min) {
		e.add(ReasonBelowMinimum, model.SeverityWarning, "below minimum", "wants %s nodes, below its own minimum of %s", row.Desired, row.Min)
	}
}

func (e *examination) nodes() {
	row := e.row
	rolling := row.StateWord() == string(model.StateUpgrading)
	if row.Ready.Below(row.Live) {
		unready := row.Live.Or(0) - row.Ready.Or(0)
		broken := slices.ContainsFunc(row.Nodes, func(n model.Node) bool {
			return !n.Ready && !n.Leaving && (!rolling || !n.Cordoned) && (n.WasReady || e.now.Sub(n.Created) > bootTime)
		})
		severity := model.SeverityInfo
		if broken {
			severity = model.SeverityError
		}
		if broken || !rolling {
			e.add(ReasonNodesNotReady, severity, fmt.Sprintf("%d not ready", unready), "%d of %s nodes not ready", unready, row.Live)
		}
	}
	if !row.Live.Below(row.Desired) || rolling {
		return
	}
	brief := fmt.Sprintf("%s of %s live", row.Live, row.Desired)
	if short := e.now.Sub(row.ShortSince); !row.ShortSince.IsZero() && short > bootTime {
		e.add(ReasonBelowDesired, model.SeverityError, brief+" for "+model.Age(short), "only %s of %s desired nodes have existed for %s", row.Live, row.Desired, model.Age(short))
	} else {
		e.add(ReasonBelowDesired, model.SeverityInfo, brief, "%s of %s desired nodes exist; the others may be starting", row.Live, row.Desired)
	}
}

func (e *examination) run() {
	row, hold := e.row, e.row.Run
	if len(row.Blockers) > 0 {
		e.add(ReasonRollStalled, model.SeverityWarning, "roll stalled", "the roll is stalled: %s", row.Blockers[0])
	}
	if row.State == model.StateDegraded && row.GrowthBlocked == "" {
		e.add(ReasonDegraded, model.SeverityWarning, "degraded", "the cloud reports a problem: %s", row.StateDetail)
	}
	if row.State == model.StateFailed && (hold == nil || hold.Phase != model.PhaseFailed) {
		e.add(ReasonUpgradeFailed, model.SeverityError, "operation failed", "the cloud's last operation on it failed: %s", row.StateDetail)
	}
	switch {
	case hold == nil && row.State == model.StateUpgrading:
		e.add(ReasonUpgrading, model.SeverityInfo, "rolling, not held", "its nodes are being replaced, and no poolguard run is holding it")
	case hold == nil:
	case hold.Damaged != "":
		e.add(ReasonRecordDamaged, model.SeverityWarning, "record damaged", "its record cannot be read, so it may be frozen: %s", hold.Damaged)
	case hold.Phase == model.PhaseFailed:
		e.add(ReasonUpgradeFailed, model.SeverityError, "upgrade failed", "%s's run failed and the pool stays frozen at %d: %s; resume or abort it", hold.Operator, hold.Size, hold.Failure)
	case hold.Phase == model.PhaseFrozen && e.now.Sub(hold.Since) > shiftLength:
		age := model.Age(e.now.Sub(hold.Since))
		e.add(ReasonFrozenForgotten, model.SeverityWarning, "frozen for "+age, "frozen at %d by %s for %s; thaw gives back %s", hold.Size, hold.Operator, age, hold.Saved)
	case hold.Phase == model.PhaseFrozen:
		e.add(ReasonFrozen, model.SeverityInfo, fmt.Sprintf("frozen at %d", hold.Size), "frozen at %d by %s; thaw gives back %s", hold.Size, hold.Operator, hold.Saved)
	case hold.Quiet:
		e.add(ReasonFrozenForgotten, model.SeverityWarning, "frozen, owner quiet", "%s's run has gone quiet in phase %s and the pool stays frozen; resume or abort it", hold.Operator, hold.Phase)
	case hold.Target.IsZero():
		e.add(ReasonFrozen, model.SeverityInfo, string(hold.Phase), "%s is working on its freeze (%s)", hold.Operator, hold.Phase)
	default:
		e.add(ReasonUpgrading, model.SeverityInfo, "to "+hold.Target.String(), "%s is upgrading it to %s, held at %d (%s)", hold.Operator, hold.Target, hold.Size, hold.Phase)
	}
}

// ruleTopics name a rule's subject in what a narrow cell has left.
var ruleTopics = map[model.Rule]string{
	"count-resets": "count", "count-suppressed": "count", "ignore-ineffective": "ignore", "bounds-exclude-size": "bounds",
	"bounds-drift": "drift", "autoscaling-removed": "fixes size", "apply-undoes-freeze": "thaws", "version-behind": "older",
	"pool-replaced": "replaces", "unresolved": "unread",
}

// terraform gives the worst finding, since the findings are listed beside the reasons.
func (e *examination) terraform() {
	for _, finding := range e.row.Findings {
		if finding.Silenced != "" {
			continue
		}
		reason, brief := ReasonTerraform, "Terraform: "+cmp.Or(ruleTopics[finding.Rule], string(finding.Rule))
		if finding.Shrinks {
			reason = ReasonTerraformShrinks
		}
		if finding.Shrinks && finding.To.Below(finding.From) {
			brief = fmt.Sprintf("Terraform %s → %s", finding.From, finding.To)
		}
		e.add(reason, finding.Severity, brief, "Terraform: %s (%s)", finding.Message, finding.Short())
		return
	}
}

func (e *examination) evidence() {
	row := e.row
	if row.Stale {
		age := model.Age(e.now.Sub(row.ReadAt))
		e.add(ReasonStale, model.SeverityWarning, "data "+age+" old", "its source does not answer; these figures are %s old", age)
	}
	if row.SizeDoubt != "" {
		e.add(ReasonSizeUnknown, model.SeverityWarning, "size uncertain", "%s", row.SizeDoubt)
	}
	if row.ClusterError != "" {
		e.add(ReasonClusterUnreachable, model.SeverityWarning, "cluster silent", "its cluster does not answer, so readiness is unknown: %s", row.ClusterError)
	}
}

func (e *examination) versions() {
	row := e.row
	if row.Cluster.OutOfSupport {
		e.add(ReasonOutOfSupport, model.SeverityWarning, "out of support", "its cluster's version %s is out of standard support", row.Cluster.Version.Short())
	}
	if minors := row.Version.MinorsBehind(row.Cluster.Version); minors > 0 {
		severity := model.SeverityInfo
		if minors >= widestSkew {
			severity = model.SeverityWarning
		}
		e.add(ReasonVersionBehind, severity, "version behind", "%s behind its control plane at %s", model.Plural(minors, "minor version"), row.Cluster.Version.Short())
	}
	if row.NewerImage != "" {
		e.add(ReasonNewerImage, model.SeverityInfo, "newer image", "node image %s is available; it runs %s", row.NewerImage, row.Image)
	}
}
