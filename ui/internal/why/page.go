// Package why has the pages that explain a pool: why it does not shrink or grow, and what has happened to it.
package why

import (
	"context"
	"strings"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// answer is what one read has found.
type answer struct {
	write func(*layout.Document)
	copy  []page.Snippet
}

// reader runs off the event loop.
type reader func(context.Context, page.Backend, *fleet.Cluster, *model.Row) answer

// Page shows one read of a pool, with its age. A read can list every pod, so only a key repeats it.
type Page struct {
	ctx   *page.Context
	title string
	pool  page.PoolKey
	read  reader
	// handles are further keys, which press obeys. It reports whether the page must be read again.
	handles  []key.Binding
	press    func(tea.KeyMsg) bool
	scroller layout.Scroller

	requestID int64
	// loaded has no write until the read has ended.
	loaded loadedMsg
}

type loadedMsg struct {
	answer
	requestID int64
	at        time.Time
}

func failure(text string) answer {
	return answer{write: func(doc *layout.Document) { doc.Item(styles.MarkError, styles.Bad(text)) }}
}

// Init implements page.Page.
func (p *Page) Init() tea.Cmd {
	p.requestID, p.loaded = page.NewRequestID(), loadedMsg{}
	row := p.ctx.Row(p.pool)
	if row == nil {
		p.loaded = loadedMsg{answer: failure("Its source no longer lists this pool."), at: p.ctx.Now}
		return nil
	}
	read, lifetime, backend, cluster := p.read, p.ctx.Lifetime, p.ctx.Backend, p.ctx.Snapshot.ClusterOf(row)
	loaded := loadedMsg{requestID: p.requestID, at: p.ctx.Now}
	return func() tea.Msg {
		defer page.KeepStack()
		loaded.answer = read(lifetime, backend, cluster, row)
		return loaded
	}
}

// Update implements page.Page.
func (p *Page) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	switch msg := msg.(type) {
	case loadedMsg:
		if msg.requestID == p.requestID {
			p.loaded = msg
		}
	case tea.KeyMsg:
		if key.Matches(msg, keys.Refresh) || (key.Matches(msg, p.handles...) && p.press(msg)) {
			return p, p.Init()
		}
		p.scroller.Scroll(msg)
	}
	return p, nil
}

// Keys implements page.Page.
func (p *Page) Keys() page.Keys {
	own := page.Keys{Handles: append([]key.Binding{keys.Refresh}, keys.Scrolling...), Hints: []key.Binding{keys.As(keys.Back, "back")}}
	own.Handles = append(own.Handles, p.handles...)
	own.Hints = append(own.Hints, p.handles...)
	if len(p.loaded.copy) > 0 {
		own.Hints = append(own.Hints, copyFix)
	}
	own.Hints = page.WithOffer(p.offer(), own.Hints)
	own.Hints = append(own.Hints, keys.As(keys.Refresh, "read again"), keys.Hint("↑↓", "scroll"))
	return own
}

var copyFix = keys.As(keys.Copy, "copy a fix")

// offer opens the fix where the dashboard has a page for it.
func (p *Page) offer() (offer key.Binding) {
	row := p.ctx.Row(p.pool)
	if row == nil || len(p.loaded.copy) == 0 {
		return offer
	}
	scales := strings.HasPrefix(p.loaded.copy[0].Text, words.Command("scale", row.Ref)+" ") && p.ctx.WhyReadOnly(row) == ""
	switch {
	case scales && len(row.Pending) > 0:
		return keys.As(keys.MakeRoom, "make room")
	case scales:
		return keys.As(keys.Scale, "scale")
	}
	return copyFix
}

// Selection implements page.Page.
func (p *Page) Selection() page.Selection {
	return page.Selection{Pool: p.ctx.Row(p.pool), Copy: p.loaded.copy, Offer: p.offer()}
}

// View implements page.Page.
func (p *Page) View() string {
	doc := p.ctx.NewDocument()
	pane := p.ctx.FullPane(p.ctx.Theme.Tail(styles.Strong(p.title), doc.Width-2).Value)
	if p.loaded.write == nil {
		doc.Line(styles.Dim("Reading the cluster…"))
		return pane.Render(p.ctx.Theme, doc.String())
	}
	p.loaded.write(doc)
	pane.Note = layout.Texts(styles.Dim("read " + p.ctx.Age(p.loaded.at) + " ago"))
	return p.scroller.Render(pane, layout.Sections{Body: doc})
}
