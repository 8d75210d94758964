package fleet

import (
	"cmp"

	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/model"
)

// nodePoolRows returns a row for each of Karpenter's NodePools, and those of the nodes that belong to none.
func (c *clusterState) nodePoolRows(nodes []*model.Node) (rows []*model.Row, others []*model.Node) {
	if c.nodes == nil || len(c.extras.nodePools) == 0 {
		return nil, nodes
	}
	for _, pool := range c.extras.nodePools {
		pool.ReadOnly = cmp.Or(c.whyUnproven(), pool.ReadOnly)
		rows = append(rows, &model.Row{Pool: pool, ReadAt: c.nodesAt})
	}
	others = assignNodes(rows, model.MembersOf(c.extras.nodePools), nodes)
	for _, row := range rows {
		row.Zones = zonesOf(row.Nodes)
	}
	return rows, others
}

// whyUnproven says why the NodePools that were listed may be another cluster's, or returns "".
func (c *clusterState) whyUnproven() string {
	if c.verified || len(c.extras.nodePools) == 0 || !c.client.MayLeadElsewhere {
		return ""
	}
	return karpenter.WhyUnproven(c.client)
}
