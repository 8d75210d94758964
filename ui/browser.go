package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
)

// entry is one row of a browser.
type entry struct {
	// id lets the selection follow the entry.
	id    string
	mark  span
	cells []span
	// title and explain fill the pane below the list.
	title   string
	explain func(*sheet)
	// pool, source and open are set where the entry has them.
	pool   *model.Row
	source *model.SourceStatus
	open   func() tea.Cmd
}

// listing is a browser's content.
type listing struct {
	columns []string
	entries []entry
	// empty says what having no entries means.
	empty string
}

// browser is a tab with a list above, and the selected entry in full below.
type browser struct {
	*scene
	list     func(*scene) listing
	selected string
	cursor   int
	window   window
}

func newBrowser(s *scene, list func(*scene) listing) *browser { return &browser{scene: s, list: list} }

func (b *browser) current() listing {
	l := b.list(b.scene)
	if i := slices.IndexFunc(l.entries, func(e entry) bool { return e.id == b.selected }); i >= 0 {
		b.cursor = i
	}
	b.cursor = max(min(b.cursor, len(l.entries)-1), 0)
	return l
}

func (b *browser) selection() entry {
	if entries := b.current().entries; len(entries) > 0 {
		return entries[b.cursor]
	}
	return entry{}
}

func (b *browser) chosen() *model.Row { return b.selection().pool }
func (b *browser) actions() []action  { return append([]action{open}, scrolling...) }

func (b *browser) hints() (hints []hint) {
	selection := b.selection()
	if selection.open != nil || selection.pool != nil {
		hints = hintsFor(open)
	}
	if source := selection.source; source != nil && source.LoggedOut && len(source.LoginCommand) > 0 {
		hints = hintsFor(logIn)
	}
	return slices.Concat(hints, b.poolHints(selection.pool), hintsFor(refresh))
}

func (b *browser) act(a action) tea.Cmd {
	entries := b.current().entries
	switch {
	case len(entries) == 0:
	case a == open && entries[b.cursor].open != nil:
		return entries[b.cursor].open()
	case a == open:
		return b.openDetail(entries[b.cursor].pool)
	default:
		b.cursor = moved(a, b.cursor, b.window.height, len(entries)-1)
		b.selected = entries[b.cursor].id
	}
	return nil
}

func (b *browser) draw(width, height int) []line {
	l, page := b.current(), b.sheet(width)
	if len(l.entries) == 0 {
		page.lines = []line{{}}
		page.wrap(span{l.empty, plain})
		return page.lines
	}
	room := min(len(l.entries), max(height*2/5, height-16))
	from, to := b.window.show(b.cursor, len(l.entries), room)
	table := [][]span{header(l.columns...)}
	for _, e := range l.entries[from:to] {
		table = append(table, e.cells)
	}
	widths := b.columnWidths(table, width/3)
	page.lines = []line{lineOf(blank(3)).with(b.cells(table[0], widths)...)}
	for i, e := range l.entries[from:to] {
		selected := from+i == b.cursor
		page.lines = append(page.lines, line{selected: selected, spans: append([]span{cursorMark(selected), e.mark, blank(1)}, b.cells(e.cells, widths)...)})
	}
	selection := l.entries[b.cursor]
	page.gap()
	page.lines = append(page.lines, b.rule([]span{{b.tail(selection.title, width-16), strong}}, []span{spanf(dim, "%d/%d", b.cursor+1, len(l.entries))}, width))
	selection.explain(page)
	return page.lines
}
