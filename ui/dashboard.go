package ui

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	flashTime         = 5 * time.Second
	narrowest, lowest = 40, 10
	wheelStep         = 3
)

// scene is what every view draws from.
type scene struct {
	*theme
	*outside
	snapshot *fleet.Snapshot
	runs     []app.Run
	now      time.Time
	// lastKey is when the operator last did something.
	lastKey time.Time
	// stack holds the views that are open over the current tab.
	stack []view
}

func (s *scene) sheet(width int) *sheet { return &sheet{theme: s.theme, width: width} }

func (s *scene) push(v view) { s.stack = append(s.stack, v) }

func (s *scene) close(v view) {
	s.stack = slices.DeleteFunc(s.stack, func(open view) bool { return open == v })
}

// view is a tab, or a page over one.
type view interface {
	// draw returns at most height lines.
	draw(width, height int) []line
	// actions are those that act handles now, and hints those worth the bottom line.
	actions() []action
	hints() []hint
	act(action) tea.Cmd
}

// A view may also be any of these.
type (
	// typist takes keys as text while typing is true.
	typist interface {
		typing() bool
		typed(tea.KeyMsg) tea.Cmd
	}
	// listener is told of every message that is not a key.
	listener interface{ hear(tea.Msg) tea.Cmd }
	// chooser has a selected pool, or nil, for the pool actions.
	chooser interface{ chosen() *model.Row }
	// modal keeps the keys to itself, so that no slip leaves it.
	modal interface{ modal() }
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

func (d *dashboard) press(key tea.KeyMsg) tea.Cmd {
	d.lastKey, d.flash = d.now, flash{}
	t, canType := d.top().(typist)
	switch {
	case key.Type == tea.KeyCtrlC:
		return d.quit()
	case d.command != nil:
		return d.typeCommand(key)
	case canType && t.typing():
		return t.typed(key)
	case key.Paste:
		return nil // pasted text is never a run of commands
	case key.Alt:
		// Escape and the next key can arrive as one.
		key.Alt = false
		return tea.Batch(d.press(tea.KeyMsg{Type: tea.KeyEsc}), d.press(key))
	case key.Type == tea.KeyRunes && len(key.Runes) > 1:
		// So can fast typing.
		first, rest := key, key
		first.Runes, rest.Runes = key.Runes[:1], key.Runes[1:]
		return tea.Batch(d.press(first), d.press(rest))
	}
	if a, found := actionFor(key.String(), d.top().actions()); found {
		return d.top().act(a)
	}
	return d.pressElsewhere(key.String())
}

// pressElsewhere handles the keys that the top view has no use for.
func (d *dashboard) pressElsewhere(key string) tea.Cmd {
	global := []action{showHelp, quit}
	if _, isModal := d.top().(modal); !isModal {
		global = append(global, back, nextTab, previousTab, pickTab, refresh, logIn, startCommand)
		if c, chooses := d.top().(chooser); chooses {
			if a, found := actionFor(key, poolActions); found {
				return d.actOnPool(a, c.chosen())
			}
		}
	}
	a, found := actionFor(key, global)
	switch {
	case !found:
	case a == quit:
		return d.quit()
	case a == showHelp:
		d.push(newHelpView(d.scene))
	case a == back:
		d.close(d.top())
	case a == refresh:
		return d.refresh()
	case a == logIn:
		return d.logIn()
	case a == startCommand:
		d.command = newField("")
	case a == pickTab:
		d.showTab(slices.Index(bindingOf(pickTab).keys, key))
	case a == nextTab:
		d.showTab(d.current + 1)
	case a == previousTab:
		d.showTab(d.current - 1)
	}
	return nil
}

func (d *dashboard) showTab(i int) { d.current, d.stack = (i+len(d.tabs))%len(d.tabs), nil }

func (d *dashboard) scroll(mouse tea.MouseMsg) {
	a, isWheel := map[tea.MouseButton]action{tea.MouseButtonWheelUp: moveUp, tea.MouseButtonWheelDown: moveDown}[mouse.Button]
	if isWheel && slices.Contains(d.top().actions(), a) {
		d.lastKey = d.now
		for range wheelStep {
			d.top().act(a)
		}
	}
}

func (d *dashboard) typeCommand(key tea.KeyMsg) tea.Cmd {
	if key.Type != tea.KeyEnter && key.Type != tea.KeyEsc {
		d.command.edit(key)
		return nil
	}
	word := strings.ToLower(strings.TrimSpace(d.command.text()))
	d.command = nil
	named := slices.IndexFunc(d.tabs, func(t tab) bool { return strings.HasPrefix(strings.ToLower(t.name), word) })
	switch {
	case key.Type == tea.KeyEsc || word == "":
	case slices.Contains([]string{"q", "q!", "qa", "quit", "exit"}, word):
		return d.quit()
	case word == "help" || word == "?":
		d.push(newHelpView(d.scene))
	case named >= 0:
		d.showTab(named)
	default:
		return say(warn, "No such command. There are :pools :pending :findings :upgrades :sources :help :q")
	}
	return nil
}

func (d *dashboard) logIn() tea.Cmd {
	sources := d.snapshot.Sources
	if b, browsing := d.top().(*browser); browsing && b.selection().source != nil {
		sources = append([]model.SourceStatus{*b.selection().source}, sources...)
	}
	i := slices.IndexFunc(sources, func(s model.SourceStatus) bool { return s.LoggedOut && len(s.LoginCommand) > 0 })
	if i < 0 {
		return say(dim, "No source is waiting for a login command")
	}
	return d.login(sources[i])
}

func (d *dashboard) quit() tea.Cmd {
	if _, asked := d.top().(*quitView); asked || len(d.driving()) == 0 {
		return tea.Quit
	}
	d.command = nil
	d.push(&quitView{scene: d.scene})
	return nil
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
