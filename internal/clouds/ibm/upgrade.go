package ibm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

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

// offer holds the newest patch of each supported minor of a platform, and by minor the end of its support.
type offer struct {
	versions []model.Version
	ends     map[model.Version]time.Time
}

func (c *client) offered(cluster model.Cluster) cloudkit.Lookup[string, offer] {
	fetch := func(ctx context.Context) (offer, error) {
		var all map[string][]struct {
			Major, Minor, Patch int
			EndOfService        string `json:"end_of_service"`
		}
		err := c.do(ctx, call{doing: "list IBM's versions", path: "/v1/versions"}, &all)
		found := offer{ends: map[model.Version]time.Time{}}
		for _, v := range all[platform(cluster)] {
			version := model.Version(fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch))
			found.versions, found.ends[version.Minor()] = append(found.versions, version), cloudkit.Day(v.EndOfService)
		}
		return found, cmp.Or(err, cloudkit.Fields{platform(cluster): found.versions != nil}.Require("the list of versions"))
	}
	return cloudkit.Lookup[string, offer]{Key: platform(cluster), Fetch: fetch}
}

func (c *client) Lifecycle(ctx context.Context, cluster model.Cluster) (lifecycle model.Lifecycle, err error) {
	offered, err := c.versions.Get(ctx, c.offered(cluster))
	if err != nil {
		return lifecycle, err
	}
	lifecycle.SetNext(cluster.Version, cloudkit.NextMinor(cluster.Version, offered.versions...))
	lifecycle.EndOfSupport = offered.ends[cluster.Version.Minor()]
	return lifecycle, nil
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
	targets := clouds.UpgradeTargets{ControlPlane: cloudkit.NextMinor(master, offered.versions...), Catalog: offered.versions}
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
