package ui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/poolguard/poolguard/internal/model"
)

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
