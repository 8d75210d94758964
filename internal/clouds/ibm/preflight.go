package ibm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	checkReturns               = model.CheckWorkerReturns
	checkAddOn   model.CheckID = "autoscaler-addon"
	checkSpecial model.CheckID = "special-workers"
	checkSkew    model.CheckID = "worker-skew"
)

func (c *client) Preflight(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	returns := returnsCheck(pool)
	addOns, err := c.addOns(ctx, pool.Cluster)
	if err != nil {
		return []model.Check{returns, model.NotChecked(checkAddOn, err.Error()), model.NotChecked(checkSpecial, err.Error())}
	}
	return []model.Check{returns, addOnCheck(addOns, pool.Cluster, upgrade.Target.Version), specialCheck(pool, addOns)}
}

func (c *client) PreflightControlPlane(ctx context.Context, cluster model.Cluster, pools []model.Pool, to model.Version) []model.Check {
	skew := skewCheck(cluster, pools, to)
	addOns, err := c.addOns(ctx, cluster)
	if err != nil {
		return []model.Check{model.NotChecked(checkAddOn, err.Error()), skew}
	}
	return []model.Check{addOnCheck(addOns, cluster, to), skew}
}

func returnsCheck(pool model.Pool) model.Check {
	switch {
	case pool.ReplaceBlocked != "":
		cause, remedy, _ := strings.Cut(pool.ReplaceBlocked, "; ")
		return model.Refused(checkReturns, cause, remedy)
	case pool.ReplaceDoubt != "":
		const remedy = turnRebalancingOn + "; or accept this, and the run stops if a worker does not return"
		return model.Failed(checkReturns, pool.ReplaceDoubt, remedy)
	}
	return model.Passed(checkReturns, "a replaced worker comes back")
}

// skewCheck goes by each pool's version, which is that of its oldest worker.
func skewCheck(cluster model.Cluster, pools []model.Pool, to model.Version) model.Check {
	allowed := 2
	if platform(cluster) == openshift {
		allowed = 1
	}
	var behind []string
	for _, pool := range pools {
		if pool.Version.MinorsBehind(to) > allowed {
			behind = append(behind, pool.Name)
		}
	}
	limit := model.Plural(allowed, "minor version")
	if behind != nil {
		names := strings.Join(behind, ", ")
		message := fmt.Sprintf("workers may trail their master by %s, and those of %s would trail further", limit, names)
		return model.Refused(checkSkew, message, "upgrade those pools to "+cluster.Version.Short()+" first").UntilPoolsAreLevel()
	}
	return model.Passed(checkSkew, "no worker will trail the master by more than "+limit)
}

func addOnCheck(addOns []addOn, cluster model.Cluster, to model.Version) model.Check {
	i := slices.IndexFunc(addOns, func(a addOn) bool { return a.Name == autoscalerAddOn })
	if i < 0 {
		return model.Passed(checkAddOn, "the cluster has no autoscaler add-on")
	}
	scaler := addOns[i]
	name, supported := "autoscaler add-on "+scaler.Version, scaler.supportedRange(cluster)
	release, _ := scaler.release(cluster)
	switch {
	case scaler.HealthState != "" && scaler.HealthState != "normal":
		message := "the autoscaler add-on is " + scaler.HealthState + ", so it may not obey a freeze"
		return model.Failed(checkAddOn, message, "see `ibmcloud ks cluster addon ls`")
	case release.Newest == "" || !to.Valid():
		return model.NotChecked(checkAddOn, "it is not known whether "+name+" supports "+to.Short())
	case !release.Supports(to):
		return model.Failed(checkAddOn, name+" supports only "+supported, "run `ibmcloud ks cluster addon update cluster-autoscaler` first")
	}
	return model.Passed(checkAddOn, name+" supports "+to.Short())
}

func specialCheck(pool model.Pool, addOns []addOn) model.Check {
	if platform(pool.Cluster) == openshift && pool.Cluster.Kind != classic && strings.Contains(pool.MachineType, "metal") {
		return model.Refused(checkSpecial, "on OpenShift, VPC bare metal workers are updated by a reload and not by replacement",
			"freeze the pool, and use `ibmcloud oc worker reload`")
	}
	if slices.ContainsFunc(addOns, func(a addOn) bool { return a.Name == "openshift-data-foundation" }) {
		return model.Failed(checkSpecial, "the cluster runs OpenShift Data Foundation, and replacing a storage node can lose data",
			"follow IBM's own procedure for these workers, or accept this for a pool that holds no storage")
	}
	return model.Passed(checkSpecial, "no OpenShift bare metal, and no Data Foundation add-on; Portworx cannot be seen from here")
}
