// Package catalog is what poolguard knows of providers and popular modules, as
// tables. A path in them is dotted, with 0 for a block's index.
package catalog

import (
	"regexp"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// Kind is one way of declaring a pool. Paths start at the pool's own block,
// except those that say "of the resource".
type Kind struct {
	Type     string
	Cloud    model.Cloud
	Provider string
	// Inline is the nested block that holds the pool, if it is not the resource.
	Inline string
	// InlineIndependent means that inline pools come and go without replacing the cluster.
	InlineIndependent bool
	// Implicit is the pool that a resource with no inline block still has,
	// unless one of the NoImplicit arguments is true.
	Implicit   *Kind
	NoImplicit []string
	// DropsImplicit is the argument that deletes that pool when it becomes true.
	DropsImplicit string

	// ID is the state attribute of the resource that holds the cloud's id. An
	// inline pool's id goes on with IDInfix and the pool's name.
	ID, IDInfix string
	// InlineID is the inline pool's own attribute for its id, where it has one.
	InlineID string
	// FixedName is the name of a pool that has no argument for it.
	Name, Prefix, FixedName string
	// Cluster, Region and Project are arguments of the resource.
	Cluster, Region, Project string
	// OpaqueCluster matches a Cluster value that is an id and not a name.
	OpaqueCluster *regexp.Regexp
	// ProviderRegion and ProviderProject are the provider block's fallbacks.
	ProviderRegion, ProviderProject string

	Count, Initial string
	// RecordedCount is the state attribute with the true size, where that is not Count.
	RecordedCount string
	// DefaultCount is the count of a pool that gives none; 0 if there is no default.
	DefaultCount int
	// DriftFlag is an argument that hides the autoscaler's changes to the count.
	DriftFlag string
	PerZone   bool
	Zones     string

	Min, Max, TotalMin, TotalMax string
	// Autoscaling is on if AutoscalingBlock is present or one of AutoscalingFlags is true.
	AutoscalingBlock string
	AutoscalingFlags []string
	// FlagOptional means that a flag which is left out leaves autoscaling as it is.
	FlagOptional bool
	// BoundsInConfigMap means that the cluster keeps the bounds, in BoundsConfigMap.
	BoundsInConfigMap bool

	Version string

	// Fixed are the arguments whose change replaces the pool.
	Fixed []Fixed
	// InPlace are those that never do, beside the ones that the provider's table knows.
	InPlace []string
	// KeptOnDelete is the argument with which the provider forgets the pool in place of deleting it.
	KeptOnDelete Flag
	// AllowReplace must be true before a Guarded argument may change.
	AllowReplace string
	// NodeTags lists the arguments and blocks in which NodeMarks show that the
	// machines are Kubernetes nodes. Empty means that they always are.
	NodeTags []string
	// UpdateAll and WaitForEach say whether all workers are replaced at once.
	UpdateAll   []string
	WaitForEach string

	Behaviour tfmodel.Behaviour
	// Older lists how releases before a version differ, newest first.
	Older []Release
}

// Flag is an argument and the value at which it takes effect.
type Flag struct{ Name, Value string }

// Cluster is a resource that declares a cluster. Paths start at the resource.
type Cluster struct {
	Type                  string
	Cloud                 model.Cloud
	Name, Region, Project string
	// Version is the argument that pins the control plane's version, if one does.
	Version string
	// Fixed are the arguments whose change replaces the cluster, and so every pool in it.
	Fixed   []Fixed
	InPlace []string
	// AllowReplace must be true before a Guarded argument may change.
	AllowReplace string
}

// Release is a kind's behaviour in provider versions before Before.
type Release struct {
	Before    model.Version
	Behaviour tfmodel.Behaviour
}

// BehaviourAt returns the behaviour of a provider version. An unknown version
// is taken for the newest.
func (k *Kind) BehaviourAt(version model.Version) tfmodel.Behaviour {
	behaviour := k.Behaviour
	for _, release := range k.Older {
		if version.Valid() && version.Compare(release.Before) < 0 {
			behaviour = release.Behaviour
		}
	}
	return behaviour
}
