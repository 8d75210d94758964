package ui

import (
	"cmp"
	"strconv"

	"github.com/poolguard/poolguard/internal/model"
)

const (
	gaugeWidth, trendWidth   = 11, 12
	versionWidth, stateWidth = 7, 9
	// briefWidth holds "Terraform 5 → 3" and its like.
	briefWidth = 17
	// From these widths on, the screen has room for more.
	readyColumnFrom, gaugeColumnsFrom, trendColumnFrom = 100, 116, 136
)

// layout is what the rows of a snapshot need.
type layout struct{ ref, digits int }

func layoutOf(t *theme, rows []*model.Row) layout {
	longest, largest := "POOL  ", 0
	for _, row := range rows {
		if len(row.Ref) > len(longest) {
			longest = row.Ref
		}
		largest = max(largest, row.Desired.Or(0), row.Max.Or(0), row.Live.Or(0))
	}
	return layout{ref: t.measure(longest), digits: len(strconv.Itoa(largest))}
}

type column struct {
	title   string
	width   int
	numeric bool
	cell    func(*model.Row) []span
}

type columns struct {
	*theme
	ref, health, gap int
	middle           []column
}

func (l layout) fit(t *theme, width int) columns {
	number := func(title string, cell func(*model.Row) span) column {
		return column{title, max(len(title), l.digits), true, func(row *model.Row) []span { return []span{cell(row)} }}
	}
	c := columns{theme: t, gap: 1, middle: []column{
		number("DESIRED", func(r *model.Row) span { return countCell(r, r.Desired.String(), false) }),
		number("MIN", func(r *model.Row) span { return countCell(r, r.BoundText(r.Min), r.Desired.Below(r.Min)) }),
		number("MAX", func(r *model.Row) span {
			return countCell(r, r.BoundText(r.Max), r.Min.Below(r.Max) && r.Desired == r.Max)
		}),
		number("LIVE", func(r *model.Row) span { return countCell(r, r.Live.String(), r.Live.Below(r.Desired)) }),
	}}
	if width >= readyColumnFrom {
		c.gap = 2
		c.middle = append(c.middle, number("READY", func(r *model.Row) span { return countCell(r, r.Ready.String(), r.Ready.Below(r.Live)) }))
	}
	if width >= gaugeColumnsFrom {
		c.middle = append(c.middle, column{"MIN..MAX", gaugeWidth, false, func(r *model.Row) []span { return gauge(r, gaugeWidth) }})
	}
	if width >= trendColumnFrom {
		c.middle = append(c.middle, column{"TREND", trendWidth, false, func(r *model.Row) []span { return []span{sparkline(r, trendWidth)} }})
	}
	if width >= 78 {
		c.middle = append(c.middle,
			column{"VERSION", versionWidth, false, func(r *model.Row) []span { return []span{countCell(r, cmp.Or(r.Version.Short(), "?"), false)} }},
			column{"STATE", stateWidth, false, func(r *model.Row) []span { return []span{stateCell(r)} }})
	}
	left := width - 3 - c.gap
	for _, column := range c.middle {
		left -= column.width + c.gap
	}
	c.ref = max(min(l.ref, left-briefWidth, width/3), min(l.ref, 14))
	c.health = left - c.ref
	return c
}

// countCell never lets a stale or unknown figure look like a good one.
func countCell(row *model.Row, text string, notable bool) span {
	switch {
	case row.Stale || text == "?" || text == "-":
		return span{text, dim}
	case notable:
		return span{text, warn}
	}
	return span{text, plain}
}

func stateCell(row *model.Row) span {
	word := row.StateWord()
	switch model.State(word) {
	case model.StateReady:
		return span{word, dim}
	case model.StateFailed:
		return span{word, bad}
	case model.StateUpgrading, model.StateBusy, "frozen":
		return span{word, accent}
	}
	return span{word, warn}
}

// headings marks the sorted column in the gap before its title, so nothing moves.
func (c columns) headings(sortedBy string, reversed bool) line {
	lead := func(title string, gap int) []span {
		if title != sortedBy {
			return []span{blank(gap)}
		}
		arrow := "↓"
		if reversed {
			arrow = "↑"
		}
		return []span{blank(gap - 1), {arrow, accent}}
	}
	l := lineOf(lead("POOL", 3)...).with(c.left(span{"POOL", dim}, c.ref))
	for _, column := range c.middle {
		l = l.with(lead(column.title, c.gap)...).with(c.aligned(column, []span{{column.title, dim}})...)
	}
	return l.with(lead("HEALTH", c.gap)...).with(span{"HEALTH", dim})
}

func (c columns) aligned(column column, cell []span) []span {
	switch {
	case len(cell) > 1:
		return append(cell, blank(column.width-c.widthOf(cell...)))
	case column.numeric:
		return []span{c.right(cell[0], column.width)}
	}
	return []span{c.left(cell[0], column.width)}
}

func (c columns) row(row *model.Row, selected, grouped bool) line {
	l := line{selected: selected, spans: append([]span{cursorMark(selected), markOf(row.Severity()), blank(1)}, c.refCell(row, grouped)...)}
	for _, column := range c.middle {
		l.spans = append(append(l.spans, blank(c.gap)), c.aligned(column, column.cell(row))...)
	}
	return l.with(blank(c.gap)).with(c.healthCell(row)...)
}

func (c columns) refCell(row *model.Row, grouped bool) []span {
	name := span{c.tail(row.Name, c.ref), strong}
	prefix := span{tone: dim}
	if room := c.ref - c.measure(name.text); !grouped && room > 1 {
		prefix.text = c.tail(clusterRefOf(row)+"/", room)
	}
	return []span{prefix, name, blank(c.ref - c.widthOf(prefix, name))}
}

func (c columns) healthCell(row *model.Row) []span {
	var reasons []span
	for _, health := range row.Health {
		reasons = append(reasons, span{health.Brief, toneOf(health.Severity)})
	}
	switch {
	case len(reasons) > 0:
	case !row.Ready.IsKnown() || row.State == model.StateUnknown:
		reasons = []span{{"?", dim}}
	case !row.Desired.IsKnown():
		reasons = []span{{"nodes ready", dim}} // which is all that is known
	default:
		reasons = []span{{"ok", good}}
	}
	if !row.Declared() {
		reasons = append(reasons, span{"Terraform not checked", dim})
	}
	cell := reasons[:1:1]
	for _, other := range reasons[1:] {
		if c.widthOf(cell...)+c.widthOf(other)+3 <= c.health {
			cell = append(cell, span{" · ", dim}, other)
		}
	}
	return cell
}
