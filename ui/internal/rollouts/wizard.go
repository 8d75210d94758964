package rollouts

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/bubbles/spinner"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Wizard leads from marks, or from a file, to a running rollout.
type Wizard struct {
	ctx *page.Context
	// draft is nil for a rollout that comes from the file at path.
	draft *draft
	path  string
	// inputs is how many steps come before the plan.
	steps  []step
	inputs int
	flow   page.Flow

	file   *spec.File
	view   *rollout.View
	plan   *rollout.Plan
	reason *layout.ReasonField
}

type (
	plannedMsg struct {
		requestID int64
		file      *spec.File
		view      *rollout.View
		plan      *rollout.Plan
		err       error
	}
	savedMsg struct {
		requestID int64
		path      string
		err       error
	}
	startedMsg struct {
		requestID int64
		run       app.RolloutRun
		err       error
	}
)

// FromMarks returns a wizard for the marked pools and clusters.
func FromMarks(ctx *page.Context) *Wizard {
	w := FromFile(ctx, "")
	w.draft = newDraft(slices.Clone(ctx.Marks))
	inputs := []step{
		&targetStep{draft: w.draft, targets: newList(targetsFor(ctx))},
		&stagesStep{draft: w.draft, marks: newList(w.draft.marks), scroller: &w.flow.Scroller},
	}
	w.steps, w.inputs = append(inputs, w.steps...), len(inputs)
	return w
}

// FromFile returns a wizard that begins at the plan of a rollout's file.
func FromFile(ctx *page.Context, path string) *Wizard {
	w := &Wizard{ctx: ctx, path: path, flow: page.NewFlow(ctx), reason: layout.NewReasonField(ctx.Theme)}
	w.steps = []step{&planStep{wizard: w}, &confirmStep{wizard: w, typed: layout.NewInput(ctx.Theme)}}
	return w
}

// Init implements page.Page.
func (w *Wizard) Init() tea.Cmd {
	if w.draft != nil {
		return nil
	}
	return w.loadPlan()
}

// loadPlan reads a saved file again, since it may have been edited.
func (w *Wizard) loadPlan() tea.Cmd {
	backend, lifetime, file, path := w.ctx.Backend, w.ctx.Lifetime, w.file, w.path
	isUnsaved := w.draft != nil && path == ""
	w.plan = nil
	return w.flow.Await("Running preflight for each step", func(requestID int64) tea.Msg {
		msg := plannedMsg{requestID: requestID, file: file}
		if !isUnsaved {
			msg.file, msg.err = backend.LoadRollout(path)
		}
		if msg.err == nil {
			msg.view, msg.plan, msg.err = backend.PlanRollout(lifetime, msg.file)
		}
		return msg
	})
}

func (w *Wizard) save() tea.Cmd {
	backend, file := w.ctx.Backend, w.file
	return w.flow.Await("Saving", func(requestID int64) tea.Msg {
		path, err := backend.SaveRollout(file, file.Name+".yaml")
		return savedMsg{requestID: requestID, path: path, err: err}
	})
}

func (w *Wizard) start() tea.Cmd {
	backend, lifetime, view := w.ctx.Backend, w.ctx.Lifetime, *w.view
	view.File = w.file
	w.flow.Starting = true
	options := rollout.Options{Reason: w.reason.Value()}
	return w.flow.Await("Starting", func(requestID int64) tea.Msg {
		run, err := backend.StartRollout(lifetime, &view, options)
		return startedMsg{requestID: requestID, run: run, err: err}
	})
}

// Update implements page.Page.
func (w *Wizard) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	var command tea.Cmd
	switch msg := msg.(type) {
	case tea.KeyMsg:
		return w.press(msg)
	case spinner.TickMsg:
		command = w.flow.Spin(msg)
	case plannedMsg:
		if w.flow.Answered(msg.requestID, msg.err) {
			w.file, w.view, w.plan = msg.file, msg.view, msg.plan
		}
	case savedMsg:
		if w.flow.Answered(msg.requestID, msg.err) {
			saved := *w.file
			saved.Path = msg.path
			w.file, w.path = &saved, msg.path
			command = page.Flash(styles.Good("Saved " + msg.path))
		}
	case startedMsg:
		if w.flow.Answered(msg.requestID, msg.err) {
			return New(w.ctx, msg.run), page.Send(page.ClearMarksMsg{})
		}
	}
	return w, command
}

// lacksPlan is true while the plan is being made, and after that has failed.
func (w *Wizard) lacksPlan() bool { return w.flow.Current >= w.inputs && w.plan == nil }

func (w *Wizard) press(pressed tea.KeyMsg) (page.Page, tea.Cmd) {
	if _, isLast := w.steps[w.flow.Current].(*confirmStep); isLast && !w.flow.Starting && w.reason.Takes(pressed) {
		return w, nil
	}
	if page.GoesBack(pressed, w.Keys()) {
		return w.back(), nil
	}
	if w.lacksPlan() {
		return w, w.loadPlan() // the only other key is the one that tries again
	}
	done, command := w.steps[w.flow.Current].press(pressed)
	switch {
	case !done:
		return w, command
	case w.flow.Current == len(w.steps)-1:
		return w, w.start()
	}
	w.goTo(w.flow.Current + 1)
	if w.flow.Current == w.inputs {
		w.file, w.path = w.draft.file(w.ctx.Now), ""
		return w, w.loadPlan()
	}
	return w, nil
}

func (w *Wizard) back() page.Page {
	switch {
	case w.flow.Starting:
		return w
	case w.flow.Current == 0:
		return nil
	}
	w.flow.Cancel()
	w.goTo(w.flow.Current - 1)
	return w
}

// goTo makes a new last step, so that nothing stays typed from an earlier visit.
func (w *Wizard) goTo(index int) {
	w.steps[len(w.steps)-1] = &confirmStep{wizard: w, typed: layout.NewInput(w.ctx.Theme)}
	w.flow.GoTo(index)
}

// Keys implements page.Page.
func (w *Wizard) Keys() page.Keys {
	var own page.Keys
	switch {
	case w.flow.Loading != "":
	case w.lacksPlan():
		own = page.Keys{Handles: []key.Binding{keys.Refresh}, Hints: []key.Binding{keys.As(keys.Refresh, "try again")}}
	default:
		own = w.steps[w.flow.Current].keys()
	}
	own.Handles, own.Hints = append(own.Handles, keys.Back), append(own.Hints, keys.As(keys.Back, "back"))
	own.Modal = true
	return own
}

// Selection implements page.Page.
func (*Wizard) Selection() page.Selection { return page.Selection{} }

// View implements page.Page.
func (w *Wizard) View() string {
	var names []string
	for _, step := range w.steps {
		names = append(names, step.name())
	}
	sections := w.flow.Sections(w.ctx, append(names, "Progress"))
	if w.flow.Loading == "" && !w.lacksPlan() {
		w.steps[w.flow.Current].render(sections.Body, sections.Foot)
	}
	sections.Foot.Item(styles.MarkError, styles.Bad(w.flow.Problem))
	title := "New rollout"
	if w.flow.Current >= w.inputs && w.file != nil {
		title = Title(w.file)
	}
	return w.flow.Scroller.Render(w.ctx.FullPane(title), sections)
}

// Title is a rollout in one line.
func Title(file *spec.File) string { return "Rollout " + file.Name + " to " + file.Target().String() }
