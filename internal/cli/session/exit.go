package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/transport"
)

// The exit codes. Where both apply, ExitFailed wins over ExitPartial.
const (
	ExitFailed  = 1 // findings, or a change refused or failed
	ExitUsage   = 2 // bad usage or unreadable input
	ExitPartial = 3 // a source did not answer
	// ExitNotFinished means that a rollout waits for an approval, a window or a soak.
	ExitNotFinished = 4
)

// exitError carries an exit code to the one place that exits. Without a cause
// it means that the command has already said all there is to say.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit status %d", e.code)
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

// ExitWith ends the command with a code, and prints cause unless it is nil.
func ExitWith(code int, cause error) error { return &exitError{code: code, cause: cause} }

func UsageErrorf(format string, args ...any) error {
	return ExitWith(ExitUsage, fmt.Errorf(format, args...))
}

// ExitOf returns the code for err and what is left to print. An error that
// names no code comes from cobra's parsing.
func ExitOf(err error, command string) (int, error) {
	if err == nil {
		return 0, nil
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code, exit.cause
	}
	return ExitUsage, fmt.Errorf("%s\nRun `%s --help` for usage", strings.TrimSpace(err.Error()), command)
}

// Failure gives its exit code to an error from before any write.
func Failure(err error) error {
	_, coded := errors.AsType[*exitError](err)
	_, silent := errors.AsType[*app.SilentError](err)
	switch class := transport.ClassOf(err); {
	case err == nil, coded:
		return err
	case errors.Is(err, context.Canceled):
		return ExitWith(ExitFailed, errors.New("interrupted; nothing was changed"))
	case errors.Is(err, fleet.ErrNoMatch), errors.Is(err, fleet.ErrAmbiguous):
		return ExitWith(ExitUsage, err)
	case silent, class == transport.Unavailable, class == transport.Throttled, class == transport.LoggedOut:
		return ExitWith(ExitPartial, err)
	}
	return ExitWith(ExitFailed, err)
}
