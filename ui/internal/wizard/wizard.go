// Package wizard leads from a key to a confirmed plan, one step at a time.
package wizard

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/bubbles/spinner"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/run"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// Options say what the wizard is for.
type Options struct {
	Action upgrade.Action
	Row    *model.Row
	// Node is the one to cordon, drain or replace.
	Node string
	// OfCluster makes the row's cluster the subject.
	OfCluster bool
	// MoreNodes fills in the form of a scale, for so many nodes beyond those that the pool has.
	MoreNodes int
	// Interrupts is this dashboard's own run, which an abort must stop first, or nil.
	Interrupts *app.Run
}

// Page is the wizard.
type Page struct {
	ctx     *page.Context
	options Options
	draft   *draft
	// inputs are the steps that fill in the request, and reviews those that show its plan.
	inputs, reviews []step
	flow            page.Flow
	// ready is false until the first read has been answered.
	ready bool
	// noWayBack means that a pool's rollback was refused, which leaves a migration.
	noWayBack bool
}

// New returns a wizard that has read nothing yet.
func New(ctx *page.Context, options Options) *Page {
	d := &draft{request: upgrade.Request{Action: options.Action, Pool: options.Row.Pool}, cluster: ctx.Snapshot.ClusterOf(options.Row)}
	d.reason = layout.NewReasonField(ctx.Theme)
	if options.Node != "" {
		d.request.Nodes = []string{options.Node}
	}
	if options.OfCluster {
		d.request.Cluster = app.ClusterOf(d.cluster)
	}
	p := &Page{ctx: ctx, options: options, draft: d, flow: page.NewFlow(ctx)}
	p.inputs, p.reviews = p.inputSteps(clouds.UpgradeTargets{}), p.reviewSteps()
	return p
}

func (p *Page) inputSteps(targets clouds.UpgradeTargets) []step {
	freeze := &freezeStep{draft: p.draft, frozen: p.options.Row.Frozen}
	// A NodePool's freeze leaves nothing to choose.
	isNodePool := p.options.Row.Karpenter != nil && !p.options.OfCluster
	switch {
	case p.options.Interrupts != nil:
		return []step{stopStep{p.options.Action}}
	case isNodePool && p.options.Action == upgrade.ActionUpgrade:
		return []step{newVersionStep(p.draft, targets, false)}
	case isNodePool && p.options.Action == upgrade.ActionFreeze:
		return nil
	case p.options.Action == upgrade.ActionUpgrade:
		return []step{newVersionStep(p.draft, targets, p.options.OfCluster), freeze}
	case p.options.Action == upgrade.ActionFreeze, p.beginsWithFreeze():
		return []step{freeze}
	case p.options.Action == upgrade.ActionMigrate:
		return []step{newMigrationStep(p.draft, p.options.Row)}
	case p.options.Action == upgrade.ActionScale:
		return []step{newSizeStep(p.ctx.Theme, p.draft, p.options.MoreNodes)}
	}
	return nil
}

// beginsWithFreeze is true of a rollback that has no freeze to take over, and is likely to be possible.
func (p *Page) beginsWithFreeze() bool {
	row := p.options.Row
	if p.options.Action != upgrade.ActionRollback || row.Run != nil {
		return false
	}
	if p.options.OfCluster {
		return p.ctx.ClusterRollbackHint(p.draft.cluster).Enabled()
	}
	return p.ctx.RollbackHint(row).Enabled()
}

// reviewSteps show the checks of an upgrade, and those of another change only if one has failed.
func (p *Page) reviewSteps() []step {
	if p.options.Action == upgrade.ActionUpgrade || (p.draft.plan != nil && p.draft.plan.Refusal() != nil) {
		return []step{&checksStep{ctx: p.ctx, draft: p.draft}, newConfirmStep(p.ctx.Theme, p.draft, true)}
	}
	return []step{newConfirmStep(p.ctx.Theme, p.draft, false)}
}

func (p *Page) steps() []step { return slices.Concat(p.inputs, p.reviews) }

func (p *Page) step() step { return p.steps()[p.flow.Current] }

// goTo makes a new last step, so that no name stays typed from an earlier visit.
func (p *Page) goTo(index int) {
	last := len(p.reviews) - 1
	p.reviews[last] = newConfirmStep(p.ctx.Theme, p.draft, last > 0)
	p.flow.GoTo(index)
}

// Init sends the first read.
func (p *Page) Init() tea.Cmd {
	switch {
	case p.options.Interrupts != nil:
		p.ready = true
		return nil
	case len(p.inputs) == 0:
		return p.loadPlan()
	}
	return p.loadPool()
}

// Update implements page.Page.
func (p *Page) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	var command tea.Cmd
	switch msg := msg.(type) {
	case tea.KeyMsg:
		return p.press(msg)
	case spinner.TickMsg:
		command = p.flow.Spin(msg)
	case poolLoadedMsg:
		p.poolLoaded(msg)
	case planLoadedMsg:
		command = p.planLoaded(msg)
	case page.PatchedMsg:
		if _, isChecking := p.step().(*checksStep); isChecking {
			command = p.loadPlan()
		}
	case runStartedMsg:
		if p.flow.Answered(msg.requestID, nil) {
			return run.New(p.ctx, msg.run), nil
		}
	}
	return p, command
}

func (p *Page) press(pressed tea.KeyMsg) (page.Page, tea.Cmd) {
	if _, isLast := p.step().(*confirmStep); isLast && !p.flow.Starting && p.draft.reason.Takes(pressed) {
		return p, nil
	}
	if page.GoesBack(pressed, p.Keys()) {
		return p.back(), nil
	}
	if p.noWayBack && key.Matches(pressed, keys.Next) {
		return New(p.ctx, Options{Action: upgrade.ActionMigrate, Row: p.options.Row}), nil
	}
	if p.deadEnd() != "" || !p.ready {
		return p, p.Init() // the only other key is the one that tries again
	}
	p.flow.Problem = ""
	next, command := p.step().press(pressed)
	switch next {
	case scroll:
		p.flow.Scroller.Scroll(pressed)
	case scrollToTop:
		p.flow.Scroller = layout.Scroller{}
	case nextStep:
		p.goTo(p.flow.Current + 1)
	case loadPlan:
		command = p.loadPlan()
	case startRun:
		command = p.start()
	}
	return p, command
}

// back returns nil where there is no step to go back to.
func (p *Page) back() page.Page {
	switch {
	case p.flow.Starting:
		return p // the run has been started, and its page is about to open
	case !p.ready:
		return nil
	case p.flow.Loading != "":
		p.flow.Cancel()
	case p.flow.Current == 0 || p.deadEnd() != "":
		return nil
	default:
		p.goTo(p.flow.Current - 1)
	}
	return p
}

// deadEnd says why there is nothing to go on with, or returns "".
func (p *Page) deadEnd() string {
	if !p.ready {
		return ""
	}
	if versions, isFirst := p.step().(*versionStep); isFirst && len(versions.choices.Rows()) == 0 {
		return versions.nothingNewer()
	}
	if pools, isFirst := p.step().(*migrationStep); isFirst && len(pools.choices.Rows()) == 0 {
		return "Its cluster has no other pool that poolguard can change. Create the new pool first."
	}
	if p.flow.Current >= len(p.inputs) && p.draft.plan.Nothing != "" {
		return "Nothing to do: " + p.draft.plan.Nothing + "."
	}
	return ""
}

// Keys implements page.Page.
func (p *Page) Keys() page.Keys {
	var own page.Keys
	switch {
	case p.flow.Loading != "":
		own.Hints = []key.Binding{keys.As(keys.Back, "cancel")}
	case p.noWayBack:
		own = page.Keys{Handles: []key.Binding{keys.Next}, Hints: []key.Binding{keys.As(keys.Next, "migrate"), backHint}}
	case !p.ready || p.deadEnd() != "":
		own = page.Keys{Handles: []key.Binding{keys.Refresh}, Hints: []key.Binding{backHint, keys.As(keys.Refresh, "try again")}}
	default:
		own = p.step().keys()
	}
	own.Handles, own.Modal = append(own.Handles, keys.Back), true
	return own
}

// Selection implements page.Page.
func (*Page) Selection() page.Selection { return page.Selection{} }

// View implements page.Page.
func (p *Page) View() string {
	var names []string
	if p.options.Action != upgrade.ActionWatch {
		for _, step := range p.steps() {
			names = append(names, step.name())
		}
		names = append(names, "Progress", "Report")
	}
	sections := p.flow.Sections(p.ctx, names)
	switch {
	case p.flow.Loading != "":
	case p.deadEnd() != "":
		sections.Body.Item(styles.MarkDone, styles.Plain(p.deadEnd()))
	case p.ready:
		p.step().render(screen{body: sections.Body, foot: sections.Foot, scroller: &p.flow.Scroller})
	}
	if p.ready {
		sections.Foot.Item(styles.MarkError, styles.Bad(words.Advice(p.flow.Problem)))
	} else {
		sections.Body.Item(styles.MarkError, styles.Bad(words.Advice(p.flow.Problem)))
	}
	return p.flow.Scroller.Render(p.ctx.FullPane(p.title()), sections)
}

func (p *Page) title() string {
	if p.draft.plan != nil && p.flow.Current >= len(p.inputs) {
		return p.draft.plan.Title()
	}
	request, ofCluster := p.draft.request, p.options.OfCluster
	plan := upgrade.Plan{Action: request.Action, Ref: request.Pool.Ref, Nodes: request.Nodes}
	if p.flow.Current > 0 {
		plan.Target, ofCluster = request.Target, request.Cluster != nil
	}
	if ofCluster {
		plan.Ref, plan.OfCluster = words.ClusterRef(p.options.Row), true
	}
	return plan.Title()
}
