package wizard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/brief"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// addShortPlan says once what a plan will do, and leaves out what an earlier step has said.
func addShortPlan(doc *layout.Document, plan *upgrade.Plan, choseFreeze bool) {
	addStages(doc, plan)
	addPools(doc, plan)
	doc.Gap()
	if plan.Action != upgrade.ActionUpgrade && plan.Action != upgrade.ActionScale && !plan.OfCluster {
		doc.Wrap(styles.Plain(brief.Writes(plan)), styles.Dim("Writes  "))
	}

	for _, note := range slices.Concat(brief.Idle(plan), brief.Facts(plan), brief.Notes(plan)) {
		if note != brief.Pinned || !choseFreeze {
			addNote(doc, plan, note)
		}
	}
}

func addNote(doc *layout.Document, plan *upgrade.Plan, note string) {
	doc.Item(styles.Dim("·"), styles.Plain(words.AdviceFor(plan.Ref, note)))
}

// addWholePlan has every note, and each write as it will be sent.
func addWholePlan(doc *layout.Document, plan *upgrade.Plan) {
	addStages(doc, plan)
	if len(plan.Writes) > 0 {
		doc.Heading("Writes", "")
	}
	for i, write := range plan.Writes {
		doc.Wrap(styles.Plain(write.Why), styles.Dim(fmt.Sprintf("%d. ", i+1)))
		doc.Wrap(styles.Dim(write.Request), styles.Space(3))
	}
	doc.Gap()
	for _, note := range slices.Concat(brief.Facts(plan), brief.WholeNotes(plan)) {
		addNote(doc, plan, note)
	}
	for _, pool := range plan.Pools {
		doc.Heading("Pool "+pool.Pool.Name, pool.Nothing)
		if pool.Nothing == "" {
			addForecast(doc, pool)
			addWholePlan(doc, pool)
		}
	}
}

func addForecast(doc *layout.Document, plan *upgrade.Plan) {
	if plan.Forecast != nil {
		doc.Wrap(styles.Plain(plan.Forecast.Summary()), styles.Dim("Forecast  "))
	}
}

// addWarnings adds every warning of a plan and of its pools.
func addWarnings(doc *layout.Document, plan *upgrade.Plan) {
	if plan.ConfirmReason != "" { // that of a cluster has those of its pools in it
		doc.Item(styles.MarkError, styles.Bad("Check this with whoever began the run: "+plan.ConfirmReason+"."))
	}
	for _, pool := range plan.Pools {
		if !strings.Contains(plan.ConfirmReason, pool.ConfirmReason) {
			doc.Item(styles.MarkError, styles.Bad(pool.Pool.Name+": check this with whoever began the run: "+pool.ConfirmReason+"."))
		}
	}
	for _, warning := range brief.Warnings(plan) {
		doc.Item(styles.MarkWarning, styles.Warn(words.Advice(warning)))
	}
}

func addPools(doc *layout.Document, plan *upgrade.Plan) {
	table := brief.Pools(plan)
	if table == nil {
		return
	}
	rows := [][]styles.Text{layout.Header(table[0]...)}
	for _, pool := range table[1:] {
		row := layout.Texts(styles.Strong(pool[0]))
		for _, cell := range pool[1:] {
			row = append(row, styles.Plain(cell))
		}
		rows = append(rows, row)
	}
	doc.Gap()
	doc.Table(rows)
}

// addStages shows the pool before, during and after, with each figure that changes picked out.
func addStages(doc *layout.Document, plan *upgrade.Plan) {
	before := plan.Before
	if plan.OfCluster {
		doc.Wrap(styles.Plain(brief.ControlPlane(plan)), styles.Dim("Control plane  "))
		return
	}
	if plan.Stages() == nil {
		return
	}
	cell := func(text, was string) styles.Text {
		if text != was {
			return styles.Accent(text)
		}
		return styles.Plain(text)
	}
	rows := [][]styles.Text{layout.Header("", "NODES", "BOUNDS", "VERSION")}
	first := func(sizes model.Sizes) string { return sizes.Desired.String() }
	resizes := plan.Before.Desired != plan.After.Desired
	if plan.Pool.Karpenter != nil && !resizes {
		rows[0] = layout.Header("", "OUR BUDGETS", "LIMIT", "VERSION")
		first = func(sizes model.Sizes) string { return sizes.Disruption }
	}
	for _, stage := range plan.Stages() {
		sizes := stage.Sizes
		rows = append(rows, layout.Texts(
			styles.Dim(stage.Name),
			cell(first(sizes), first(before)),
			cell(words.Bounds(sizes), words.Bounds(before)),
			cell(sizes.Target.String(), before.Target.String()),
		))
	}
	doc.Table(rows)
}
