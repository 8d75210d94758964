package akssim

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func (s server) listClusters(call sim.Call) sim.Reply {
	page, next := sim.Page(s.Account, s.Clusters, call.Query("skipToken"), 50)
	body := sim.Object{"value": sim.Map(page, func(c *sim.Cluster) sim.Object { return cluster(call, c) })}
	if next != "" {
		body["nextLink"] = s.Address + call.URL.Path + "?api-version=" + call.Query("api-version") + "&skipToken=" + next
	}
	return sim.OK(body)
}

func clusterTag(c *sim.Cluster) string { return strconv.Itoa(len(c.Operations)) }

// poolTag changes with the cluster's operations too.
func poolTag(p *sim.Pool) string { return fmt.Sprint(p.Revision, "-", p.Cluster.Version) }

// sendsTags follows recordings, which have no tag up to 2025-08-01 and one from 2025-10-02-preview.
func sendsTags(call sim.Call) bool { return call.Query("api-version") >= "2025-10-02" }

func provisioningError(o *sim.Operation) sim.Object {
	return sim.Object{"provisioningError": sim.Object{"code": "UpgradeFailed", "message": o.Failure}}
}

func getCluster(call sim.Call, c *sim.Cluster) sim.Reply { return sim.OK(cluster(call, c)) }
func getPool(call sim.Call, p *sim.Pool) sim.Reply       { return sim.OK(pool(call, p)) }

func cluster(call sim.Call, c *sim.Cluster) sim.Object {
	fields := c.WithSettings(sim.Object{
		"provisioningState": "Succeeded", "powerState": sim.Object{"code": "Running"},
		"kubernetesVersion": c.Version, "currentKubernetesVersion": c.Version,
		"fqdn": strings.TrimPrefix(c.Address, "https://"), "dnsPrefix": c.Name, "nodeResourceGroup": nodeResourceGroup(c),
		"agentPoolProfiles": sim.Map(c.ManagedPools(), func(p *sim.Pool) sim.Object {
			profile := properties(call, p)
			profile["name"] = p.Name
			return profile
		}),
	})
	// Both versions change when an upgrade begins, and stay changed if it fails.
	upgrade := c.Upgrade()
	if upgrade.Running() || upgrade.Failed() {
		fields["provisioningState"] = "Upgrading"
		fields["kubernetesVersion"] = upgrade.Target.Version
		fields["currentKubernetesVersion"] = upgrade.Target.Version
	}
	if upgrade.Failed() {
		fields["provisioningState"] = "Failed"
		fields["status"] = provisioningError(upgrade)
	}
	body := sim.Object{"id": clusterID(c), "name": c.Name, "location": c.Region, "properties": fields}
	if sendsTags(call) {
		body["eTag"] = clusterTag(c)
	}
	return body
}

// clusterID has resourcegroups in lower case, as Azure's replies do.
func clusterID(c *sim.Cluster) string {
	return strings.NewReplacer("{cluster}", c.Name, "resourceGroups", "resourcegroups").Replace(clusterPath)
}

func poolID(p *sim.Pool) string { return clusterID(p.Cluster) + "/agentPools/" + p.Name }

func pool(call sim.Call, p *sim.Pool) sim.Object {
	return sim.Object{"id": poolID(p), "name": p.Name, "properties": properties(call, p)}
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
		"provisioningState": poolState(p.Operation), "powerState": sim.Object{"code": "Running"},
		"vmSize": p.MachineType, "eTag": poolTag(p),
		"status": sim.Object{},
	}
}

func properties(call sim.Call, p *sim.Pool) sim.Object {
	all := p.Settings()
	maps.Copy(all, ownFields(p))
	if !p.Bounds.Set {
		delete(all, "minCount")
		delete(all, "maxCount")
	}
	if p.Stopped {
		all["count"], all["powerState"] = 0, sim.Object{"code": "Stopped"}
	}
	if p.Operation.Failed() && !p.Operation.Cancelled {
		all["status"] = provisioningError(p.Operation)
	}
	if !sendsTags(call) {
		delete(all, "eTag")
	}
	return all
}

func upgrades(versions []model.Version) []sim.Object {
	return sim.Map(versions, func(v model.Version) sim.Object { return sim.Object{"kubernetesVersion": v} })
}

func clusterUpgrades(_ sim.Call, c *sim.Cluster) sim.Reply {
	profile := sim.Object{"upgrades": upgrades(c.NextVersions())}
	return sim.OK(sim.Object{"id": clusterID(c) + profilePath, "properties": sim.Object{"controlPlaneProfile": profile}})
}

func poolVersions(p *sim.Pool) []model.Version {
	return slices.DeleteFunc(slices.Clone(p.Cluster.Account.Traits.Versions), func(v model.Version) bool {
		return v.Compare(p.Release.Version) <= 0 || v.Compare(p.Cluster.Version) > 0
	})
}

// wayBack returns the one step that a pool can go back, for seven days. A rollback that has not succeeded can be sent again.
func wayBack(p *sim.Pool) (earlier sim.Release, isListed bool) {
	last := p.Rolled
	switch {
	case last == nil || p.Cluster.Now().Sub(last.Started) > 7*24*time.Hour:
		return earlier, false
	case last.Note == rollbackNote:
		return last.Target, last.Running() || last.Failed()
	}
	return last.From, (last.Done && !last.Failed()) || !p.Cluster.Yes(HalfARollHasNoWayBack)
}

const rollbackNote = "rollback"

func poolUpgrades(_ sim.Call, p *sim.Pool) sim.Reply {
	profile := sim.Object{"latestNodeImageVersion": LatestImage, "upgrades": upgrades(poolVersions(p))}
	if earlier, isListed := wayBack(p); isListed {
		profile["recentlyUsedVersions"] = []sim.Object{
			{"orchestratorVersion": earlier.Version, "nodeImageVersion": earlier.Image, "timestamp": sim.Timestamp(p.Rolled.Started)},
		}
	}
	return sim.OK(sim.Object{"id": poolID(p) + profilePath, "properties": profile})
}

func kubeconfig(_ sim.Call, c *sim.Cluster) sim.Reply {
	text := sim.Kubeconfig(c)
	if c.Kind == Entra {
		plugin := `"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "kubelogin"}`
		text = bytes.Replace(text, fmt.Appendf(nil, `"token": %q`, c.Token), []byte(plugin), 1)
	}
	return sim.OK(sim.Object{"kubeconfigs": []sim.Object{{"name": "clusterUser", "value": text}}})
}
