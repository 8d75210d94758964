package ionossim

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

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

func getPool(_ sim.Call, p *sim.Pool) sim.Reply { return sim.OK(pool(p)) }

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
	switch upgrade := c.Upgrade(); {
	case upgrade.Running():
		state, version = "UPDATING", upgrade.Target.Version
	case upgrade.Failed():
		state, version = "FAILED_UPDATING", upgrade.Target.Version
	}
	return resource(c.ID, state, len(c.Operations), c.WithSettings(sim.Object{
		"name": c.Name, "k8sVersion": version, "availableUpgradeVersions": c.NextVersions(), "viableNodePoolVersions": viable(c),
	}))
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
		"storageType": "SSD", "storageSize": 100,
	})
	if p.Bounds.Set {
		properties["autoScaling"] = sim.Object{"minNodeCount": p.Bounds.Min, "maxNodeCount": p.Bounds.Max}
	}
	return resource(p.ID, state, p.Revision, properties)
}

func listNodes(call sim.Call, p *sim.Pool) sim.Reply {
	states := map[model.MachineState]string{
		model.MachineStarting: "PROVISIONING", model.MachineRunning: "READY", model.MachineLeaving: "TERMINATING",
	}
	return collection(call, sim.Map(p.Machines, func(m *sim.Machine) sim.Object {
		return resource(m.ID, states[m.State], m.Revision, sim.Object{"name": nodeName(m), "k8sVersion": m.Release.Version})
	}))
}
