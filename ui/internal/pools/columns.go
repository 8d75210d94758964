package pools

import (
	"strconv"

	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/internal/health"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/detail"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

const (
	// markWidth holds the cursor, the mark and a space.
	markWidth    = 3
	gaugeWidth   = 11
	trendWidth   = 12
	versionWidth = 7
	// stateWidth holds "upgrading", and widestState most of the clouds' own words.
	stateWidth, widestState = 9, 14
	// briefWidth holds "at max, 4 pending" and its like.
	briefWidth   = 17
	narrowestRef = 14
)

// From these widths of the list on, it has room for more.
const (
	versionColumnFrom = 76
	readyColumnFrom   = 92
	gaugeColumnFrom   = 104
	wideGapsFrom      = 120
	trendColumnFrom   = 134
)

// usageColumnsFrom is a width of the terminal. The two columns take usageWidth from what the others need.
const (
	usageColumnsFrom = 120
	usageWidth       = 10
)

// widestCells is what the rows of a snapshot need.
type widestCells struct{ ref, count, state int }

func measure(theme *styles.Theme, rows []*model.Row) widestCells {
	maxRef, largest, state := "POOL  ", 0, len("STATE")
	for _, row := range rows {
		if len(row.Ref) > len(maxRef) {
			maxRef = row.Ref
		}
		largest = max(largest, row.Desired.Or(0), row.Max.Or(0), row.Live.Or(0))
		state = max(state, len(row.StateWord()))
	}
	return widestCells{ref: theme.Width(styles.Plain(maxRef)), count: len(strconv.Itoa(largest)), state: min(state, widestState)}
}

// column is one of those between the ref and the health.
type column struct {
	title string
	width int
	align lipgloss.Position
	cell  func(*model.Row) []styles.Text
}

type columns struct {
	theme            *styles.Theme
	ref, health, gap int
	middle           []column
}

func textColumn(title string, width int, cell func(*model.Row) styles.Text) column {
	return column{title, width, lipgloss.Left, func(row *model.Row) []styles.Text { return []styles.Text{cell(row)} }}
}

// countColumn's cell also reports whether the figure deserves a second look.
func countColumn(title string, digits int, cell func(*model.Row) (string, bool)) column {
	return column{title, max(len(title), digits), lipgloss.Right, func(row *model.Row) []styles.Text {
		text, notable := cell(row)
		return []styles.Text{detail.Figure(row, text, notable)}
	}}
}

func usageColumn(title string, percent func(model.Usage) model.Count) column {
	return countColumn(title, len("100%"), func(r *model.Row) (string, bool) {
		return r.UsageText(percent(r.Usage)), detail.NearlyFull(percent(r.Usage))
	})
}

func middleColumns(widest widestCells, width int, withUsage bool) []column {
	digits, state := widest.count, widest.state
	middle := []column{
		countColumn("DESIRED", digits, func(r *model.Row) (string, bool) { return r.DesiredText(), false }),
		countColumn("MIN", digits, func(r *model.Row) (string, bool) { return r.BoundText(r.Min), r.Desired.Below(r.Min) }),
		countColumn("MAX", digits, func(r *model.Row) (string, bool) {
			return r.BoundText(r.Max), r.Min.Below(r.Max) && r.Desired == r.Max
		}),
		countColumn("LIVE", digits, func(r *model.Row) (string, bool) { return r.Live.String(), r.Live.Below(r.Desired) }),
	}
	if width >= readyColumnFrom {
		state = max(state, stateWidth)
		ready := func(r *model.Row) (string, bool) { return r.Ready.String(), r.Ready.Below(r.Live) }
		middle = append(middle, countColumn("READY", digits, ready))
	}
	if withUsage {
		middle = append(middle, usageColumn("CPU", model.Usage.CPU), usageColumn("MEM", model.Usage.Memory))
		width -= usageWidth
	}
	if width >= gaugeColumnFrom {
		gauge := func(r *model.Row) []styles.Text { return detail.Gauge(r, gaugeWidth) }
		middle = append(middle, column{"MIN..MAX", gaugeWidth, lipgloss.Left, gauge})
	}
	if width >= trendColumnFrom {
		middle = append(middle, textColumn("TREND", trendWidth, func(r *model.Row) styles.Text { return detail.Sparkline(r, trendWidth) }))
	}
	if width >= versionColumnFrom {
		version := func(r *model.Row) styles.Text { return detail.Figure(r, words.Version(r.Version), false) }
		middle = append(middle, textColumn("VERSION", versionWidth, version), textColumn("STATE", state, detail.State))
	}
	return middle
}

func fitColumns(theme *styles.Theme, widest widestCells, width int, withUsage bool) columns {
	c := columns{theme: theme, gap: 1, middle: middleColumns(widest, width, withUsage)}
	if width >= wideGapsFrom+usageWidth {
		c.gap = 2
	}
	room := width - markWidth - c.gap
	for _, column := range c.middle {
		room -= column.width + c.gap
	}
	c.ref = max(min(widest.ref, room-briefWidth, width/3), min(widest.ref, narrowestRef, room))
	c.health = room - c.ref
	return c
}

// headings marks the sorted column in the gap before its title, so that nothing moves.
func (c columns) headings(sortedBy string, reversed bool) []styles.Text {
	arrow := styles.Accent("↓")
	if reversed {
		arrow = styles.Accent("↑")
	}
	var cells []styles.Text
	add := func(title string, gap, width int, align lipgloss.Position) {
		if title == sortedBy {
			cells = append(cells, styles.Space(gap-1), arrow, c.theme.Fit(styles.Accent(title), width, align))
		} else {
			cells = append(cells, styles.Space(gap), c.theme.Fit(styles.Dim(title), width, align))
		}
	}
	add("POOL", markWidth, c.ref, lipgloss.Left)
	for _, column := range c.middle {
		add(column.title, c.gap, column.width, column.align)
	}
	add("HEALTH", c.gap, c.health, lipgloss.Left)
	return cells
}

func (c columns) cells(row *model.Row, selected, marked, grouped bool) []styles.Text {
	tick := styles.Space(1)
	if marked {
		tick = styles.Accent("*")
	}
	cells := append([]styles.Text{styles.CursorMark(selected), styles.RowMark(row), tick}, c.refCell(row, grouped)...)
	for _, column := range c.middle {
		cell := column.cell(row)
		if len(cell) == 1 {
			cell[0] = c.theme.Fit(cell[0], column.width, column.align)
		}
		cells = append(append(cells, styles.Space(c.gap)), cell...)
	}
	return append(append(cells, styles.Space(c.gap)), c.healthCell(row)...)
}

func (c columns) refCell(row *model.Row, grouped bool) []styles.Text {
	name, prefix := c.theme.Tail(styles.Strong(row.Name), c.ref), styles.Dim("")
	if room := c.ref - c.theme.Width(name); !grouped && room > 1 {
		prefix = c.theme.Tail(styles.Dim(words.ClusterRef(row)+"/"), room)
	}
	return []styles.Text{prefix, name, styles.Space(c.ref - c.theme.Width(prefix, name))}
}

// healthCell has the first reason, and as many of the others as fit whole.
func (c columns) healthCell(row *model.Row) []styles.Text {
	reasons := briefReasons(row)
	cell, separator := reasons[:1:1], styles.Dim(" · ")
	for _, other := range reasons[1:] {
		if c.theme.Width(cell...)+c.theme.Width(separator, other) <= c.health {
			cell = append(cell, separator, other)
		}
	}
	return cell
}

// briefReasons is never empty. A run that nobody drives comes first, so that it is never cut off.
func briefReasons(row *model.Row) []styles.Text {
	var reasons []styles.Text
	for _, reason := range row.Health {
		brief := styles.HealthMark(reason).Tone.Text(reason.Brief)
		if row.Run.Unattended() && (reason.Reason == health.ReasonFrozenForgotten || reason.Reason == health.ReasonUpgradeFailed) {
			reasons = append([]styles.Text{brief}, reasons...)
		} else {
			reasons = append(reasons, brief)
		}
	}
	if len(reasons) == 0 {
		reasons = []styles.Text{withoutReasons(row)}
	}
	if !row.Declared() {
		reasons = append(reasons, styles.Dim("Terraform not checked"))
	}
	return reasons
}

// withoutReasons says "ok" only of a pool of which enough is known.
func withoutReasons(row *model.Row) styles.Text {
	switch {
	case row.State == model.StateStopped:
		return styles.Dim("stopped")
	case !row.Ready.IsKnown():
		return styles.Dim("?")
	case !row.Desired.IsKnown() && row.Karpenter == nil:
		return styles.Dim("nodes ready")
	}
	return styles.Good("ok")
}
