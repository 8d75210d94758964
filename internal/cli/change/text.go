package change

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/brief"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
)

// planText words a plan, in short unless verbose is set.
func planText(plan *upgrade.Plan, verbose bool) string {
	var p session.Page
	if verbose || plan.Nothing != "" {
		writeWholePlan(&p, plan)
	} else {
		writeShortPlan(&p, plan)
	}
	return p.String()
}

// writeShortPlan leads with the verdict and with what needs a decision.
func writeShortPlan(p *session.Page, plan *upgrade.Plan) {
	p.Linef("%s", strings.TrimSuffix(plan.Title()+": "+brief.Verdict(plan), ": "))
	p.Indented(func() {
		p.PreflightChecks(brief.Checks(plan, model.CheckFailed, model.CheckAccepted, model.CheckWarning, model.CheckNotChecked))
		for _, warning := range brief.Warnings(plan) {
			p.Linef("Warning: %s", warning)
		}
		if plan.OfCluster {
			p.Linef("Control plane: %s", brief.ControlPlane(plan))
		} else {
			writeSizes(p, plan)
		}
		if !plan.OfCluster && len(plan.Writes) > 0 {
			p.Linef("Writes: %s.", brief.Writes(plan))
		}
		p.Table(brief.Pools(plan))
		for _, note := range slices.Concat(brief.Idle(plan), brief.Facts(plan), brief.Notes(plan)) {
			p.Linef("%s", note)
		}
		p.Linef("--verbose shows everything.")
	})
}

func writeSizes(p *session.Page, plan *upgrade.Plan) {
	if plan.Forecast != nil {
		p.Linef("Forecast: %s", plan.Forecast.Summary())
	}
	if len(plan.Writes) == 0 {
		return
	}
	for _, stage := range plan.Stages() {
		p.Linef("%-7s %s", stage.Name, stage.Sizes)
	}
}

// writeWholePlan has every check and note, and each write as it will be sent.
func writeWholePlan(p *session.Page, plan *upgrade.Plan) {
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
		writeSizes(p, plan)
		p.Section("Writes", len(plan.Writes), func() { listWrites(p, plan.Writes) })
		for _, note := range slices.Concat(brief.Facts(plan), brief.WholeNotes(plan)) {
			p.Linef("%s", note)
		}
		for _, pool := range plan.Pools {
			writeWholePlan(p, pool)
		}
	})
}

func listWrites(p *session.Page, writes []operation.PlannedWrite) {
	for i, write := range writes {
		p.Linef("%d. %s", i+1, write.Why)
		p.Linef("   %s", write.Request)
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
