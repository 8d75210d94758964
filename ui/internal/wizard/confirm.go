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
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// confirmStep repeats every warning, and asks. The question stays in sight while they scroll.
type confirmStep struct {
	draft     *draft
	typed     *layout.Input
	wrongName bool
}

func newConfirmStep(theme *styles.Theme, d *draft) *confirmStep {
	return &confirmStep{draft: d, typed: layout.NewInput(theme)}
}

func (*confirmStep) name() string { return "Confirm" }

// needsName is true of all that could cost capacity. The rest takes a y.
func (s *confirmStep) needsName() bool {
	plan := s.draft.plan
	costly := []upgrade.Action{
		upgrade.ActionUpgrade, upgrade.ActionAbort, upgrade.ActionDrain, upgrade.ActionReplace, upgrade.ActionMigrate,
	}
	return slices.Contains(costly, s.draft.request.Action) || plan.Shrinks || plan.ConfirmReason != ""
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

func (s *confirmStep) keys() page.Keys {
	if s.draft.reason.Editing {
		return page.Keys{Typing: true, Hints: s.draft.reason.Hints()}
	}
	if s.needsName() {
		return page.Keys{Typing: true, Hints: []key.Binding{keys.As(keys.Next, "start"), backHint, keys.Hint("↑↓", "scroll")}}
	}
	return page.Keys{Handles: withScrolling(keys.Confirm, keys.Reason), Hints: []key.Binding{keys.As(keys.Confirm, "yes"), backHint}}
}

func (s *confirmStep) press(pressed tea.KeyMsg) (transition, tea.Cmd) {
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

func (s *confirmStep) render(to screen) {
	plan := s.draft.plan
	addWarnings(to.body, plan, model.CheckWarning, model.CheckAccepted, model.CheckNotChecked)
	addStages(to.body, plan)
	for _, pool := range plan.Pools {
		if pool.Nothing == "" {
			to.body.Wrap(styles.Plain(pool.Before.ChangeTo(pool.After)), styles.Dim("Pool "+pool.Pool.Name+"  "))
		}
	}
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
	to.foot.Wrap(styles.Accent(s.subjectName()), styles.Strong(fmt.Sprintf("To %s, type the %s's name: ", s.draft.request.Action, noun)))
	to.foot.Widget(layout.Texts(styles.Accent("> ")), s.typed.View())
	if s.wrongName {
		to.foot.Item(styles.MarkError, styles.Bad("That is not its name, so nothing has been changed."))
	}
}
