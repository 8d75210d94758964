package gke

import (
	"cmp"
	"encoding/json"
	"errors"

	"google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
)

// GKE leaves out fields that are zero or false, so only some can be required.

// present turns the nil that the SDK makes of a null body into an error.
func present[T any](reply *T, err error) (*T, error) {
	if err == nil && reply == nil {
		return nil, cloudkit.ErrNotTheAPI
	}
	return reply, err
}

func undecodable(err error) bool {
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	_, otherShape := errors.AsType[*json.UnmarshalTypeError](err)
	return notJSON || otherShape
}

func checkCluster(cluster *container.Cluster) error {
	return cloudkit.Fields{
		"name": cluster.Name != "", "location": cluster.Location != "", "status": cluster.Status != "",
		"currentMasterVersion": cluster.CurrentMasterVersion != "" || cluster.Status == "PROVISIONING",
	}.Require("cluster " + cluster.Name)
}

func checkPool(pool *container.NodePool) error {
	scaling := cmp.Or(pool.Autoscaling, &container.NodePoolAutoscaling{})
	return cloudkit.Fields{
		"name": pool.Name != "", "status": pool.Status != "", "version": pool.Version != "" || pool.Status == "PROVISIONING",
		"maxNodeCount":      scaling.MinNodeCount <= scaling.MaxNodeCount,
		"totalMaxNodeCount": scaling.TotalMinNodeCount <= scaling.TotalMaxNodeCount,
	}.Require("pool " + pool.Name)
}

// checkHasGroups is for a pool that we may write. GKE hides the groups of those that it manages itself.
func checkHasGroups(pool *container.NodePool) error {
	if pool.Status != "RUNNING" && pool.Status != "RECONCILING" {
		return nil
	}
	fields := cloudkit.Fields{"locations": len(pool.Locations) > 0, "instanceGroupUrls": len(pool.InstanceGroupUrls) > 0}
	return fields.Require("pool " + pool.Name)
}

func checkOperation(o *container.Operation) error {
	return cloudkit.Fields{
		"name": o.Name != "", "status": o.Status != "", "operationType": o.OperationType != "", "targetLink": o.TargetLink != "",
	}.Require("operation " + o.Name)
}
