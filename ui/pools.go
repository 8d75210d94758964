package ui

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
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
		return []hint{{"enter", "keep"}, {"esc", "clear"}, {"cloud:eks", "a field"}, {"is:frozen", "a flag"}, {"!word", "not"}}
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

func (v *poolsView) draw(width, height int) []line {
	var lines []line
	if v.editing || v.query.text() != "" {
		lines = append(lines, v.filterLine(width))
	}
	if len(v.shown) == 0 {
		return append(lines, v.emptyState(width)...)
	}
	columns := v.layout.fit(v.theme, width)
	lines = append(lines, columns.headings(sortings[v.sorting].column, v.reversed))
	// The preview takes what the whole fleet leaves, so it holds still under a filter.
	preview := max(smallestPreview, height/5, height-len(lines)-max(len(v.all), len(v.shown))-1)
	room := height - len(lines) - preview
	anchor := v.cursor
	if v.now.Sub(v.lastKey) > leftAlone {
		anchor = 0
	} else if v.grouped && v.shown[anchor-1] == nil {
		v.window.show(anchor-1, len(v.shown), room)
	}
	from, to := v.window.show(anchor, len(v.shown), room)
	var rows []line
	for i := from; i < to; i++ {
		if v.shown[i] == nil {
			rows = append(rows, clusterHeading(v.shown[i+1]))
		} else {
			rows = append(rows, columns.row(v.shown[i], i == v.cursor, v.grouped))
		}
	}
	return slices.Concat(lines, padded(rows, room), v.preview(v.chosen(), width, preview))
}

func (v *poolsView) matching() (n int) {
	for _, row := range v.shown {
		if row != nil {
			n++
		}
	}
	return n
}

func (v *poolsView) filterLine(width int) line {
	l := lineOf(span{" /", accent}).with(v.query.spans(v.editing)...)
	return v.spread(l, []span{spanf(dim, "%d of %s ", v.matching(), model.Plural(len(v.all), "pool"))}, width)
}

func clusterHeading(first *model.Row) line {
	facts := slices.DeleteFunc([]string{first.Cluster.Region, first.Cluster.Version.Short()}, func(fact string) bool { return fact == "" })
	return lineOf(span{" " + clusterRefOf(first), accent}, span{"  " + strings.Join(facts, " · "), dim})
}

func (v *poolsView) emptyState(width int) []line {
	page := v.sheet(width)
	page.lines = []line{{}}
	waiting := len(v.snapshot.Sources) == 0 || slices.ContainsFunc(v.snapshot.Sources, func(s model.SourceStatus) bool { return !s.Polled })
	switch {
	case len(v.all) > 0:
		page.wrap(span{"No pool matches. Esc clears the filter.", plain})
		page.wrap(span{v.filter.mistake, warn})
	case waiting:
		page.wrap(span{"Asking the sources…", dim})
	case !v.snapshot.Partial():
		page.wrap(span{"No source shows a node pool. `poolguard doctor` says what each one sees.", plain})
	}
	for _, source := range v.snapshot.Sources {
		if len(v.all) == 0 && source.Error != "" {
			page.wrap(span{app.Trouble(source), plain}, span{"✗ ", bad})
		}
	}
	return page.lines
}

// preview says in full what the selected row can only abridge, and as much of
// the pool's detail as there is room for.
func (v *poolsView) preview(row *model.Row, width, height int) []line {
	place := spanf(dim, "%d/%d", v.cursor+1, len(v.shown))
	if v.grouped {
		place = span{"grouped", dim}
	}
	title := []span{{v.tail(row.Ref, width/2), strong}}
	right := []span{place}
	if !row.Declared() {
		right = []span{{"Terraform not checked · ", dim}, place}
	}
	if gauge := gaugeWithBounds(row, gaugeWidth); gauge != nil && width < gaugeColumnsFrom && v.widthOf(slices.Concat(title, gauge, right)...)+12 < width {
		title = append(append(title, blank(2)), gauge...)
	}
	page := v.sheet(width)
	page.lines = []line{v.rule(title, right, width)}
	v.addHealth(page, row)
	if height > 2*smallestPreview {
		v.addFacts(page, row)
		v.addFindings(page, row)
		v.addPending(page, row)
		v.addNodes(page, row, height-len(page.lines))
	}
	if len(page.lines) > height && height > 2*smallestPreview {
		return append(page.lines[:height-1], lineOf(span{" … enter shows the rest", dim}))
	}
	return page.lines[:min(len(page.lines), height)]
}
