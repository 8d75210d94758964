package ui

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
)

// scene is what every view draws from.
type scene struct {
	*theme
	*outside
	snapshot *fleet.Snapshot
	runs     []app.Run
	now      time.Time
	// lastKey is when the operator last did something.
	lastKey time.Time
	// stack holds the views that are open over the current tab.
	stack []view
}

func (s *scene) sheet(width int) *sheet { return &sheet{theme: s.theme, width: width} }

func (s *scene) push(v view) { s.stack = append(s.stack, v) }

func (s *scene) close(v view) {
	s.stack = slices.DeleteFunc(s.stack, func(open view) bool { return open == v })
}

// view is a tab, or a page over one.
type view interface {
	// draw returns at most height lines.
	draw(width, height int) []line
	// actions are those that act handles now, and hints those worth the bottom line.
	actions() []action
	hints() []hint
	act(action) tea.Cmd
}

// A view may also be any of these.
type (
	// typist takes keys as text while typing is true.
	typist interface {
		typing() bool
		typed(tea.KeyMsg) tea.Cmd
	}
	// listener is told of every message that is not a key.
	listener interface{ hear(tea.Msg) tea.Cmd }
	// chooser has a selected pool, or nil, for the pool actions.
	chooser interface{ chosen() *model.Row }
	// modal keeps the keys to itself, so that no slip leaves it.
	modal interface{ modal() }
)
