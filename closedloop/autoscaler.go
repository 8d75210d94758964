package main

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// demandAnnotation is the size that the autoscaler steers a MachineDeployment to, as far as its bounds allow.
const demandAnnotation = "closedloop/demand"

// addAutoscaler stands in for the cluster autoscaler, which is not to be had as a module. It does not look at pods.
func addAutoscaler(to ctrl.Manager) error {
	return to.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := autoscale(ctx, to.GetClient()); err != nil {
				ctrl.Log.Error(err, "autoscaling")
			}
		}, time.Second)
		return nil
	}))
}

func autoscale(ctx context.Context, api client.Client) error {
	var deployments clusterv1.MachineDeploymentList
	if err := api.List(ctx, &deployments); err != nil {
		return err
	}
	for _, deployment := range deployments.Items {
		step := nextStep(&deployment)
		if step == 0 {
			continue
		}
		const patch = `{"metadata":{"resourceVersion":%q},"spec":{"replicas":%d}}`
		if err := api.Patch(ctx, &deployment, mergePatch(patch, deployment.ResourceVersion, *deployment.Spec.Replicas+step)); err != nil {
			return err
		}
	}
	return nil
}

// nextStep follows the real one: it needs a maximum, takes a missing minimum for 0, and only refrains from crossing a bound.
func nextStep(deployment *clusterv1.MachineDeployment) int32 {
	demand, demandErr := strconv.Atoi(deployment.Annotations[demandAnnotation])
	maximum, maximumErr := strconv.Atoi(deployment.Annotations[clusterv1.AutoscalerMaxSizeAnnotation])
	minimum, _ := strconv.Atoi(deployment.Annotations[clusterv1.AutoscalerMinSizeAnnotation])
	size := int(ptr.Deref(deployment.Spec.Replicas, 0))
	switch {
	case demandErr != nil || maximumErr != nil:
		return 0
	case size < min(demand, maximum):
		return 1
	case size > max(demand, minimum):
		return -1
	}
	return 0
}
