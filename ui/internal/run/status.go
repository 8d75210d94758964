package run

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/ui/internal/detail"
	"github.com/poolguard/poolguard/ui/internal/grid"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

const barWidth = 30

// Standing is a run's mark, and where it stands in the width of a table cell.
func Standing(ctx *page.Context, run app.Run) (mark, text styles.Text) {
	switch {
	case run.Error != "":
		return styles.MarkError, styles.Bad(string(run.Result.Outcome))
	case run.Result != nil:
		return styles.MarkDone, styles.Good(string(run.Result.Outcome))
	}
	return Progress(ctx, run.Status)
}

// Progress is Standing for a run that is going.
func Progress(ctx *page.Context, status progress.Status) (mark, text styles.Text) {
	mark, text = styles.MarkRunning, styles.Accent(words.Phase(status.Phase))
	switch {
	case status.Paused != "":
		mark, text = styles.MarkWarning, styles.Warn("paused")
	case isStalled(status):
		mark, text = styles.MarkWarning, styles.Warn("stalled"+stalledFor(ctx, status))
	case status.Phase == model.PhaseWatch:
		text = styles.Accent(fmt.Sprintf("%d of %d nodes", status.Done, status.Total))
	}
	text.Value = words.Join(words.Labelled("pool ", poolOfCluster(status)), text.Value)
	return mark, text
}

func isStalled(status progress.Status) bool { return !status.StalledSince.IsZero() }

func stalledFor(ctx *page.Context, status progress.Status) string {
	return " for " + ctx.Age(status.StalledSince)
}

// poolOfCluster is "2 of 3" while a cluster's run works on a pool, and empty otherwise.
func poolOfCluster(status progress.Status) string {
	if status.PoolCount == 0 || status.PoolNumber == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d", status.PoolNumber, status.PoolCount)
}

// AddStatus says what holds a run up, if anything, and where it is.
func AddStatus(doc *layout.Document, ctx *page.Context, run app.Run) {
	status := run.Status
	addTroubles(doc, ctx, run)
	doc.Gap()
	if place := poolOfCluster(status); place != "" {
		doc.Field("Cluster", styles.Strong(words.Join("pool "+place, status.Ref)))
	}
	doc.Field("Now", styles.Plain(words.Join(words.Phase(status.Phase), words.Labelled("waiting for ", status.Waiting))))
	doc.Field("Time", styles.Plain(timeText(ctx, run)))
	if status.Desired.IsKnown() {
		doc.Field("Size", sizeText(run))
	} else if status.Live.IsKnown() {
		doc.Field("Size", styles.Plain(fmt.Sprintf("live %s · ready %s", status.Live, status.Ready)))
	}
	if status.Total > 0 {
		bar := layout.ProgressBar(doc.Theme, status.Done, status.Total, min(barWidth, doc.Width/3))
		doc.Widget(layout.Texts(doc.Label("Progress")), bar, styles.Strong(fmt.Sprintf("  %d of %d replaced", status.Done, status.Total)))
	}
}

func timeText(ctx *page.Context, run app.Run) string {
	started := cmp.Or(run.Status.Started, run.Started)
	soFar := max(ctx.Now.Sub(started), 0).Round(time.Second).String() + " so far"
	if run.Status.Remaining <= 0 || isStalled(run.Status) || run.Status.Paused != "" {
		return soFar
	}
	return words.Join(soFar, "about "+model.Age(run.Status.Remaining)+" left")
}

func sizeText(run app.Run) styles.Text {
	status := run.Status
	least, name, breach := status.Hold, "hold", "BELOW THE HOLD"
	if run.Plan.Action == upgrade.ActionWatch {
		least, name, breach = status.FirstDesired, "first seen", "SHRUNK"
	}
	bounds := words.Bounds(model.Sizes{Min: status.Min, Max: status.Max})
	text := fmt.Sprintf("%s %s · desired %s · live %s · ready %s · %s", name, least, status.Desired, status.Live, status.Ready, bounds)
	isGrowing := status.Phase == model.PhaseFreeze // towards a hold that includes headroom
	if status.Desired.Below(least) && !isGrowing {
		return styles.Bad(words.Join(text, breach))
	}
	return styles.Plain(text)
}

func addTroubles(doc *layout.Document, ctx *page.Context, run app.Run) {
	status := run.Status
	if status.Paused != "" {
		doc.Item(styles.MarkWarning, styles.Warn("Paused, and still trying: "+status.Paused))
	}
	if isStalled(status) {
		why := status.Stall
		if len(status.Blockers) > 0 {
			why = strings.TrimSpace(status.Blockers[0].String() + "\n" + status.Blockers[0].Advice())
		}
		doc.Item(styles.MarkWarning, styles.Warn("Stalled"+stalledFor(ctx, status)+": "+why))
	}
	if len(status.Pending) == 0 {
		return
	}
	text := model.Plural(len(status.Pending), "pod") + " pending while the pool is pinned."
	if status.CanGrow {
		text += " Press + to allow growth."
	} else if !run.Plan.Can.WriteDuringRoll {
		text += " The cloud takes no write until the roll ends."
	}
	doc.Item(styles.MarkWarning, styles.Warn(text))
}

// AddGrids draws the nodes that a run is working on, in about so many lines.
func AddGrids(doc *layout.Document, ctx *page.Context, run app.Run, height int) {
	row, into := ctx.RowByRef(cmp.Or(run.Status.Ref, run.Plan.Ref)), ctx.RowByRef(run.Plan.Into)
	from := ctx.RowByRef(run.Plan.Ref)
	switch {
	case from != nil && into != nil:
		detail.AddMigration(doc, ctx, from, into, height)
	case run.Result == nil && len(run.Status.Nodes) > 0:
		grid.Grid{Title: "Nodes", Cells: grid.OfRoll(run.Status.Nodes, row, ctx.Now)}.AddTo(doc, height)
	case row != nil:
		detail.AddGrids(doc, ctx, row, height)
	}
}

// nodeStages has the nodes that are on the move first.
var nodeStages = []struct {
	stage progress.NodeStage
	mark  styles.Text
}{
	{progress.NodeDraining, styles.Warn("◐")},
	{progress.NodeStarting, styles.MarkRunning},
	{progress.NodeWaiting, styles.Dim("○")},
	{progress.NodeDone, styles.MarkDone},
}

func addNodes(doc *layout.Document, nodes []progress.Node) {
	if len(nodes) == 0 {
		return
	}

	var rows [][]styles.Text
	for _, kind := range nodeStages {
		for _, node := range nodes {
			if node.Stage == kind.stage {
				version, stage := styles.Dim(words.Version(node.Version)), kind.mark.Tone.Text(string(node.Stage))
				name := styles.Plain(words.NodeName(node.Name, doc.Width/2))
				rows = append(rows, layout.Texts(kind.mark, name, version, stage))
			}
		}
	}
	doc.Gap()
	doc.Table(rows)

}
