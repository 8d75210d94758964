package faultsim

import (
	"fmt"
	"slices"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
)

// karpenterStoryOf upgrades a cluster that has one pool of the cloud's and two of Karpenter's.
func karpenterStoryOf(seed uint64) story {
	s, d := storyOf(seed), newDice(seed, 4)
	s.cloud, s.nodePools, s.storm = oneOf(d, "eks", "aks"), []string{"apps", "jobs"}, 2*s.storm
	s.wholeCluster, s.freezeFirst, s.thaw, s.scale, s.headroom = true, false, false, false, 0
	s.pools = []sim.PoolSpec{drawPool(d, s.cloud, "workers")}
	s.odds.damage, s.odds.deletion = 0, 0 // these concern the cloud's pool, which other stories cover
	// Few aborts come by chance after the control plane has moved, and only those leave a NodePool paused.
	if s.cloud == "eks" && seed%4 == 0 {
		s.failRoll, s.abortsFailure = true, true
	}
	return s
}

func (w *world) nodePoolKey(pool *sim.Pool) record.Key {
	return record.Subject{Cloud: w.known.Cloud, Pool: model.PoolID(string(w.known.ID) + "/" + pool.Name)}.Key()
}

// addForeignBudget is a colleague who edits the list that we edit too.
func (w *world) addForeignBudget() {
	pool := oneOf(w.dice, w.Cluster.NodePools()...)
	w.happened("foreign budget")
	w.judge.foreignBudgets[pool]++
	w.World.Do(func() {
		pool.EditNodePool(sim.Foreign, func(n *sim.NodePool) { n.Budgets = append(slices.Clone(n.Budgets), sim.Budget{Nodes: "2"}) })
	})
}

// isRolling reports whether Karpenter has nodes to replace, and may.
func isRolling(pool *sim.Pool) bool {
	return pool.Allows("Drifted") && slices.ContainsFunc(pool.Machines, func(m *sim.Machine) bool {
		return m.Drifted() && m.State != model.MachineLeaving
	})
}

// judgeNodePools runs after each write of ours to a NodePool or to the control plane.
func (j *judge) judgeNodePools(x *exchange, entry sim.Entry) {
	if entry.Pool != nil {
		j.w.happened("NodePool patched")
		j.wasAllowed(x, j.w.nodePoolKey(entry.Pool))
	}
	rolling := 0
	j.w.World.Do(func() {
		for _, pool := range j.w.Cluster.NodePools() {
			if entry.Pool == nil && pool.Allows("Drifted") {
				j.breach(driftIsGuarded, "the control plane moved while NodePool %s allowed drift", pool.Name)
			}
			if !isRolling(pool) {
				continue
			}
			rolling++
			if pool.Allows("Underutilized") {
				j.breach(driftIsGuarded, "NodePool %s drifts while it can be consolidated", pool.Name)
			}
		}
	})
	if rolling > 1 {
		j.breach(driftIsGuarded, "%d NodePools were released together", rolling)
	}
}

// nodePoolsAreDone is for a command that says that the cluster is upgraded.
func (j *judge) nodePoolsAreDone(p *process) {
	j.w.World.Do(func() {
		for _, pool := range j.w.Cluster.NodePools() {
			isOld := func(m *sim.Machine) bool {
				return m.State != model.MachineLeaving && !m.Release.Version.Matches(j.w.target)
			}
			if slices.ContainsFunc(pool.Machines, isOld) || len(pool.NodePool.Annotations) > 0 {
				j.breach(exitZeroIsTrue, "%s ended as upgraded, and NodePool %s has old nodes or our budgets", p.name, pool.Name)
			}
		}
	})
}

// concludeNodePools wants every budget of others kept, and one of ours only under an open record.
func (j *judge) concludeNodePools() {
	for _, pool := range j.w.Cluster.NodePools() {
		want := append([]sim.Budget{{Nodes: "10%"}}, slices.Repeat([]sim.Budget{{Nodes: "2"}}, j.foreignBudgets[pool])...)
		others := slices.DeleteFunc(slices.Clone(pool.NodePool.Budgets), func(b sim.Budget) bool { return b.Nodes == "0" })
		if fmt.Sprint(others) != fmt.Sprint(want) {
			j.breach(5, "NodePool %s ends with the budgets %v, and not %v", pool.Name, pool.NodePool.Budgets, want)
		}
		last, hasOurs := j.records[j.w.nodePoolKey(pool)], len(others) < len(pool.NodePool.Budgets)
		if hasOurs != last.Open() || (last.Open() && last.Phase != model.PhaseFrozen) {
			j.breach(everyRunEnds, "NodePool %s ends with the budgets %v and the record %+v", pool.Name, pool.NodePool.Budgets, last)
		}
		if hasOurs {
			j.w.happened("NodePool left paused")
		}
	}
}

func TestKarpenterIsGuardedUnderFaults(t *testing.T) {
	t.Parallel()
	wanted := []string{
		"crash before a write", "crash after a write", "takeover", "foreign budget", "NodePool patched", "NodePool left paused",
	}
	play := func(t *testing.T, seed uint64) *world { return run(t, karpenterStoryOf(seed)) }
	runSeeds(t, max(*seedCount/10, 1), play, wanted)
}

// In these stories a NodePool's freeze reaches one journal only, and a colleague ends the cluster's run.
func TestAFreezeThatTheClusterNeverSawIsClosed(t *testing.T) {
	t.Parallel()
	for _, seed := range []uint64{112, 450} {
		for _, breach := range run(t, karpenterStoryOf(seed)).judge.breaches {
			t.Errorf("seed %d: %s", seed, breach)
		}
	}
}
