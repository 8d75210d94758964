package capi

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// ReadPool implements clouds.PoolReader.
func (c *client) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	read, err := c.read(ctx, known)
	return read.pool, c.explain("read "+known.Name, err)
}

// reading is a pool with the objects that it was made from.
type reading struct {
	*management
	deployment
	pool model.Pool
}

func (c *client) read(ctx context.Context, known model.Pool) (read reading, err error) {
	read.management, err = c.connect(ctx, known.Cluster.Management)
	if err != nil {
		return reading{}, err
	}
	var owner model.Cluster
	read.owner, owner, err = read.readCluster(ctx, known.Cluster)
	if err != nil {
		return reading{}, err
	}
	namespace := owner.Project
	if known.ID == poolID(owner, machinePools, known.Name) {
		read.group, err = kubeobject.Get[machineGroup](ctx, read.api, read.resource(machinePools).In(namespace), known.Name)
		if err == nil {
			read.pool, err = machinePoolOf(read.group, owner)
		}
		return read, err
	}
	selector := fmt.Sprintf("%s=%s,%s=%s", clusterNameLabel, owner.Name, deploymentNameLabel, known.Name)
	read.machines, err = kubeobject.List[machine](ctx, read.api, read.resource(machines).In(namespace), selector)
	if err != nil {
		return reading{}, notDeleted(err)
	}
	read.sets, err = kubeobject.List[machineGroup](ctx, read.api, read.resource(machineSets).In(namespace), selector)
	if err != nil && transport.ClassOf(err) != transport.Denied {
		return reading{}, notDeleted(err)
	}
	read.hasMachines, read.hasSets = true, err == nil
	read.group, err = kubeobject.Get[machineGroup](ctx, read.api, read.resource(machineDeployments).In(namespace), known.Name)
	if err != nil {
		return reading{}, err
	}
	read.pool, err = read.deployment.pool(owner)
	return read, err
}

func (m *management) readCluster(ctx context.Context, known model.Cluster) (cluster, model.Cluster, error) {
	object, err := kubeobject.Get[cluster](ctx, m.api, m.resource(clusters).In(known.Project), known.Name)
	switch {
	case err != nil:
		return object, known, err
	case object.Spec == nil || object.Namespace == "":
		return object, known, incomplete("cluster " + known.Name)
	case string(object.UID) != string(known.ID):
		return object, known, transport.Errorf(transport.NotFound, "cluster %s has been replaced by another of its name", known.Name)
	case object.Spec.ControlPlaneRef == nil:
		return object, m.clusterOf(object, nil), nil
	}
	resource, err := m.resourceOf(ctx, *object.Spec.ControlPlaneRef)
	if err != nil {
		return object, known, err
	}
	found, err := kubeobject.Get[controlPlane](ctx, m.api, resource.In(object.Namespace), object.Spec.ControlPlaneRef.Name)
	return object, m.clusterOf(object, &found), notDeleted(err)
}

// clusterOf takes nil for a control plane that is not known.
func (m *management) clusterOf(object cluster, found *controlPlane) model.Cluster {
	described := model.Cluster{
		ID: model.ClusterID(object.UID), Name: object.Name, Project: object.Namespace, Management: m.context, State: model.StateUnknown,
	}
	if endpoint := object.Spec.ControlPlaneEndpoint; endpoint.Host != "" {
		described.Address = "https://" + net.JoinHostPort(endpoint.Host, strconv.Itoa(endpoint.Port))
	}
	if found == nil {
		return described
	}
	described.Version, described.State = versionOf(found.Status.Version), model.StateReady
	wanted, upToDate := versionOf(found.Spec.Version), cmp.Or(found.Status.UpToDateReplicas, found.Status.UpdatedReplicas)
	if described.Version.Behind(wanted) || (upToDate != nil && *upToDate < found.Status.Replicas) {
		described.State, described.StateDetail = model.StateUpgrading, "rolling out "+string(wanted)
	}
	return described
}
