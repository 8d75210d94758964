package model

import (
	"cmp"
	"strings"
)

// Sizes are the things about a pool that a write can change.
type Sizes struct {
	Desired Count `json:"desired"`
	// Min and Max are null on a fixed-size pool and on a control plane.
	Min Count `json:"min"`
	Max Count `json:"max"`
	Target
	// Disruption is set only for a NodePool, and says what our budgets block.
	Disruption string `json:"disruption,omitempty"`
}

// Sizes returns the pool's current sizes and target.
func (p Pool) Sizes() Sizes {
	target := Target{Version: p.Version, Image: p.Image, TemplateVersion: p.TemplateVersion, MachineTemplate: p.MachineTemplate}
	sizes := Sizes{Desired: p.Desired, Min: p.Min, Max: p.Max, Target: target}
	if p.Karpenter != nil {
		sizes.Disruption = p.Karpenter.Blocks.String()
	}
	return sizes
}

// After returns the pool as a write would leave it.
func (p Pool) After(write Write) Pool {
	if write.Kind == WriteSize {
		p.Min, p.Max, p.Autoscaling = Count{}, Count{}, SwitchOf(write.Bounds.Set)
		if write.Bounds.Set {
			p.Min, p.Max = Known(write.Bounds.Min), Known(write.Bounds.Max)
			p.PerZoneBounds, p.Policy = write.Bounds.PerZone, write.Bounds.Policy
		}
	}
	if write.Kind == WriteBudgets {
		p.Karpenter = new(*p.Karpenter)
		p.Karpenter.Blocks, p.Karpenter.StaleMark = write.Blocks, false
	}
	if write.NodeLimit.IsKnown() || write.NoNodeLimit {
		p.Max = write.NodeLimit
	}
	if write.Desired.IsKnown() {
		p.Desired = write.Desired
	}
	if target := write.Target; !target.IsZero() && write.Kind != WriteAddon {
		p.Version, p.Image = cmp.Or(target.Version, p.Version), target.Image
		p.TemplateVersion = cmp.Or(target.TemplateVersion, p.TemplateVersion)
		p.MachineTemplate = cmp.Or(target.MachineTemplate, p.MachineTemplate)
	}
	return p
}

// BoundsText is the bounds in a few words.
func (s Sizes) BoundsText() string {
	switch {
	case s.Disruption != "" && s.Max.IsKnown():
		return "a limit of " + Plural(s.Max.Or(0), "node")
	case s.Disruption != "":
		return "no node limit"
	case !s.Min.IsKnown():
		return "autoscaling off"
	}
	return s.Min.String() + ".." + s.Max.String()
}

// ChangeTo describes what differs in after: "size 4 → 6, bounds 3..7 → 6..9".
func (s Sizes) ChangeTo(after Sizes) string {
	var changes []string
	for _, part := range []struct{ name, from, to string }{
		{"size", s.Desired.String(), after.Desired.String()},
		{"bounds", s.BoundsText(), after.BoundsText()},
		{"budgets", s.Disruption, after.Disruption},
		{"version", string(s.Version), string(after.Version)},
		{"image", s.Image, after.Image},
		{"launch template", s.TemplateVersion, after.TemplateVersion},
		{"machine template", s.MachineTemplate, after.MachineTemplate},
	} {
		if part.from != part.to && part.to != "" {
			changes = append(changes, part.name+" "+cmp.Or(part.from, "?")+" → "+part.to)
		}
	}
	return strings.Join(changes, ", ")
}

// NodePoolSize is a NodePool's limit, after its replicas if it is static.
func (s Sizes) NodePoolSize() string {
	if replicas, isStatic := s.Desired.Get(); isStatic {
		return Plural(replicas, "node") + ", " + s.BoundsText()
	}
	return s.BoundsText()
}

func (s Sizes) String() string {
	if s.Disruption != "" {
		return strings.TrimSuffix(s.NodePoolSize()+", "+s.Disruption+", "+s.Target.String(), ", ")
	}
	if !s.Desired.IsKnown() {
		return s.Target.String()
	}
	bounds := s.BoundsText()
	if s.Min.IsKnown() {
		bounds = "bounds " + bounds
	}
	return strings.TrimSuffix(Plural(s.Desired.Or(0), "node")+", "+bounds+", "+s.Target.String(), ", ")
}
