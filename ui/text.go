package ui

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// span is text in one tone. It is raw: paint is the one place that makes text
// safe, so nothing can reach the terminal around it.
type span struct {
	text string
	tone tone
}

// line is one row of the screen.
type line struct {
	spans    []span
	selected bool
}

func lineOf(spans ...span) line { return line{spans: spans} }

func spanf(tone tone, format string, args ...any) span {
	return span{fmt.Sprintf(format, args...), tone}
}

func (l line) with(spans ...span) line {
	l.spans = append(l.spans[:len(l.spans):len(l.spans)], spans...)
	return l
}

// cellsOf is the width of text that is clean already.
func cellsOf(text string) int {
	if isPlain(text) {
		return len(text)
	}
	return ansi.StringWidth(text)
}

func (t *theme) measure(text string) int { return cellsOf(t.clean(text)) }

func (t *theme) widthOf(spans ...span) (width int) {
	for _, s := range spans {
		width += t.measure(s.text)
	}
	return width
}

func blank(width int) span { return span{strings.Repeat(" ", max(width, 0)), plain} }

// paint renders a line at most width cells wide.
func (t *theme) paint(l line, width int) string {
	styles := &t.normal
	if l.selected {
		styles, l = &t.selected, l.with(blank(width-t.widthOf(l.spans...)))
	}
	var out strings.Builder
	for _, s := range l.spans {
		text := t.cut(s.text, width)
		if text != "" {
			out.WriteString(styles[s.tone].on)
			out.WriteString(text)
			out.WriteString(styles[s.tone].off)
		}
		if width -= cellsOf(text); width <= 0 {
			break
		}
	}
	return out.String()
}

func (t *theme) cut(text string, width int) string {
	if text = t.clean(text); cellsOf(text) <= width {
		return text
	}
	if strings.TrimSpace(text) == "" {
		return text[:max(width, 0)]
	}
	return ansi.Truncate(text, width, t.clean("…"))
}

// left fits a span to a column, and right does so for a number.
func (t *theme) left(s span, width int) span {
	s.text = t.cut(s.text, width)
	s.text += blank(width - cellsOf(s.text)).text
	return s
}

func (t *theme) right(s span, width int) span {
	s.text = t.cut(s.text, width)
	s.text = blank(width-cellsOf(s.text)).text + s.text
	return s
}

// tail cuts from the left, since refs and paths differ at their ends.
func (t *theme) tail(text string, width int) string {
	text = t.clean(text)
	for over := cellsOf(text) - width; over > 0; over++ {
		if cut := ansi.TruncateLeft(text, over+1, t.clean("…")); cellsOf(cut) <= max(width, 1) {
			return cut
		}
	}
	return text
}

// spread puts right at the far end, and drops it if there is no room.
func (t *theme) spread(left line, right []span, width int) line {
	if gap := width - t.widthOf(left.spans...) - t.widthOf(right...); gap > 0 {
		return left.with(blank(gap)).with(right...)
	}
	return left
}

// rule is a horizontal line with text set into its two ends.
func (t *theme) rule(left, right []span, width int) line {
	l := lineOf(span{"── ", dim}).with(left...).with(blank(1))
	if len(right) > 0 {
		right = lineOf(blank(1)).with(right...).with(span{" ──", dim}).spans
	}
	if t.widthOf(l.spans...)+t.widthOf(right...) >= width {
		right = nil
	}
	return l.with(span{strings.Repeat("─", max(width-t.widthOf(l.spans...)-t.widthOf(right...), 0)), dim}).with(right...)
}

// padded returns exactly height lines.
func padded(lines []line, height int) []line {
	height = max(height, 0)
	return append(lines[:min(len(lines), height):min(len(lines), height)], make([]line, max(height-len(lines), 0))...)
}
