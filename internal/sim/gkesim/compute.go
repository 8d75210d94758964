package gkesim

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

const computePage = 500

// group is the instance group of one zone of a pool.
type group struct {
	pool *sim.Pool
	zone int
	// green marks the second group that a zone has during a blue-green roll.
	green bool
}

func inBlueGreen(p *sim.Pool) bool { return p.Rolled != nil && p.Rolled.Phase != "" }

func groupsOf(pools ...*sim.Pool) (groups []group) {
	for _, p := range pools {
		for zone := range p.Zones {
			groups = append(groups, group{pool: p, zone: zone})
			if inBlueGreen(p) {
				groups = append(groups, group{pool: p, zone: zone, green: true})
			}
		}
	}
	return groups
}

func (s server) groups() (groups []group) {
	for _, c := range s.Clusters {
		if c.Kind != "autopilot" {
			groups = append(groups, groupsOf(c.ManagedPools()...)...)
		}
	}
	return groups
}

func (g group) base() string {
	return "gke-" + g.pool.Cluster.Name + "-" + g.pool.Name + "-" + g.pool.ID[g.zone:g.zone+6]
}

func (g group) zoneName() string { return g.pool.Cluster.Account.Traits.Zones[g.zone] }

func (g group) zoneLink() string {
	return "https://www.googleapis.com/compute/v1/projects/" + Project + "/zones/" + g.zoneName()
}

func (g group) link() string { return g.zoneLink() + "/instanceGroupManagers/" + g.name() }

func (g group) name() string {
	if g.green {
		return g.base() + "-green-grp"
	}
	return g.base() + "-grp"
}

func (g group) machines() []*sim.Machine {
	return slices.DeleteFunc(slices.Clone(g.pool.Machines), func(m *sim.Machine) bool {
		return m.Zone != g.zone || (inBlueGreen(g.pool) && g.green != (m.Release == g.pool.Aim()))
	})
}

func template(release sim.Release) string {
	return "global/instanceTemplates/" + string(release.Version)
}

func (g group) manager() sim.Object {
	zone, machines := g.pool.Zones[g.zone], g.machines()
	stable := !slices.ContainsFunc(machines, func(m *sim.Machine) bool { return m.State != model.MachineRunning })
	size, release := zone.Desired+zone.Surge, g.pool.Aim()
	if inBlueGreen(g.pool) {
		size = len(slices.DeleteFunc(machines, func(m *sim.Machine) bool { return m.State == model.MachineLeaving }))
	}
	if inBlueGreen(g.pool) && !g.green {
		release = g.pool.Release
	}
	return sim.Object{
		"selfLink": g.link(), "baseInstanceName": g.base(), "targetSize": size,
		"instanceTemplate": template(release), "status": sim.Object{"isStable": stable},
	}
}

func getGroup(_ sim.Call, g group) sim.Reply { return sim.OK(g.manager()) }

func (s server) onGroup(serve func(sim.Call, group) sim.Reply) func(sim.Call) sim.Reply {
	return func(call sim.Call) sim.Reply {
		for _, g := range s.groups() {
			if g.zoneName() == call.PathValue("zone") && g.name() == call.PathValue("group") {
				return serve(call, g)
			}
		}
		return refuse(call, http.StatusNotFound, "The resource '"+call.URL.Path+"' was not found")
	}
}

func (s server) listGroups(call sim.Call) sim.Reply {
	page, next := sim.Page(s.Account, s.groups(), call.Query("pageToken"), computePage)
	zones := map[string]map[string][]sim.Object{}
	for _, g := range page {
		key := "zones/" + g.zoneName()
		zones[key] = map[string][]sim.Object{"instanceGroupManagers": append(zones[key]["instanceGroupManagers"], g.manager())}
	}
	return sim.OK(sim.Object{"items": zones, "nextPageToken": next})
}

func listInstances(call sim.Call, g group) sim.Reply {
	page, next := sim.Page(g.pool.Cluster.Account, g.machines(), call.Query("pageToken"), computePage)
	return sim.OK(sim.Object{"nextPageToken": next, "managedInstances": sim.Map(page, func(m *sim.Machine) sim.Object {
		instance := sim.Object{
			"instance": g.zoneLink() + "/instances/" + m.ID, "instanceStatus": "RUNNING", "currentAction": "NONE",
			"version": sim.Object{"instanceTemplate": template(m.Release)},
		}
		switch m.State {
		case model.MachineStarting:
			instance["currentAction"] = "CREATING"
			delete(instance, "instanceStatus")
		case model.MachineLeaving:
			instance["currentAction"] = "DELETING"
		}
		return instance
	})})
}

func listErrors(_ sim.Call, g group) sim.Reply {
	if g.pool.StockOut == "" {
		return sim.OK(sim.Object{})
	}
	return sim.OK(sim.Object{"items": []sim.Object{{
		"error":                 sim.Object{"code": "ZONE_RESOURCE_POOL_EXHAUSTED", "message": g.pool.StockOut},
		"instanceActionDetails": sim.Object{"action": "CREATING"}, "timestamp": g.pool.Cluster.Now(),
	}}})
}

func deleteInstances(call sim.Call, g group) sim.Reply {
	var body struct{ Instances []string }
	if err := call.Decode(&body); err != nil {
		return refuse(call, http.StatusBadRequest, err.Error())
	}
	for _, link := range body.Instances {
		m := g.pool.Machine(path.Base(link))
		if m == nil || m.Zone != g.zone || !strings.HasSuffix(link, "zones/"+g.zoneName()+"/instances/"+m.ID) {
			return refuse(call, http.StatusBadRequest, "The instance "+link+" is not a member of the group")
		}
		m.Remove("instanceGroupManagers.deleteInstances", true)
	}
	return sim.OK(sim.Object{"kind": "compute#operation", "name": "operation-" + g.name(), "status": "DONE", "targetLink": g.link()})
}
