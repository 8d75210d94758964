package lists

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
)

// builder makes a list's content from the present Context.
type builder = func(*page.Context) content

// loadedMsg is the answer to one page's read, which began when the snapshot said basis.
type loadedMsg struct {
	page  *Page
	basis string
	build builder
}

const reading = "Reading the cluster…"

// loader reads what a snapshot does not hold.
type loader struct {
	// basis sums up the part of the snapshot that the answer depends on. When that changes, the answer is dropped and read again.
	basis func(*page.Context) string
	// meanwhile is what the page shows during a read.
	meanwhile builder
	// prepare runs on the event loop, and the function that it returns off it.
	prepare func(*page.Context) func() builder
}

func saying(text string) builder {
	return func(*page.Context) content { return content{whenEmpty: text} }
}

func newLoadingPage(ctx *page.Context, title string, load loader, columns ...string) *Page {
	load.meanwhile = saying(reading)
	p := newPage(ctx, title, load.meanwhile, columns...)
	p.load = &load
	p.widestShare = 2
	return p
}

// Init implements page.Page.
func (p *Page) Init() tea.Cmd {
	if p.load == nil {
		return nil
	}
	p.isOpened = true
	basis, read := p.load.basis(p.ctx), p.load.prepare(p.ctx)
	p.basis = basis
	return func() tea.Msg {
		defer page.KeepStack()
		return loadedMsg{page: p, basis: basis, build: read()}
	}
}

// reloadIfOutdated keeps a page from giving advice from older data than the status bar claims.
func (p *Page) reloadIfOutdated() tea.Cmd {
	if p.load == nil || p.load.basis(p.ctx) == p.basis {
		return nil
	}
	p.build = p.load.meanwhile
	return p.Init()
}

// moreMsg is the answer to an entry's readMore.
type moreMsg struct {
	requestID int64
	id        string
	write     func(*layout.Document)
}

// tallFrom is the height from which a page has room for more than an explanation.
const tallFrom = 32

// readMore is not called for keys, so scrolling past an entry reads nothing.
func (p *Page) readMore() tea.Cmd {
	if p.load == nil || p.ctx.Height < tallFrom {
		return nil
	}
	p.rebuild()
	selected := p.table.Selected()
	if selected.readMore == nil || selected.id == p.more.id {
		return nil
	}
	p.more = moreMsg{requestID: page.NewRequestID(), id: selected.id}
	msg := p.more
	return func() tea.Msg {
		defer page.KeepStack()
		msg.write = selected.readMore()
		return msg
	}
}
