// Package ui is the dashboard. It draws snapshots and sends intents; Update and
// View do no I/O.
package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/poolguard/poolguard/internal/app"
)

// fewestThreads keeps a thread free for the keys on a small machine. With none,
// a key waits up to 10 ms at each hop for Go to preempt a poll.
const fewestThreads = 4

// Run shows the dashboard until the operator quits or a signal ends it. It
// returns the runs that were made, once they have all stopped.
func Run(ctx context.Context, opened *app.App) ([]app.Run, error) {
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), fewestThreads))
	// Signals are handled below, since Ctrl-C in a vendor's login must end only that.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	terminal, restore := silenceStderr()
	defer restore()

	output := termenv.NewOutput(os.Stdout)
	outside := &outside{ctx: ctx, app: opened, output: output, stderr: terminal}
	theme := themeFor(output.EnvColorProfile(), opened.Config.Theme, os.Getenv)
	screen := newScreen(os.Stdout)
	go screen.keepPainting(ctx)
	program := tea.NewProgram(onScreen{newDashboard(outside, theme), screen},
		tea.WithOutput(screen), tea.WithFPS(1), tea.WithAltScreen(), tea.WithMouseCellMotion(), tea.WithoutSignalHandler())

	var crash atomic.Pointer[error]
	served := make(chan []app.Run, 1)
	go func() {
		served <- opened.Serve(ctx, func(update app.Update) { program.Send(digest(theme, update)) }, func(panicked error) {
			crash.CompareAndSwap(nil, &panicked)
			program.Quit()
		})
	}()
	go quitOnSignal(ctx, program, &outside.loggingIn)

	_, err := program.Run()
	cancel()
	runs := <-served
	if panicked := crash.Load(); panicked != nil {
		err = errors.Join(err, *panicked)
	}
	if err != nil {
		return runs, fmt.Errorf("the dashboard stopped: %w", err)
	}
	return runs, nil
}

func quitOnSignal(ctx context.Context, program *tea.Program, loggingIn *atomic.Bool) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	for {
		select {
		case <-ctx.Done():
			return
		case got := <-signals:
			if got != os.Interrupt || !loggingIn.Load() {
				program.Quit()
				return
			}
		}
	}
}

// keepStack puts the stack into a panic's value. Bubble Tea prints that once it
// has given the terminal back, but sends the stack to the silenced stream.
func keepStack() {
	if cause := recover(); cause != nil {
		panic(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
	}
}

// silenceStderr keeps libraries and credential plugins off the screen. It
// returns the real stream.
func silenceStderr() (terminal *os.File, restore func()) {
	terminal, logs := os.Stderr, log.Writer()
	log.SetOutput(io.Discard)
	if nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		os.Stderr = nowhere
	}
	return terminal, func() {
		os.Stderr = terminal
		log.SetOutput(logs)
	}
}
