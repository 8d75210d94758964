package session

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// UntilSignalled returns a context that the first signal ends, so that the work
// stops in good order. A second signal ends the process.
func UntilSignalled() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Catching a signal that nohup has set to be ignored would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// SurviveClosedOutput turns a write to a closed pipe into an error. It would kill the process, with the pool frozen.
func SurviveClosedOutput() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}
