package grid

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

const (
	tileWidth, widestTile, tileHeight = 25, 40, 4
	// nearlyFull is the percentage from which few pods will still fit.
	nearlyFull = 90
	widestZone = 16
	// tileFrame is a tile's border, and a space inside it on either side.
	tileFrame = 4
)

// NearlyFull reports whether a percentage deserves a second look.
func NearlyFull(percent model.Count) bool { return percent.Or(0) >= nearlyFull }

// Grid is some nodes, under a title.
type Grid struct {
	Title string
	Cells []Cell
	// Selected names a node to pick out, if any.
	Selected string
}

// AddTo draws the grid in about so many lines: as tiles if they fit, and else with a few characters for each node.
func (g Grid) AddTo(doc *layout.Document, height int) {
	if len(g.Cells) == 0 {
		return
	}
	doc.Gap()
	doc.Line(append(layout.Texts(styles.Accent(g.Title)), g.legend()...)...)
	height = max(height-1, 1)
	for _, width := range []int{g.wholeNamesWidth(), tileWidth} {
		if across := doc.Width / width; len(g.Cells) <= across*(height/tileHeight) {
			for cells := range slices.Chunk(g.Cells, across) {
				g.addTiles(doc, cells, width)
			}
			return
		}
	}
	g.addBlocks(doc, height)
}

func (g Grid) wholeNamesWidth() int {
	width := tileWidth
	for _, cell := range g.Cells {
		width = max(width, len(words.NodeName(cell.name, 0))+tileFrame)
	}
	return min(width, widestTile)
}

// shortName keeps the end of a name, where nodes differ, from a hyphen on.
func shortName(name string, width int) string {
	name = words.NodeName(name, width)
	if len(name) <= width {
		return name
	}
	_, end, found := strings.Cut(name[len(name)-width:], "-")
	if !found {
		return name
	}
	return "…" + end
}

func (g Grid) legend() (legend []styles.Text) {
	var counts [stateCount]int
	for _, cell := range g.Cells {
		counts[cell.state]++
	}
	for state, count := range counts {
		if look := looks[state]; count > 0 {
			legend = append(legend, styles.Space(2), look.mark, styles.Dim(fmt.Sprintf(" %d %s", count, look.word)))
		}
	}
	return legend
}

func (g Grid) addTiles(doc *layout.Document, cells []Cell, width int) {
	var lines [tileHeight][]styles.Text
	for _, cell := range cells {
		for i, line := range cell.tile(doc.Theme, width, cell.name == g.Selected) {
			lines[i] = append(lines[i], line...)
		}
	}
	for _, line := range lines {
		doc.Line(line...)
	}
}

func (c Cell) tile(theme *styles.Theme, width int, selected bool) [tileHeight][]styles.Text {
	look, border, inner := looks[c.state], theme.Border(), width-tileFrame
	edge, name := look.mark.Tone, styles.Plain(shortName(c.name, inner))
	if c.state == ready || c.state == old {
		edge = styles.ToneBorder
	}
	if selected {
		edge, name = styles.ToneAccent, styles.Accent(name.Value)
	}
	rule := func(left string, text styles.Text, right string) []styles.Text {
		text = theme.Tail(text, inner)
		dashes := strings.Repeat(border.Top, inner-theme.Width(text))
		if text.Value == "" {
			return layout.Texts(edge.Text(left + border.Top + dashes + border.Top + right))
		}
		return layout.Texts(edge.Text(left+" "), text, edge.Text(" "+dashes+right))
	}
	between := func(texts ...styles.Text) []styles.Text {
		return slices.Concat(layout.Texts(edge.Text(border.Left+" ")), texts, layout.Texts(edge.Text(" "+border.Right)))
	}
	word := look.word
	if c.state == sick {
		word = c.problems
	}
	version := theme.Tail(styles.Dim(words.Version(c.version)), inner/3+1)
	status := theme.Fit(look.mark.Tone.Text(look.mark.Value+" "+word), inner-theme.Width(version)-1, lipgloss.Left)
	return [tileHeight][]styles.Text{
		rule(border.TopLeft, name, border.TopRight),
		between(status, styles.Space(1), version),
		between(c.bar(inner)...),
		rule(border.BottomLeft, styles.Dim(c.zone), border.BottomRight),
	}
}

func (c Cell) bar(width int) []styles.Text {
	resource, percent := c.fullness()
	label := fmt.Sprintf(" %s %4s", resource, model.PercentText(percent))
	width -= len(label)
	filled := min((percent.Or(0)*width+99)/100, width)
	return layout.Texts(
		c.fillTone().Text(strings.Repeat("█", filled)), styles.ToneBorder.Text(strings.Repeat("░", width-filled)), styles.Dim(label),
	)
}

func (c Cell) fillTone() styles.Tone {
	if _, percent := c.fullness(); NearlyFull(percent) && (c.state == ready || c.state == renewed) {
		return styles.ToneWarn
	}
	return looks[c.state].mark.Tone
}

var levels = strings.Split("▁▂▃▄▅▆▇█", "")

// block is a node in one cell, or in three: its mark unless it is just ready, and its fullness as a height.
func (c Cell) block(width int, selected bool) styles.Text {
	level, tone := "?", c.fillTone()
	if _, percent := c.fullness(); percent.IsKnown() {
		level = levels[min(percent.Or(0)*len(levels)/100, len(levels)-1)]
	}
	mark := looks[c.state].mark.Value
	if c.state == ready {
		mark = level
	}
	if selected {
		tone = styles.ToneActiveTab
	}
	if width == 1 {
		return tone.Text(mark)
	}
	return tone.Text(mark + level + " ")
}

// addBlocks gives each zone its own lines. What does not fit is left out, the healthy nodes first.
func (g Grid) addBlocks(doc *layout.Document, height int) {
	labelWidth := 0
	for _, zone := range byZone(g.Cells) {
		labelWidth = max(labelWidth, min(doc.Theme.Width(styles.Plain(zone[0].zone)), widestZone))
	}
	room, width := max(doc.Width-labelWidth-1, 3), 3
	lines := linesOf(g.Cells, room/width)
	if len(lines) > height {
		width, lines = 1, linesOf(g.Cells, room)
	}
	isCut := len(lines) > height
	if isCut {
		worstFirst := slices.SortedStableFunc(slices.Values(g.Cells), func(a, b Cell) int { return int(a.state) - int(b.state) })
		lines, labelWidth = slices.Collect(slices.Chunk(worstFirst, max(doc.Width-1, 1))), 0
		lines = lines[:min(len(lines), max(height-1, 1))]
	}
	shown := 0
	for i, cells := range lines {
		label := styles.Dim("")
		if !isCut && (i == 0 || lines[i-1][0].zone != cells[0].zone) {
			label = doc.Theme.Tail(styles.Dim(cells[0].zone), labelWidth)
		}
		line := layout.Texts(label, styles.Space(labelWidth+1-doc.Theme.Width(label)))
		for _, cell := range cells {
			line = appendRun(line, cell.block(width, cell.name == g.Selected))
		}
		doc.Line(line...)
		shown += len(cells)
	}
	if shown < len(g.Cells) {
		doc.Line(styles.Dim(fmt.Sprintf(" and %d more", len(g.Cells)-shown)))
	}
}

// appendRun joins neighbours of one tone, since each text costs two escape sequences.
func appendRun(line []styles.Text, text styles.Text) []styles.Text {
	if last := &line[len(line)-1]; last.Tone == text.Tone {
		last.Value += text.Value
		return line
	}
	return append(line, text)
}

func byZone(cells []Cell) (zones [][]Cell) {
	first := 0
	for i := range cells {
		if i == len(cells)-1 || cells[i+1].zone != cells[i].zone {
			zones, first = append(zones, cells[first:i+1]), i+1
		}
	}
	return zones
}

func linesOf(cells []Cell, across int) (lines [][]Cell) {
	for _, zone := range byZone(cells) {
		lines = slices.AppendSeq(lines, slices.Chunk(zone, across))
	}
	return lines
}
