package ui

import (
	"maps"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// helpView is the key table, in columns where there is room.
type helpView struct {
	*scene
	pager
}

const helpColumn = 39

func newHelpView(s *scene) *helpView { return &helpView{scene: s} }

func (*helpView) modal()            {}
func (*helpView) actions() []action { return append([]action{back, showHelp, quit}, scrolling...) }
func (*helpView) hints() []hint     { return []hint{hintAs(back, "back"), {"↑↓", "scroll"}} }

func (v *helpView) act(a action) tea.Cmd {
	if slices.Contains(scrolling, a) {
		v.scroll(a)
	} else {
		v.close(v)
	}
	return nil
}

func (v *helpView) draw(width, height int) []line {
	var blocks [][]line
	for _, group := range []string{changing, looking, moving, guided} {
		if block := v.block(group); len(block) > 1 {
			blocks = append(blocks, block)
		}
	}
	page := v.sheet(width)
	column := max(helpColumn, min(width/2, 48))
	for row := range slices.Chunk(blocks, max(width/column, 1)) {
		page.gap()
		for i := range len(slices.MaxFunc(row, func(a, b []line) int { return len(a) - len(b) })) {
			var l line
			for n, block := range row {
				if i < len(block) {
					l = l.with(blank(n*column - v.widthOf(l.spans...))).with(block[i].spans...)
				}
			}
			page.lines = append(page.lines, l)
		}
	}
	page.heading("Filter")
	page.field("words", span{"match the ref, version, state and reasons; !word leaves out", plain})
	page.field("field:value", span{strings.Join(slices.Sorted(maps.Keys(filterFields)), " "), plain})
	page.field("is:flag", span{flagNames(), plain})
	page.heading("Signs")
	page.field("✗  !", span{"an error, a warning", plain})
	page.field("?  -", span{"not known, which is never shown as 0; the pool has no such bound", plain})
	page.field("[─●─○─]", span{"live and desired between min and max; < or > if beyond", plain})
	return append([]line{v.rule([]span{{"Help", strong}}, nil, width)}, v.page(page.lines, height-1)...)
}

func (v *helpView) block(group string) []line {
	block := []line{lineOf(span{" " + group, accent})}
	for _, b := range keyTable {
		if b.group == group && (!b.writes || !v.app.ReadOnly()) {
			block = append(block, lineOf(blank(1), v.left(span{b.shown, strong}, 8), span{b.help, plain}))
		}
	}
	return block
}
