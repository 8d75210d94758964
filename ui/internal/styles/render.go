package styles

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"github.com/poolguard/poolguard/internal/model"
)

// asciiGlyphs stand in for ours. All but the arrow keep their width.
var asciiGlyphs = strings.NewReplacer(
	"→", "->", "✗", "x", "✓", "+", "◆", "*", "◇", "~", "‖", "=", "▌", ">", "…", "~", "·", "|", "─", "-",
	"●", "#", "○", "o", "›", ">", "↑", "^", "↓", "v", "◐", "*", "░", ".", "⊘", "/",
	"▁", "_", "▂", ".", "▃", ",", "▄", "-", "▅", "=", "▆", "+", "▇", "*", "█", "#",
)

// Clean makes any text safe for one line of this terminal.
func (t *Theme) Clean(text string) string {
	text = model.Printable(text)
	if !t.ascii {
		return text
	}
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, asciiGlyphs.Replace(text))
}

// codes are the escape sequences that Lip Gloss puts around a text of one tone.
type codes struct{ before, after string }

// noteCodes asks Lip Gloss once for each tone. Asking for each of a frame's thousand cells was half of its cost.
func (t *Theme) noteCodes() {
	for tone, style := range t.tones {
		t.codes[tone].before, t.codes[tone].after, _ = strings.Cut(style.Render("X"), "X")
	}
}

// Render styles texts and joins them.
func (t *Theme) Render(texts ...Text) string {
	var out strings.Builder
	for _, text := range texts {
		if text.Value != "" {
			out.WriteString(t.codes[text.Tone].before)
			out.WriteString(t.Clean(text.Value))
			out.WriteString(t.codes[text.Tone].after)
		}
	}
	return out.String()
}

// Line renders texts exactly width cells wide: cut with an ellipsis, or filled with the theme's background.
func (t *Theme) Line(width int, texts ...Text) string {
	missing := width - t.Width(texts...)
	if missing < 0 {
		return ansi.Truncate(t.Render(texts...), width, t.Clean("…"))
	}
	return t.Render(texts...) + t.Render(Space(missing))
}

// Spread is Line with right at the far end. It drops right if there is no room.
func (t *Theme) Spread(width int, left, right []Text) string {
	room := width - t.Width(right...)
	if t.Width(left...) >= room {
		return t.Line(width, left...)
	}
	return t.Line(room, left...) + t.Render(right...)
}

// Width is the number of cells that texts take.
func (t *Theme) Width(texts ...Text) (width int) {
	for _, text := range texts {
		width += ansi.StringWidth(t.Clean(text.Value))
	}
	return width
}

// Fit cuts or pads text to a column.
func (t *Theme) Fit(text Text, width int, align lipgloss.Position) Text {
	cut := ansi.Truncate(t.Clean(text.Value), width, t.Clean("…"))
	return text.Tone.Text(t.renderer.PlaceHorizontal(width, align, cut))
}

// Tail cuts from the left, since refs and paths differ at their ends.
func (t *Theme) Tail(text Text, width int) Text {
	whole, width := t.Clean(text.Value), max(width, 1)
	cut := whole
	// A wide character may straddle the first cut, which then needs one cell more.
	for excess := ansi.StringWidth(whole) - width; ansi.StringWidth(cut) > width; excess++ {
		cut = ansi.TruncateLeft(whole, excess+1, t.Clean("…"))
	}
	return text.Tone.Text(cut)
}
