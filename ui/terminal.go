package ui

import (
	"io"
	"log"
	"os"
	"os/exec"
	"sync/atomic"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// terminal is what the dashboard asks of the terminal, besides drawing on it.
type terminal struct {
	output *termenv.Output
	// stderr is the real stream, which libraries do not get.
	stderr    io.Writer
	loggingIn atomic.Bool
}

// copy uses OSC 52, which also works over SSH, and gets no answer.
func (t *terminal) copy(text string) tea.Cmd {
	return func() tea.Msg {
		t.output.Copy(model.PrintableLines(text))
		return page.FlashMsg(styles.Good("Sent to the terminal's clipboard: " + text))
	}
}

// logIn hands the terminal to the vendor's own command, and calls refresh when that has ended.
func (t *terminal) logIn(source model.SourceStatus, refresh func()) tea.Cmd {
	ended := func(err error) tea.Msg {
		t.loggingIn.Store(false)
		refresh()
		if err != nil {
			return page.FlashMsg(styles.Bad(app.CommandLine(source.LoginCommand) + " failed: " + err.Error()))
		}
		return page.FlashMsg(styles.Good("The login command has ended; asking " + source.Name + " again"))
	}
	start := func() tea.Msg {
		t.loggingIn.Store(true)
		command := exec.Command(source.LoginCommand[0], source.LoginCommand[1:]...)
		command.Stdout, command.Stderr = os.Stdout, t.stderr
		return tea.ExecProcess(command, ended)()
	}
	// Bubble Tea does not restore the mouse with the rest of the terminal.
	return tea.Sequence(start, tea.EnableMouseCellMotion)
}

// silenceStderr keeps libraries and credential plugins off the screen. It returns the real stream.
func silenceStderr() (stderr *os.File, restore func()) {
	stderr, logs := os.Stderr, log.Writer()
	log.SetOutput(io.Discard)
	if nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		os.Stderr = nowhere
	}
	return stderr, func() {
		os.Stderr = stderr
		log.SetOutput(logs)
	}
}
