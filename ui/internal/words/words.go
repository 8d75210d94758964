// Package words holds the phrases that several pages share.
package words

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// Join puts a dot between the parts that are not empty.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// Labelled puts a label before a value, and is empty if the value is.
func Labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}

// Version is a short version, or "?".
func Version(version model.Version) string { return cmp.Or(version.Short(), "?") }

var phases = map[model.Phase]string{
	"":                      "starting",
	model.PhaseControlPlane: "moving the control plane",
	model.PhasePools:        "taking the pools in turn",
	model.PhaseAddon:        "moving an add-on",
	model.PhaseFreeze:       "freezing the pool",
	model.PhaseVerify:       "verifying the freeze",
	model.PhaseUpgrade:      "starting the roll",
	model.PhaseWatch:        "replacing the nodes",
	model.PhaseDrain:        "draining",
	model.PhaseSettle:       "letting the workloads settle",
	model.PhaseShrink:       "shrinking the old pool",
	model.PhaseRestore:      "restoring the bounds",
	model.PhaseClosed:       "finishing",
}

// Phase says what a run is doing.
func Phase(phase model.Phase) string { return cmp.Or(phases[phase], string(phase)) }

// Destination is "to 1.33", "back to 1.32", or empty for a run without a target.
func Destination(target model.Target) string {
	target.Version = model.Version(target.Version.Short())
	if target.Rollback {
		return Labelled("back to ", target.String())
	}
	return Labelled("to ", target.String())
}

// Bounds is "3..7", or "fixed size" for a pool that has none.
func Bounds(sizes model.Sizes) string {
	if !sizes.Min.IsKnown() && sizes.Disruption == "" {
		return "fixed size"
	}
	return sizes.BoundsText()
}

// ClusterRef is the SOURCE/CLUSTER of a row's ref.
func ClusterRef(row *model.Row) string { return row.Ref[:max(len(row.Ref)-len(row.Name)-1, 0)] }

// Command is the poolguard command that does verb to a pool.
func Command(verb, ref string) string { return model.Program + " " + verb + " " + model.ShellWord(ref) }

// NodeName drops the domain from a name that is wider than width, since that part is the same for every node.
func NodeName(name string, width int) string {
	_, err := netip.ParseAddr(name)
	if len(name) <= width || err == nil {
		return name
	}
	host, _, _ := strings.Cut(name, ".")
	return host
}
