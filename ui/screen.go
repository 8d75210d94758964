package ui

import (
	"bytes"
	"context"
	"os"
	"strings"
	"sync"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

// screen writes each frame as soon as it exists. Bubble Tea writes only at the
// ticks of a timer, which makes a key wait for the next tick and keeps an idle
// process awake. It still owns the terminal's modes, and writes through us.
type screen struct {
	terminal *os.File
	changed  chan struct{}

	frameMu sync.Mutex
	frame   string
	width   int

	writeMu sync.Mutex
	// ours is true on the alternate screen, which shows the lines in painted.
	ours    bool
	painted []string
}

func newScreen(terminal *os.File) *screen {
	return &screen{terminal: terminal, changed: make(chan struct{}, 1)}
}

// Fd, Read and Close let Bubble Tea know the terminal behind us.
func (s *screen) Fd() uintptr                   { return s.terminal.Fd() }
func (s *screen) Read(into []byte) (int, error) { return s.terminal.Read(into) }
func (s *screen) Close() error                  { return nil }

// Write passes on what Bubble Tea sends. That may have erased some of the
// frame, so all of it is painted again.
func (s *screen) Write(output []byte) (int, error) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	entered := bytes.Contains(output, []byte(ansi.SetModeAltScreenSaveCursor))
	s.ours = entered || (s.ours && !bytes.Contains(output, []byte(ansi.ResetModeAltScreenSaveCursor)))
	s.painted = nil
	s.signal()
	return s.terminal.Write(output)
}

func (s *screen) signal() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// show never waits: a slow terminal just misses frames.
func (s *screen) show(frame string, width int) {
	s.frameMu.Lock()
	defer s.frameMu.Unlock()
	s.frame, s.width = frame, width
	s.signal()
}

func (s *screen) keepPainting(ctx context.Context) {
	for width := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
		}
		s.frameMu.Lock()
		lines, resized := strings.Split(s.frame, "\n"), width != s.width
		width = s.width
		s.frameMu.Unlock()
		s.paint(lines, width, resized)
	}
}

func (s *screen) paint(lines []string, width int, resized bool) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if !s.ours {
		return
	}
	var out bytes.Buffer
	if resized || (s.painted != nil && len(lines) != len(s.painted)) {
		out.WriteString(ansi.EraseEntireScreen)
		s.painted = nil
	}
	for i, line := range lines {
		if s.painted == nil || line != s.painted[i] {
			out.WriteString(ansi.CursorPosition(1, i+1) + line)
			// After a full line the cursor is still on the last cell, which this would erase.
			if ansi.StringWidth(line) < width {
				out.WriteString(ansi.EraseLineRight)
			}
		}
	}
	if s.painted = lines; out.Len() > 0 {
		_, _ = out.WriteTo(s.terminal) // a terminal that is gone sends SIGHUP
	}
}

// onScreen hands the dashboard's frames to a screen, and none to Bubble Tea.
type onScreen struct {
	*dashboard
	screen *screen
}

func (o onScreen) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	defer keepStack()
	_, command := o.dashboard.Update(message)
	return o, command
}

func (o onScreen) View() string {
	defer keepStack()
	o.screen.show(o.dashboard.View(), o.width)
	return ""
}
