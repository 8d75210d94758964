package detail

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/grid"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// AddGrids draws a pool's nodes in about so many lines, and with them those of the pool that it is migrating to.
func AddGrids(doc *layout.Document, ctx *page.Context, row *model.Row, height int) {
	var into *model.Row
	if row.Run != nil && row.Run.MigratesTo != "" {
		into = ctx.Row(page.PoolKey{Source: row.Source, ID: row.Run.MigratesTo})
	}
	if into == nil {
		grid.Grid{Title: "Nodes", Cells: grid.Of(row, ctx.Now)}.AddTo(doc, height)
		return
	}
	AddMigration(doc, ctx, row, into, height)
}

// AddMigration draws the two pools of a migration.
func AddMigration(doc *layout.Document, ctx *page.Context, from, into *model.Row, height int) {
	grid.Grid{Title: "From " + from.Name, Cells: grid.Of(from, ctx.Now)}.AddTo(doc, (height-1)/2)
	grid.Grid{Title: "To " + into.Name, Cells: grid.Of(into, ctx.Now)}.AddTo(doc, (height-1)/2)
}

// IsSick reports whether a node that should be working is not ready, or has a bad condition.
func IsSick(row *model.Row, node model.Node) bool {
	return (!node.Ready || node.Problems != "") && !row.Parks(node)
}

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
	doc.Gap()
	for _, line := range layout.WholeColumns(doc.Theme, rows, doc.Width) {
		doc.Line(line...)
	}
	if more := total - (len(rows) - 1); more > 0 {
		doc.Line(styles.Dim(fmt.Sprintf("and %d more", more)))
	}
}

// NotReadyFirst returns at most so many of a row's nodes, the sick ones first.
func NotReadyFirst(row *model.Row, most int) []model.Node {
	var nodes []model.Node
	for _, wantTrouble := range []bool{true, false} {
		for _, node := range row.Nodes {
			if IsSick(row, node) == wantTrouble && len(nodes) < most {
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
