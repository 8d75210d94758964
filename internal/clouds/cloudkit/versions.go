package cloudkit

import (
	"slices"
	"time"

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

// OutOfSupport reports whether v's minor is older than every supported one. It
// is false where either is not known.
func OutOfSupport(v model.Version, supported []model.Version) bool {
	return len(supported) > 0 && v.MinorsBehind(slices.MinFunc(supported, model.Version.Compare)) > 0
}

// Day reads the date that a timestamp begins with. It is zero for any other text.
func Day(text string) time.Time {
	day, _ := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
	return day
}
