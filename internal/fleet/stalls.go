package fleet

import (
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// drainingByPool returns, pool by pool, the nodes that a roll or a shrink is trying to empty.
// Where poolguard replaces the nodes itself, only the run's record tells of the roll.
func (f *Fleet) drainingByPool(c *clusterState, read extras) (byPool [][]model.Node) {
	f.mu.Lock()
	defer f.mu.Unlock()
	pools := slices.Concat(c.cloudPools(), read.nodePools)
	// The last is for the nodes of no known pool, which the autoscaler can remove as well.
	members, ofPool := model.MembersOf(pools), make([][]*model.Node, len(pools)+1)
	for _, node := range c.nodes {
		if !node.Cordoned && !node.Leaving && node.Manager != model.Karpenter {
			continue
		}
		i, isMember := members.Of(*node)
		if !isMember {
			i = len(pools)
		}
		ofPool[i] = append(ofPool[i], node)
	}
	for i, pool := range append(pools, model.Pool{}) {
		if len(ofPool[i]) == 0 {
			continue
		}
		pool.Cloud, pool.Cluster = c.cloud, c.cluster
		row := model.Row{Pool: pool}
		if pool.ID != "" {
			row.Run = f.local.runOf(record.SubjectOf(pool), read.records)
		}
		slices.SortFunc(ofPool[i], byName)
		if draining := pool.Draining(copiesOf(ofPool[i]), row.Rolling()); len(draining) > 0 {
			byPool = append(byPool, draining)
		}
	}
	return byPool
}

// footprint changes whenever a roll or a shrink moves.
type footprint struct {
	nodes, ready, cordoned, leaving int
	machines, running               int
	newest                          time.Time
}

// footprintOf reports false if nothing is under way, or nothing can be seen.
func footprintOf(row *model.Row) (footprint, bool) {
	taken := footprint{nodes: len(row.Nodes), ready: row.Ready.Or(0), machines: len(row.Machines)}
	for _, node := range row.Nodes {
		if node.Cordoned {
			taken.cordoned++
		}
		if node.Leaving {
			taken.leaving++
		}
		if node.Created.After(taken.newest) {
			taken.newest = node.Created
		}
	}
	for _, machine := range row.Machines {
		if machine.State == model.MachineRunning {
			taken.running++
		}
		if machine.State == model.MachineLeaving {
			taken.leaving++
		}
	}
	canSee := !row.Stale && (row.Nodes != nil || row.Machines != nil)
	return taken, canSee && (row.Rolling() || taken.leaving > 0)
}

// noteStillness keeps the time since which a roll or a shrink has not moved.
func (m *poolMemory) noteStillness(row *model.Row, now time.Time) {
	taken, isUnderWay := footprintOf(row)
	switch {
	case !isUnderWay:
		m.stillSince = time.Time{}
	case taken != m.footprint || m.stillSince.IsZero():
		m.stillSince = now
	}
	m.footprint, row.StillSince = taken, m.stillSince
}
