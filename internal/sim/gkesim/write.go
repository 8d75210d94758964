package gkesim

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func busy() sim.Reply {
	return sim.Reply{Status: http.StatusBadRequest, Body: sim.Object{"error": sim.Object{
		"code": http.StatusBadRequest, "status": "FAILED_PRECONDITION", "message": "Cluster is running incompatible operation.",
		"details": []sim.Object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "CLUSTER_ALREADY_HAS_OPERATION"}},
	}}}
}

func poolBusy(p *sim.Pool) bool { return p.Busy() || wholeClusterBusy(p.Cluster) }

func setAutoscaling(call sim.Call, p *sim.Pool) sim.Reply {
	var body struct{ Autoscaling autoscaling }
	err := call.Decode(&body)
	sent, zones := body.Autoscaling, len(p.Zones)
	bounds := model.Bounds{Set: true, Min: sent.TotalMinNodeCount, Max: sent.TotalMaxNodeCount, Policy: sent.LocationPolicy}
	bounds.PerZone = sent.MinNodeCount+sent.MaxNodeCount > 0
	if bounds.PerZone {
		bounds.Min, bounds.Max = sent.MinNodeCount*zones, sent.MaxNodeCount*zones
	}
	switch {
	case err != nil:
		return refuse(call, http.StatusBadRequest, err.Error())
	case p.Cluster.AnyRunning():
		return busy()
	case !sent.Enabled:
		bounds = model.Bounds{}
	case bounds.PerZone && sent.TotalMinNodeCount+sent.TotalMaxNodeCount > 0:
		return refuse(call, http.StatusBadRequest, "Per-zone and total node counts cannot be set together.")
	case bounds.Min < 0 || bounds.Max < max(bounds.Min, 1):
		return refuse(call, http.StatusBadRequest, "The maximum node count must be at least 1 and at least the minimum.")
	}
	p.Change(sim.Client, "nodePools.setAutoscaling", func() {
		p.Bounds = bounds
		p.StartResize().Note = updateCluster
	})
	return sim.OK(operation(p.Cluster, p.Operation))
}

func setSize(call sim.Call, p *sim.Pool) sim.Reply {
	var body struct{ NodeCount int }
	if err := call.Decode(&body); err != nil || body.NodeCount < 0 || body.NodeCount > 1000 {
		return refuse(call, http.StatusBadRequest, "nodeCount must lie between 0 and 1000.")
	}
	if poolBusy(p) {
		return busy()
	}
	p.Change(sim.Client, "nodePools.setSize", func() {
		p.SetEveryZone(body.NodeCount)
		p.StartResize()
	})
	return sim.OK(operation(p.Cluster, p.Operation))
}

func updatePool(call sim.Call, p *sim.Pool) sim.Reply {
	var body struct {
		NodeVersion model.Version
		Etag        string
	}
	switch err := call.Decode(&body); {
	case err != nil:
		return refuse(call, http.StatusBadRequest, err.Error())
	case poolBusy(p):
		return busy()
	case body.Etag != "" && body.Etag != strconv.Itoa(p.Revision):
		return refuse(call, http.StatusConflict, "The etag does not match the node pool's.")
	case !offers(p.Cluster, body.NodeVersion), body.NodeVersion.Compare(p.Cluster.Version) > 0:
		message := "Node version " + string(body.NodeVersion) + " is unsupported, or greater than the master's."
		return refuse(call, http.StatusBadRequest, message)
	case body.NodeVersion.MinorsBehind(p.Cluster.Version) > 2:
		return refuse(call, http.StatusBadRequest, "Nodes cannot be more than two minor versions behind the master.")
	case emulated(p.Cluster).MinorsBehind(body.NodeVersion) > 0:
		return refuse(call, http.StatusBadRequest, "Nodes cannot be newer than the master's emulated version.")
	}
	if p.Rolled.Failed() && body.NodeVersion.Compare(p.Aim().Version) < 0 {
		return sim.OK(operation(p.Cluster, p.StartNoRoll())) // a downgrade ignores a half-upgraded pool
	}
	p.Change(sim.Client, "nodePools.update", func() { startRoll(p, p.ReleaseOf(body.NodeVersion)) })
	return sim.OK(operation(p.Cluster, p.Operation))
}

// rollBackPool undoes a roll that has not succeeded, and ignores any other pool.
func rollBackPool(call sim.Call, p *sim.Pool) sim.Reply {
	var body struct{ RespectPdb bool }
	switch err := call.Decode(&body); {
	case err != nil:
		return refuse(call, http.StatusBadRequest, err.Error())
	case poolBusy(p):
		return busy()
	case !p.Rolled.Failed():
		return sim.OK(operation(p.Cluster, p.StartNoRoll()))
	}
	p.Change(sim.Client, "nodePools.rollback", func() {
		p.DrainBlocked = p.DrainBlocked && body.RespectPdb
		p.StartRoll(p.Rolled.From)
	})
	return sim.OK(operation(p.Cluster, p.Operation))
}

// offers lets a cluster in a release channel take a newer channel's patches of its own minor.
func offers(c *sim.Cluster, version model.Version) bool {
	newerPatch := version == RapidPatch && c.Settings["releaseChannel"] != "" && c.Version.MinorsBehind(version) == 0
	return newerPatch || slices.Contains(c.Account.Traits.Versions, version)
}

// emulated is empty unless a two-step upgrade of the control plane is soaking.
func emulated(c *sim.Cluster) model.Version {
	return model.Version(strings.Trim(c.Settings["currentEmulatedVersion"], `"`))
}

func startRoll(p *sim.Pool, target sim.Release) {
	var settings struct{ Strategy string }
	_ = json.Unmarshal([]byte(p.Setting("upgradeSettings")), &settings)
	switch {
	case settings.Strategy == "BLUE_GREEN":
		p.StartBlueGreen(target)
	case settings.Strategy != "SHORT_LIVED":
		p.StartRoll(target)
	case p.Cluster.Yes(ShortLivedRollsRunForDays):
		p.StartIdleRoll(target, 7*24*time.Hour)
	default:
		p.StartIdleRoll(target, p.Cluster.World.Pace.Operation)
	}
}

func updateMaster(call sim.Call, c *sim.Cluster) sim.Reply {
	var body struct{ MasterVersion model.Version }
	if c.AnyRunning() {
		return busy()
	}
	err := call.Decode(&body)
	minors := c.Version.MinorsBehind(body.MasterVersion)
	soaking := emulated(c).MinorsBehind(c.Version) > 0
	if err != nil || !offers(c, body.MasterVersion) || body.MasterVersion == c.Version ||
		minors < 0 || minors > 1 || (soaking && minors > 0) {
		return refuse(call, http.StatusBadRequest, "Master cannot be upgraded to "+string(body.MasterVersion))
	}
	return sim.OK(operation(c, c.StartUpgrade(sim.Client, body.MasterVersion)))
}

func (s server) cancel(call sim.Call) sim.Reply {
	for _, c := range s.clustersAt(call) {
		for _, o := range c.Operations {
			if "operation-"+o.ID == call.PathValue("operation") && o.Kind == sim.Roll && o.Running() && o.Phase != sim.DeletingBlue {
				o.Pool.Change(sim.Client, "operations.cancel", func() { o.Cancelled = true })
				return sim.OK(sim.Object{})
			}
		}
	}
	return refuse(call, http.StatusBadRequest, "Only a running node upgrade can be cancelled.")
}
