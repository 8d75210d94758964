package rollouts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
)

func planText(plan *rollout.Plan) string {
	var p session.Page
	p.Linef("Rollout %s to %s", plan.Name, plan.Target)
	for _, stage := range plan.Stages {
		p.Section("Stage "+stage.Name+": "+stage.Summary(), 1, func() {
			width := 0
			for _, step := range stage.Steps {
				width = max(width, len(step.Ref))
			}
			for _, step := range stage.Steps {
				p.Linef("%-11s  %-*s  %s", step.Verdict(), width, step.Ref, step.Change())
				p.Indented(func() { writeProblems(&p, step) })
			}
		})
	}
	p.Section("Add-ons that stay", len(plan.AddonsThatStay), func() {
		for _, one := range plan.AddonsThatStay {
			p.Linef("%s  %s %s", one.Ref, one.Name, one.Version)
		}
	})
	p.Section("Stopped until --retry or --skip answers this:", len(plan.Blockers), func() {
		for _, blocker := range plan.Blockers {
			p.Linef("%s", blocker)
		}
	})
	p.Linef("%s", plan.Summary())
	return p.String()
}

func writeProblems(p *session.Page, step rollout.Step) {
	if step.Error != "" {
		p.Linef("%s", step.Error)
	}
	for _, warning := range step.Warnings {
		p.Linef("Warning: %s", warning)
	}
	passed := func(check model.Check) bool { return check.Status == model.CheckPassed }
	p.PreflightChecks(slices.DeleteFunc(slices.Clone(step.Checks), passed))
}

func statusText(status rollout.Status) string {
	var p session.Page
	p.Linef("Rollout %s to %s: %s", status.Name, status.Target, status.Summary())
	if status.Pause != nil {
		p.Linef("It is %s.", status.Pause)
	}
	for _, stage := range status.Stages {
		title := strings.TrimSuffix(fmt.Sprintf("Stage %s: %s; %s", stage.Name, stage.State, stage.Reason), "; ")
		p.Section(title, 1, func() {
			refWidth, versionWidth := 0, 0
			for _, member := range stage.Members {
				refWidth, versionWidth = max(refWidth, len(member.Name())), max(versionWidth, len(member.Version.Short()))
			}
			for _, member := range stage.Members {
				version := cmp.Or(member.Version.Short(), "?")
				p.Linef("%-7s  %-*s  %-*s  %s", member.State, refWidth, member.Name(), versionWidth, version, member.Reason)
			}
		})
	}
	return p.String()
}
