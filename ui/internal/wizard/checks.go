package wizard

import (
	"fmt"
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/brief"
	"github.com/poolguard/poolguard/ui/internal/dialogs"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// checksStep shows the failed checks first, then the warnings, and folds the passed ones into one line.
type checksStep struct {
	ctx      *page.Context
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

func (s *checksStep) terraformIsAtFault() bool {
	return slices.ContainsFunc(s.draft.plan.Failed(), func(check model.Check) bool { return check.ID == model.CheckTerraformDownscale })
}

// patch shows the edit that ends a failure of Terraform's. The checks run again once it is written.
func (s *checksStep) patch() tea.Cmd {
	selection := page.Selection{Pool: s.ctx.Row(page.KeyOf(&s.draft.request.Pool))}
	if s.draft.plan.OfCluster {
		selection.Cluster = s.draft.cluster
	}
	if selection.Pool == nil {
		return page.Flash(styles.Warn("Its source no longer lists this pool"))
	}
	return page.Send(page.OpenMsg{Page: dialogs.NewPatch(s.ctx, selection)})
}

func (s *checksStep) keys() page.Keys {
	var hints []key.Binding
	if s.terraformIsAtFault() {
		hints = append(hints, keys.As(keys.Next, "fix Terraform"))
	}
	if headroom := s.headroomOnOffer(); headroom > 0 {
		hints = append(hints, keys.As(keys.MoreHeadroom, fmt.Sprint("headroom ", headroom)))
	}
	if _, can := s.acceptable(); can {
		hints = append(hints, keys.As(keys.Accept, "accept"))
	}
	if s.draft.plan.Refusal() == nil {
		hints = append(hints, nextHint)
	}
	hints = append(hints, keys.As(keys.Details, "details"), backHint, keys.As(keys.Refresh, "check again"))
	return page.Keys{Handles: withScrolling(keys.Next, keys.Accept, keys.Refresh, keys.Details, keys.MoreHeadroom), Hints: hints}
}

func (s *checksStep) press(pressed tea.KeyMsg) (transition, tea.Cmd) {
	switch {
	case key.Matches(pressed, keys.Next) && s.terraformIsAtFault():
		return stay, s.patch()
	case key.Matches(pressed, keys.Next) && s.draft.plan.Refusal() != nil && s.headroomOnOffer() == 0:
		return stay, page.Flash(styles.Warn(s.whyBlocked()))
	case key.Matches(pressed, keys.Next) && s.draft.plan.Refusal() == nil:
		return nextStep, nil
	case key.Matches(pressed, keys.Refresh):
		return loadPlan, nil
	case key.Matches(pressed, keys.MoreHeadroom, keys.Next) && s.headroomOnOffer() > 0:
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
		return "A check has failed, and cannot be accepted. Fix it and press r."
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
	for _, check := range brief.Checks(plan, model.CheckFailed, model.CheckWarning, model.CheckAccepted, model.CheckNotChecked) {
		addCheckTitle(doc, check)
		doc.Wrap(styles.Plain(check.Message), styles.Space(2))
		if check.Status == model.CheckAccepted {
			doc.Wrap(styles.Warn(check.Advice()), styles.Space(2))
		} else {
			doc.Wrap(styles.Plain(words.Advice(check.Advice())), styles.Dim("  Remedy  "))
		}
		doc.Gap()
	}
	addForecast(doc, plan)
	s.addPassed(doc)
}

func (s *checksStep) addPassed(doc *layout.Document) {
	passed := brief.Count(s.draft.plan, model.CheckPassed)
	if passed > 0 && !s.unfolded {
		doc.Line(styles.MarkDone, styles.Plain(" "+model.Plural(passed, "check")+" passed"))
		return
	}
	for _, check := range brief.Checks(s.draft.plan, model.CheckPassed) {
		doc.Line(styles.MarkDone, styles.Plain(" "+check.Title()))
		doc.Wrap(styles.Dim(check.Message), styles.Space(2))
	}
}

// addCheckTitle heads a check that has not passed.
func addCheckTitle(doc *layout.Document, check model.Check) {
	mark, status := styles.MarkWarning, check.Status.Word()
	switch check.Status {
	case model.CheckFailed:
		mark = styles.MarkError
	case model.CheckNotChecked: // its title is what is not known to be true
		doc.Line(styles.MarkUnknown, styles.Warn(" Not checked: "), styles.Strong(check.Title()))
		return
	}
	if check.Status == model.CheckFailed && check.Final {
		status += ", and cannot be accepted"
	}
	doc.Line(mark, styles.Strong(" "+check.Title()), mark.Tone.Text("  "+status))
}
