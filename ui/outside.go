package ui

import (
	"context"
	"io"
	"os"
	"os/exec"
	"sync/atomic"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// outside is everything beyond the screen. What takes time is returned as a
// command, which Bubble Tea runs off its loop.
type outside struct {
	ctx       context.Context
	app       *app.App
	output    *termenv.Output
	stderr    io.Writer
	loggingIn atomic.Bool
}

// flash is a message for the bottom line.
type flash struct {
	text string
	tone tone
}

func say(tone tone, text string) tea.Cmd {
	return func() tea.Msg { return flash{text: text, tone: tone} }
}

func (o *outside) refresh() tea.Cmd {
	return func() tea.Msg {
		o.app.RefreshNow()
		return flash{text: "Asking every source now", tone: dim}
	}
}

// copy asks the terminal, which also works over SSH, and gets no answer.
func (o *outside) copy(text string) tea.Cmd {
	return func() tea.Msg {
		o.output.Copy(model.Printable(text))
		return flash{text: "Sent to the terminal's clipboard: " + text, tone: good}
	}
}

// login hands the terminal to the vendor's own command.
func (o *outside) login(source model.SourceStatus) tea.Cmd {
	start := func() tea.Msg {
		o.loggingIn.Store(true)
		command := exec.Command(source.LoginCommand[0], source.LoginCommand[1:]...)
		command.Stdout, command.Stderr = os.Stdout, o.stderr
		return tea.ExecProcess(command, func(err error) tea.Msg {
			o.loggingIn.Store(false)
			o.app.RefreshNow()
			if err != nil {
				return flash{text: app.CommandLine(source.LoginCommand) + " failed: " + err.Error(), tone: bad}
			}
			return flash{text: "The login command has ended; asking " + source.Name + " again", tone: good}
		})()
	}
	// The mouse is not given back with the terminal.
	return tea.Sequence(start, tea.EnableMouseCellMotion)
}

// historyRead is the answer to readHistory.
type historyRead struct {
	pool    model.PoolID
	entries []record.Entry
	err     error
}

func (o *outside) readHistory(pool model.PoolID) tea.Cmd {
	return func() tea.Msg {
		read := historyRead{pool: pool, entries: []record.Entry{}}
		all, err := o.app.History()
		for _, entry := range all {
			if entry.Pool == pool {
				read.entries = append(read.entries, entry)
			}
		}
		read.err = err
		return read
	}
}
