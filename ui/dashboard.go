package ui

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
)

const (
	flashTime         = 5 * time.Second
	narrowest, lowest = 40, 10
	wheelStep         = 3
)

type tab struct {
	name string
	view view
	// count is shown beside the name unless it is zero.
	count func() int
}

// dashboard is the Bubble Tea model.
type dashboard struct {
	*scene
	width, height int
	tabs          []tab
	pools         *poolsView
	current       int
	totals        totals
	command       *field
	flash         flash
	flashed       time.Time
}

type tick time.Time

// update is an app.Update with the figures that take a pass over every row.
// They are worked out before it is sent, so that no key waits for them.
type update struct {
	app.Update
	totals totals
	layout layout
}

func digest(t *theme, from app.Update) update {
	return update{Update: from, totals: totalsOf(from.Snapshot), layout: layoutOf(t, from.Snapshot.Rows)}
}

func newDashboard(outside *outside, theme *theme) *dashboard {
	s := &scene{theme: theme, outside: outside, snapshot: &fleet.Snapshot{}, now: time.Now()}
	d := &dashboard{scene: s, pools: newPoolsView(s)}
	d.tabs = []tab{
		{"Pools", d.pools, func() int { return 0 }},
		{"Pending", newBrowser(s, pendingListing), func() int { return d.totals.pending }},
		{"Findings", newBrowser(s, findingsListing), func() int { return d.totals.findings }},
		{"Upgrades", newBrowser(s, upgradesListing), func() int { return d.totals.underWay }},
		{"Sources", newBrowser(s, sourcesListing), func() int { return 0 }},
	}
	return d
}

func (d *dashboard) Init() tea.Cmd { return nextTick() }

func nextTick() tea.Cmd { return tea.Tick(time.Second, func(at time.Time) tea.Msg { return tick(at) }) }

func (d *dashboard) top() view {
	if len(d.stack) > 0 {
		return d.stack[len(d.stack)-1]
	}
	return d.tabs[d.current].view
}

func (d *dashboard) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	d.now = time.Now()
	var commands []tea.Cmd
	switch message := message.(type) {
	case tea.KeyMsg:
		return d, d.press(message)
	case tea.MouseMsg:
		d.scroll(message)
		return d, nil
	case tea.WindowSizeMsg:
		d.width, d.height = message.Width, message.Height
	case flash:
		d.flash, d.flashed = message, d.now
	case tick:
		commands = append(commands, nextTick())
	case update:
		d.announce(message.Runs)
		d.snapshot, d.runs, d.totals = message.Snapshot, message.Runs, message.totals
	}
	d.pools.keepUp(message)
	for _, v := range slices.Clone(d.stack) {
		if l, listens := v.(listener); listens {
			commands = append(commands, l.hear(message))
		}
	}
	return d, tea.Batch(commands...)
}

// announce tells of a run that ended while the operator was looking elsewhere.
func (d *dashboard) announce(runs []app.Run) {
	for i, run := range runs {
		shown, onScreen := d.top().(*runView)
		if run.Result == nil || (i < len(d.runs) && d.runs[i].Result != nil) || (onScreen && shown.id == run.ID) {
			continue
		}
		d.flash, d.flashed = flash{text: run.Result.Summary, tone: good}, d.now
		if run.Error != "" {
			d.flash = flash{text: run.Plan.Ref + " needs you: see Upgrades", tone: bad}
		}
	}
}

func (d *dashboard) View() string {
	if d.width == 0 {
		return ""
	}
	lines := []line{lineOf(span{"poolguard needs 40x10", warn})}
	if d.width >= narrowest && d.height >= lowest {
		lines = d.head()
		room := d.height - len(lines) - 1
		lines = append(append(lines, padded(d.top().draw(d.width, room), room)...), d.foot())
	}
	painted := make([]string, len(lines))
	for i, l := range lines {
		painted[i] = d.paint(l, d.width)
	}
	return strings.Join(painted, "\n")
}
