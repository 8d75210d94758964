package ui

import (
	"context"
	"fmt"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/ui/internal/lists"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/pools"
	"github.com/poolguard/poolguard/ui/internal/prompt"
	"github.com/poolguard/poolguard/ui/internal/rollouts"
	"github.com/poolguard/poolguard/ui/internal/run"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

const (
	flashTime = 5 * time.Second
	minWidth  = 40
	minHeight = 10
)

type tab struct {
	name string
	page page.Page
	// count is shown beside the name unless it is zero.
	count func(totals) int
}

// settings are what the status bar needs of the configuration.
type settings struct {
	sources int
	refresh time.Duration
}

// dashboard is the root model: the tabs, the pages that are open over them, and the bars around them.
type dashboard struct {
	ctx           *page.Context
	terminal      *terminal
	settings      settings
	width, height int

	tabs    []tab
	current int
	stack   []page.Page
	totals  totals

	// command is nil unless a ":" command is being typed.
	command *prompt.Prompt
	// nextContext is the kubeconfig context for which the operator has left.
	nextContext string
	flash       styles.Text
	flashedAt   time.Time

	drawn drawnPage
}

// updateMsg is an app.Update with the figures that take a pass over every row.
// They are worked out before it is sent, so that no key waits for them.
type updateMsg struct {
	app.Update
	totals totals
}

func newUpdateMsg(update app.Update) updateMsg {
	return updateMsg{Update: update, totals: totalsOf(update.Snapshot)}
}

func newDashboard(lifetime context.Context, opened *app.App, theme *styles.Theme, term *terminal) *dashboard {
	ctx := &page.Context{Backend: opened, Lifetime: lifetime, Theme: theme, Snapshot: &fleet.Snapshot{}, Now: time.Now()}
	ctx.Contexts = opened.Contexts()
	noCount := func(totals) int { return 0 }
	return &dashboard{
		ctx: ctx, terminal: term, settings: settings{sources: len(opened.Config.Sources), refresh: opened.Refresh},
		tabs: []tab{
			{"Pools", pools.New(ctx).Filtered(opened.FirstFilter), noCount},
			{"Pending", lists.NewPending(ctx), func(t totals) int { return t.pending }},
			{"Findings", lists.NewFindings(ctx), func(t totals) int { return t.findings }},
			{"Upgrades", lists.NewUpgrades(ctx), func(t totals) int { return t.underWay }},
			{"Sources", lists.NewSources(ctx), noCount},
			{"Clusters", lists.NewClusters(ctx), noCount},
		},
	}
}

func (d *dashboard) Init() tea.Cmd { return nextTick() }

func nextTick() tea.Cmd {
	return tea.Tick(time.Second, func(at time.Time) tea.Msg { return page.TickMsg(at) })
}

func (d *dashboard) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	defer page.KeepStack()
	d.ctx.Now = time.Now()
	d.drawn.current = d.onlyTimePasses(msg)
	return d, d.update(msg)
}

func (d *dashboard) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.KeyMsg:
		return d.press(msg)
	case tea.MouseMsg:
		return d.useMouse(msg)
	case tea.WindowSizeMsg:
		d.width, d.height = msg.Width, msg.Height
		d.resizePages()
		return nil
	case page.FlashMsg:
		d.showFlash(styles.Text(msg))
		return nil
	case page.ContextMsg:
		return d.goToContext(kube.Context(msg))
	case page.ShowPoolsMsg:
		d.showTab(0)
	case page.OpenMsg:
		return d.push(msg.Page)
	case page.ClearMarksMsg:
		d.ctx.Marks = nil
		return nil
	case page.CopyMsg:
		return d.terminal.copy(string(msg))
	case page.TickMsg:
		return tea.Batch(nextTick(), d.broadcast(msg), d.showUsage())
	case updateMsg:
		d.flashEndedRuns(msg.Runs)
		d.flashEndedRollouts(msg.Rollouts)
		d.ctx.Snapshot, d.totals = msg.Snapshot, msg.totals
		d.ctx.Runs, d.ctx.Rollouts = msg.Runs, msg.Rollouts
		d.resizePages()
		return tea.Batch(d.broadcast(page.UpdatedMsg{}), d.showUsage())
	}
	return d.broadcast(msg)
}

func (d *dashboard) resizePages() {
	d.ctx.Width, d.ctx.Height = d.width, d.height-d.headerHeight()-footerHeight
}

func (d *dashboard) showFlash(text styles.Text) { d.flash, d.flashedAt = text, d.ctx.Now }

// flashEndedRuns tells of a run that ended while the operator was looking elsewhere.
func (d *dashboard) flashEndedRuns(runs []app.Run) {
	shown, showsRun := d.top().(*run.Page)
	for i, now := range runs {
		hadEnded := i < len(d.ctx.Runs) && d.ctx.Runs[i].Result != nil
		if now.Result == nil || hadEnded || now.Superseded || (showsRun && shown.ID() == now.ID) {
			continue
		}
		if now.Error != "" {
			d.showFlash(styles.Bad(now.Plan.Ref + " needs you: see Upgrades"))
		} else {
			d.showFlash(styles.Good(now.Result.Summary))
		}
	}
}

func (d *dashboard) flashEndedRollouts(all []app.RolloutRun) {
	shown, showsRollout := d.top().(*rollouts.Page)
	for i, now := range all {
		hadEnded := i < len(d.ctx.Rollouts) && d.ctx.Rollouts[i].Ended
		if now.Ended && !hadEnded && (!showsRollout || shown.ID() != now.ID) {
			_, standing := rollouts.Standing(d.ctx, now)
			d.showFlash(standing.Tone.Text(fmt.Sprintf("Rollout %s: %s; see Upgrades", now.File.Name, standing.Value)))
		}
	}
}

func (d *dashboard) View() string {
	defer page.KeepStack()
	if d.width == 0 {
		return ""
	}
	if d.width < minWidth || d.height < minHeight {
		return d.ctx.Theme.Line(d.width, styles.Warn(fmt.Sprintf("poolguard needs %dx%d", minWidth, minHeight)))
	}
	return strings.Join([]string{d.header(), d.pageView(), d.statusBar(), d.bottomLine()}, "\n")
}
