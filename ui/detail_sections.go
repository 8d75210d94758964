package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

func (s *scene) addHealth(page *sheet, row *model.Row) {
	for _, health := range row.Health {
		mark, text := markOf(health.Severity), span{health.Message, plain}
		if health.Severity == model.SeverityInfo {
			mark, text.tone = span{"·", dim}, dim
		}
		page.wrap(text, mark, blank(1))
	}
	switch {
	case len(row.Health) > 0:
	case row.Ready.IsKnown():
		page.wrap(spanf(plain, "%s of %s nodes ready, and nothing to report", row.Ready, row.Live), span{"✓ ", good})
	default:
		page.wrap(span{"its cluster has not answered yet, so readiness is unknown", dim}, span{"? ", dim})
	}
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func (s *scene) addFacts(page *sheet, row *model.Row) {
	page.gap()
	page.field("Size", spanf(plain, "desired %s · min %s · max %s · live %s · ready %s", row.Desired, row.BoundText(row.Min), row.BoundText(row.Max), row.Live, row.Ready))
	if bar := gaugeWithBounds(row, 21); bar != nil {
		page.add(slices.Concat([]span{blank(labelWidth)}, bar, []span{{"   ● live  ○ desired", dim}})...)
	}
	if len(row.Trend) > 1 {
		low, high := slices.Min(row.Trend), slices.Max(row.Trend)
		spread := fmt.Sprintf("between %d and %d", low, high)
		if low == high {
			spread = fmt.Sprint("steady at ", low)
		}
		page.add(s.left(span{"Trend", dim}, labelWidth), sparkline(row, 40), spanf(dim, "  %s for %d polls", spread, len(row.Trend)))
	}
	if len(row.Zones) > 1 {
		page.field("Zones", span{zonesText(row), plain})
	}
	page.field("Version", span{joined(cmp.Or(string(row.Version), "?"), "control plane "+cmp.Or(string(row.Cluster.Version), "?"), labelled("image ", row.Image)), plain})
	page.field("Cloud", span{joined(string(row.Cloud), row.Cluster.Project, row.Cluster.Region, row.MachineType, row.StateDetail), plain})
	if row.Declared() {
		page.field("Terraform", span{s.tail(row.DeclaredAt.String(), page.width-labelWidth-2), plain})
	} else {
		page.field("Terraform", span{"not checked: no known directory declares this pool", dim})
	}
	if hold := row.Run; hold != nil && hold.Damaged == "" {
		page.field("Record", spanf(plain, "%s, %s ago · phase %s · hold %d · original bounds %s", hold.Operator, model.Age(s.now.Sub(hold.Since)), hold.Phase, hold.Size, hold.Saved))
	}
	if row.ReadOnly != "" {
		page.field("Read-only", span{row.ReadOnly, dim})
	}
}

// zonesText gives each zone's desired size, or its nodes where the cloud does not tell that.
func zonesText(row *model.Row) string {
	nodes := map[string]int{}
	for _, node := range row.Nodes {
		nodes[node.Zone]++
	}
	zones := make([]string, len(row.Zones))
	for i, zone := range row.Zones {
		if zones[i] = zone.Name; zone.Desired.IsKnown() {
			zones[i] += ": " + zone.Desired.String()
		} else if nodes[zone.Name] > 0 {
			zones[i] += fmt.Sprintf(": %d live", nodes[zone.Name])
		}
	}
	return joined(zones...)
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}

func (s *scene) addFindings(page *sheet, row *model.Row) {
	for i, finding := range row.Findings {
		if i == 0 {
			page.heading("Findings")
		} else {
			page.gap()
		}
		addFinding(page, finding)
	}
}

func (s *scene) addPending(page *sheet, row *model.Row) {
	if len(row.Pending) == 0 {
		return
	}
	page.heading("Pending pods", spanf(dim, "  %d in the cluster that could run here", len(row.Pending)))
	for _, pod := range row.Pending[:min(len(row.Pending), podsListed)] {
		page.add(span{pod.Namespace + "/" + pod.Name, plain}, spanf(dim, "  %s  %s", model.Age(s.now.Sub(pod.Since)), pod.Scheduler))
	}
}

// addNodes lists at most so many lines, the nodes that are not ready first.
func (s *scene) addNodes(page *sheet, row *model.Row, most int) {
	const frame = 4
	if most <= frame || (len(row.Nodes) == 0 && len(row.Machines) == 0) {
		return
	}
	rows, total := [][]span{header("NODE", "STATUS", "VERSION", "AGE", "ZONE")}, len(row.Nodes)
	for _, ready := range []bool{false, true} {
		for _, node := range row.Nodes {
			if node.Ready == ready && len(rows) <= most-frame {
				rows = append(rows, []span{{node.Name, plain}, nodeStatus(node), {node.Version.Short(), plain}, {model.Age(s.now.Sub(node.Created)), dim}, {node.Zone, dim}})
			}
		}
	}
	if row.Nodes == nil {
		total = len(row.Machines)
		for _, machine := range row.Machines[:min(total, most-frame)] {
			rows = append(rows, []span{{cmp.Or(machine.Name, machine.ID), plain}, {string(machine.State) + ", ready ?", dim}, {cmp.Or(machine.Version.Short(), "?"), plain}, {"?", dim}, {machine.Zone, dim}})
		}
	}
	page.heading("Nodes", spanf(dim, "  %d", total))
	page.table(rows)
	if more := total - (len(rows) - 1); more > 0 {
		page.add(spanf(dim, "and %d more", more))
	}
}

func nodeStatus(node model.Node) span {
	going := ""
	if node.Leaving {
		going = ", leaving"
	} else if node.Cordoned {
		going = ", cordoned"
	}
	switch {
	case !node.Ready:
		return span{"NotReady" + going, bad}
	case going != "":
		return span{"Ready" + going, warn}
	}
	return span{"Ready", good}
}

func (s *scene) addAutoscaler(page *sheet, row *model.Row) {
	page.heading("Autoscaler")
	for _, group := range row.Autoscaler {
		page.wrap(span{group.Name, dim})
		page.wrap(span{joined(group.Health, fmt.Sprintf("target %s in %s..%s", group.Target, group.Min, group.Max),
			labelled("scale-up ", group.ScaleUp), labelled("scale-down ", group.ScaleDown), group.Backoff), plain})
	}
	cluster := s.snapshot.ClusterOf(row)
	switch {
	case len(row.Autoscaler) > 0:
	case cluster == nil || !cluster.Answered:
		page.wrap(span{"Its status cannot be read while the cluster does not answer.", dim})
	case cluster.Autoscaler != nil && cluster.Autoscaler.Stale(s.now):
		page.wrap(spanf(warn, "Its status is %s old, so it is not shown; the autoscaler may have stopped.", model.Age(s.now.Sub(cluster.Autoscaler.Updated))))
	default:
		page.wrap(span{"No status was found for this pool; a managed autoscaler may publish none.", dim})
	}
}
