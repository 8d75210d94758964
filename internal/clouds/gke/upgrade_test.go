package gke_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/gkesim"
	"github.com/poolguard/poolguard/internal/transport"
)

const blueGreen = `{"strategy":"BLUE_GREEN"}`

func TestNothingMovesPastTheEmulatedVersionWhileTheControlPlaneSoaks(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.SetOnCluster("currentEmulatedVersion", `"1.32"`)
		b.WantCheck(b.Check("control-plane-soak", model.Target{Version: b.From}), model.CheckPassed)
		b.WantRefused(b.Check("control-plane-soak", model.Target{Version: b.To}), "complete-control-plane-upgrade prod")
		b.WantRefused(b.CheckControlPlane("control-plane-soak", b.Next), "complete-control-plane-upgrade prod")
		b.WantError(b.Send(cloudtest.Roll(b.To)), transport.Rejected)
		b.WantError(b.Send(cloudtest.UpgradeControlPlane(b.Next)), transport.Rejected)
	})
}

func TestCancellingABlueGreenRollOnlyPausesIt(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("upgradeSettings", blueGreen)
		target := model.Target{Version: b.To}
		b.Must(b.Send(cloudtest.Roll(b.To)))
		b.Eventually("the old nodes are cordoned", func() bool { return b.Truth().Cordoned > 0 })
		b.WantWords(b.Progress(target).CancelWarning, "pauses", "rolled back")
		pool := b.Apply(model.Write{Kind: model.WriteCancel})
		cloudtest.Equal(b, "desired", pool.Desired, model.Known(6))
		cloudtest.Equal(b, "live", pool.Live, model.Known(12))
		b.WantWords(b.Progress(target).Message, "rolled back")
	})
}

func TestTheLastPhaseOfABlueGreenRollIsWaitedOut(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("upgradeSettings", blueGreen)
		target := model.Target{Version: b.To}
		b.Must(b.Send(cloudtest.Roll(b.To)))
		b.Eventually("it takes no cancel", func() bool { return b.Progress(target).CannotCancel })
		b.WantError(b.Send(model.Write{Kind: model.WriteCancel}), transport.Rejected)
		cloudtest.Equal(b, "live", b.Settled().Live, model.Known(6))
		cloudtest.Equal(b, "reached", b.Progress(target).Reached, true)
	})
}

func TestANewerChannelsPatchIsTakenOnlyByItsFullName(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.SetOnCluster("releaseChannel", `{"channel":"REGULAR"}`)
		targets, err := b.Client.UpgradeTargets(b.T.Context(), b.Read())
		b.Must(err)
		for asked, want := range map[model.Version]bool{"1.33": false, "1.33.6": false, gkesim.RapidPatch: true} {
			offered := targets.Including(asked).ControlPlane
			cloudtest.Equal(b, "on offer for "+string(asked), slices.Contains(offered, gkesim.RapidPatch), want)
		}
		b.Apply(cloudtest.UpgradeControlPlane(gkesim.RapidPatch))
		cloudtest.Equal(b, "version", b.Apply(cloudtest.Roll(gkesim.RapidPatch)).Version, gkesim.RapidPatch)
	})
}

func TestAShortLivedPoolIsRefusedSinceNoNodeWouldBeReplaced(t *testing.T) {
	cloudtest.BothWays(t, "gke", cloudtest.Spec{}, gkesim.ShortLivedRollsRunForDays, func(b *cloudtest.Bench, _ bool) {
		b.Set("upgradeSettings", `{"strategy":"SHORT_LIVED"}`)
		b.WantRefused(b.Check("roll-strategy", model.Target{Version: b.To}), "seven days")
		b.Must(b.Send(cloudtest.Roll(b.To)))
		time.Sleep(24 * time.Hour)
		cloudtest.Equal(b, "a node's version a day later", b.Truth().Versions[0], b.From)
	})
}

func TestAStrategyThatWeDoNotKnowIsQuoted(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("upgradeSettings", `{"strategy":"SIDEWAYS"}`)
		b.WantWords(b.Read().Unrecognized, "SIDEWAYS")
	})
}

func TestTheDNSEndpointNamesItsPermission(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		host := strings.TrimPrefix(b.Cluster.Address, "https://")
		b.SetOnCluster("controlPlaneEndpointsConfig", `{"dnsEndpointConfig":{"endpoint":"`+host+`","allowExternalTraffic":true}}`)
		b.Cluster.SetHook(func(sim.Request) sim.Fault { return sim.Fault{Status: http.StatusForbidden} })
		cluster, err := b.Client.Kube.Client(b.T.Context(), b.Known().Cluster)
		b.Must(err)
		_, _, err = cluster.Nodes(b.T.Context())
		b.WantError(err, transport.Denied, "container.clusters.connect")
	})
}

func TestTheRollNoteFollowsThePoolsSettings(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		note := func() string { return b.Client.Capabilities(b.Read()).RollNote }
		b.WantWords(note(), "an hour")
		b.Set("nodeDrainConfig", `{"pdbTimeoutDuration":"7200s"}`)
		b.WantWords(note(), "120 minutes")
		b.Set("upgradeSettings", blueGreen)
		b.WantWords(note(), "soak")
	})
}

func TestAPoolThatAutopilotManagesInAStandardClusterIsReadOnly(t *testing.T) {
	cloudtest.BothWays(t, "gke", cloudtest.Spec{}, gkesim.AutopilotPoolsAreProvisioned, func(b *cloudtest.Bench, _ bool) {
		b.Set("autopilotConfig", `{"enabled":true}`)
		b.WantWords(b.Listed().ReadOnly, "Autopilot")
	})
}

func TestAStockOutIsFoundByEitherCode(t *testing.T) {
	cloudtest.BothWays(t, "gke", cloudtest.Spec{}, gkesim.ConditionsLackTheOldCode, func(b *cloudtest.Bench, _ bool) {
		b.World.SetStockOut(b.Pool, "the zone is out of machines")
		cloudtest.Equal(b, "why it cannot grow", b.Listed().GrowthBlocked, "the zone is out of machines")
	})
}
