package karpenter

import (
	"context"
	"fmt"
	"strconv"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// Client is to NodePools what a cloud's Writer is to its own pools.
type Client struct{ Clusters *kube.Connector }

// Capabilities implements clouds.PoolWriter.
func (Client) Capabilities(model.Pool) clouds.Capabilities {
	return clouds.Capabilities{
		NoDesired: "Karpenter sizes a NodePool by its pods, so only its node limit can be set, with --max", WriteDuringRoll: true,
		Roll:     model.Roll{Surge: 1, AtOnce: 1, DrainEnd: model.DrainWaits},
		RollNote: "Karpenter replaces the drifted nodes, as fast as the NodePool's own budgets allow. It may use fewer or other machines.",
	}
}

// BoundsFor implements clouds.PoolWriter. A NodePool has no minimum, so no bounds can freeze it.
func (Client) BoundsFor(model.Pool, int, int) model.Bounds { return model.Bounds{} }

// Describe implements clouds.PoolWriter.
func (Client) Describe(pool model.Pool, write model.Write) (string, error) {
	call := "PATCH nodepools/" + pool.NodePoolName()
	switch {
	case pool.ReadOnly != "":
		return "", transport.Errorf(transport.Unsupported, "%s cannot be changed: %s", pool.Name, pool.ReadOnly)
	case write.Kind == model.WriteBudgets:
		return call + ": " + describeBudgets(pool.Karpenter.Blocks, write.Blocks), nil
	case write.Kind == model.WriteNodeLimit:
		return fmt.Sprintf("%s: set limits.nodes to %s", call, write.NodeLimit), nil
	}
	return "", transport.Errorf(transport.Unsupported, "a NodePool takes only disruption budgets and a node limit")
}

// Send implements clouds.PoolWriter.
func (c Client) Send(ctx context.Context, pool model.Pool, write model.Write) error {
	if _, err := c.Describe(pool, write); err != nil {
		return err
	}
	client, object, err := c.readObject(ctx, pool)
	if err != nil {
		return err
	}
	if now := poolOf(object, nil, pool.Cluster, pool.Name); now.Karpenter.Blocks != pool.Karpenter.Blocks || now.Max != pool.Max {
		return transport.Errorf(transport.Conflict, "%s has changed since it was read", pool.Name)
	}
	patch := budgetsPatch(object, write.Blocks)
	if write.Kind == model.WriteNodeLimit {
		patch = nodeLimitPatch(object, write.NodeLimit.Or(0))
	}
	return kube.Objects(client).Patch(ctx, nodePools, object.Name, patch)
}

func nodeLimitPatch(object nodePool, nodes int) kubeobject.Patch {
	const limitsPath = "/spec/limits"
	patch := kubeobject.PatchOf(object.Object)
	if object.Spec.Limits == nil {
		patch.Create(limitsPath)
	}
	patch.Set(kubeobject.KeyPath(limitsPath, nodesLimit), strconv.Itoa(nodes))
	return patch
}
