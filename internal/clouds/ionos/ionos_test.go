package ionos_test

import (
	"fmt"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ionossim"
	"github.com/poolguard/poolguard/internal/transport"
)

func TestAFreezeSwitchesAutoscalingOffAndKeepsEveryOtherField(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		before := b.Truth()
		write := model.Write{Kind: model.WriteSize, Bounds: b.Client.BoundsFor(b.Read(), 5, 5)}
		line, err := b.Client.Describe(b.Read(), write)
		b.Must(err)
		cloudtest.Equal(b, "request", line, `PUT nodepools/workers {"autoScaling":{},"nodeCount":5}`)
		cloudtest.Equal(b, "autoscaling", b.Apply(write).Autoscaling, model.Off)
		cloudtest.Equal(b, "other fields kept", maps.Equal(before.Settings, b.Truth().Settings), true)
	})
}

func TestTheSurgeNodeIsNotTheSizeAndTheNewVersionIsNotTheEnd(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		target := model.Target{Version: b.To}
		b.Must(b.Send(model.Write{Kind: model.WriteRoll, Target: target}))
		b.Eventually("the surge node runs", func() bool { return b.Read().Live == model.Known(6) })
		pool := b.Read()
		cloudtest.Equal(b, "desired", pool.Desired, model.Known(5))
		cloudtest.Equal(b, "version", pool.Version, b.To)
		cloudtest.Equal(b, "state", pool.State, model.StateUpgrading)
		cloudtest.Equal(b, "reached", b.Progress(target).Reached, false)
		b.Settled()
		cloudtest.Equal(b, "reached", b.Progress(target).Reached, true)
	})
}

func TestAServerTypeThatTheSDKDoesNotKnowStillLists(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Pool.SetSetting("serverType", `"Quantum"`) })
		cloudtest.Equal(b, "desired", b.Listed().Desired, model.Known(5))
	})
}

func TestUnreadableNodesLeaveLiveUnknown(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Refuse("K8sNodepoolsNodesGet", http.StatusForbidden)
		cloudtest.Equal(b, "live", b.Listed().Live, model.Count{})
	})
}

func TestASteadyPollReadsNoNodesUntilThePoolChanges(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Listed()
		first := b.Account.Traffic().Reads
		b.Listed()
		cloudtest.Equal(b, "requests", b.Account.Traffic().Reads-first, 2)
		b.World.Apply(b.Pool, nil, model.Known(3))
		time.Sleep(5 * time.Second)
		cloudtest.Equal(b, "live", b.Listed().Live, model.Known(3))
	})
}

func TestAPinnedCertificateDoesNotRemoveTheReadOnlyGuard(t *testing.T) {
	t.Setenv("IONOS_PINNED_CERT", "00:11")
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Env.ReadOnly = true
		b.Reopen()
		b.WantError(b.Send(model.Write{Kind: model.WriteSize}), transport.ReadOnly)
	})
}

func TestLoginsFromTheEnvironmentAndFromIonosctl(t *testing.T) {
	logins := map[string]func(*cloudtest.Bench){
		"token": func(b *cloudtest.Bench) { b.Variables["IONOS_TOKEN"] = b.Account.Secret + "\r\n" },
		"password": func(b *cloudtest.Bench) {
			b.Variables["IONOS_USERNAME"], b.Variables["IONOS_PASSWORD"] = ionossim.Username, b.Account.Secret
		},
		"profile": func(b *cloudtest.Bench) {
			const profiles = "profiles:\n- name: a\n  credentials: {token: wrong}\n- name: b\n  credentials:\n    token: "
			b.WindowsFile(".config/ionosctl/config.yaml", "currentProfile: b\n"+profiles+b.Account.Secret+"\n")
		},
		"legacy file": func(b *cloudtest.Bench) {
			b.WindowsFile(".config/ionosctl/config.json", fmt.Sprintf("{\n\"userdata.token\": %q\n}", b.Account.Secret))
		},
	}
	for name, logIn := range logins {
		t.Run(name, func(t *testing.T) {
			cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
				b.Source.TokenEnv, b.Source.Endpoint = "", b.Source.Endpoint+"/"
				b.Reopen()
				b.WantError(b.ListError(), transport.LoggedOut, "IONOS_TOKEN", "ionosctl login")
				cloudtest.Equal(b, "sources before", len(b.Provider.Detect(b.Env, false)), 0)
				logIn(b)
				b.Reopen()
				b.Must(b.ListError())
				cloudtest.Equal(b, "sources after", len(b.Provider.Detect(b.Env, false)), 1)
			})
		})
	}
}

func TestADamagedLoginFileIsNamedAndNotQuoted(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Source.TokenEnv = ""
		b.Source.CredentialsFile = b.WindowsFile("login.yaml", "profiles: "+b.Account.Secret)
		b.Reopen()
		b.WantError(b.ListError(), transport.LoggedOut, "login.yaml")
	})
}

func TestPreflightWantsASpareAddressAndWarnsOfMaintenance(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Sizes: []int{2}}}}, func(b *cloudtest.Bench) {
		cloudtest.Equal(b, "no addresses", b.Check("spare-address", model.Target{}).Status, model.CheckPassed)
		cloudtest.Equal(b, "window on Wednesday", b.Check("maintenance-window", model.Target{}).Status, model.CheckPassed)
		b.World.Do(func() {
			b.Pool.SetSetting("publicIps", `["192.0.2.1","192.0.2.2"]`)
			b.Pool.SetSetting("maintenanceWindow", fmt.Sprintf(`{"dayOfTheWeek":"%s","time":"02:00:00Z"}`, time.Now().UTC().Weekday()))
		})
		cloudtest.Equal(b, "no spare", b.Check("spare-address", model.Target{}).Status, model.CheckFailed)
		cloudtest.Equal(b, "window in two hours", b.Check("maintenance-window", model.Target{}).Status, model.CheckWarning)
	})
}

func TestTheClusterIsReachedWithTheKubeconfigThatIONOSHandsOut(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		access, err := b.Client.Access(b.T.Context(), b.Known().Cluster)
		b.Must(err)
		token, err := access.Token(b.T.Context(), false)
		b.Must(err)
		cloudtest.Equal(b, "token", token, b.Cluster.Token)
		cloudtest.Equal(b, "address", access.Address, b.Cluster.Address)
	})
}
