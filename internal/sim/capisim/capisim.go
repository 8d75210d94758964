// Package capisim speaks the API of a management cluster that runs Cluster API.
package capisim

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/kubesim"
)

// Topology is the Kind of a cluster that a ClusterClass makes. A management cluster
// whose first cluster is one serves v1beta2, and any other v1beta1.
const Topology = "topology"

// ImageNote is the key, in a cluster's Notes, of the image that its machine templates name.
const ImageNote = "image"

// Templates are the machine templates that exist.
var Templates = []string{"standard", "newer"}

const (
	group             = "cluster.x-k8s.io"
	controlPlaneGroup = "controlplane.cluster.x-k8s.io"
	templateGroup     = "infrastructure.cluster.x-k8s.io"
	namespace         = "fleet"
)

// Simulator describes Cluster API to the demo and to the tests.
var Simulator = sim.Simulator{
	Name: "capi", New: New, SelfHosted: true,
	Variants: []sim.Variant{{Name: "capi", Sizes: []int{5}}, {Name: "capi-topology", Kind: Topology, Sizes: []int{5}}},
	LoginByVariable: func(account *sim.Account, _ string) (config.Source, map[string]string) {
		return config.Source{Contexts: []string{account.Management.Name}}, nil
	},
	Wire: sim.Wire{
		ErrorFormat: `{"apiVersion":"v1","kind":"Status","status":"Failure","code":400,"message":"%[2]s [%[1]s]"}`,
		// Each of these is optional in the CRDs.
		OmittedWhenOff: []string{"annotations", minSize, maxSize, "version", "status", "controlPlaneRef"},
	},
}

type server struct{ *sim.Account }

// New adds a management cluster to the world. Each of the account's clusters is one of its workload clusters.
func New(world *sim.World, name string) *sim.Account {
	s := server{world.AddAccount(name, traits())}
	s.AddManagement("management")
	loggedIn := func(call sim.Call) bool { return call.Bearer() == s.Secret }
	s.Handler = &sim.API{Gate: &s.Gate, LoggedIn: loggedIn, Refuse: kubesim.Refuse, Routes: s.routes()}
	return s.Account
}

func traits() *sim.Traits {
	return &sim.Traits{
		Cloud: "capi", Versions: []model.Version{"1.32.9", "1.33.5", "1.34.1"},
		Region: "dc1", Zones: []string{"rack-1"}, MachineType: "standard", BoundsLag: true, WaitsForDrain: true, PauseKeepsSurge: true,
		Settings:  map[string]string{"revisionHistoryLimit": "3", "selector": `{"matchLabels":{"tier":"web"}}`},
		MachineID: func(m *sim.Machine) string { return sim.UUID(uint64(m.Serial)) },
		Group:     func(p *sim.Pool) string { return "MachineDeployment/" + namespace + "/" + p.Name },
		Node: func(m *sim.Machine) sim.NodeIdentity {
			machineSet := m.Pool.Name + "-x7k" + string("bcdfghjklm"[m.Release.Version.Parts()[1]%10]) + "q"
			return sim.NodeIdentity{
				Name: machineSet + "-" + m.ID[:5], ProviderID: "vsphere://" + m.ID, Kubelet: "v" + string(m.Release.Version),
				Labels:      map[string]string{},
				Annotations: map[string]string{group + "/owner-kind": "MachineSet", group + "/owner-name": machineSet},
			}
		},
	}
}

func (s server) version() string {
	if len(s.Clusters) > 0 && s.Clusters[0].Kind == Topology {
		return "v1beta2"
	}
	return "v1beta1"
}

func (s server) routes() []sim.Route {
	const all, one = "/apis/" + group + "/{version}", "/apis/" + group + "/{version}/namespaces/{namespace}"
	const controlPlanes, templates = "/apis/" + controlPlaneGroup + "/{version}", "/apis/" + templateGroup + "/{version}"
	isServed := func(call sim.Call) bool { return call.PathValue("version") == s.version() }
	read := func(path, name, needs string, serve func(sim.Call) sim.Reply) sim.Route {
		return sim.Route{Pattern: "GET " + path, Name: name, Needs: needs, When: isServed, Serve: serve}
	}
	write := func(path, name string, serve func(sim.Call) sim.Reply) sim.Route {
		return sim.Route{Pattern: "PATCH " + path, Name: name, Needs: "patch", Write: true, When: isServed, Serve: serve}
	}
	return []sim.Route{
		{Pattern: "GET /apis/{group}", Name: "discovery", Needs: "get", Serve: s.discover},
		// It needs a permission that the policies leave to those who ask for it.
		{Pattern: "GET /api/v1/namespaces/{namespace}/secrets/{name}", Name: "get secret", Public: true, Serve: s.getSecret},
		{Pattern: "GET /api/v1/namespaces/{namespace}/events", Name: "list events", Needs: "events", Serve: s.listEvents},
		read(all+"/clusters", "list clusters", "clusters", s.lister("Cluster", s.clusters)),
		read(one+"/clusters/{name}", "get cluster", "clusters", getter("clusters", s.clusters)),
		write(one+"/clusters/{name}", "patch cluster", s.patchCluster),
		read(all+"/machinedeployments", "list machinedeployments", "machinedeployments", s.lister("MachineDeployment", s.deployments)),
		read(one+"/machinedeployments/{name}", "get machinedeployment", "machinedeployments", getter("machinedeployments", s.deployments)),
		write(one+"/machinedeployments/{name}", "patch machinedeployment", s.patchDeployment),
		read(all+"/machinepools", "list machinepools", "machinepools", s.lister("MachinePool", func() []kubesim.Custom { return nil })),
		read(all+"/machinesets", "list all machinesets", "machinesets", s.lister("MachineSet", s.machineSets)),
		read(one+"/machinesets", "list machinesets", "machinesets", s.lister("MachineSet", s.machineSets)),
		read(all+"/machines", "list all machines", "machines", s.lister("Machine", s.machines)),
		read(one+"/machines", "list machines", "machines", s.lister("Machine", s.machines)),
		write(one+"/machines/{name}", "patch machine", s.patchMachine),
		read(controlPlanes+"/kubeadmcontrolplanes", "list control planes", controlPlaneGroup,
			s.lister("KubeadmControlPlane", s.controlPlanes)),
		read(controlPlanes+"/namespaces/{namespace}/kubeadmcontrolplanes/{name}", "get control plane", controlPlaneGroup,
			getter("kubeadmcontrolplanes", s.controlPlanes)),
		read(templates+"/namespaces/{namespace}/vspheremachinetemplates/{name}", "get machine template", templateGroup,
			getter("vspheremachinetemplates", s.templates)),
	}
}

func (s server) discover(call sim.Call) sim.Reply {
	name := call.PathValue("group")
	version := metav1.GroupVersionForDiscovery{GroupVersion: name + "/" + s.version(), Version: s.version()}
	return sim.OK(metav1.APIGroup{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroup"}, Name: name,
		Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version,
	})
}

func isIn(call sim.Call, object kubesim.Custom) bool {
	return call.PathValue("namespace") == "" || call.PathValue("namespace") == object.Metadata.Namespace
}

func (s server) lister(kind string, objects func() []kubesim.Custom) func(sim.Call) sim.Reply {
	return func(call sim.Call) sim.Reply {
		var found []kubesim.Custom
		for _, object := range objects() {
			if isIn(call, object) {
				found = append(found, object)
			}
		}
		return kubesim.ListCustom(s.Management, call, metav1.TypeMeta{APIVersion: group + "/" + s.version(), Kind: kind}, found)
	}
}

func getter(resource string, objects func() []kubesim.Custom) func(sim.Call) sim.Reply {
	return func(call sim.Call) sim.Reply {
		for _, object := range objects() {
			if isIn(call, object) && object.Metadata.Name == call.PathValue("name") {
				return sim.OK(object)
			}
		}
		return kubesim.NotFound(call, resource)
	}
}

// clusterIn returns the one cluster of a request's namespace, or nil.
func (s server) clusterIn(call sim.Call) *sim.Cluster {
	for _, c := range s.Clusters {
		if namespaceOf(c) == call.PathValue("namespace") {
			return c
		}
	}
	return nil
}

func (s server) getSecret(call sim.Call) sim.Reply {
	c := s.clusterIn(call)
	if call.Bearer() != s.Secret {
		return kubesim.Refuse(call, http.StatusUnauthorized, "Unauthorized")
	}
	if c == nil || call.PathValue("name") != c.Name+"-kubeconfig" {
		return kubesim.NotFound(call, "secrets")
	}
	meta := metaOf(c, call.PathValue("name"), c.ID+"-secret", 0)
	return sim.OK(sim.Object{"apiVersion": "v1", "kind": "Secret", "metadata": meta, "data": sim.Object{"value": sim.Kubeconfig(c)}})
}
