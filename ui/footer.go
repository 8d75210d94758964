package ui

import (
	"fmt"
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/health"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// footerHeight is the status bar and the bottom line.
const footerHeight = 2

// minGap keeps the two halves of the status bar apart.
const minGap = 2

// totals are the figures of the status bar and the tabs.
type totals struct {
	nodes int
	// uncounted means that some pool's live size is not in nodes.
	uncounted bool
	// Each pool counts as an error, a risk or a warning by its worst reason.
	errors, risks, warnings, unattended int
	pending, findings, underWay         int
	// oldest is when the oldest figures on screen were read.
	oldest time.Time
}

func totalsOf(snapshot *fleet.Snapshot) totals {
	t := totals{findings: len(snapshot.Findings) + len(snapshot.TerraformProblems)}
	for _, row := range snapshot.Rows {
		t.addRow(row)
	}
	for _, cluster := range snapshot.Clusters {
		t.pending += len(cluster.Pending)
	}
	return t
}

func (t *totals) addRow(row *model.Row) {
	t.nodes += row.Live.Or(0)
	t.uncounted = t.uncounted || !row.Live.IsKnown()
	if page.UnderWay(row) {
		t.underWay++
	}
	if row.Run.Unattended() {
		t.unattended++
	}
	if t.oldest.IsZero() || row.ReadAt.Before(t.oldest) {
		t.oldest = row.ReadAt
	}
	switch {
	case row.Severity().Rank() <= model.SeverityInfo.Rank():
		return
	case health.IsRisk(row.Health[0]):
		t.risks++
	case row.Severity() == model.SeverityError:
		t.errors++
	default:
		t.warnings++
	}
}

// counts gives the pools that need a look, with words and with marks alone.
func (t totals) counts() (long, short []styles.Text) {
	add := func(mark styles.Text, n int, words string) {
		if n > 0 {
			long = append(long, mark.Tone.Text(fmt.Sprintf("  %s %s", mark.Value, words)))
			short = append(short, mark.Tone.Text(fmt.Sprintf("  %s %d", mark.Value, n)))
		}
	}
	add(styles.MarkError, t.errors, model.Plural(t.errors, "error"))
	add(styles.MarkUnattended, t.unattended, fmt.Sprint(t.unattended, " unattended"))
	add(styles.MarkRisk, t.risks, fmt.Sprint(t.risks, " at risk"))
	add(styles.MarkWarning, t.warnings, model.Plural(t.warnings, "warning"))
	return long, short
}

func (d *dashboard) statusBar() string {
	theme := d.ctx.Theme.Bar
	if d.command != nil {
		return d.command.ChoicesView(theme, d.width)
	}
	var mode []styles.Text
	if d.ctx.Backend.ReadOnly() {
		mode = layout.Texts(styles.ToneAlarm.Text(" READ-ONLY "))
	}
	nodes := model.Plural(d.totals.nodes, "node")
	if d.totals.uncounted {
		nodes = fmt.Sprintf("%d+ nodes", d.totals.nodes)
	}
	size := layout.Texts(styles.Plain(" " + model.Plural(len(d.ctx.Snapshot.Rows), "pool") + " · " + nodes))
	long, short := d.totals.counts()
	// What says how far the screen can be trusted is the last to go.
	right := d.freshness()
	for _, left := range [][]styles.Text{slices.Concat(mode, size, long), slices.Concat(mode, size, short), slices.Concat(mode, short)} {
		if theme.Width(left...)+theme.Width(right...)+minGap <= d.width {
			return theme.Spread(d.width, left, right)
		}
	}
	return theme.Spread(d.width, mode, right)
}

func (d *dashboard) freshness() []styles.Text {
	answered, tone := 0, styles.ToneDim
	for _, source := range d.ctx.Snapshot.Sources {
		if source.OK() {
			answered++
		} else if source.Error != "" {
			tone = styles.ToneBad
		}
	}
	sources := tone.Text(fmt.Sprintf("%d/%d sources ", answered, d.settings.sources))
	if d.totals.oldest.IsZero() {
		return layout.Texts(sources)
	}
	age := styles.Dim(d.ctx.Age(d.totals.oldest) + " old ")
	if d.ctx.Now.Sub(d.totals.oldest) > 3*d.settings.refresh+10*time.Second {
		age = styles.Warn("! " + age.Value)
	}
	return layout.Texts(sources, styles.Dim("· "), age)
}

// bottomLine is the command being typed, else a recent message, else the keys that work now.
func (d *dashboard) bottomLine() string {
	theme := d.ctx.Theme
	if d.command != nil {
		return d.command.View(theme, d.width)
	}
	if d.flash.Value != "" && d.ctx.Now.Sub(d.flashedAt) < flashTime {
		return theme.Line(d.width, styles.Space(1), d.flash)
	}
	own := d.top().Keys()
	always := []key.Binding{keys.As(keys.Help, "help"), keys.As(keys.Quit, "quit")}
	takesQuit := slices.ContainsFunc(own.Handles, func(binding key.Binding) bool { return binding.Help() == keys.Quit.Help() })
	if own.Typing || takesQuit {
		always = nil
	}
	help := layout.NewHelp(theme)
	for shown := len(own.Hints); ; shown-- {
		line := " " + help.ShortHelpView(slices.Concat(own.Hints[:shown], always))
		if shown == 0 || lipgloss.Width(line) <= d.width {
			return line
		}
	}
}
