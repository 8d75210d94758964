package lists

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/detail"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/wizard"
)

// NewPoolsFor lists what more nodes in each pool would do for a pending pod. Enter leads to a filled-in scale form.
func NewPoolsFor(ctx *page.Context, opened *fleet.Cluster, pod model.PendingPod) *Page {
	present := func(ctx *page.Context) *fleet.Cluster {
		i := slices.IndexFunc(ctx.Snapshot.Clusters, func(cluster *fleet.Cluster) bool { return cluster.Ref == opened.Ref })
		if i < 0 {
			return &fleet.Cluster{}
		}
		return ctx.Snapshot.Clusters[i]
	}
	return newLoadingPage(ctx, "Pools for "+pod.Namespace+"/"+pod.Name, loader{
		basis: func(ctx *page.Context) string { return growthBasis(present(ctx), pod) },
		prepare: func(ctx *page.Context) func() builder {
			backend, lifetime, cluster := ctx.Backend, ctx.Lifetime, present(ctx)
			return func() builder { return comparePools(lifetime, backend, cluster, pod) }
		},
	}, "POOL", "LIVE", "MAX", "CPU", "MEM", "COULD IT TAKE THE POD?")
}

func pendingOf(cluster *fleet.Cluster, like model.PendingPod) []model.PendingPod {
	return slices.DeleteFunc(slices.Clone(cluster.Pending), func(pod model.PendingPod) bool {
		return pod.Namespace != like.Namespace || pod.Workload != like.Workload
	})
}

func growthBasis(cluster *fleet.Cluster, pod model.PendingPod) string {
	basis := fmt.Sprint(len(pendingOf(cluster, pod)))
	for _, row := range cluster.Rows {
		basis += fmt.Sprint(" ", row.Name, row.Ready)
	}
	return basis
}

func comparePools(lifetime context.Context, backend page.Backend, cluster *fleet.Cluster, pod model.PendingPod) builder {
	pending := pendingOf(cluster, pod)
	switch {
	case cluster.Pending == nil:
		return saying("The cluster's pending pods cannot be read now.")
	case len(pending) == 0:
		return saying("No pod of " + pod.Workload + " is pending any more.")
	}
	growths, pods, err := backend.PoolsFor(lifetime, cluster, pending[0])
	if err != nil {
		return saying("The pools cannot be compared: " + err.Error() + ".")
	}
	usable := func(row *model.Row) model.Growth {
		if row.WhyNoMachine() != "" {
			return model.Growth{}
		}
		return growths[row.ID]
	}
	// Among equals, the pool that has run out of room is the one that was meant for the pod.
	rows := slices.SortedStableFunc(slices.Values(cluster.Rows), func(a, b *model.Row) int {
		x, y := usable(a), usable(b)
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
}

func growthEntry(ctx *page.Context, row *model.Row, growth model.Growth, pod model.PendingPod, pods int) entry {
	coming := max(row.Desired.Or(0)-len(row.Nodes), 0)
	missing := growth.Nodes - coming
	mark, verdict := styles.MarkDone, styles.Good(model.Plural(missing, "more node")+" would do")
	whyNot, isOfNewNode := strings.CutPrefix(growth.WhyNot, "on a new node: ")
	switch {
	case growth.Pods == 0 && isOfNewNode:
		mark, verdict = styles.MarkNone, styles.Dim("no, not even on a new node")
	case growth.Pods == 0:
		mark, verdict = styles.MarkNone, styles.Dim("no")
	case row.WhyNoMachine() != "":
		mark, verdict = styles.MarkError, styles.Bad("no, its new machines do not come")
	case missing <= 0:
		mark, verdict = styles.MarkRunning, styles.Accent("waiting for "+model.Plural(coming, "new node"))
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
			doc.Field("Why not", styles.Plain(whyNot))
			if growth.NodesForAll > growth.Nodes {
				others := fmt.Sprintf("wait too, and could be first; %d nodes would do for all", growth.NodesForAll)
				doc.Field("Other pods", styles.Warn(others))
			}
			doc.Field("Cannot grow", styles.Bad(row.WhyNoMachine()))
			doc.Field("Read-only", styles.Dim(ctx.WhyReadOnly(row)))
			doc.Gap()
			detail.AddHealth(doc, row)
		},
	}
	if growth.Pods > 0 && missing > 0 && ctx.WhyReadOnly(row) == "" && row.WhyNoMachine() == "" {
		e.opens = "scale by " + fmt.Sprint(missing)
		e.selection.Open = func() page.Page {
			return wizard.New(ctx, wizard.Options{Action: upgrade.ActionScale, Row: row, MoreNodes: missing})
		}
	}
	return e
}
