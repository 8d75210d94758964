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
)

// propose returns nil without --fix.
func (c *checkRun) propose(ctx context.Context, checker *check.Checker, result check.Result, live liveData) (*check.Proposal, error) {
	var proposal *check.Proposal
	switch {
	case c.adopt && !live.present && !live.partial:
		return nil, session.UsageErrorf("--adopt writes live values, and %s", live.whyAbsent)
	case c.adopt:
		proposal = checker.Adoption(ctx, live.fleet, nil)
	case c.fix:
		proposal = checker.Fixes(ctx, live.fleet, result.Findings)
	}
	if ctx.Err() != nil {
		return nil, session.ExitWith(session.ExitFailed, ctx.Err())
	}
	return proposal, nil
}

func (c *checkRun) printRemarks(proposal *check.Proposal) {
	for _, remark := range proposal.Remarks {
		fmt.Fprintln(c.Err, "poolguard:", model.Printable(remark))
	}
}

// printPatch prints the changes for git apply, which needs every byte as it is.
func (c *checkRun) printPatch(proposal *check.Proposal, repository check.Repository) error {
	diff, err := proposal.GitDiff(repository)
	if err != nil {
		return err
	}
	c.printRemarks(proposal)
	if session.IsTerminal(c.Out) {
		diff = model.PrintableLines(diff)
	}
	_, err = io.WriteString(c.Out, diff)
	return err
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
func (c *checkRun) applyFixes(ctx context.Context, proposal *check.Proposal, format string) error {
	diff, err := proposal.Diff()
	if err != nil {
		return session.ExitWith(session.ExitFailed, err)
	}
	// Standard output stays one document for the formats that programs read.
	diffTo := c.Err
	if format == "text" {
		diffTo = c.Out
	}
	fmt.Fprint(diffTo, model.PrintableLines(diff))
	c.printRemarks(proposal)
	if len(proposal.Patches) == 0 {
		fmt.Fprintln(c.Err, "No file was changed.")
		return nil
	}
	if err := c.confirmFix(ctx, len(proposal.Patches)); err != nil {
		return err
	}
	files, err := proposal.Write()
	for _, file := range files {
		fmt.Fprintln(c.Err, "Changed", model.Printable(file))
	}
	if err != nil {
		return session.ExitWith(session.ExitFailed, err)
	}
	return nil
}

// confirmFix asks at a terminal. Elsewhere, as in a pre-commit hook, --fix is enough, and --adopt is not.
func (c *checkRun) confirmFix(ctx context.Context, files int) error {
	const waiting = "--adopt undoes any edit to these values that is waiting for its apply"
	question := "Change " + model.Plural(files, "file") + "? [y/N] "
	switch {
	case c.yes, !c.adopt && !session.IsTerminal(c.In):
		return nil
	case !session.IsTerminal(c.In):
		return session.UsageErrorf("no file was changed: %s, so it asks first; add --yes if the diff is right", waiting)
	case c.adopt:
		question = waiting + ". " + question
	}
	answer, err := c.Ask(ctx, question)
	if err != nil || (!strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes")) {
		return session.ExitWith(session.ExitFailed, errors.New("no file was changed"))
	}
	return nil
}
