package wizard

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// stopStep asks before an abort interrupts this dashboard's own run.
type stopStep struct{}

func (stopStep) name() string { return "Stop" }

func (stopStep) keys() page.Keys {
	return page.Keys{
		Handles: []key.Binding{keys.Confirm},
		Hints:   []key.Binding{keys.As(keys.Confirm, "stop it"), keys.As(keys.Back, "let it run")},
	}
}

func (stopStep) press(tea.KeyMsg) (transition, tea.Cmd) { return loadPlan, nil }

func (stopStep) render(to screen) {
	to.body.Wrap(styles.Strong("This dashboard is driving that run. Stop driving it, to see what an abort can do?"))
	to.body.Gap()
	to.body.Wrap(styles.Plain("The pool stays frozen meanwhile, and nothing is aborted until you confirm the plan. " +
		"If you do not, resume the run with R."))
}
