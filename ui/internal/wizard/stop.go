package wizard

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// stopStep asks before an abort or a rollback interrupts this dashboard's own run.
type stopStep struct{ action upgrade.Action }

func (stopStep) name() string { return "Stop" }

func (stopStep) keys() page.Keys {
	return page.Keys{
		Handles: []key.Binding{keys.Confirm},
		Hints:   []key.Binding{keys.As(keys.Confirm, "stop it"), keys.As(keys.Back, "let it run")},
	}
}

func (stopStep) press(tea.KeyMsg) (transition, tea.Cmd) { return loadPlan, nil }

func (s stopStep) render(to screen) {
	what, done := "an abort", "aborted"
	if s.action == upgrade.ActionRollback {
		what, done = "a rollback", "rolled back"
	}
	to.body.Wrap(styles.Strong("This dashboard is driving that run. Stop driving it, to see what " + what + " can do?"))
	to.body.Gap()
	to.body.Wrap(styles.Plain("The pool stays frozen meanwhile, and nothing is " + done + " until you confirm the plan. " +
		"If you do not, resume the run with R."))
}
