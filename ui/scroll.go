package ui

import "fmt"

// moved returns where an action takes a position that ranges from 0 to last.
func moved(a action, position, page, last int) int {
	switch a {
	case moveUp:
		position--
	case moveDown:
		position++
	case pageUp:
		position -= max(page, 1)
	case pageDown:
		position += max(page, 1)
	case moveTop:
		position = 0
	case moveBottom:
		position = last
	}
	return max(min(position, last), 0)
}

// window is the part of a list that is on screen.
type window struct{ first, height int }

// show moves the window as little as it must to hold a row, and returns its range.
func (w *window) show(row, total, height int) (from, to int) {
	w.height = max(height, 0)
	w.first = min(max(w.first, row-w.height+1), row)
	w.first = max(min(w.first, total-w.height), 0)
	return w.first, min(w.first+w.height, total)
}

// pager scrolls a page that has no selection.
type pager struct{ first, height, total int }

func (p *pager) scroll(a action) { p.first = moved(a, p.first, p.height-1, p.total-p.height) }

// page returns the visible lines. The last one says if there are more.
func (p *pager) page(lines []line, height int) []line {
	p.height, p.total = max(height, 1), len(lines)
	p.first = max(min(p.first, p.total-p.height), 0)
	visible := padded(lines[p.first:], p.height)
	if below := p.total - p.first - p.height; below > 0 {
		visible = append(visible[:p.height-1:p.height-1], lineOf(span{fmt.Sprintf(" ↓ %d more lines", below+1), dim}))
	}
	return visible
}

func cursorMark(selected bool) span {
	if selected {
		return span{"▌", accent}
	}
	return blank(1)
}
