package fleet

import (
	"maps"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

// nodePoolRows returns a row for each of Karpenter's NodePools, and those of the nodes that belong to none.
func (c *clusterState) nodePoolRows(nodes []model.Node) (rows []*model.Row, others []model.Node) {
	if c.nodes == nil || len(c.extras.nodePools) == 0 {
		return nil, nodes
	}
	for _, pool := range c.extras.nodePools {
		rows = append(rows, &model.Row{Pool: pool, ReadAt: c.nodesAt})
	}
	members := model.MembersOf(c.extras.nodePools)
	for _, node := range nodes {
		i, isMember := members.Of(node)
		if !isMember {
			others = append(others, node)
			continue
		}
		rows[i].Nodes = append(rows[i].Nodes, node)
	}
	for _, row := range rows {
		countNodes(row)
		row.Zones = zonesOf(row.Nodes)
	}
	return rows, others
}

// nodesOf returns a pool's nodes, in the order of their names.
func (f *Fleet) nodesOf(c *clusterState, pool model.Pool) []model.Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return pool.NodesOf(slices.SortedFunc(maps.Values(c.nodes), byName))
}
