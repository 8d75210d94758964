// Package ionossim speaks the IONOS Cloud API for Managed Kubernetes.
package ionossim

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// Username logs in with the account's Secret as its password.
const Username = "operator@example.com"

const (
	clusterPath = "/cloudapi/v6/k8s/{cluster}"
	poolPath    = clusterPath + "/nodepools/{pool}"
)

type server struct{ *sim.Account }

// New adds an IONOS contract to the world.
func New(world *sim.World, name string) *sim.Account {
	s := server{world.AddAccount(name, traits())}
	s.Handler = &sim.API{Gate: &s.Gate, LoggedIn: s.loggedIn, Refuse: refuse, Routes: []sim.Route{
		{Pattern: "GET /cloudapi/v6/k8s", Name: "K8sGet", Serve: s.listClusters},
		{Pattern: "GET /cloudapi/v6/k8s/versions", Name: "K8sVersionsGet", Serve: func(sim.Call) sim.Reply { return sim.OK(s.Traits.Versions) }},
		{Pattern: "GET " + clusterPath, Name: "K8sFindByClusterId", Serve: s.onCluster(getCluster)},
		{Pattern: "PUT " + clusterPath, Name: "K8sPut", Write: true, Serve: s.onCluster(putCluster)},
		{Pattern: "GET " + clusterPath + "/kubeconfig", Name: "K8sKubeconfigGet", Serve: s.onCluster(getKubeconfig)},
		{Pattern: "GET " + clusterPath + "/nodepools", Name: "K8sNodepoolsGet", Serve: s.onCluster(listPools)},
		{Pattern: "GET " + poolPath, Name: "K8sNodepoolsFindById", Serve: s.onPool(getPool)},
		{Pattern: "PUT " + poolPath, Name: "K8sNodepoolsPut", Write: true, Serve: s.onPool(putPool)},
		{Pattern: "GET " + poolPath + "/nodes", Name: "K8sNodepoolsNodesGet", Serve: s.onPool(listNodes)},
	}}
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
	return sim.Reply{Status: status, Body: sim.Object{"httpStatus": status, "messages": []sim.Object{{"errorCode": strconv.Itoa(status), "message": message}}}}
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

// collection leaves out the items' properties at depth 0, as the API does.
func collection(call sim.Call, items []sim.Object) sim.Reply {
	if depth, _ := strconv.Atoi(call.Query("depth")); depth < 1 {
		items = sim.Map(items, func(item sim.Object) sim.Object { return sim.Object{"id": item["id"]} })
	}
	return sim.OK(sim.Object{"type": "collection", "href": "https://api.ionos.com" + call.URL.Path, "items": items})
}

func resource(id, state string, revision int, properties sim.Object) sim.Object {
	return sim.Object{"id": id, "metadata": sim.Object{"state": state, "etag": strconv.Itoa(revision)}, "properties": properties}
}

func (s server) listClusters(call sim.Call) sim.Reply {
	return collection(call, sim.Map(s.Clusters, cluster))
}
func getCluster(_ sim.Call, c *sim.Cluster) sim.Reply { return sim.OK(cluster(c)) }
func getPool(_ sim.Call, p *sim.Pool) sim.Reply       { return sim.OK(pool(p)) }

func listPools(call sim.Call, c *sim.Cluster) sim.Reply {
	return collection(call, sim.Map(c.ManagedPools(), pool))
}

func getKubeconfig(_ sim.Call, c *sim.Cluster) sim.Reply {
	return sim.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"application/x-yaml"}}, Body: sim.Kubeconfig(c)}
}

func versions(c *sim.Cluster, wanted func(model.Version) bool) []model.Version {
	return slices.DeleteFunc(slices.Clone(c.Account.Traits.Versions), func(v model.Version) bool { return !wanted(v) })
}

func viable(c *sim.Cluster) []model.Version {
	return versions(c, func(v model.Version) bool { return v.Compare(c.Version) <= 0 })
}

func poolUpgrades(p *sim.Pool) []model.Version {
	return versions(p.Cluster, func(v model.Version) bool {
		return v.Compare(p.Release.Version) > 0 && v.Compare(p.Cluster.Version) <= 0
	})
}

func cluster(c *sim.Cluster) sim.Object {
	state, version := "ACTIVE", c.Version
	if upgrade := c.Upgrade(); upgrade.Running() {
		state, version = "UPDATING", upgrade.Target.Version
	}
	return resource(c.ID, state, len(c.Operations), sim.Object{
		"name": c.Name, "k8sVersion": version, "availableUpgradeVersions": c.NextVersions(), "viableNodePoolVersions": viable(c),
	})
}

func pool(p *sim.Pool) sim.Object {
	state, version := "ACTIVE", p.Release.Version
	switch {
	case p.Operation.Running():
		// The pool shows the version that was asked for long before its nodes do.
		state, version = "UPDATING", p.Operation.Target.Version
	case p.Operation.Failed():
		state, version = "FAILED_UPDATING", p.Operation.Target.Version
	}
	properties := p.Settings()
	maps.Copy(properties, sim.Object{
		"name": p.Name, "nodeCount": p.Desired(), "k8sVersion": version, "availableUpgradeVersions": poolUpgrades(p),
		"cpuFamily": p.MachineType, "coresCount": 4, "ramSize": 8192, "availabilityZone": p.Zones[0].Name,
	})
	if p.Bounds.Set {
		properties["autoScaling"] = sim.Object{"minNodeCount": p.Bounds.Min, "maxNodeCount": p.Bounds.Max}
	}
	return resource(p.ID, state, p.Revision, properties)
}

func listNodes(call sim.Call, p *sim.Pool) sim.Reply {
	states := map[model.MachineState]string{model.MachineStarting: "PROVISIONING", model.MachineRunning: "READY", model.MachineLeaving: "TERMINATING"}
	return collection(call, sim.Map(p.Machines, func(m *sim.Machine) sim.Object {
		return resource(m.ID, states[m.State], m.Revision, sim.Object{"name": nodeName(m), "k8sVersion": m.Release.Version})
	}))
}

func putCluster(call sim.Call, c *sim.Cluster) sim.Reply {
	var body struct {
		Properties struct {
			Name       string
			K8sVersion model.Version
		}
	}
	switch err := call.Decode(&body); {
	case err != nil:
		return invalid("%v", err)
	case body.Properties.Name == "":
		return invalid("[(root).properties.name] Attribute is required")
	case c.AnyRunning():
		return invalid("Operation cannot be executed since the cluster is not in ACTIVE state")
	case !slices.Contains(c.NextVersions(), body.Properties.K8sVersion):
		return invalid("%s is not an available upgrade version", body.Properties.K8sVersion)
	}
	c.Name = body.Properties.Name
	c.StartUpgrade(sim.Client, body.Properties.K8sVersion)
	return sim.Reply{Status: http.StatusAccepted, Body: cluster(c)}
}

// poolUpdate is the PUT model. What is left out is kept.
type poolUpdate struct {
	NodeCount   *int
	K8sVersion  model.Version
	AutoScaling *struct{ MinNodeCount, MaxNodeCount *int }

	Labels, Annotations, Lans, PublicIps, MaintenanceWindow, ServerType, Taints json.RawMessage
}

func (u poolUpdate) bounds(kept model.Bounds) (bounds model.Bounds, valid bool) {
	if u.AutoScaling == nil {
		return kept, true
	}
	low, high := u.AutoScaling.MinNodeCount, u.AutoScaling.MaxNodeCount
	if low == nil || high == nil {
		return model.Bounds{}, low == high
	}
	return model.Bounds{Set: true, Min: *low, Max: *high}, *low >= 1 && *low < *high
}

func putPool(call sim.Call, p *sim.Pool) sim.Reply {
	var body struct{ Properties poolUpdate }
	err := call.Decode(&body)
	update := body.Properties
	bounds, validBounds := update.bounds(p.Bounds)
	rolls := update.K8sVersion != "" && update.K8sVersion != p.Release.Version
	switch {
	case err != nil:
		return invalid("%v", err)
	case p.Busy():
		return invalid("Operation cannot be executed since the node pool or its cluster is not in ACTIVE state")
	case update.NodeCount == nil || *update.NodeCount < 1:
		return invalid("[(root).properties.nodeCount] Attribute is required and must be at least 1")
	case !validBounds:
		return invalid("[(root).properties.autoScaling] minNodeCount must be at least 1 and below maxNodeCount")
	case bounds.Set && (*update.NodeCount < bounds.Min || *update.NodeCount > bounds.Max):
		return invalid("[(root).properties.nodeCount] must lie between minNodeCount and maxNodeCount")
	case rolls && !slices.Contains(poolUpgrades(p), update.K8sVersion):
		return invalid("%s is not an available upgrade version", update.K8sVersion)
	}
	p.Change(sim.Client, "K8sNodepoolsPut", func() {
		p.Bounds = bounds
		p.SetDesired(*update.NodeCount)
		update.replaceSettings(p)
		if rolls {
			p.StartRoll(p.ReleaseOf(update.K8sVersion))
		} else {
			p.StartResize()
		}
	})
	return sim.Reply{Status: http.StatusAccepted, Body: pool(p)}
}

func (u poolUpdate) replaceSettings(p *sim.Pool) {
	for name, value := range map[string]json.RawMessage{
		"labels": u.Labels, "annotations": u.Annotations, "lans": u.Lans, "publicIps": u.PublicIps,
		"maintenanceWindow": u.MaintenanceWindow, "serverType": u.ServerType, "taints": u.Taints,
	} {
		if value != nil {
			p.SetSetting(name, string(value))
		}
	}
}
