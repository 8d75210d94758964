// Package record defines what is stored about an upgrade or a freeze. It does no
// I/O; package store reads and writes it.
package record

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
)

// FormatVersion is the version of the records that we write.
const FormatVersion = 2

// Kind is what a run is for.
type Kind string

// The kinds of run.
const (
	KindUpgrade Kind = "upgrade"
	KindFreeze  Kind = "freeze"
	KindCluster Kind = "cluster"
	// KindDrain rests until its last node is uncordoned. It is KindReplace while one of its nodes is to be replaced.
	KindDrain   Kind = "drain"
	KindReplace Kind = "replace"
	KindMigrate Kind = "migrate"
	// These two save nothing to restore, so they have no open record. A closed one only keeps the pool's past runs.
	KindScale  Kind = "scale"
	KindCordon Kind = "cordon"
)

// Outcome is how a closed run ended.
type Outcome string

// The outcomes of a closed run.
const (
	Upgraded   Outcome = "upgraded"
	Aborted    Outcome = "aborted"
	Thawed     Outcome = "thawed"
	Unchanged  Outcome = "unchanged"  // it failed before any write took effect
	Superseded Outcome = "superseded" // a colleague finished it
	Scaled     Outcome = "scaled"
	Cordoned   Outcome = "cordoned"
	Drained    Outcome = "drained"
	Uncordoned Outcome = "uncordoned"
	Replaced   Outcome = "replaced"
	Migrated   Outcome = "migrated"
	RolledBack Outcome = "rolled-back"
)

// Subject is the pool, or without a Pool the cluster, that a record is about.
type Subject struct {
	Type    model.SubjectKind `json:"subject"`
	Cloud   model.Cloud       `json:"cloud"`
	Cluster model.Cluster     `json:"cluster"`
	Pool    model.PoolID      `json:"pool,omitempty"`
	Name    string            `json:"name,omitempty"`
	// Ref is for people: another machine may call the source something else.
	Ref string `json:"ref"`
}

// SubjectOf returns the subject of a pool's record.
func SubjectOf(pool model.Pool) Subject {
	return Subject{Type: pool.Kind(), Cloud: pool.Cloud, Cluster: pool.Cluster, Pool: pool.ID, Name: pool.Name, Ref: pool.Ref}
}

// Key names a subject's journal, lock, ConfigMap and Lease.
type Key string

// Key is made from the cloud's full ids alone.
func (s Subject) Key() Key {
	id := "pool\x00" + string(s.Pool)
	if s.Pool == "" {
		id = "cluster\x00" + string(s.Cluster.ID)
	}
	sum := sha256.Sum256([]byte(string(s.Cloud) + "\x00" + id))
	return Key("poolguard-" + hex.EncodeToString(sum[:10]))
}

// Record is the whole state of a run: with it, any machine can carry on.
type Record struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	// Drivers names each process that has taken the run up, and Seq grows with each save.
	Drivers []string `json:"drivers"`
	Seq     int      `json:"seq"`
	Kind    Kind     `json:"kind"`
	Subject
	Operator string      `json:"operator"`
	Started  time.Time   `json:"started"`
	Phase    model.Phase `json:"phase"`
	// Shared means that the cluster has, or was about to get, a copy.
	Shared bool `json:"shared,omitempty"`
	// Earlier lists the subject's closed runs, so that a journal of one is known as stale.
	Earlier []string `json:"earlier,omitempty"`

	From   model.Target `json:"from,omitzero"`
	Target model.Target `json:"target,omitzero"`
	// RollbackUntil is when the cloud stops allowing a return to From, and Origin is that of the upgrade before this run.
	RollbackUntil time.Time `json:"rollbackUntil,omitzero"`
	Origin        *Origin   `json:"origin,omitempty"`
	AllowGrowth   bool      `json:"allowGrowth,omitempty"`
	Headroom      int       `json:"headroom,omitempty"`
	// Strict means that a warning stops a cluster's run at the pool that raises it.
	Strict   bool            `json:"strict,omitempty"`
	Accepted []model.CheckID `json:"accepted,omitempty"`

	// Saved are the bounds to restore.
	Saved model.SavedBounds `json:"savedBounds"`
	// Hold is the size to keep. Sized means that it has been read, headroom included.
	Hold  int  `json:"hold"`
	Sized bool `json:"sized,omitempty"`
	// Missing is how many nodes were not up to begin with, and so are not waited for.
	Missing int `json:"missing,omitempty"`
	// Shortfall is how many more the plan said that the roll may take away at a time.
	Shortfall int `json:"shortfall,omitempty"`
	// Seen are the bounds last seen on the pool, and SentBounds all that this run has sent.
	Seen       model.Bounds   `json:"seenBounds"`
	SentBounds []model.Bounds `json:"ourBounds,omitempty"`
	// SizeToRestore is a size that a write of ours cut into.
	SizeToRestore int `json:"owed,omitempty"`

	Writes       int           `json:"writes,omitempty"`
	PendingWrite *PendingWrite `json:"intent,omitempty"`
	// RollAsked is when the roll was asked for, and PreviousRoll the newest before it.
	RollAsked    time.Time    `json:"rollAsked,omitzero"`
	PreviousRoll string       `json:"previousRoll,omitempty"`
	Replacing    *Replacement `json:"replacing,omitempty"`
	Aborting     bool         `json:"aborting,omitempty"`
	Cancelled    bool         `json:"cancelled,omitempty"`

	// PausesDrift means that a NodePool's freeze stops drift as well as consolidation, or that a cluster's run has paused NodePools.
	PausesDrift bool `json:"pausesDrift,omitempty"`
	// ControlPlaneOnly means that a cluster's run pauses the NodePools, and leaves every pool's upgrade to a rollout.
	ControlPlaneOnly bool `json:"controlPlaneOnly,omitempty"`

	// Nodes are those that the run has cordoned, or is to.
	Nodes []Node `json:"nodes,omitempty"`
	// KeepsFreeze means that a drain found the pool frozen, and leaves it so.
	KeepsFreeze bool       `json:"keepsFreeze,omitempty"`
	Spares      *Spares    `json:"spares,omitempty"`
	Migration   *Migration `json:"migration,omitempty"`
	// FilledFrom is set on the freeze of a migration's new pool, and names the old one.
	FilledFrom string `json:"filledFrom,omitempty"`

	// Parent is the cluster's run, or the migration, that began this one.
	Parent string `json:"parent,omitempty"`
	// Pools are a cluster run's pools and NodePools in order, of which PoolsDone are finished.
	Pools     []Member `json:"pools,omitempty"`
	PoolsDone int      `json:"poolsDone,omitempty"`
	// Addons are a cluster run's updates in order, of which AddonsDone are finished.
	Addons     []addon.Update `json:"addons,omitempty"`
	AddonsDone int            `json:"addonsDone,omitempty"`
	// RollsBackControlPlane means that a cluster's rollback has that step left.
	RollsBackControlPlane bool `json:"rollsBackControlPlane,omitempty"`

	LowestDesired model.Count `json:"lowestDesired,omitzero"`
	LowestLive    model.Count `json:"lowestLive,omitzero"`
	// Resumed means that the run was stopped once, so the lowest sizes have a gap.
	Resumed bool `json:"resumed,omitempty"`
	// Notes are what the final report must repeat.
	Notes []string `json:"notes,omitempty"`
	// Failure is why the run stopped in FailedIn.
	Failure  string      `json:"failure,omitempty"`
	FailedIn model.Phase `json:"failedIn,omitempty"`
	Outcome  Outcome     `json:"outcome,omitempty"`

	// Log and Past are only for reports. Past holds the subject's other runs, oldest first.
	Log  Log   `json:"log,omitzero"`
	Past []Run `json:"past,omitempty"`
}

// PendingWrite is a write that may have been sent and has not yet been seen to take
// effect. It is never replayed: the next write always comes from a new read.
type PendingWrite struct {
	Write model.Write `json:"write"`
	// Accepted means that the cloud answered with a success.
	Accepted bool `json:"answered,omitempty"`
	// Before, Desired, Machines and Version are the pool's, as read before the write.
	Before   model.Bounds  `json:"before,omitzero"`
	Desired  model.Count   `json:"desired,omitzero"`
	Machines int           `json:"machines,omitempty"`
	Version  model.Version `json:"version,omitempty"`
}

// Replacement is the one machine that we are replacing ourselves.
type Replacement struct {
	Machine string `json:"machine"`
	Node    string `json:"node,omitempty"`
	Zone    string `json:"zone,omitempty"`
	// InZone is how many machines ran in the zone before.
	InZone      int  `json:"inZone"`
	WasCordoned bool `json:"wasCordoned,omitempty"`
	Sent        bool `json:"sent,omitempty"`
	// BootID is the node's before a reload in place.
	BootID string `json:"bootId,omitempty"`
}

// HasRestarted reports whether the node has booted since its reload was recorded.
func (r *Replacement) HasRestarted(nodes []model.Node) bool {
	return r != nil && r.BootID != "" && slices.ContainsFunc(nodes, func(node model.Node) bool {
		return node.Name == r.Node && node.BootID != "" && node.BootID != r.BootID
	})
}

// Member is one pool of a cluster run.
type Member struct {
	Type model.SubjectKind `json:"subject"`
	ID   model.PoolID      `json:"id"`
	Name string            `json:"name"`
}

// MemberOf names a pool in its cluster's record.
func MemberOf(pool model.Pool) Member { return Member{Type: pool.Kind(), ID: pool.ID, Name: pool.Name} }

// Open reports whether the run still has to be finished. A nil record is not open.
func (r *Record) Open() bool { return r != nil && r.Phase != model.PhaseClosed }

// Summary is what dashboards show of the record.
func (r *Record) Summary() model.RunSummary {
	summary := model.RunSummary{
		Run: r.Run, Phase: r.Phase, Target: r.Target, Operator: r.Operator, Since: r.Started,
		Size: r.Hold, Saved: r.Saved, Failure: r.Failure, Reason: clip(r.Log.Reason(), MaxReason),
		BegunBy: r.BegunBy(), Rollout: r.Log.opening().Rollout, IsManualFreeze: r.IsManualFreeze(),
	}
	summary.Purpose, summary.EndWith = r.Purpose(), r.EndWith()
	if r.Migration != nil {
		summary.MigratesTo = r.Migration.Into.ID
	}
	summary.LeastDesired, summary.LeastLive = r.leastSizes()
	return summary
}

// leastSizes are the desired and the live size that the run has promised to keep, once its freeze is in force.
func (r *Record) leastSizes() (desired, live model.Count) {
	phase := cmp.Or(r.FailedIn, r.Phase)
	if !r.Sized || (phase != model.PhaseFrozen && phase != model.PhaseUpgrade && phase != model.PhaseWatch) {
		return model.Count{}, model.Count{}
	}
	replacing, shortfall := 0, 0
	if r.Replacing != nil {
		replacing = 1
	}
	if phase != model.PhaseFrozen {
		shortfall = max(r.Shortfall, replacing)
	}
	return model.Known(r.Hold - replacing), model.Known(r.Hold - r.Missing - shortfall)
}

// BegunBy is the operator who asked for the run. Operator is whoever drove it last.
func (r *Record) BegunBy() string { return cmp.Or(r.Log.opening().Operator, r.Operator) }

// IsManualFreeze reports whether the record is that of a freeze which a person asked for, and which still holds. r may be nil.
func (r *Record) IsManualFreeze() bool {
	_, wasUpgrade := r.lastSession(upgradeAction)
	return r.Open() && r.Kind == KindFreeze && r.Parent == "" && !wasUpgrade
}

func (r *Record) lastSession(action string) (Session, bool) {
	if r == nil {
		return Session{}, false
	}
	return r.Log.last(action)
}

// Driver names the process that took the run up last, if any has.
func (r *Record) Driver() string {
	if len(r.Drivers) == 0 {
		return ""
	}
	return r.Drivers[len(r.Drivers)-1]
}

// Same reports whether two records are one save of one run.
func (r *Record) Same(other *Record) bool {
	return r.Run == other.Run && r.Seq == other.Seq && slices.Equal(r.Drivers, other.Drivers)
}

// follows reports whether r is a later save of the same run, made in knowledge
// of other. Counting saves could not tell: two machines may each have gone on
// from the same one.
func (r *Record) follows(other *Record) bool {
	shared := len(other.Drivers)
	return len(r.Drivers) >= shared && slices.Equal(r.Drivers[:shared], other.Drivers) && (len(r.Drivers) > shared || r.Seq > other.Seq)
}

// MayHaveWritten reports whether the run has got as far as a write to the cloud.
func (r *Record) MayHaveWritten() bool {
	isFirstPhase := r.Phase == model.PhaseFreeze || r.Phase == model.PhaseControlPlane
	return r.Writes > 0 || !isFirstPhase
}

// Command is the line that applies an action, such as resume, to the subject.
func (s Subject) Command(action string) string {
	if s.Type == model.SubjectControlPlane {
		return model.Program + " " + action + " --cluster " + model.ShellWord(s.Ref)
	}
	return model.Program + " " + action + " " + model.ShellWord(s.Ref)
}

// AddNote adds to what the final report repeats. Notes are shared between saves, so they are never changed in place.
func (r *Record) AddNote(note string) {
	if !slices.Contains(r.Notes, note) {
		r.Notes = append(slices.Clone(r.Notes), note)
	}
}
