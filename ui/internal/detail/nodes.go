package detail

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// From these widths on, a node's age and its zone fit beside the rest.
const (
	ageColumnFrom  = 60
	zoneColumnFrom = 74
)

// AddNodes lists at most so many nodes, or the cloud's machines if the cluster cannot be read.
func AddNodes(doc *layout.Document, ctx *page.Context, row *model.Row, most int) {
	rows, total := [][]styles.Text{layout.Header("NODE", "STATUS", "CPU", "MEM", "VERSION", "AGE", "ZONE")}, len(row.Nodes)
	for _, node := range NotReadyFirst(row, most) {
		version, age := styles.Plain(words.Version(node.Version)), styles.Dim(ctx.Age(node.Created))
		name := styles.Plain(words.NodeName(node.Name, doc.Width/2))
		cpu, memory := Percent(row, node.Usage.CPU()), Percent(row, node.Usage.Memory())
		rows = append(rows, layout.Texts(name, NodeStatus(row, node), cpu, memory, version, age, styles.Dim(node.Zone)))
	}
	if row.Nodes == nil {
		total = len(row.Machines)
		for _, machine := range row.Machines[:min(total, most)] {
			name, status := styles.Plain(cmp.Or(machine.Name, machine.ID)), styles.Dim(string(machine.State)+", ready ?")
			version, unknown := styles.Plain(words.Version(machine.Version)), styles.Dim("?")
			rows = append(rows, layout.Texts(name, status, unknown, unknown, version, unknown, styles.Dim(machine.Zone)))
		}
	}
	if total == 0 {
		return
	}
	for _, from := range []int{zoneColumnFrom, ageColumnFrom} {
		for i := range rows {
			if doc.Width < from {
				rows[i] = rows[i][:len(rows[i])-1]
			}
		}
	}
	doc.Heading("Nodes", fmt.Sprint(total))
	doc.Table(rows)
	if more := total - (len(rows) - 1); more > 0 {
		doc.Line(styles.Dim(fmt.Sprintf("and %d more", more)))
	}
}

// NotReadyFirst returns at most so many of a row's nodes, the sick ones first.
func NotReadyFirst(row *model.Row, most int) []model.Node {
	var nodes []model.Node
	for _, wantTrouble := range []bool{true, false} {
		for _, node := range row.Nodes {
			inTrouble := (!node.Ready || node.Problems != "") && !row.Parks(node)
			if inTrouble == wantTrouble && len(nodes) < most {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

// NodeStatus is a node's readiness, its problems, and whether it is on its way out.
func NodeStatus(row *model.Row, node model.Node) styles.Text {
	status := row.NodeStatus(node)
	switch {
	case row.Parks(node):
		return styles.Dim(status)
	case !node.Ready:
		return styles.Bad(status)
	case node.Problems != "" || node.Leaving || node.Cordoned:
		return styles.Warn(status)
	}
	return styles.Good(status)
}
