package ui

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
)

func (v *poolsView) draw(width, height int) []line {
	var lines []line
	if v.editing || v.query.text() != "" {
		lines = append(lines, v.filterLine(width))
	}
	if len(v.shown) == 0 {
		return append(lines, v.emptyState(width)...)
	}
	columns := v.layout.fit(v.theme, width)
	lines = append(lines, columns.headings(sortings[v.sorting].column, v.reversed))
	// The preview takes what the whole fleet leaves, so it holds still under a filter.
	preview := max(smallestPreview, height/5, height-len(lines)-max(len(v.all), len(v.shown))-1)
	room := height - len(lines) - preview
	anchor := v.cursor
	if v.now.Sub(v.lastKey) > leftAlone {
		anchor = 0
	} else if v.grouped && v.shown[anchor-1] == nil {
		v.window.show(anchor-1, len(v.shown), room)
	}
	from, to := v.window.show(anchor, len(v.shown), room)
	var rows []line
	for i := from; i < to; i++ {
		if v.shown[i] == nil {
			rows = append(rows, clusterHeading(v.shown[i+1]))
		} else {
			rows = append(rows, columns.row(v.shown[i], i == v.cursor, v.grouped))
		}
	}
	return slices.Concat(lines, padded(rows, room), v.preview(v.chosen(), width, preview))
}

func (v *poolsView) matching() (n int) {
	for _, row := range v.shown {
		if row != nil {
			n++
		}
	}
	return n
}

func (v *poolsView) filterLine(width int) line {
	l := lineOf(span{" /", accent}).with(v.query.spans(v.editing)...)
	return v.spread(l, []span{spanf(dim, "%d of %s ", v.matching(), model.Plural(len(v.all), "pool"))}, width)
}

func clusterHeading(first *model.Row) line {
	facts := slices.DeleteFunc([]string{first.Cluster.Region, first.Cluster.Version.Short()}, func(fact string) bool { return fact == "" })
	return lineOf(span{" " + clusterRefOf(first), accent}, span{"  " + strings.Join(facts, " · "), dim})
}

func (v *poolsView) emptyState(width int) []line {
	page := v.sheet(width)
	page.lines = []line{{}}
	waiting := len(v.snapshot.Sources) == 0 || slices.ContainsFunc(v.snapshot.Sources, func(s model.SourceStatus) bool { return !s.Polled })
	switch {
	case len(v.all) > 0:
		page.wrap(span{"No pool matches. Esc clears the filter.", plain})
		page.wrap(span{v.filter.mistake, warn})
	case waiting:
		page.wrap(span{"Asking the sources…", dim})
	case !v.snapshot.Partial():
		page.wrap(span{"No source shows a node pool. `poolguard doctor` says what each one sees.", plain})
	}
	for _, source := range v.snapshot.Sources {
		if len(v.all) == 0 && source.Error != "" {
			page.wrap(span{app.Trouble(source), plain}, span{"✗ ", bad})
		}
	}
	return page.lines
}

// preview says in full what the selected row can only abridge, and as much of
// the pool's detail as there is room for.
func (v *poolsView) preview(row *model.Row, width, height int) []line {
	place := spanf(dim, "%d/%d", v.cursor+1, len(v.shown))
	if v.grouped {
		place = span{"grouped", dim}
	}
	title := []span{{v.tail(row.Ref, width/2), strong}}
	right := []span{place}
	if !row.Declared() {
		right = []span{{"Terraform not checked · ", dim}, place}
	}
	if gauge := gaugeWithBounds(row, gaugeWidth); gauge != nil && width < gaugeColumnsFrom && v.widthOf(slices.Concat(title, gauge, right)...)+12 < width {
		title = append(append(title, blank(2)), gauge...)
	}
	page := v.sheet(width)
	page.lines = []line{v.rule(title, right, width)}
	v.addHealth(page, row)
	if height > 2*smallestPreview {
		v.addFacts(page, row)
		v.addFindings(page, row)
		v.addPending(page, row)
		v.addNodes(page, row, height-len(page.lines))
	}
	if len(page.lines) > height && height > 2*smallestPreview {
		return append(page.lines[:height-1], lineOf(span{" … enter shows the rest", dim}))
	}
	return page.lines[:min(len(page.lines), height)]
}
