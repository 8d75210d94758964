package ibm

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	checkReturns model.CheckID = "worker-returns"
	checkAddOn   model.CheckID = "autoscaler-addon"
	checkSpecial model.CheckID = "special-workers"
)

const openshift = "openshift"

func platform(cluster model.Cluster) string {
	if strings.HasSuffix(string(cluster.Version), openshift) {
		return openshift
	}
	return "kubernetes"
}

// offered is the newest patch of each supported minor of the cluster's platform.
func (c *client) offered(cluster model.Cluster) cloudkit.Lookup[string, []model.Version] {
	return cloudkit.Lookup[string, []model.Version]{Key: platform(cluster), Fetch: func(ctx context.Context) (versions []model.Version, err error) {
		var all map[string][]struct{ Major, Minor, Patch int }
		err = c.do(ctx, call{doing: "list IBM's versions", path: "/v1/versions"}, &all)
		for _, v := range all[platform(cluster)] {
			versions = append(versions, model.Version(fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)))
		}
		return versions, cmp.Or(err, cloudkit.Fields{platform(cluster): versions != nil}.Require("the list of versions"))
	}}
}

// UpgradeTargets has one version for each master: a worker cannot choose, and goes to
// the newest patch of the master's minor.
func (c *client) UpgradeTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	offered, err := c.versions.Get(ctx, c.offered(pool.Cluster))
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	workers, err := c.workers(ctx, pool.Cluster)
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	master := pool.Cluster.Version
	offer := clouds.UpgradeTargets{ControlPlane: cloudkit.NextMinor(master, offered...)}
	versions := slices.DeleteFunc(slices.Clone(offer.ControlPlane), func(v model.Version) bool { return master.MinorsBehind(v) == 0 })
	if i := slices.IndexFunc(workers, func(w worker) bool { return w.PoolID == string(pool.ID) }); i >= 0 {
		versions = append(versions, workers[i].KubeVersion.Target)
	}
	offer.Pool = cloudkit.Newer(pool.Version, versions...)
	return offer, nil
}

func (*client) Progress(_ context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	progress := clouds.Progress{State: clouds.RollIdle, Outdated: cloudkit.Behind(pool.Machines, cmp.Or(target.Version, pool.Cluster.Version))}
	if target.IsZero() {
		progress.Outdated = cloudkit.Outdated(pool.Machines, false)
	}
	failed := slices.IndexFunc(pool.Machines, func(m model.Machine) bool { return m.State == model.MachineFailed })
	switch {
	case pool.State == model.StateUpgrading:
		progress.State = clouds.RollRunning
	case failed >= 0:
		progress.State, progress.Message = clouds.RollFailed, "worker "+pool.Machines[failed].ID+" failed to start"
	}
	progress.Reached = progress.Outdated == nil && cloudkit.AllRunning(pool)
	return progress, nil
}

type addOn struct{ Name, Version, HealthState, SupportedKubeRange string }

func (c *client) addOns(ctx context.Context, cluster model.Cluster) (addOns []addOn, err error) {
	path := "/v1/clusters/" + url.PathEscape(string(cluster.ID)) + "/addons"
	err = c.do(ctx, call{doing: "list the add-ons of " + cluster.Name, path: path, cluster: cluster}, &addOns)
	return addOns, err
}

func (c *client) Preflight(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	target := upgrade.Target
	returns := model.Passed(checkReturns, "a replaced worker comes back")
	if pool.ReplaceBlocked != "" {
		cause, remedy, _ := strings.Cut(pool.ReplaceBlocked, "; ")
		returns = model.Refused(checkReturns, cause, remedy)
	}
	addOns, err := c.addOns(ctx, pool.Cluster)
	if err != nil {
		return []model.Check{returns, model.NotChecked(checkAddOn, err.Error()), model.NotChecked(checkSpecial, err.Error())}
	}
	return []model.Check{returns, addOnCheck(addOns, target.Version), specialCheck(pool, addOns)}
}

func (c *client) PreflightControlPlane(ctx context.Context, cluster model.Cluster, _ []model.Pool, to model.Version) []model.Check {
	addOns, err := c.addOns(ctx, cluster)
	if err != nil {
		return []model.Check{model.NotChecked(checkAddOn, err.Error())}
	}
	return []model.Check{addOnCheck(addOns, to)}
}

var upperLimit = regexp.MustCompile(`<\s*(\d[\d.]*)`)

func addOnCheck(addOns []addOn, to model.Version) model.Check {
	i := slices.IndexFunc(addOns, func(a addOn) bool { return a.Name == "cluster-autoscaler" })
	if i < 0 {
		return model.Passed(checkAddOn, "the cluster has no autoscaler add-on")
	}
	scaler := addOns[i]
	// The range is in Kubernetes versions, which an OpenShift version cannot be held against.
	limit := upperLimit.FindStringSubmatch(scaler.SupportedKubeRange)
	switch {
	case scaler.HealthState != "" && scaler.HealthState != "normal":
		return model.Failed(checkAddOn, "the autoscaler add-on is "+scaler.HealthState+", so it may not take up a freeze", "see `ibmcloud ks cluster addon ls`")
	case limit == nil || !strings.HasPrefix(to.Short(), "1."):
		return model.Check{ID: checkAddOn, Status: model.CheckNotChecked, Message: "it is not known whether autoscaler add-on " + scaler.Version + " supports " + to.Short()}
	case to.Compare(model.Version(limit[1])) >= 0:
		return model.Failed(checkAddOn, fmt.Sprintf("autoscaler add-on %s supports only %s", scaler.Version, scaler.SupportedKubeRange), "run `ibmcloud ks cluster addon update cluster-autoscaler` first")
	}
	return model.Passed(checkAddOn, "autoscaler add-on "+scaler.Version+" supports "+to.Short())
}

func specialCheck(pool model.Pool, addOns []addOn) model.Check {
	const remedy = "follow IBM's own procedure for these workers"
	if pool.Cluster.Kind != classic && strings.Contains(pool.MachineType, "metal") {
		return model.Refused(checkSpecial, "bare metal workers on VPC are not updated by replacing them", remedy)
	}
	if slices.ContainsFunc(addOns, func(a addOn) bool { return a.Name == "openshift-data-foundation" }) {
		return model.Failed(checkSpecial, "the cluster runs OpenShift Data Foundation, and replacing a storage node can lose data", remedy+", or accept this for a pool that holds no storage")
	}
	return model.Passed(checkSpecial, "no bare metal, and no Data Foundation add-on; Portworx cannot be seen from here")
}
