package catalog

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// Fixed is an argument that cannot be changed in place.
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
	// AsSet disregards the order of a list.
	AsSet Comparison = iota
	InOrder
	// NewEntries is for a map to which the cloud adds entries of its own, so
	// that only a configured one that is missing proves a change.
	NewEntries
	// AsScopes is AsSet for a list of URLs, for which short names may stand.
	AsScopes
	// Cleared counts only the step from a value to none.
	Cleared
	// BlockAdded, BlockRemoved and BlockAddedOrRemoved look only at whether a block is there.
	BlockAdded
	BlockRemoved
	BlockAddedOrRemoved
)

// OfBlocks reports whether the path names a block and not an argument.
func (c Comparison) OfBlocks() bool { return c >= BlockAdded }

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
	for i := range all {
		all[i].Path = block + ".0." + all[i].Path
	}
	return all
}

func firstSet(t Transition) bool { return t.Old == "" }

func switchedOn(t Transition) bool { return t.New == "true" }

// sameLocation knows that Azure takes "West Europe" for westeurope.
func sameLocation(t Transition) bool {
	return strings.EqualFold(strings.ReplaceAll(t.Old, " ", ""), strings.ReplaceAll(t.New, " ", ""))
}
