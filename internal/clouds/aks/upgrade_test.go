package aks_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/akssim"
	"github.com/poolguard/poolguard/internal/transport"
)

func TestAFailureShowsAzuresReasonAndIsNotTakenForTheNewVersion(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.FailControlPlane(b.Cluster)
		cluster := b.Apply(cloudtest.UpgradeControlPlane(b.Next)).Cluster
		cloudtest.Equal(b, "the version that AKS shows", cluster.Version, b.Next)
		cloudtest.Equal(b, "state", cluster.State, model.StateFailed)
		b.WantWords(cluster.StateDetail, "did not become healthy")

		b.World.BlockDrains(b.Pool, true)
		b.Apply(cloudtest.Roll(b.To))
		b.WantWords(b.Progress(model.Target{Version: b.To}).Message, sim.DrainTimedOut)
	})
}

func TestAnAutoUpgradeChannelRulesOutAControlPlaneUpgrade(t *testing.T) {
	cloudtest.BothWays(t, "aks", cloudtest.Spec{}, akssim.ChannelRollsEveryPool, func(b *cloudtest.Bench, rolls bool) {
		b.SetOnCluster("autoUpgradeProfile", `{"upgradeChannel":"node-image"}`)
		b.WantCheck(b.CheckControlPlane("control-plane-only", b.Next), model.CheckPassed)
		b.WantRefused(b.CheckControlPlane("control-plane-only", "1.35.1"), "unsupported")
		b.SetOnCluster("autoUpgradeProfile", `{"upgradeChannel":"sideways"}`)
		b.WantCheck(b.CheckControlPlane("control-plane-only", b.Next), model.CheckFailed, "sideways")
		b.SetOnCluster("autoUpgradeProfile", `{"upgradeChannel":"stable"}`)
		b.WantRefused(b.CheckControlPlane("control-plane-only", b.Next), "stable")

		err := b.Send(cloudtest.UpgradeControlPlane(b.Next))
		time.Sleep(time.Hour)
		cloudtest.Equal(b, "without the check, refused", err != nil, !rolls)
		cloudtest.Equal(b, "without the check, rolled unfrozen", b.Truth().Release.Version == b.Next, rolls)
	})
}

func TestAControlPlaneUpgradeWarnsThatPoolsAreReconciled(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.WantCheck(b.CheckControlPlane("pool-reconcile", b.Next), model.CheckWarning, "reimage")
		b.World.FailRoll(b.Pool, 1)
		b.Apply(cloudtest.Roll(b.To))
		b.WantCheck(b.CheckControlPlane("pool-reconcile", b.Next), model.CheckFailed, "workers")
	})
}

func TestDeallocatedNodesAreNotLive(t *testing.T) {
	for _, setting := range []string{"scaleDownMode", "scaleSetEvictionPolicy"} {
		cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
			b.Set(setting, `"Deallocate"`)
			b.World.SetDemand(b.Pool, 3)
			time.Sleep(time.Hour)
			pool := b.Read()
			cluster, err := b.Client.Kube.Client(b.T.Context(), pool.Cluster)
			b.Must(err)
			nodes, _, err := cluster.Nodes(b.T.Context())
			b.Must(err)
			cloudtest.Equal(b, "registered nodes", len(nodes), 5)
			cloudtest.Equal(b, "live with "+setting, pool.WithNodes(pool.NodesOf(nodes)).Live, model.Known(3))
		})
	}
}

func TestAMissingPermissionOnALinkedResourceIsNamed(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("vnetSubnetID", `"/subscriptions/network/subnets/nodes"`)
		b.World.Do(func() { b.Account.Lacks = akssim.JoinSubnet })
		err := b.Send(freeze)
		b.WantError(err, transport.Denied, akssim.JoinSubnet, "linked")
		cloudtest.Equal(b, "it advises the write that the user has", strings.Contains(err.Error(), "agentPools/write"), false)
	})
}

func TestOnlyAConflictThatPassesIsWorthAResend(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Cluster.Notes[akssim.LockNote] = "change-freeze" })
		b.WantError(b.Send(freeze), transport.Rejected, "ScopeLocked", "change-freeze")
		classes := map[string]transport.Class{"EtagMismatch": transport.Conflict, "AnotherOperationInProgress": transport.Busy}
		for code, class := range classes {
			b.Answer("AgentPools_CreateOrUpdate", http.StatusConflict, `{"code":"`+code+`"}`)
			b.WantError(b.Send(freeze), class)
		}
	})
}

func TestAStoppedPoolHasNoKnownSizeAndTakesNoWrite(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.Stop(b.Pool)
		pool := b.Listed()
		cloudtest.Equal(b, "state", pool.State, model.StateStopped)
		cloudtest.Equal(b, "desired", pool.Desired, model.Count{})
		b.WantError(b.Send(freeze), transport.Denied, "stopped")
	})
}

func TestASpotPoolIsSaidToGoUndrained(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("scaleSetPriority", `"Spot"`)
		b.WantWords(b.Client.Capabilities(b.Read()).RollNote, "does not drain")
		b.WantCheck(b.Check("roll-strategy", model.Target{}), model.CheckWarning, "disruption budgets")
	})
}

func TestARetiredOSIsRefusedBeforeAnythingMoves(t *testing.T) {
	cloudtest.BothWays(t, "aks", cloudtest.Spec{}, akssim.RetiredOSBlocksTheCluster, func(b *cloudtest.Bench, _ bool) {
		b.Set("osSKU", `"Windows2019"`)
		b.WantRefused(b.Check("node-image", model.Target{Version: b.To}), "Windows2019", "1.32")
		b.WantError(b.Send(cloudtest.Roll(b.To)), transport.Rejected)
		b.Set("osSKU", `"Windows2022"`)
		b.WantCheck(b.Check("node-image", model.Target{Version: b.Next}), model.CheckPassed)
	})
}

func TestAWriteIsConditionalOrPreflightSaysThatItIsNot(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		sentTag := ""
		b.Intercept(func(exchange *cloudtest.Exchange) { sentTag += exchange.Request.Header.Get("If-Match") })
		b.Apply(freeze)
		cloudtest.Equal(b, "the write had a tag", sentTag != "", true)
		b.Rewrite("AgentPools_Get", `"eTag"`, `"none"`)
		b.WantCheck(b.Check("conditional-write", model.Target{}), model.CheckWarning, "eTag")
	})
}

func TestEachPoolHasItsOwnAllowanceOfWrites(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers"}, {Name: "more"}}}, func(b *cloudtest.Bench) {
		b.Eventually("one pool is throttled", func() bool { return transport.ClassOf(b.Send(freeze)) == transport.Throttled })
		other, err := b.Client.Find(b.T.Context(), "more")
		b.Must(err)
		b.Must(b.Client.Send(b.T.Context(), other, freeze))
	})
}
