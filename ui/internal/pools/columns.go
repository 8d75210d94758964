package pools

import (
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/internal/health"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/detail"
	"github.com/poolguard/poolguard/ui/internal/grid"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

const (
	// markWidth holds the cursor, the mark and a space.
	markWidth    = 3
	gaugeWidth   = 12
	trendWidth   = 12
	versionWidth = 7
	zonesWidth   = 8
	// widestState holds most of the clouds' own words, and widestType most of their machine types.
	widestState, widestType = 14, 16
	narrowestRef            = 14
)

// A column is shown only if it leaves so much for the health. briefWidth holds "at max, 4 pending" and its like.
const (
	briefWidth = 17
	someHealth = 24
	fullHealth = 30
)

const (
	// usageColumnsFrom is a width of the terminal, and wideGapsFrom one of the list.
	usageColumnsFrom = 120
	wideGapsFrom     = 140
)

// widestCells is what the rows of a snapshot need. state and machineType are 0 if no row has one to show.
type widestCells struct{ ref, count, state, machineType int }

func measure(theme *styles.Theme, rows []*model.Row) (widest widestCells) {
	maxRef, largest := "POOL  ", 0
	for _, row := range rows {
		if len(row.Ref) > len(maxRef) {
			maxRef = row.Ref
		}
		largest = max(largest, row.Desired.Or(0), row.Max.Or(0), row.Live.Or(0))
		widest.state = max(widest.state, min(len(row.NotableState()), widestState))
		widest.machineType = max(widest.machineType, min(len(row.MachineType), widestType))
	}
	widest.ref, widest.count = theme.Width(styles.Plain(maxRef)), len(strconv.Itoa(largest))
	return widest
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
	// hasState means that the state has a column. Without a known directory, the list says once that Terraform is not checked.
	hasState, terraformKnown bool
}

func textColumn(title string, width int, cell func(*model.Row) styles.Text) column {
	return column{title, max(len(title), width), lipgloss.Left, func(row *model.Row) []styles.Text { return []styles.Text{cell(row)} }}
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
		return r.UsageText(percent(r.Usage)), grid.NearlyFull(percent(r.Usage))
	})
}

func sizeColumns(digits int) []column {
	return []column{
		countColumn("DESIRED", digits, func(r *model.Row) (string, bool) { return r.DesiredText(), false }),
		countColumn("MIN", digits, func(r *model.Row) (string, bool) { return r.BoundText(r.Min), r.Desired.Below(r.Min) }),
		countColumn("MAX", digits, func(r *model.Row) (string, bool) {
			return r.BoundText(r.Max), r.Min.Below(r.Max) && r.Desired == r.Max
		}),
		countColumn("LIVE", digits, func(r *model.Row) (string, bool) { return r.Live.String(), r.Live.Below(r.Desired) }),
	}
}

// extra is one or two columns that are shown if there is room. place orders them on screen.
type extra struct {
	wanted        bool
	place, leaves int
	columns       []column
}

// extras lists the most useful first.
func extras(widest widestCells, withUsage bool) []extra {
	one := func(c column) []column { return []column{c} }
	version := func(r *model.Row) styles.Text { return detail.Figure(r, words.Version(r.Version), false) }
	ready := func(r *model.Row) (string, bool) { return r.Ready.String(), r.Ready.Below(r.Live) }
	gauge := func(r *model.Row) []styles.Text { return detail.Gauge(r, gaugeWidth) }
	machineType := func(r *model.Row) styles.Text { return styles.Dim(r.MachineType) }
	trend := func(r *model.Row) styles.Text { return detail.Sparkline(r, trendWidth) }
	return []extra{
		{true, 7, briefWidth, one(textColumn("VERSION", versionWidth, version))},
		{widest.state > 0, 8, briefWidth, one(textColumn("STATE", widest.state, detail.State))},
		{true, 1, someHealth, one(countColumn("READY", widest.count, ready))},
		{withUsage, 2, briefWidth, []column{usageColumn("CPU", model.Usage.CPU), usageColumn("MEM", model.Usage.Memory)}},
		{true, 3, someHealth, one(column{"MIN..MAX", gaugeWidth, lipgloss.Left, gauge})},
		{widest.machineType > 0, 5, someHealth, one(textColumn("TYPE", widest.machineType, machineType))},
		{true, 6, someHealth, one(textColumn("ZONES", zonesWidth, zonesCell))},
		{true, 4, fullHealth, one(textColumn("TREND", trendWidth, trend))},
	}
}

// zonesCell gives the ends of the zones' names, which is where they differ, or else their number.
func zonesCell(row *model.Row) styles.Text {
	ends := make([]string, len(row.Zones))
	for i, zone := range row.Zones {
		ends[i] = zone.Name[strings.LastIndexByte(zone.Name, '-')+1:]
	}
	if text := strings.Join(ends, " "); len(text) <= zonesWidth {
		return styles.Dim(text)
	}
	return styles.Dim(model.Plural(len(ends), "zone"))
}

// fitColumns gives the ref its room before any extra column.
func fitColumns(theme *styles.Theme, widest widestCells, width int, withUsage bool) columns {
	c := columns{theme: theme, gap: 1, middle: sizeColumns(widest.count)}
	if width >= wideGapsFrom {
		c.gap = 2
	}
	widthOf := func(some []column) (sum int) {
		for _, column := range some {
			sum += column.width + c.gap
		}
		return sum
	}
	room := width - markWidth - c.gap - widthOf(c.middle)
	c.ref = max(min(widest.ref, room-briefWidth, width*2/5), min(widest.ref, narrowestRef, room))
	c.health = room - c.ref
	var shown []extra
	for _, more := range extras(widest, withUsage) {
		if !more.wanted {
			continue
		}
		if c.health-widthOf(more.columns) < more.leaves {
			break
		}
		shown, c.health = append(shown, more), c.health-widthOf(more.columns)
		c.hasState = c.hasState || more.columns[0].title == "STATE"
	}
	slices.SortFunc(shown, func(a, b extra) int { return a.place - b.place })
	for _, more := range shown {
		c.middle = append(c.middle, more.columns...)
	}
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
	if !c.hasState {
		reasons = withState(row, reasons)
	}
	if c.terraformKnown && !row.Declared() {
		reasons = append(reasons, styles.Dim("Terraform not checked"))
	}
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
	return reasons
}

// withState stands in for the state's column. Only what needs a look now comes before the state.
func withState(row *model.Row, reasons []styles.Text) []styles.Text {
	state := detail.State(row)
	if state.Value == "" {
		return reasons
	}
	if i := slices.IndexFunc(reasons, func(reason styles.Text) bool { return strings.Contains(reason.Value, state.Value) }); i >= 0 {
		state.Value = reasons[i].Value
		reasons = slices.Delete(reasons, i, i+1)
		if i == 0 {
			return slices.Insert(reasons, 0, state)
		}
	}
	isUrgent := row.Severity().Rank() > model.SeverityInfo.Rank() && !health.IsRisk(row.Health[0])
	if isUrgent || row.Run.Unattended() {
		return slices.Insert(reasons, 1, state)
	}
	return slices.Insert(reasons, 0, state)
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
