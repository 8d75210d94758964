// Package karpenter shows Karpenter's NodePools as pools, in any cluster that has
// them, and changes their disruption budgets and node limits.
package karpenter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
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
	pools, asked := make([]model.Pool, len(objects)), newInquiry(ctx, client)
	asked.allClaims = func() []nodeClaim { return claims }
	for i, object := range objects {
		name := object.Name
		if slices.ContainsFunc(cloudPools, func(pool model.Pool) bool { return pool.Name == name }) {
			name += model.NodePoolSuffix
		}
		own := slices.DeleteFunc(slices.Clone(claims), func(claim nodeClaim) bool { return claim.Labels[nodePoolLabel] != object.Name })
		pools[i] = asked.explain(poolOf(object, own, cluster, name), own, time.Now())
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
	return newInquiry(ctx, client).explain(poolOf(object, claims, cluster, known.Name), claims, time.Now()), nil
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

// poolOf takes the NodePool's own NodeClaims, or nil if they could not be listed.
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
	facts, template, now := pool.Karpenter, object.Spec.Template, time.Now()
	pool.NodeLabels = map[string]string{nodePoolLabel: object.Name}
	maps.Copy(pool.NodeLabels, template.Metadata.Labels)
	pool.NodeTaints, facts.Requirements = template.Spec.Taints, template.Spec.Requirements
	readBudgets(object, facts)
	readPace(object, claims, now, facts)
	if claims != nil {
		countClaims(&pool, claims)
	}
	notReady := whyNotReady(object)
	pool.GrowthBlocked = cmp.Or(notReady, failedLaunch(claims, now), whyNoneJoins(object))
	switch {
	case notReady != "":
		pool.State, pool.StateDetail = model.StateDegraded, notReady
	case facts.Rolling():
		pool.State, pool.StateDetail = model.StateUpgrading, model.Plural(facts.Drifted.Or(0), "node")+" drifted"
	}
	pool.Holdup = holdupOf(pool, claims)
	return pool
}

func countClaims(pool *model.Pool, claims []nodeClaim) {
	facts, starting, spot := pool.Karpenter, 0, 0
	pool.Machines = []model.Machine{}
	drifted := 0
	for _, claim := range claims {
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
		if reason := claim.Status.Conditions.Find("DisruptionReason"); reason.Status == "True" && reason.Reason != "Drifted" {
			facts.Consolidating = append(facts.Consolidating, cmp.Or(machine.Name, machine.ID))
		}
		if expiry, expires := claim.expiry(); expires && machine.State != model.MachineLeaving {
			facts.Expiries = append(facts.Expiries, expiry)
		}
	}
	slices.SortFunc(facts.Expiries, time.Time.Compare)
	facts.Drifted, facts.Starting, facts.Spot = model.Known(drifted), model.Known(starting), model.Known(spot)
}

func machineOf(claim nodeClaim) model.Machine {
	conditions := claim.Status.Conditions
	machine := model.Machine{ID: claim.Name, Name: claim.Status.NodeName, Stale: conditions.IsTrue("Drifted")}
	if claim.Status.ProviderID != "" {
		machine.ID = path.Base(claim.Status.ProviderID)
	}
	switch {
	case claim.DeletionTimestamp != nil:
		machine.State, machine.Since = model.MachineLeaving, claim.DeletionTimestamp.Time
		machine.Cause = firstUnmet(conditions, "Drained", "VolumesDetached").Text()
	case conditions.IsTrue("Initialized"):
		machine.State, machine.Since = model.MachineRunning, conditions.Find("Drifted").Since.Time
	default:
		awaited := firstUnmet(conditions, "Launched", "Registered", "Initialized")
		machine.State, machine.Cause = model.MachineStarting, awaited.Text()
		machine.Since = cmp.Or(awaited.Since.Time, claim.CreationTimestamp.Time)
	}
	return machine
}

func firstUnmet(conditions kubeobject.Conditions, names ...string) kubeobject.Condition {
	for _, name := range names {
		if condition := conditions.Find(name); condition.Status != "" && condition.Status != "True" {
			return condition
		}
	}
	return kubeobject.Condition{}
}

func limitsOf(object nodePool) (limits []model.Limit) {
	for _, name := range slices.Sorted(maps.Keys(object.Spec.Limits)) {
		limits = append(limits, limitOf(name, object.Status.Resources[name], object.Spec.Limits[name]))
	}
	return limits
}

func limitOf(name string, used, limit resource.Quantity) model.Limit {
	described := model.Limit{Resource: name, Used: used.String(), Limit: limit.String(), Percent: 100}
	inUse, most := used.AsApproximateFloat64(), limit.AsApproximateFloat64()
	if most > 0 {
		described.Percent = int(100 * inUse / most)
	}
	// A limit of zero on a resource such as GPUs only rules some machine types out.
	isGeneral := name == nodesLimit || name == "cpu" || name == "memory"
	described.Exceeded = inUse > most
	described.Reached = described.Exceeded || (inUse == most && (most > 0 || isGeneral))
	return described
}
