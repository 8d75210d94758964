package karpenter

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// Client is to NodePools what a cloud's Writer is to its own pools.
type Client struct{ Clusters *kube.Connector }

// Capabilities implements clouds.PoolWriter.
func (Client) Capabilities(pool model.Pool) clouds.Capabilities {
	can := clouds.Capabilities{
		NoDesired: "Karpenter sizes a NodePool by its pods, so only its node limit can be set, with --max", WriteDuringRoll: true,
		Removal: clouds.RemovalRefills, RemovalNote: "Its NodeClaim is deleted.",
		Roll: Roll(pool), NeedsNoHeadroom: true,
		Rollback: clouds.Rollback{Refusal: "its node class chooses the image; pin the earlier one there"},
		RollNote: "Karpenter replaces the drifted nodes, as fast as the NodePool's own budgets allow. It may use fewer or other machines.",
	}
	if pool.Desired.IsKnown() {
		can.SetDesired, can.NoDesired = true, "a static NodePool gets each replacement first; for more room, raise its size with --desired"
		can.RollNote = "Karpenter replaces the drifted nodes, as fast as the NodePool's own budgets and its node limit allow."
		can.ShrinkWarning = "Karpenter chooses which, empty ones first, and drains them."
	}
	return can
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
	case write.Kind == model.WriteRemove:
		return "DELETE nodeclaims/{that of node " + write.Node + "}", nil
	case write.Desired.IsKnown() && !pool.Desired.IsKnown():
		return "", transport.Errorf(transport.Unsupported, "%s is not static, so it has no replicas to set", pool.Name)
	case write.Kind == model.WriteNodeLimit:
		return call + ": " + describeSize(write), nil
	}
	return "", transport.Errorf(transport.Unsupported, "a NodePool takes only disruption budgets, a node limit and replicas")
}

func describeSize(write model.Write) string {
	var changes []string
	if write.Desired.IsKnown() {
		changes = append(changes, fmt.Sprint("set replicas to ", write.Desired))
	}
	if write.NodeLimit.IsKnown() {
		changes = append(changes, fmt.Sprint("set limits.nodes to ", write.NodeLimit))
	}
	if write.NoNodeLimit {
		changes = append(changes, "remove limits.nodes")
	}
	return strings.Join(changes, ", ")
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
	now := poolOf(object, nil, pool.Cluster, pool.Name)
	if now.Karpenter.Blocks != pool.Karpenter.Blocks || now.Max != pool.Max || now.Desired != pool.Desired {
		return transport.Errorf(transport.Conflict, "%s has changed since it was read", pool.Name)
	}
	if write.Kind == model.WriteRemove {
		return deleteClaim(ctx, kube.Objects(client), object.Name, write)
	}
	patch := budgetsPatch(object, write.Blocks)
	if write.Kind == model.WriteNodeLimit {
		patch = sizePatch(object, write)
	}
	return kube.Objects(client).Patch(ctx, nodePools, object.Name, patch)
}

func sizePatch(object nodePool, write model.Write) kubeobject.Patch {
	const limitsPath = "/spec/limits"
	patch := kubeobject.PatchOf(object.Object)
	if replicas, isSet := write.Desired.Get(); isSet {
		patch.Set("/spec/replicas", replicas)
	}
	if write.NoNodeLimit {
		patch.Remove(kubeobject.KeyPath(limitsPath, nodesLimit))
	}
	nodes, isSet := write.NodeLimit.Get()
	if !isSet {
		return patch
	}
	if object.Spec.Limits == nil {
		patch.Create(limitsPath)
	}
	patch.Set(kubeobject.KeyPath(limitsPath, nodesLimit), strconv.Itoa(nodes))
	return patch
}

func deleteClaim(ctx context.Context, api kubeobject.API, nodePool string, write model.Write) error {
	claims, err := kubeobject.List[nodeClaim](ctx, api, nodeClaims, nodePoolLabel+"="+nodePool)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if machineOf(claim).ID == write.Machine {
			return api.Delete(ctx, nodeClaims, claim.Object)
		}
	}
	return transport.Errorf(transport.NotFound, "NodePool %s has no NodeClaim for node %s", nodePool, write.Node)
}
