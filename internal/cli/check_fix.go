package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/check"
	"github.com/poolguard/poolguard/internal/terraform/fix"
)

func (c *checkRun) patches(checker *check.Checker, findings []model.Finding) []fix.Patch {
	patches, refusals := checker.Patches(findings)
	for _, refusal := range refusals {
		fmt.Fprintln(c.Err, "poolguard:", model.Printable(refusal.Error()))
	}
	return patches
}

// printPatch prints the changes for git apply, which needs every byte as it is.
func (c *checkRun) printPatch(checker *check.Checker, findings []model.Finding) error {
	repository := checker.Repository()
	for _, patch := range c.patches(checker, findings) {
		diff, err := patch.GitDiff(repository.Path(patch.Target()))
		if err != nil {
			return err
		}
		if session.IsTerminal(c.Out) {
			diff = model.PrintableLines(diff)
		}
		if _, err := io.WriteString(c.Out, diff); err != nil {
			return err
		}
	}
	return nil
}

// writeBaseline refuses after a partial run, which would drop the findings that it did not see.
func (c *checkRun) writeBaseline(old check.Baseline, checker *check.Checker, result check.Result, live liveData) (check.Baseline, error) {
	if len(result.Problems) > 0 || live.partial {
		fmt.Fprintln(c.Err, "poolguard: the baseline is not updated, since some input could not be read")
		return old, nil
	}
	updated := old.Updated(result, checker.Repository())
	if err := updated.Write(c.baselinePath); err != nil {
		return old, session.ExitWith(session.ExitFailed, fmt.Errorf("cannot write the baseline %s: %w", c.baselinePath, err))
	}
	fmt.Fprintln(c.Err, "Wrote", model.Plural(len(updated.Findings), "finding"), "to", model.Printable(c.baselinePath))
	return updated, nil
}

// applyFixes shows the diff and writes it.
func (c *checkRun) applyFixes(ctx context.Context, checker *check.Checker, result check.Result, format string) error {
	patches := c.patches(checker, result.Findings)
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
