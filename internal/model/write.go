package model

import (
	"fmt"
	"strings"
)

// Bounds is a pool's autoscaling setting, whole, so that it can be saved and
// restored. Min and Max are totals over the zones.
type Bounds struct {
	// Set is false for a pool that has no bounds: autoscaling is off.
	Set bool `json:"set"`
	Min int  `json:"min"`
	Max int  `json:"max"`
	// PerZone means that the cloud keeps Min and Max divided by the zone count.
	PerZone bool   `json:"perZone,omitempty"`
	Policy  string `json:"policy,omitempty"`
}

// SavedBounds are the bounds that a freeze will restore.
type SavedBounds = Bounds

// Pinned reports whether no autoscaler can move a pool with these bounds.
func (b Bounds) Pinned() bool { return !b.Set || b.Min == b.Max }

func (b Bounds) String() string {
	if !b.Set {
		return "autoscaling off"
	}
	return fmt.Sprintf("%d..%d", b.Min, b.Max)
}

// LatestImage asks for the newest node image.
const LatestImage = "latest"

// Target is what an upgrade is to reach.
type Target struct {
	Version         Version `json:"version,omitempty"`
	Image           string  `json:"image,omitempty"`
	TemplateVersion string  `json:"launchTemplateVersion,omitempty"`
}

// IsZero reports whether nothing is asked for, as in a plain freeze.
func (t Target) IsZero() bool { return t == Target{} }

func (t Target) String() string {
	var words []string
	if t.Version != "" {
		words = append(words, string(t.Version))
	}
	if t.Image != "" {
		words = append(words, "image "+t.Image)
	}
	if t.TemplateVersion != "" {
		words = append(words, "launch template version "+t.TemplateVersion)
	}
	return strings.Join(words, ", ")
}

// WriteKind is one of the things that poolguard asks a cloud to do.
type WriteKind string

// The kinds of write.
const (
	WriteSize         WriteKind = "size"          // bounds, the desired size, or both
	WriteRoll         WriteKind = "roll"          // the cloud replaces every node
	WriteReplace      WriteKind = "replace"       // one drained machine is replaced
	WriteCancel       WriteKind = "cancel"        // a running roll is stopped
	WriteControlPlane WriteKind = "control-plane" // the control plane is upgraded
)

// Write is one request to a cloud. It is journalled before it is sent.
type Write struct {
	Kind WriteKind `json:"kind"`
	// Token is unique to the write, for clouds that take an idempotency token.
	Token string `json:"token"`
	// Bounds is what a WriteSize leaves the bounds at.
	Bounds Bounds `json:"bounds,omitzero"`
	// Desired is the size to steer to. Unknown leaves the size alone.
	Desired Count `json:"desired,omitzero"`
	// AllowShrink is set by `scale --allow-shrink` and by nothing else.
	AllowShrink bool   `json:"allowShrink,omitempty"`
	Target      Target `json:"target,omitzero"`
	Machine     string `json:"machine,omitempty"`
}

// MaxHeadroom keeps a typing mistake from adding hundreds of nodes.
const MaxHeadroom = 100
