package ui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// quitView says what quitting does to the runs that are going.
type quitView struct{ *scene }

func (*quitView) modal() {}

// A second q is a slip as easily as the first, so it goes back.
func (*quitView) actions() []action { return []action{confirm, back, quit} }
func (*quitView) hints() []hint     { return []hint{hintAs(confirm, "quit anyway"), hintAs(back, "stay")} }

func (v *quitView) act(a action) tea.Cmd {
	if a == confirm {
		return tea.Quit
	}
	v.close(v)
	return nil
}

func (v *quitView) draw(width, _ int) []line {
	page, runs := v.sheet(width), v.driving()
	page.lines = []line{v.rule([]span{spanf(strong, "Quit with %s going?", model.Plural(len(runs), "run"))}, nil, width), {}}
	page.wrap(span{"A roll that the cloud has begun goes on. The pool stays frozen, and nobody gives its bounds back, until you or a colleague resume the run.", plain})
	for _, run := range runs {
		page.gap()
		page.wrap(span{run.Plan.Title(), strong})
		if run.Plan.Action != upgrade.ActionScale {
			page.wrap(span{run.Plan.ResumeCommand(), accent}, blank(2))
		}
	}
	return page.lines
}
