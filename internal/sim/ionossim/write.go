package ionossim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func putCluster(call sim.Call, c *sim.Cluster) sim.Reply {
	var body struct {
		Properties struct {
			Name       string
			K8sVersion model.Version

			APISubnetAllowList, S3Buckets, MaintenanceWindow json.RawMessage
		}
	}
	err := call.Decode(&body)
	update := body.Properties
	switch {
	case err != nil:
		return invalid("%v", err)
	case update.Name == "":
		return invalid("[(root).properties.name] Attribute is required")
	case c.AnyRunning():
		return invalid("Operation cannot be executed since the cluster is not in ACTIVE state")
	case !slices.Contains(c.NextVersions(), update.K8sVersion):
		return invalid("%s is not an available upgrade version", update.K8sVersion)
	}
	c.Name = update.Name
	for name, value := range map[string]json.RawMessage{
		"apiSubnetAllowList": update.APISubnetAllowList, "s3Buckets": update.S3Buckets, "maintenanceWindow": update.MaintenanceWindow,
	} {
		if value != nil {
			c.Settings[name] = string(value)
		} else if c.Yes(ClusterPutClearsOmittedFields) {
			delete(c.Settings, name)
		}
	}
	c.StartUpgrade(sim.Client, update.K8sVersion)
	return sim.Reply{Status: http.StatusAccepted, Body: cluster(c)}
}

// poolUpdate is the PUT model. What is left out is kept.
type poolUpdate struct {
	NodeCount   model.Count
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
	return model.Bounds{Set: true, Min: *low, Max: *high}, *low >= 1 && *low <= *high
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

func (u poolUpdate) rolls(p *sim.Pool) bool {
	return u.K8sVersion != "" && u.K8sVersion != p.Release.Version
}

// mistake says why the API refuses an update, if it does.
func (u poolUpdate) mistake(p *sim.Pool) string {
	bounds, validBounds := u.bounds(p.Bounds)
	count := u.NodeCount.Or(p.Desired())
	var addresses []string
	_ = json.Unmarshal([]byte(cmp.Or(string(u.PublicIps), p.Setting("publicIps"))), &addresses)
	mayOmitCount := u.AutoScaling != nil && bounds.Set && p.Cluster.Yes(CountIsOptionalBesideBounds)
	switch {
	case count < 1 || (!u.NodeCount.IsKnown() && !mayOmitCount):
		return "[(root).properties.nodeCount] Attribute is required and must be at least 1"
	case !validBounds:
		return "[(root).properties.autoScaling] minNodeCount must be at least 1 and at most maxNodeCount"
	case bounds.Set && (count < bounds.Min || count > bounds.Max):
		return "[(root).properties.nodeCount] must lie between minNodeCount and maxNodeCount"
	case len(addresses) > 0 && len(addresses) <= max(count, bounds.Max):
		return "[(root).properties.publicIps] must hold one more address than the pool can have nodes"
	case u.rolls(p) && !slices.Contains(poolUpgrades(p), u.K8sVersion):
		return string(u.K8sVersion) + " is not an available upgrade version"
	}
	return ""
}

func putPool(call sim.Call, p *sim.Pool) sim.Reply {
	var body struct{ Properties poolUpdate }
	err := call.Decode(&body)
	update := body.Properties
	switch {
	case err != nil:
		return invalid("%v", err)
	case p.Busy() && !queues(p):
		return invalid("Operation cannot be executed since the node pool or its cluster is not in ACTIVE state")
	case update.mistake(p) != "":
		return invalid("%s", update.mistake(p))
	}
	update.applyWhenFree(p)
	return sim.Reply{Status: http.StatusAccepted, Body: pool(p)}
}

// queues is false during an upgrade, whose lock IONOS documents.
func queues(p *sim.Pool) bool {
	resizing := p.Operation.Running() && p.Operation.Kind == sim.Resize && !p.Cluster.Upgrade().Running()
	return resizing && p.Cluster.Yes(BusyPoolQueuesWrites)
}

func (u poolUpdate) applyWhenFree(p *sim.Pool) {
	c := p.Cluster
	switch {
	case queues(p):
		c.After(p.Operation.Started.Add(c.World.Pace.Operation).Sub(c.Now()), func() { u.applyWhenFree(p) })
	case !p.Busy():
		p.Change(sim.Client, "K8sNodepoolsPut", func() { u.apply(p) })
	}
}

func (u poolUpdate) apply(p *sim.Pool) {
	p.Bounds, _ = u.bounds(p.Bounds)
	p.SetDesired(u.NodeCount.Or(p.Desired()))
	u.replaceSettings(p)
	resent := p.Operation.Failed() && p.Operation.Target.Version == u.K8sVersion
	switch {
	case !u.rolls(p):
		p.StartResize()
	case resent && p.Cluster.Yes(ResendingDoesNotRestartARoll):
		p.StartIdleRoll(p.ReleaseOf(u.K8sVersion), p.Cluster.World.Pace.Operation)
	default:
		p.StartRoll(p.ReleaseOf(u.K8sVersion))
	}
}

func deleteNode(call sim.Call, p *sim.Pool) sim.Reply {
	m := p.Machine(call.PathValue("node"))
	switch {
	case m == nil:
		return refuse(call, http.StatusNotFound, "Resource does not exist")
	case p.Busy():
		return invalid("Operation cannot be executed since the node pool or its cluster is not in ACTIVE state")
	case p.Desired() <= max(p.Bounds.Min, 1):
		return invalid("The node pool is at its minimum size")
	}
	m.Remove("K8sNodepoolsNodesDelete", true)
	p.StartResize()
	return sim.Reply{Status: http.StatusAccepted}
}
