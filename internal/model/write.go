package model

import (
	"errors"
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
	MachineTemplate string  `json:"machineTemplate,omitempty"`
	// Addon and AddonVersion are for the update of one of a cluster's add-ons.
	Addon        string `json:"addon,omitempty"`
	AddonVersion string `json:"addonVersion,omitempty"`
	// Rollback means that the target is where an upgrade came from.
	Rollback bool `json:"rollback,omitempty"`
}

// IsPending reports whether something on a version has yet to move to the target's.
func (t Target) IsPending(version Version) bool {
	if t.Rollback {
		return t.Version.Behind(version)
	}
	return version.Behind(t.Version)
}

// Noun is what a change to the target is called.
func (t Target) Noun() string {
	if t.Rollback {
		return "rollback"
	}
	return "upgrade"
}

// Purpose is the change in a few words, as in "an upgrade to 1.31".
func (t Target) Purpose() string {
	if t.Rollback {
		return "a rollback to " + t.String()
	}
	return "an upgrade to " + t.String()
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
	if t.MachineTemplate != "" {
		words = append(words, "machine template "+t.MachineTemplate)
	}
	if t.Addon != "" {
		words = append(words, t.Addon+" "+t.AddonVersion)
	}
	return strings.Join(words, ", ")
}

// Flags are those with which `upgrade` asks for the target.
func (t Target) Flags() string {
	var words []string
	for _, flag := range []struct{ name, value string }{
		{"--to", string(t.Version)}, {"--image", t.Image},
		{"--launch-template-version", t.TemplateVersion}, {"--machine-template", t.MachineTemplate},
	} {
		if flag.value != "" {
			words = append(words, flag.name, ShellWord(flag.value))
		}
	}
	return strings.Join(words, " ")
}

// WriteKind is one of the things that poolguard asks a cloud to do.
type WriteKind string

// The kinds of write.
const (
	WriteSize         WriteKind = "size"          // bounds, the desired size, or both
	WriteRoll         WriteKind = "roll"          // the cloud replaces every node
	WriteReplace      WriteKind = "replace"       // one drained machine is replaced
	WriteRemove       WriteKind = "remove"        // one drained machine goes; see clouds.Removal
	WriteCancel       WriteKind = "cancel"        // a running roll is stopped
	WriteControlPlane WriteKind = "control-plane" // the control plane is upgraded
	WriteAddon        WriteKind = "addon"         // one of the cluster's add-ons is updated
	WriteBudgets      WriteKind = "budgets"       // our disruption budgets on a NodePool
	WriteNodeLimit    WriteKind = "node-limit"    // a NodePool's limits.nodes, a static one's replicas, or both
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
	// AllowShrink is set by --allow-shrink, and to give back a spare node that the same run has added.
	AllowShrink bool   `json:"allowShrink,omitempty"`
	Target      Target `json:"target,omitzero"`
	// HalfDone means that the WriteRoll of a rollback meets an upgrade which has not replaced every node.
	HalfDone bool   `json:"halfDone,omitempty"`
	Machine  string `json:"machine,omitempty"`
	// Node is the name of the Machine's Node.
	Node string `json:"node,omitempty"`
	// NoNodeLimit makes a WriteNodeLimit take the limit away.
	NoNodeLimit bool `json:"noNodeLimit,omitempty"`
	// Blocks are the budgets that a WriteBudgets leaves.
	Blocks    Blocks `json:"blocks,omitzero"`
	NodeLimit Count  `json:"nodeLimit,omitzero"`
}

// MaxHeadroom keeps a typing mistake from adding hundreds of nodes.
const MaxHeadroom = 100

// ErrSizeUnknown is wrapped by the error for a write to a pool whose true size cannot be read.
var ErrSizeUnknown = errors.New("refusing to write")

// RefuseShrink is the last check before a request leaves: it returns an error
// if the write could lower the desired size of the pool as just read. With
// perZone set, write.Desired will be shared evenly between the zones.
func RefuseShrink(pool Pool, write Write, perZone bool) error {
	if pool.Karpenter != nil && !write.Desired.IsKnown() {
		return nil // neither a budget nor a limit removes a node
	}
	desired, known := pool.Desired.Get()
	if pool.SizeDoubt != "" {
		return fmt.Errorf("%w to %s: %s", ErrSizeUnknown, pool.Name, pool.SizeDoubt)
	}
	if !known {
		return fmt.Errorf("%w to %s: its desired size cannot be read", ErrSizeUnknown, pool.Name)
	}
	if write.AllowShrink {
		return nil
	}
	size, sent := write.Desired.Get()
	share := size / pool.ZoneCount()
	switch {
	case sent && size < desired:
		return fmt.Errorf("%s wants %d nodes now, so a size of %d would shrink it", pool.Name, desired, size)
	case sent && perZone && share < pool.LargestZone():
		return fmt.Errorf("one zone of %s has %d nodes, so %d a zone would shrink it", pool.Name, pool.LargestZone(), share)
	case write.Kind == WriteSize && write.Bounds.Set && write.Bounds.Max < desired:
		return fmt.Errorf("%s wants %d nodes now, above a maximum of %d", pool.Name, desired, write.Bounds.Max)
	}
	return nil
}
