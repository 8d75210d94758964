package catalog

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// Fixed is an argument that cannot be changed in place. Where the provider has a
// table, only those need one of which a plan cannot tell all.
type Fixed struct {
	Path string
	// Default is the value of an argument that its block leaves out. If it is
	// empty, the provider keeps the recorded value.
	Default string
	// Since is the first provider version in which the argument is fixed.
	Since model.Version
	// Guarded means that the plan fails unless AllowReplace is true.
	Guarded bool
	// Hidden means that the plan shows an update, but the pool is made again.
	Hidden bool
	// Compare says what counts as a change.
	Compare Comparison
	// InPlace picks the changes that the provider can make after all. It may be nil.
	InPlace func(Transition) bool
	// Unclear picks those of which only the cloud knows. It may be nil.
	Unclear func(Transition) bool
}

// Transition is a change to a plain value.
type Transition struct {
	Old, New string
	// Argument returns another argument as it is configured.
	Argument func(path string) string
}

// Comparison is how a provider tells that a fixed argument has changed.
type Comparison uint8

// The comparisons.
const (
	// AsSet disregards the order of a set. In a list, only a plan can tell whether it counts.
	AsSet Comparison = iota
	InOrder
	// AsScopes is AsSet for a list of URLs, for which short names may stand.
	AsScopes
	// Cleared counts only the step from a value to none.
	Cleared
)

func fixed(like Fixed, paths ...string) []Fixed {
	all := make([]Fixed, len(paths))
	for i, path := range paths {
		all[i] = like
		all[i].Path = path
	}
	return all
}

// within moves arguments into a nested block.
func within(block string, lists ...[]Fixed) []Fixed {
	all := slices.Concat(lists...)
	if block == "" {
		return all
	}
	for i := range all {
		all[i].Path = block + ".0." + all[i].Path
	}
	return all
}

func firstSet(t Transition) bool { return t.Old == "" }

// sameLocation knows that Azure takes "West Europe" for westeurope.
func sameLocation(t Transition) bool {
	return strings.EqualFold(strings.ReplaceAll(t.Old, " ", ""), strings.ReplaceAll(t.New, " ", ""))
}

// onlyAdds knows a list that keeps all its entries.
func onlyAdds(t Transition) bool {
	isDropped := func(entry string) bool { return entry != "" && !slices.Contains(strings.Split(t.New, ","), entry) }
	return !slices.ContainsFunc(strings.Split(t.Old, ","), isDropped)
}

// leftOut knows an argument that the cloud fills in, for which the provider then plans no change.
func leftOut(t Transition) bool { return t.New == "" }
