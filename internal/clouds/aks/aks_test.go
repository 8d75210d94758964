package aks_test

import (
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/akssim"
	"github.com/poolguard/poolguard/internal/transport"
)

var freeze = model.Write{Kind: model.WriteSize, Bounds: model.Bounds{Set: true, Min: 5, Max: 5}}

func TestACountThatWentStaleIsNeverPutBack(t *testing.T) {
	for _, call := range []string{"AgentPools_Get", "AgentPools_CreateOrUpdate"} {
		t.Run("just before "+call, func(t *testing.T) {
			cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
				b.Account.SetHook(func(r sim.Request) sim.Fault {
					if r.Call == call {
						b.World.SetDemand(b.Pool, 6)
						b.World.Autoscale(b.Pool)
					}
					return sim.Fault{}
				})
				b.WantError(b.Send(freeze), transport.Conflict)
				cloudtest.Equal(b, "desired", b.Truth().Desired(), 6)
			})
		})
	}
}

func TestAWriteAfterAFailedRollStartsItAgainAsDeclared(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.BlockDrains(b.Pool, true)
		target := model.Target{Version: b.To}
		pool := b.Apply(model.Write{Kind: model.WriteRoll, Target: target})
		cloudtest.Equal(b, "version", pool.Version, b.From)
		cloudtest.Equal(b, "roll", b.Progress(target).State, clouds.RollFailed)
		cloudtest.Equal(b, "declared", b.Client.Capabilities(pool).WriteRestartsRoll, true)
		b.Must(b.Send(freeze))
		cloudtest.Equal(b, "state", b.Read().State, model.StateUpgrading)
	})
}

func TestTheNodeImageAloneCanBeUpgradedButOnlyToTheNewest(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Image: akssim.OlderImage}}}, func(b *cloudtest.Bench) {
		cloudtest.Equal(b, "newer image", b.Listed().NewerImage, akssim.LatestImage)
		otherImage := model.Write{Kind: model.WriteRoll, Target: model.Target{Image: "other"}}
		b.WantError(b.Send(otherImage), transport.Unsupported, "--image latest")
		target := model.Target{Image: akssim.LatestImage}
		cloudtest.Equal(b, "reached before", b.Progress(target).Reached, false)
		cloudtest.Equal(b, "version", b.Apply(model.Write{Kind: model.WriteRoll, Target: target}).Version, b.From)
		cloudtest.Equal(b, "reached after", b.Progress(model.Target{Image: model.LatestImage}).Reached, true)
	})
}

func TestTheControlPlanesUpgradeWritesNoPool(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		cloudtest.Equal(b, "version", b.Apply(cloudtest.UpgradeControlPlane(b.Next)).Cluster.Version, b.Next)
		cloudtest.Equal(b, "writes", b.Writes(), 1)
	})
}

func TestASteadyPollIsOneRequest(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{Clusters: 9}, func(b *cloudtest.Bench) {
		b.Listed()
		first := b.Account.Traffic().Reads
		const idEnd = "/resourceGroups/platform/providers/Microsoft.ContainerService/managedClusters/prod/agentPools/workers"
		cloudtest.Equal(b, "id", strings.HasSuffix(string(b.Listed().ID), idEnd), true)
		cloudtest.Equal(b, "requests", b.Account.Traffic().Reads-first, 1)
	})
}

func TestAServicePrincipalOpensTheCloudAndAnEntraCluster(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Cluster.Kind = akssim.Entra })
		b.Source.TokenEnv, b.Source.AuthEndpoint, b.Env.ReadOnly = "", b.Account.Address, true
		b.Reopen()
		b.WantError(b.ListError(), transport.LoggedOut, "az login", "instanceMetadata")
		b.Variables["AZURE_TENANT_ID"] = akssim.Tenant
		b.Variables["AZURE_CLIENT_ID"] = "app"
		b.Variables["AZURE_CLIENT_SECRET"] = "wrong"
		b.WantError(b.ListError(), transport.LoggedOut, "refused")
		b.Variables["AZURE_CLIENT_SECRET"] = b.Account.Secret
		cluster, err := b.Client.Kube.Client(b.T.Context(), b.Listed().Cluster)
		b.Must(err)
		nodes, _, err := cluster.Nodes(b.T.Context())
		b.Must(err)
		cloudtest.Equal(b, "nodes", len(nodes), 5)
	})
}

func TestSubscriptionsComeFromTheCLIsProfile(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		cloudtest.Equal(b, "sources before a login", len(b.Provider.Detect(b.Env, true)), 0)
		const profile = `{"subscriptions":[{"id":"a"},{"id":"b","isDefault":true},{"id":"c","state":"Disabled"}]}`
		b.WindowsFile(".azure/azureProfile.json", profile)
		cloudtest.Equal(b, "the default", strings.Join(b.Provider.Detect(b.Env, false)[0].Subscriptions, ","), "b")
		cloudtest.Equal(b, "all", strings.Join(b.Provider.Detect(b.Env, true)[0].Subscriptions, ","), "a,b")
	})
}
