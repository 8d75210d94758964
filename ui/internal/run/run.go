// Package run is the page of a run: its progress, and then its report.
package run

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/bubbles/spinner"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// The list of nodes leaves eventLines for the log, but is never shorter than minNodes.
const (
	eventLines = 6
	minNodes   = 4
)

// Page follows one run. Leaving it leaves the run going.
type Page struct {
	ctx *page.Context
	// started stands in until an update brings the run.
	started      app.Run
	spinner      spinner.Model
	scroller     layout.Scroller
	showRequests bool
}

// New returns the page of a run.
func New(ctx *page.Context, run app.Run) *Page {
	return &Page{ctx: ctx, started: run, spinner: layout.NewSpinner(ctx.Theme)}
}

// ID is the id of the page's run.
func (p *Page) ID() app.RunID { return p.started.ID }

func (p *Page) run() app.Run {
	if int(p.ID()) < len(p.ctx.Runs) {
		return p.ctx.Runs[p.ID()]
	}
	return p.started
}

// Init starts the spinner.
func (p *Page) Init() tea.Cmd { return p.spinner.Tick }

// Update implements page.Page.
func (p *Page) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	var command tea.Cmd
	switch msg := msg.(type) {
	case spinner.TickMsg:
		if p.run().Result == nil {
			p.spinner, command = p.spinner.Update(msg)
		}
	case tea.KeyMsg:
		return p.press(msg)
	}
	return p, command
}

func (p *Page) press(pressed tea.KeyMsg) (page.Page, tea.Cmd) {
	switch {
	case key.Matches(pressed, keys.Next):
		return nil, nil
	case key.Matches(pressed, keys.Details):
		p.showRequests = !p.showRequests
	case key.Matches(pressed, keys.AllowGrowth):
		backend, id := p.ctx.Backend, p.ID()
		return p, func() tea.Msg {
			backend.AllowGrowth(id)
			return page.FlashMsg(styles.Good("The pool may grow from the next poll on; its minimum stays at the hold"))
		}
	}
	p.scroller.Scroll(pressed)
	return p, nil
}

// Keys implements page.Page.
func (p *Page) Keys() page.Keys {
	run, handles := p.run(), append(slices.Clone(keys.Scrolling), keys.Details)
	always := []key.Binding{keys.As(keys.Copy, "copy"), keys.As(keys.Details, "requests")}
	if run.Result != nil {
		hints := []key.Binding{keys.As(keys.Next, "close"), keys.As(keys.Report, "export")}
		if offer := p.offer(); offer.Enabled() {
			hints = slices.Concat(p.ctx.PoolHints(p.ctx.RowOfRun(run)), []key.Binding{keys.As(keys.Back, "close"), hints[1]}, always)
			return page.Keys{Handles: handles, Hints: page.WithOffer(offer, hints)}
		}
		hints = slices.Insert(hints, 1, p.waysOn()...)
		if leavesTerraformBehind(*run.Result) {
			hints = append(hints, keys.As(keys.Patch, "patch Terraform"))
		}

		return page.Keys{Handles: append(handles, keys.Next), Hints: append(hints, always...)}
	}
	// The page swallows these, which would only open it again.
	handles = append(handles, keys.Upgrade, keys.UpgradeCluster, keys.Scale, keys.Freeze, keys.Resume, keys.Watch)
	hints := []key.Binding{keys.As(keys.Back, "leave it running")}
	if run.Status.CanGrow {
		handles = append(handles, keys.AllowGrowth)
		hints = append(hints, keys.As(keys.AllowGrowth, "allow growth"))
	}
	if run.Plan.Action == upgrade.ActionUpgrade || run.Plan.Action == upgrade.ActionResume || run.Plan.Target.Rollback {
		hints = append(hints, keys.As(keys.Abort, "abort"))
	}
	if CanTurnBack(run) {
		hints = append(hints, keys.As(keys.Rollback, "roll back"))
	} else {
		handles = append(handles, keys.Rollback)
	}
	return page.Keys{Handles: handles, Hints: page.WithOffer(p.offer(), append(hints, always...))}
}

// CanTurnBack reports whether a run that is going is the roll of one pool, which its cloud can take back.
func CanTurnBack(run app.Run) bool {
	plan := run.Plan
	_, refusal := plan.Can.Rollback.Between(plan.Before.Version, plan.Target.Version)
	return refusal == "" && !plan.OfCluster && !plan.Target.IsZero() && !plan.Target.Rollback && plan.Action != upgrade.ActionAbort &&
		plan.Action != upgrade.ActionWatch && run.Status.Phase == model.PhaseWatch
}

// waysOn are the keys that follow from a run that has ended.
func (p *Page) waysOn() []key.Binding {
	plan, row := p.run().Plan, p.ctx.RowOfRun(p.run())
	switch {
	case row == nil:
		return nil
	case row.Run != nil:
		return p.ctx.PoolHints(row)
	case plan.Target.IsZero():
		return nil
	case plan.OfCluster:
		return []key.Binding{p.ctx.ClusterRollbackHint(p.ctx.Snapshot.ClusterOf(row))}
	}
	return []key.Binding{p.ctx.RollbackHint(row)}
}

// offer is the way on from a run that has stalled, or has stopped with its pool still frozen.
func (p *Page) offer() (offer key.Binding) {
	if p.run().Result == nil && len(p.run().Status.Blockers) > 0 && isStalled(p.run().Status) {
		return keys.As(keys.Copy, "copy the fix")
	}
	row := p.ctx.RowOfRun(p.run())
	if p.run().Error == "" || row == nil || (row.Run == nil && !p.ctx.InClusterRun(row)) {
		return offer
	}
	return page.First(p.ctx.PoolHints(row))
}

// Selection implements page.Page.
func (p *Page) Selection() page.Selection {
	return page.Selection{Pool: p.ctx.RowOfRun(p.run()), Run: new(p.run()), Copy: Snippets(p.run()), Offer: p.offer()}
}

// View implements page.Page.
func (p *Page) View() string {
	run, head, doc := p.run(), p.ctx.NewDocument(), p.ctx.NewDocument()
	steps, events := []string{"Progress", "Report"}, run.Events
	if run.Result == nil {
		head.Widget(append(layout.StepBar(steps, 0), styles.Space(2)), p.spinner.View())
	} else {
		head.Line(layout.StepBar(steps, 1)...)
	}
	head.Gap()
	height := p.ctx.Height - layout.FrameSize - head.Len()
	if run.Result == nil {
		AddStatus(doc, p.ctx, run)
		room := max(height-doc.Len()-eventLines, minNodes)
		if doc.IsWide() || run.Plan.Into != "" || len(run.Status.Nodes) == 0 || len(run.Status.Nodes) > room {
			AddGrids(doc, p.ctx, run, room)
		} else {
			addNodes(doc, run.Status.Nodes)
		}
	} else {
		AddReport(doc, run)
		if doc.IsWide() {
			AddGrids(doc, p.ctx, run, max(height-doc.Len()-eventLines, minNodes))
		}
		events = slices.DeleteFunc(slices.Clone(events), func(event progress.Event) bool {
			return event.Kind == progress.EventProgress || event.Kind == progress.EventPhase
		})
	}
	AddEvents(doc, events, height-doc.Len()-1, p.showRequests)
	return p.scroller.Render(p.ctx.FullPane(run.Plan.Title()), layout.Sections{Head: head, Body: doc})
}

// Snippets is what can be copied of a run: what blocks it, the commands and Terraform lines that it leaves, and its nodes.
func Snippets(run app.Run) []page.Snippet {
	snippets := []page.Snippet{{Kind: "ref", Text: run.Plan.Ref}}
	if run.Result != nil {
		for _, result := range append([]upgrade.Result{*run.Result}, run.Result.Pools...) {
			for _, command := range result.Next {
				snippets = append(snippets, page.Snippet{Kind: "command", Text: command})
			}
			for _, line := range result.Terraform {
				snippets = append(snippets, page.Snippet{Kind: "fix", Text: placePrefix.ReplaceAllString(line, "")})
			}
		}
		return snippets
	}
	var fixes []page.Snippet
	for _, blocker := range run.Status.Blockers {
		if quoted := strings.Split(blocker.Advice(), "`"); len(quoted) > 1 {
			fixes = append(fixes, page.Snippet{Kind: "fix", Text: quoted[1]})
		}
		command := "kubectl describe pdb --namespace " + model.ShellWord(blocker.Namespace) + " " + model.ShellWord(blocker.Budget)
		if blocker.Budget != "" && !blocker.Overlap {
			fixes = append(fixes, page.Snippet{Kind: "command", Text: command})
		}
		if blocker.Pod != "" {
			snippets = append(snippets, page.Snippet{Kind: "pod", Text: blocker.Pod})
		}
	}
	for _, node := range run.Status.Nodes {
		snippets = append(snippets, page.Snippet{Kind: "node", Text: node.Name})
	}
	return append(fixes, snippets...)
}
