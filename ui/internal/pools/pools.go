// Package pools is the first tab: a row for each pool, and the selected pool's detail beside or below them.
package pools

import (
	"fmt"
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/filter"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/table"
)

const (
	// ReorderDelay is how long rows keep their places after a key.
	ReorderDelay = 3 * time.Second
	// IdleTimeout is how long the list waits for a key before it scrolls back to its top, where the worst is.
	IdleTimeout = 30 * time.Second
)

// Page is the list of pools.
type Page struct {
	ctx *page.Context
	// all is every row in order. The table has those that pass the filter, with
	// a nil for the heading of the cluster below it.
	all   []*model.Row
	table *table.Model[*model.Row, page.PoolKey]
	// snapshot is where the rows came from, and unsorted means that they are still in an earlier one's order.
	snapshot *fleet.Snapshot
	unsorted bool
	widest   widestCells

	// requested sums up the rows that pass the filter.
	requested         string
	query             *layout.FilterLine
	filter            filter.Filter
	sorting           int
	reversed, grouped bool
}

// New returns the page with no rows.
func New(ctx *page.Context) *Page {
	return &Page{ctx: ctx, query: layout.NewFilterLine(ctx.Theme), table: table.New(identify)}
}

// Filtered sets the query with which the page opens.
func (p *Page) Filtered(query string) *Page {
	p.query.SetValue(query)
	p.filter = filter.Parse(query)
	return p
}

func identify(row *model.Row) (page.PoolKey, bool) {
	if row == nil {
		return page.PoolKey{}, false
	}
	return page.KeyOf(&row.Pool), true
}

// Init implements page.Page.
func (*Page) Init() tea.Cmd { return nil }

// Update implements page.Page.
func (p *Page) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	switch msg := msg.(type) {
	case page.UpdatedMsg, page.TickMsg:
		p.takeSnapshot()
	case page.ClickMsg:
		if msg.X < p.listPane().Width {
			p.table.Click(msg.Y - p.linesAboveRows())
		}
	case page.ShowPoolsMsg:
		p.query.SetValue(string(msg))
		p.readFilter()
	case tea.KeyMsg:
		if !p.query.Shown() && key.Matches(msg, keys.Back) {
			return p, page.Send(page.ClearMarksMsg{})
		}
		p.press(msg)
	}
	return p, nil
}

// takeSnapshot shows the newest figures. While the operator is at the keys, no row changes its place.
func (p *Page) takeSnapshot() {
	isNew, inUse := p.snapshot != p.ctx.Snapshot, p.ctx.Now.Sub(p.ctx.LastInput) < ReorderDelay
	if isNew {
		p.snapshot, p.widest = p.ctx.Snapshot, measure(p.ctx.Theme, p.ctx.Snapshot.Rows)
	}
	switch {
	case isNew && inUse:
		p.all, p.unsorted = inPlaceOf(p.all, p.snapshot.Rows), true
		p.applyFilter()
	case isNew, p.unsorted && !inUse:
		p.sort()
	}
}

func (p *Page) sort() {
	p.all, p.unsorted = sortings[p.sorting].sorted(p.ctx.Snapshot.Rows), false
	if p.reversed {
		slices.Reverse(p.all)
	}
	p.applyFilter()
}

func (p *Page) applyFilter() {
	shown := p.all
	if !p.filter.IsEmpty() {
		shown = slices.DeleteFunc(slices.Clone(p.all), func(row *model.Row) bool { return !p.filter.Keeps(row) })
	}
	p.requested = requestedOf(shown)
	if p.grouped {
		shown = byCluster(shown)
	}
	selectionKept := p.table.SetRows(shown)
	// Until the operator has chosen a pool, the worst one is selected.
	if p.ctx.LastInput.IsZero() || (!selectionKept && p.query.Editing) {
		p.table.Select(0)
	}
}

func (p *Page) press(pressed tea.KeyMsg) {
	switch {
	case p.query.Takes(pressed):
		p.readFilter()
	case key.Matches(pressed, keys.Back):
		p.query.Reset()
		p.readFilter()
	case key.Matches(pressed, keys.Filter):
		p.query.Editing = true
	case key.Matches(pressed, keys.Sort):
		p.sorting, p.reversed = (p.sorting+1)%len(sortings), false
		p.sort()
	case key.Matches(pressed, keys.Reverse):
		p.reversed = !p.reversed
		p.sort()
	case key.Matches(pressed, keys.Group):
		p.grouped = !p.grouped
		p.applyFilter()
	default:
		p.table.Move(pressed)
	}
}

// Keys implements page.Page.
func (p *Page) Keys() page.Keys {
	handles := append([]key.Binding{keys.Back, keys.Filter, keys.Sort, keys.Reverse, keys.Group}, keys.Scrolling...)
	return page.Keys{Handles: handles, Hints: p.hints(), Typing: p.query.Editing}
}

func (p *Page) hints() []key.Binding {
	filter, refresh := keys.As(keys.Filter, "filter"), keys.As(keys.Refresh, "refresh")
	switch {
	case p.query.Editing:
		return []key.Binding{
			keys.Hint("enter", "keep"), keys.Hint("esc", "clear"),
			keys.Hint("cloud:NAME", "a field"), keys.Hint("is:frozen", "a flag"), keys.Hint("!word", "not"),
		}
	case p.table.Selected() == nil:
		return []key.Binding{filter, refresh}
	}
	return slices.Concat(
		[]key.Binding{keys.As(keys.Open, "detail"), filter},
		p.ctx.PoolHints(p.table.Selected()),
		[]key.Binding{keys.As(keys.Why, "why"), keys.As(keys.Nodes, "nodes"), keys.As(keys.Timeline, "timeline")},
		[]key.Binding{keys.As(keys.Sort, "sort"), keys.As(keys.Group, "group"), keys.As(keys.Copy, "copy"), keys.As(keys.Command, "go to")},
	)
}

// Selection implements page.Page.
func (p *Page) Selection() page.Selection {
	row := p.table.Selected()
	if row == nil {
		return page.Selection{}
	}
	return page.Selection{Pool: row, Copy: []page.Snippet{{Kind: "ref", Text: row.Ref}}}
}

func (p *Page) readFilter() {
	p.filter = filter.Parse(p.query.Value())
	p.applyFilter()
}

// requestedOf says of how many pools its figures are, since only the clusters on screen are read.
func requestedOf(rows []*model.Row) string {
	total, read := model.Usage{Read: true}, 0
	for _, row := range rows {
		if row.Usage.Read {
			total.Allocatable, total.Requested = total.Allocatable.Plus(row.Usage.Allocatable), total.Requested.Plus(row.Usage.Requested)
			read++
		}
	}
	if !total.CPU().IsKnown() {
		return ""
	}
	text := fmt.Sprintf("pods request %s of %d cores and %s of %d GiB",
		model.PercentText(total.CPU()), total.Allocatable.MilliCPU/1000, model.PercentText(total.Memory()), total.Allocatable.Memory>>30)
	if read < len(rows) {
		text += fmt.Sprintf(", in %d of %d pools", read, len(rows))
	}
	return text
}
