//go:build unix

package e2e

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

const (
	enter  = "\r"
	escape = "\x1b"
)

// terminal is a command on a real pty, with an emulator to read its screen.
type terminal struct {
	t       testing.TB
	command *exec.Cmd
	pty     *os.File
	// drained is closed once the command's last output is on the screen.
	drained chan struct{}
	// wrote is signalled by each piece of output.
	wrote chan struct{}

	mu     sync.Mutex
	screen *vt.Emulator
	raw    []byte
	// blind leaves the emulator out, whose own time would count in a benchmark.
	blind bool
}

func open(t testing.TB, command *exec.Cmd, width, height int) *terminal {
	t.Helper()
	file, err := pty.StartWithSize(command, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{t: t, command: command, pty: file, screen: vt.NewEmulator(width, height)}
	term.drained, term.wrote = make(chan struct{}), make(chan struct{}, 1)
	// The emulator blocks until its answers to the program's queries are read.
	go func() { _, _ = io.Copy(file, term.screen) }()
	go func() {
		_, _ = io.Copy(term, file)
		close(term.drained)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		_ = file.Close()
	})
	return term
}

func (term *terminal) Write(output []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.raw = append(term.raw, output...)
	select {
	case term.wrote <- struct{}{}:
	default:
	}
	if term.blind {
		return len(output), nil
	}
	return term.screen.Write(output)
}

func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return strings.ReplaceAll(ansi.Strip(term.screen.Render()), "\r", "")
}

// output is every byte that the command has written.
func (term *terminal) output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.raw)
}

// shows waits until the screen matches all patterns at once. One that starts with ! must not match.
func (term *terminal) shows(patterns ...string) {
	term.t.Helper()
	term.waitFor(func() (missing string) {
		screen := term.text()
		for _, wanted := range patterns {
			pattern, negated := strings.CutPrefix(wanted, "!")
			if regexp.MustCompile("(?m)"+pattern).MatchString(screen) == negated {
				return wanted
			}
		}
		return ""
	})
}

// waitFor asks after each piece of output, until nothing is missing.
func (term *terminal) waitFor(missing func() string) {
	term.t.Helper()
	for deadline := time.After(waitTimeout); missing() != ""; {
		select {
		case <-term.wrote:
		case <-deadline:
			term.t.Fatalf("waited for %q, and the screen is:\n%s", missing(), term.text())
		}
	}
}

// press sends keys and waits for their effect.
func (term *terminal) press(keys string, patterns ...string) {
	term.t.Helper()
	if _, err := term.pty.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
	term.shows(patterns...)
}

func (term *terminal) resize(width, height int) {
	term.mu.Lock()
	term.screen.Resize(width, height)
	term.mu.Unlock()
	if err := pty.Setsize(term.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		term.t.Fatal(err)
	}
}

// exits waits for the command's end, and checks its code and that it gave the screen back.
func (term *terminal) exits(code int) {
	term.t.Helper()
	select {
	case <-term.drained:
	case <-time.After(waitTimeout):
		term.t.Fatalf("it has not exited, and the screen is:\n%s", term.text())
	}
	_ = term.command.Wait()
	if got := term.command.ProcessState.ExitCode(); got != code || term.screen.IsAltScreen() {
		term.t.Fatalf("exit code %d, want %d; on the alternate screen: %t\n%s", got, code, term.screen.IsAltScreen(), term.text())
	}
}
