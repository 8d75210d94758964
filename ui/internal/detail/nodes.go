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

// zoneColumnFrom is the width from which a node's zone fits beside its name.
const zoneColumnFrom = 64

// AddNodes lists at most so many nodes, or the cloud's machines if the cluster cannot be read.
func AddNodes(doc *layout.Document, ctx *page.Context, row *model.Row, most int) {
	rows, total := [][]styles.Text{layout.Header("NODE", "STATUS", "VERSION", "AGE", "ZONE")}, len(row.Nodes)
	for _, node := range notReadyFirst(row, most) {
		version, age := styles.Plain(words.Version(node.Version)), styles.Dim(ctx.Age(node.Created))
		name := styles.Plain(words.NodeName(node.Name, doc.Width/2))
		rows = append(rows, layout.Texts(name, nodeStatus(row, node), version, age, styles.Dim(node.Zone)))
	}
	if row.Nodes == nil {
		total = len(row.Machines)
		for _, machine := range row.Machines[:min(total, most)] {
			name, status := styles.Plain(cmp.Or(machine.Name, machine.ID)), styles.Dim(string(machine.State)+", ready ?")
			version := styles.Plain(words.Version(machine.Version))
			rows = append(rows, layout.Texts(name, status, version, styles.Dim("?"), styles.Dim(machine.Zone)))
		}
	}
	if total == 0 {
		return
	}
	if doc.Width < zoneColumnFrom {
		for i := range rows {
			rows[i] = rows[i][:len(rows[i])-1]
		}
	}
	doc.Heading("Nodes", fmt.Sprint(total))
	doc.Table(rows)
	if more := total - (len(rows) - 1); more > 0 {
		doc.Line(styles.Dim(fmt.Sprintf("and %d more", more)))
	}
}

func notReadyFirst(row *model.Row, most int) []model.Node {
	var nodes []model.Node
	for _, wantTrouble := range []bool{true, false} {
		for _, node := range row.Nodes {
			inTrouble := !node.Ready && !row.Parks(node)
			if inTrouble == wantTrouble && len(nodes) < most {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

func nodeStatus(row *model.Row, node model.Node) styles.Text {
	going := ""
	if node.Leaving {
		going = ", leaving"
	} else if node.Cordoned {
		going = ", cordoned"
	}
	switch {
	case row.Parks(node):
		return styles.Dim("parked")
	case !node.Ready:
		return styles.Bad("NotReady" + going)
	case going != "":
		return styles.Warn("Ready" + going)
	}
	return styles.Good("Ready")
}
