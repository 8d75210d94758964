package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// stepBar is the two lines that head the wizard and its run.
func (s *scene) stepBar(title string, action upgrade.Action, at step, right []span, width int) []line {
	bar := lineOf(blank(1))
	for i, step := range stepsOf(action) {
		if i > 0 {
			bar = bar.with(span{" › ", dim})
		}
		if step == at {
			bar = bar.with(span{"[" + string(step) + "]", accent})
		} else {
			bar = bar.with(span{string(step), dim})
		}
	}
	return []line{s.rule([]span{{s.cut(title, width-6), strong}}, right, width), bar, {}}
}

func (w *wizard) title() string {
	if w.plan != nil && w.step != stepVersion && w.step != stepHold {
		return w.plan.Title()
	}
	draft := upgrade.Plan{Action: w.action, Ref: w.row.Ref}
	if w.step != stepVersion {
		draft.Target = w.request.Target
	}
	if w.ofCluster && w.step != stepVersion {
		draft.Ref, draft.OfCluster = clusterRefOf(w.row), true
	}
	return draft.Title()
}

func (w *wizard) draw(width, height int) []line {
	page := w.sheet(width)
	switch {
	case w.waiting != "":
		page.wrap(span{w.waiting, dim})
	case w.interrupts != nil:
		page.wrap(span{"This dashboard is driving that run. Stop driving it, to see what an abort can do?", strong})
		page.gap()
		page.wrap(span{"The pool stays frozen meanwhile, and nothing is aborted until you confirm the plan. If you do not, resume the run with R.", plain})
	case w.plan != nil && w.plan.Nothing != "":
		page.wrap(span{"Nothing to do: " + w.plan.Nothing + ".", plain}, span{"✓ ", good})
	case w.stuck() && w.problem == "":
		page.wrap(spanf(plain, "The cloud offers nothing newer than %s for this pool or its control plane.", w.pool.Version), span{"✓ ", good})
	case w.stuck():
	default:
		w.drawStep(page)
	}
	var problem []line
	if w.problem != "" {
		note := w.sheet(width)
		note.wrap(span{w.problem, bad}, span{"✗ ", bad})
		page.gap()
		problem = note.lines
	}
	head := w.stepBar(w.title(), w.action, w.step, nil, width)
	lines := slices.Concat(page.lines, problem)
	if w.step == stepConfirm {
		w.first = len(lines) // the question is at the end, and must be in sight
	}
	return append(head, w.page(lines, height-len(head))...)
}

func (w *wizard) drawStep(page *sheet) {
	switch w.step {
	case stepVersion:
		w.drawVersions(page)
	case stepSize:
		w.size.draw(page)
	case stepHold:
		w.drawHold(page)
	case stepChecks:
		w.drawChecks(page)
	case stepPlan:
		addPlan(page, w.plan)
	case stepConfirm:
		w.drawConfirm(page)
	}
}

func addOption(page *sheet, selected bool, spans ...span) {
	mark := span{" ( ) ", dim}
	if selected {
		mark = span{" (●) ", accent}
	}
	page.lines = append(page.lines, line{selected: selected, spans: append([]span{cursorMark(selected), mark}, spans...)})
}

func (w *wizard) drawVersions(page *sheet) {
	page.field("Pool", span{w.pool.Sizes().String(), plain})
	page.field("Cluster", span{"control plane at " + cmp.Or(string(w.pool.Cluster.Version), "?"), plain})
	page.heading("Upgrade to")
	widest := 0
	for _, target := range w.targets {
		widest = max(widest, w.measure(target.String()))
	}
	for i, target := range w.targets {
		note := span{target.note, dim}
		if target.ofCluster {
			note.tone = warn
		}
		if addOption(page, i == w.choice, w.left(span{target.String(), strong}, widest+2), note); i == w.choice {
			w.first = max(len(page.lines)+1-w.height, 0)
		}
	}
	if w.can.Templates {
		page.gap()
		page.wrap(span{"For a launch template version, use `poolguard upgrade --launch-template-version`.", dim})
	}
}

func (w *wizard) drawHold(page *sheet) {
	page.add(span{"How should the autoscaler be held?", strong})
	page.gap()
	cost := "If load rises, new pods stay Pending until the bounds are given back."
	if !w.can.WriteDuringRoll && w.action == upgrade.ActionUpgrade {
		cost += " This cloud takes no write during a roll, so the pin cannot be lifted once that has begun."
	}
	if w.autoscaled() {
		addOption(page, !w.request.AllowGrowth, span{"Pin it at its live size", strong})
		page.wrap(span{cost, dim}, blank(5))
		page.gap()
		addOption(page, w.request.AllowGrowth, span{"Keep only the floor", strong})
		page.wrap(span{"It cannot shrink below its live size, and may still grow to its maximum.", dim}, blank(5))
	} else {
		page.wrap(span{"No autoscaler moves this pool, so there is nothing to pin.", dim})
	}
	page.gap()
	if w.can.Headroom() {
		page.add(span{"Spare nodes, added first: ", plain}, spanf(accent, "%d", w.request.Headroom))
	} else {
		page.wrap(span{"No spare nodes can be added: " + w.can.NoDesired, dim})
	}
}

var checkMarks = map[model.CheckStatus]span{
	model.CheckPassed: {"✓", good}, model.CheckFailed: {"✗", bad}, model.CheckWarning: {"!", warn},
	model.CheckAccepted: {"!", warn}, model.CheckNotChecked: {"?", warn},
}

// drawChecks puts the failures first, each with its remedy, since that is what `a` accepts.
func (w *wizard) drawChecks(page *sheet) {
	for _, check := range w.plan.Failed() {
		status := "FAILED"
		if check.Final {
			status = "FAILED, and cannot be accepted"
		}
		page.add(span{"✗ " + string(check.ID), bad}, span{"  " + status, bad})
		page.wrap(span{check.Message, plain}, blank(2))
		page.wrap(span{check.Remedy, good}, span{"  Remedy  ", dim})
		page.gap()
	}
	for _, plan := range append([]*upgrade.Plan{w.plan}, w.plan.Pools...) {
		if w.plan.OfCluster {
			page.heading(cmp.Or(plan.Pool.Name, "Control plane"), span{labelled("  ", plan.Nothing), dim})
		}
		addChecks(page, plan.Checks)
	}
}

func addChecks(page *sheet, checks []model.Check) {
	widest := 0
	for _, check := range checks {
		widest = max(widest, len(check.ID))
	}
	for _, check := range checks {
		text := span{check.Message, dim}
		if check.Status != model.CheckPassed {
			text = span{check.Status.Word() + ": " + check.Message, plain}
		}
		if check.Status == model.CheckWarning {
			text.text += labelled("\n", check.Remedy)
		}
		if check.Status != model.CheckFailed {
			page.wrap(text, checkMarks[check.Status], page.left(span{" " + string(check.ID), plain}, widest+3))
		}
	}
}

func addStages(page *sheet, plan *upgrade.Plan) {
	rows := [][]span{header("", "NODES", "BOUNDS", "VERSION")}
	for _, stage := range plan.Stages() {
		now, was := stage.Sizes, plan.Before
		cell := func(text, before string) span {
			if text != before {
				return span{text, accent}
			}
			return span{text, plain}
		}
		rows = append(rows, []span{{stage.Name, dim}, cell(now.Desired.String(), was.Desired.String()), cell(now.BoundsText(), was.BoundsText()), cell(now.Target.String(), was.Target.String())})
	}
	if plan.OfCluster {
		page.field("Control plane", span{" " + cmp.Or(plan.Before.ChangeTo(plan.After), "stays at "+string(plan.Before.Version)), plain})
		return
	}
	page.table(rows)
}

func addWarnings(page *sheet, plan *upgrade.Plan) {
	if plan.ConfirmReason != "" {
		page.wrap(span{"Check this with whoever began the run: " + plan.ConfirmReason + ".", bad}, span{"✗ ", bad})
	}
	for _, warning := range plan.Warnings {
		page.wrap(span{warning, warn}, span{"! ", warn})
	}
}

func addPlan(page *sheet, plan *upgrade.Plan) {
	addStages(page, plan)
	page.gap()
	addWarnings(page, plan)
	if len(plan.Writes) > 0 {
		page.heading("Writes")
	}
	for i, write := range plan.Writes {
		page.wrap(span{write.Why, plain}, spanf(dim, "%d. ", i+1))
		page.wrap(span{write.Request, dim}, blank(3))
	}
	page.gap()
	for _, note := range plan.Notes {
		page.wrap(span{strings.ReplaceAll(note, " --allow-growth keeps only the floor.", ""), plain}, span{"· ", dim})
	}
	for _, pool := range plan.Pools {
		if page.heading("Pool "+pool.Pool.Name, span{labelled("  ", pool.Nothing), dim}); pool.Nothing == "" {
			addPlan(page, pool)
		}
	}
}

func (w *wizard) drawConfirm(page *sheet) {
	addStages(page, w.plan)
	var accepted []string
	for _, plan := range append([]*upgrade.Plan{w.plan}, w.plan.Pools...) {
		if plan != w.plan && plan.Nothing == "" {
			page.wrap(span{plan.Before.ChangeTo(plan.After), plain}, span{"Pool " + plan.Pool.Name + "  ", dim})
		}
		for _, check := range plan.Checks {
			if check.Status == model.CheckAccepted && !slices.Contains(accepted, string(check.ID)) {
				accepted = append(accepted, string(check.ID))
			}
		}
	}
	page.gap()
	addWarnings(page, w.plan)
	if len(accepted) > 0 {
		page.wrap(span{"You have accepted: " + strings.Join(accepted, ", "), warn}, span{"! ", warn})
	}
	page.gap()
	if !w.needsName() {
		page.add(span{"Go ahead? Press ", strong}, span{"y", accent}, span{" for yes.", strong})
		return
	}
	noun := "pool"
	if w.plan.OfCluster {
		noun = "cluster"
	}
	page.add(span{fmt.Sprintf("To %s, type the %s's name: ", w.action, noun), strong}, span{w.subjectName(), accent})
	page.add(append([]span{{"> ", accent}}, w.name.spans(true)...)...)
}
