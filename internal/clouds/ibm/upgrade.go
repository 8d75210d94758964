package ibm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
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
	fetch := func(ctx context.Context) (versions []model.Version, err error) {
		var all map[string][]struct{ Major, Minor, Patch int }
		err = c.do(ctx, call{doing: "list IBM's versions", path: "/v1/versions"}, &all)
		for _, v := range all[platform(cluster)] {
			versions = append(versions, model.Version(fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)))
		}
		return versions, cmp.Or(err, cloudkit.Fields{platform(cluster): versions != nil}.Require("the list of versions"))
	}
	return cloudkit.Lookup[string, []model.Version]{Key: platform(cluster), Fetch: fetch}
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
	targets := clouds.UpgradeTargets{ControlPlane: cloudkit.NextMinor(master, offered...)}
	versions := slices.DeleteFunc(slices.Clone(targets.ControlPlane), func(v model.Version) bool { return master.MinorsBehind(v) == 0 })
	if i := slices.IndexFunc(workers, func(w worker) bool { return w.PoolID == string(pool.ID) }); i >= 0 {
		versions = append(versions, workers[i].KubeVersion.Target)
	}
	targets.Pool = cloudkit.Newer(pool.Version, versions...)
	return targets, nil
}

func (*client) Progress(_ context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	version := cmp.Or(target.Version, pool.Cluster.Version)
	progress := clouds.Progress{State: clouds.RollIdle, Outdated: cloudkit.Behind(pool.Machines, version)}
	if target.IsZero() {
		progress.Outdated = cloudkit.Outdated(pool.Machines, false)
	}
	failed := slices.IndexFunc(pool.Machines, func(m model.Machine) bool { return m.State == model.MachineFailed })
	switch {
	case pool.State == model.StateUpgrading:
		progress.State = clouds.RollRunning
	case failed >= 0:
		progress.State = clouds.RollFailed
		progress.Message = "worker " + pool.Machines[failed].ID + " failed to start"
	}
	progress.Reached = progress.Outdated == nil && cloudkit.AllRunning(pool) && pool.Unrecognized == ""
	return progress, nil
}
