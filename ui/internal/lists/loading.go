package lists

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/page"
)

// builder makes a list's content from the present Context.
type builder = func(*page.Context) content

// loadedMsg is the answer to one page's read.
type loadedMsg struct {
	page  *Page
	build builder
}

func saying(text string) builder {
	return func(*page.Context) content { return content{whenEmpty: text} }
}

// newLoadingPage is a list of what a snapshot does not hold. load runs off the event loop, and again on the refresh key.
func newLoadingPage(ctx *page.Context, title string, load func() builder, columns ...string) *Page {
	p := newPage(ctx, title, saying("Reading the cluster…"), columns...)
	p.load, p.widestShare = load, 2
	return p
}

// Init implements page.Page.
func (p *Page) Init() tea.Cmd {
	if p.load == nil {
		return nil
	}
	return func() tea.Msg {
		defer page.KeepStack()
		return loadedMsg{page: p, build: p.load()}
	}
}
