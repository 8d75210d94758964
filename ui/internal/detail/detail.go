// Package detail is the page of one pool, and the sections of it that other pages show too.
package detail

import (
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// The page is built for every frame, so its lists are cut off.
const (
	nodesListed  = 300
	podsListed   = 10
	writesListed = 15
)

// Page is everything that is known of one pool.
type Page struct {
	ctx       *page.Context
	pool      page.PoolKey
	scroller  layout.Scroller
	listNodes func(*model.Row) page.Page
	// history is nil until it has been read.
	history *historyLoadedMsg
}

type historyLoadedMsg struct {
	pool    model.PoolID
	entries []record.Entry
	err     error
}

// New returns the page of a row's pool. listNodes makes the page that Enter leads to.
func New(ctx *page.Context, row *model.Row, listNodes func(*model.Row) page.Page) *Page {
	return &Page{ctx: ctx, pool: page.KeyOf(&row.Pool), listNodes: listNodes}
}

// Init reads the pool's history.
func (p *Page) Init() tea.Cmd {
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
		p.scroller.Scroll(msg)
	case historyLoadedMsg:
		if msg.pool == p.pool.ID {
			p.history = &msg
		}
	case page.TickMsg:
		if p.ctx.LastRun(p.pool) != nil {
			return p, p.Init()
		}
	}
	return p, nil
}

// Keys implements page.Page.
func (p *Page) Keys() page.Keys {
	hints := append([]key.Binding{keys.As(keys.Back, "back"), keys.As(keys.Open, "nodes")}, p.ctx.PoolHints(p.ctx.Row(p.pool))...)
	hints = append(hints, keys.As(keys.Why, "why"), keys.As(keys.Timeline, "timeline"))
	return page.Keys{Handles: keys.Scrolling, Hints: append(hints, keys.As(keys.Copy, "copy"))}
}

// Selection implements page.Page.
func (p *Page) Selection() page.Selection {
	row := p.ctx.Row(p.pool)
	if row == nil {
		return page.Selection{}
	}
	return page.Selection{Pool: row, Copy: Snippets(row), Open: func() page.Page { return p.listNodes(row) }}
}

// View implements page.Page.
func (p *Page) View() string {
	row, doc := p.ctx.Row(p.pool), p.ctx.NewDocument()
	if row == nil {
		doc.Wrap(styles.Warn("Its source no longer lists this pool."))
		return p.ctx.FullPane("Pool").Render(p.ctx.Theme, doc.String())
	}
	AddSummary(doc, p.ctx, row, nodesListed)
	addAutoscaler(doc, p.ctx, row)
	p.addHistory(doc)
	doc.Gap()
	doc.Field("Id", styles.Dim(string(row.ID)))
	pane := p.ctx.FullPane(p.ctx.Theme.Tail(styles.Strong(row.Ref), doc.Width-2).Value)
	pane.Note = layout.Texts(State(row), styles.Dim(" · read "+p.ctx.Age(row.ReadAt)+" ago"))
	return p.scroller.Render(pane, layout.Sections{Body: doc})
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
