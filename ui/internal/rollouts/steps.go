package rollouts

import (
	"fmt"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/table"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// step is one page of the wizard.
type step interface {
	name() string
	keys() page.Keys
	// press gets the keys that the step handles, except those that go back. It reports whether the step is done.
	press(tea.KeyMsg) (done bool, command tea.Cmd)
	render(body, foot *layout.Document)
}

var (
	nextHint   = keys.As(keys.Next, "next")
	chooseHint = keys.Hint("↑↓", "choose")
)

func newList[Row comparable](rows []Row) *table.Model[Row, Row] {
	list := table.New(func(row Row) (Row, bool) { return row, true })
	list.SetRows(rows)
	return list
}

type targetStep struct {
	draft   *draft
	targets *table.Model[model.Target, model.Target]
}

func (*targetStep) name() string { return "Version" }

func (s *targetStep) keys() page.Keys {
	if len(s.targets.Rows()) == 0 {
		return page.Keys{}
	}
	return page.Keys{Handles: append([]key.Binding{keys.Next}, keys.Scrolling...), Hints: []key.Binding{chooseHint, nextHint}}
}

func (s *targetStep) press(pressed tea.KeyMsg) (bool, tea.Cmd) {
	s.targets.Move(pressed)
	s.draft.target = s.targets.Selected()
	return key.Matches(pressed, keys.Next), nil
}

func (s *targetStep) render(body, _ *layout.Document) {
	if len(s.targets.Rows()) == 0 {
		body.Item(styles.MarkDone, styles.Plain("The marked pools are level with their control planes, and have no newer image. "+
			"To move a control plane too, mark its cluster with M."))
		return
	}
	body.Heading("Upgrade to", "a cluster goes through each minor version on the way")
	for i, target := range s.targets.Rows() {
		body.Option(i == s.targets.Cursor(), styles.Strong(target.String()))
	}
}

type stagesStep struct {
	draft    *draft
	marks    *table.Model[page.Mark, page.Mark]
	scroller *layout.Scroller
}

func (*stagesStep) name() string { return "Stages" }

func (*stagesStep) keys() page.Keys {
	own := []key.Binding{keys.Next, keys.LaterStage, keys.EarlierStage, keys.Soak, keys.Approval, keys.Parallel}
	return page.Keys{Handles: append(own, keys.Scrolling...), Hints: []key.Binding{
		nextHint, keys.Hint("+ -", "stage"),
		keys.As(keys.Soak, "soak"), keys.As(keys.Approval, "approval"), keys.As(keys.Parallel, "at once"),
	}}
}

func (s *stagesStep) press(pressed tea.KeyMsg) (bool, tea.Cmd) {
	stage := &s.draft.stageOf[s.marks.Cursor()]
	chosen := &s.draft.stages[*stage]
	switch {
	case key.Matches(pressed, keys.LaterStage):
		*stage = min(*stage+1, len(s.draft.stages)-1)
	case key.Matches(pressed, keys.EarlierStage):
		*stage = max(*stage-1, 0)
	case key.Matches(pressed, keys.Soak):
		chosen.soak = (chosen.soak + 1) % len(soakChoices)
	case key.Matches(pressed, keys.Parallel):
		chosen.parallel = (chosen.parallel + 1) % len(parallelChoices)
	case key.Matches(pressed, keys.Approval):
		chosen.approval = !chosen.approval
	default:
		s.marks.Move(pressed)
	}
	return key.Matches(pressed, keys.Next), nil
}

func (s *stagesStep) render(body, foot *layout.Document) {
	rows := [][]styles.Text{layout.Header("MEMBER", "STAGE", "THE STAGE'S GATES")}
	for i, mark := range s.draft.marks {
		name, stage := mark.Ref(), s.draft.stageOf[i]
		if mark.Pool == "" {
			name += " (cluster)"
		}
		gates := styles.Plain(s.draft.stages[stage].String())
		rows = append(rows, layout.Texts(styles.Strong(name), styles.Accent(s.draft.stageName(stage)), gates))
	}
	for i, row := range layout.AlignColumns(body.Theme, rows, body.Width/2) {
		body.Row(i-1 == s.marks.Cursor(), row...)
	}
	s.scroller.Reveal(s.marks.Cursor() + 2)
	foot.Wrap(styles.Dim("For windows, headroom and selectors, save the file in the next step and edit it."))
}

func (g gates) String() string {
	var parts []string
	if g.approval {
		parts = append(parts, "approval first")
	}
	if g.parallel > 0 {
		parts = append(parts, fmt.Sprint(parallelChoices[g.parallel], " clusters at once"))
	}
	if g.soak > 0 {
		parts = append(parts, "then soaks "+model.Age(soakChoices[g.soak]))
	}
	return words.Join(parts...)
}
