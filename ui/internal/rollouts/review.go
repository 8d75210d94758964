package rollouts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// planStep shows every step, after what preflight has against any of them.
type planStep struct {
	wizard   *Wizard
	detailed bool
}

func (*planStep) name() string { return "Plan" }

func (s *planStep) keys() page.Keys {
	own := []key.Binding{keys.Next, keys.Refresh, keys.Details}
	hints := []key.Binding{nextHint, keys.As(keys.Details, "details"), keys.As(keys.Refresh, "check again")}
	if s.wizard.file.Path != "" {
		return page.Keys{Handles: append(own, keys.Scrolling...), Hints: hints}
	}
	own, hints = append(own, keys.Save), append(hints, keys.As(keys.Save, "save the file"))
	if check, found := s.acceptable(); found {
		own, hints = append(own, keys.Accept), slices.Insert(hints, 0, keys.As(keys.Accept, "accept "+string(check)))
	}
	return page.Keys{Handles: append(own, keys.Scrolling...), Hints: hints}
}

// acceptable returns the first failed check that may be accepted.
func (s *planStep) acceptable() (model.CheckID, bool) {
	for _, stage := range s.wizard.plan.Stages {
		for _, step := range stage.Steps {
			i := slices.IndexFunc(step.Checks, func(check model.Check) bool { return check.Status == model.CheckFailed && !check.Final })
			if i >= 0 {
				return step.Checks[i].ID, true
			}
		}
	}
	return "", false
}

func (s *planStep) press(pressed tea.KeyMsg) (bool, tea.Cmd) {
	w := s.wizard
	switch {
	case key.Matches(pressed, keys.Details):
		s.detailed = !s.detailed
	case key.Matches(pressed, keys.Save):
		return false, w.save()
	case key.Matches(pressed, keys.Refresh):
		return false, w.loadPlan()
	case key.Matches(pressed, keys.Accept):
		check, _ := s.acceptable()
		file := *w.file
		file.Accept = append(slices.Clone(file.Accept), check)
		w.file = &file
		return false, w.loadPlan()
	}
	w.flow.Scroller.Scroll(pressed)
	return key.Matches(pressed, keys.Next), nil
}

func (s *planStep) render(body, foot *layout.Document) {
	plan := s.wizard.plan
	addProblems(body, plan, s.detailed)
	for _, stage := range plan.Stages {
		body.Heading(stage.Name, stage.Summary())
		var rows [][]styles.Text
		for _, step := range stage.Steps {
			rows = append(rows, layout.Texts(verdictOf(step), styles.Strong(step.Ref), styles.Plain(step.Change())))
		}
		if len(rows) > 0 {
			body.Table(rows)
		}
	}
	if s.detailed && len(plan.AddonsThatStay) > 0 {
		body.Heading("Add-ons that stay", "")
		for _, one := range plan.AddonsThatStay {
			body.Line(styles.Plain(fmt.Sprintf("%s  %s %s", one.Ref, one.Name, one.Version)))
		}
	}
	foot.Wrap(styles.Dim(plan.Summary()))
}

func verdictOf(step rollout.Step) styles.Text {
	switch {
	case step.Error != "":
		return styles.Warn(step.Verdict())
	case !step.Checked:
		return styles.Dim(step.Verdict())
	case !step.OK:
		return styles.Bad(step.Verdict())
	}
	return styles.Good(step.Verdict())
}

// confirmStep repeats every problem, and asks for the target to be typed.
type confirmStep struct {
	wizard  *Wizard
	typed   *layout.Input
	isWrong bool
}

func (*confirmStep) name() string { return "Confirm" }

func (s *confirmStep) keys() page.Keys {
	if s.wizard.reason.Editing {
		return page.Keys{Typing: true, Hints: s.wizard.reason.Hints()}
	}
	return page.Keys{Typing: true, Hints: []key.Binding{keys.As(keys.Next, "start"), keys.Hint("↑↓", "scroll")}}
}

func (s *confirmStep) word() string { return string(s.wizard.file.To) + s.wizard.file.Image }

func (s *confirmStep) press(pressed tea.KeyMsg) (bool, tea.Cmd) {
	s.isWrong = false
	switch pressed.Type {
	case tea.KeyUp, tea.KeyDown, tea.KeyPgUp, tea.KeyPgDown:
		s.wizard.flow.Scroller.Scroll(pressed)
	case tea.KeyEnter:
		s.isWrong = strings.TrimSpace(s.typed.Value()) != s.word()
		return !s.isWrong, nil
	default:
		s.typed.Update(pressed)
	}
	return false, nil
}

func (s *confirmStep) render(body, foot *layout.Document) {
	addProblems(body, s.wizard.plan, false)
	body.Gap()
	for _, stage := range s.wizard.plan.Stages {
		body.Field(stage.Name, styles.Plain(stage.Summary()))
	}
	body.Gap()
	body.Wrap(styles.Plain("The rollout stops at the first step that fails."))
	if slices.ContainsFunc(problemsOf(s.wizard.plan), func(found *problem) bool { return found.stops }) {
		foot.Item(styles.MarkError, styles.Bad("This accepts no failed check. If one still fails at its turn, the rollout stops."))
	}
	s.wizard.reason.AddTo(foot)
	if s.wizard.reason.Editing {
		return
	}
	foot.Wrap(styles.Accent(s.word()), styles.Strong("To run it, type its target: "))
	foot.Widget(layout.Texts(styles.Accent("> ")), s.typed.View())
	if s.isWrong {
		foot.Item(styles.MarkError, styles.Bad("That is not its target, so nothing has been changed."))
	}
}
