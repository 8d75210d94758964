package ui

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	// Rows keep their places for this long after a key.
	holdStill = 3 * time.Second
	// A screen left alone this long goes back to its top, where the worst is.
	leftAlone = 30 * time.Second
	// smallestPreview is the rule and two lines.
	smallestPreview = 3
)

// poolsView is the fleet, a row for each pool.
type poolsView struct {
	*scene
	// all is every row in order, and shown those that pass the filter. In
	// shown, a nil stands for the heading of the cluster below it.
	all, shown []*model.Row
	taken      *fleet.Snapshot
	// held means that all is in the order of an earlier snapshot.
	held   bool
	layout layout

	selected poolKey
	cursor   int
	window   window

	query             *field
	editing           bool
	filter            filter
	sorting           int
	reversed, grouped bool
}

func newPoolsView(s *scene) *poolsView { return &poolsView{scene: s, query: newField("")} }

// keepUp takes in new rows, also while another view is on top.
func (v *poolsView) keepUp(message tea.Msg) {
	news, updated := message.(update)
	fresh, busy := updated && v.taken != v.snapshot, v.now.Sub(v.lastKey) < holdStill
	if fresh {
		v.taken, v.layout = v.snapshot, news.layout
	}
	switch {
	case fresh && busy:
		v.all, v.held = inPlaceOf(v.all, v.snapshot.Rows), true
		v.narrow()
	case fresh, v.held && !busy:
		v.sort()
	}
}

func (v *poolsView) sort() {
	v.all, v.held = sortings[v.sorting].sorted(v.snapshot.Rows), false
	if v.reversed {
		slices.Reverse(v.all)
	}
	v.narrow()
}

// narrow applies the filter, and finds the selected pool again.
func (v *poolsView) narrow() {
	v.shown = v.all
	if len(v.filter.terms) > 0 {
		v.shown = slices.DeleteFunc(slices.Clone(v.all), func(row *model.Row) bool { return !v.filter.keeps(row) })
	}
	if v.grouped {
		v.shown = byCluster(v.shown)
	}
	found := slices.IndexFunc(v.shown, func(row *model.Row) bool { return row != nil && keyOf(row) == v.selected })
	switch {
	case v.lastKey.IsZero():
		v.choose(0, 1) // nothing has been chosen yet, so the worst is
	case found >= 0:
		v.cursor = found
	case v.editing:
		v.choose(0, 1)
	default:
		v.choose(v.cursor, 1)
	}
}

// choose selects the row at i, or the next in the direction if that is a heading.
func (v *poolsView) choose(i, direction int) {
	if len(v.shown) == 0 {
		v.cursor = 0
		return
	}
	if i = min(i, len(v.shown)-1); v.shown[i] == nil {
		i = max(i+direction, 1)
	}
	v.cursor, v.selected = i, keyOf(v.shown[i])
}

func (v *poolsView) chosen() *model.Row {
	if len(v.shown) == 0 {
		return nil
	}
	return v.shown[v.cursor]
}

func (v *poolsView) actions() []action {
	return append([]action{open, back, startFilter, sortNext, sortReverse, groupClusters}, scrolling...)
}

func (v *poolsView) hints() []hint {
	switch {
	case v.editing:
		return []hint{{"enter", "keep"}, {"esc", "clear"}, {"cloud:NAME", "a field"}, {"is:frozen", "a flag"}, {"!word", "not"}}
	case v.chosen() == nil:
		return hintsFor(startFilter, refresh)
	}
	return slices.Concat([]hint{hintAs(open, "detail")}, hintsFor(startFilter), v.poolHints(v.chosen()), hintsFor(sortNext, groupClusters, copyRef, refresh))
}

func (v *poolsView) act(a action) tea.Cmd {
	switch a {
	case open:
		return v.openDetail(v.chosen())
	case back:
		v.setQuery("")
	case startFilter:
		v.editing = true
	case sortNext:
		v.sorting, v.reversed = (v.sorting+1)%len(sortings), false
		v.sort()
	case sortReverse:
		v.reversed = !v.reversed
		v.sort()
	case groupClusters:
		v.grouped = !v.grouped
		v.narrow()
	default:
		to, direction := moved(a, v.cursor, v.window.height, len(v.shown)-1), 1
		if to < v.cursor {
			direction = -1
		}
		v.choose(to, direction)
	}
	return nil
}

func (v *poolsView) typing() bool { return v.editing }

func (v *poolsView) typed(key tea.KeyMsg) tea.Cmd {
	switch key.Type {
	case tea.KeyEnter:
		v.editing = false
	case tea.KeyEsc:
		v.editing = false
		v.setQuery("")
	case tea.KeyUp:
		return v.act(moveUp)
	case tea.KeyDown:
		return v.act(moveDown)
	default:
		v.query.edit(key)
		v.filter = parseFilter(v.query.text())
		v.narrow()
	}
	return nil
}

func (v *poolsView) setQuery(text string) {
	v.query, v.filter = newField(text), parseFilter(text)
	v.narrow()
}
