package detail

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

const (
	wideGauge = 21
	// gaugeLegendFrom is the width from which the gauge's marks are explained beside it.
	gaugeLegendFrom = 64
	// gridFrom is how many spare lines a narrow pane needs to draw the nodes, and not list them.
	gridFrom = 16
)

// AddSummary adds a pool's health, sizes, findings, pending pods and nodes, for a pane of so many lines.
func AddSummary(doc *layout.Document, ctx *page.Context, row *model.Row, height int) {
	if doc.IsWide() && len(row.Nodes) > 0 {
		left, right := doc.Columns()
		AddHealth(left, row)
		addBody(left, ctx, row)
		AddGrids(right, ctx, row, height)
		doc.Join(left, right)
		return
	}
	AddHealth(doc, row)
	addBody(doc, ctx, row)
	if len(row.Nodes) > 0 && height-doc.Len() >= gridFrom {
		AddGrids(doc, ctx, row, height-doc.Len()-1)
	} else {
		AddNodes(doc, ctx, row, height)
	}
}

func addBody(doc *layout.Document, ctx *page.Context, row *model.Row) {
	doc.Gap()
	addSize(doc, row)
	addFacts(doc, ctx, row)
	for i, finding := range row.Findings {
		if i == 0 {
			doc.Heading("Findings", "what the next apply would do")
		} else {
			doc.Gap()
		}
		AddFinding(doc, finding)
	}
	addPending(doc, ctx, row)
}

// AddHealth adds each of a pool's reasons in full.
func AddHealth(doc *layout.Document, row *model.Row) {
	for _, health := range row.Health {
		message := words.AdviceFor(row.Ref, health.Message)
		if health.Severity == model.SeverityInfo {
			doc.Item(styles.Dim("·"), styles.Dim(message))
		} else {
			doc.Item(styles.HealthMark(health), styles.Plain(message))
		}
	}
	switch {
	case len(row.Health) > 0:
		return
	case row.State == model.StateStopped:
		doc.Item(styles.Dim("·"), styles.Dim("the pool is stopped"))
	case row.Ready.IsKnown():
		doc.Item(styles.MarkDone, styles.Plain(fmt.Sprintf("%s of %s nodes ready, and nothing to report", row.Ready, row.Live)))
	default:
		doc.Item(styles.Dim("?"), styles.Dim("its cluster has not answered yet, so readiness is unknown"))
	}
}

func addSize(doc *layout.Document, row *model.Row) {
	if row.Karpenter != nil {
		addNodePoolSize(doc, row)
		return
	}
	doc.Field("Size", styles.Plain(fmt.Sprintf("desired %s · live %s · ready %s", row.Desired, row.Live, row.Ready)))
	bounds := GaugeWithBounds(row, wideGauge)
	switch {
	case row.Autoscaling == model.Off:
		bounds = layout.Texts(styles.Plain("none: autoscaling is off"))
	case bounds == nil:
		bounds = layout.Texts(styles.Plain(fmt.Sprintf("min %s · max %s", row.Min, row.Max)))
	case doc.Width >= gaugeLegendFrom:
		bounds = append(bounds, styles.Dim("   ● live  ○ desired"))
	}
	doc.Line(append(layout.Texts(doc.Label("Bounds")), bounds...)...)
	addUsage(doc, row)
	if len(row.Trend) > 1 && slices.Min(row.Trend) < slices.Max(row.Trend) {
		spread := fmt.Sprintf("  %d..%d over %d polls", slices.Min(row.Trend), slices.Max(row.Trend), len(row.Trend))
		doc.Line(doc.Label("Trend"), Sparkline(row, doc.Width/4), styles.Dim(spread))
	}
	if len(row.Zones) > 1 {
		doc.Phrases("Zones", zoneSizes(row)...)
	}
}

func addFacts(doc *layout.Document, ctx *page.Context, row *model.Row) {
	controlPlane := "control plane " + cmp.Or(string(row.Cluster.Version), "?")
	doc.Phrases("Version", cmp.Or(string(row.Version), "?"), controlPlane, words.Labelled("image ", row.Image))
	doc.Phrases("Cloud", string(row.Cloud), row.Cluster.Project, row.Cluster.Region, row.MachineType, row.StateDetail)
	if row.Declared() {
		label := doc.Label("Terraform")
		doc.Line(label, doc.Theme.Tail(styles.Plain(row.DeclaredAt.String()), doc.Width-doc.Theme.Width(label)))
	} else if ctx.Snapshot.TerraformKnown {
		doc.Field("Terraform", styles.Dim("not checked: no known directory declares this pool"))
	}
	if run := row.Run; run != nil && run.Damaged == "" {
		original := "originally a fixed size"
		if run.Saved.Set {
			original = "original bounds " + run.Saved.String()
		}
		began := fmt.Sprintf("begun by %s %s ago", run.Operator, ctx.Age(run.Since))
		holds := words.Join(fmt.Sprint("hold ", run.Size), original)
		if row.Karpenter != nil {
			holds = row.Karpenter.Blocks.String()
		}
		doc.Phrases("Freeze", began, holds)
	}
	doc.Field("GitOps", styles.Plain(row.GitOps.Tool))
	doc.Field("Read-only", styles.Dim(row.ReadOnly))
}

// zoneSizes gives each zone's desired size, or its nodes where the cloud does not tell that.
func zoneSizes(row *model.Row) []string {
	nodes := map[string]int{}
	for _, node := range row.Nodes {
		if !row.Parks(node) {
			nodes[node.Zone]++
		}
	}
	zones := make([]string, len(row.Zones))
	for i, zone := range row.Zones {
		zones[i] = zone.Name
		if zone.Desired.IsKnown() {
			zones[i] += ": " + zone.Desired.String()
		} else if nodes[zone.Name] > 0 {
			zones[i] += fmt.Sprintf(": %d live", nodes[zone.Name])
		}
	}
	return zones
}

func addPending(doc *layout.Document, ctx *page.Context, row *model.Row) {
	if len(row.Pending) == 0 {
		return
	}
	doc.Heading("Pending pods", fmt.Sprintf("%d that could run here", len(row.Pending)))
	for _, pod := range row.Pending[:min(len(row.Pending), podsListed)] {
		doc.Line(styles.Plain(pod.Namespace+"/"+pod.Name), styles.Dim("  "+ctx.Age(pod.Since)+"  "+pod.Scheduler))
	}
}

func addAutoscaler(doc *layout.Document, ctx *page.Context, row *model.Row) {
	if row.Karpenter != nil {
		return
	}
	doc.Heading("Autoscaler", "")
	for _, group := range row.Autoscaler {
		target := fmt.Sprintf("target %s in %s..%s", group.Target, group.Min, group.Max)
		up, down := words.Labelled("scale-up ", group.ScaleUp), words.Labelled("scale-down ", group.ScaleDown)
		doc.Wrap(styles.Dim(group.Name))
		doc.Wrap(styles.Plain(words.Join(group.Health, target, up, down, group.Backoff)))
	}
	if len(row.Autoscaler) > 0 {
		return
	}
	cluster := ctx.Snapshot.ClusterOf(row)
	switch {
	case cluster == nil || !cluster.Answered:
		doc.Wrap(styles.Dim("Its status cannot be read while the cluster does not answer."))
	case cluster.Autoscaler != nil && cluster.Autoscaler.Stale(ctx.Now):
		doc.Wrap(styles.Warn("Its status is " + ctx.Age(cluster.Autoscaler.Updated) + " old, so it is not shown; it may have stopped."))
	default:
		doc.Wrap(styles.Dim("No status was found for this pool; a managed autoscaler may publish none."))
	}
}
