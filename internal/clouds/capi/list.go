package capi

import (
	"cmp"
	"context"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/transport"
)

// List implements clouds.Source.
func (c *client) List(ctx context.Context, yield func(clouds.Listing)) error {
	if len(c.source.Contexts) == 0 {
		return cloudkit.Rejected("a capi source needs `contexts`: the kubeconfig contexts of its management clusters")
	}
	return parallel.Each(c.source.Contexts, func(_ int, name string) error {
		m, err := c.connect(ctx, name)
		if err == nil {
			err = m.list(ctx, yield)
		}
		return c.explain("list the clusters of context "+name, err)
	})
}

// objectKey is a namespace and a name.
type objectKey [2]string

func (m *management) list(ctx context.Context, yield func(clouds.Listing)) error {
	objects, err := kubeobject.List[cluster](ctx, m.api, m.resource(clusters), "")
	if err != nil {
		return err
	}
	all, err := kubeobject.List[machine](ctx, m.api, m.resource(machines), deploymentNameLabel)
	if err != nil && transport.ClassOf(err) != transport.Denied {
		return err
	}
	sets, err := kubeobject.List[machineGroup](ctx, m.api, m.resource(machineSets), deploymentNameLabel)
	if err != nil && transport.ClassOf(err) != transport.Denied {
		return err
	}
	deployments, err := m.groupsByCluster(ctx, machineDeployments)
	if err != nil {
		return err
	}
	pools, err := m.groupsByCluster(ctx, machinePools)
	if err != nil && transport.ClassOf(err) != transport.NotFound {
		return err
	}
	machinesOf, controlPlanes := map[objectKey][]machine{}, m.listControlPlanes(ctx, objects)
	for _, one := range all {
		key := objectKey{one.Namespace, one.Labels[deploymentNameLabel]}
		machinesOf[key] = append(machinesOf[key], one)
	}
	setsOf := map[objectKey][]machineGroup{}
	for _, set := range sets {
		key := objectKey{set.Namespace, set.Labels[deploymentNameLabel]}
		setsOf[key] = append(setsOf[key], set)
	}
	for _, object := range objects {
		if object.Spec == nil {
			return incomplete("cluster " + object.Name)
		}
		key := objectKey{object.Namespace, object.Name}
		listing := clouds.Listing{Cluster: m.clusterOf(object, controlPlanes[key])}
		add := func(pool model.Pool, err error) {
			listing.Err = cmp.Or(listing.Err, err)
			if err == nil {
				listing.Pools = append(listing.Pools, pool)
			}
		}
		for _, group := range deployments[key] {
			own := objectKey{group.Namespace, group.Name}
			found := deployment{group: group, owner: object, machines: machinesOf[own], sets: setsOf[own]}
			found.hasMachines, found.hasSets = all != nil, sets != nil
			add(found.pool(listing.Cluster))
		}
		for _, group := range pools[key] {
			add(machinePoolOf(group, listing.Cluster))
		}
		yield(listing)
	}
	return nil
}

func (m *management) groupsByCluster(ctx context.Context, resource string) (map[objectKey][]machineGroup, error) {
	groups, err := kubeobject.List[machineGroup](ctx, m.api, m.resource(resource), "")
	byCluster := map[objectKey][]machineGroup{}
	for _, group := range groups {
		key := objectKey{group.Namespace, group.Spec.ClusterName}
		byCluster[key] = append(byCluster[key], group)
	}
	return byCluster, err
}

// listControlPlanes makes one request for each kind, and returns them by their clusters.
// One that cannot be read is left out, so its version shows as unknown.
func (m *management) listControlPlanes(ctx context.Context, owners []cluster) map[objectKey]*controlPlane {
	byKind, byCluster := map[kubeobject.Resource][]controlPlane{}, map[objectKey]*controlPlane{}
	for _, owner := range owners {
		if owner.Spec == nil || owner.Spec.ControlPlaneRef == nil {
			continue
		}
		resource, err := m.resourceOf(ctx, *owner.Spec.ControlPlaneRef)
		if err != nil {
			continue
		}
		if _, listed := byKind[resource]; !listed {
			byKind[resource], _ = kubeobject.List[controlPlane](ctx, m.api, resource, "")
		}
		for _, object := range byKind[resource] {
			if object.Namespace == owner.Namespace && object.Name == owner.Spec.ControlPlaneRef.Name {
				byCluster[objectKey{owner.Namespace, owner.Name}] = &object
			}
		}
	}
	return byCluster
}
