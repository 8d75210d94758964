package fleet

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	UnlabelledPool = "unlabelled"
	notManaged     = "it is known only from its nodes, so there is no cloud API to write to"
)

// unmanagedRows gives read-only rows to the nodes outside the cloud's pools, so
// that the rows of a cluster add up to its nodes.
func (c *clusterState) unmanagedRows(cloudRows []*model.Row, nodes []*model.Node, groups []model.AutoscalerGroup) []*model.Row {
	if c.preview != nil {
		return c.previewRows()
	}
	if c.nodes == nil {
		return c.lastUnmanagedRows()
	}
	nodesByPool := map[string][]*model.Node{}
	for _, node := range nodes {
		name := cmp.Or(node.Pool, UnlabelledPool)
		if slices.ContainsFunc(cloudRows, func(row *model.Row) bool { return row.Name == name }) {
			name += "@" + cmp.Or(node.Manager, "nodes")
		}
		nodesByPool[name] = append(nodesByPool[name], node)
	}
	var rows []*model.Row
	addRow := func(name string) *model.Row {
		row := c.unmanagedRow(name)
		setNodes(row, nodesByPool[name])
		rows = append(rows, row)
		return row
	}
	for _, name := range slices.Sorted(maps.Keys(nodesByPool)) {
		addRow(name)
	}
	for _, group := range assignGroups(rows, groups) {
		// Only the autoscaler knows of a pool that has no nodes.
		name := kube.PoolOfGroup(group.Name)
		hasRow := slices.ContainsFunc(rows, func(row *model.Row) bool { return row.Name == name })
		if group.Target == model.Known(0) && len(cloudRows) == 0 && !hasRow {
			addRow(name).Autoscaler = []model.AutoscalerGroup{group}
		}
	}
	for _, row := range rows {
		describeFromNodes(row)
	}
	return rows
}

// previewRows have a live count and nothing else, since metadata tells neither readiness nor versions.
func (c *clusterState) previewRows() []*model.Row {
	counts := map[string]int{}
	for _, node := range c.preview {
		counts[cmp.Or(node.Pool, UnlabelledPool)]++
	}
	var rows []*model.Row
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		row := c.unmanagedRow(name)
		row.Live = model.Known(counts[name])
		rows = append(rows, row)
	}
	return rows
}

func (c *clusterState) unmanagedRow(name string) *model.Row {
	pool := model.Pool{ID: model.PoolID(string(c.cluster.ID) + "/" + name), Name: name, State: model.StateReady, ReadOnly: notManaged}
	return &model.Row{Pool: pool, ReadAt: c.nodesAt}
}

// lastUnmanagedRows keeps the rows of a cluster that has stopped answering.
func (c *clusterState) lastUnmanagedRows() []*model.Row {
	if c.joined == nil || c.wrongCluster {
		return nil
	}
	var rows []*model.Row
	for _, last := range c.joined.Rows[c.joined.CloudPools:] {
		row := *last
		row.Stale, row.Nodes, row.Ready = true, nil, model.Count{}
		rows = append(rows, &row)
	}
	return rows
}

func describeFromNodes(row *model.Row) {
	for _, node := range row.Nodes {
		if row.Version == "" || (node.Version != row.Version && node.Version.Compare(row.Version) < 0) {
			row.Version = node.Version
		}
		row.Manager, row.LabelID = cmp.Or(node.Manager, model.UnknownManager), node.Group
	}
	row.Zones = zonesOf(row.Nodes)
	if len(row.Autoscaler) > 0 {
		row.Autoscaling = model.On
		row.Desired, row.Min, row.Max = model.Known(0), model.Known(0), model.Known(0)
	}
	for _, group := range row.Autoscaler {
		row.Desired, row.Min, row.Max = sum(row.Desired, group.Target), sum(row.Min, group.Min), sum(row.Max, group.Max)
		row.Groups = append(row.Groups, group.Name)
	}
}

func zonesOf(nodes []model.Node) (zones []model.Zone) {
	names := map[string]bool{}
	for _, node := range nodes {
		names[node.Zone] = true
	}
	delete(names, "")
	for _, name := range slices.Sorted(maps.Keys(names)) {
		zones = append(zones, model.Zone{Name: name})
	}
	return zones
}

func sum(a, b model.Count) model.Count {
	if !a.IsKnown() || !b.IsKnown() {
		return model.Count{}
	}
	return model.Known(a.Or(0) + b.Or(0))
}

// assignGroups gives each of the autoscaler's groups to the one row that it
// clearly is, and returns the others. An unclear one leaves the bounds unknown.
func assignGroups(rows []*model.Row, groups []model.AutoscalerGroup) (left []model.AutoscalerGroup) {
	tests := []func(*model.Row, model.AutoscalerGroup) bool{namesRow, namesItsNodes, mentionsRow}
	for _, test := range tests {
		left = nil
		settled := map[*model.Row]bool{}
		for _, row := range rows {
			settled[row] = len(row.Autoscaler) > 0 || row.Nodes[0].Manager == model.Karpenter
		}
		for _, group := range groups {
			fits := slices.DeleteFunc(slices.Clone(rows), func(row *model.Row) bool { return settled[row] || !test(row, group) })
			if len(fits) == 1 {
				fits[0].Autoscaler = append(fits[0].Autoscaler, group)
			} else {
				left = append(left, group)
			}
		}
		groups = left
	}
	return left
}

func namesRow(row *model.Row, group model.AutoscalerGroup) bool {
	return group.Name == row.Name || kube.PoolOfGroup(group.Name) == row.Name || group.Name == row.Nodes[0].Group
}

// namesItsNodes knows a group whose machines are named after it.
func namesItsNodes(row *model.Row, group model.AutoscalerGroup) bool {
	prefix, isInstanceGroup := strings.CutSuffix(path.Base(group.Name), "grp")
	return isInstanceGroup && slices.ContainsFunc(row.Nodes, func(n model.Node) bool { return strings.HasPrefix(n.Name, prefix) })
}

// mentionsRow is the weakest test, so the group must at least want nodes, as the row has some.
func mentionsRow(row *model.Row, group model.AutoscalerGroup) bool {
	words := func(name string) string { return "-" + strings.NewReplacer(".", "-", "/", "-").Replace(name) + "-" }
	machineSet := row.Nodes[0].Manager == "cluster-api" && strings.HasPrefix(row.Name, kube.PoolOfGroup(group.Name)+"-")
	return group.Target != model.Known(0) && (machineSet || strings.Contains(words(group.Name), words(row.Name)))
}
