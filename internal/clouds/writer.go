package clouds

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// Writer is a Source whose pools can be changed.
//
// The engine reconciles: it reads, sends one write, and reads again until the
// pool shows the result. So a Writer keeps no state about a run and never waits.
// It may implement ControlPlanes too.
type Writer interface {
	Source
	PoolReader
	PoolWriter
	Upgrader
}

// PoolReader reads one pool for a write.
type PoolReader interface {
	// ReadPool reads a pool again, with its machines and its cluster's version
	// and state, from no cache and with the desired size read last. Of known it
	// uses only ID, Name and the Cluster fields that JSON keeps. State is
	// InFlight for as long as an earlier write has not taken effect or anything
	// else, in the pool or its cluster, would make the cloud refuse a write.
	ReadPool(ctx context.Context, known model.Pool) (model.Pool, error)
}

// PoolWriter changes pools.
type PoolWriter interface {
	// Capabilities says what can be done to this pool as it is now. It is pure.
	Capabilities(pool model.Pool) Capabilities
	// BoundsFor returns the bounds that keep the autoscaler from taking the pool
	// below minimum or above maximum; equal figures freeze it. Where the cloud's form
	// cannot say that exactly it rounds up, and it never lets a zone fall below
	// its present size. It is pure.
	BoundsFor(pool model.Pool, minimum, maximum int) model.Bounds
	// Describe returns the request that Send would make, on one line, or the
	// Unsupported or Rejected error that Send would return unsent. It is pure.
	Describe(pool model.Pool, write model.Write) (string, error)
	// Send makes at most one changing request, once. The pool was read just
	// before; for WriteControlPlane and WriteAddon only its Cluster is set. A request that must
	// carry a count carries write.Desired if that is known, else the pool's. A
	// cloud that needs two requests for bounds and size sends the bounds, and
	// the size once they match. Only a setting that is kept in two places may take two requests.
	// Unless write.AllowShrink is set, it refuses with
	// Conflict a request that would lower the desired size in any zone.
	Send(ctx context.Context, pool model.Pool, write model.Write) error
}

// Upgrader knows versions and rolls.
type Upgrader interface {
	// UpgradeTargets returns what the pool, and its control plane, can be upgraded to.
	UpgradeTargets(ctx context.Context, pool model.Pool) (UpgradeTargets, error)
	// Preflight returns the cloud's own checks of a pool's upgrade.
	Preflight(ctx context.Context, pool model.Pool, upgrade PoolUpgrade) []model.Check
	// Progress says how far the pool is from target, which is zero when the
	// caller only wants to know about the newest roll, whoever began it.
	Progress(ctx context.Context, pool model.Pool, target model.Target) (Progress, error)
}

// ControlPlanes is implemented by a cloud whose control planes can be upgraded.
type ControlPlanes interface {
	// ReadCluster reads a control plane again. Its Version is the one that
	// runs, and its State is InFlight until an upgrade has ended.
	ReadCluster(ctx context.Context, known model.Cluster) (model.Cluster, error)
	// PreflightControlPlane returns the cloud's own checks of a control plane's
	// upgrade, among them its verdict on removed APIs if it gives one. pools are the
	// cluster's, as just read.
	PreflightControlPlane(ctx context.Context, cluster model.Cluster, pools []model.Pool, to model.Version) []model.Check
}

// PoolUpgrade is what a cloud's preflight checks are run for.
type PoolUpgrade struct {
	Target model.Target
	// Hold is the size at which the pool will be frozen, headroom included.
	Hold int
	// PodsPerNode is how many pods the drain of an average node evicts, or 0 if that is not known.
	PodsPerNode int
	// AllowGrowth means that the autoscaler may still take it up to its maximum.
	AllowGrowth bool
	// ControlPlane is the version that the control plane moves to first, if it does.
	ControlPlane model.Version
}

// Capabilities is what a cloud can do to one pool.
type Capabilities struct {
	// SetDesired means that a write can set the desired size. Where it cannot,
	// NoDesired says why and what to do instead.
	SetDesired bool
	NoDesired  string
	// SizePerZone means that a written size is shared evenly between the zones,
	// so it must be a multiple of their number.
	SizePerZone bool
	// SizeIsSeparate means that the size is a request of its own, so new bounds leave it where it is, even outside them.
	SizeIsSeparate bool
	// SizeWarning is a side effect of writing the size that the operator must know.
	SizeWarning string
	// ShrinkWarning says how the cloud removes nodes, where that is known. It follows their count.
	ShrinkWarning string
	// GrowsToMinimum means that the cloud itself grows a pool to its minimum.
	GrowsToMinimum bool
	// NeedsNoHeadroom means that each replacement comes first, so that a roll is given no extra nodes.
	NeedsNoHeadroom bool
	// MinimumFirst means that a freeze should raise the minimum, look again, and
	// only then lower the maximum.
	MinimumFirst bool
	// Settle is how long the autoscaler may go on acting on the old bounds.
	Settle time.Duration

	// ClientReplacesNodes means that no call rolls the pool: we drain and replace each machine.
	ClientReplacesNodes bool
	// Removal is what WriteRemove does, and RemovalNote tells the operator in a sentence.
	Removal     Removal
	RemovalNote string
	// RemovesBelowMinimum means that a removal is not held to the bounds, so the minimum can keep the autoscaler off meanwhile.
	RemovesBelowMinimum bool
	// WriteDuringRoll means that bounds can be changed while nodes are replaced.
	WriteDuringRoll bool
	// Cancel means that WriteCancel stops a running roll.
	Cancel bool
	// RollMovesBounds means that the cloud may leave the maximum raised after its roll.
	RollMovesBounds bool
	// WriteRestartsRoll means that any write after a failed or cancelled roll starts it again.
	WriteRestartsRoll bool
	// Images and Templates say whether a Target may name an image or a launch template version.
	Images, Templates bool
	// MachineTemplates says whether it may name a machine template.
	MachineTemplates bool
	// Rollback says which upgrades can be undone.
	Rollback Rollback
	// Roll is how the nodes are replaced, for a forecast.
	Roll model.Roll
	// RollNote tells the operator, in a sentence or two, how the nodes are replaced.
	RollNote string
	// NoRollAdvice is what to do if the cloud accepts a roll and replaces no node.
	NoRollAdvice string
}

// Removal is what a cloud does when it is asked to remove one machine.
type Removal int

// The kinds of removal.
const (
	RemovalShrinks  Removal = iota // the pool's size falls by one, which Write.Desired says
	RemovalRefills                 // the size stays, and a new machine comes
	RemovalReimages                // the machine is rebuilt in place, and keeps its Node
)

// Headroom reports whether nodes can be added before a roll.
func (c Capabilities) Headroom() bool {
	return (c.SetDesired || c.GrowsToMinimum) && !c.NeedsNoHeadroom
}

// UpgradeTargets lists upgrade targets, oldest first, spelled as a write must send them.
type UpgradeTargets struct {

	// Pool holds the newer versions that the pool could take. It includes those
	// of ControlPlane that the pool could take once the control plane has moved.
	Pool []model.Version
	// ControlPlane holds the versions that the control plane can move to next.
	ControlPlane []model.Version
	// Catalog holds every version that the cloud has for control planes. It is nil where the cloud tells only the next step.
	Catalog []model.Version
	// ByFullName holds further versions that the cloud takes for both, but only
	// when they are asked for exactly: 1.33 never stands for one of them.
	ByFullName []model.Version
	// Image is what model.LatestImage stands for at the pool's version, if the cloud tells.
	Image string
}

// Including returns the targets with asked among them, if it is one of ByFullName.
func (t UpgradeTargets) Including(asked model.Version) UpgradeTargets {
	exact := []model.Version{model.Version(strings.TrimLeft(string(asked), "vV"))}
	if slices.Contains(t.ByFullName, exact[0]) {
		t.Pool = slices.Concat(t.Pool, exact)
		t.ControlPlane = slices.Concat(t.ControlPlane, exact)
	}
	return t
}

// RollState is the state of a pool's newest roll.
type RollState string

// The states of a roll.
const (
	RollIdle    RollState = "idle" // none runs, and the newest did not fail
	RollRunning RollState = "running"
	RollFailed  RollState = "failed" // the newest failed or was cancelled
)

// Progress is how far a pool is from a target.
type Progress struct {
	// Roll is the id of the newest roll, where the cloud names them.
	Roll  string
	State RollState
	// Message is the cloud's reason for a failure or a delay.
	Message string
	// Reached means that the pool and, as far as the cloud tells, every machine
	// of it is on the target.
	Reached bool
	// Outdated holds the ids of the machines known not to be on the target, in
	// the order in which to replace them.
	Outdated []string
	// AimedElsewhere says what the pool is set to in place of the target, on a cloud that shows a new target at once.
	AimedElsewhere string
	// CannotCancel means that the running roll is in a phase that takes no cancel.
	CannotCancel bool
	// CancelWarning says what a cancel leaves behind, if more than mixed versions, and how to clean up.
	CancelWarning string
}
