// Package lists has the tabs that show a list above, and the selected entry in full below.
package lists

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/table"
)

const (
	// linesAboveRows are the border and the headings, and listChrome is those with the bottom border.
	linesAboveRows = 2
	listChrome     = linesAboveRows + 1
	// explanationHeight is what most explanations need.
	explanationHeight = 16
)

// entry is one row of a list.
type entry struct {
	// id lets the selection follow the entry.
	id    string
	mark  styles.Text
	cells []styles.Text
	// title and explain fill the pane below the list.
	title   string
	explain func(*layout.Document)
	// draw, if set, fills so many lines beside the explanation, on a wide screen.
	draw      func(doc *layout.Document, height int)
	selection page.Selection
	// readMore, if set, reads what follows the explanation on a tall screen. It runs off the event loop.
	readMore func() func(*layout.Document)
	// sends, if set, is what the keys that open send. opens is the hint for that, or for the selection's Open.
	sends tea.Msg
	opens string
	// words are what the filter matches, besides the title and the cells.
	words string
}

// matches reports whether the entry has every word of a query, and none of those after a "!".
func (e entry) matches(query string) bool {
	text := e.title + " " + e.words
	for _, cell := range e.cells {
		text += " " + cell.Value
	}
	text = strings.ToLower(text)
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(query)), func(typed string) bool {
		word, negated := strings.CutPrefix(typed, "!")
		return word != "" && strings.Contains(text, word) == negated
	})
}

// content is what a list shows of the present Context.
type content struct {
	entries []entry
	// whenEmpty says what having no entries means.
	whenEmpty string
}

// Page is a list.
type Page struct {
	ctx       *page.Context
	title     string
	columns   []string
	build     func(*page.Context) content
	table     *table.Model[entry, string]
	whenEmpty string
	// No column but the last takes more than one part in widestShare of the width. If it is 0, columns are dropped and not cut.
	widestShare int
	query       *layout.FilterLine
	// total counts the entries before the filter.
	total int
	// load is nil for a list of what the snapshot holds.
	load *loader
	// more is for the entry that was selected when it was asked for.
	more moreMsg
	// isOpened is true of a page that is no tab.
	isOpened bool
	// basis is that of the last read.
	basis string
	// current is false once the Context has changed. A tab that is not on screen builds no entries.
	current bool
	// marks are those that the entries were built with.
	marks []page.Mark
}

func newPage(ctx *page.Context, title string, build func(*page.Context) content, columns ...string) *Page {
	identify := func(e entry) (string, bool) { return e.id, true }
	return &Page{
		ctx: ctx, title: title, columns: columns, build: build, table: table.New(identify), widestShare: 3,
		query: layout.NewFilterLine(ctx.Theme),
	}
}

// Select selects the entry with an id, if there is one.
func (p *Page) Select(id string) *Page {
	p.rebuild()
	p.table.Select(slices.IndexFunc(p.table.Rows(), func(e entry) bool { return e.id == id }))
	return p
}

func (p *Page) rebuild() {
	if p.current && slices.Equal(p.marks, p.ctx.Marks) {
		return
	}
	built := p.build(p.ctx)
	p.total = len(built.entries)
	if query := p.query.Value(); query != "" && p.total > 0 {
		built.entries = slices.DeleteFunc(slices.Clone(built.entries), func(e entry) bool { return !e.matches(query) })
		built.whenEmpty = "Nothing matches. Esc clears the filter."
	}
	p.table.SetRows(built.entries)
	p.whenEmpty, p.current, p.marks = built.whenEmpty, true, slices.Clone(p.ctx.Marks)
}

// Update implements page.Page.
func (p *Page) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	switch msg := msg.(type) {
	case page.UpdatedMsg, page.TickMsg:
		p.current = false
		return p, tea.Batch(p.reloadIfOutdated(), p.readMore())
	case moreMsg:
		if msg.requestID == p.more.requestID {
			p.more = msg
		}
	case page.ClickMsg:
		p.table.Click(msg.Y - linesAboveRows - p.filterLines())
	case loadedMsg:
		if msg.page == p && msg.basis == p.basis {
			p.build, p.current, p.more = msg.build, false, moreMsg{}
			return p, p.readMore()
		}
	case tea.KeyMsg:
		return p, p.press(msg)
	}
	return p, nil
}

func (p *Page) press(pressed tea.KeyMsg) tea.Cmd {
	switch {
	case p.query.Takes(pressed):
		p.current = false
	case key.Matches(pressed, keys.Filter):
		p.query.Editing = true
	case key.Matches(pressed, keys.Refresh):
		return p.Init()
	case key.Matches(pressed, keys.Open):
		return page.Send(p.table.Selected().sends)
	case key.Matches(pressed, keys.Back) && p.query.Shown():
		p.query.Reset()
		p.current = false
	case key.Matches(pressed, keys.Back):
		return page.Send(page.ClearMarksMsg{})
	default:
		p.table.Move(pressed)
	}
	return nil
}

func (p *Page) filterLines() int {
	if p.query.Shown() {
		return 1
	}
	return 0
}

// Selection implements page.Page.
func (p *Page) Selection() page.Selection {
	p.rebuild()
	return p.table.Selected().selection
}

// Keys implements page.Page.
func (p *Page) Keys() page.Keys {
	if p.query.Editing {
		hints := []key.Binding{keys.Hint("enter", "keep"), keys.Hint("esc", "clear"), keys.Hint("!word", "not")}
		return page.Keys{Typing: true, Hints: hints}
	}
	selection := p.Selection()
	handles := append([]key.Binding{keys.Filter}, keys.Scrolling...)
	if p.load != nil {
		handles = append(handles, keys.Refresh)
	}
	if p.table.Selected().sends != nil {
		handles = append(handles, p.openKey())
	}
	if p.query.Shown() || (selection.Cluster != nil && len(p.ctx.Marks) > 0) {
		handles = append(handles, keys.Back)
	}
	return page.Keys{Handles: handles, Hints: page.WithOffer(selection.Offer, p.hints(selection))}
}

// openKey leaves Enter to the selection's offer, if it has one.
func (p *Page) openKey() key.Binding {
	if p.table.Selected().selection.Offer.Enabled() {
		return keys.Look
	}
	return keys.Open
}

func (p *Page) hints(selection page.Selection) (hints []key.Binding) {
	isOpenedByRoot := p.load == nil && (selection.Run != nil || selection.Pool != nil || selection.Rollout != nil)
	if selection.Open != nil || p.table.Selected().sends != nil || isOpenedByRoot {
		hints = append(hints, keys.As(p.openKey(), cmp.Or(p.table.Selected().opens, "open")))
	}
	if p.isOpened {
		hints = append(hints, keys.As(keys.Back, "back"))
	}
	if selection.Node != nil {
		hints = append(hints, p.ctx.NodeHints(selection.Pool, selection.Node)...)
	} else {
		hints = append(hints, p.ctx.PoolHints(selection.Pool)...)
	}
	if selection.Pool == nil {
		hints = append(hints, p.ctx.ClusterHints(selection.Cluster)...)
	}
	if len(selection.Copy) > 0 {
		hints = append(hints, keys.As(keys.Copy, "copy"))
	}
	return append(hints, keys.As(keys.Filter, "filter"), keys.As(keys.Refresh, "refresh"))
}

// View implements page.Page.
func (p *Page) View() string {
	p.rebuild()
	theme, entries, pane := p.ctx.Theme, p.table.Rows(), p.ctx.FullPane(p.title)
	above, chrome := "", listChrome+p.filterLines()
	if p.query.Shown() {
		above = p.query.Render(theme, pane.Width-layout.FrameSize, fmt.Sprintf("%d of %d", len(entries), p.total)) + "\n"
	}
	if len(entries) == 0 {
		doc := p.ctx.NewDocument()
		doc.Wrap(styles.Plain(p.whenEmpty))
		return pane.Render(theme, above+"\n"+doc.String())
	}
	pane.Height = chrome + max(min(p.total, max(p.ctx.Height/3, p.ctx.Height-chrome-explanationHeight)), 1)
	pane.Footer = layout.Texts(styles.Dim(fmt.Sprintf("%d/%d", p.table.Cursor()+1, len(entries))))
	if p.ctx.Height-pane.Height <= layout.FrameSize {
		pane.Height = p.ctx.Height
		return pane.Render(theme, above+p.rows(pane.Height-chrome))
	}
	return pane.Render(theme, above+p.rows(pane.Height-chrome)) + "\n" + p.explanation(p.ctx.Height-pane.Height)
}

func (p *Page) rows(height int) string {
	doc := p.ctx.NewDocument()
	from, to := p.table.Window(p.table.Cursor(), height)
	visible := p.table.Rows()[from:to]
	cells := [][]styles.Text{layout.Header(p.columns...)}
	for _, e := range visible {
		cells = append(cells, e.cells)
	}
	if p.widestShare == 0 {
		cells = layout.WholeColumns(doc.Theme, cells, doc.Width-1)
	} else {
		cells = layout.AlignColumns(doc.Theme, cells, doc.Width/p.widestShare)
	}
	doc.Row(false, slices.Insert(cells[0], 0, styles.Space(2))...)
	for i, e := range visible {
		doc.Row(from+i == p.table.Cursor(), slices.Insert(cells[i+1], 0, e.mark, styles.Space(1))...)
	}
	return doc.String()
}

func (p *Page) explanation(height int) string {
	selected, doc := p.table.Selected(), p.ctx.NewDocument()
	if selected.draw != nil && doc.IsWide() {
		left, right := doc.Columns()
		selected.explain(left)
		selected.draw(right, height-layout.FrameSize)
		doc.Join(left, right)
	} else {
		selected.explain(doc)
	}
	if p.more.id == selected.id && p.more.write != nil && doc.Len() < height-layout.FrameSize {
		p.more.write(doc)
	}
	pane := layout.Pane{Width: p.ctx.Width, Height: height, Title: layout.Texts(doc.Theme.Tail(styles.Strong(selected.title), doc.Width-2))}
	if doc.Len() > height-layout.FrameSize && selected.opens == "" && (selected.selection.Pool != nil || selected.selection.Run != nil) {
		pane.Footer = layout.Texts(styles.Dim(p.openKey().Help().Key + " shows the rest"))
	}
	return pane.Render(doc.Theme, doc.String())
}
