package cli

import (
	"errors"
	"fmt"
)

// The exit codes. Where both apply, exitFailed wins over exitPartial.
const (
	exitFailed  = 1 // findings, or a change refused or failed
	exitUsage   = 2 // bad usage or unreadable input
	exitPartial = 3 // a source did not answer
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

// exitWith ends the command with a code, and prints cause unless it is nil.
func exitWith(code int, cause error) error { return &exitError{code: code, cause: cause} }

func usageErrorf(format string, args ...any) error {
	return exitWith(exitUsage, fmt.Errorf(format, args...))
}

// exitOf returns the code for err and what is left to print. An error that
// names no code comes from cobra's parsing.
func exitOf(err error) (int, error) {
	if err == nil {
		return 0, nil
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code, exit.cause
	}
	return exitUsage, err
}
