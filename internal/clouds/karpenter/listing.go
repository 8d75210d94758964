package karpenter

import (
	"context"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// maxReads limits the search for two listings in a row that agree.
const maxReads = 5

// Listing is a cluster's NodePools, sorted by what its upgrade can do for them.
type Listing struct {
	// Guarded are paused before the control plane moves, and released in this order.
	Guarded []model.Pool
	// Watched cannot be edited, so they are only followed.
	Watched []model.Pool
	// Warnings say why others are left alone.
	Warnings []string
	// Unguarded says why none can be paused, if so.
	Unguarded string
}

// UnprovenListing leaves every NodePool alone, since the client's context may lead to another cluster.
func UnprovenListing(client *kube.Client) Listing {
	return Listing{Unguarded: "no NodePool can be paused: the " + WhyUnproven(client)}
}

// ListForUpgrade reads until two listings in a row agree, so that one wrong reply cannot leave a NodePool unguarded.
func ListForUpgrade(ctx context.Context, client *kube.Client, cluster model.Cluster, cloudPools []model.Pool) (Listing, error) {
	var previous *Listing
	for range maxReads {
		current, err := listOnce(ctx, client, cluster, cloudPools)
		if err != nil {
			return Listing{}, err
		}
		if previous != nil && previous.agreesWith(current) {
			return current, nil
		}
		previous = &current
	}
	return Listing{}, transport.Errorf(transport.Unavailable, "its NodePools change from one read to the next")
}

func (s Listing) agreesWith(other Listing) bool {
	isSame := func(a, b model.Pool) bool {
		return a.Karpenter.UID == b.Karpenter.UID && a.Karpenter.Blocks == b.Karpenter.Blocks
	}
	return slices.EqualFunc(s.Guarded, other.Guarded, isSame) && slices.EqualFunc(s.Watched, other.Watched, isSame) &&
		slices.Equal(s.Warnings, other.Warnings) && s.Unguarded == other.Unguarded
}

func listOnce(ctx context.Context, client *kube.Client, cluster model.Cluster, cloudPools []model.Pool) (found Listing, err error) {
	pools, err := List(ctx, client, cluster, cloudPools)
	if transport.ClassOf(err) == transport.Denied {
		return Listing{Unguarded: "this login may not list NodePools, so none can be paused"}, nil
	}
	if err != nil || len(pools) == 0 {
		return found, err
	}
	mayPatch, err := kube.Objects(client).MayPatch(ctx, nodePools)
	if err != nil {
		return found, err
	}
	if !mayPatch || !pools[0].Karpenter.Drifted.IsKnown() {
		return Listing{Unguarded: "this login may not patch NodePools or list NodeClaims, so no NodePool can be paused"}, nil
	}
	for _, pool := range pools {
		switch {
		case pool.ReadOnly != "":
			found.Watched = append(found.Watched, pool)
		case pool.BlocksDriftItself():
			found.Warnings = append(found.Warnings, fmt.Sprintf("NodePool %s allows no drift by itself, and is left alone.", pool.Name))
		case pool.Karpenter.Blocks == model.Blocks{Consolidation: true}:
			found.Guarded = slices.Insert(found.Guarded, 0, pool) // it may be in mid-roll, and only one may be
		default:
			found.Guarded = append(found.Guarded, pool)
		}
	}
	return found, nil
}
