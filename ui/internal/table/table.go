// Package table is a list that selects by id and draws only its visible rows.
// Bubbles' own table selects by index, so a row that moved would put another
// pool under the next key.
package table

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/keys"
)

// Model is a list with one selected row.
type Model[Row any, ID comparable] struct {
	identify func(Row) (ID, bool)
	rows     []Row
	selected ID
	cursor   int
	// first and height are the rows that were last on screen.
	first, height int
}

// New returns an empty list. identify reports false for a heading, which cannot
// be selected and is always followed by a row that can.
func New[Row any, ID comparable](identify func(Row) (ID, bool)) *Model[Row, ID] {
	return &Model[Row, ID]{identify: identify}
}

// Rows returns every row, in order.
func (m *Model[Row, ID]) Rows() []Row { return m.rows }

// Cursor is the index of the selected row.
func (m *Model[Row, ID]) Cursor() int { return m.cursor }

// Selected returns the selected row, or the zero Row if there are none.
func (m *Model[Row, ID]) Selected() (row Row) {
	if len(m.rows) == 0 {
		return row
	}
	return m.rows[m.cursor]
}

// SetRows replaces the rows, and reports whether the selected one is among
// them. If it is not, the row in its place is selected.
func (m *Model[Row, ID]) SetRows(rows []Row) bool {
	m.rows = rows
	found := slices.IndexFunc(rows, func(row Row) bool {
		id, selectable := m.identify(row)
		return selectable && id == m.selected
	})
	if found < 0 {
		m.Select(m.cursor)
		return false
	}
	m.cursor = found
	return true
}

// Select selects the row at an index, or the nearest that can be selected.
func (m *Model[Row, ID]) Select(index int) {
	if len(m.rows) == 0 {
		m.cursor = 0
		return
	}
	m.cursor = max(min(index, len(m.rows)-1), 0)
	if m.isHeading(m.cursor) {
		m.cursor++
	}
	m.selected, _ = m.identify(m.rows[m.cursor])
}

func (m *Model[Row, ID]) isHeading(index int) bool {
	if index < 0 || index >= len(m.rows) {
		return false
	}
	_, selectable := m.identify(m.rows[index])
	return !selectable
}

// Move obeys one of keys.Scrolling.
func (m *Model[Row, ID]) Move(pressed tea.KeyMsg) {
	to := m.cursor
	switch {
	case key.Matches(pressed, keys.Up):
		to--
	case key.Matches(pressed, keys.Down):
		to++
	case key.Matches(pressed, keys.PageUp):
		to -= max(m.height, 1)
	case key.Matches(pressed, keys.PageDown):
		to += max(m.height, 1)
	case key.Matches(pressed, keys.Top):
		to = 0
	case key.Matches(pressed, keys.Bottom):
		to = len(m.rows) - 1
	}
	if to < m.cursor && m.isHeading(to) {
		to--
	}
	m.Select(to)
}

// Click selects the row on a line of the last Window, counted from 0.
func (m *Model[Row, ID]) Click(line int) {
	if line >= 0 && line < m.height && m.first+line < len(m.rows) {
		m.Select(m.first + line)
	}
}

// Window scrolls as little as it must to show the row at anchor with its
// heading, and returns the range of rows to draw.
func (m *Model[Row, ID]) Window(anchor, height int) (from, to int) {
	m.height = max(height, 1)
	top := anchor
	if m.isHeading(anchor - 1) {
		top--
	}
	m.first = max(min(m.first, top), anchor-m.height+1)
	m.first = max(min(m.first, len(m.rows)-m.height), 0)
	return m.first, min(m.first+m.height, len(m.rows))
}
