package wizard

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/brief"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// confirmStep shows what a plan may cost and what it will do, and asks. The question stays in sight while they scroll.
type confirmStep struct {
	draft     *draft
	typed     *layout.Input
	wrongName bool
	// detailed shows every note and request. afterChecks means that the step before has shown the checks in full.
	detailed, afterChecks bool
}

func newConfirmStep(theme *styles.Theme, d *draft, afterChecks bool) *confirmStep {
	return &confirmStep{draft: d, typed: layout.NewInput(theme), afterChecks: afterChecks}
}

func (*confirmStep) name() string { return "Plan" }

// needsName is true of all that could cost capacity. The rest takes a y.
func (s *confirmStep) needsName() bool {
	plan := s.draft.plan
	costly := []upgrade.Action{
		upgrade.ActionUpgrade, upgrade.ActionAbort, upgrade.ActionDrain, upgrade.ActionReplace, upgrade.ActionMigrate,
	}
	rollsBack := s.draft.request.Action == upgrade.ActionRollback && plan.Target.Rollback
	return slices.Contains(costly, s.draft.request.Action) || rollsBack || plan.Shrinks || plan.ConfirmReason != ""
}

// subjectName leaves out a node's domain. A node that is named by its address has none.
func (s *confirmStep) subjectName() string {
	nodes := s.draft.request.Nodes
	if len(nodes) == 0 {
		return model.Printable(path.Base(s.draft.plan.Ref))
	}
	if _, err := netip.ParseAddr(nodes[0]); err == nil {
		return nodes[0]
	}
	host, _, _ := strings.Cut(nodes[0], ".")
	return model.Printable(host)
}

// detailsKey is never the first letter of the name to type, and is off once that has been begun.
func (s *confirmStep) detailsKey() key.Binding {
	binding := keys.As(keys.Details, "details")
	if s.needsName() && strings.HasPrefix(s.subjectName(), binding.Help().Key) {
		binding = keys.Hint("V", "details")
	}
	binding.SetEnabled(s.typed.Value() == "")
	return binding
}

func (s *confirmStep) keys() page.Keys {
	if s.draft.reason.Editing {
		return page.Keys{Typing: true, Hints: s.draft.reason.Hints()}
	}
	if s.needsName() {
		hints := []key.Binding{keys.As(keys.Next, "start"), s.detailsKey(), backHint, keys.Hint("↑↓", "scroll")}
		return page.Keys{Typing: true, Hints: hints}
	}
	hints := []key.Binding{keys.As(keys.Confirm, "yes"), s.detailsKey(), backHint}
	return page.Keys{Handles: withScrolling(keys.Confirm, keys.Reason, keys.Details), Hints: hints}
}

func (s *confirmStep) press(pressed tea.KeyMsg) (transition, tea.Cmd) {
	if key.Matches(pressed, s.detailsKey()) {
		s.detailed = !s.detailed
		return scrollToTop, nil
	}
	if s.needsName() {
		return s.typeName(pressed), nil
	}
	if key.Matches(pressed, keys.Confirm) {
		return startRun, nil
	}
	return scroll, nil
}

func (s *confirmStep) typeName(pressed tea.KeyMsg) transition {
	s.wrongName = false
	switch pressed.Type {
	case tea.KeyUp, tea.KeyDown, tea.KeyPgUp, tea.KeyPgDown:
		return scroll
	case tea.KeyEnter:
		typed := strings.TrimSpace(s.typed.Value())
		if typed == s.subjectName() || slices.Contains(s.draft.request.Nodes, typed) {
			return startRun
		}
		s.wrongName = true
	default:
		s.typed.Update(pressed)
	}
	return stay
}

func (s *confirmStep) addPlan(doc *layout.Document) {
	plan, inFull := s.draft.plan, s.detailed || !s.afterChecks
	addWarnings(doc, plan)
	cautions := brief.Checks(plan, model.CheckAccepted, model.CheckWarning, model.CheckNotChecked)
	if !inFull {
		cautions = slices.CompactFunc(cautions, func(a, b model.Check) bool { return a.ID == b.ID && a.Status == b.Status })
	}
	for _, check := range cautions {
		addCheckTitle(doc, check)
		if inFull {
			doc.Wrap(styles.Plain(check.Message), styles.Space(2))
		} else if check.Status == model.CheckWarning {
			doc.Line(styles.Space(2), styles.Dim(check.Message))
		}
		if check.Status == model.CheckAccepted {
			doc.Wrap(styles.Warn(check.Advice()), styles.Space(2))
		}
	}
	if inFull {
		addForecast(doc, plan)
	}
	doc.Gap()
	if s.detailed {
		addWholePlan(doc, plan)
	} else {
		addShortPlan(doc, plan, s.draft.choseFreeze)
	}
}

func (s *confirmStep) render(to screen) {
	plan := s.draft.plan
	s.addPlan(to.body)
	s.draft.reason.AddTo(to.foot)
	if s.draft.reason.Editing {
		return
	}
	if !s.needsName() {
		to.foot.Line(styles.Strong("Go ahead? Press "), styles.Accent("y"), styles.Strong(" for yes."))
		return
	}
	noun := "pool"
	if plan.OfCluster {
		noun = "cluster"
	}
	if len(s.draft.request.Nodes) > 0 {
		noun = "node"
	}
	verb := string(s.draft.request.Action)
	if s.draft.request.Action == upgrade.ActionRollback {
		verb = "roll back"
	}
	to.foot.Wrap(styles.Accent(s.subjectName()), styles.Strong(fmt.Sprintf("To %s, type the %s's name: ", verb, noun)))
	to.foot.Widget(layout.Texts(styles.Accent("> ")), s.typed.View())
	if s.wrongName {
		to.foot.Item(styles.MarkError, styles.Bad("That is not its name, so nothing has been changed."))
	}
}
