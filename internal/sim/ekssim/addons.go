package ekssim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// AddonVersions is the catalogue. Its figures are made up, in the shape of EKS's own.
var AddonVersions = map[string][]sim.AddonRelease{
	"vpc-cni": {
		release("v1.18.6-eksbuild.1", 29, 33), release("v1.19.2-eksbuild.9", 29, 33, 31, 32), release("v1.19.2-eksbuild.24", 29, 33, 33),
		release("v1.20.4-eksbuild.2", 30, 35, 34), release("v1.21.1-eksbuild.1", 31, 35, 35),
	},
	"coredns": {
		release("v1.11.4-eksbuild.24", 29, 34, 31, 32), release("v1.12.1-eksbuild.2", 32, 35, 33),
		release("v1.12.4-eksbuild.1", 33, 35, 34, 35),
	},
	"kube-proxy": {
		release("v1.31.10-eksbuild.12", 31, 34, 31), release("v1.32.6-eksbuild.12", 32, 35, 32), release("v1.33.5-eksbuild.2", 33, 35, 33),
		release("v1.34.1-eksbuild.2", 34, 35, 34), release("v1.35.0-eksbuild.2", 35, 35, 35),
	},
}

// release takes minor versions of Kubernetes 1.
func release(version string, oldest, newest int, defaultFor ...int) sim.AddonRelease {
	minor := func(n int) model.Version { return model.Version(fmt.Sprint("1.", n)) }
	listed := sim.AddonRelease{Version: version, DefaultFor: sim.Map(defaultFor, minor)}
	for n := oldest; n <= newest; n++ {
		listed.Supports = append(listed.Supports, minor(n))
	}
	return listed
}

// InstallAddons gives a cluster on 1.33 three add-ons with settings of their owners'. 1.34 does not support its vpc-cni.
func InstallAddons(c *sim.Cluster) {
	c.Addons = []*sim.Addon{
		{
			Name: "vpc-cni", Version: "v1.19.2-eksbuild.9", Configuration: `{"env":{"ENABLE_PREFIX_DELEGATION":"true"}}`,
			Role: "arn:aws:iam::" + accountID + ":role/cni",
		},
		{
			Name: "coredns", Version: "v1.12.1-eksbuild.2", Edited: true,
			Associations: []string{"arn:aws:eks:" + c.Region + ":" + accountID + ":podidentityassociation/" + c.Name + "/a-1"},
		},
		{Name: "kube-proxy", Version: "v1.33.5-eksbuild.2"},
	}
}

// Supports reports whether an add-on's version runs on a version of Kubernetes.
func Supports(name, version string, kubernetes model.Version) bool {
	return slices.ContainsFunc(AddonVersions[name], func(listed sim.AddonRelease) bool {
		return listed.Version == version && slices.Contains(listed.Supports, kubernetes)
	})
}

func listAddons(call sim.Call, c *sim.Cluster) sim.Reply {
	return paged(c.Account, call, "addons", sim.Map(c.Addons, func(a *sim.Addon) string { return a.Name }))
}

func (s server) onAddon(serve func(sim.Call, *sim.Cluster, *sim.Addon) sim.Reply) func(sim.Call) sim.Reply {
	return s.onCluster(func(call sim.Call, c *sim.Cluster) sim.Reply {
		if a := c.Addon(call.PathValue("addon")); a != nil {
			return serve(call, c, a)
		}
		return refuse(call, http.StatusNotFound, "No addon: "+call.PathValue("addon")+" found in cluster: "+c.Name)
	})
}

func describeAddon(_ sim.Call, c *sim.Cluster, a *sim.Addon) sim.Reply {
	body := sim.Object{"addonName": a.Name, "clusterName": c.Name, "addonVersion": a.Version, "status": status(a.Operation)}
	issues := []sim.Object{}
	if a.Operation.Failed() {
		body["status"] = "UPDATE_FAILED"
	} else if a.Unhealthy != "" && !a.Operation.Running() {
		body["status"] = "DEGRADED"
		issues = append(issues, sim.Object{"code": "InsufficientNumberOfReplicas", "message": a.Unhealthy})
	}
	body["health"] = sim.Object{"issues": issues}
	for name, value := range map[string]string{"configurationValues": a.Configuration, "serviceAccountRoleArn": a.Role} {
		if value != "" {
			body[name] = value
		}
	}
	if a.Associations != nil {
		body["podIdentityAssociations"] = a.Associations
	}
	return sim.OK(sim.Object{"addon": body})
}

// describeAddonVersions lists them by their text, since EKS promises no order.
func (s server) describeAddonVersions(call sim.Call) sim.Reply {
	name := call.Query("addonName")
	releases := slices.SortedFunc(slices.Values(AddonVersions[name]), func(a, b sim.AddonRelease) int {
		return strings.Compare(b.Version, a.Version)
	})
	versions := sim.Map(releases, func(listed sim.AddonRelease) sim.Object {
		compatibilities := sim.Map(listed.Supports, func(v model.Version) sim.Object {
			isDefault := slices.Contains(listed.DefaultFor, v)
			return sim.Object{"clusterVersion": v, "defaultVersion": isDefault, "platformVersions": []string{"*"}}
		})
		return sim.Object{"addonVersion": listed.Version, "architecture": []string{"amd64", "arm64"}, "compatibilities": compatibilities}
	})
	return paged(s.Account, call, "addons", []sim.Object{{"addonName": name, "addonVersions": versions}})
}

// updateAddon takes the worse answer to each open question: a setting that is left out is lost.
func updateAddon(call sim.Call, c *sim.Cluster, a *sim.Addon) sim.Reply {
	var body struct {
		ClientRequestToken, AddonVersion, ResolveConflicts string
		ConfigurationValues, ServiceAccountRoleArn         string
		PodIdentityAssociations                            []struct{ RoleArn, ServiceAccount string }
	}
	if reply, admitted := admit(call, c, a.Operation.Running() || c.Upgrade().Running(), &body, &body.ClientRequestToken); !admitted {
		return reply
	}
	minors := model.Version(a.Version).MinorsBehind(model.Version(body.AddonVersion))
	switch {
	case !Supports(a.Name, body.AddonVersion, c.Version):
		return invalid(call, "Addon version specified is not supported")
	case a.Name == "vpc-cni" && (minors > 1 || minors < -1):
		return invalid(call, "Updating VPC-CNI can only go up or down 1 minor version at a time")
	case a.Edited && body.ResolveConflicts == "OVERWRITE":
		a.Edited = false
	case a.Edited && body.ResolveConflicts != "PRESERVE":
		a.FailsNext = "Conflicts found when trying to apply"
	}
	a.Configuration, a.Role = body.ConfigurationValues, body.ServiceAccountRoleArn
	if body.PodIdentityAssociations != nil && len(body.PodIdentityAssociations) == 0 {
		a.Associations = nil
	}
	started := c.StartAddonUpdate(a, body.AddonVersion)
	started.Note = body.ClientRequestToken
	return update(started)
}
