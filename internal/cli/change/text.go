package change

import (
	"strings"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
)

// planText words a plan. With requests set, it also shows each write as it will be sent.
func planText(plan *upgrade.Plan, requests bool) string {
	var p session.Page
	writePlan(&p, plan, requests)
	return p.String()
}

func writePlan(p *session.Page, plan *upgrade.Plan, requests bool) {
	if plan.Nothing != "" {
		p.Linef("Nothing to do: %s.", plan.Nothing)
		return
	}
	p.Linef("%s", plan.Title())
	p.Indented(func() {
		for _, warning := range plan.Warnings {
			p.Linef("Warning: %s", warning)
		}
		p.Section("Checks", len(plan.Checks), func() { p.PreflightChecks(plan.Checks) })
		if plan.Forecast != nil {
			p.Linef("Forecast: %s", plan.Forecast.Summary())
		}
		if len(plan.Writes) > 0 {
			for _, stage := range plan.Stages() {
				p.Linef("%-7s %s", stage.Name, stage.Sizes)
			}
		}
		p.Section("Writes", len(plan.Writes), func() { listWrites(p, plan.Writes, requests) })
		for _, note := range plan.Notes {
			p.Linef("%s", note)
		}
		for _, pool := range plan.Pools {
			writePlan(p, pool, requests)
		}
	})
}

func listWrites(p *session.Page, writes []operation.PlannedWrite, requests bool) {
	for i, write := range writes {
		p.Linef("%d. %s", i+1, write.Why)
		if requests {
			p.Linef("   %s", write.Request)
		}
	}
}

func resultText(result upgrade.Result) string {
	var p session.Page
	writeResult(&p, result)
	return p.String()
}

func writeResult(p *session.Page, result upgrade.Result) {
	p.Linef("%s: %s", titled(strings.ReplaceAll(string(result.Outcome), "-", " ")), result.Summary)
	p.Indented(func() {
		for _, fact := range result.Facts() {
			for i, line := range fact.Lines {
				if i > 0 {
					fact.Name = ""
				}
				p.Linef("%-12s %s", fact.Name, line)
			}
		}
		for _, pool := range result.Pools {
			writeResult(p, pool)
		}
	})
}
