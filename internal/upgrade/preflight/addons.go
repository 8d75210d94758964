package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
)

// Addons is what is known of a cluster's managed add-ons.
type Addons struct {
	Installed []addon.Addon
	// Denied is why the login may not read them, if so.
	Denied error
	// Updates are those that the run will make, by Policy.
	Updates []addon.Update
	Policy  addon.Policy
}

// Checks judges the add-ons as the run will leave them, on a version of Kubernetes.
func (a Addons) Checks(target model.Version) []model.Check {
	const id = model.CheckAddons
	if a.Denied != nil {
		return []model.Check{model.NotChecked(id, a.Denied.Error())}
	}
	var unsupported, unhealthy, unknown []string
	judged := slices.DeleteFunc(addon.After(a.Installed, a.Updates), func(one addon.Addon) bool { return one.HasOwnCheck })
	for _, one := range judged {
		name := one.Name + " " + string(one.Version)
		moves := slices.ContainsFunc(a.Updates, func(update addon.Update) bool { return update.Name == one.Name })
		_, isKnown := one.Release(one.Version)
		switch {
		case one.Lacks(target):
			unsupported = append(unsupported, name)
		case moves && one.Problem != "":
			unhealthy = append(unhealthy, one.Name+" is "+one.Problem)
		case !isKnown:
			unknown = append(unknown, name)
		}
	}
	lacking := fmt.Sprintf("%s does not support %s", target.Minor(), strings.Join(unsupported, ", "))
	switch {
	case len(judged) == 0:
		return nil
	case unsupported != nil && a.Policy == addon.None:
		return []model.Check{model.Warning(id, lacking, "Update them yourself, or let poolguard do so.")}
	case unsupported != nil:
		message := lacking + ", which poolguard cannot move to a version that fits"
		return []model.Check{model.Failed(id, message, "Update or remove them first.")}
	case unhealthy != nil:
		return []model.Check{model.Failed(id, strings.Join(unhealthy, "; "), "Mend that first, since an update waits for health.")}
	case unknown != nil:
		return []model.Check{model.NotChecked(id, "the cloud does not say what "+strings.Join(unknown, ", ")+" supports")}
	}
	return []model.Check{model.Passed(id, "every managed add-on will support "+string(target.Minor()))}
}

// kubeProxySkew is by how many minor versions kube-proxy may trail the API server.
const kubeProxySkew = 3

// leastKarpenter is the oldest release of Karpenter for AWS that supports each version of Kubernetes.
var leastKarpenter = map[model.Version]model.Version{
	"1.30": "0.37", "1.31": "1.0.5", "1.32": "1.2", "1.33": "1.5", "1.34": "1.6", "1.35": "1.9", "1.36": "1.13",
}

// SelfManaged returns a check for each add-on that the cloud does not manage. err is why they are not known.
func (a Addons) SelfManaged(found []addon.SelfManaged, err error, target model.Version) (checks []model.Check) {
	if err != nil {
		return []model.Check{model.NotChecked(model.CheckSelfManagedAddons, err.Error())}
	}
	for _, one := range found {
		if !slices.ContainsFunc(a.Installed, func(managed addon.Addon) bool { return managed.Name == one.Name }) {
			checks = append(checks, selfManaged(one, target.Minor()))
		}
	}
	return checks
}

func selfManaged(one addon.SelfManaged, target model.Version) model.Check {
	const id = model.CheckSelfManagedAddons
	name := one.Name + " " + one.Version.Short()
	behind := one.Version.MinorsBehind(target)
	least, isListed := leastKarpenter[target]
	switch {
	case !one.Version.Valid():
		return model.NotChecked(id, one.Workload+" does not tell its version")
	case one.Name == addon.KubeProxy && (behind > kubeProxySkew || behind < 0):
		return model.Failed(id, fmt.Sprintf("%s may not run with an API server on %s", name, target), "Change "+one.Workload+" first.")
	case one.Name == addon.ClusterAutoscaler && behind != 0:
		return model.Warning(id, fmt.Sprintf("%s is not tested with %s", name, target), "Give it that minor version afterwards.")
	case one.Name == addon.Karpenter && (!isListed || !one.IsForAWS):
		return model.NotChecked(id, fmt.Sprintf("it is not known whether %s supports %s", name, target))
	case one.Name == addon.Karpenter && !one.Version.AtLeast(least):
		return model.Failed(id, fmt.Sprintf("%s does not support %s, which needs %s", name, target, least),
			"Update "+one.Workload+" first.")
	}
	return model.Passed(id, fmt.Sprintf("%s supports %s", name, target))
}
