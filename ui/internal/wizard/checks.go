package wizard

import (
	"fmt"
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// checksStep shows the failed checks first, then the warnings, and folds the passed ones into one line.
type checksStep struct {
	draft    *draft
	unfolded bool
}

func (*checksStep) name() string { return "Checks" }

// acceptable is the failed check that the next `a` accepts.
func (s *checksStep) acceptable() (model.CheckID, bool) {
	failed := s.draft.plan.Failed()
	if len(failed) == 0 || slices.ContainsFunc(failed, func(check model.Check) bool { return check.Final }) {
		return "", false
	}
	return failed[0].ID, true
}

// headroomOnOffer is the headroom that the forecasts ask for, or 0 if the request has that already.
func (s *checksStep) headroomOnOffer() (needed int) {
	plan := s.draft.plan
	if plan.Action == upgrade.ActionReplace || plan.Action == upgrade.ActionMigrate {
		return 0 // they work out their own
	}
	for _, part := range append([]*upgrade.Plan{plan}, plan.Pools...) {
		if part.Forecast != nil && part.Can.Headroom() && part.Forecast.Headroom > s.draft.request.Headroom {
			needed = max(needed, part.Forecast.Headroom)
		}
	}
	return needed
}

func (s *checksStep) keys() page.Keys {
	var hints []key.Binding
	if headroom := s.headroomOnOffer(); headroom > 0 {
		hints = append(hints, keys.As(keys.MoreHeadroom, fmt.Sprint("headroom ", headroom)))
	}
	if _, can := s.acceptable(); can {
		hints = append(hints, keys.As(keys.Accept, "accept the first failure"))
	}
	if s.draft.plan.Refusal() == nil {
		hints = append(hints, nextHint)
	}
	hints = append(hints, keys.As(keys.Refresh, "check again"), backHint, keys.As(keys.Details, "passed checks"))
	return page.Keys{Handles: withScrolling(keys.Next, keys.Accept, keys.Refresh, keys.Details, keys.MoreHeadroom), Hints: hints}
}

func (s *checksStep) press(pressed tea.KeyMsg) (transition, tea.Cmd) {
	switch {
	case key.Matches(pressed, keys.Next) && s.draft.plan.Refusal() != nil:
		return stay, page.Flash(styles.Warn(s.whyBlocked()))
	case key.Matches(pressed, keys.Next):
		return nextStep, nil
	case key.Matches(pressed, keys.Refresh):
		return loadPlan, nil
	case key.Matches(pressed, keys.MoreHeadroom) && s.headroomOnOffer() > 0:
		s.draft.request.Headroom = s.headroomOnOffer()
		return loadPlan, nil
	case key.Matches(pressed, keys.Details):
		s.unfolded = !s.unfolded
		return stay, nil
	case key.Matches(pressed, keys.Accept):
		return s.accept()
	}
	return scroll, nil
}

func (s *checksStep) whyBlocked() string {
	if _, can := s.acceptable(); !can {
		return "A check has failed, and cannot be overridden. Fix it and press r."
	}
	return "A check has failed. Fix it and press r, or accept it with a."
}

func (s *checksStep) accept() (transition, tea.Cmd) {
	id, can := s.acceptable()
	if !can {
		return stay, nil
	}
	s.draft.accepted = append(s.draft.accepted, id)
	s.draft.plan = s.draft.plan.WithAccepted(id)
	return scrollToTop, nil
}

func (s *checksStep) render(to screen) {
	doc, plan := to.body, s.draft.plan
	if headroom := s.headroomOnOffer(); headroom > 0 {
		to.foot.Wrap(styles.Accent(fmt.Sprintf("Press + to add a headroom of %s, and check again.", model.Plural(headroom, "node"))))
	}
	for _, check := range plan.Failed() {
		status := "  FAILED"
		if check.Final {
			status = "  FAILED, and cannot be overridden"
		}
		doc.Line(styles.MarkError, styles.Strong(" "+check.ID.Title()), styles.Bad(status))
		doc.Wrap(styles.Plain(check.Message), styles.Space(2))
		doc.Wrap(styles.Good(check.Remedy), styles.Dim("  Remedy  "))
		doc.Gap()
	}
	for _, check := range checksWith(plan, model.CheckWarning, model.CheckAccepted, model.CheckNotChecked) {
		addCaution(doc, check)
		if check.Status == model.CheckWarning {
			doc.Wrap(styles.Good(check.Remedy), styles.Dim("  Remedy  "))
		}
	}
	doc.Gap()
	addForecasts(doc, plan)
	s.addPassed(doc, checksWith(plan, model.CheckPassed))
}

// addForecasts sums up the forecast of a plan, and that of each of its pools.
func addForecasts(doc *layout.Document, plan *upgrade.Plan) {
	for _, part := range append([]*upgrade.Plan{plan}, plan.Pools...) {
		if part.Forecast != nil {
			doc.Wrap(styles.Plain(poolPrefix(plan, part)+part.Forecast.Summary()), styles.Dim("Forecast  "))
		}
	}
}

func (s *checksStep) addPassed(doc *layout.Document, passed []model.Check) {
	if len(passed) == 0 {
		return
	}
	if !s.unfolded {
		doc.Line(styles.MarkDone, styles.Plain(" "+model.Plural(len(passed), "check")+" passed"), styles.Dim("  v lists them"))
		return
	}
	for _, check := range passed {
		doc.Line(styles.MarkDone, styles.Plain(" "+check.ID.Title()))
		doc.Wrap(styles.Dim(check.Message), styles.Space(2))
	}
}

// checksWith returns the checks of a plan and of its pools that have one of the statuses, in their order.
// Those of a cluster's pools name their pool.
func checksWith(plan *upgrade.Plan, statuses ...model.CheckStatus) (found []model.Check) {
	for _, status := range statuses {
		for _, part := range append([]*upgrade.Plan{plan}, plan.Pools...) {
			for _, check := range part.Checks {
				if check.Status == status {
					check.Message = poolPrefix(plan, part) + check.Message
					found = append(found, check)
				}
			}
		}
	}
	return found
}

func poolPrefix(whole, part *upgrade.Plan) string {
	if part == whole {
		return ""
	}
	return part.Pool.Name + ": "
}

// addCaution adds a check that has neither passed nor stopped the plan.
func addCaution(doc *layout.Document, check model.Check) {
	mark, status := styles.MarkWarning, check.Status.Word()
	switch check.Status {
	case model.CheckNotChecked:
		mark = styles.MarkUnknown
	case model.CheckAccepted:
		status = "failed, and you accepted that"
	}
	doc.Line(mark, styles.Strong(" "+check.ID.Title()), styles.Warn("  "+status))
	doc.Wrap(styles.Warn(check.Message), styles.Space(2))
}
