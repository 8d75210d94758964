// Package gkesim speaks the GKE API, the calls of Compute Engine that go with
// it, and Google's token endpoint. An account is one project.
package gkesim

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// Project is the id of every account's project, and TokenPath its token endpoint.
const (
	Project   = "acme"
	TokenPath = "/token"
)

const (
	locationPath = "/v1/projects/" + Project + "/locations/{location}"
	clusterPath  = locationPath + "/clusters/{cluster}"
	poolPath     = clusterPath + "/nodePools/{pool}"
	groupPath    = "/compute/v1/projects/" + Project + "/zones/{zone}/instanceGroupManagers/{group}"
)

// The open questions.
const (
	ShortLivedRollsRunForDays    sim.Question = "gke: does the operation of a SHORT_LIVED roll last until the nodes expire?"
	AutopilotPoolsAreProvisioned sim.Question = "gke: does a pool that Autopilot manages also say autoprovisioned?"
	ConditionsLackTheOldCode     sim.Question = "gke: has the deprecated code of a condition gone?"
)

// RapidPatch is a patch of 1.33 that only the rapid channel has.
const RapidPatch model.Version = "1.33.6-gke.1054000"

// Simulator describes this cloud to the demo and to the tests.
var Simulator = sim.Simulator{
	Name: "gke", New: New,
	Variants: []sim.Variant{{Name: "gke", Sizes: []int{3, 3}}},
	LoginByVariable: func(account *sim.Account, variable string) (config.Source, map[string]string) {
		return config.Source{Projects: []string{Project}, TokenEnv: variable}, map[string]string{variable: account.AccessToken()}
	},
	LoginByFile: func(account *sim.Account) (config.Source, string) {
		return config.Source{Projects: []string{Project}, AuthEndpoint: account.Address + TokenPath}, Credentials(account)
	},
	Wire: sim.Wire{
		ErrorFormat: `{"error":{"status":%q,"message":%q}}`, EmptyList: "{}",
		OmittedWhenOff: []string{"autoscaling", "enabled", "minNodeCount"},
	},
}

type server struct{ *sim.Account }

// New adds a Google project to the world.
func New(world *sim.World, name string) *sim.Account {
	s := server{world.AddAccount(name, traits())}
	s.Handler = &sim.API{Gate: &s.Gate, Refuse: refuse, LoggedIn: s.loggedIn, Routes: s.routes()}
	return s.Account
}

func (s server) loggedIn(call sim.Call) bool { return call.Bearer() == s.AccessToken() }

func traits() *sim.Traits {
	return &sim.Traits{
		Cloud: "gke", Versions: []model.Version{"1.31.13-gke.1023000", "1.32.9-gke.1108000", "1.33.5-gke.1162000", "1.34.1-gke.1431000"},
		Region: "europe-west1", Zones: []string{"europe-west1-b", "europe-west1-c", "europe-west1-d"}, MachineType: "e2-standard-4",
		PerZoneBounds: true, Policy: "BALANCED", BoundsLag: true, ForcesDrain: true,
		Settings: map[string]string{
			"management": `{"autoRepair":true}`, "upgradeSettings": `{"maxSurge":1,"strategy":"SURGE"}`, "podIpv4CidrSize": "24",
			"networkConfig": `{"podIpv4CidrBlock":"10.8.0.0/14","podIpv4RangeUtilization":0.25}`,
		},
		ClusterSettings: map[string]string{
			"networkConfig": `{"subnetwork":"projects/` + Project + `/regions/europe-west1/subnetworks/nodes"}`,
		},
		AcceptsToken: func(c *sim.Cluster, token string) bool { return token == c.Account.AccessToken() },
		MachineID: func(m *sim.Machine) string {
			return fmt.Sprintf("%s-%04x", group{pool: m.Pool, zone: m.Zone}.base(), m.Serial)
		},
		Node: func(m *sim.Machine) sim.NodeIdentity {
			return sim.NodeIdentity{
				Name: m.ID, ProviderID: "gce://" + Project + "/" + m.ZoneName() + "/" + m.ID, Kubelet: "v" + string(m.Release.Version),
				Labels: map[string]string{"cloud.google.com/gke-nodepool": m.Pool.Name},
			}
		},
	}
}

// Credentials returns application default credentials for an account.
func Credentials(account *sim.Account) string {
	const format = `{"type": "authorized_user", "client_id": "simulated", "client_secret": "simulated", "refresh_token": %q}`
	return fmt.Sprintf(format+"\n", account.Secret)
}

func (s server) token(call sim.Call) sim.Reply {
	if form, _ := url.ParseQuery(string(call.Payload)); form.Get("refresh_token") != s.Secret {
		return refuse(call, http.StatusUnauthorized, "Token has been expired or revoked.")
	}
	return sim.OK(sim.Object{"access_token": s.AccessToken(), "token_type": "Bearer", "expires_in": 3599})
}

func refuse(call sim.Call, status int, message string) sim.Reply {
	if call.URL.Path == TokenPath && status == http.StatusUnauthorized {
		return sim.Reply{Status: http.StatusBadRequest, Body: sim.Object{"error": "invalid_grant", "error_description": message}}
	}
	return sim.Reply{Status: status, Body: sim.Object{"error": sim.Object{"code": status, "message": message}}}
}

func (s server) onCluster(serve func(sim.Call, *sim.Cluster) sim.Reply) func(sim.Call) sim.Reply {
	return func(call sim.Call) sim.Reply {
		for _, c := range s.Clusters {
			if c.Name == call.PathValue("cluster") && c.Region == call.PathValue("location") {
				return serve(call, c)
			}
		}
		return refuse(call, http.StatusNotFound, "Not found: "+call.URL.Path)
	}
}

func (s server) onPool(serve func(sim.Call, *sim.Pool) sim.Reply) func(sim.Call) sim.Reply {
	return s.onCluster(func(call sim.Call, c *sim.Cluster) sim.Reply {
		if p := c.Pool(call.PathValue("pool")); p != nil {
			return serve(call, p)
		}
		return refuse(call, http.StatusNotFound, "Not found: "+call.URL.Path)
	})
}
