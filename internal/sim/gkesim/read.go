package gkesim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/sim"
)

// The operation types that an Operation's Note may hold.
const (
	updateCluster = "UPDATE_CLUSTER"
	setPoolSize   = "SET_NODE_POOL_SIZE"
)

// clustersAt returns the clusters of the request's location, or with "-" all.
func (s server) clustersAt(call sim.Call) []*sim.Cluster {
	location := call.PathValue("location")
	return slices.DeleteFunc(slices.Clone(s.Clusters), func(c *sim.Cluster) bool { return location != "-" && location != c.Region })
}

func (s server) listClusters(call sim.Call) sim.Reply {
	return sim.OK(sim.Object{"clusters": sim.Map(s.clustersAt(call), cluster)})
}

func (s server) serverConfig(sim.Call) sim.Reply {
	newestFirst := slices.Clone(s.Traits.Versions)
	slices.Reverse(newestFirst)
	return sim.OK(sim.Object{"validMasterVersions": newestFirst, "validNodeVersions": newestFirst, "channels": []sim.Object{
		{"channel": "RAPID", "validVersions": append(slices.Clone(newestFirst), RapidPatch)},
		{"channel": "REGULAR", "validVersions": newestFirst},
	}})
}

// wholeClusterBusy reports whether an operation runs that blocks every other.
func wholeClusterBusy(c *sim.Cluster) bool {
	blocksAll := func(o *sim.Operation) bool { return o.Running() && (o.Pool == nil || o.Note == updateCluster) }
	return slices.ContainsFunc(c.Operations, blocksAll)
}

func status(reconciling bool) string {
	if reconciling {
		return "RECONCILING"
	}
	return "RUNNING"
}

func getCluster(_ sim.Call, c *sim.Cluster) sim.Reply { return sim.OK(cluster(c)) }
func getPool(_ sim.Call, p *sim.Pool) sim.Reply       { return sim.OK(pool(p)) }

func upgradeInfo(_ sim.Call, c *sim.Cluster) sim.Reply {
	end := c.Account.EndOfSupport(c.Version)
	return sim.OK(sim.Object{
		"autoUpgradeStatus": []string{"ACTIVE"}, "endOfStandardSupportTimestamp": end.Format(time.DateOnly),
		"endOfExtendedSupportTimestamp": end.AddDate(0, 10, 0).Format(time.DateOnly),
	})
}

// PausedReasonNote, in a cluster's Notes, says why GKE's own upgrades of its pools are paused.
const PausedReasonNote = "paused-reason"

func poolUpgradeInfo(_ sim.Call, p *sim.Pool) sim.Reply {
	if reason := p.Cluster.Notes[PausedReasonNote]; reason != "" {
		return sim.OK(sim.Object{"autoUpgradeStatus": []string{"UPGRADE_PAUSED"}, "pausedReason": []string{reason}})
	}
	return sim.OK(sim.Object{"autoUpgradeStatus": []string{"ACTIVE"}})
}

func cluster(c *sim.Cluster) sim.Object {
	return c.WithSettings(sim.Object{
		"name": c.Name, "location": c.Region, "currentMasterVersion": c.Version, "status": status(wholeClusterBusy(c)),
		"endpoint": strings.TrimPrefix(c.Address, "https://"), "masterAuth": sim.Object{"clusterCaCertificate": sim.EncodedCertificate()},
		"autopilot": sim.Object{"enabled": c.Kind == "autopilot"}, "nodePools": sim.Map(c.ManagedPools(), pool),
	})
}

// autoscaling has no zeros on the wire.
type autoscaling struct {
	Enabled           bool   `json:"enabled,omitempty"`
	Autoprovisioned   bool   `json:"autoprovisioned,omitempty"`
	MinNodeCount      int    `json:"minNodeCount,omitempty"`
	MaxNodeCount      int    `json:"maxNodeCount,omitempty"`
	TotalMinNodeCount int    `json:"totalMinNodeCount,omitempty"`
	TotalMaxNodeCount int    `json:"totalMaxNodeCount,omitempty"`
	LocationPolicy    string `json:"locationPolicy,omitempty"`
}

func pool(p *sim.Pool) sim.Object {
	scaling := autoscaling{Enabled: p.Bounds.Set, LocationPolicy: p.Bounds.Policy}
	if zones := len(p.Zones); p.Bounds.PerZone {
		scaling.MinNodeCount, scaling.MaxNodeCount = p.Bounds.Min/zones, p.Bounds.Max/zones
	} else {
		scaling.TotalMinNodeCount, scaling.TotalMaxNodeCount = p.Bounds.Min, p.Bounds.Max
	}
	scaling.Autoprovisioned = p.Setting("autopilotConfig") != "" && p.Cluster.Yes(AutopilotPoolsAreProvisioned)
	body := p.Settings()
	maps.Copy(body, sim.Object{
		// The version changes when a roll begins, and stays changed if it fails.
		"name": p.Name, "version": p.Aim().Version, "etag": strconv.Itoa(p.Revision), "autoscaling": scaling,
		"status":            status(p.Operation.Running() && p.Operation.Note != updateCluster),
		"config":            sim.Object{"machineType": p.MachineType, "imageType": "COS_CONTAINERD"},
		"locations":         sim.Map(p.Zones, func(zone sim.Zone) string { return zone.Name }),
		"instanceGroupUrls": sim.Map(groupsOf(p), group.link),
	})
	if p.StockOut != "" && !p.Operation.Running() {
		condition := sim.Object{"canonicalCode": "RESOURCE_EXHAUSTED", "message": p.StockOut}
		if !p.Cluster.Yes(ConditionsLackTheOldCode) {
			condition["code"] = "GCE_STOCKOUT"
		}
		body["status"], body["conditions"] = "RUNNING_WITH_ERROR", []sim.Object{condition}
	}
	if inBlueGreen(p) {
		body["updateInfo"] = sim.Object{"blueGreenInfo": sim.Object{"phase": p.Rolled.Phase}}
	}
	return body
}

func (s server) listOperations(call sim.Call) sim.Reply {
	all := []sim.Object{}
	for _, c := range s.clustersAt(call) {
		for _, o := range slices.Backward(c.Operations) {
			all = append(all, operation(c, o))
		}
	}
	return sim.OK(sim.Object{"operations": all})
}

func operation(c *sim.Cluster, o *sim.Operation) sim.Object {
	// Links name the project by its number.
	link := fmt.Sprintf("https://container.googleapis.com/v1/projects/481516234200/locations/%s/clusters/%s", c.Region, c.Name)
	kind := "UPGRADE_MASTER"
	switch {
	case o.Note == updateCluster:
		kind = updateCluster
	case o.Kind == sim.Resize:
		kind, link = setPoolSize, link+"/nodePools/"+o.Pool.Name
	case o.Kind == sim.Roll:
		kind, link = "UPGRADE_NODES", link+"/nodePools/"+o.Pool.Name
	}
	started := o.Started.UTC().Format(time.RFC3339Nano)
	body := sim.Object{"name": "operation-" + o.ID, "operationType": kind, "targetLink": link, "status": "DONE", "startTime": started}
	switch {
	case o.Running() && o.Cancelled:
		body["status"] = "ABORTING"
	case o.Running():
		body["status"] = "RUNNING"
	case o.Cancelled:
		body["error"] = sim.Object{"code": 10, "message": "Operation was aborted"}
	case o.Failed():
		body["error"] = sim.Object{"code": 13, "message": o.Failure}
	}
	return body
}
