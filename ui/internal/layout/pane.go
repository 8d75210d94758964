// Package layout has what pages are built from: framed panes, documents, and
// the Bubbles components in the dashboard's theme.
package layout

import (
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/ui/internal/styles"
)

// FrameSize is what a pane's border takes of its width, and of its height.
const FrameSize = 2

// Pane is a frame with text set into its border.
type Pane struct {
	Width, Height int
	// Title and Note are at the two ends of the top border, and Footer at the right of the bottom one.
	Title, Note, Footer []styles.Text
	// Focused means that the pane takes the keys.
	Focused bool
}

// Render frames content that is styled already, and cuts off what does not fit.
func (p Pane) Render(theme *styles.Theme, content string) string {
	width, height := p.Width-FrameSize, p.Height-FrameSize
	tone, border := styles.ToneBorder, theme.Border()
	if p.Focused {
		tone = styles.ToneAccent
	}
	colour := theme.Style(tone).GetForeground()
	edge := theme.Box().Foreground(colour)
	content = theme.Box().MaxWidth(width).MaxHeight(height).Render(content)
	content = lipgloss.Place(width, height, lipgloss.Left, lipgloss.Top, content)
	return strings.Join([]string{
		edge.Render(border.TopLeft) + rule(theme, edge, width, p.Title, p.Note) + edge.Render(border.TopRight),
		theme.Box().Border(border, false, true).BorderForeground(colour).Render(content),
		edge.Render(border.BottomLeft) + rule(theme, edge, width, nil, p.Footer) + edge.Render(border.BottomRight),
	}, "\n")
}

// rule is a horizontal line with text near its ends. It drops right if there is no room for both.
func rule(theme *styles.Theme, edge lipgloss.Style, width int, left, right []styles.Text) string {
	left, right = spaced(left), spaced(right)
	room := width - 2
	leftWidth := min(theme.Width(left...), room)
	if leftWidth+theme.Width(right...) > room {
		right = nil
	}
	dashes := func(n int) string { return edge.Render(strings.Repeat(theme.Border().Top, n)) }
	return dashes(1) + theme.Line(leftWidth, left...) + dashes(room-leftWidth-theme.Width(right...)) + theme.Render(right...) + dashes(1)
}

func spaced(texts []styles.Text) []styles.Text {
	if len(texts) == 0 {
		return nil
	}
	space := []styles.Text{styles.Space(1)}
	return slices.Concat(space, texts, space)
}

// Texts gathers texts for a field of a Pane.
func Texts(texts ...styles.Text) []styles.Text { return texts }

// StepBar shows where a page stands among the steps of a change.
func StepBar(names []string, current int) []styles.Text {
	var bar []styles.Text
	for i, name := range names {
		if i > 0 {
			bar = append(bar, styles.ToneBorder.Text(" › "))
		}
		switch {
		case i < current:
			bar = append(bar, styles.Good(name))
		case i == current:
			bar = append(bar, styles.ToneActiveTab.Text("["+name+"]"))
		default:
			bar = append(bar, styles.Dim(name))
		}
	}
	return bar
}
