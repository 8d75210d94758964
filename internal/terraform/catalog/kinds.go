// Package catalog is what poolguard knows of providers and popular modules, as
// tables. A path in them is dotted, with 0 for a block's index.
package catalog

import (
	"regexp"

	"github.com/poolguard/poolguard/internal/model"
)

// Kind is one way of declaring a pool. Paths start at the pool's own block,
// except those that say "of the resource".
type Kind struct {
	Type     string
	Cloud    model.Cloud
	Provider string
	// Inline is the nested block that holds the pool, if it is not the resource.
	Inline string
	// Implicit is the pool that a resource with no inline block still has,
	// unless one of the NoImplicit arguments is true.
	Implicit   *Kind
	NoImplicit []string
	// DropsImplicit is the argument that deletes that pool when it becomes true.
	DropsImplicit string

	// ID is the state attribute of the resource that holds the cloud's id. An
	// inline pool's id goes on with IDInfix and the pool's name.
	ID, IDInfix string
	// FixedName is the name of a pool that has no argument for it.
	Name, Prefix, FixedName string
	// Cluster, Region and Project are arguments of the resource.
	Cluster, Region, Project string
	// OpaqueCluster matches a Cluster value that is an id and not a name.
	OpaqueCluster *regexp.Regexp
	// ProviderRegion and ProviderProject are the provider block's fallbacks.
	ProviderRegion, ProviderProject string

	Count, Initial string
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
	// BoundsInConfigMap means that the cluster keeps the bounds, in BoundsConfigMap.
	BoundsInConfigMap bool

	Version string

	// Fixed are the arguments whose change replaces the pool, and ClusterFixed
	// those of the resource that replace an inline pool's cluster.
	Fixed, ClusterFixed []Fixed
	// AllowReplace must be true before a Guarded argument may change.
	AllowReplace string
	// NodeTags lists the arguments and blocks in which NodeMarks show that the
	// machines are Kubernetes nodes. Empty means that they always are.
	NodeTags []string
	// UpdateAll and WaitForEach say whether all workers are replaced at once.
	UpdateAll   []string
	WaitForEach string

	Behaviour model.Behaviour
	// Older lists how releases before a version differ, newest first.
	Older []Release
}

// Release is a kind's behaviour in provider versions before Before.
type Release struct {
	Before    model.Version
	Behaviour model.Behaviour
}

// Fixed is an argument that cannot be changed in place.
type Fixed struct {
	Path string
	// Default is the value of an argument that its block leaves out. If it is
	// empty, the provider keeps the recorded value.
	Default string
	// Since is the first provider version in which the argument is fixed.
	Since model.Version
	// Guarded means that the plan fails unless Kind.AllowReplace is true.
	Guarded bool
	// Hidden means that the plan shows an update, but the pool is made again.
	Hidden bool
	// Compare says what counts as a change.
	Compare Comparison
}

// Comparison is how a provider tells that a fixed argument has changed.
type Comparison uint8

// The comparisons.
const (
	// AsSet disregards the order of a list.
	AsSet Comparison = iota
	InOrder
	// NewEntries is for a list or a map to which the cloud adds entries of its
	// own, so that only a configured one that is missing proves a change.
	NewEntries
	// BlockAdded and BlockAddedOrRemoved look only at whether a block is there.
	BlockAdded
	BlockAddedOrRemoved
)

func fixed(like Fixed, paths ...string) []Fixed {
	all := make([]Fixed, len(paths))
	for i, path := range paths {
		all[i] = like
		all[i].Path = path
	}
	return all
}

// BehaviourAt returns the behaviour of a provider version. An unknown version
// is taken for the newest.
func (k *Kind) BehaviourAt(version model.Version) model.Behaviour {
	behaviour := k.Behaviour
	for _, release := range k.Older {
		if version.Valid() && version.Compare(release.Before) < 0 {
			behaviour = release.Behaviour
		}
	}
	return behaviour
}

// KindOf returns the kind of a resource type, or nil if it declares no pool.
func KindOf(resourceType string) *Kind {
	for i := range kinds {
		if kinds[i].Type == resourceType {
			return &kinds[i]
		}
	}
	return nil
}

// Wanted reports whether instances of a type are of any interest.
func Wanted(resourceType string) bool {
	return KindOf(resourceType) != nil || otherProviders[resourceType] != "" || boundsWriters[resourceType] ||
		clusters[resourceType] || resourceType == ZoneAttachment
}

// ControlPlane says which argument of a cluster resource pins its version.
type ControlPlane struct {
	Cloud   model.Cloud
	Version string
}

// ControlPlaneOf returns the entry for a resource type, if it has one.
func ControlPlaneOf(resourceType string) (ControlPlane, bool) {
	plane, ok := controlPlanes[resourceType]
	return plane, ok
}

// OtherProvider names the provider of a pool resource that is not checked.
func OtherProvider(resourceType string) string { return otherProviders[resourceType] }

// Renewing lists the arguments whose change replaces a resource that pools refer to.
func Renewing(resourceType string) []string { return renewing[resourceType] }

// IsCluster reports whether a type's id stands for the cluster that its name argument names.
func IsCluster(resourceType string) bool { return clusters[resourceType] }

// WritesBounds reports whether a type can write the ConfigMap named BoundsConfigMap.
func WritesBounds(resourceType string) bool { return boundsWriters[resourceType] }
