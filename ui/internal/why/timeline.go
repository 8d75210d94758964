package why

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report/timeline"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

const (
	chartHeight  = 6
	entriesShown = 300
	day          = 24 * time.Hour
)

var spans = []time.Duration{time.Hour, 3 * time.Hour, timeline.DefaultSpan, day, 3 * day, 7 * day, 30 * day}

// NewTimeline returns the page of what has happened to a pool.
func NewTimeline(ctx *page.Context, row *model.Row) *Page {
	span := slices.Index(spans, timeline.DefaultSpan)
	p := &Page{
		ctx: ctx, title: "Timeline of " + row.Ref, pool: page.KeyOf(&row.Pool), read: timelineReader(spans[span]),
		handles: []key.Binding{keys.LongerSpan, keys.ShorterSpan},
	}
	p.press = func(pressed tea.KeyMsg) bool {
		before := span
		if key.Matches(pressed, keys.LongerSpan) {
			span = min(span+1, len(spans)-1)
		} else {
			span = max(span-1, 0)
		}
		p.read = timelineReader(spans[span])
		return span != before
	}
	return p
}

func timelineReader(span time.Duration) reader {
	return func(ctx context.Context, backend page.Backend, cluster *fleet.Cluster, row *model.Row) answer {
		t := backend.Timeline(ctx, cluster, row, time.Now().Add(-span))
		return answer{write: func(doc *layout.Document) { writeTimeline(doc, t) }}
	}
}

func writeTimeline(doc *layout.Document, t timeline.Timeline) {
	doc.Heading("Nodes", "the last "+model.Age(t.Until.Sub(t.Since)))
	for _, line := range t.Chart(doc.Width, chartHeight) {
		doc.Line(styles.Plain(line))
	}
	for _, source := range t.Sources {
		if source.Error != "" {
			doc.Item(styles.MarkWarning, styles.Warn(source.Name+": "+source.Text(t.Until)))
		}
	}
	doc.Heading("What happened", "newest first")
	if len(t.Entries) == 0 {
		doc.Line(styles.Dim("No source tells of anything in this time."))
	}
	hidden := max(len(t.Entries)-entriesShown, 0)
	for _, entry := range slices.Backward(t.Entries[hidden:]) {
		text := styles.Plain(entry.Text())
		if entry.Warning {
			text = styles.Warn("! " + text.Value)
		}
		doc.Wrap(text, styles.Dim(fmt.Sprintf("%s  %-10s  ", t.Stamp(entry.At), entry.Origin)))
	}
	if hidden > 0 {
		doc.Line(styles.Dim(fmt.Sprintf("and %d earlier; `"+model.Program+" timeline` lists all", hidden)))
	}
	doc.Heading("Sources", "how far back each reaches")
	for _, source := range t.Sources {
		doc.Wrap(styles.Dim(source.Name + ": " + source.Text(t.Until)))
	}
}
