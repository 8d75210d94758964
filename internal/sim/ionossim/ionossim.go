// Package ionossim speaks the IONOS Cloud API for Managed Kubernetes.
package ionossim

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// Username logs in with the account's Secret as its password.
const Username = "operator@example.com"

const (
	clusterPath = "/cloudapi/v6/k8s/{cluster}"
	poolPath    = clusterPath + "/nodepools/{pool}"
)

// The permissions, as Terraform spells them.
const (
	mayRead = "create_k8s_cluster = true, ionoscloud_share"
	mayEdit = "edit_privilege = true"
)

// The open questions.
const (
	ClusterPutClearsOmittedFields sim.Question = "ionos: does a cluster PUT clear the fields that it leaves out?"
	BusyPoolQueuesWrites          sim.Question = "ionos: is a write to a pool that is resizing queued?"
	CountIsOptionalBesideBounds   sim.Question = "ionos: may a PUT that sends bounds leave out nodeCount?"
	ResendingDoesNotRestartARoll  sim.Question = "ionos: is the pool's own version ignored after a failed roll?"
)

// Simulator describes this cloud to the demo and to the tests.
var Simulator = sim.Simulator{
	Name: "ionos", New: New,
	Variants: []sim.Variant{{Name: "ionos", Sizes: []int{5}}},
	LoginByVariable: func(account *sim.Account, variable string) (config.Source, map[string]string) {
		return config.Source{TokenEnv: variable}, map[string]string{variable: account.Secret}
	},
	Wire: sim.Wire{ErrorFormat: `{"messages":[{"errorCode":%q,"message":%q}]}`, OmittedWhenOff: []string{"autoScaling"}},
}

type server struct{ *sim.Account }

// New adds an IONOS contract to the world.
func New(world *sim.World, name string) *sim.Account {
	s := server{world.AddAccount(name, traits())}
	s.Handler = &sim.API{Gate: &s.Gate, LoggedIn: s.loggedIn, Refuse: refuse, Routes: s.routes()}
	return s.Account
}

func traits() *sim.Traits {
	return &sim.Traits{
		Cloud: "ionos", Versions: []model.Version{"1.23.9", "1.24.9", "1.25.6"},
		Region: "de/fra", Zones: []string{"AUTO"}, MachineType: "INTEL_ICELAKE", LocksPool: true, ForcesDrain: true,
		Settings: map[string]string{
			"labels": `{"team":"platform"}`, "annotations": `{"owner":"sre"}`, "lans": `[{"dhcp":true,"id":2}]`,
			"maintenanceWindow": `{"dayOfTheWeek":"Wednesday","time":"03:30:00Z"}`, "serverType": `"VCPU"`,
			"taints": `[{"effect":"PreferNoSchedule","key":"tier","value":"web"}]`,
		},
		ClusterSettings: map[string]string{
			"apiSubnetAllowList": `["198.51.100.0/24"]`, "s3Buckets": `[{"name":"audit-log"}]`,
			"maintenanceWindow": `{"dayOfTheWeek":"Sunday","time":"02:00:00Z"}`,
		},
		MachineID: func(m *sim.Machine) string { return sim.UUID(uint64(m.Serial)) },
		Node: func(m *sim.Machine) sim.NodeIdentity {
			return sim.NodeIdentity{
				Name: nodeName(m), ProviderID: "ionos://" + m.ID, Kubelet: "v" + string(m.Release.Version),
				Labels: map[string]string{"cloud.ionos.com/nodepool-name": m.Pool.Name},
			}
		},
	}
}

func nodeName(m *sim.Machine) string { return m.Pool.Name + "-" + m.ID[:8] }

func (s server) loggedIn(call sim.Call) bool {
	user, password, _ := call.BasicAuth()
	return call.Bearer() == s.Secret || (user == Username && password == s.Secret)
}

func refuse(_ sim.Call, status int, message string) sim.Reply {
	messages := []sim.Object{{"errorCode": strconv.Itoa(status), "message": message}}
	return sim.Reply{Status: status, Body: sim.Object{"httpStatus": status, "messages": messages}}
}

func invalid(format string, args ...any) sim.Reply {
	return refuse(sim.Call{}, http.StatusUnprocessableEntity, fmt.Sprintf(format, args...))
}

func (s server) onCluster(serve func(sim.Call, *sim.Cluster) sim.Reply) func(sim.Call) sim.Reply {
	return func(call sim.Call) sim.Reply {
		if c := s.Cluster(call.PathValue("cluster")); c != nil && c.ID == call.PathValue("cluster") {
			return serve(call, c)
		}
		return refuse(call, http.StatusNotFound, "Resource does not exist")
	}
}

func (s server) onPool(serve func(sim.Call, *sim.Pool) sim.Reply) func(sim.Call) sim.Reply {
	return s.onCluster(func(call sim.Call, c *sim.Cluster) sim.Reply {
		if p := c.Pool(call.PathValue("pool")); p != nil && p.ID == call.PathValue("pool") {
			return serve(call, p)
		}
		return refuse(call, http.StatusNotFound, "Resource does not exist")
	})
}
