package ekssim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// templateID is the launch template of every group whose Release names a version of one.
const templateID = "lt-0a1b2c3d4e5f60718"

func paged[T any](account *sim.Account, call sim.Call, key string, items []T) sim.Reply {
	page, next := sim.Page(account, items, call.Query("nextToken"), 100)
	body := sim.Object{key: page}
	if next != "" {
		body["nextToken"] = next
	}
	return sim.OK(body)
}

func (s server) listClusters(call sim.Call) sim.Reply {
	return paged(s.Account, call, "clusters", sim.Map(s.clustersFor(call), func(c *sim.Cluster) string { return c.Name }))
}

func listGroups(call sim.Call, c *sim.Cluster) sim.Reply {
	return paged(c.Account, call, "nodegroups", sim.Map(c.ManagedPools(), func(p *sim.Pool) string { return p.Name }))
}

func (s server) describeVersions(call sim.Call) sim.Reply {
	return paged(s.Account, call, "clusterVersions", sim.Map(s.Traits.Versions, func(v model.Version) sim.Object {
		status, end := "STANDARD_SUPPORT", s.EndOfSupport(v)
		if v == s.Traits.Versions[0] {
			status = "EXTENDED_SUPPORT"
		}
		return sim.Object{
			"clusterVersion": v, "versionStatus": status,
			"endOfStandardSupportDate": end.Unix(), "endOfExtendedSupportDate": end.AddDate(1, 0, 0).Unix(),
		}
	}))
}

func status(o *sim.Operation) string {
	if o.Running() {
		return "UPDATING"
	}
	return "ACTIVE"
}

func describeCluster(_ sim.Call, c *sim.Cluster) sim.Reply {
	return sim.OK(sim.Object{"cluster": sim.Object{
		"name": c.Name, "arn": fmt.Sprintf("arn:aws:eks:%s:%s:cluster/%s", c.Region, accountID, c.Name),
		"version": c.Version, "status": status(c.Upgrade()), "endpoint": c.Address,
		"certificateAuthority": sim.Object{"data": sim.EncodedCertificate()}, "upgradePolicy": sim.Object{"supportType": "EXTENDED"},
	}})
}

func describeGroup(_ sim.Call, p *sim.Pool) sim.Reply {
	c, group := p.Cluster, p.Settings()
	maps.Copy(group, sim.Object{
		"nodegroupName": p.Name, "clusterName": c.Name, "status": status(p.Operation), "instanceTypes": []string{p.MachineType},
		"nodegroupArn": fmt.Sprintf("arn:aws:eks:%s:%s:nodegroup/%s/%s/%s", c.Region, accountID, c.Name, p.Name, p.ID),
		"version":      p.Release.Version, "releaseVersion": p.Release.Image,
		"scalingConfig": sim.Object{"minSize": p.Bounds.Min, "maxSize": p.Bounds.Max, "desiredSize": p.CopiedSize},
		"resources":     sim.Object{"autoScalingGroups": []sim.Object{{"name": scalingName(p)}}},
	})
	if p.Release.Template != "" {
		group["launchTemplate"] = sim.Object{"id": templateID, "name": p.Name, "version": p.Release.Template}
		group["instanceTypes"] = nil
	}
	if p.StockOut != "" && !p.Operation.Running() {
		group["status"] = "DEGRADED"
		group["health"] = sim.Object{"issues": []sim.Object{{"code": "AsgInstanceLaunchFailures", "message": p.StockOut}}}
	}
	return sim.OK(sim.Object{"nodegroup": group})
}

// updatesFor returns the cluster's own updates unless the call names a group or an add-on.
func updatesFor(call sim.Call, c *sim.Cluster) []*sim.Operation {
	group, addon := c.Pool(call.Query("nodegroupName")), c.Addon(call.Query("addonName"))
	return slices.DeleteFunc(slices.Clone(c.Operations), func(o *sim.Operation) bool { return o.Pool != group || o.Addon != addon })
}

func listUpdates(call sim.Call, c *sim.Cluster) sim.Reply {
	ids := sim.Map(updatesFor(call, c), func(o *sim.Operation) string { return o.ID })
	slices.Sort(ids)
	return paged(c.Account, call, "updateIds", ids)
}

func describeUpdate(call sim.Call, c *sim.Cluster) sim.Reply {
	for _, o := range updatesFor(call, c) {
		if o.ID == call.PathValue("update") {
			return update(o)
		}
	}
	return refuse(call, http.StatusNotFound, "No update found for ID: "+call.PathValue("update"))
}

func update(o *sim.Operation) sim.Reply {
	body := sim.Object{"id": o.ID, "type": "VersionUpdate", "status": "Successful", "createdAt": float64(o.Started.UnixMilli()) / 1000}
	switch {
	case o.Kind == sim.Resize:
		body["type"] = "ConfigUpdate"
	case o.Kind == sim.AddonUpdate:
		body["type"] = "AddonUpdate"
	case o.Kind == sim.ControlPlane && o.Target.Version.Behind(o.From.Version):
		body["type"] = "VersionRollback"
	}
	if o.Running() {
		body["status"] = "InProgress"
	} else if o.Failed() {
		code := "NodeCreationFailure"
		if o.Addon != nil {
			code = "ConfigurationConflict"
		}
		if o.Failure == sim.DrainTimedOut {
			code = "PodEvictionFailure"
		}
		body["status"] = "Failed"
		body["errors"] = []sim.Object{{"errorCode": code, "errorMessage": o.Failure, "resourceIds": []string{o.Culprit}}}
	}
	return sim.OK(sim.Object{"update": body})
}

func insights(c *sim.Cluster, to model.Version) []sim.Object {
	insight := func(name, status string) sim.Object {
		return sim.Object{
			"id": c.ID, "name": name, "category": "UPGRADE_READINESS", "kubernetesVersion": to,
			"insightStatus": sim.Object{"status": status, "reason": name + ": " + strings.ToLower(status) + "."},
		}
	}
	all := sim.Map(Insights, func(name string) sim.Object { return insight(name, cmp.Or(c.Notes[name], "PASSING")) })
	status := "PASSING"
	if usesRemovedAPI(c, to) {
		status = "ERROR"
	}
	return append(all, insight("Deprecated APIs removed in Kubernetes v"+string(to), status))
}

func usesRemovedAPI(c *sim.Cluster, to model.Version) bool {
	return slices.ContainsFunc(c.DeprecatedAPIs, func(api sim.DeprecatedAPI) bool { return api.RemovedIn.Matches(to) })
}

func listInsights(call sim.Call, c *sim.Cluster) sim.Reply {
	var body struct {
		Filter struct {
			KubernetesVersions []model.Version
			Categories         []string
		}
		NextToken string
	}
	_ = json.Unmarshal(call.Payload, &body)
	all := []sim.Object{}
	for _, version := range body.Filter.KubernetesVersions {
		all = append(all, insights(c, version)...)
	}
	if slices.Contains(body.Filter.Categories, "ROLLBACK_READINESS") {
		all = append(all, sim.Object{
			"id": c.ID, "name": RollbackInsight, "category": "ROLLBACK_READINESS",
			"insightStatus": sim.Object{"status": cmp.Or(c.Notes[RollbackInsight], "PASSING"), "reason": "API usage was checked."},
		})
	}
	page, next := sim.Page(c.Account, all, body.NextToken, 100)
	if next == "" {
		return sim.OK(sim.Object{"insights": page})
	}
	return sim.OK(sim.Object{"insights": page, "nextToken": next})
}

func getParameter(call sim.Call) sim.Reply {
	var body struct{ Name string }
	_ = call.Decode(&body)
	rest, optimized := strings.CutPrefix(body.Name, "/aws/service/eks/optimized-ami/")
	version, standard := strings.CutSuffix(rest, "/amazon-linux-2023/x86_64/standard/recommended/release_version")
	if !optimized || !standard || call.Header.Get("X-Amz-Target") != "AmazonSSM.GetParameter" {
		return sim.Reply{Status: http.StatusBadRequest, Body: sim.Object{"__type": "ParameterNotFound"}}
	}
	return sim.OK(sim.Object{"Parameter": sim.Object{"Name": body.Name, "Value": LatestImage(model.Version(version))}})
}
