// Package lists has the tabs that show a list above, and the selected entry in full below.
package lists

import (
	"cmp"
	"fmt"
	"slices"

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
	title     string
	explain   func(*layout.Document)
	selection page.Selection
	// opens is the hint for the selection's Open.
	opens string
	// hints are for keys that only this entry suggests.
	hints []key.Binding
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
	// No column but the last takes more than one part in widestShare of the width.
	widestShare int
	// load is nil for a list of what the snapshot holds.
	load *loader
	// basis is that of the last read.
	basis string
	// current is false once the Context has changed. A tab that is not on screen builds no entries.
	current bool
	// marks are those that the entries were built with.
	marks []page.Mark
}

func newPage(ctx *page.Context, title string, build func(*page.Context) content, columns ...string) *Page {
	identify := func(e entry) (string, bool) { return e.id, true }
	return &Page{ctx: ctx, title: title, columns: columns, build: build, table: table.New(identify), widestShare: 3}
}

func (p *Page) rebuild() {
	if p.current && slices.Equal(p.marks, p.ctx.Marks) {
		return
	}
	built := p.build(p.ctx)
	p.table.SetRows(built.entries)
	p.whenEmpty, p.current, p.marks = built.whenEmpty, true, slices.Clone(p.ctx.Marks)
}

// Update implements page.Page.
func (p *Page) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	switch msg := msg.(type) {
	case page.UpdatedMsg, page.TickMsg:
		p.current = false
		return p, p.reloadIfOutdated()
	case page.ClickMsg:
		p.table.Click(msg.Y - linesAboveRows)
	case loadedMsg:
		if msg.page == p && msg.basis == p.basis {
			p.build, p.current = msg.build, false
		}
	case tea.KeyMsg:
		if key.Matches(msg, keys.Refresh) {
			return p, p.Init()
		}
		if key.Matches(msg, keys.Back) {
			return p, page.Send(page.ClearMarksMsg{})
		}
		p.table.Move(msg)
	}
	return p, nil
}

// Selection implements page.Page.
func (p *Page) Selection() page.Selection {
	p.rebuild()
	return p.table.Selected().selection
}

// Keys implements page.Page.
func (p *Page) Keys() page.Keys {
	selection := p.Selection()
	var hints []key.Binding
	if selection.Open != nil {
		hints = append(hints, keys.As(keys.Open, cmp.Or(p.table.Selected().opens, "open")))
	} else if p.load == nil && (selection.Run != nil || selection.Pool != nil || selection.Rollout != nil) {
		hints = append(hints, keys.As(keys.Open, "open"))
	}
	if source := selection.Source; source != nil && source.LoggedOut && len(source.LoginCommand) > 0 {
		hints = append(hints, keys.As(keys.LogIn, "log in"))
	}
	hints = append(hints, p.table.Selected().hints...)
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
	handles := keys.Scrolling
	if p.load != nil {
		handles = append(slices.Clip(handles), keys.Refresh)
	}
	if selection.Cluster != nil && len(p.ctx.Marks) > 0 {
		handles = append([]key.Binding{keys.Back}, handles...)
	}
	return page.Keys{Handles: handles, Hints: append(hints, keys.As(keys.Refresh, "refresh"))}
}

// View implements page.Page.
func (p *Page) View() string {
	p.rebuild()
	theme, entries, pane := p.ctx.Theme, p.table.Rows(), p.ctx.FullPane(p.title)
	if len(entries) == 0 {
		doc := p.ctx.NewDocument()
		doc.Wrap(styles.Plain(p.whenEmpty))
		return pane.Render(theme, "\n"+doc.String())
	}
	pane.Height = listChrome + max(min(len(entries), max(p.ctx.Height/3, p.ctx.Height-listChrome-explanationHeight)), 1)
	pane.Footer = layout.Texts(styles.Dim(fmt.Sprintf("%d/%d", p.table.Cursor()+1, len(entries))))
	if p.ctx.Height-pane.Height <= layout.FrameSize {
		pane.Height = p.ctx.Height
		return pane.Render(theme, p.rows(pane.Height-listChrome))
	}
	return pane.Render(theme, p.rows(pane.Height-listChrome)) + "\n" + p.explanation(p.ctx.Height-pane.Height)
}

func (p *Page) rows(height int) string {
	doc := p.ctx.NewDocument()
	from, to := p.table.Window(p.table.Cursor(), height)
	visible := p.table.Rows()[from:to]
	cells := [][]styles.Text{layout.Header(p.columns...)}
	for _, e := range visible {
		cells = append(cells, e.cells)
	}
	cells = layout.AlignColumns(doc.Theme, cells, doc.Width/p.widestShare)
	doc.Row(false, slices.Insert(cells[0], 0, styles.Space(2))...)
	for i, e := range visible {
		doc.Row(from+i == p.table.Cursor(), slices.Insert(cells[i+1], 0, e.mark, styles.Space(1))...)
	}
	return doc.String()
}

func (p *Page) explanation(height int) string {
	selected, doc := p.table.Selected(), p.ctx.NewDocument()
	selected.explain(doc)
	pane := layout.Pane{Width: p.ctx.Width, Height: height, Title: layout.Texts(doc.Theme.Tail(styles.Strong(selected.title), doc.Width-2))}
	if doc.Len() > height-layout.FrameSize && selected.opens == "" && (selected.selection.Pool != nil || selected.selection.Run != nil) {
		pane.Footer = layout.Texts(styles.Dim("enter shows the rest"))
	}
	return pane.Render(doc.Theme, doc.String())
}
