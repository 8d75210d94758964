package gke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"path"
	"regexp"

	container "google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// roomChecks allow for GKE's slowing down: a surge roll goes on while one new node fits, or one may be unavailable.
func (c *client) roomChecks(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	roll, least := rollOf(pool), 1
	if pool.RollStrategy == blueGreen {
		least = roll.Surge
	} else if roll.AtOnce > roll.Surge {
		least = 0
	}
	item, poolErr := c.getPool(ctx, pool)
	ofPool := func(read func(context.Context, model.Pool, *container.NodePool) ([]cloudkit.Supply, error)) cloudkit.Supplies {
		return func() ([]cloudkit.Supply, error) {
			if poolErr != nil {
				return nil, poolErr
			}
			return read(ctx, pool, item)
		}
	}
	return cloudkit.RoomChecks(cloudkit.DemandOf(pool, upgrade, least, roll.Surge), ofPool(c.freeQuotas), ofPool(c.freeAddresses))
}

var subnetPath = regexp.MustCompile(`^projects/[\w.:-]+/regions/[\w-]+/subnetworks/[\w-]+$`)

func (c *client) freeAddresses(ctx context.Context, pool model.Pool, item *container.NodePool) ([]cloudkit.Supply, error) {
	network := cmp.Or(item.NetworkConfig, &container.NodeNetworkConfig{})
	supplies, subnet := freePodBlocks(network, item.PodIpv4CidrSize), network.Subnetwork
	if subnet == "" {
		cluster, err := c.getCluster(ctx, pool.Cluster)
		if err != nil {
			return supplies, err
		}
		subnet = cmp.Or(cluster.NetworkConfig, &container.NetworkConfig{}).Subnetwork
	}
	if !subnetPath.MatchString(subnet) {
		return supplies, errors.New("neither the pool nor its cluster names a subnet")
	}
	var reply struct {
		Name               string
		UtilizationDetails struct {
			Ipv4Utilizations []struct {
				RangeName   string
				TotalFreeIP int64 `json:"totalFreeIp,string"`
			}
		}
	}
	err := c.compute.Get(ctx, c.computeURL+subnet+"?views=WITH_UTILIZATION", &reply)
	if err = cmp.Or(err, cloudkit.SameObject(path.Base(subnet), reply.Name)); err != nil {
		return supplies, c.explain("read the subnet", "compute.subnetworks.get in the subnet's project", err)
	}
	for _, addresses := range reply.UtilizationDetails.Ipv4Utilizations {
		// The pool's own figure may leave out the other pools that share the range.
		if bits := item.PodIpv4CidrSize; addresses.RangeName == network.PodRange && network.PodRange != "" && bits > 0 && bits <= 32 {
			supplies = append(supplies, podBlocks(network.PodRange, addresses.TotalFreeIP>>(32-bits), bits))
		}
	}
	for _, addresses := range reply.UtilizationDetails.Ipv4Utilizations {
		if addresses.RangeName == "" { // the primary range, which the nodes use
			return append(supplies, cloudkit.Supply{
				Name: "subnet " + reply.Name, Unit: "addresses", Free: addresses.TotalFreeIP, PerNode: 1,
			}), nil
		}
	}
	return supplies, errors.New("subnet " + reply.Name + " does not show how many addresses are free")
}

// freePodBlocks counts the blocks that are left of the pod range. Each node takes a whole one.
func freePodBlocks(network *container.NodeNetworkConfig, blockBits int64) []cloudkit.Supply {
	podRange, err := netip.ParsePrefix(network.PodIpv4CidrBlock)
	if err != nil || blockBits < int64(podRange.Bits()) {
		return nil
	}
	free := math.Round(math.Ldexp(1-network.PodIpv4RangeUtilization, int(blockBits)-podRange.Bits()))
	return []cloudkit.Supply{podBlocks(podRange.String(), int64(free), blockBits)}
}

func podBlocks(podRange string, free, blockBits int64) cloudkit.Supply {
	return cloudkit.Supply{Name: "pod range " + podRange, Unit: fmt.Sprint("blocks of /", blockBits), Free: free, PerNode: 1}
}
