package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/poolguard/poolguard/internal/check"
	"github.com/poolguard/poolguard/internal/model"
)

// applyFixes shows the diff and writes it.
func (c *checkRun) applyFixes(checker *check.Checker, result check.Result, format string) error {
	patches, refusals := checker.Patches(result.Findings)
	for _, refusal := range refusals {
		fmt.Fprintln(c.Err, "poolguard:", model.Printable(refusal.Error()))
	}
	if len(patches) == 0 {
		fmt.Fprintln(c.Err, "No file was changed.")
		return nil
	}
	// Standard output stays one document for the formats that programs read.
	diffTo := c.Err
	if format == "text" {
		diffTo = c.Out
	}
	for _, patch := range patches {
		diff, err := patch.Diff()
		if err != nil {
			return exitWith(exitFailed, err)
		}
		fmt.Fprintln(diffTo, model.PrintableLines(diff))
	}
	if !c.fixAgreed(len(patches)) {
		return exitWith(exitFailed, errors.New("no file was changed"))
	}
	for _, patch := range patches {
		if err := patch.Write(); err != nil {
			return exitWith(exitFailed, err)
		}
		fmt.Fprintln(c.Err, "Changed", model.Printable(patch.File))
	}
	return nil
}

// fixAgreed asks at a terminal. Elsewhere, as in a pre-commit hook, --fix is the answer.
func (c *checkRun) fixAgreed(files int) bool {
	if in, ok := c.In.(*os.File); c.yes || !ok || !term.IsTerminal(int(in.Fd())) {
		return true
	}
	fmt.Fprintf(c.Err, "Change %s? [y/N] ", model.Plural(files, "file"))
	answer, _ := bufio.NewReader(c.In).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
