package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/check"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
)

// applyFixes shows the diff and writes it.
func (c *checkRun) applyFixes(ctx context.Context, checker *check.Checker, result check.Result, format string) error {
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
			return session.ExitWith(session.ExitFailed, err)
		}
		fmt.Fprintln(diffTo, model.PrintableLines(diff))
	}
	confirmed := c.confirmFix(ctx, len(patches))
	if !confirmed {
		return session.ExitWith(session.ExitFailed, errors.New("no file was changed"))
	}
	for _, patch := range patches {
		if err := patch.Write(); err != nil {
			return session.ExitWith(session.ExitFailed, err)
		}
		fmt.Fprintln(c.Err, "Changed", model.Printable(patch.File))
	}
	return nil
}

// confirmFix asks at a terminal. Elsewhere, as in a pre-commit hook, --fix is enough.
func (c *checkRun) confirmFix(ctx context.Context, files int) bool {
	if c.yes || !session.IsTerminal(c.In) {
		return true
	}
	answer, err := c.Ask(ctx, "Change "+model.Plural(files, "file")+"? [y/N] ")
	return err == nil && (strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"))
}
