package ui

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/poolguard/poolguard/internal/model"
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

// sheet gathers the lines of a page.
type sheet struct {
	*theme
	width int
	lines []line
}

// longestMeasure keeps prose readable on a very wide screen.
const longestMeasure = 150

func (s *sheet) add(spans ...span) { s.lines = append(s.lines, lineOf(blank(1)).with(spans...)) }

func (s *sheet) gap() {
	if n := len(s.lines); n > 0 && len(s.lines[n-1].spans) > 0 {
		s.lines = append(s.lines, line{})
	}
}

func (s *sheet) heading(title string, more ...span) {
	s.gap()
	s.add(append([]span{{title, accent}}, more...)...)
}

// wrap adds text after a prefix, with later lines indented to match.
func (s *sheet) wrap(text span, prefix ...span) {
	indent := s.widthOf(prefix...)
	room := max(min(s.width, longestMeasure)-indent-2, 10)
	for _, paragraph := range strings.Split(model.PrintableLines(text.text), "\n") {
		for _, part := range strings.Split(wrapWords(s.clean(paragraph), room), "\n") {
			s.add(lineOf(prefix...).with(span{part, text.tone}).spans...)
			prefix = []span{blank(indent)}
		}
	}
}

// wrapWords breaks at spaces only, so that a flag or a ref stays whole.
func wrapWords(text string, width int) string {
	var out strings.Builder
	used := 0
	for i, word := range strings.Split(text, " ") {
		size := cellsOf(word)
		switch {
		case i == 0:
		case used+1+size > width && used > 0:
			out.WriteByte('\n')
			used = 0
		default:
			out.WriteByte(' ')
			used++
		}
		if size > width {
			word = ansi.Hardwrap(word, width, true)
			size = cellsOf(word[strings.LastIndexByte(word, '\n')+1:])
		}
		out.WriteString(word)
		used += size
	}
	return out.String()
}

const labelWidth = 13

func (s *sheet) field(label string, value span) { s.wrap(value, s.left(span{label, dim}, labelWidth)) }

// table adds aligned columns. The first row is the header, and the last column takes what is left.
func (s *sheet) table(rows [][]span) {
	widths := s.columnWidths(rows, s.width/2)
	for _, row := range rows {
		s.add(s.cells(row, widths)...)
	}
}

func (t *theme) columnWidths(rows [][]span, widest int) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = min(max(widths[i], t.measure(cell.text)), widest)
		}
	}
	return widths
}

func (t *theme) cells(row []span, widths []int) []span {
	cells := make([]span, len(row))
	for i, cell := range row {
		if cells[i] = cell; i < len(row)-1 {
			cells[i] = t.left(span{t.tail(cell.text, widths[i]), cell.tone}, widths[i]+2)
		}
	}
	return cells
}

func header(titles ...string) []span {
	row := make([]span, len(titles))
	for i, title := range titles {
		row[i] = span{title, dim}
	}
	return row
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
