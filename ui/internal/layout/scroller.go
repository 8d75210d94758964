package layout

import (
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/bubbles/viewport"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Scroller shows a document that may be longer than its pane. The zero value is at the top.
type Scroller struct {
	viewport viewport.Model
	// pinned is a line that the next Render brings into sight, or 0.
	pinned int
}

// Scroll obeys one of keys.Scrolling.
func (s *Scroller) Scroll(pressed tea.KeyMsg) {
	switch {
	case key.Matches(pressed, keys.Up):
		s.viewport.ScrollUp(1)
	case key.Matches(pressed, keys.Down):
		s.viewport.ScrollDown(1)
	case key.Matches(pressed, keys.PageUp):
		s.viewport.PageUp()
	case key.Matches(pressed, keys.PageDown):
		s.viewport.PageDown()
	case key.Matches(pressed, keys.Top):
		s.viewport.GotoTop()
	case key.Matches(pressed, keys.Bottom):
		s.viewport.GotoBottom()
	}
}

// AtTop reports whether the first line is in sight.
func (s *Scroller) AtTop() bool { return s.viewport.AtTop() }

// Reveal makes the next Render scroll to the line with this number, counted from 1.
func (s *Scroller) Reveal(line int) { s.pinned = line }

// Sections are the parts of a scrolling pane. Head and Foot stay in place, and may be nil.
type Sections struct{ Head, Body, Foot *Document }

// Render frames the sections. The pane's footer says how many lines are out of sight.
func (s *Scroller) Render(pane Pane, sections Sections) string {
	height := pane.Height - FrameSize
	var above, below []string
	if sections.Foot != nil && sections.Foot.Len() > 0 {
		below = []string{sections.Foot.String()}
		height -= sections.Foot.Len()
	}
	if sections.Head != nil && sections.Head.Len() < height {
		above = []string{sections.Head.String()}
		height -= sections.Head.Len()
	}
	if below != nil {
		height = min(height, sections.Body.Len()+1) // the foot follows a short body closely
	}
	s.viewport.Width, s.viewport.Height = pane.Width-FrameSize, max(height, 1)
	s.viewport.SetContent(sections.Body.String())
	if s.pinned > 0 {
		s.viewport.YOffset, s.pinned = s.pinned-s.viewport.Height, 0
	}
	s.viewport.SetYOffset(s.viewport.YOffset) // the document may have become shorter
	if hidden := sections.Body.Len() - s.viewport.YOffset - s.viewport.Height; hidden > 0 {
		pane.Footer = Texts(styles.Accent("↓ " + model.Plural(hidden, "more line")))
	}
	parts := append(append(above, s.viewport.View()), below...)
	return pane.Render(sections.Body.Theme, lipgloss.JoinVertical(lipgloss.Left, parts...))
}
