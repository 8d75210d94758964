package layout

import (
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/ui/internal/styles"
)

// FilterLine is the query above a list.
type FilterLine struct {
	*Input
	// Editing means that it takes every key.
	Editing bool
}

// NewFilterLine returns an empty line, which is not shown.
func NewFilterLine(theme *styles.Theme) *FilterLine { return &FilterLine{Input: NewInput(theme)} }

// Shown reports whether it takes a line of its list.
func (f *FilterLine) Shown() bool { return f.Editing || f.Value() != "" }

// Takes obeys a key while it is being edited. It leaves the arrows up and down to the list.
func (f *FilterLine) Takes(pressed tea.KeyMsg) bool {
	switch {
	case !f.Editing, pressed.Type == tea.KeyUp, pressed.Type == tea.KeyDown:
		return false
	case pressed.Type == tea.KeyEnter:
		f.Editing = false
	case pressed.Type == tea.KeyEsc:
		f.Editing = false
		f.Reset()
	default:
		f.Update(pressed)
	}
	return true
}

// Render puts count at the far end.
func (f *FilterLine) Render(theme *styles.Theme, width int, count string) string {
	query := theme.Render(styles.Plain(f.Value()))
	if f.Editing {
		query = f.View()
	}
	left := theme.Render(styles.Accent(" /")) + query
	return left + lipgloss.PlaceHorizontal(width-lipgloss.Width(left), lipgloss.Right, theme.Render(styles.Dim(" "+count+" ")))
}
