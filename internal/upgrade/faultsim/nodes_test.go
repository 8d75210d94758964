package faultsim

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// actionFinish is `migrate --finish --allow-shrink`.
const actionFinish upgrade.Action = "finish"

// nodeStory drains a node, replaces one, or migrates the pool.
type nodeStory struct {
	// begin starts the run, and end is the command that follows once it rests.
	begin, end upgrade.Action
}

func nodeStoryOf(seed uint64) story {
	s, d := storyOf(seed), newDice(seed, 5)
	s.wholeCluster, s.freezeFirst, s.thaw, s.scale, s.failRoll, s.noProviderID = false, false, false, false, false, false
	s.allowGrowth, s.headroom = false, 0
	s.odds.damage, s.odds.loseCopy, s.odds.deletion, s.odds.apply = 0, 0, 0, 0 // the driver meets these, in the other stories
	s.onNodes = oneOf(d,
		nodeStory{upgrade.ActionDrain, upgrade.ActionUncordon},
		nodeStory{upgrade.ActionReplace, upgrade.ActionUncordon}, nodeStory{upgrade.ActionReplace, upgrade.ActionUncordon},
		nodeStory{upgrade.ActionMigrate, upgrade.ActionRollback}, nodeStory{upgrade.ActionMigrate, actionFinish},
	)
	s.pools = s.pools[:1]
	if s.onNodes.begin == upgrade.ActionMigrate {
		young, old := drawPool(d, s.cloud, "young"), s.pools[0]
		if young.Max > 0 {
			young.Max += max(old.Max, old.Sizes[0]*len(old.Sizes)) * len(young.Sizes) // a migration into too small a pool is refused
		}
		s.pools = append(s.pools, young)
	}
	return s
}

// nextNodeAction goes by what the machine can know: its journal, or the cluster's copy.
func (w *world) nextNodeAction(from *machine) upgrade.Action {
	known := w.sharedRecord(w.subjectKey())
	if own := from.last(w.subjectKey()); known == nil || (own != nil && own.Run == known.Run && own.Seq > known.Seq) {
		known = own
	}
	switch {
	case !w.judge.records[w.subjectKey()].Open():
		return w.onNodes.begin
	case known == nil || known.Aborting:
		return upgrade.ActionResume
	case known.Phase == model.PhaseFrozen, cmp.Or(known.FailedIn, known.Phase) == model.PhaseShrink:
		return w.onNodes.end
	case w.strikes("abort", w.odds.abort):
		return upgrade.ActionAbort
	}
	return upgrade.ActionResume
}

// nodeRequest completes a request of a nodeStory.
func (w *world) nodeRequest(request upgrade.Request) upgrade.Request {
	request.Accept = append(request.Accept, model.CheckNodeDead, model.CheckNewPool, model.CheckWorkerReturns)
	switch request.Action {
	case upgrade.ActionMigrate, actionFinish:
		finishes := request.Action == actionFinish
		request.Action, request.Scale.AllowShrink = upgrade.ActionMigrate, finishes
		request.Migration = upgrade.MigrationRequest{Into: w.known.Pools[1], Finish: finishes}
	case upgrade.ActionUncordon:
		w.locked(func() { request.Nodes = slices.Clone(w.named[len(w.named)-1:]) })
		if last := w.sharedRecord(w.subjectKey()); last != nil && len(last.Nodes) > 0 {
			request.Nodes = []string{last.Nodes[0].Name}
		}
	case upgrade.ActionDrain, upgrade.ActionReplace:
		w.World.Do(func() {
			i := slices.IndexFunc(w.Pool.Machines, func(m *sim.Machine) bool { return m.State == model.MachineRunning })
			request.Nodes = []string{w.Account.Traits.Node(w.Pool.Machines[max(i, 0)]).Name}
		})
		w.locked(func() { w.named = append(w.named, request.Nodes...) })
	}
	return request
}

// judgeRemoval takes the place of rule 1 for the two writes that may shrink a pool. It reports whether e is one of them.
func (v *poolVerdict) judgeRemoval(x *exchange, e sim.Entry, pending model.Write) bool {
	if !pending.AllowShrink && pending.Kind != model.WriteRemove {
		return false
	}
	if pending.Kind != model.WriteRemove {
		if x.from.action != actionFinish || v.pool != v.w.Pool {
			v.breach(1, "%s of %s was allowed to shrink %s", e.Call, x.from.name, v.pool.Name)
		}
		v.w.happened("old pool shrunk")
		return true
	}
	v.w.happened("machine removed")
	last := v.records[v.key]
	if e.Shrank() && e.After.Desired() < last.Spares.FirstSize {
		v.breach(1, "%s took %s to %d, below its first size of %d", e.Call, v.pool.Name, e.After.Desired(), last.Spares.FirstSize)
	}
	v.w.World.Do(func() {
		m := v.pool.Machine(pending.Machine)
		if m == nil {
			return
		}
		isSpare := m.Created.After(last.Spares.After)
		if !isSpare && !slices.Contains(v.w.named, pending.Node) {
			v.breach(1, "%s removed %s, which nobody had named", e.Call, pending.Node)
		}
		if !isSpare && !m.Cordoned && m.State == model.MachineLeaving {
			v.breach(drainedFirst, "%s was removed without a drain", pending.Node)
		}
	})
	return true
}

// nodesAreAsTold compares the result of a command on nodes with the simulator.
func (j *judge) nodesAreAsTold(p *process, result upgrade.Result) {
	last := p.machine.last(j.w.subjectKey())
	if last == nil {
		return
	}
	j.w.World.Do(func() {
		for _, m := range j.w.Pool.Machines {
			name := j.w.Account.Traits.Node(m).Name
			isThere := m.State == model.MachineRunning
			saidEmpty := result.Outcome == upgrade.Outcome(record.Migrated) && last.Open() ||
				result.Outcome == upgrade.Outcome(record.Drained) && slices.Contains(last.NodeNames(record.GoalDrain), name)
			if isThere && saidEmpty && !m.Cordoned {
				j.breach(exitZeroIsTrue, "%s ended as %s, and %s is not cordoned", p.name, result.Outcome, name)
			}
			if isThere && j.w.cloud != "ibm-classic" && strings.Contains(result.Summary, "replaced node "+name) {
				j.breach(exitZeroIsTrue, "%s says that %s is removed", p.name, name)
			}
		}
	})
}

func TestNodesAreDrainedReplacedAndMigratedUnderFaults(t *testing.T) {
	t.Parallel()
	wanted := []string{
		"crash before a write", "crash after a write", "takeover", "abort", "machine removed", "old pool shrunk",
		"outcome drained", "outcome replaced", "outcome migrated",
	}
	runSeeds(t, max(*seedCount/5, 1), func(t *testing.T, seed uint64) *world { return run(t, nodeStoryOf(seed)) }, wanted)
}

func TestNodeSeedsThatOnceFailedStillPass(t *testing.T) {
	t.Parallel()
	replaySeeds(t, nodeStoryOf, map[uint64]string{
		308:  "a classic IBM worker's reload begins and ends between two answered polls",
		328:  "the cloud acknowledges a removal, and does nothing",
		538:  "GKE's autoscaler takes a node as soon as the minimum lets it",
		1787: "a rollback crashes before it has released the new pool",
	})
}
