package akssim

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func (s server) listClusters(call sim.Call) sim.Reply {
	page, next := sim.Page(s.Account, s.Clusters, call.Query("skipToken"), 50)
	body := sim.Object{"value": sim.Map(page, cluster)}
	if next != "" {
		body["nextLink"] = s.Address + call.URL.Path + "?api-version=" + call.Query("api-version") + "&skipToken=" + next
	}
	return sim.OK(body)
}

func clusterTag(c *sim.Cluster) string { return strconv.Itoa(len(c.Operations)) }

// poolTag changes with the cluster's operations too.
func poolTag(p *sim.Pool) string { return fmt.Sprint(p.Revision, "-", p.Cluster.Version) }

func cluster(c *sim.Cluster) sim.Object {
	state, asked := "Succeeded", c.Version
	if upgrade := c.Upgrade(); upgrade.Running() {
		state, asked = "Upgrading", upgrade.Target.Version
	}
	return sim.Object{"id": clusterID(c), "name": c.Name, "location": c.Region, "eTag": clusterTag(c), "properties": sim.Object{
		"provisioningState": state, "powerState": sim.Object{"code": "Running"}, "kubernetesVersion": asked, "currentKubernetesVersion": c.Version,
		"fqdn": strings.TrimPrefix(c.Address, "https://"), "dnsPrefix": c.Name, "nodeResourceGroup": nodeResourceGroup(c),
		"agentPoolProfiles": sim.Map(c.ManagedPools(), func(p *sim.Pool) sim.Object {
			profile := properties(p)
			profile["name"] = p.Name
			return profile
		}),
	}}
}

// clusterID has resourcegroups in lower case, as Azure's replies do.
func clusterID(c *sim.Cluster) string {
	return strings.NewReplacer("{cluster}", c.Name, "resourceGroups", "resourcegroups").Replace(clusterPath)
}

func poolID(p *sim.Pool) string { return clusterID(p.Cluster) + "/agentPools/" + p.Name }

func pool(p *sim.Pool) sim.Object {
	return sim.Object{"id": poolID(p), "name": p.Name, "properties": properties(p)}
}

func poolState(o *sim.Operation) string {
	switch {
	case o.Running() && o.Cancelled:
		return "Canceling"
	case o.Running() && o.Kind == sim.Roll:
		return "Upgrading"
	case o.Running():
		return "Updating"
	case o.Failed() && o.Cancelled:
		return "Canceled"
	case o.Failed():
		return "Failed"
	}
	return "Succeeded"
}

// ownFields are the properties that the world models. All others are settings.
func ownFields(p *sim.Pool) sim.Object {
	return sim.Object{
		"count": p.Desired() + p.Surge(), "enableAutoScaling": p.Bounds.Set, "minCount": p.Bounds.Min, "maxCount": p.Bounds.Max,
		"orchestratorVersion": p.Aim().Version, "currentOrchestratorVersion": p.Release.Version, "nodeImageVersion": p.Release.Image,
		"provisioningState": poolState(p.Operation), "powerState": sim.Object{"code": "Running"}, "vmSize": p.MachineType, "eTag": poolTag(p),
	}
}

func properties(p *sim.Pool) sim.Object {
	all := p.Settings()
	maps.Copy(all, ownFields(p))
	if !p.Bounds.Set {
		delete(all, "minCount")
		delete(all, "maxCount")
	}
	return all
}

func upgrades(versions []model.Version) []sim.Object {
	return sim.Map(versions, func(v model.Version) sim.Object { return sim.Object{"kubernetesVersion": v} })
}

func clusterUpgrades(_ sim.Call, c *sim.Cluster) sim.Reply {
	return sim.OK(sim.Object{"id": clusterID(c) + profilePath, "properties": sim.Object{"controlPlaneProfile": sim.Object{"upgrades": upgrades(c.NextVersions())}}})
}

func poolVersions(p *sim.Pool) []model.Version {
	return slices.DeleteFunc(slices.Clone(p.Cluster.Account.Traits.Versions), func(v model.Version) bool {
		return v.Compare(p.Release.Version) <= 0 || v.Compare(p.Cluster.Version) > 0
	})
}

func poolUpgrades(_ sim.Call, p *sim.Pool) sim.Reply {
	return sim.OK(sim.Object{"id": poolID(p) + profilePath, "properties": sim.Object{"latestNodeImageVersion": LatestImage, "upgrades": upgrades(poolVersions(p))}})
}

func kubeconfig(_ sim.Call, c *sim.Cluster) sim.Reply {
	text := sim.Kubeconfig(c)
	if c.Kind == Entra {
		plugin := `"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "kubelogin"}`
		text = bytes.Replace(text, fmt.Appendf(nil, `"token": %q`, c.Token), []byte(plugin), 1)
	}
	return sim.OK(sim.Object{"kubeconfigs": []sim.Object{{"name": "clusterUser", "value": text}}})
}
