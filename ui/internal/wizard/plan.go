package wizard

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// planStep shows what a plan may cost, and then what it will do. The raw requests are behind a key.
type planStep struct {
	draft        *draft
	showRequests bool
}

func (*planStep) name() string { return "Plan" }

func (s *planStep) keys() page.Keys {
	details := keys.As(keys.Details, "show requests")
	if s.showRequests {
		details = keys.As(keys.Details, "hide requests")
	}
	return page.Keys{Handles: withScrolling(keys.Next, keys.Details), Hints: []key.Binding{nextHint, backHint, details}}
}

func (s *planStep) press(pressed tea.KeyMsg) (transition, tea.Cmd) {
	switch {
	case key.Matches(pressed, keys.Next):
		return nextStep, nil
	case key.Matches(pressed, keys.Details):
		s.showRequests = !s.showRequests
		return stay, nil
	}
	return scroll, nil
}

func (s *planStep) render(to screen) {
	doc, plan := to.body, s.draft.plan
	addWarnings(doc, plan, model.CheckWarning)
	if plan.Action != upgrade.ActionUpgrade && plan.Forecast != nil {
		addForecasts(doc, plan)
		doc.Gap()
	}
	s.addChange(doc, plan)
	for _, pool := range plan.Pools {
		doc.Heading("Pool "+pool.Pool.Name, pool.Nothing)
		if pool.Nothing == "" {
			s.addChange(doc, pool)
		}
	}
}

func (s *planStep) addChange(doc *layout.Document, plan *upgrade.Plan) {
	addStages(doc, plan)
	if len(plan.Writes) > 0 {
		doc.Heading("Writes", "")
	}
	for i, write := range plan.Writes {
		doc.Wrap(styles.Plain(write.Why), styles.Dim(fmt.Sprintf("%d. ", i+1)))
		if s.showRequests {
			doc.Wrap(styles.Dim(write.Request), styles.Space(3))
		}
	}
	doc.Gap()
	for _, note := range plan.Notes {
		doc.Item(styles.Dim("·"), styles.Plain(strings.Replace(note, "--allow-growth", "Allowing growth", 1)))
	}
}

// addWarnings adds every warning of a plan and of its pools, and their checks that have one of the statuses.
func addWarnings(doc *layout.Document, plan *upgrade.Plan, statuses ...model.CheckStatus) {
	parts := append([]*upgrade.Plan{plan}, plan.Pools...)
	for _, part := range parts {
		if part.ConfirmReason != "" && (part == plan || part.ConfirmReason != plan.ConfirmReason) {
			doc.Item(styles.MarkError, styles.Bad(poolPrefix(plan, part)+"Check this with whoever began the run: "+part.ConfirmReason+"."))
		}
	}
	for _, part := range parts {
		for _, warning := range part.Warnings {
			doc.Item(styles.MarkWarning, styles.Warn(poolPrefix(plan, part)+warning))
		}
	}
	for _, check := range checksWith(plan, statuses...) {
		addCaution(doc, check)
	}
	doc.Gap()
}

// addStages shows the pool before, during and after, with each figure that changes picked out.
func addStages(doc *layout.Document, plan *upgrade.Plan) {
	before := plan.Before
	if plan.OfCluster {
		doc.Wrap(styles.Plain(cmp.Or(before.ChangeTo(plan.After), "stays at "+string(before.Version))), styles.Dim("Control plane  "))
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
