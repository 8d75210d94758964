package tfmodel

// BoundsEffect is what happens when bounds leave out a pool's size.
type BoundsEffect uint8

// The effects.
const (
	// BoundsTolerated means that the apply succeeds and resizes nothing itself.
	BoundsTolerated BoundsEffect = iota
	BoundsFails
	// BoundsClamped means that the cloud moves the size to the nearer bound.
	BoundsClamped
	// BoundsUndocumented means that the provider sends them, and the cloud does not say what it does then.
	BoundsUndocumented
)

// Matching is how a declared pool is found among the live ones.
type Matching uint8

// The ways of matching.
const (
	// ByCloud is for the clouds that poolguard reads itself.
	ByCloud Matching = iota
	// ByNodeLabel is for a pool that only its nodes show, whose labels hold its name.
	ByNodeLabel
	// ByNodePoolID is the same where the nodes hold only its id.
	ByNodePoolID
)

// Resend says when a provider sends a count that has no diff.
type Resend uint8

// The occasions on which an unchanged count is sent, as it stood at plan time.
const (
	ResendNever Resend = iota
	ResendWithBounds
	ResendAlways
)

// Behaviour is how a provider treats one kind of pool. The rules read these
// flags and never a cloud's name.
type Behaviour struct {
	// CountOptional means that leaving the count out is allowed, and safe.
	CountOptional bool
	// CountAtCreationOnly means that the provider never sends a changed count.
	CountAtCreationOnly bool
	// SuppressesCount means that a changed count is ignored while the pool autoscales.
	SuppressesCount bool
	// CountUnsentIfAutoscaled means that the count is neither read nor sent while the configuration has autoscaling on.
	CountUnsentIfAutoscaled bool
	// RefusesCount means that a changed count fails the apply while the pool autoscales.
	RefusesCount bool
	Resend       Resend
	// BoundsElsewhere means that the resource has no bounds, and cannot switch autoscaling.
	BoundsElsewhere bool
	// EqualBoundsFix means that bounds are always given, and equal ones mean a fixed size.
	EqualBoundsFix bool
	// BoundsOnEveryUpdate means that any update sends the bounds, even ignored ones.
	BoundsOnEveryUpdate bool
	BelowMin, AboveMax  BoundsEffect
	// StartsEmpty means that a pool made without a count has no nodes.
	StartsEmpty bool
	// IgnoresPatch means that an older patch version plans no change.
	IgnoresPatch bool
	// VersionOfCluster means that the version is the control plane's.
	VersionOfCluster bool
	// DowngradeReplacesCluster means that a control plane version below the live one replaces the cluster.
	DowngradeReplacesCluster bool
	MatchedBy                Matching
	// NamedByGroup means that the pool is found by Pool.Groups, under any cloud.
	NamedByGroup bool
	// InCluster means that the pool is part of its cluster's resource.
	InCluster bool
}
