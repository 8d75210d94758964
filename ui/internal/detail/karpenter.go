package detail

import (
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// addNodePoolSize is addSize for a NodePool, which has limits in place of bounds.
func addNodePoolSize(doc *layout.Document, row *model.Row) {
	facts := row.Karpenter
	size := fmt.Sprintf("live %s · ready %s · starting %s · drifted %s", row.Live, row.Ready, facts.Starting, facts.Drifted)
	doc.Field("Size", styles.Plain(size))
	var limits []string
	for _, limit := range facts.Limits {
		limits = append(limits, limit.String())
	}
	if limits == nil {
		limits = []string{"none"}
	}
	doc.Phrases("Limits", limits...)
	if spot, total := facts.Spot.Or(0), len(row.Machines); total > 0 {
		doc.Field("Spot", styles.Plain(fmt.Sprintf("%d of %s (%d%%)", spot, model.Plural(total, "node"), 100*spot/total)))
	}
	addUsage(doc, row)
	if len(row.Zones) > 1 {
		doc.Phrases("Zones", zoneSizes(row)...)
	}
}

// fullestLimit stands in for a NodePool's gauge.
func fullestLimit(facts *model.NodePool) styles.Text {
	if len(facts.Limits) == 0 {
		return styles.Dim("no limit")
	}
	fullest := slices.MaxFunc(facts.Limits, func(a, b model.Limit) int { return a.Percent - b.Percent })
	if fullest.Reached {
		return styles.Warn("at its limit")
	}
	return styles.Plain(fmt.Sprintf("%d%% of limit", fullest.Percent))
}
