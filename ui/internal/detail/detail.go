// Package detail is the page of one pool, and the sections of it that other pages show too.
package detail

import (
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/report/timeline"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/table"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// The page is built for every frame, so its lists are cut off.
const (
	nodesListed  = 300
	podsListed   = 10
	writesListed = 15
	chartHeight  = 6
	gridHeight   = 17
)

// Page is everything that is known of one pool.
type Page struct {
	ctx       *page.Context
	pool      page.PoolKey
	scroller  layout.Scroller
	listNodes func(*model.Row) page.Page
	// history is nil until it has been read.
	history *historyLoadedMsg
	// sizes is the timeline as of the page's opening, and offers is what can be done about the pool.
	sizes  timeline.Timeline
	offers *table.Model[key.Binding, string]
}

type sizesLoadedMsg struct {
	pool  model.PoolID
	sizes timeline.Timeline
}

type historyLoadedMsg struct {
	pool    model.PoolID
	entries []record.Entry
	err     error
}

// New returns the page of a row's pool. listNodes makes the page that Enter leads to.
func New(ctx *page.Context, row *model.Row, listNodes func(*model.Row) page.Page) *Page {
	offers := table.New(func(offer key.Binding) (string, bool) { return offer.Help().Key, true })
	offers.SetRows(ctx.Offers(row))
	return &Page{ctx: ctx, pool: page.KeyOf(&row.Pool), listNodes: listNodes, offers: offers}
}

// Init reads the pool's history.
func (p *Page) Init() tea.Cmd { return tea.Batch(p.readWrites(), p.readSizes()) }

func (p *Page) readSizes() tea.Cmd {
	row := p.ctx.Row(p.pool)
	if row == nil {
		return nil
	}
	backend, lifetime, cluster, since := p.ctx.Backend, p.ctx.Lifetime, p.ctx.Snapshot.ClusterOf(row), p.ctx.Now.Add(-timeline.DefaultSpan)
	return func() tea.Msg {
		defer page.KeepStack()
		return sizesLoadedMsg{pool: row.ID, sizes: backend.Timeline(lifetime, cluster, row, since)}
	}
}

func (p *Page) readWrites() tea.Cmd {
	backend, pool := p.ctx.Backend, p.pool.ID
	return func() tea.Msg {
		entries, err := backend.History()
		entries = slices.DeleteFunc(entries, func(entry record.Entry) bool { return entry.Pool != pool })
		return historyLoadedMsg{pool: pool, entries: entries, err: err}
	}
}

// Update implements page.Page.
func (p *Page) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.KeyMsg:
		p.move(msg)
	case page.UpdatedMsg:
		if row := p.ctx.Row(p.pool); row != nil {
			p.offers.SetRows(p.ctx.Offers(row))
		}
	case sizesLoadedMsg:
		if msg.pool == p.pool.ID {
			p.sizes = msg.sizes
		}
	case historyLoadedMsg:
		if msg.pool == p.pool.ID {
			p.history = &msg
		}
	case page.TickMsg:
		if p.ctx.LastRun(p.pool) != nil {
			return p, p.readWrites()
		}
	}
	return p, nil
}

// move goes through the offers, which are at the top, before it scrolls.
func (p *Page) move(pressed tea.KeyMsg) {
	before := p.offers.Cursor()
	if p.scroller.AtTop() && key.Matches(pressed, keys.Up, keys.Down) {
		p.offers.Move(pressed)
	}
	if p.offers.Cursor() == before {
		p.scroller.Scroll(pressed)
	}
}

// Keys implements page.Page.
func (p *Page) Keys() page.Keys {
	hints := append([]key.Binding{keys.As(keys.Back, "back")}, p.ctx.PoolHints(p.ctx.Row(p.pool))...)
	hints = append(hints, keys.As(keys.Timeline, "timeline"), keys.As(keys.Copy, "copy"))
	return page.Keys{Handles: keys.Scrolling, Hints: page.WithOffer(p.offers.Selected(), hints)}
}

// Selection implements page.Page.
func (p *Page) Selection() page.Selection {
	row := p.ctx.Row(p.pool)
	if row == nil {
		return page.Selection{}
	}
	return page.Selection{Pool: row, Copy: Snippets(row), Offer: p.offers.Selected(), Open: func() page.Page { return p.listNodes(row) }}
}

// View implements page.Page.
func (p *Page) View() string {
	row, doc := p.ctx.Row(p.pool), p.ctx.NewDocument()
	if row == nil {
		doc.Wrap(styles.Warn("Its source no longer lists this pool."))
		return p.ctx.FullPane("Pool").Render(p.ctx.Theme, doc.String())
	}
	left, right := doc, doc
	if doc.IsWide() {
		left, right = doc.Columns()
		AddGrids(right, p.ctx, row, gridHeight)
	}
	AddHealth(left, row)
	p.addOffers(left)
	addBody(left, p.ctx, row)
	p.addChart(right)
	AddNodes(right, p.ctx, row, nodesListed)
	addAutoscaler(left, p.ctx, row)
	p.addHistory(left)
	left.Gap()
	left.Field("Id", styles.Dim(string(row.ID)))
	if doc.IsWide() {
		doc.Join(left, right)
	}
	pane := p.ctx.FullPane(p.ctx.Theme.Tail(styles.Strong(row.Ref), doc.Width-2).Value)
	pane.Note = layout.Texts(styles.Dim("read " + p.ctx.Age(row.ReadAt) + " ago"))
	if state := State(row); state.Value != "" {
		pane.Note = append(layout.Texts(state, styles.Dim(" · ")), pane.Note...)
	}
	return p.scroller.Render(pane, layout.Sections{Body: doc})
}

func (p *Page) addOffers(doc *layout.Document) {
	doc.Gap()
	for i, offer := range p.offers.Rows() {
		doc.Row(i == p.offers.Cursor(), styles.Accent(offer.Help().Key), styles.Plain("  "+offer.Help().Desc))
	}
}

func (p *Page) addChart(doc *layout.Document) {
	chart := p.sizes.Chart(doc.Width, chartHeight)
	if chart != nil {
		doc.Heading("Size", "the last "+model.Age(timeline.DefaultSpan)+"; T says what happened")
	}
	for _, line := range chart {
		doc.Line(styles.Dim(line))
	}
}

func (p *Page) addHistory(doc *layout.Document) {
	doc.Heading("History", "writes made from this machine")
	if p.history == nil {
		return
	}
	entries := p.history.entries
	if p.history.err != nil {
		doc.Wrap(styles.Warn(p.history.err.Error()))
	} else if len(entries) == 0 {
		doc.Line(styles.Dim("None."))
	}
	for _, entry := range slices.Backward(entries[max(0, len(entries)-writesListed):]) {
		what := styles.Plain(words.Join(entry.Step, entry.Before.ChangeTo(entry.After), entry.Operator))
		if entry.Answer != record.AnswerAccepted {
			what = styles.Warn(what.Value + " · answer " + string(entry.Answer))
		}
		doc.Wrap(what, styles.Dim(entry.At.Local().Format(time.DateTime)+"  "))
	}
}

// Snippets is what can be copied of a pool: its ref, the commands that apply, its fixes and its nodes.
func Snippets(row *model.Row) []page.Snippet {
	snippets := []page.Snippet{{Kind: "ref", Text: row.Ref}}
	var verbs []string
	switch {
	case row.Run.Unattended():
		verbs = []string{"resume", row.Run.UndoVerb()}
	case row.Run.HasMigrated():
		verbs = []string{"rollback"}
	case row.Run != nil && row.Run.Phase == model.PhaseFrozen && row.Run.Purpose == "":
		verbs = []string{"thaw"}
	}
	for _, verb := range verbs {
		snippets = append(snippets, page.Snippet{Kind: "command", Text: words.Command(verb, row.Ref)})
	}
	for _, finding := range row.Findings {
		snippets = append(snippets, FindingSnippets(finding)...)
	}
	for _, node := range NotReadyFirst(row, nodesListed) {
		snippets = append(snippets, page.Snippet{Kind: "node", Text: node.Name})
	}
	return append(snippets, page.Snippet{Kind: "id", Text: string(row.ID)})
}
