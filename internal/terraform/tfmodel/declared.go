// Package tfmodel holds the pools as Terraform declares them, which terraform reads and rules judges.
package tfmodel

import (
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
)

// Setting is one Terraform argument of a pool, apart from its value.
type Setting struct {
	// Name is the argument's own name, and Path how ignore_changes spells it.
	Name, Path string
	model.Place
	SourceLine string
	// Origin is where the value is written, if a variable or a local carries it here.
	Origin model.Place
	// Entry is set where Origin is an entry of a map or an object.
	Entry *Entry
	// Literal is the number or the string behind the value. It is zero if the value is computed, or not the user's to edit.
	Literal Span
	// Set means that the argument is given and not known to be null.
	Set bool
	// Ignored means that the next apply leaves the live value alone.
	Ignored bool
	// Doubt says why the value is unknown, and is nil if it is known.
	Doubt *Doubt
}

// Span is a range of bytes in a file, counted after any byte order mark.
type Span struct {
	File       string
	Start, End int
}

// ValueEdit gives a literal a new value.
type ValueEdit struct {
	Span
	Value string
	// IsText means that the value needs quotes.
	IsText bool
}

// Entry is the key under which a value is written, and its line.
type Entry struct{ Key, SourceLine string }

// Tracked reports whether an apply sets the pool to the argument's value.
func (s Setting) Tracked() bool { return s.Set && !s.Ignored }

// Doubt is why a value could not be read.
type Doubt struct {
	Reason string
	// Variable is the root variable that needs a value, if that is the reason.
	Variable string
	// Workspace means that the reason is a workspace that nobody selected.
	Workspace bool
}

// NeedsInput reports whether a variable or a workspace on the command line would settle the value.
func (d *Doubt) NeedsInput() bool { return d.Variable != "" || d.Workspace }

// Number is an argument that counts nodes.
type Number struct {
	Setting
	Value   model.Count
	PerZone bool
}

// Identity is what ties a declared pool to a live one. Empty fields are unknown.
type Identity struct {
	ID   model.PoolID
	Name string
	// Prefix is the start of a generated name. PrefixGuessed means that it is
	// merely the known part of an unknown name.
	Prefix        string
	PrefixGuessed bool
	ClusterName   string
	ClusterID     model.ClusterID
	// SecretCluster means that ClusterName must not be shown.
	SecretCluster bool
	Region        string
	Project       string
	// NameDoubt and ClusterDoubt are set if the pool's or the cluster's name could not be read.
	NameDoubt, ClusterDoubt *Doubt
}

// Fate is what the next apply does to the pool as a whole.
type Fate uint8

// The fates of a pool. Without a state or a plan it is FateUnknown.
const (
	FateUnknown Fate = iota
	FateKept
	FateCreated
	FateReplaced
	FateDestroyed
)

// Change is an argument that cannot be changed in place, and differs or may.
// Where it differs although it is unknown, its Doubt says why.
type Change struct {
	Setting
	// Was is the recorded value in HCL, or empty where it must not be shown.
	Was string
	// TakesCluster means that the whole cluster is replaced, and Hidden that
	// the plan shows an update although the pool is deleted and made again.
	TakesCluster, Hidden bool
	// IsEvent means that Name is no argument, but says what happens: "the removal of X".
	IsEvent bool
}

// Recorded is a pool as the state or the plan last saw it. Counts are totals.
type Recorded struct {
	Size, Min, Max model.Count
	Zones          int
	Autoscaling    model.Switch
	Version        model.Version
}

// Silence is a poolguard:ignore comment.
type Silence struct {
	Rule   model.Rule
	Reason string
	model.Place
}

// IgnoreEntry is an entry of ignore_changes, with its steps joined by dots.
type IgnoreEntry struct {
	Path string
	model.Place
	SourceLine string
}

// Declared is one pool as Terraform would apply it.
type Declared struct {
	// ResourceAddress is Address without the step that names an inline pool.
	Address, ResourceAddress string
	// Root is the root module's directory, and Environment names the variables files that it was read with.
	Root, Environment string
	// Provisional says why the real inputs or code may differ from what was read, if they may.
	Provisional string
	// Library means that the root module is a library which nothing calls.
	Library bool
	model.Place
	SourceLine string
	Cloud      model.Cloud
	Behaviour  Behaviour
	Identity
	Evidence model.Evidence
	// Keys is set where an unknown count or for_each makes this stand for several pools.
	Keys *Doubt
	// Secret means that a count or a version is sensitive.
	Secret bool
	// OnlyIfLive marks a group of machines that nothing shows to be Kubernetes nodes.
	OnlyIfLive bool

	Count, Initial, Min, Max Number
	// CountOnlyIfFixed means that no count is sent if autoscaling is on, though it is unknown whether it is.
	CountOnlyIfFixed bool
	// MinFollowsCount is the variable or the local from which both take their value, if there is one.
	MinFollowsCount model.Place
	// Zones counts the zones that the configuration lists.
	Zones Number
	// DetachedZones are those that the pool loses with resources of their own.
	DetachedZones []string
	Autoscaling   model.Switch
	AutoscalingAt Setting
	Version       model.Version
	VersionAt     Setting
	// ControlPlane is the version that the same root module pins for the pool's cluster, or nil.
	ControlPlane *PinnedVersion
	// BoundsWriter is a resource that writes the bounds, where the pool's own resource has none.
	BoundsWriter model.Place
	// AllAtOnce is set where an update replaces all workers without waiting.
	AllAtOnce Setting
	// Ignores are the resource's ignore_changes as written, without the Misses.
	Ignores      []string
	HasLifecycle bool
	// Misses are the entries of ignore_changes that seem meant for the count but have the wrong path.
	Misses []IgnoreEntry

	Fate     Fate
	Recorded *Recorded
	// Changes force the replacement. Unclear differ, to an effect that only a plan can tell.
	// Unsure would force it, but could not be read.
	Changes, Unclear, Unsure []Change
	// WholeCluster means that this is no pool, but a changed cluster whose pools are declared elsewhere.
	WholeCluster bool
	// Guard names what makes the plan fail in place of destroying the pool.
	Guard string
	// KeptBy names the argument with which the provider forgets the pool in place of deleting it.
	KeptBy string
	// PlanSends is the count that a saved plan sends, per zone if Count is.
	PlanSends model.Count

	// Vendor is the source of the module that holds the pool, if that is not the
	// user's own code. Modelled means that it was judged from its inputs alone.
	Vendor   string
	Modelled bool
	// Resource is where --fix can edit the pool's ignore_changes; zero if it cannot.
	Resource model.Resource
	Silences []Silence
}

// DeclaredCluster is a cluster that has a resource of its own.
type DeclaredCluster struct {
	Cloud                 model.Cloud
	Name, Region, Project string
	// Version is nil unless the resource pins one.
	Version *PinnedVersion
}

// PinnedVersion is a version and the argument that gives it.
type PinnedVersion struct {
	Setting
	Version model.Version
	// Address is the resource's.
	Address string
}

// PinnedAddon is a managed add-on whose version an apply sets.
type PinnedAddon struct {
	Setting
	Address, Root, Environment string
	Cluster                    DeclaredCluster
	AddonName                  string
	Version                    addon.Version
	Silences                   []Silence
}

// Argument names one argument of a resource in one environment.
type Argument struct{ Root, Environment, Address, Path string }

// Gap is a part of a configuration that was not judged.
type Gap struct {
	Address, Root, Environment string
	model.Place
	SourceLine string
	Kind       GapKind
	// Detail is the module's source or the provider's name.
	Detail string
	// Undeclared is a pool in the state that the inputs of a known module do not lead to.
	Undeclared string
	// Suspect means that the module's name, source or inputs suggest a pool.
	Suspect  bool
	Silences []Silence
}

// GapKind is why a part was not judged.
type GapKind uint8

// The kinds of gap.
const (
	GapNotInstalled GapKind = iota
	GapMissingDirectory
	GapOtherProvider
	// GapUnitSource is a Terragrunt unit whose module is not on this machine.
	GapUnitSource
)
