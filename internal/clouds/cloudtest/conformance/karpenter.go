package conformance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// RunKarpenter runs the scenarios of NodePools, in a cluster of one of cloudtest.Clouds.
// They are apart from the others, which are about a desired size and bounds.
func RunKarpenter(t *testing.T, cloud string) {
	spec := cloudtest.Spec{UpToDate: true, NodePools: []string{"apps", "batch"}}
	var scenarios []scenario
	for _, s := range nodePoolScenarios {
		scenarios = append(scenarios, scenario{name: s.name, spec: spec, test: s.test})
	}
	runScenarios(t, cloud, nil, scenarios)
}

var nodePoolScenarios = []scenario{
	{name: "a listing agrees with the truth", test: nodePoolsAreTrue},
	{name: "a freeze stops consolidation, and a thaw keeps every other budget", test: nodePoolFreeze},
	{name: "a thaw keeps an equal budget once ours is gone", test: equalBudgetIsKept},
	{name: "scale sets only the node limit", test: nodeLimit},
	{name: "a limit is raised, and never lowered, beside an open run", test: limitBesideRun},
	{name: "budgets without a record may be a colleague's", test: strayBudgets},
	{name: "read-only mode sends no patch", test: nodePoolReadOnly},
	{name: "a cluster's upgrade pauses drift, and releases one NodePool at a time", test: clusterWithNodePools},
	{name: "a cluster may have only NodePools", test: onlyNodePools},
	{name: "a built-in NodePool is named and watched", test: builtInNodePool},
	{name: "a login that may not patch keeps the control plane where it is", test: mayNotPatch},
	{name: "a pause that GitOps undoes keeps the control plane where it is", test: pauseUndone},
	{name: "an abort leaves drift paused", test: nodePoolAborted},
	{name: "a run that cannot reach its paused NodePools is not a success", test: pausedAndUnreachable},
	{name: "an abort that cannot reach the paused NodePools says so", test: abortedAndUnreachable},
	{name: "NodePools that vanish from the list are not taken for none", test: nodePoolsVanish},
	{name: "a 404 for the NodeClaims is not a deleted NodePool", test: claimsNotFound},
	{name: "nothing is patched while the Nodes cannot be read", test: nodesNotFound},
	{name: "a run ends once its cluster is deleted", test: nodePoolsClusterDeleted},
	{name: "a pinned image is not a success", test: pinnedImage},
	{name: "a blocked drain is diagnosed", test: nodePoolStalls},
	{name: "a drain blocks consolidation until the uncordon", test: nodePoolDrain},
	{name: "a replacement deletes one NodeClaim", test: nodePoolReplacement},
	{name: "a migration keeps Karpenter from adding nodes, until its rollback", test: nodePoolMigration},
}

func (t *trial) cluster() *subject.Cluster {
	pools, err := t.Client.Pools(t.context())
	t.Must(err)
	source := t.Source
	return &subject.Cluster{Cluster: t.Known().Cluster, Source: source.Name, Cloud: source.Cloud, Ref: source.Name + "/prod", Pools: pools}
}

func (t *trial) apps() model.Pool {
	cluster := t.cluster()
	client, err := t.Client.Kube.Client(t.context(), cluster.Cluster)
	t.Must(err)
	pools, err := karpenter.List(t.context(), client, cluster.Cluster, cluster.Pools)
	t.Must(err)
	pool := pools[slices.IndexFunc(pools, func(pool model.Pool) bool { return pool.Name == "apps" })]
	pool.Source, pool.Cloud, pool.Ref = cluster.Source, cluster.Cloud, cluster.Ref+"/apps"
	return pool
}

func (t *trial) onApps(action upgrade.Action, scale upgrade.ScaleRequest) error {
	_, _, err := t.execute(t.context(), upgrade.Request{Action: action, Pool: t.apps(), Scale: scale})
	return err
}

func (t *trial) onCluster(ctx context.Context, action upgrade.Action) (*upgrade.Plan, upgrade.Result, error) {
	request := upgrade.Request{Action: action, Cluster: t.cluster()}
	if action == upgrade.ActionUpgrade {
		request.Target.Version = t.Next.Minor()
	}
	return t.execute(ctx, request)
}

func (t *trial) editApps(edit func(*sim.NodePool)) {
	t.World.Do(func() { t.Cluster.Pool("apps").EditNodePool(sim.Foreign, edit) })
}

// budgets words a NodePool's budgets, and how many annotations it has.
func (t *trial) budgets(name string) (text string) {
	t.World.Do(func() {
		object := t.Cluster.Pool(name).NodePool
		for _, budget := range object.Budgets {
			text += fmt.Sprint(budget.Nodes, budget.Reasons, " ")
		}
		text += fmt.Sprint("annotations: ", len(object.Annotations))
	})
	return text
}

const untouched = "10%[] annotations: 0"

func (t *trial) truthOf(name string) sim.Snapshot {
	return t.World.Snapshot(t.World.Pool(t.Account.Name, "prod", name))
}

func (t *trial) isUpgraded(name string) bool {
	return !slices.ContainsFunc(t.truthOf(name).Versions, func(version model.Version) bool { return version != t.Next })
}

func nodePoolsAreTrue(t *trial) {
	t.editApps(func(n *sim.NodePool) { n.Limits = map[string]string{"cpu": "12", "nodes": "10"} })
	pool := t.apps()
	equal(t, "sizes", fmt.Sprint(pool.DesiredText(), pool.BoundText(pool.Min), pool.Max), "--10")
	equal(t, "limits", fmt.Sprint(pool.Karpenter.Limits), "[cpu 12 of 12 (100%) nodes 3 of 10 (30%)]")
	reached, _ := pool.Karpenter.ReachedLimit()
	equal(t, "the limit that is used up", reached.Resource, "cpu")
	equal(t, "spot, drifted and starting", fmt.Sprint(pool.Karpenter.Spot, pool.Karpenter.Drifted, pool.Karpenter.Starting), "2 0 0")
}

func nodePoolFreeze(t *trial) {
	apps := t.World.Pool(t.Account.Name, "prod", "apps")
	t.World.Do(func() { apps.Machines[0].Created = time.Now().Add(-719 * time.Hour) })
	plan, result, err := t.execute(t.context(), upgrade.Request{Action: upgrade.ActionFreeze, Pool: t.apps()})
	t.Must(err)
	t.WantWords(strings.Join(plan.Warnings, " "), "cannot promise a node count", "1 node will expire within a day")
	t.WantWords(result.Summary, "consolidation blocked")
	equal(t, "frozen", t.budgets("apps"), "10%[] 0[Empty Underutilized] annotations: 1")
	t.World.SetDemand(apps, 1)
	time.Sleep(10 * time.Minute)
	equal(t, "size while frozen", t.truthOf("apps").Live, 3)
	t.editApps(func(n *sim.NodePool) { n.Budgets = append(n.Budgets, sim.Budget{Nodes: "2"}) })
	t.Must(t.onApps(upgrade.ActionThaw, upgrade.ScaleRequest{}))
	equal(t, "thawed", t.budgets("apps"), "10%[] 2[] annotations: 0")
	time.Sleep(10 * time.Minute)
	equal(t, "size once thawed", t.truthOf("apps").Live, 1)
}

func equalBudgetIsKept(t *trial) {
	fromGit := func(n *sim.NodePool) {
		n.Budgets = []sim.Budget{{Nodes: "0", Reasons: []string{"Empty", "Underutilized"}}}
	}
	t.editApps(fromGit)
	t.Must(t.onApps(upgrade.ActionFreeze, upgrade.ScaleRequest{}))
	t.editApps(fromGit)
	t.Must(t.onApps(upgrade.ActionThaw, upgrade.ScaleRequest{}))
	equal(t, "budgets", t.budgets("apps"), "0[Empty Underutilized] annotations: 0")
}

func nodeLimit(t *trial) {
	t.Must(t.onApps(upgrade.ActionScale, upgrade.ScaleRequest{Max: model.Known(8)}))
	equal(t, "limit", t.apps().Max, model.Known(8))
	t.WantWords(fmt.Sprint(t.onApps(upgrade.ActionScale, upgrade.ScaleRequest{Desired: model.Known(5)})), "only its node limit")
	below := upgrade.ScaleRequest{Max: model.Known(2)}
	equal(t, "a limit below the size is refused", errors.Is(t.onApps(upgrade.ActionScale, below), operation.ErrShrinks), true)
	below.AllowShrink = true
	t.Must(t.onApps(upgrade.ActionScale, below))
	equal(t, "limit", t.apps().Max, model.Known(2))
	equal(t, "budgets", t.budgets("apps"), untouched)
}

func limitBesideRun(t *trial) {
	t.Must(t.onApps(upgrade.ActionScale, upgrade.ScaleRequest{Max: model.Known(5)}))
	t.Must(t.onApps(upgrade.ActionFreeze, upgrade.ScaleRequest{}))
	t.WantWords(fmt.Sprint(t.onApps(upgrade.ActionScale, upgrade.ScaleRequest{Max: model.Known(4)})), "has an unfinished run")
	t.Must(t.onApps(upgrade.ActionScale, upgrade.ScaleRequest{Max: model.Known(8)}))
	equal(t, "frozen", t.budgets("apps"), "10%[] 0[Empty Underutilized] annotations: 1")
	t.Must(t.onApps(upgrade.ActionThaw, upgrade.ScaleRequest{}))
	equal(t, "limit", t.apps().Max, model.Known(8))
	equal(t, "thawed", t.budgets("apps"), untouched)
}

func strayBudgets(t *trial) {
	pause := model.Write{Kind: model.WriteBudgets, Blocks: model.Blocks{Consolidation: true, Drift: true}}
	t.Must(karpenter.Client{Clusters: t.Client.Kube}.Send(t.context(), t.apps(), pause))
	for _, action := range []upgrade.Action{upgrade.ActionFreeze, upgrade.ActionThaw, upgrade.ActionAbort} {
		t.WantWords(fmt.Sprint(t.onApps(action, upgrade.ScaleRequest{})), "but no open record", "--accept pool-frozen")
	}
	equal(t, "budgets", t.apps().Karpenter.Blocks, pause.Blocks)
	thaw := upgrade.Request{Action: upgrade.ActionThaw, Pool: t.apps(), Accept: []model.CheckID{model.CheckPoolFrozen}}
	_, _, err := t.execute(t.context(), thaw)
	t.Must(err)
	equal(t, "thawed", t.budgets("apps"), untouched)
}

func nodePoolReadOnly(t *trial) {
	t.Env.ReadOnly = true
	t.Reopen()
	equal(t, "a freeze fails", t.onApps(upgrade.ActionFreeze, upgrade.ScaleRequest{}) != nil, true)
	equal(t, "writes to the cluster", t.Cluster.Traffic().Writes, 0)
}

func clusterWithNodePools(t *trial) {
	t.World.Do(func() { t.Cluster.Pool("batch").DemandOnceWritten = model.Known(1) })
	t.watch = func(event progress.Event) {
		if strings.Contains(event.Message, "NodePool batch") {
			equal(t, "batch at its turn", fmt.Sprint(t.truthOf("batch").Versions), fmt.Sprint([]model.Version{t.To, t.To, t.To}))
			equal(t, "apps is done by then", t.isUpgraded("apps") && t.isUpgraded("workers"), true)
		}
	}
	plan, result, err := t.onCluster(t.context(), upgrade.ActionUpgrade)
	t.Must(err)
	t.WantWords(strings.Join(plan.Notes, " "), "paused on NodePool apps, batch")
	t.WantWords(result.Summary, "with 3 pools")
	equal(t, "notes", len(result.Notes), 0)
	equal(t, "batch kept its nodes", result.Pools[2].LowestLive, model.Known(3))
	for _, name := range []string{"apps", "batch"} {
		equal(t, name+" is upgraded", t.isUpgraded(name), true)
		equal(t, name, t.budgets(name), untouched)
	}
}

func onlyNodePools(t *trial) {
	if t.Source.Cloud != "eks" {
		t.T.Skip("a cluster of this cloud always has a pool of its own")
	}
	t.Known()
	t.World.Do(func() { t.Cluster.Pools = t.Cluster.NodePools() })
	_, _, err := t.onCluster(t.context(), upgrade.ActionUpgrade)
	t.Must(err)
	equal(t, "upgraded", t.isUpgraded("apps") && t.isUpgraded("batch"), true)
}

func builtInNodePool(t *trial) {
	t.World.Do(func() { t.Cluster.AddNodePool("general-purpose", 40).NodePool.BuiltIn = true })
	plan, _, err := t.onCluster(t.context(), upgrade.ActionUpgrade)
	t.Must(err)
	t.WantWords(strings.Join(plan.Warnings, " "), "NodePool general-purpose cannot be paused")
	equal(t, "it was watched to its end", t.isUpgraded("general-purpose"), true)
}

func mayNotPatch(t *trial) {
	t.World.Do(func() { t.Cluster.ForbidsNodePools = true })
	_, _, err := t.onCluster(t.context(), upgrade.ActionUpgrade)
	t.WantWords(fmt.Sprint(err), "may not patch NodePools", "--accept nodepools-unguarded")
	equal(t, "writes", t.Writes(), 0)
}

func pauseUndone(t *trial) {
	t.editApps(func(n *sim.NodePool) { n.Annotations = map[string]string{"argocd.argoproj.io/tracking-id": "nodes"} })
	t.Cluster.SetHook(func(r sim.Request) sim.Fault {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.Path, "batch") {
			t.editApps(func(n *sim.NodePool) { n.Budgets = n.Budgets[:1] })
		}
		return sim.Fault{}
	})
	_, _, err := t.onCluster(t.context(), upgrade.ActionUpgrade)
	t.WantWords(fmt.Sprint(err), "drift is not paused on NodePool apps", "turn off the Application's automated sync")
	equal(t, "control plane", t.Truth().ClusterVersion, t.To)
	t.Cluster.SetHook(nil)
	_, _, err = t.onCluster(t.context(), upgrade.ActionAbort)
	t.Must(err)
	equal(t, "an abort before the control plane has moved ends the pause", t.budgets("batch"), untouched)
}

func nodePoolAborted(t *trial) {
	ctx, interrupt := context.WithCancel(t.context())
	defer interrupt()
	t.World.Do(func() {
		t.Cluster.Pool("apps").Change(sim.Foreign, "grow", func() { t.Cluster.Pool("apps").SetDesired(20) })
	})
	time.Sleep(time.Minute)
	t.watch = func(event progress.Event) {
		if strings.HasSuffix(event.Ref, "apps") && event.Done > 0 {
			interrupt()
		}
	}
	_, result, _ := t.onCluster(ctx, upgrade.ActionUpgrade)
	equal(t, "outcome", result.Outcome, upgrade.OutcomeInterrupted)
	_, result, err := t.onCluster(t.context(), upgrade.ActionAbort)
	t.Must(err)
	t.WantWords(strings.Join(result.Notes, " "), "stays paused on NodePool apps", "stays paused on NodePool batch")
	t.WantWords(strings.Join(result.Pools[len(result.Pools)-1].Notes, " "), "nodes still on "+t.To.Short())
	time.Sleep(time.Hour)
	equal(t, "an hour later, either is upgraded", t.isUpgraded("apps") || t.isUpgraded("batch"), false)
	t.Must(t.onApps(upgrade.ActionThaw, upgrade.ScaleRequest{}))
	time.Sleep(time.Hour)
	equal(t, "once thawed, it is upgraded", t.isUpgraded("apps"), true)
	equal(t, "budgets", t.budgets("apps"), untouched)
}

// endWithoutTheCluster interrupts a cluster's upgrade once drift is paused, and ends it while the cluster does not answer.
func (t *trial) endWithoutTheCluster(action upgrade.Action) (upgrade.Result, error) {
	ctx, interrupt := context.WithCancel(t.context())
	defer interrupt()
	t.watch = func(event progress.Event) {
		if strings.Contains(event.Message, "NodePool apps") && strings.HasPrefix(event.Message, "pool 2 of 3") {
			interrupt()
		}
	}
	_, result, _ := t.onCluster(ctx, upgrade.ActionUpgrade)
	equal(t, "outcome", result.Outcome, upgrade.OutcomeInterrupted)
	t.watch = nil
	t.Cluster.SetOutage(true)
	defer t.Cluster.SetOutage(false)
	request := upgrade.Request{Action: action, Cluster: t.cluster(), Accept: []model.CheckID{model.CheckClusterUnreachable}}
	_, result, err := t.execute(t.context(), request)
	return result, err
}

func pausedAndUnreachable(t *trial) {
	result, err := t.endWithoutTheCluster(upgrade.ActionResume)
	equal(t, "outcome", result.Outcome, upgrade.OutcomeFailed)
	t.WantWords(fmt.Sprint(err), "drift stays paused on its NodePools")
	_, _, err = t.onCluster(t.context(), upgrade.ActionResume)
	t.Must(err)
	equal(t, "once it answers, both are upgraded", t.isUpgraded("apps") && t.isUpgraded("batch"), true)
	equal(t, "budgets", t.budgets("batch"), untouched)
}

func abortedAndUnreachable(t *trial) {
	result, err := t.endWithoutTheCluster(upgrade.ActionAbort)
	t.Must(err)
	t.WantWords(strings.Join(result.Notes, " "), "drift stays paused on its NodePools")
}

// answerNotFound makes the cluster answer 404 to each list of a resource, while isOn is true.
func (t *trial) answerNotFound(resource string, isOn func() bool) {
	t.Cluster.SetHook(func(r sim.Request) sim.Fault {
		if isOn() && strings.HasSuffix(r.Path, "/"+resource) {
			return sim.Fault{Status: http.StatusNotFound}
		}
		return sim.Fault{}
	})
}

func nodePoolsVanish(t *trial) {
	var hasBegun atomic.Bool
	t.watch = func(progress.Event) { hasBegun.Store(true) }
	t.answerNotFound("nodepools", hasBegun.Load)
	_, _, err := t.onCluster(t.context(), upgrade.ActionUpgrade)
	t.WantWords(fmt.Sprint(err), "can no longer be listed")
	equal(t, "control plane", t.Truth().ClusterVersion, t.To)
}

func claimsNotFound(t *trial) {
	apps := t.apps()
	t.Must(t.onApps(upgrade.ActionFreeze, upgrade.ScaleRequest{}))
	t.answerNotFound("nodeclaims", func() bool { return true })
	_, _, err := t.execute(t.context(), upgrade.Request{Action: upgrade.ActionThaw, Pool: apps})
	equal(t, "the thaw's error", transport.ClassOf(err), transport.Unavailable)
}

func nodesNotFound(t *trial) {
	t.answerNotFound("nodes", func() bool { return true })
	equal(t, "a freeze is refused", errors.Is(t.onApps(upgrade.ActionFreeze, upgrade.ScaleRequest{}), subject.ErrTryAgain), true)
	equal(t, "budgets", t.budgets("apps"), untouched)
}

func nodePoolsClusterDeleted(t *trial) {
	ctx, cancel := context.WithTimeout(t.context(), time.Hour)
	defer cancel()
	cluster := t.cluster()
	t.watch = func(event progress.Event) {
		if event.Message == "allowing drift" {
			t.Cluster.SetOutage(true)
			t.World.Do(func() { t.Account.Clusters = nil })
		}
	}
	_, result, err := t.onCluster(ctx, upgrade.ActionUpgrade)
	equal(t, "outcome", result.Outcome, upgrade.OutcomeFailed)
	t.WantWords(fmt.Sprint(err), "no longer exists")
	_, _, err = t.execute(ctx, upgrade.Request{Action: upgrade.ActionAbort, Cluster: cluster})
	t.Must(err)
}

func pinnedImage(t *trial) {
	t.refresh = 30 * time.Second
	t.editApps(func(n *sim.NodePool) { n.PinsImage = true })
	_, _, err := t.onCluster(t.context(), upgrade.ActionUpgrade)
	t.WantWords(fmt.Sprint(err), "has ended short of", "if the node class names its image")
	equal(t, "the next NodePool is upgraded", t.isUpgraded("batch"), true)
	equal(t, "budgets", t.budgets("apps"), untouched)
}

func nodePoolStalls(t *trial) {
	apps, stall := t.World.Pool(t.Account.Name, "prod", "apps"), ""
	t.watch = func(event progress.Event) {
		if event.Message == "allowing drift" && stall == "" {
			t.World.BlockDrains(apps, true)
		}
		if event.Kind == progress.EventStalled && stall == "" {
			stall = event.Message
			t.World.BlockDrains(apps, false)
		}
	}
	_, _, err := t.onCluster(t.context(), upgrade.ActionUpgrade)
	t.Must(err)
	t.WantWords(stall, "allows no eviction of pod apps/apps-app")
}
