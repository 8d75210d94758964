package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
)

// Page gathers lines of text, all of it made safe for a terminal.
type Page struct {
	strings.Builder
	indent string
}

func (p *Page) Linef(format string, args ...any) {
	p.WriteString(strings.TrimRight(p.indent+model.Printable(fmt.Sprintf(format, args...)), " ") + "\n")
}

func (p *Page) Indented(write func()) {
	outer := p.indent
	p.indent += "  "
	write()
	p.indent = outer
}

// Section writes a title and what follows it, unless there are no items.
func (p *Page) Section(title string, items int, write func()) {
	if items > 0 {
		p.Linef("%s", title)
		p.Indented(write)
	}
}

// Table writes rows in aligned columns.
func (p *Page) Table(rows [][]string) {
	var table strings.Builder
	_ = report.WriteTable(&table, rows) // a Builder takes every write
	for line := range strings.Lines(table.String()) {
		p.Linef("%s", line)
	}
}

// checkOrder puts what needs attention first.
var checkOrder = []model.CheckStatus{model.CheckFailed, model.CheckAccepted, model.CheckWarning, model.CheckNotChecked, model.CheckPassed}

// Checks writes one line for each check, under the name that name gives it.
func (p *Page) Checks(checks []model.Check, name func(model.Check) string) {
	width := 0
	for _, check := range checks {
		width = max(width, len(name(check)))
	}
	for _, check := range checks {
		p.Linef("%-11s  %-*s  %s", check.Status.Word(), width, name(check), check.Message)
		for line := range strings.Lines(check.Advice()) {
			p.Linef("%-11s  %s", "", line)
		}
	}
}

func ByID(check model.Check) string { return string(check.ID) }

// byTitle shows an id only where --accept takes it.
func byTitle(check model.Check) string {
	if check.Status == model.CheckFailed || check.Status == model.CheckAccepted {
		return ByID(check)
	}
	return check.Title()
}

// PreflightChecks writes the worst first, and folds those that passed into one line.
func (p *Page) PreflightChecks(checks []model.Check) {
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
	p.Checks(shown, byTitle)
	if len(passed) > 0 {
		p.Linef("%-11s  %s", model.CheckPassed.Word(), strings.Join(passed, ", "))
	}
}
