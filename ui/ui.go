// Package ui is the dashboard. This package has the root model, and each page has
// a package under internal. Update and View do no I/O.
package ui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// framesPerSecond bounds how long a key waits for its frame. Bubble Tea's
// renderer wakes this often even when nothing changes, so more costs idle CPU.
const framesPerSecond = 40

// Run shows the dashboard until the operator quits or a signal ends it. It
// returns the runs that were made, once they have all stopped.
func Run(ctx context.Context, opened *app.App) ([]app.Run, error) {
	// Signals are handled below, since Ctrl-C in a vendor's login must end only that.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stderr, restore := silenceStderr()
	defer restore()

	term := &terminal{output: termenv.NewOutput(os.Stdout), stderr: stderr}
	theme := styles.New(term.output.EnvColorProfile(), opened.Config.Theme, os.Getenv)
	root := newDashboard(ctx, opened, theme, term)
	program := tea.NewProgram(root,
		tea.WithFPS(framesPerSecond), tea.WithAltScreen(), tea.WithMouseCellMotion(), tea.WithoutSignalHandler())

	var crash atomic.Pointer[error]
	served := make(chan []app.Run, 1)
	go func() {
		served <- opened.Serve(ctx, func(update app.Update) { program.Send(newUpdateMsg(update)) }, func(panicked error) {
			crash.CompareAndSwap(nil, &panicked)
			program.Quit()
		})
	}()
	go quitOnSignal(ctx, program, &term.loggingIn)

	_, err := program.Run()
	cancel()
	runs := <-served
	if panicked := crash.Load(); panicked != nil {
		err = errors.Join(err, *panicked)
	}
	if err != nil {
		return runs, fmt.Errorf("the dashboard stopped: %w", err)
	}
	if root.nextContext != "" {
		return runs, app.OtherContextError{Name: root.nextContext}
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
