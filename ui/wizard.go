package ui

import (
	"path"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// step is one page of the wizard, named as the step bar shows it.
type step string

const (
	stepVersion  step = "Version"
	stepSize     step = "Size"
	stepHold     step = "Hold"
	stepChecks   step = "Checks"
	stepPlan     step = "Plan"
	stepConfirm  step = "Confirm"
	stepProgress step = "Progress"
	stepReport   step = "Report"
)

func stepsOf(action upgrade.Action) []step {
	last := []step{stepPlan, stepConfirm, stepProgress, stepReport}
	switch action {
	case upgrade.ActionUpgrade:
		return append([]step{stepVersion, stepHold, stepChecks}, last...)
	case upgrade.ActionFreeze:
		return append([]step{stepHold}, last...)
	case upgrade.ActionScale:
		return append([]step{stepSize}, last...)
	case upgrade.ActionWatch:
		return last[2:]
	}
	return append([]step{stepChecks}, last...)
}

// wizard leads from a key to a confirmed plan. The row only names the pool:
// every figure that it shows comes from a fresh read.
type wizard struct {
	*scene
	pager
	action    upgrade.Action
	ofCluster bool
	row       *model.Row
	cluster   *fleet.Cluster
	// interrupts is this dashboard's own run, which an abort must stop first.
	interrupts *app.Run

	step step
	// asked counts our questions to the cloud, so that a late answer is dropped.
	asked   int
	waiting string
	problem string

	pool    model.Pool
	can     clouds.Capabilities
	targets []target
	choice  int
	request upgrade.Request
	size    *sizeForm
	plan    *upgrade.Plan
	name    *field
}

func (*wizard) modal() {}

func (w *wizard) begin() tea.Cmd {
	switch w.step = stepsOf(w.action)[0]; {
	case w.interrupts != nil:
		return nil // it asks before it stops the run
	case w.step == stepChecks || w.action == upgrade.ActionWatch:
		return w.makePlan()
	}
	return w.readPool()
}

func (w *wizard) goTo(to step) {
	w.step, w.pager, w.problem, w.name = to, pager{}, "", newField("")
}

func (w *wizard) neighbour(by int) (step, bool) {
	steps := stepsOf(w.action)
	i := slices.Index(steps, w.step) + by
	if i >= 0 && steps[i] == stepChecks && w.action != upgrade.ActionUpgrade {
		i-- // a record's checks are shown only if one fails
	}
	if i < 0 {
		return "", false
	}
	return steps[i], true
}

func (w *wizard) next() tea.Cmd {
	switch {
	case w.step == stepVersion:
		chosen := w.targets[w.choice]
		w.request.Target, w.ofCluster = chosen.Target, chosen.ofCluster
	case w.step == stepSize:
		if w.problem = w.size.mistake(); w.problem != "" {
			return nil
		}
	case w.step == stepChecks && w.plan.Refusal() != nil:
		return say(warn, "A check has failed. Mend it and press r, or accept it with a.")
	}
	from := w.step
	to, _ := w.neighbour(1)
	if from == stepSize || from == stepHold {
		return w.makePlan()
	}
	w.goTo(to)
	return nil
}

func (w *wizard) back() {
	w.asked++
	to, found := w.neighbour(-1)
	switch {
	case w.step == stepConfirm && w.waiting != "":
		w.asked-- // the run has been started, and its page is about to open
	case w.waiting != "" && w.pool.ID != "":
		w.waiting = ""
	case !found || w.waiting != "" || (w.plan != nil && w.plan.Nothing != ""):
		w.close(w)
	default:
		w.goTo(to)
	}
}

// needsName is true of all that could cost capacity. The rest takes a y.
func (w *wizard) needsName() bool {
	return w.action == upgrade.ActionUpgrade || w.action == upgrade.ActionAbort || w.plan.Shrinks || w.plan.ConfirmReason != ""
}

func (w *wizard) subjectName() string { return model.Printable(path.Base(w.plan.Ref)) }

func (w *wizard) acceptable() (model.CheckID, bool) {
	failed := w.plan.Failed()
	if len(failed) == 0 || slices.ContainsFunc(failed, func(c model.Check) bool { return c.Final }) {
		return "", false
	}
	return failed[0].ID, true
}

func (w *wizard) actions() []action {
	switch {
	case w.waiting != "":
		return []action{back}
	case w.interrupts != nil:
		return []action{back, confirm}
	case w.stuck():
		return []action{back, refresh}
	}
	own := map[step][]action{
		stepVersion: {proceed}, stepHold: {proceed, moreHeadroom, lessHeadroom}, stepChecks: {proceed, acceptCheck, refresh},
		stepPlan: {proceed}, stepConfirm: {confirm},
	}
	return slices.Concat(own[w.step], []action{back}, scrolling)
}

// stuck reports whether the page has nothing to go on with.
func (w *wizard) stuck() bool {
	switch w.step {
	case stepVersion:
		return len(w.targets) == 0
	case stepSize, stepHold:
		return w.pool.ID == ""
	}
	return w.plan == nil || w.plan.Nothing != ""
}

func (w *wizard) hints() []hint {
	switch {
	case w.waiting != "":
		return []hint{hintAs(back, "cancel")}
	case w.interrupts != nil:
		return []hint{hintAs(confirm, "stop it"), hintAs(back, "let it run")}
	case w.stuck():
		return []hint{hintAs(back, "back"), hintAs(refresh, "try again")}
	case w.step == stepVersion:
		return append([]hint{{"↑↓", "choose"}}, hintsFor(proceed, back)...)
	case w.step == stepSize:
		return append([]hint{{"↑↓", "field"}}, hintsFor(proceed, back)...)
	case w.step == stepHold && w.can.Headroom():
		return append([]hint{{"↑↓", "choose"}, {"+ -", "spare nodes"}}, hintsFor(proceed, back)...)
	case w.step == stepConfirm && w.needsName():
		return []hint{hintAs(proceed, "start"), hintAs(back, "back")}
	case w.step == stepConfirm:
		return hintsFor(confirm, back)
	case w.step == stepChecks && w.plan.Refusal() != nil:
		hints := []hint{hintAs(refresh, "check again"), hintAs(back, "back")}
		if id, ok := w.acceptable(); ok {
			hints = append([]hint{hintAs(acceptCheck, "accept "+string(id))}, hints...)
		}
		return hints
	}
	return hintsFor(proceed, back)
}

func (w *wizard) act(a action) tea.Cmd {
	switch {
	case a == back:
		w.back()
	case a == proceed:
		return w.next()
	case a == refresh && w.pool.ID == "" && w.plan == nil, a == refresh && w.step == stepVersion:
		return w.begin()
	case a == refresh, a == confirm && w.interrupts != nil:
		return w.makePlan()
	case a == confirm:
		return w.start()
	case a == acceptCheck:
		if id, ok := w.acceptable(); ok {
			w.plan = w.plan.WithAccepted(id)
			w.pager = pager{}
		}
	case a == moreHeadroom && w.can.Headroom():
		w.request.Headroom = min(w.request.Headroom+1, upgrade.MostHeadroom)
	case a == lessHeadroom:
		w.request.Headroom = max(w.request.Headroom-1, 0)
	case a == moreHeadroom:
		return say(warn, "No spare nodes here: "+w.can.NoDesired)
	case w.step == stepVersion:
		w.choice = moved(a, w.choice, len(w.targets), len(w.targets)-1)
	case w.step == stepHold:
		w.request.AllowGrowth = w.autoscaled() && (a == moveDown || a == moveBottom || a == pageDown)
	default:
		w.scroll(a)
	}
	return nil
}

func (w *wizard) autoscaled() bool {
	return w.pool.Autoscaling == model.On || w.row.Frozen || w.ofCluster
}

func (w *wizard) typing() bool {
	return w.waiting == "" && !w.stuck() && (w.step == stepSize || (w.step == stepConfirm && w.needsName()))
}

func (w *wizard) typed(key tea.KeyMsg) tea.Cmd {
	switch w.problem = ""; {
	case key.Type == tea.KeyEsc:
		w.back()
	case key.Type == tea.KeyEnter && w.step == stepSize:
		return w.next()
	case w.step == stepSize:
		w.size.edit(key)
	case key.Type != tea.KeyEnter:
		w.name.edit(key)
	case strings.TrimSpace(w.name.text()) == w.subjectName():
		return w.start()
	default:
		w.problem = "That is not its name, so nothing has been changed."
	}
	return nil
}
