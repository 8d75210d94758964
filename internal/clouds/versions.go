package clouds

import (
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

// Newer returns the versions after than, oldest first and once each.
func Newer(than model.Version, versions ...model.Version) []model.Version {
	newer := slices.DeleteFunc(slices.Clone(versions), func(v model.Version) bool { return v.Compare(than) <= 0 })
	slices.SortStableFunc(newer, model.Version.Compare)
	return slices.Compact(newer)
}

// NextMinor returns the newer versions that are at most one minor after than.
func NextMinor(than model.Version, versions ...model.Version) []model.Version {
	return slices.DeleteFunc(Newer(than, versions...), func(v model.Version) bool { return than.MinorsBehind(v) > 1 })
}

// Supported reports whether any of the versions on offer has v's minor.
func Supported(v model.Version, offered []model.Version) bool {
	return slices.ContainsFunc(offered, func(o model.Version) bool { return v.MinorsBehind(o) == 0 })
}
