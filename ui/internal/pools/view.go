package pools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/detail"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

const (
	// From this width on, the selected pool's detail stands beside the list.
	sideBySideFrom = 220
	widestPreview  = 90
	// minPreview is the frame and two lines, and minList the frame, the headings and three rows.
	minPreview = layout.FrameSize + 2
	minList    = layout.FrameSize + 4
	// A preview of this height has room for more than the pool's health.
	fullPreviewFrom = 9
)

// View implements page.Page.
func (p *Page) View() string {
	list := p.listPane()
	rows := list.Render(p.ctx.Theme, p.listContent(list))
	switch {
	case list.Width < p.ctx.Width:
		return lipgloss.JoinHorizontal(lipgloss.Top, rows, p.preview(p.ctx.Width-list.Width, p.ctx.Height))
	case list.Height < p.ctx.Height:
		return rows + "\n" + p.preview(p.ctx.Width, p.ctx.Height-list.Height)
	}
	return rows
}

// listPane is sized for the whole fleet, so that the panes hold still while a filter is typed.
func (p *Page) listPane() layout.Pane {
	pane, shown := p.ctx.FullPane("Pools"), p.table.Rows()
	if len(shown) == 0 {
		return pane
	}
	pane.Footer = layout.Texts(styles.Dim(fmt.Sprintf("%d/%d", countPools(shown[:p.table.Cursor()+1]), countPools(shown))))
	if !p.ctx.Snapshot.TerraformKnown {
		pane.Footer = append(layout.Texts(styles.Dim("Terraform not checked · ")), pane.Footer...)
	}
	if p.ctx.Width >= usageColumnsFrom && p.requested != "" {
		pane.Note = layout.Texts(styles.Dim(p.requested))
	} else if p.grouped {
		pane.Note = layout.Texts(styles.Dim("grouped by cluster"))
	}
	if len(p.ctx.Marks) > 0 {
		pane.Note = layout.Texts(styles.Accent(fmt.Sprintf("%d marked; esc unmarks", len(p.ctx.Marks))))
	}
	if p.ctx.Width >= sideBySideFrom {
		pane.Width -= min(p.ctx.Width/3, widestPreview)
	} else if p.ctx.Height >= minList+minPreview {
		wanted := p.linesAboveRows() + max(len(p.all), len(shown)) + 1
		preview := p.ctx.Height / 5
		if p.ctx.Width >= usageColumnsFrom && p.ctx.Height/3 >= fullPreviewFrom {
			preview = p.ctx.Height / 3
		}
		pane.Height = min(wanted, p.ctx.Height-max(minPreview, preview))
	}
	return pane
}

func countPools(rows []*model.Row) (n int) {
	for _, row := range rows {
		if row != nil {
			n++
		}
	}
	return n
}

// linesAboveRows counts the border, the filter and the headings.
func (p *Page) linesAboveRows() int {
	if p.query.Shown() {
		return 3
	}
	return 2
}

func (p *Page) listContent(pane layout.Pane) string {
	theme, width, shown := p.ctx.Theme, pane.Width-layout.FrameSize, p.table.Rows()
	var lines []string
	if p.query.Shown() {
		lines = append(lines, p.query.Render(theme, width, fmt.Sprintf("%d of %s", countPools(shown), model.Plural(len(p.all), "pool"))))
	}
	if len(shown) == 0 {
		return strings.Join(append(lines, "", p.emptyState()), "\n")
	}
	columns := fitColumns(theme, p.widest, width, p.ctx.Width >= usageColumnsFrom)
	columns.terraformKnown = p.ctx.Snapshot.TerraformKnown
	lines = append(lines, theme.Line(width, columns.headings(sortings[p.sorting].column, p.reversed)...))
	from, to := p.window(pane)
	for i := from; i < to; i++ {
		if shown[i] == nil {
			lines = append(lines, theme.Line(width, clusterHeading(shown[i+1])...))
			continue
		}
		selected := i == p.table.Cursor()
		cells := columns.cells(shown[i], selected, p.ctx.IsMarked(shown[i]), p.grouped)
		lines = append(lines, theme.ForRow(selected).Line(width, cells...))
	}
	return strings.Join(lines, "\n")
}

// window is the range of rows that is on screen.
func (p *Page) window(pane layout.Pane) (from, to int) {
	anchor := p.table.Cursor()
	if p.ctx.Now.Sub(p.ctx.LastInput) > IdleTimeout {
		anchor = 0
	}
	return p.table.Window(anchor, pane.Height-p.linesAboveRows()-1)
}

// RowsWithUsage returns the rows whose percentages are on screen. Some may be nil.
func (p *Page) RowsWithUsage() (rows []*model.Row) {
	list := p.listPane()
	if list.Width < p.ctx.Width || p.ctx.Height-list.Height >= fullPreviewFrom {
		rows = append(rows, p.table.Selected())
	}
	if p.ctx.Width >= usageColumnsFrom && len(p.table.Rows()) > 0 {
		from, to := p.window(list)
		rows = append(rows, p.table.Rows()[from:to]...)
	}
	return rows
}

func clusterHeading(first *model.Row) []styles.Text {
	facts := words.Join(first.Cluster.Region, first.Cluster.Version.Short())
	return layout.Texts(styles.Accent(" "+words.ClusterRef(first)), styles.Dim("  "+facts))
}

func (p *Page) emptyState() string {
	doc, snapshot := p.ctx.NewDocument(), p.ctx.Snapshot
	if len(p.all) > 0 {
		doc.Wrap(styles.Plain("No pool matches. Esc clears the filter."))
		doc.Wrap(styles.Warn(p.filter.Mistake))
		return doc.String()
	}
	if p.stillLoading() {
		doc.Wrap(styles.Dim("Asking the sources…"))
	} else if !snapshot.Partial() {
		doc.Wrap(styles.Plain("No source shows a node pool. `" + model.Program + " doctor` says what each one sees."))
	}
	for _, source := range snapshot.Sources {
		if source.Error != "" {
			doc.Item(styles.MarkError, styles.Plain(app.Trouble(source)))
		}
	}
	return doc.String()
}

func (p *Page) stillLoading() bool {
	snapshot := p.ctx.Snapshot
	for _, cluster := range snapshot.Clusters {
		if !cluster.Answered && cluster.Error == "" {
			return true
		}
	}
	return len(snapshot.Sources) == 0 || slices.ContainsFunc(snapshot.Sources, func(s model.SourceStatus) bool { return !s.Polled })
}

// preview says in full what the selected row can only abridge, and as much more as there is room for.
func (p *Page) preview(width, height int) string {
	theme, row := p.ctx.Theme, p.table.Selected()
	doc := layout.NewDocument(theme, width)
	pane := layout.Pane{Width: width, Height: height, Title: layout.Texts(theme.Tail(styles.Strong(row.Ref), doc.Width-2))}
	if height >= fullPreviewFrom {
		detail.AddSummary(doc, p.ctx, row, height-layout.FrameSize)
		if state := detail.State(row); state.Value != "" {
			pane.Note = layout.Texts(state)
		}
	} else {
		detail.AddHealth(doc, row)
		pane.Note = detail.GaugeWithBounds(row, gaugeWidth)
	}
	var notes []string
	if !row.Declared() && p.ctx.Snapshot.TerraformKnown && height < fullPreviewFrom {
		notes = append(notes, "Terraform not checked")
	}
	if doc.Len() > height-layout.FrameSize {
		notes = append(notes, "enter shows the rest")
	}
	if len(notes) > 0 {
		pane.Footer = layout.Texts(styles.Dim(words.Join(notes...)))
	}
	return pane.Render(theme, doc.String())
}
