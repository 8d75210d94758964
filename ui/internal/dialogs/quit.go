package dialogs

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Quit says what quitting does to the runs that are going, and asks.
type Quit struct{ dialog }

// NewQuit returns the question.
func NewQuit(ctx *page.Context) *Quit { return &Quit{dialog{ctx}} }

// Keys implements page.Page. A second q is a slip as easily as the first, so it goes back.
func (*Quit) Keys() page.Keys {
	return page.Keys{
		Handles: []key.Binding{keys.Confirm, keys.Back, keys.Quit},
		Hints:   []key.Binding{keys.As(keys.Confirm, "quit anyway"), keys.As(keys.Back, "stay")},
		Modal:   true,
	}
}

// Update implements page.Page.
func (q *Quit) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	pressed, isKey := msg.(tea.KeyMsg)
	switch {
	case !isKey:
		return q, nil
	case key.Matches(pressed, keys.Confirm):
		return q, tea.Quit
	}
	return nil, nil
}

// View implements page.Page.
func (q *Quit) View() string {
	doc, runs := q.ctx.NewDocument(), q.ctx.Driving()
	doc.Item(styles.MarkWarning, styles.Plain("A roll that the cloud has begun goes on. "+
		"The pool stays frozen, and its bounds are not restored, until you or a colleague resume the run."))
	for _, run := range runs {
		doc.Gap()
		doc.Wrap(styles.Strong(run.Plan.Title()))
		if run.Plan.Action != upgrade.ActionScale {
			doc.Wrap(styles.Accent(run.Plan.ResumeCommand()), styles.Space(2))
		}
	}
	rollouts := q.ctx.DrivenRollouts()
	for _, run := range rollouts {
		doc.Gap()
		doc.Wrap(styles.Strong("Rollout " + run.File.Name))
		doc.Wrap(styles.Accent(rollout.RunCommand(run.File)), styles.Space(2))
	}
	return q.ctx.FullPane("Quit with "+model.Plural(len(runs)+len(rollouts), "run")+" going?").Render(q.ctx.Theme, "\n"+doc.String())
}
