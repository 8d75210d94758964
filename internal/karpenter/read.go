// Package karpenter shows Karpenter's NodePools as pools, in any cluster that has
// them, and changes their disruption budgets and node limits.
package karpenter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const builtIn = "it is built into EKS Auto Mode, which lets nobody edit it"

// WhyUnproven explains why NodePools are not written through a context that may lead to another cluster.
func WhyUnproven(client *kube.Client) string {
	return fmt.Sprintf("context %s may lead to another cluster, since its server is not the cloud's and no Node is one of "+
		"the cloud's machines; check it under clusterContexts, and for a tunnel set its tls-server-name", client.Context)
}

// List returns a cluster's NodePools, or none where Karpenter is not installed.
// cloudPools are the cloud's own, whose names a NodePool cannot take.
func List(ctx context.Context, client *kube.Client, cluster model.Cluster, cloudPools []model.Pool) ([]model.Pool, error) {
	api := kube.Objects(client)
	objects, err := kubeobject.List[nodePool](ctx, api, nodePools, "")
	if transport.ClassOf(err) == transport.NotFound {
		return nil, nil
	}
	if err != nil || len(objects) == 0 {
		return nil, err
	}
	claims, err := kubeobject.List[nodeClaim](ctx, api, nodeClaims, "")
	if err != nil && transport.ClassOf(err) != transport.Denied {
		return nil, notDeleted(err)
	}
	pools := make([]model.Pool, len(objects))
	for i, object := range objects {
		name := object.Name
		if slices.ContainsFunc(cloudPools, func(pool model.Pool) bool { return pool.Name == name }) {
			name += model.NodePoolSuffix
		}
		pools[i] = poolOf(object, claims, cluster, name)
	}
	return pools, nil
}

// ReadPool implements clouds.PoolReader. It also uses the UID of known, if that has one.
func (c Client) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	client, object, err := c.readObject(ctx, known)
	if err != nil {
		return model.Pool{}, err
	}
	claims, err := kubeobject.List[nodeClaim](ctx, kube.Objects(client), nodeClaims, nodePoolLabel+"="+object.Name)
	if err != nil {
		return model.Pool{}, notDeleted(err)
	}
	cluster := known.Cluster
	cluster.Version, err = client.Version(ctx)
	if err != nil {
		return model.Pool{}, notDeleted(err)
	}
	return poolOf(object, claims, cluster, known.Name), nil
}

// notDeleted keeps a 404 for something else from passing for a deleted NodePool.
func notDeleted(err error) error {
	if transport.ClassOf(err) == transport.NotFound {
		return transport.Errorf(transport.Unavailable, "%v", err)
	}
	return err
}

func (c Client) readObject(ctx context.Context, known model.Pool) (*kube.Client, nodePool, error) {
	client, err := c.Clusters.Client(ctx, known.Cluster)
	if err != nil {
		return nil, nodePool{}, err
	}
	object, err := kubeobject.Get[nodePool](ctx, kube.Objects(client), nodePools, known.NodePoolName())
	if err != nil {
		return nil, nodePool{}, err
	}
	uid := known.Karpenter.UID
	if uid == "" && client.MayLeadElsewhere {
		return nil, nodePool{}, errors.New(WhyUnproven(client))
	}
	if uid != "" && uid != string(object.UID) {
		return nil, nodePool{}, fmt.Errorf("%w, or NodePool %s was deleted and created again; run the command again",
			model.ErrWrongCluster, object.Name)
	}
	return client, object, nil
}

// poolOf takes nil for NodeClaims that could not be listed.
func poolOf(object nodePool, claims []nodeClaim, cluster model.Cluster, name string) model.Pool {
	pool := model.Pool{
		// The id is also that of the row which a release without NodePools makes from the nodes.
		ID: model.PoolID(string(cluster.ID) + "/" + name), Name: name, Cluster: cluster,
		Manager: model.Karpenter, Autoscaling: model.On, State: model.StateReady,
		Karpenter: &model.NodePool{UID: string(object.UID), Limits: limitsOf(object)},
		GitOps:    kubeobject.GitOpsOf(object.Object, nil, kubeobject.Field{"spec", "disruption", "budgets"}),
	}
	if replicas := object.Spec.Replicas; replicas != nil {
		pool.Desired, pool.Autoscaling = model.Known(*replicas), model.Off
	}
	if limit, isSet := object.Spec.Limits[nodesLimit]; isSet {
		pool.Max = model.Known(int(limit.Value()))
	}
	if object.isBuiltIn() {
		pool.ReadOnly = builtIn
	}
	readBudgets(object, pool.Karpenter)
	if claims != nil {
		countClaims(&pool, object.Name, claims)
	}
	facts, ready := pool.Karpenter, object.Status.Conditions.Find("Ready")
	switch {
	case facts.Drifted.Or(0) > 0 && !facts.Blocks.Drift && !facts.OwnerBlocksDrift:
		pool.State, pool.StateDetail = model.StateUpgrading, model.Plural(facts.Drifted.Or(0), "node")+" drifted"
	case ready.Status == "False":
		pool.State, pool.StateDetail = model.StateDegraded, "the NodePool is not ready: "+ready.Message
	}
	return pool
}

func countClaims(pool *model.Pool, name string, claims []nodeClaim) {
	facts, starting, spot := pool.Karpenter, 0, 0
	pool.Machines = []model.Machine{}
	drifted := 0
	for _, claim := range claims {
		if claim.Labels[nodePoolLabel] != name {
			continue
		}
		machine := machineOf(claim)
		pool.Machines = append(pool.Machines, machine)
		if machine.Stale {
			drifted++
		}
		if machine.State == model.MachineStarting {
			starting++
		}
		if claim.Labels[capacityTypeLabel] == "spot" {
			spot++
		}
		if expiry, expires := claim.expiry(); expires && machine.State != model.MachineLeaving {
			facts.Expiries = append(facts.Expiries, expiry)
		}
	}
	slices.SortFunc(facts.Expiries, time.Time.Compare)
	facts.Drifted, facts.Starting, facts.Spot = model.Known(drifted), model.Known(starting), model.Known(spot)
}

func machineOf(claim nodeClaim) model.Machine {
	machine := model.Machine{
		ID: claim.Name, Name: claim.Status.NodeName, State: model.MachineStarting, Stale: claim.Status.Conditions.IsTrue("Drifted"),
	}
	if claim.Status.ProviderID != "" {
		machine.ID = path.Base(claim.Status.ProviderID)
	}
	switch {
	case claim.DeletionTimestamp != nil:
		machine.State = model.MachineLeaving
	case claim.Status.Conditions.IsTrue("Initialized"):
		machine.State = model.MachineRunning
	}
	return machine
}

func limitsOf(object nodePool) (limits []model.Limit) {
	nodes := object.Status.Resources[nodesLimit]
	for _, name := range slices.Sorted(maps.Keys(object.Spec.Limits)) {
		limits = append(limits, limitOf(name, object.Status.Resources[name], object.Spec.Limits[name], nodes.Value()))
	}
	return limits
}

func limitOf(name string, used, limit resource.Quantity, nodes int64) model.Limit {
	described := model.Limit{Resource: name, Used: used.String(), Limit: limit.String(), Percent: 100}
	inUse, most := used.AsApproximateFloat64(), limit.AsApproximateFloat64()
	if most > 0 {
		described.Percent = int(100 * inUse / most)
	}
	averageNode := inUse / float64(max(nodes, 1))
	// A limit of zero on a resource such as GPUs only rules some machine types out.
	isGeneral := name == nodesLimit || name == "cpu" || name == "memory"
	described.Reached = inUse+averageNode > most || (most == 0 && isGeneral)
	return described
}
