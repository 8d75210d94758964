package cli

import (
	"fmt"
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

func (p *page) checks(checks []model.Check) {
	width := 0
	for _, check := range checks {
		width = max(width, len(check.ID))
	}
	for _, check := range checks {
		p.linef("%-11s  %-*s  %s", check.Status.Word(), width, check.ID, check.Message)
		if check.Status == model.CheckFailed || check.Status == model.CheckWarning {
			for line := range strings.Lines(check.Remedy) {
				p.linef("%-11s  %s", "", line)
			}
		}
	}
}

func planText(plan *upgrade.Plan) string {
	var p page
	p.plan(plan)
	return p.String()
}

func (p *page) plan(plan *upgrade.Plan) {
	if plan.Nothing != "" {
		p.linef("Nothing to do: %s.", plan.Nothing)
		return
	}
	p.linef("%s", plan.Title())
	p.indented(func() {
		p.section("Checks", len(plan.Checks), func() { p.checks(plan.Checks) })
		if len(plan.Writes) > 0 {
			for _, stage := range plan.Stages() {
				p.linef("%-7s %s", stage.Name, stage.Sizes)
			}
		}
		p.section("Writes", len(plan.Writes), func() {
			for i, write := range plan.Writes {
				p.linef("%d. %s", i+1, write.Why)
				p.linef("   %s", write.Request)
			}
		})
		for _, note := range plan.Notes {
			p.linef("%s", note)
		}
		for _, warning := range plan.Warnings {
			p.linef("Warning: %s", warning)
		}
		for _, pool := range plan.Pools {
			p.plan(pool)
		}
	})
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
