package lists

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/detail"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/wizard"
)

// newPoolsFor lists what more nodes in each pool would do for a pending pod. Enter leads to a filled-in scale form.
func newPoolsFor(ctx *page.Context, cluster *fleet.Cluster, pod model.PendingPod) *Page {
	backend, lifetime := ctx.Backend, ctx.Lifetime
	return newLoadingPage(ctx, "Pools for "+pod.Namespace+"/"+pod.Name, func() builder {
		growths, pods, err := backend.PoolsFor(lifetime, cluster, pod)
		if err != nil {
			return saying("The pools cannot be compared: " + err.Error() + ".")
		}
		// Among equals, the pool that has run out of room is the one that was meant for the pod.
		rows := slices.SortedStableFunc(slices.Values(cluster.Rows), func(a, b *model.Row) int {
			x, y := growths[a.ID], growths[b.ID]
			return cmp.Or(y.Pods-x.Pods, x.Nodes-y.Nodes, b.Severity().Rank()-a.Severity().Rank())
		})
		return func(ctx *page.Context) content {
			var entries []entry
			for _, known := range rows {
				if row := ctx.Row(page.KeyOf(&known.Pool)); row != nil {
					entries = append(entries, growthEntry(ctx, row, growths[row.ID], pod, pods))
				}
			}
			return content{entries, "The cluster has no pool."}
		}
	}, "POOL", "LIVE", "MAX", "CPU", "MEM", "COULD IT TAKE THE POD?")
}

func growthEntry(ctx *page.Context, row *model.Row, growth model.Growth, pod model.PendingPod, pods int) entry {
	mark, verdict := styles.MarkDone, styles.Good(model.Plural(growth.Nodes, "more node")+" would do")
	switch {
	case growth.Pods == 0:
		mark, verdict = styles.MarkNone, styles.Dim("no; "+growth.WhyNot)
	case growth.Pods < pods:
		mark, verdict = styles.MarkWarning, styles.Warn(fmt.Sprintf("%s for %d of %d pods", verdict.Value, growth.Pods, pods))
	}
	e := entry{
		id: string(row.ID), mark: mark, title: row.Ref,
		selection: page.Selection{Pool: row, Copy: []page.Snippet{{Kind: "ref", Text: row.Ref}}},
		cells: layout.Texts(
			styles.Strong(row.Name), styles.Plain(row.Live.String()), styles.Plain(row.BoundText(row.Max)),
			detail.Percent(row, row.Usage.CPU()), detail.Percent(row, row.Usage.Memory()), verdict,
		),
		explain: func(doc *layout.Document) {
			doc.Field("Waiting", styles.Plain(model.Plural(pods, "pod")+" of "+pod.Workload))
			doc.Field("This pool", verdict)
			if growth.NodesForAll > growth.Nodes {
				others := fmt.Sprintf("wait too, and could be first; %d nodes would do for all", growth.NodesForAll)
				doc.Field("Other pods", styles.Warn(others))
			}
			doc.Field("Cannot grow", styles.Bad(row.GrowthBlocked))
			doc.Field("Read-only", styles.Dim(ctx.WhyReadOnly(row)))
			doc.Gap()
			detail.AddHealth(doc, row)
		},
	}
	if growth.Pods > 0 && ctx.WhyReadOnly(row) == "" {
		e.opens = "scale by " + fmt.Sprint(growth.Nodes)
		e.selection.Open = func() page.Page {
			return wizard.New(ctx, wizard.Options{Action: upgrade.ActionScale, Row: row, MoreNodes: growth.Nodes})
		}
	}
	return e
}
