package brief

import (
	"cmp"
	"strconv"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// ControlPlane is what a cluster's plan does to its control plane.
func ControlPlane(plan *upgrade.Plan) string {
	return cmp.Or(plan.Before.ChangeTo(plan.After), "stays at "+string(plan.Before.Version))
}

// Pools is a table of a cluster's pools in their order, with its headings first. It is nil if none has anything to do.
func Pools(plan *upgrade.Plan) [][]string {
	pools := Parts(plan)[1:]
	if len(pools) == 0 {
		return nil
	}
	rows := [][]string{{"POOL", "NODES", "BOUNDS", "FROZEN", "EVICTS", "VERSION"}}
	for _, pool := range pools {
		rows = append(rows, poolRow(pool))
	}
	if plan.OfCluster {
		return rows
	}
	for i, row := range rows { // the new pool of a migration is neither rolled nor drained
		rows[i] = row[:3]
	}
	return rows
}

func poolRow(plan *upgrade.Plan) []string {
	before, after := plan.Before, cmp.Or(plan.After, plan.Before)
	nodes := change(before.Desired.String(), after.Desired.String())
	if plan.Pool.Karpenter != nil {
		nodes = plan.Pool.Live.String()
	}
	frozen, evicts := "-", "?"
	if plan.During != (model.Sizes{}) {
		frozen = cmp.Or(plan.During.Disruption, bounds(plan.During))
	}
	if plan.Forecast != nil {
		evicts = strconv.Itoa(plan.Forecast.MovedPods)
	}
	version := change(cmp.Or(before.Version.Short(), "?"), cmp.Or(after.Version.Short(), "?"))
	if before.Version.Short() == after.Version.Short() {
		version = change(cmp.Or(string(before.Version), "?"), cmp.Or(string(after.Version), "?"))
	}
	return []string{plan.Pool.Name, nodes, change(bounds(before), bounds(after)), frozen, evicts, version}
}

func bounds(sizes model.Sizes) string {
	switch {
	case sizes.Disruption != "" && sizes.Max.IsKnown():
		return ".." + sizes.Max.String()
	case sizes.Disruption != "":
		return "none"
	case !sizes.Min.IsKnown():
		return "fixed"
	}
	return sizes.BoundsText()
}

func change(from, to string) string {
	if from == to {
		return from
	}
	return from + " → " + to
}

// Idle says of each pool that has nothing to do why that is.
func Idle(plan *upgrade.Plan) (reasons []string) {
	for _, pool := range plan.Pools {
		if pool.Nothing != "" {
			reasons = append(reasons, pool.Nothing+".")
		}
	}
	return reasons
}
