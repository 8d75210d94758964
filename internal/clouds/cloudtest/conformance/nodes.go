package conformance

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

var singleNodes = []scenario{
	{name: "a drain holds the pool until its last node is uncordoned", test: drainHoldsThePool},
	{name: "a drain leaves a freeze that it found", test: drainLeavesAFreeze},
	{name: "a blocked drain is refused, and says how to free it", test: blockedDrain},
	{name: "a replacement loses no other node", test: replacesOneNode},
	{name: "a replacement in a pool of fixed size", test: replacesOneNode, spec: cloudtest.Spec{
		Pools: []sim.PoolSpec{{Name: "fixed", Sizes: []int{3}}},
	}},
	{name: "a dead node is replaced only if that is accepted", test: replacesADeadNode},
	{name: "a drained node is replaced, and another stays drained", test: replacesADrainedNode},
	{name: "a replacement is carried on from any write", test: replacementIsResumed},
}

var oldAndYoung = cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "old"}, {Name: "young"}}}

var migrations = []scenario{
	{name: "a migration is rolled back", spec: oldAndYoung, test: migratesAndRollsBack},
	{name: "a migration is finished", spec: oldAndYoung, test: migratesAndFinishes},
	{name: "a resumed migration holds the new pool again", spec: oldAndYoung, test: migrationHoldsAgain},
	{name: "a migration stops while a workload is down", spec: oldAndYoung, test: migrationStops},
}

func (t *trial) machines(pool *sim.Pool) (machines []*sim.Machine) {
	t.World.Do(func() { machines = slices.Clone(pool.Machines) })
	return machines
}

func (t *trial) nodeName(m *sim.Machine) (name string) {
	t.World.Do(func() { name = t.Account.Traits.Node(m).Name })
	return name
}

func (t *trial) onNodes(action upgrade.Action, machines ...*sim.Machine) error {
	return t.run(upgrade.Request{Action: action, Nodes: sim.Map(machines, t.nodeName)})
}

func (t *trial) wantErrorWith(err error, words string) {
	t.T.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.T.Fatalf("got %v, want an error with %q", err, words)
	}
}

func (t *trial) isEmpty(m *sim.Machine) (isEmpty bool) {
	t.World.Do(func() { isEmpty = m.Cordoned && m.Evicted != 0 })
	return isEmpty
}

func drainHoldsThePool(t *trial) {
	machines := t.machines(t.Pool)
	t.Must(t.onNodes(upgrade.ActionDrain, machines[0], machines[1]))
	t.World.SetDemand(t.Pool, 1)
	time.Sleep(time.Hour)
	equal(t, "lowest size", t.Truth().Lowest.Desired, t.before.Desired())
	equal(t, "both are empty", t.isEmpty(machines[0]) && t.isEmpty(machines[1]), true)
	t.Must(t.onNodes(upgrade.ActionUncordon, machines[0]))
	time.Sleep(time.Hour)
	equal(t, "size after the first", t.Truth().Desired(), t.before.Desired())
	t.World.SetDemand(t.Pool, t.before.Desired())
	t.Must(t.onNodes(upgrade.ActionUncordon, machines[1]))
	equal(t, "bounds", t.Truth().Bounds, t.before.Bounds)
	equal(t, "cordoned nodes", t.Truth().Cordoned, 0)
	t.wantHarmless()
}

func drainLeavesAFreeze(t *trial) {
	t.Must(t.freeze())
	frozen, node := t.Truth().Bounds, t.machines(t.Pool)[0]
	for _, end := range []upgrade.Action{upgrade.ActionUncordon, upgrade.ActionAbort} {
		t.Must(t.onNodes(upgrade.ActionDrain, node))
		t.Must(t.onNodes(end, node))
		equal(t, "bounds after "+string(end), t.Truth().Bounds, frozen)
		equal(t, "cordoned nodes", t.Truth().Cordoned, 0)
	}
	t.Must(t.run(upgrade.Request{Action: upgrade.ActionThaw}))
	equal(t, "bounds", t.Truth().Bounds, t.before.Bounds)
}

func blockedDrain(t *trial) {
	t.World.BlockDrains(t.Pool, true)
	node := t.machines(t.Pool)[0]
	t.wantErrorWith(t.onNodes(upgrade.ActionDrain, node), "drain-blocked")
	equal(t, "writes", t.Writes(), 0)
	stall := ""
	t.watch = func(event progress.Event) {
		if event.Kind == progress.EventStalled {
			stall = event.Message
			t.World.BlockDrains(t.Pool, false)
		}
	}
	t.Must(t.run(upgrade.Request{
		Action: upgrade.ActionDrain, Nodes: []string{t.nodeName(node)}, Accept: []model.CheckID{model.CheckDrainBlocked},
	}))
	t.WantWords(stall, "healthy pods", "edit pdb")
}

// wantReplaced checks that only gone has been lost, of the machines that there were.
func (t *trial) wantReplaced(before []*sim.Machine, gone *sim.Machine) {
	t.T.Helper()
	now, can := t.Truth(), t.Client.Capabilities(t.Read())
	for _, m := range before {
		isKept := m != gone || can.Removal == clouds.RemovalReimages
		equal(t, "node "+t.nodeName(m)+" is kept", slices.Contains(t.machines(t.Pool), m), isKept)
	}
	size := t.before.Desired()
	if can.Removal == clouds.RemovalShrinks {
		equal(t, "lowest live count", now.Lowest.Live, size)
	} else if can.SetDesired && t.before.Bounds.Set && t.before.Bounds.Max > size {
		size++
	}
	equal(t, "size", now.Desired(), size)
	equal(t, "live count", now.Live, size)
	equal(t, "lowest size", now.Lowest.Desired, t.before.Desired())
	equal(t, "other fields are as before", maps.Equal(now.Settings, t.before.Settings), true)
}

func (t *trial) wantAsBefore() {
	t.T.Helper()
	equal(t, "bounds", t.Truth().Bounds, t.before.Bounds)
	equal(t, "cordoned nodes", t.Truth().Cordoned, 0)
}

func replacesOneNode(t *trial) {
	before := t.machines(t.Pool)
	request := upgrade.Request{Action: upgrade.ActionReplace, Pool: t.Known(), Nodes: []string{t.nodeName(before[1])}}
	plan, _, err := t.execute(t.context(), request)
	t.Must(err)
	equal(t, "the size that the plan gives", plan.After.Desired, model.Known(t.Truth().Desired()))
	t.wantReplaced(before, before[1])
	t.wantAsBefore()
}

func replacesADeadNode(t *trial) {
	before := t.machines(t.Pool)
	t.World.SetReady(t.Pool, 1, false)
	t.wantErrorWith(t.onNodes(upgrade.ActionReplace, before[1]), "--accept node-dead")
	equal(t, "writes", t.Writes(), 0)
	t.Must(t.run(upgrade.Request{
		Action: upgrade.ActionReplace, Nodes: []string{t.nodeName(before[1])}, Accept: []model.CheckID{model.CheckNodeDead},
	}))
	t.wantReplaced(before, before[1])
	t.wantAsBefore()
}

func replacesADrainedNode(t *trial) {
	before := t.machines(t.Pool)
	t.Must(t.onNodes(upgrade.ActionDrain, before[0], before[1]))
	t.Must(t.onNodes(upgrade.ActionReplace, before[1]))
	equal(t, "cordoned nodes", t.Truth().Cordoned, 1)
	t.Must(t.onNodes(upgrade.ActionUncordon, before[0]))
	t.wantReplaced(before, before[1])
	t.wantAsBefore()
}

// inPieces interrupts a run at each of its writes, and resumes it on a machine that has no journal.
func (t *trial) inPieces(request upgrade.Request) {
	request.Pool = t.Known()
	for range 50 {
		ctx, interrupt := context.WithCancel(t.context())
		t.watch = func(event progress.Event) {
			if event.Kind == progress.EventWrite {
				interrupt()
			}
		}
		plan, err := t.engine().Plan(ctx, request)
		t.Must(err)
		result, err := t.engine().Start(ctx, plan, upgrade.Approval{Confirmed: true}, t.watch).Wait()
		interrupt()
		if result.Outcome != upgrade.OutcomeInterrupted {
			t.watch = nil
			t.Must(err)
			return
		}
		request, t.journal = upgrade.Request{Action: upgrade.ActionResume, Pool: request.Pool}, store.NewDisk(t.T.TempDir())
	}
	t.T.Fatal("the run does not come to an end")
}

func replacementIsResumed(t *trial) {
	before := t.machines(t.Pool)
	t.inPieces(upgrade.Request{Action: upgrade.ActionReplace, Nodes: []string{t.nodeName(before[2])}})
	t.wantReplaced(before, before[2])
	t.wantAsBefore()
}

func (t *trial) migration() upgrade.Request {
	pools, err := t.Client.Pools(t.context())
	t.Must(err)
	return upgrade.Request{Action: upgrade.ActionMigrate, Migration: upgrade.MigrationRequest{Into: pools[1], Batch: 2}}
}

func (t *trial) wantMigrated() {
	t.T.Helper()
	t.World.SetDemand(t.Pool, 0)
	time.Sleep(time.Hour)
	equal(t, "the old pool's size", t.Truth().Desired(), t.before.Desired())
	equal(t, "every old node is empty", !slices.Contains(sim.Map(t.machines(t.Pool), t.isEmpty), false), true)
	equal(t, "the new pool's bounds", t.World.Snapshot(t.Cluster.Pools[1]).Bounds, t.before.Bounds)
	t.wantHarmless()
}

func migratesAndRollsBack(t *trial) {
	t.inPieces(t.migration())
	t.wantMigrated()
	t.World.SetDemand(t.Pool, t.before.Desired())
	t.Must(t.run(upgrade.Request{Action: upgrade.ActionRollback}))
	t.wantAsBefore()
	t.wantHarmless()
}

func migratesAndFinishes(t *trial) {
	request := t.migration()
	t.Must(t.run(request))
	t.wantMigrated()
	request.Migration.Finish = true
	t.wantErrorWith(t.run(request), "--allow-shrink")
	request.Scale.AllowShrink = true
	t.World.Do(func() { t.Cluster.Pools[1].CrashingPods = 1 })
	t.wantErrorWith(t.run(request), "worse than before the migration")
	t.World.Do(func() { t.Cluster.Pools[1].CrashingPods = 0 })
	t.Must(t.run(request))
	time.Sleep(time.Hour)
	equal(t, "at most one node is left", t.Truth().Desired() <= 1, true)
	equal(t, "the new pool's size", t.World.Snapshot(t.Cluster.Pools[1]).Lowest.Desired, t.before.Desired())
}

func migrationHoldsAgain(t *trial) {
	request, young := t.migration(), t.Cluster.Pools[1]
	request.Pool = t.Known()
	ctx, interrupt := context.WithCancel(t.context())
	defer interrupt()
	t.watch = func(event progress.Event) {
		if event.Phase == model.PhaseDrain {
			interrupt()
		}
	}
	_, result, _ := t.execute(ctx, request)
	equal(t, "outcome", result.Outcome, upgrade.OutcomeInterrupted)
	t.watch = nil
	held := t.World.Snapshot(young).Bounds
	thaw := upgrade.Request{Action: upgrade.ActionThaw, Pool: request.Migration.Into}
	_, _, err := t.execute(t.context(), thaw)
	t.wantErrorWith(err, "a migration from old")
	thaw.Accept = []model.CheckID{model.CheckPoolFrozen}
	_, _, err = t.execute(t.context(), thaw)
	t.Must(err)
	t.watch = func(event progress.Event) {
		if event.Phase == model.PhaseSettle {
			equal(t, "the new pool's bounds during the drains", t.World.Snapshot(young).Bounds, held)
		}
	}
	t.Must(t.run(upgrade.Request{Action: upgrade.ActionResume}))
}

func migrationStops(t *trial) {
	t.watch = func(event progress.Event) {
		if event.Phase == model.PhaseDrain {
			t.World.Do(func() { t.Pool.CrashingPods = 1 })
		}
	}
	t.wantErrorWith(t.run(t.migration()), "no other node is drained")
	equal(t, "empty nodes", len(slices.DeleteFunc(sim.Map(t.machines(t.Pool), t.isEmpty), func(isEmpty bool) bool { return !isEmpty })), 2)
	t.Must(t.run(upgrade.Request{Action: upgrade.ActionRollback}))
	t.wantAsBefore()
	equal(t, "the new pool's bounds", t.World.Snapshot(t.Cluster.Pools[1]).Bounds, t.before.Bounds)
}

func (t *trial) onAppsNode(action upgrade.Action, m *sim.Machine) error {
	_, _, err := t.execute(t.context(), upgrade.Request{Action: action, Pool: t.apps(), Nodes: []string{t.nodeName(m)}})
	return err
}

func nodePoolDrain(t *trial) {
	node := t.machines(t.Cluster.Pool("apps"))[0]
	t.Must(t.onAppsNode(upgrade.ActionDrain, node))
	equal(t, "budgets", t.budgets("apps"), "10%[] 0[Empty Underutilized] annotations: 1")
	equal(t, "it is empty", t.isEmpty(node), true)
	t.Must(t.onAppsNode(upgrade.ActionUncordon, node))
	equal(t, "budgets", t.budgets("apps"), untouched)
	equal(t, "cordoned nodes", t.truthOf("apps").Cordoned, 0)
}

func nodePoolReplacement(t *trial) {
	apps := t.Cluster.Pool("apps")
	before := t.machines(apps)
	t.Must(t.onAppsNode(upgrade.ActionReplace, before[1]))
	for i, m := range before {
		equal(t, "node "+t.nodeName(m)+" is kept", slices.Contains(t.machines(apps), m), i != 1)
	}
	equal(t, "budgets", t.budgets("apps"), untouched)
}

func nodePoolMigration(t *trial) {
	pools, err := t.Client.Pools(t.context())
	t.Must(err)
	_, _, err = t.execute(t.context(), upgrade.Request{
		Action: upgrade.ActionMigrate, Pool: t.apps(), Migration: upgrade.MigrationRequest{Into: pools[0]},
	})
	t.Must(err)
	equal(t, "node limit", t.apps().Max, model.Known(0))
	equal(t, "cordoned nodes", t.truthOf("apps").Cordoned, 3)
	t.Must(t.onApps(upgrade.ActionRollback, upgrade.ScaleRequest{}))
	equal(t, "node limit after the rollback", t.apps().Max.IsKnown(), false)
	equal(t, "cordoned nodes after the rollback", t.truthOf("apps").Cordoned, 0)
	equal(t, "budgets", t.budgets("apps"), untouched)
}
