package gke

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/transport"
)

func (c *client) List(ctx context.Context, yield func(clouds.Listing)) error {
	projects := c.source.Projects
	if len(projects) == 0 {
		if projects = defaultProjects(c.source, c.env); len(projects) == 0 {
			return cloudkit.Rejected("no Google project is set: give the source projects, or set GOOGLE_CLOUD_PROJECT")
		}
	}
	return parallel.Each(projects, func(_ int, project string) error { return c.listProject(ctx, project, yield) })
}

func (c *client) listProject(ctx context.Context, project string, yield func(clouds.Listing)) error {
	everywhere := "projects/" + project + "/locations/-"
	found, err := present(c.locations.Clusters.List(everywhere).Context(ctx).Do())
	if err != nil {
		return c.explain("list the clusters of "+project, "container.clusters.list", err)
	}
	var managers groups
	var managersErr error
	if len(found.Clusters) > 0 {
		managers, managersErr = c.projectGroups(ctx, project)
	}
	var running operations
	if slices.ContainsFunc(found.Clusters, reconciling) {
		running, _ = c.operations(ctx, everywhere) // without them a pool is merely busy
	}
	err = parallel.Each(found.Clusters, func(_ int, item *container.Cluster) error {
		if err := checkCluster(item); err != nil {
			return err
		}
		listing := clouds.Listing{Cluster: c.toCluster(ctx, project, item, running)}
		for _, nodePool := range item.NodePools {
			if err := checkPool(nodePool); err != nil {
				listing.Err = err
				continue
			}
			listing.Pools = append(listing.Pools, toPool(listing.Cluster, nodePool, managers, managersErr, running))
		}
		yield(listing)
		return nil
	})
	if len(found.MissingZones) > 0 {
		return transport.Errorf(transport.Unavailable, "GKE did not answer for %s, so clusters there may be missing", strings.Join(found.MissingZones, ", "))
	}
	return err
}

func reconciling(cluster *container.Cluster) bool {
	return cluster.Status == "RECONCILING" || slices.ContainsFunc(cluster.NodePools, func(p *container.NodePool) bool { return p.Status == "RECONCILING" })
}

func locationOf(cluster model.Cluster) string {
	return "projects/" + cluster.Project + "/locations/" + cluster.Region
}

// readCluster reads the operations first: one that ends between the two reads
// then shows as still running, and never as done without its result.
func (c *client) readCluster(ctx context.Context, known model.Cluster) (model.Cluster, *container.Cluster, operations, error) {
	all, err := c.operations(ctx, locationOf(known))
	if err != nil && transport.ClassOf(err) != transport.Denied {
		return model.Cluster{}, nil, nil, err
	}
	item, err := c.getCluster(ctx, known)
	if err != nil {
		return model.Cluster{}, nil, nil, err
	}
	return c.toCluster(ctx, known.Project, item, all), item, all, nil
}

func (c *client) ReadCluster(ctx context.Context, known model.Cluster) (model.Cluster, error) {
	cluster, _, _, err := c.readCluster(ctx, known)
	return cluster, err
}

// poolIn asks for a pool that its cluster does not list: only the API's 404 says that it is gone.
func (c *client) poolIn(ctx context.Context, cluster *container.Cluster, known model.Pool) (*container.NodePool, error) {
	i := slices.IndexFunc(cluster.NodePools, func(p *container.NodePool) bool { return p.Name == known.Name })
	if i >= 0 {
		return cluster.NodePools[i], checkPool(cluster.NodePools[i])
	}
	_, err := c.getPool(ctx, known)
	return nil, cmp.Or(err, cloudkit.Unexpected("cluster %s does not list pool %s", cluster.Name, known.Name))
}

func (c *client) getPool(ctx context.Context, known model.Pool) (*container.NodePool, error) {
	found, err := present(c.locations.Clusters.NodePools.Get(string(known.ID)).Context(ctx).Do())
	if err == nil {
		err = cmp.Or(cloudkit.SameObject(known.Name, found.Name), checkPool(found))
	}
	return found, c.explain("read pool "+known.Name, "container.clusters.get", err)
}

func (c *client) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	cluster, item, all, err := c.readCluster(ctx, known.Cluster)
	if err != nil {
		return model.Pool{}, err
	}
	nodePool, err := c.poolIn(ctx, item, known)
	if err != nil {
		return model.Pool{}, err
	}
	links := nodePool.InstanceGroupUrls
	instances, instancesErr := c.instances(ctx, links)
	managers, managersErr := c.poolGroups(ctx, links)
	for _, err := range []error{instancesErr, managersErr} {
		if err != nil && transport.ClassOf(err) != transport.Denied {
			return model.Pool{}, err
		}
	}
	pool := toPool(cluster, nodePool, managers, managersErr, all)
	if err = checkHasGroups(nodePool); err != nil && pool.ReadOnly == "" {
		return model.Pool{}, err
	}
	if instancesErr == nil && pool.Desired.IsKnown() {
		if err = checkInstances(links, instances, managers); err != nil {
			return model.Pool{}, err
		}
		pool.Machines = toMachines(links, instances, managers)
		pool.Live = cloudkit.Running(pool.Machines)
	}
	// A change of bounds is an operation on the whole cluster.
	if other := all.in(cluster).running(); other != nil && !pool.State.InFlight() {
		pool.State, pool.StateDetail = model.StateBusy, other.OperationType+" on "+other.TargetLink[strings.LastIndex(other.TargetLink, "/")+1:]
	}
	return pool, nil
}

func (c *client) toCluster(ctx context.Context, project string, item *container.Cluster, all operations) model.Cluster {
	cluster := model.Cluster{
		Name: item.Name, Region: item.Location, Project: project,
		Version: model.Version(item.CurrentMasterVersion), State: state(item.Status), StateDetail: item.Status,
	}
	cluster.ID = model.ClusterID(locationOf(cluster) + "/clusters/" + item.Name)
	if item.Endpoint != "" {
		cluster.Address = "https://" + item.Endpoint
	}
	if item.Autopilot != nil && item.Autopilot.Enabled {
		cluster.Kind = autopilot
	}
	if own := all.in(cluster).on(cluster.Name, "").running(); own != nil {
		cluster.State, cluster.StateDetail = stateDuring(own), own.OperationType
	}
	if offered := c.versions.GetBestEffort(ctx, c.serverConfig(cluster)); offered != nil {
		cluster.OutOfSupport = cloudkit.OutOfSupport(cluster.Version, append(versions(offered.ValidMasterVersions), channelVersions(offered, item)...))
	}
	return cluster
}

const autopilot = "autopilot"

func state(status string) model.State {
	switch status {
	case "RUNNING":
		return model.StateReady
	case "PROVISIONING", "RECONCILING", "STOPPING":
		return model.StateBusy
	case "RUNNING_WITH_ERROR", "DEGRADED":
		return model.StateDegraded
	case "ERROR":
		return model.StateFailed
	}
	return model.StateUnknown
}

// toPool takes managersErr as the reason why managers may lack the pool's.
func toPool(cluster model.Cluster, item *container.NodePool, managers groups, managersErr error, all operations) model.Pool {
	pool := model.Pool{
		ID: model.PoolID(string(cluster.ID) + "/nodePools/" + item.Name), Cloud: cloud, Cluster: cluster, Name: item.Name,
		Version: model.Version(item.Version), State: state(item.Status), StateDetail: item.Status, RollStrategy: strategy(item),
	}
	if item.Config != nil {
		pool.MachineType, pool.ImageType = item.Config.MachineType, item.Config.ImageType
	}
	for _, condition := range item.Conditions {
		if condition.Code == "GCE_STOCKOUT" || condition.Code == "GCE_QUOTA_EXCEEDED" {
			pool.GrowthBlocked = cmp.Or(condition.Message, condition.Code)
		}
	}
	noteSizes(&pool, item, managers)
	noteBounds(&pool, cmp.Or(item.Autoscaling, &container.NodePoolAutoscaling{}))
	if own := all.in(cluster).on(cluster.Name, item.Name).running(); own != nil {
		pool.State, pool.StateDetail = stateDuring(own), own.OperationType
	}
	if pool.State == model.StateUpgrading {
		pool.Surge = int(cmp.Or(item.UpgradeSettings, &container.UpgradeSettings{MaxSurge: 1}).MaxSurge)
	}
	switch {
	case cluster.Kind == autopilot:
		pool.ReadOnly = "Autopilot manages it"
	case managersErr != nil:
		pool.SizeDoubt = managersErr.Error()
	case !pool.Desired.IsKnown():
		pool.SizeDoubt = "the instance group of one of its zones was not found"
	}
	return pool
}

// noteSizes takes each zone's largest group, since a blue-green roll has two.
func noteSizes(pool *model.Pool, item *container.NodePool, managers groups) {
	desired, live, complete, stable := 0, 0, len(item.Locations) > 0, true
	for _, name := range item.Locations {
		zone := model.Zone{Name: name}
		for _, link := range item.InstanceGroupUrls {
			if manager, found := managers[groupPath(link)]; found && zoneOf(link) == name {
				zone.Desired = model.Known(max(zone.Desired.Or(0), manager.TargetSize.Or(0)))
				live, stable = live+manager.TargetSize.Or(0), stable && manager.Status.IsStable
				pool.Groups = append(pool.Groups, strings.Replace(link, "/instanceGroupManagers/", "/instanceGroups/", 1))
			}
		}
		pool.Zones = append(pool.Zones, zone)
		desired, complete = desired+zone.Desired.Or(0), complete && zone.Desired.IsKnown()
	}
	if !complete {
		return
	}
	if pool.Desired = model.Known(desired); stable {
		pool.Live = model.Known(live)
	}
	if rest := desired % len(pool.Zones); rest != 0 {
		pool.TerraformCount = model.Known(desired - rest)
	}
}

func noteBounds(pool *model.Pool, scaling *container.NodePoolAutoscaling) {
	if pool.Autoscaling = model.SwitchOf(scaling.Enabled); !scaling.Enabled {
		return
	}
	if scaling.Autoprovisioned {
		pool.ReadOnly = "node auto-provisioning manages it"
	}
	// Zeros are absent from the JSON, so only a maximum tells the form.
	pool.PerZoneBounds, pool.Policy = scaling.TotalMaxNodeCount == 0, scaling.LocationPolicy
	pool.Min, pool.Max = model.Known(int(scaling.TotalMinNodeCount)), model.Known(int(scaling.TotalMaxNodeCount))
	if zones := pool.ZoneCount(); pool.PerZoneBounds {
		pool.Min, pool.Max = model.Known(int(scaling.MinNodeCount)*zones), model.Known(int(scaling.MaxNodeCount)*zones)
	}
}
