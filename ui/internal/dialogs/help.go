// Package dialogs has the small pages that open over any other: help, quit and copy.
package dialogs

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/internal/filter"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

const helpColumnWidth = 38

// dialog has what all dialogs share: they start nothing, and select nothing.
type dialog struct{ ctx *page.Context }

// Init implements page.Page.
func (dialog) Init() tea.Cmd { return nil }

// Selection implements page.Page.
func (dialog) Selection() page.Selection { return page.Selection{} }

// Help lists the keys, the filter's words and the marks.
type Help struct {
	dialog
	scroller layout.Scroller
}

// NewHelp returns the help page.
func NewHelp(ctx *page.Context) *Help { return &Help{dialog: dialog{ctx}} }

// Keys implements page.Page.
func (*Help) Keys() page.Keys {
	return page.Keys{
		Handles: append([]key.Binding{keys.Back, keys.Help, keys.Quit}, keys.Scrolling...),
		Hints:   []key.Binding{keys.As(keys.Back, "back"), keys.Hint("↑↓", "scroll")},
		Modal:   true,
	}
}

// Update implements page.Page.
func (h *Help) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	pressed, isKey := msg.(tea.KeyMsg)
	if !isKey {
		return h, nil
	}
	if !key.Matches(pressed, keys.Scrolling...) {
		return nil, nil
	}
	h.scroller.Scroll(pressed)
	return h, nil
}

// View implements page.Page.
func (h *Help) View() string {
	doc := h.ctx.NewDocument()
	for sections := range slices.Chunk(keys.Sections(h.ctx.Backend.ReadOnly()), max(doc.Width/helpColumnWidth, 1)) {
		doc.Gap()
		for line := range strings.SplitSeq(h.sideBySide(sections), "\n") {
			doc.Widget(nil, line)
		}
	}
	doc.Heading("Filter", "")
	doc.Field("words", styles.Plain("match the ref, version, state and reasons; !word leaves out"))
	doc.Field("field:value", styles.Plain(filter.Fields()))
	doc.Field("is:flag", styles.Plain(filter.Flags()))
	doc.Heading("Marks", "")
	doc.Item(styles.MarkError, styles.Plain("something is broken now"))
	doc.Item(styles.MarkWarning, styles.Plain("something needs a look"))
	doc.Item(styles.MarkRisk, styles.Plain("nothing has happened yet, but the next Terraform apply would do harm"))
	doc.Item(styles.MarkMinorRisk, styles.Plain("a later Terraform apply could do harm"))
	doc.Item(styles.MarkUnattended, styles.Plain("nobody is driving this pool's run, so it stays frozen"))
	doc.Item(styles.Dim("?"), styles.Plain("not known, which is never shown as 0"))
	doc.Item(styles.Dim("-"), styles.Plain("the pool has no such bound"))
	doc.Item(styles.Dim("[─●─○─]"), styles.Plain("live and desired between min and max; < or > if beyond"))
	return h.scroller.Render(h.ctx.FullPane("Help"), layout.Sections{Body: doc})
}

func (h *Help) sideBySide(sections []keys.Section) string {
	theme := h.ctx.Theme
	columns := make([]string, len(sections))
	for i, section := range sections {
		bindings := layout.NewHelp(theme).FullHelpView([][]key.Binding{section.Bindings})
		columns[i] = lipgloss.PlaceHorizontal(helpColumnWidth, lipgloss.Left, theme.Render(styles.Accent(section.Title))+"\n"+bindings)
	}
	return lipgloss.JoinHorizontal(lipgloss.Top, columns...)
}
