package dialogs

import (
	"fmt"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/table"
)

const kindWidth = 9

// Copy asks which of several things to copy.
type Copy struct {
	dialog
	table *table.Model[page.Snippet, page.Snippet]
}

// NewCopy returns the choice.
func NewCopy(ctx *page.Context, snippets []page.Snippet) *Copy {
	c := &Copy{dialog: dialog{ctx}, table: table.New(func(s page.Snippet) (page.Snippet, bool) { return s, true })}
	c.table.SetRows(snippets)
	return c
}

// Keys implements page.Page.
func (*Copy) Keys() page.Keys {
	return page.Keys{
		Handles: append([]key.Binding{keys.Next, keys.Copy, keys.Back}, keys.Scrolling...),
		Hints:   []key.Binding{keys.Hint("↑↓", "choose"), keys.As(keys.Next, "copy"), keys.As(keys.Back, "back")},
		Modal:   true,
	}
}

// Update implements page.Page.
func (c *Copy) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	switch msg := msg.(type) {
	case page.ClickMsg:
		c.table.Click(msg.Y - 1)
	case tea.KeyMsg:
		if key.Matches(msg, keys.Back) {
			return nil, nil
		}
		if key.Matches(msg, keys.Next, keys.Copy) {
			return nil, page.Send(page.CopyMsg(c.table.Selected().Text))
		}
		c.table.Move(msg)
	}
	return c, nil
}

// View implements page.Page.
func (c *Copy) View() string {
	doc, pane := c.ctx.NewDocument(), c.ctx.FullPane("Copy")
	from, to := c.table.Window(c.table.Cursor(), pane.Height-layout.FrameSize)
	for i, snippet := range c.table.Rows()[from:to] {
		doc.Row(from+i == c.table.Cursor(), doc.Theme.Fit(styles.Dim(snippet.Kind), kindWidth, lipgloss.Left), styles.Plain(snippet.Text))
	}
	pane.Footer = layout.Texts(styles.Dim(fmt.Sprintf("%d/%d", c.table.Cursor()+1, len(c.table.Rows()))))
	return pane.Render(doc.Theme, doc.String())
}
