package model

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
)

// Reason is the id of a health reason.
type Reason string

// Health is one reason, in words, to look at a pool.
type Health struct {
	Reason   Reason   `json:"reason"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// Brief says the same in the width of a table cell.
	Brief string `json:"-"`
}

// Phase is how far a run has come.
type Phase string

// The phases of a run.
const (
	PhaseControlPlane Phase = "control-plane"
	PhasePools        Phase = "pools" // the run is at work on other pools, each under a record of its own
	PhaseAddon        Phase = "addon"
	PhaseFreeze       Phase = "freeze"
	PhaseVerify       Phase = "verify"
	PhaseFrozen       Phase = "frozen" // a freeze, a drain or a migration rests here until someone ends it
	PhaseUpgrade      Phase = "upgrade"
	PhaseWatch        Phase = "watch"
	PhaseDrain        Phase = "drain"
	PhaseSettle       Phase = "settle" // a migration waits for the workloads between two drains
	PhaseShrink       Phase = "shrink" // a migration is being finished
	PhaseRestore      Phase = "restore"
	PhaseFailed       Phase = "failed"
	PhaseClosed       Phase = "closed"
)

// RunSummary is what everyone may know of an open record.
type RunSummary struct {
	Run    string
	Phase  Phase
	Target Target
	// Operator is whoever last drove the run, and Reason the last that was given.
	Operator, BegunBy, Reason string
	Since                     time.Time
	Size                      int
	Saved                     SavedBounds
	// LeastDesired and LeastLive are the sizes that the run has promised to keep as of now, if it has.
	LeastDesired, LeastLive Count
	// Purpose says what the pool is frozen for, and EndWith which commands end that. Both are empty for a freeze or an upgrade.
	Purpose, EndWith string
	// MigratesTo is the new pool of a migration.
	MigratesTo PoolID
	// Rollout names the rollout that began the run, if one did.
	Rollout string
	// IsManualFreeze means that a person froze the pool, and not an upgrade.
	IsManualFreeze bool
	// Failure is why the run stopped, if it failed.
	Failure string
	// Quiet means that no process is known to be driving the run.
	Quiet bool
	// LastSeen is when the run's Lease was last renewed, or zero if that is not known.
	LastSeen time.Time
	// Damaged is why the record cannot be read, if it cannot.
	Damaged string
}

// Abort is a person's decision to stop an upgrade.
type Abort struct {
	Run, Operator, Reason string
	// Started is when the upgrade began, and Rollout names the one that it was part of, if any.
	Started time.Time
	Rollout string
	// IsRollback means that the upgrade was undone, and not only stopped.
	IsRollback bool
}

// Upgraded is the last upgrade on record. Until is when the cloud stops allowing a return from it, if it does.
type Upgraded struct {
	From, To Target
	Until    time.Time
}

// Labels are names that the configuration gives to sources and clusters, for filters.
type Labels map[string]string

// Row is a pool with all that the cloud, the cluster and Terraform say of it.
type Row struct {
	Pool
	// Labels are those of its source and its cluster in the configuration.
	Labels Labels
	// Serial is a small number that the row keeps from one snapshot to the next.
	Serial int
	// ReadAt is when the cloud last told these figures. Stale means that it has
	// failed to since.
	ReadAt time.Time
	Stale  bool
	// Nodes is nil where the cluster does not answer, and ClusterError says why.
	Nodes        []Node
	ClusterError string
	// Usage is read only for the clusters that are asked for, and UsageError is why that failed.
	Usage      Usage
	UsageError string
	// Pending are the cluster's pending pods that could run on this pool.
	Pending []*PendingPod
	// PendingRead means that the cluster's pending pods are known.
	PendingRead bool
	Autoscaler  []AutoscalerGroup
	// AutoscalerHalted means that the autoscaler of those groups has stopped for the whole cluster.
	AutoscalerHalted bool
	// Blockers are what stands in the way of a roll or a shrink.
	Blockers []Blocker
	// StillSince is since when a roll or a shrink has been seen without any change, if one is running.
	StillSince time.Time
	// ShortSince is since when live has been below desired, if it is.
	ShortSince time.Time
	// Trend is the live size at recent polls, oldest first.
	Trend []int32
	Run   *RunSummary
	// Abort is set if the last upgrade was aborted. RecordsError is why that and Run may be missing or outdated.
	Abort        *Abort
	RecordsError string
	// LastUpgrade is nil if none is on record.
	LastUpgrade *Upgraded
	Verdict
	// Health is ordered worst first.
	Health []Health
}

// SourceStatus is how a source fared at its last poll.
type SourceStatus struct {
	Name     string
	Cloud    Cloud
	ReadOnly bool
	// Polled is false until the first poll has ended.
	Polled bool
	// Error is empty if the source answered in full.
	Error     string
	LoggedOut bool
	// LoginCommand and LoginHint say how to log in again.
	LoginCommand []string
	LoginHint    string
	// AnsweredAt is the last full answer, and RetryAt the next attempt after a failure.
	AnsweredAt, RetryAt time.Time
}

// OK reports whether the source answered its last poll in full.
func (s SourceStatus) OK() bool { return s.Polled && s.Error == "" }

// Severity is that of the row's worst reason, or empty if it has none.
func (r *Row) Severity() Severity {
	if len(r.Health) == 0 {
		return ""
	}
	return r.Health[0].Severity
}

// StateWord is the state as tables show it: a freeze counts as one.
func (r *Row) StateWord() string {
	switch {
	case r.Stale:
		return "stale"
	case r.Run != nil && r.Run.Phase == PhaseFailed:
		return string(StateFailed)
	case r.Run != nil && r.Run.Phase == PhaseWatch && !r.Run.Quiet:
		return string(StateUpgrading)
	case r.State == StateUnknown && r.StateDetail != "":
		return r.StateDetail
	case r.Frozen && r.State == StateReady:
		return "frozen"
	}
	return string(r.State)
}

// NotableState is StateWord, or empty for "ready", which a cloud says of a broken pool too.
func (r *Row) NotableState() string {
	word := r.StateWord()
	switch {
	case word == string(StateReady) && r.State == StateReady:
		return ""
	case word == string(StateUpgrading) && r.Run != nil && r.Run.Target.Rollback:
		return "rolling back"
	}
	return word
}

// BoundText is Min or Max as tables show it: a dash where the pool has none.
func (p Pool) BoundText(bound Count) string {
	if !bound.IsKnown() && (p.Autoscaling == Off || p.Karpenter != nil) {
		return "-"
	}
	return bound.String()
}

// DesiredText is Desired as tables show it: a dash where the pool has none.
func (p Pool) DesiredText() string {
	if !p.Desired.IsKnown() && p.Karpenter != nil {
		return "-"
	}
	return p.Desired.String()
}

// Rolling reports whether the pool's nodes are being replaced, by a run of ours or by anyone.
func (r *Row) Rolling() bool { return r.Pool.Rolling() || (r.Run != nil && r.Run.Phase == PhaseWatch) }

// Rolling reports whether the cloud or the controller is replacing the pool's nodes.
func (p Pool) Rolling() bool {
	return p.State == StateUpgrading || (p.Karpenter != nil && p.Karpenter.Rolling())
}

// Unattended reports whether the run has more to do and no process is driving it. r may be nil.
func (r *RunSummary) Unattended() bool {
	return r != nil && r.Quiet && r.Damaged == "" && r.Phase != PhaseFrozen
}

// WhyNoMachine returns the cloud's or the autoscaler's reason why a new machine would not come now, or "".
func (r *Row) WhyNoMachine() string {
	i := slices.IndexFunc(r.Autoscaler, AutoscalerGroup.BackingOff)
	if r.GrowthBlocked != "" || i < 0 {
		return r.GrowthBlocked
	}
	return "the autoscaler is backing off: " + cmp.Or(r.Autoscaler[i].Backoff, "it gives no reason")
}

// IsGroupIn reports whether a message of the autoscaler's names one of the pool's groups.
func (r *Row) IsGroupIn(message string) bool {
	names := slices.Clone(r.Groups)
	for _, group := range r.Autoscaler {
		names = append(names, group.Name)
	}
	for word := range strings.FieldsSeq(message) {
		named := path.Base(strings.Trim(word, `:,;"'[]{}()`))
		if slices.ContainsFunc(names, func(name string) bool { return path.Base(name) == named }) {
			return true
		}
	}
	return false
}

// NodeStatus is a node's readiness, its problems, and whether it is on its way out.
func (r *Row) NodeStatus(node Node) string {
	if r.Parks(node) {
		return "parked"
	}
	words := []string{"Ready"}
	if !node.Ready {
		words[0] = "NotReady"
	}
	if node.Problems != "" {
		words = append(words, node.Problems)
	}
	if node.Leaving {
		words = append(words, "leaving")
	} else if node.Cordoned {
		words = append(words, "cordoned")
	}
	return strings.Join(words, ", ")
}

// HasMigrated reports whether a migration has emptied the pool, and keeps it as the way back. r may be nil.
func (r *RunSummary) HasMigrated() bool {
	return r != nil && r.MigratesTo != "" && r.Phase == PhaseFrozen
}

// Cordoned counts the nodes that take no new pods. It is unknown where the nodes could not be read.
func (r *Row) Cordoned() Count {
	if !r.Ready.IsKnown() {
		return Count{}
	}
	cordoned := 0
	for _, node := range r.Nodes {
		if node.Cordoned {
			cordoned++
		}
	}
	return Known(cordoned)
}

// UndoVerb is the command that undoes a run which has stopped.
func (r *RunSummary) UndoVerb() string {
	if r.MigratesTo != "" {
		return "rollback"
	}
	return "abort"
}
