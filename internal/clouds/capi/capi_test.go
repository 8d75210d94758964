package capi_test

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/capisim"
	"github.com/poolguard/poolguard/internal/transport"
)

func TestAnUpgradeSaysWhenItNeedsANewMachineTemplate(t *testing.T) {
	cloudtest.Run(t, "capi", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		target := model.Target{Version: b.To}
		b.WantCheck(b.Check("machine-template", target), model.CheckPassed)
		b.World.Do(func() { b.Cluster.Notes[capisim.ImageNote] = "ubuntu-kube-v1.32.9" })
		b.WantCheck(b.Check("machine-template", target), model.CheckFailed, "names its image in template", "--machine-template")
		target.MachineTemplate = "missing"
		b.WantRefused(b.Check("machine-template", target), "there is no VSphereMachineTemplate missing")
		target.MachineTemplate = "newer"
		b.WantCheck(b.Check("machine-template", target), model.CheckPassed)

		b.Apply(model.Write{Kind: model.WriteRoll, Target: target})
		cloudtest.Equal(b, "release", b.Truth().Release, sim.Release{Version: b.To, Template: "newer"})
		cloudtest.Equal(b, "reached", b.Progress(target).Reached, true)
	})
}

func TestWhatCannotWorkIsRefusedWithItsReason(t *testing.T) {
	cloudtest.Run(t, "capi", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Rewrite("get machinedeployment", "RollingUpdate", "OnDelete")
		b.WantRefused(b.Check("roll-strategy", model.Target{Version: b.To}), "OnDelete")
	})
	for annotation, reason := range map[string]string{"hold-upgrade-sequence": "is held", "other": "will begin it unasked"} {
		cloudtest.Run(t, "capi-topology", cloudtest.Spec{}, func(b *cloudtest.Bench) {
			b.Rewrite("get cluster", "defer-upgrade", annotation)
			b.WantRefused(b.Check("topology", model.Target{Version: b.To}), reason)
		})
	}
}

func TestTheAdminSecretIsReadOnlyIfAsked(t *testing.T) {
	cloudtest.Run(t, "capi", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Kubeconfig = kube.KubeconfigOf(sim.Kubeconfig(b.Account.Management))
		secrets := 0
		listNodes := func() error {
			b.Intercept(func(exchange *cloudtest.Exchange) {
				if exchange.Call == "get secret" {
					secrets++
				}
			})
			client, err := b.Client.Kube.Client(b.T.Context(), b.Known().Cluster)
			b.Must(err)
			_, _, err = client.Nodes(b.T.Context())
			return err
		}
		b.WantError(listNodes(), transport.Denied, "clusterContexts", "readAdminSecret")
		cloudtest.Equal(b, "reads of the Secret, and of the cluster", secrets+b.Cluster.Traffic().Reads, 0)
		cloudtest.Equal(b, "live, from the Machines", b.Listed().Live, model.Known(5))
		b.Source.ReadAdminSecret = true
		b.Must(listNodes())
	})
}

func TestAMachineDeploymentInMidRollIsOnePoolToItsNodes(t *testing.T) {
	cloudtest.Run(t, "capi", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Must(b.Send(cloudtest.Roll(b.To)))
		b.Eventually("a new node has joined", func() bool { return b.Truth().Live > 5 })
		client, err := b.Client.Kube.Client(b.T.Context(), b.Known().Cluster)
		b.Must(err)
		nodes, _, err := client.Nodes(b.T.Context())
		b.Must(err)
		for _, node := range nodes {
			cloudtest.Equal(b, node.Name, node.Pool, "workers")
		}
	})
}
