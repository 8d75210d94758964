package pools

import (
	"cmp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// sorting is one order of the rows.
type sorting struct {
	column string
	// rank is lower for a row that comes first. Ties keep the worst first.
	rank func(*model.Row) int
	// text, if set, is compared in place of rank.
	text      func(*model.Row) string
	byVersion bool
}

var sortings = []sorting{
	{column: "HEALTH"}, // as snapshots come
	{column: "POOL", text: func(r *model.Row) string { return r.Ref }},
	{column: "DESIRED", rank: func(r *model.Row) int { return -r.Desired.Or(-1) }},
	{column: "MIN", rank: func(r *model.Row) int { return -r.Min.Or(-1) }},
	{column: "MAX", rank: func(r *model.Row) int { return -r.Max.Or(-1) }},
	{column: "LIVE", rank: func(r *model.Row) int { return -r.Live.Or(-1) }},
	{column: "VERSION", byVersion: true},
	{column: "STATE", text: (*model.Row).StateWord},
}

// sorted returns a copy of rows. Each key is worked out once, since there may be 10,000.
func (s sorting) sorted(rows []*model.Row) []*model.Row {
	if s.rank == nil && s.text == nil && !s.byVersion {
		return slices.Clone(rows)
	}
	type keyed struct {
		rank, place int
		text        string
	}
	keys, versionRanks := make([]keyed, len(rows)), map[model.Version]int{}
	for i, row := range rows {
		keys[i].place = i
		switch {
		case s.byVersion:
			keys[i].rank = versionRank(versionRanks, row.Version)
		case s.text != nil:
			keys[i].text = s.text(row)
		default:
			keys[i].rank = s.rank(row)
		}
	}
	slices.SortFunc(keys, func(a, b keyed) int { return cmp.Or(a.rank-b.rank, strings.Compare(a.text, b.text), a.place-b.place) })
	ordered := make([]*model.Row, len(rows))
	for i, key := range keys {
		ordered[i] = rows[key.place]
	}
	return ordered
}

func versionRank(known map[model.Version]int, version model.Version) int {
	rank, seen := known[version]
	if !seen {
		for _, part := range append(version.Parts(), 0, 0, 0)[:3] {
			rank = rank*1000 + min(part, 999)
		}
		known[version] = rank
	}
	return rank
}

// inPlaceOf puts fresh rows in the order of those on screen, and new ones after them.
func inPlaceOf(shown, fresh []*model.Row) []*model.Row {
	var places []int // by serial, and 0 for a row that is not shown
	for i, row := range shown {
		places = append(places, make([]int, max(row.Serial+1-len(places), 0))...)
		places[row.Serial] = i + 1
	}
	ordered := make([]*model.Row, len(shown), len(shown)+len(fresh))
	for _, row := range fresh {
		if row.Serial < len(places) && places[row.Serial] > 0 {
			ordered[places[row.Serial]-1] = row
		} else {
			ordered = append(ordered, row)
		}
	}
	return slices.DeleteFunc(ordered, func(row *model.Row) bool { return row == nil })
}

// byCluster gathers each cluster's rows where its first one stands, after a nil for its heading.
func byCluster(rows []*model.Row) []*model.Row {
	var groups [][]*model.Row
	places := map[string]int{}
	for _, row := range rows {
		i, seen := places[words.ClusterRef(row)]
		if !seen {
			i, groups = len(groups), append(groups, []*model.Row{nil})
			places[words.ClusterRef(row)] = i
		}
		groups[i] = append(groups[i], row)
	}
	return slices.Concat(groups...)
}
