package lists

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/ui/internal/detail"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/rollouts"
	"github.com/poolguard/poolguard/ui/internal/run"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

const (
	eventsListed = 6
	nodesListed  = 16
)

// NewUpgrades lists this dashboard's runs, everyone's unfinished runs, and rolls that poolguard did not begin.
func NewUpgrades(ctx *page.Context) *Page {
	return newPage(ctx, "Upgrades and freezes", upgrades, "POOL", "WHAT", "BY", "AGE", "PROGRESS")
}

func upgrades(ctx *page.Context) content {
	var going, ended []entry
	for _, own := range slices.Backward(ctx.Rollouts) {
		going = append(going, rolloutEntry(ctx, own))
	}
	for _, own := range slices.Backward(ctx.Runs) {
		if own.Result == nil {
			going = append(going, ownRunEntry(ctx, own))
		} else if !own.Superseded && !isLeftOpen(ctx, own) {
			ended = append(ended, ownRunEntry(ctx, own))
		}
	}
	for _, cluster := range ctx.Snapshot.Clusters {
		if cluster.Run != nil && len(cluster.Rows) > 0 && ctx.ActiveRun(cluster.Ref) == nil {
			going = append(going, clusterEntry(ctx, cluster))
		}
	}
	for _, row := range ctx.Snapshot.Rows {
		if page.UnderWay(row) && ctx.ActiveRun(row.Ref) == nil {
			going = append(going, poolEntry(ctx, row))
		}
	}
	return content{append(going, ended...), "Nothing is being upgraded, and no pool is frozen."}
}

// isLeftOpen reports whether a run that has failed is listed by its record already.
func isLeftOpen(ctx *page.Context, own app.Run) bool {
	row := ctx.RowOfRun(own)
	return own.Error != "" && row != nil && (row.Run != nil || ctx.InClusterRun(row))
}

func ownRunEntry(ctx *page.Context, own app.Run) entry {
	mark, standing := run.Standing(ctx, own)
	what := styles.Plain(cmp.Or(words.Destination(own.Plan.Target), string(own.Plan.Action)))
	return entry{
		id: fmt.Sprint("run ", own.ID), mark: mark, title: own.Plan.Title(),
		cells:     layout.Texts(styles.Strong(own.Plan.Ref), what, styles.Dim("you"), styles.Dim(ctx.Age(own.Started)), standing),
		selection: page.Selection{Pool: ctx.RowOfRun(own), Run: &own, Copy: run.Snippets(own)},
		draw:      func(doc *layout.Document, height int) { run.AddGrids(doc, ctx, own, height) },
		explain: func(doc *layout.Document) {
			if own.Result != nil {
				run.AddReport(doc, own)
				return
			}
			run.AddStatus(doc, ctx, own)
			run.AddEvents(doc, own.Events, eventsListed, false)
		},
	}
}

func rolloutEntry(ctx *page.Context, own app.RolloutRun) entry {
	mark, standing := rollouts.Standing(ctx, own)
	age := "0s"
	if !own.State.Started.IsZero() {
		age = ctx.Age(own.State.Started)
	}
	what := styles.Plain("rollout to " + own.File.Target().String())
	return entry{
		id: fmt.Sprint("rollout ", own.ID), mark: mark, title: rollouts.Title(own.File),
		cells:     layout.Texts(styles.Strong(own.File.Name), what, styles.Dim("you"), styles.Dim(age), standing),
		selection: page.Selection{Rollout: &own, Copy: []page.Snippet{{Kind: "command", Text: rollout.RunCommand(own.File)}}},
		explain:   func(doc *layout.Document) { rollouts.AddStages(doc, ctx, own, false) },
	}
}

// recordCells describe a run that is known only from its record.
func recordCells(ctx *page.Context, ref string, summary *model.RunSummary) []styles.Text {
	unknown, standing := styles.Dim("?"), styles.Accent(words.Phase(summary.Phase))
	switch {
	case summary.Damaged != "":
		return layout.Texts(styles.Strong(ref), unknown, unknown, unknown, styles.Warn("record damaged"))
	case summary.Phase == model.PhaseFailed:
		standing = styles.Bad("failed")
	case summary.Unattended():
		standing = styles.Warn("unattended")
	}
	what := styles.Plain(cmp.Or(words.Destination(summary.Target), summary.Purpose, "freeze"))
	return layout.Texts(styles.Strong(ref), what, styles.Dim(summary.Operator), styles.Dim(ctx.Age(summary.Since)), standing)
}

func clusterEntry(ctx *page.Context, cluster *fleet.Cluster) entry {
	summary, mark := cluster.Run, styles.MarkRunning
	snippets := []page.Snippet{{Kind: "ref", Text: cluster.Ref}}
	resume, abort := words.Command("resume --cluster", cluster.Ref), words.Command("abort --cluster", cluster.Ref)
	if summary.Unattended() {
		mark = styles.MarkUnattended
		snippets = append(snippets, page.Snippet{Kind: "command", Text: resume}, page.Snippet{Kind: "command", Text: abort})
	}
	return entry{
		id: cluster.Ref, mark: mark, title: "Cluster " + cluster.Ref, cells: recordCells(ctx, cluster.Ref, summary),
		selection: page.Selection{
			Pool: cluster.Rows[0], Cluster: cluster, Copy: snippets, Offer: page.First(ctx.PoolHints(cluster.Rows[0])),
		},
		explain: func(doc *layout.Document) {
			order := "The control plane goes first, and then each pool in turn."
			if summary.Target.Rollback {
				order = "The pools go back first, one at a time."
			}
			doc.Wrap(styles.Plain(cmp.Or(summary.Damaged, summary.Failure, order)))
			doc.Field("Reason", styles.Plain(summary.Reason))
			if summary.Unattended() {
				doc.Gap()
				doc.Wrap(styles.Warn(summary.Operator + " is no longer driving this run. Press R to resume it, or A to abort it."))
			}
		},
	}
}

func poolEntry(ctx *page.Context, row *model.Row) entry {
	cells := layout.Texts(
		styles.Strong(row.Ref), styles.Plain("roll"), styles.Dim("not poolguard"), styles.Dim("?"), styles.Accent("rolling"),
	)
	var target model.Target
	if row.Run != nil {
		cells, target = recordCells(ctx, row.Ref, row.Run), row.Run.Target
	}
	done, total, known := progress.NodesDone(row.Pool, row.Nodes, target)
	if known && row.StateWord() == string(model.StateUpgrading) {
		standing := &cells[len(cells)-1]
		standing.Value = fmt.Sprintf("%d of %d nodes", done, total)
		if row.Run.Unattended() {
			standing.Value = "unattended, " + standing.Value
		}
	}
	return entry{
		id: row.Ref, mark: styles.RowMark(row), title: row.Ref, cells: cells,
		selection: page.Selection{Pool: row, Copy: detail.Snippets(row), Offer: page.First(ctx.PoolHints(row))},
		draw:      func(doc *layout.Document, height int) { detail.AddGrids(doc, ctx, row, height) },
		explain: func(doc *layout.Document) {
			detail.AddHealth(doc, row)
			detail.AddNodes(doc, ctx, row, nodesListed)
		},
	}
}
