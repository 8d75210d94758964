package gke

import (
	"cmp"
	"context"
	"path"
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
		projects = defaultProjects(c.source, c.env)
	}
	if len(projects) == 0 {
		return cloudkit.Rejected("no Google project is set: give the source projects, or set GOOGLE_CLOUD_PROJECT")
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
		zones := strings.Join(found.MissingZones, ", ")
		return transport.Errorf(transport.Unavailable, "GKE did not answer for %s, so clusters there may be missing", zones)
	}
	return err
}

func reconciling(cluster *container.Cluster) bool {
	poolReconciling := func(p *container.NodePool) bool { return p.Status == "RECONCILING" }
	return cluster.Status == "RECONCILING" || slices.ContainsFunc(cluster.NodePools, poolReconciling)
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
	if instancesErr == nil && managersErr == nil && checkInstances(links, instances, managers) != nil {
		// An empty zone may have got its first node between the two reads.
		instances, instancesErr = c.instances(ctx, links)
		managers, managersErr = c.poolGroups(ctx, links)
	}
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
		cloudkit.NoteUnknownStates(&pool)
	}
	// A change of bounds is an operation on the whole cluster.
	if other := all.in(cluster).running(); other != nil && !pool.State.InFlight() {
		pool.State = model.StateBusy
		pool.StateDetail = other.OperationType + " on " + path.Base(other.TargetLink)
	}
	return pool, nil
}
