package conformance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/upgrade"
)

var upToDate = cloudtest.Spec{UpToDate: true, Pools: twoPools}

var rollbacks = []scenario{
	{name: "a colleague rolls a finished upgrade back, where the cloud can", test: finishedIsRolledBack},
	{name: "a rollback takes a running roll over", test: runningIsRolledBack},
	{name: "a rollback takes a failed roll over", test: failedIsRolledBack},
	{name: "a rollback follows an abort", test: abortedIsRolledBack},
	{name: "a rollback that fails is resumed, and does not turn round", test: rollbackIsResumed},
	{name: "a rollback keeps to the budgets", test: rollbackWaitsForBudgets},
	{name: "a rollback of the image alone", test: imageIsRolledBack},
	{name: "no rollback comes after the deadline", test: pastTheDeadline},
	{name: "no rollback undoes someone else's upgrade", test: movedOnSince},
	{name: "a rollback of a whole cluster", test: clusterIsRolledBack, spec: upToDate},
}

func (t *trial) wayBack() (window time.Duration, isPossible bool) {
	window, refusal := t.Client.Capabilities(t.Read()).Rollback.Between(t.From, t.To)
	return window, refusal == ""
}

func (t *trial) needWayBack() {
	if _, isPossible := t.wayBack(); !isPossible {
		t.T.Skip("this cloud has no way back")
	}
}

// rollBack comes from another machine.
func (t *trial) rollBack() (upgrade.Result, error) {
	t.journal = store.NewDisk(t.T.TempDir())
	_, result, err := t.execute(t.context(), upgrade.Request{Action: upgrade.ActionRollback, Pool: t.Known()})
	return result, err
}

func (t *trial) wantRolledBack() {
	t.T.Helper()
	lowest := t.idleOnceFrozen()
	result, err := t.rollBack()
	t.Must(err)
	equal(t, "outcome", result.Outcome, upgrade.OutcomeRolledBack)
	equal(t, "lowest desired", lowest.Desired, t.before.Desired())
	equal(t, "release", t.Truth().Release, t.before.Release)
	t.To = t.From
	t.wantUpgraded()
}

func (t *trial) wantNoWayBack(words ...string) {
	t.T.Helper()
	writes := t.Writes()
	_, err := t.rollBack()
	t.WantWords(fmt.Sprint(err), append(words, "cannot be rolled back", model.Program+" migrate")...)
	equal(t, "writes", t.Writes(), writes)
}

func finishedIsRolledBack(t *trial) {
	t.wantNoWayBack()
	request := upgrade.Request{Action: upgrade.ActionUpgrade, Pool: t.Known(), Target: model.Target{Version: t.To}}
	plan, _, err := t.execute(t.context(), request)
	t.Must(err)
	_, isPossible := t.wayBack()
	equal(t, "the plan named the way back: "+plan.Undo, strings.Contains(plan.Undo, model.Program+" rollback"), isPossible)
	if !isPossible {
		t.wantNoWayBack()
		return
	}
	for range record.RunsKept + 1 { // more than the record lists
		t.Must(t.freeze())
		t.Must(t.run(upgrade.Request{Action: upgrade.ActionThaw}))
	}
	t.wantRolledBack()

	writes := t.Writes()
	result, err := t.rollBack()
	t.Must(err)
	equal(t, "a second rollback", result.Outcome, upgrade.OutcomeNothing)
	equal(t, "writes", t.Writes(), writes)
}

func runningIsRolledBack(t *trial) {
	t.needWayBack()
	t.upgradeOneNode()
	t.wantRolledBack()
}

func failedIsRolledBack(t *trial) {
	t.needWayBack()
	t.World.FailRoll(t.Pool, 2)
	equal(t, "the upgrade fails", t.upgrade(upgrade.Request{}) != nil, true)
	t.wantRolledBack()
}

func abortedIsRolledBack(t *trial) {
	t.needWayBack()
	t.upgradeOneNode()
	_, result, _ := t.execute(t.context(), upgrade.Request{Action: upgrade.ActionAbort, Pool: t.Known()})
	t.WantWords(strings.Join(result.Next, "\n"), model.Program+" rollback")
	t.wantRolledBack()
}

func rollbackIsResumed(t *trial) {
	t.needWayBack()
	plainUpgrade(t)
	t.World.FailRoll(t.Pool, 2)
	result, _ := t.rollBack()
	equal(t, "outcome", result.Outcome, upgrade.OutcomeFailed)
	equal(t, "lines about nodes", len(result.Nodes), 2)
	t.Must(t.run(upgrade.Request{Action: upgrade.ActionResume}))
	t.To = t.From
	t.wantUpgraded()
}

func rollbackWaitsForBudgets(t *trial) {
	t.needWayBack()
	t.World.FailRoll(t.Pool, 2)
	equal(t, "the upgrade fails", t.upgrade(upgrade.Request{}) != nil, true)
	t.World.BlockDrains(t.Pool, true)
	_, err := t.rollBack()
	t.WantWords(fmt.Sprint(err), string(model.CheckDrainBlocked))

	ctx, cancel := context.WithTimeout(t.context(), t.World.Pace.DrainTimeout/2)
	defer cancel()
	request := upgrade.Request{Action: upgrade.ActionRollback, Pool: t.Known(), Accept: []model.CheckID{model.CheckDrainBlocked}}
	_, result, _ := t.execute(ctx, request)
	equal(t, "outcome", result.Outcome, upgrade.OutcomeInterrupted)
	isNew := func(version model.Version) bool { return version == t.To }
	equal(t, "a new node is left", slices.ContainsFunc(t.Truth().Versions, isNew), true)
}

func imageIsRolledBack(t *trial) {
	t.needWayBack()
	if !t.Client.Capabilities(t.Read()).Images {
		t.T.Skip("this cloud has no choice of image")
	}
	t.World.Do(func() { t.Pool.Release.Image = t.Account.Traits.OlderImage(t.From) })
	t.before = t.Truth()
	t.Must(t.run(upgrade.Request{Action: upgrade.ActionUpgrade, Target: model.Target{Image: model.LatestImage}}))
	t.wantRolledBack()
}

func pastTheDeadline(t *trial) {
	window, _ := t.wayBack()
	if window == 0 {
		t.T.Skip("this cloud has no deadline")
	}
	request := upgrade.Request{Action: upgrade.ActionUpgrade, Pool: t.Known(), Target: model.Target{Version: t.To}}
	_, result, err := t.execute(t.context(), request)
	t.Must(err)
	equal(t, "the deadline", time.Until(result.RollbackUntil).Round(time.Hour), window)
	time.Sleep(window + time.Minute)
	t.wantNoWayBack("only until")
}

func movedOnSince(t *trial) {
	t.needWayBack()
	plainUpgrade(t)
	t.World.Do(func() { t.Cluster.Version = t.Next })
	equal(t, "the other roll starts", t.World.ForeignRoll(t.Pool, t.Next), true)
	t.Settled()
	t.wantNoWayBack("the last upgrade on record")
}

func clusterIsRolledBack(t *trial) {
	t.needControlPlanes()
	t.Must(t.run(t.clusterUpgrade()))
	t.journal = store.NewDisk(t.T.TempDir())
	_, result, err := t.execute(t.context(), t.ofCluster(upgrade.ActionRollback))
	if _, isPossible := t.wayBack(); !isPossible {
		t.WantWords(fmt.Sprint(err), model.Program+" migrate")
		return
	}
	t.Must(err)
	_, refusal := t.Client.Capabilities(model.Pool{}).Rollback.Between(t.To, t.Next)
	equal(t, "the control plane is back", t.Truth().ClusterVersion == t.To, refusal == "")
	equal(t, "the summary says that it stays: "+result.Summary, strings.Contains(result.Summary, "stays on"), refusal != "")
	for _, t.Pool = range t.Cluster.Pools {
		t.wantUpgraded()
	}
	_, result, err = t.execute(t.context(), t.ofCluster(upgrade.ActionRollback))
	t.Must(err)
	equal(t, "a second rollback", result.Outcome, upgrade.OutcomeNothing)
}
