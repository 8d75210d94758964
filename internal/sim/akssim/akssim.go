// Package akssim speaks the AKS part of Azure Resource Manager, and Entra's
// token endpoint. An account is one subscription.
package akssim

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/time/rate"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// Subscription and Tenant are every account's ids.
const (
	Subscription = "3f2b8c1e-7a54-4d96-b0c3-5e8a1d7f4c20"
	Tenant       = "9d41e6b7-2c08-4f35-a1d9-6b3e0c8f5a72"
)

// Entra is the kind of cluster whose kubeconfig holds no token.
const Entra = "entra"

const (
	provider    = "/providers/Microsoft.ContainerService/managedClusters"
	clusterPath = "/subscriptions/" + Subscription + "/resourceGroups/platform" + provider + "/{cluster}"
	poolPath    = clusterPath + "/agentPools/{pool}"
	profilePath = "/upgradeProfiles/default"
	entraToken  = "-for-clusters"
)

// The permissions. A PUT also needs one on each resource that its body links to.
const (
	action       = "Microsoft.ContainerService/managedClusters/"
	JoinSubnet   = "Microsoft.Network/virtualNetworks/subnets/join/action"
	clusterLinks = "Microsoft.ManagedIdentity/userAssignedIdentities/assign/action, " +
		"Microsoft.OperationalInsights/workspaces/sharedkeys/read"
)

// The open questions.
const (
	ChannelRollsEveryPool     sim.Question = "aks: under an auto-upgrade channel, does a cluster PUT without pools roll them all?"
	DeletedMachineIsRefilled  sim.Question = "aks: does deleteMachines leave the count as it is?"
	HalfARollHasNoWayBack     sim.Question = "aks: is the earlier version listed only once a roll has succeeded?"
	RetiredOSBlocksTheCluster sim.Question = "aks: is a control plane refused a version that one pool's OS cannot take?"
)

// LockNote, in a cluster's Notes, names a read-only lock on it.
const LockNote = "lock"

// Simulator describes this cloud to the demo and to the tests.
var Simulator = sim.Simulator{
	Name: "aks", New: New,
	Variants: []sim.Variant{{Name: "aks", Sizes: []int{5}}},
	LoginByVariable: func(account *sim.Account, variable string) (config.Source, map[string]string) {
		source := config.Source{Subscriptions: []string{Subscription}, TokenEnv: variable}
		return source, map[string]string{variable: account.AccessToken()}
	},
	Wire: sim.Wire{ErrorFormat: `{"error":{"code":%q,"message":%q}}`},
}

type server struct {
	*sim.Account
	// puts holds each pool's allowance of PUTs.
	puts map[*sim.Pool]*rate.Limiter
}

// New adds an Azure subscription to the world.
func New(world *sim.World, name string) *sim.Account {
	s := server{Account: world.AddAccount(name, traits()), puts: map[*sim.Pool]*rate.Limiter{}}
	s.Handler = &sim.API{Gate: &s.Gate, Refuse: refuse, LoggedIn: s.loggedIn, Routes: s.routes()}
	return s.Account
}

func (s server) loggedIn(call sim.Call) bool { return call.Bearer() == s.AccessToken() }

// The node images.
const (
	LatestImage = "AKSUbuntu-2204gen2containerd-202511.07.0"
	OlderImage  = "AKSUbuntu-2204gen2containerd-202508.20.1"
)

func traits() *sim.Traits {
	return &sim.Traits{
		Cloud: "aks", Versions: []model.Version{"1.31.13", "1.32.9", "1.33.5", "1.34.1"},
		Region: "westeurope", Zones: []string{"westeurope-1", "westeurope-2", "westeurope-3"},
		MachineType: "Standard_D4s_v5", EnforcesMin: true,
		Settings: map[string]string{
			"mode": `"User"`, "type": `"VirtualMachineScaleSets"`, "nodeLabels": `{"team":"platform"}`,
			"upgradeSettings": `{"maxSurge":"1"}`, "fieldOfANewerAPI": `{"quota":9007199254740991}`,
			"vnetSubnetID": `"` + subnetID + `"`,
		},
		LatestImage:   func(model.Version) string { return LatestImage },
		OlderImage:    func(model.Version) string { return "AKSUbuntu-2204gen2containerd-202507.21.0" },
		AcceptsToken:  func(c *sim.Cluster, token string) bool { return token == c.Account.AccessToken()+entraToken },
		Group:         scaleSet,
		ParksMachines: parksMachines,
		MachineID:     func(m *sim.Machine) string { return strconv.Itoa(m.Serial) },
		Node: func(m *sim.Machine) sim.NodeIdentity {
			set := "/subscriptions/" + Subscription + "/resourceGroups/" + strings.ToLower(nodeResourceGroup(m.Pool.Cluster)) +
				"/providers/Microsoft.Compute/virtualMachineScaleSets/" + scaleSet(m.Pool)
			return sim.NodeIdentity{
				Name:       fmt.Sprintf("%s%06s", scaleSet(m.Pool), strconv.FormatInt(int64(m.Serial), 36)),
				ProviderID: "azure://" + set + "/virtualMachines/" + m.ID,
				Kubelet:    "v" + string(m.Release.Version),
				Labels:     map[string]string{"kubernetes.azure.com/agentpool": m.Pool.Name, "agentpool": m.Pool.Name},
			}
		},
	}
}

func nodeResourceGroup(c *sim.Cluster) string { return "MC_platform_" + c.Name + "_" + c.Region }

// scaleSet has eight decimal digits in its name.
func scaleSet(p *sim.Pool) string {
	serial, _ := strconv.ParseUint(p.ID[:8], 16, 32)
	return fmt.Sprintf("aks-%s-%08d-vmss", p.Name, serial%100_000_000)
}

func parksMachines(p *sim.Pool) bool {
	return p.Setting("scaleDownMode") == `"Deallocate"` || p.Setting("scaleSetEvictionPolicy") == `"Deallocate"`
}

func (s server) discovery(sim.Call) sim.Reply {
	base := s.Address + "/" + Tenant
	return sim.OK(sim.Object{
		"issuer": base + "/v2.0", "token_endpoint": base + "/oauth2/v2.0/token", "authorization_endpoint": base + "/oauth2/v2.0/authorize",
	})
}

func (s server) token(call sim.Call) sim.Reply {
	form, _ := url.ParseQuery(string(call.Payload))
	if form.Get("client_secret") != s.Secret {
		body := sim.Object{"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret provided."}
		return sim.Reply{Status: http.StatusUnauthorized, Body: body}
	}
	token := s.AccessToken()
	if strings.Contains(form.Get("scope"), "6dae42f8-4368-4678-94ff-3960e28e3630") {
		token += entraToken
	}
	return sim.OK(sim.Object{"access_token": token, "token_type": "Bearer", "expires_in": 3599})
}

func failure(status int, code, message string) sim.Reply {
	return sim.Reply{Status: status, Body: sim.Object{"error": sim.Object{"code": code, "message": message}}}
}

func refuse(_ sim.Call, status int, message string) sim.Reply {
	return failure(status, strings.ReplaceAll(http.StatusText(status), " ", ""), message)
}

func (s server) onCluster(serve func(sim.Call, *sim.Cluster) sim.Reply) func(sim.Call) sim.Reply {
	return func(call sim.Call) sim.Reply {
		if call.Query("api-version") == "" {
			return failure(http.StatusBadRequest, "MissingApiVersionParameter", "The api-version query parameter is required.")
		}
		c := s.Cluster(call.PathValue("cluster"))
		switch {
		case c == nil:
			return failure(http.StatusNotFound, "ResourceNotFound", "The managed cluster was not found.")
		case c.Notes[LockNote] != "" && call.Method != http.MethodGet:
			return failure(http.StatusConflict, "ScopeLocked", "The scope cannot be written, because of the lock "+c.Notes[LockNote]+".")
		}
		return serve(call, c)
	}
}

func (s server) onPool(serve func(sim.Call, *sim.Pool) sim.Reply) func(sim.Call) sim.Reply {
	return s.onCluster(func(call sim.Call, c *sim.Cluster) sim.Reply {
		if p := c.Pool(call.PathValue("pool")); p != nil {
			return serve(call, p)
		}
		return failure(http.StatusNotFound, "NotFound", "The agent pool was not found.")
	})
}
