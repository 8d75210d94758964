package akssim

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func busy() sim.Reply {
	return failure(http.StatusConflict, "OperationNotAllowed", "Operation is not allowed because there is an operation in progress.")
}

func invalid(message string) sim.Reply {
	return failure(http.StatusBadRequest, "InvalidParameter", message)
}

func staleTag(call sim.Call, tag string) bool {
	sent := call.Header.Get("If-Match")
	return sent != "" && sent != tag
}

func tagMismatch() sim.Reply {
	return failure(http.StatusPreconditionFailed, "PreconditionFailed", "The eTag does not match the resource's.")
}

type poolUpdate struct {
	Count, MinCount, MaxCount model.Count
	EnableAutoScaling         bool
	OrchestratorVersion       model.Version
	NodeImageVersion          string
}

// rollsBack is true of an update that names both the version and the image of the way back.
func (u poolUpdate) rollsBack(p *sim.Pool) bool {
	earlier, isListed := wayBack(p)
	return isListed && u.OrchestratorVersion == earlier.Version && u.NodeImageVersion == earlier.Image && !p.Rolled.Running() &&
		(earlier.Version != p.Aim().Version || earlier != p.Release)
}

func (u poolUpdate) fault(p *sim.Pool) string {
	switch {
	case !u.Count.IsKnown():
		return "count is required."
	case u.EnableAutoScaling != u.MinCount.IsKnown(), u.EnableAutoScaling != u.MaxCount.IsKnown():
		return "minCount and maxCount must be set if, and only if, autoscaling is enabled."
	case u.MaxCount.Below(u.MinCount), u.MaxCount.Or(0) > 1000:
		return "minCount must not exceed maxCount, nor that 1000."
	case u.EnableAutoScaling && !p.Bounds.Set && u.Count.Or(0) != p.Desired():
		return "Cannot change count and enable autoscaling in one operation."
	case u.rollsBack(p) && autoUpgrades(p.Cluster):
		return "A pool cannot be rolled back while its cluster has an upgrade channel."
	case u.rollsBack(p), p.Rolled.Failed() && u.OrchestratorVersion == p.Aim().Version:
	case u.OrchestratorVersion != p.Release.Version && !slices.Contains(poolVersions(p), u.OrchestratorVersion):
		return "The pool cannot be upgraded to " + string(u.OrchestratorVersion) + "."
	case osRetired(p, u.OrchestratorVersion):
		return "The pool's OS SKU is not supported in " + string(u.OrchestratorVersion) + "."
	}
	return ""
}

func osRetired(p *sim.Pool, version model.Version) bool {
	last := map[string]model.Version{`"Windows2019"`: "1.32", `"Windows2022"`: "1.36", `"Ubuntu2204"`: "1.36"}
	return last[p.Setting("osSKU")].MinorsBehind(version) > 0
}

func autoUpgrades(c *sim.Cluster) bool {
	var profile struct{ UpgradeChannel string }
	_ = json.Unmarshal([]byte(c.Settings["autoUpgradeProfile"]), &profile)
	return slices.Contains([]string{"patch", "stable", "rapid"}, profile.UpgradeChannel)
}

func (s server) putPool(call sim.Call, p *sim.Pool) sim.Reply {
	var typed struct{ Properties poolUpdate }
	var whole struct{ Properties map[string]json.RawMessage }
	if json.Unmarshal(call.Payload, &typed) != nil || json.Unmarshal(call.Payload, &whole) != nil {
		return invalid("The request body is not valid.")
	}
	update := typed.Properties
	if s.puts[p] == nil {
		s.puts[p] = rate.NewLimiter(rate.Every(time.Minute), 20)
	}
	switch {
	case s.Lacks == JoinSubnet && whole.Properties["vnetSubnetID"] != nil:
		const message = "The client may write the pool, but lacks " + JoinSubnet + " on the linked scope."
		return failure(http.StatusForbidden, "LinkedAuthorizationFailed", message)
	case !s.puts[p].AllowN(p.Cluster.Now(), 1):
		reply := failure(http.StatusTooManyRequests, "Throttled", "The PutAgentPoolHandler.PUT request limit has been exceeded.")
		reply.Header = http.Header{"Retry-After": {"60"}}
		return reply
	case p.Busy():
		return busy()
	case staleTag(call, poolTag(p)):
		return tagMismatch()
	case update.fault(p) != "":
		return invalid(update.fault(p))
	}
	p.Change(sim.Client, "AgentPools_CreateOrUpdate", func() {
		p.Bounds = model.Bounds{Set: update.EnableAutoScaling, Min: update.MinCount.Or(0), Max: update.MaxCount.Or(0)}
		p.SetDesired(update.Count.Or(0))
		replaceSettings(p, whole.Properties)
		switch {
		case update.rollsBack(p):
			earlier, _ := wayBack(p)
			p.StartRoll(earlier).Note = rollbackNote
		case update.OrchestratorVersion != p.Release.Version && (!p.Rolled.Failed() || update.OrchestratorVersion != p.Aim().Version):
			p.StartRoll(p.ReleaseOf(update.OrchestratorVersion))
		case p.Rolled.Failed():
			note := p.Rolled.Note
			p.StartRoll(p.Aim()).Note = note
		default:
			p.StartResize()
		}
	})
	return sim.OK(pool(call, p))
}

// replaceSettings wipes every setting that the PUT left out.
func replaceSettings(p *sim.Pool, sent map[string]json.RawMessage) {
	for name := range p.Settings() {
		p.SetSetting(name, string(sent[name]))
	}
	own := ownFields(p)
	for name, value := range sent {
		if _, modelled := own[name]; !modelled {
			p.SetSetting(name, string(value))
		}
	}
}

// accepted must say where the operation can be polled. Azure names an operation's own URL, which poolguard does not use.
func accepted(p *sim.Pool) sim.Reply {
	return sim.Reply{Status: http.StatusAccepted, Header: http.Header{"Location": {p.Cluster.Account.Address + poolID(p)}}}
}

func upgradeImage(_ sim.Call, p *sim.Pool) sim.Reply {
	if p.Busy() {
		return busy()
	}
	p.Change(sim.Client, "AgentPools_UpgradeNodeImageVersion", func() { p.StartRoll(p.ReleaseOf(p.Release.Version)) })
	return accepted(p)
}

func abort(call sim.Call, p *sim.Pool) sim.Reply {
	if !p.Rolled.Running() {
		return refuse(call, http.StatusConflict, "The operation has already finished.")
	}
	p.Change(sim.Client, "AgentPools_AbortLatestOperation", func() { p.Rolled.Cancelled = true })
	return accepted(p)
}

func putCluster(call sim.Call, c *sim.Cluster) sim.Reply {
	var body struct {
		Location   string
		Properties struct {
			KubernetesVersion model.Version
			DNSPrefix         string
			AgentPoolProfiles []struct {
				Name  string
				Count int
			}
		}
	}
	err := json.Unmarshal(call.Payload, &body)
	to := body.Properties.KubernetesVersion
	strandsAPool := slices.ContainsFunc(c.ManagedPools(), func(p *sim.Pool) bool { return osRetired(p, to) })
	switch {
	case err != nil, body.Location != c.Region, body.Properties.DNSPrefix != c.Name:
		return invalid("The location and dnsPrefix are required and cannot change.")
	case c.AnyRunning():
		return busy()
	case staleTag(call, clusterTag(c)):
		return tagMismatch()
	case !slices.Contains(c.NextVersions(), to), strandsAPool && c.Yes(RetiredOSBlocksTheCluster):
		return invalid("The cluster cannot be upgraded to " + string(to) + ".")
	case autoUpgrades(c) && !c.Yes(ChannelRollsEveryPool):
		return failure(http.StatusBadRequest, "NotAllAgentPoolOrchestratorVersionSpecifiedAndUnchanged", "The pools must be upgraded too.")
	}
	for _, profile := range body.Properties.AgentPoolProfiles {
		if p := c.Pool(profile.Name); p != nil {
			p.Change(sim.Client, "ManagedClusters_CreateOrUpdate", func() { p.SetDesired(profile.Count) })
		}
	}
	c.StartUpgrade(sim.Client, to)
	c.After(c.World.Pace.ControlPlane, func() { reconcilePools(c) })
	return sim.OK(cluster(call, c))
}

// reconcilePools follows every upgrade of a control plane. It resumes the rolls that had failed.
func reconcilePools(c *sim.Cluster) {
	for _, p := range c.ManagedPools() {
		switch {
		case c.Upgrade().Failed():
		case autoUpgrades(c):
			p.Change(sim.Cloud, "reconcile", func() { p.StartRoll(p.ReleaseOf(c.Version)) })
		case p.Operation.Failed():
			p.Change(sim.Cloud, "reconcile", func() { p.StartRoll(p.Aim()) })
		}
	}
}

func deleteMachines(call sim.Call, p *sim.Pool) sim.Reply {
	var body struct{ MachineNames []string }
	if call.Decode(&body) != nil || len(body.MachineNames) != 1 {
		return invalid("Only one machine at a time is simulated.")
	}
	i := slices.IndexFunc(p.Machines, func(m *sim.Machine) bool { return p.Cluster.Account.Traits.Node(m).Name == body.MachineNames[0] })
	switch {
	case p.Busy():
		return busy()
	case i < 0:
		return invalid("Cannot find any valid machines to delete.")
	}
	p.Machines[i].Remove("AgentPools_DeleteMachines", !p.Cluster.Yes(DeletedMachineIsRefilled))
	p.StartResize()
	return accepted(p)
}
