package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// page gathers lines of text, all of it made safe for a terminal.
type page struct {
	strings.Builder
	indent string
}

func (p *page) linef(format string, args ...any) {
	p.WriteString(strings.TrimRight(p.indent+model.Printable(fmt.Sprintf(format, args...)), " ") + "\n")
}

func (p *page) indented(write func()) {
	outer := p.indent
	p.indent += "  "
	write()
	p.indent = outer
}

// section writes a title and what follows it, unless there are no items.
func (p *page) section(title string, items int, write func()) {
	if items > 0 {
		p.linef("%s", title)
		p.indented(write)
	}
}

// checkOrder puts what needs attention first.
var checkOrder = []model.CheckStatus{model.CheckFailed, model.CheckAccepted, model.CheckWarning, model.CheckNotChecked, model.CheckPassed}

// checks writes one line for each check, under the name that name gives it.
func (p *page) checks(checks []model.Check, name func(model.Check) string) {
	width := 0
	for _, check := range checks {
		width = max(width, len(name(check)))
	}
	for _, check := range checks {
		p.linef("%-11s  %-*s  %s", check.Status.Word(), width, name(check), check.Message)
		if check.Status == model.CheckFailed || check.Status == model.CheckWarning {
			for line := range strings.Lines(check.Remedy) {
				p.linef("%-11s  %s", "", line)
			}
		}
	}
}

func byID(check model.Check) string { return string(check.ID) }

// byTitle shows an id only where --accept takes it.
func byTitle(check model.Check) string {
	if check.Status == model.CheckFailed || check.Status == model.CheckAccepted {
		return byID(check)
	}
	return check.ID.Title()
}

// preflightChecks writes the worst first, and folds those that passed into one line.
func (p *page) preflightChecks(checks []model.Check) {
	var shown []model.Check
	var passed []string
	for _, check := range checks {
		if check.Status == model.CheckPassed {
			passed = append(passed, check.ID.Title())
		} else {
			shown = append(shown, check)
		}
	}
	slices.SortStableFunc(shown, func(a, b model.Check) int {
		return slices.Index(checkOrder, a.Status) - slices.Index(checkOrder, b.Status)
	})
	p.checks(shown, byTitle)
	if len(passed) > 0 {
		p.linef("%-11s  %s", model.CheckPassed.Word(), strings.Join(passed, ", "))
	}
}

// planText words a plan. With requests set, it also shows each write as it will be sent.
func planText(plan *upgrade.Plan, requests bool) string {
	var p page
	p.plan(plan, requests)
	return p.String()
}

func (p *page) plan(plan *upgrade.Plan, requests bool) {
	if plan.Nothing != "" {
		p.linef("Nothing to do: %s.", plan.Nothing)
		return
	}
	p.linef("%s", plan.Title())
	p.indented(func() {
		for _, warning := range plan.Warnings {
			p.linef("Warning: %s", warning)
		}
		p.section("Checks", len(plan.Checks), func() { p.preflightChecks(plan.Checks) })
		if len(plan.Writes) > 0 {
			for _, stage := range plan.Stages() {
				p.linef("%-7s %s", stage.Name, stage.Sizes)
			}
		}
		p.section("Writes", len(plan.Writes), func() { p.writes(plan.Writes, requests) })
		for _, note := range plan.Notes {
			p.linef("%s", note)
		}
		for _, pool := range plan.Pools {
			p.plan(pool, requests)
		}
	})
}

func (p *page) writes(writes []upgrade.PlannedWrite, requests bool) {
	for i, write := range writes {
		p.linef("%d. %s", i+1, write.Why)
		if requests {
			p.linef("   %s", write.Request)
		}
	}
}

func resultText(result upgrade.Result) string {
	var p page
	p.result(result)
	return p.String()
}

func (p *page) result(result upgrade.Result) {
	p.linef("%s: %s", titled(strings.ReplaceAll(string(result.Outcome), "-", " ")), result.Summary)
	p.indented(func() {
		for _, fact := range result.Facts() {
			for i, line := range fact.Lines {
				if i > 0 {
					fact.Name = ""
				}
				p.linef("%-12s %s", fact.Name, line)
			}
		}
		for _, pool := range result.Pools {
			p.result(pool)
		}
	})
}
