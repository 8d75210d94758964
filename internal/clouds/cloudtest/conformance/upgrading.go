package conformance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

var upgrading = []scenario{
	{name: "upgrade under a shrinking autoscaler", test: underShrinkingAutoscaler},
	{name: "upgrade that allows growth", test: allowingGrowth},
	{name: "upgrade with headroom", test: withHeadroom},
	{name: "upgrade of a fixed pool", test: plainUpgrade, spec: fixedSize},
	{name: "upgrade of a frozen pool", test: ofFrozenPool},
	{name: "upgrade of a busy pool", test: ofBusyPool},
	{name: "a failed upgrade stays frozen until it is resumed", test: failedThenResumed},
	{name: "an abort restores the bounds", test: interruptedThenAborted},
	{name: "a roll is cancelled, where the cloud can", test: cancelledRoll},
	{name: "upgrade of the image alone, where the cloud can", test: imageAlone},
	{name: "upgrade of a whole cluster", test: wholeCluster, spec: cloudtest.Spec{UpToDate: true, Pools: twoPools}},
}

var twoPools = []sim.PoolSpec{{Name: "workers"}, {Name: "more"}}

func plainUpgrade(t *trial) {
	t.Must(t.upgrade(upgrade.Request{}))
	t.wantUpgraded()
}

func underShrinkingAutoscaler(t *trial) {
	t.World.Do(func() { t.Pool.DemandOnceWritten = model.Known(1) })
	lowest, can := t.idleOnceFrozen(), t.Client.Capabilities(t.Read())
	plainUpgrade(t)
	equal(t, "lowest desired", lowest.Desired, t.before.Desired())
	if can.ClientReplacesNodes {
		lowest.Live++ // without a surge node, one node is away at a time
	}
	equal(t, "lowest live", lowest.Live, t.before.Live)
	time.Sleep(10 * time.Minute)
	equal(t, "the size that the autoscaler wanted all along", t.Truth().Desired(), t.before.Bounds.Min)
	equal(t, "cordoned nodes", t.Truth().Cordoned, 0)
}

func allowingGrowth(t *trial) {
	t.watch = func(event progress.Event) {
		if event.Phase == model.PhaseWatch {
			t.World.SetDemand(t.Pool, t.before.Desired()+1)
			equal(t, "the maximum while held", t.Truth().Bounds.Max, t.before.Bounds.Max)
		}
	}
	t.Must(t.upgrade(upgrade.Request{AllowGrowth: true}))
	t.wantUpgraded()
}

func withHeadroom(t *trial) {
	can := t.Client.Capabilities(t.Read())
	err := t.upgrade(upgrade.Request{Headroom: t.zones()})
	if !can.Headroom() {
		equal(t, "refused unsent", err != nil && t.Writes() == 0, true)
		return
	}
	t.Must(err)
	equal(t, "desired", t.Truth().Desired(), t.before.Desired()+t.zones())
	t.wantUpgraded()
}

func ofFrozenPool(t *trial) {
	t.Must(t.freeze())
	lowest := t.idleOnceFrozen()
	plainUpgrade(t)
	equal(t, "lowest desired", lowest.Desired, t.before.Desired())
}

func ofBusyPool(t *trial) {
	t.Known()
	t.World.Do(func() {
		t.World.Pace.ControlPlane = time.Minute
		t.Cluster.StartUpgrade(sim.Foreign, t.To)
	})
	equal(t, "in flight", t.Read().State.InFlight(), true)
	equal(t, "refused unsent", t.upgrade(upgrade.Request{}) != nil && t.Writes() == 0, true)
	free := time.Now().Add(50 * time.Second)
	t.Must(t.upgrade(upgrade.Request{Accept: []model.CheckID{model.CheckPoolUnsettled}}))
	equal(t, "the first write waited", t.World.Ledger(sim.Client)[0].At.After(free), true)
	t.wantUpgraded()
}

func failedThenResumed(t *trial) {
	t.World.FailRoll(t.Pool, 2)
	t.idleOnceFrozen()
	equal(t, "the upgrade fails", t.upgrade(upgrade.Request{}) != nil, true)
	equal(t, "the roll", t.Progress(model.Target{Version: t.To}).State, clouds.RollFailed)
	time.Sleep(time.Hour)
	equal(t, "the size an hour later", t.Truth().Desired(), t.before.Desired())
	t.Must(t.run(upgrade.Request{Action: upgrade.ActionResume}))
	t.wantUpgraded()
}

// upgradeOneNode is an upgrade that is interrupted while its roll runs.
func (t *trial) upgradeOneNode() {
	ctx, interrupt := context.WithCancel(t.context())
	defer interrupt()
	plan, err := t.engine().Plan(ctx, upgrade.Request{Action: upgrade.ActionUpgrade, Pool: t.Known(), Target: model.Target{Version: t.To}})
	t.Must(err)
	result, _ := t.engine().Start(ctx, plan, upgrade.Approval{}, func(event progress.Event) {
		if event.Phase == model.PhaseWatch && event.Done > 0 {
			interrupt()
		}
	}).Wait()
	equal(t, "outcome", result.Outcome, upgrade.OutcomeInterrupted)
}

func interruptedThenAborted(t *trial) {
	t.upgradeOneNode()
	abort := upgrade.Request{Action: upgrade.ActionAbort, Pool: t.Known()}
	_, result, err := t.execute(t.context(), abort)
	t.WantWords(strings.Join(result.Nodes, "\n"), " on "+t.To.Short())
	if t.Client.Capabilities(t.Read()).WriteRestartsRoll {
		t.WantWords(fmt.Sprint(err), "the roll is stopped", "stays frozen")
		time.Sleep(time.Hour)
		equal(t, "old nodes are left", slices.Contains(t.Truth().Versions, t.From), true)
		abort.Accept = []model.CheckID{model.CheckRollRestarts}
		_, result, err = t.execute(t.context(), abort)
	}
	t.Must(err)
	t.WantWords(strings.Join(result.Next, "\n"), model.Program+" upgrade")
	equal(t, "bounds", t.Truth().Bounds, t.before.Bounds)
	equal(t, "cordoned nodes", t.Truth().Cordoned, 0)
	t.wantHarmless()
}

func cancelledRoll(t *trial) {
	if !t.Client.Capabilities(t.Read()).Cancel {
		t.T.Skip("this cloud cannot cancel a roll")
	}
	t.Must(t.Send(cloudtest.Roll(t.To)))
	t.Apply(model.Write{Kind: model.WriteCancel})
	equal(t, "the roll", t.Progress(model.Target{Version: t.To}).State, clouds.RollFailed)
	t.wantHarmless()
}

func imageAlone(t *trial) {
	if !t.Client.Capabilities(t.Read()).Images {
		t.T.Skip("this cloud has no choice of image")
	}
	latest := t.Read().Image
	t.World.Do(func() { t.Pool.Release.Image = "0.0.0-older" })
	t.Must(t.run(upgrade.Request{Action: upgrade.ActionUpgrade, Target: model.Target{Image: model.LatestImage}}))
	equal(t, "image", t.Read().Image, latest)
	t.To = t.From
	t.wantUpgraded()
}

func (t *trial) ofCluster(action upgrade.Action) upgrade.Request {
	pools, err := t.Client.Pools(t.context())
	t.Must(err)
	ref := t.Source.Name + "/prod"
	cluster := subject.Cluster{Cluster: pools[0].Cluster, Source: t.Source.Name, Cloud: t.Source.Cloud, Ref: ref, Pools: pools}
	return upgrade.Request{Action: action, Cluster: &cluster}
}

func (t *trial) clusterUpgrade() upgrade.Request {
	request := t.ofCluster(upgrade.ActionUpgrade)
	request.Target.Version = model.Version(t.Next.Short())
	return request
}

func wholeCluster(t *trial) {
	t.needControlPlanes()
	settings := maps.Clone(t.Cluster.Settings)
	t.Must(t.run(t.clusterUpgrade()))
	equal(t, "control plane", t.Truth().ClusterVersion, t.Next)
	equal(t, "the cluster's other fields are kept", maps.Equal(t.Cluster.Settings, settings), true)
	t.To = t.Next
	for _, t.Pool = range t.Cluster.Pools {
		t.wantUpgraded()
	}
}
