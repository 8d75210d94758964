// Package ibmsim speaks IBM Cloud's container API for VPC and classic clusters,
// its IAM token endpoint, and the autoscaler add-on's ConfigMap.
package ibmsim

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// The kinds of cluster.
const (
	VPC     = "vpc-gen2"
	Classic = "classic"
)

const (
	tokenPath     = "/identity/token"
	resourceGroup = "4f3c2b1a9d8e47f6a5b4c3d2e1f00918"
)

// The open questions.
const (
	RebalancingOffIsOmitted   sim.Question = "ibm: is autobalanceEnabled left out when it is false?"
	ScaleDownStopsRebalancing sim.Question = "ibm: does the autoscaler's scale-down switch automatic rebalancing off?"
	OpenShiftSkewIsEnforced   sim.Question = "ibm: is an OpenShift master refused if workers would trail by two minors?"
	KubeconfigNeedsOperator   sim.Question = "ibm: is a Viewer refused the kubeconfig?"
)

// AddOnNote, in a cluster's Notes, replaces the version of its autoscaler add-on.
const AddOnNote = "add-on"

// MakeOpenShift moves a cluster to OpenShift 4.18, and its workers to 4.17.
func MakeOpenShift(c *sim.Cluster) {
	versions := []model.Version{"4.17.40_1570_openshift", "4.18.24_1550_openshift", "4.19.12_1530_openshift"}
	c.Account.Traits.Versions, c.Version = versions, versions[1]
	for _, worker := range workers(c) {
		worker.Release.Version = versions[0]
	}
}

func platform(version model.Version) string {
	if strings.HasSuffix(string(version), "_openshift") {
		return "openshift"
	}
	return "kubernetes"
}

// Simulator describes this cloud to the demo and to the tests.
var Simulator = sim.Simulator{
	Name: "ibm", New: New,
	Variants: []sim.Variant{{Name: "ibm-vpc", Kind: VPC, Sizes: []int{3, 3}}, {Name: "ibm-classic", Kind: Classic, Sizes: []int{3, 3}}},
	LoginByVariable: func(account *sim.Account, variable string) (config.Source, map[string]string) {
		return config.Source{APIKeyEnv: variable, AuthEndpoint: account.Address}, map[string]string{variable: account.Secret}
	},
	NeedsContexts: true,
	Wire:          sim.Wire{ErrorFormat: `{"code":%q,"description":%q}`, EmptyList: "[]", WritesHaveNoReply: true},
}

type server struct{ *sim.Account }

// New adds an IBM Cloud account to the world.
func New(world *sim.World, name string) *sim.Account {
	s := server{world.AddAccount(name, traits())}
	s.Handler = &sim.API{Gate: &s.Gate, Refuse: refuse, LoggedIn: s.loggedIn, Routes: s.routes()}
	return s.Account
}

func (s server) loggedIn(call sim.Call) bool { return call.Bearer() == s.AccessToken() }

func traits() *sim.Traits {
	return &sim.Traits{
		Cloud: "ibm", Versions: []model.Version{"1.31.13_1580", "1.32.9_1560", "1.33.5_1540", "1.34.1_1530"},
		Region: "eu-de", Zones: []string{"eu-de-1", "eu-de-2", "eu-de-3"}, MachineType: "bx2.4x16",
		PerZoneBounds: true, BoundsLag: true, Changed: changed, ConfigMapWritten: configMapWritten,
		Settings: map[string]string{"labels": `{"team":"platform"}`, "operatingSystem": `"UBUNTU_24_64"`},
		Group:    func(p *sim.Pool) string { return p.Name },
		MachineID: func(m *sim.Machine) string {
			return fmt.Sprintf("kube-%s-%s-%08x", clusterID(m.Pool.Cluster), m.Pool.Name, m.Serial)
		},
		Node: func(m *sim.Machine) sim.NodeIdentity {
			return sim.NodeIdentity{
				Name:       privateAddress(m),
				ProviderID: "ibm://" + resourceGroup + "///" + clusterID(m.Pool.Cluster) + "/" + m.ID,
				Kubelet:    "v" + m.Release.Version.Short() + "+IKS",
				Labels: map[string]string{
					"ibm-cloud.kubernetes.io/worker-pool-name": m.Pool.Name, "ibm-cloud.kubernetes.io/worker-pool-id": poolID(m.Pool),
					"ibm-cloud.kubernetes.io/worker-id": m.ID, "ibm-cloud.kubernetes.io/worker-version": string(m.Release.Version),
				},
			}
		},
	}
}

func privateAddress(m *sim.Machine) string {
	return fmt.Sprintf("10.%d.%d.%d", 240+m.Serial>>16, m.Serial>>8&255, m.Serial&255)
}

func clusterID(c *sim.Cluster) string { return strings.ReplaceAll(c.ID, "-", "")[:20] }
func poolID(p *sim.Pool) string       { return clusterID(p.Cluster) + "-" + p.ID[:7] }

func findPool(c *sim.Cluster, key string) *sim.Pool {
	for _, p := range c.ManagedPools() {
		if p.Name == key || poolID(p) == key {
			return p
		}
	}
	return nil
}

func (s server) token(call sim.Call) sim.Reply {
	form, _ := url.ParseQuery(string(call.Payload))
	client, secret, _ := call.BasicAuth()
	if form.Get("apikey") != s.Secret && (form.Get("refresh_token") != s.Secret || client != "bx" || secret != "bx") {
		return refuse(call, http.StatusUnauthorized, "Provided API key could not be found.")
	}
	return sim.OK(sim.Object{"access_token": s.AccessToken(), "token_type": "Bearer", "expires_in": 3600})
}

func refuse(call sim.Call, status int, message string) sim.Reply {
	if call.URL.Path == tokenPath && status == http.StatusUnauthorized {
		return sim.Reply{Status: http.StatusBadRequest, Body: sim.Object{"errorCode": "BXNIM0415E", "errorMessage": message}}
	}
	code := fmt.Sprintf("E%04d", status)
	body := sim.Object{"incidentID": sim.UUID(uint64(status)), "code": code, "description": message, "type": "General"}
	return sim.Reply{Status: status, Body: body}
}

// request is a call with every field that any body may have.
type request struct {
	sim.Call
	body struct {
		Cluster, Workerpool, WorkerID, Action, Format string
		Version                                       model.Version
		Size                                          model.Count
		Update, Force                                 bool
	}
}

// on finds the cluster, which a call names in its path, its query or its body.
func (s server) on(serve func(request, *sim.Cluster) sim.Reply) func(sim.Call) sim.Reply {
	return func(call sim.Call) sim.Reply {
		r := request{Call: call}
		if call.Method != http.MethodGet {
			if err := call.Decode(&r.body); err != nil {
				return refuse(call, http.StatusBadRequest, err.Error())
			}
		}
		key := call.PathValue("cluster") + call.Query("cluster") + r.body.Cluster
		for _, c := range s.Clusters {
			if c.Name == key || clusterID(c) == key {
				return serve(r, c)
			}
		}
		return refuse(call, http.StatusNotFound, "The specified cluster could not be found.")
	}
}
