package gke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"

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
	return cloudkit.RoomChecks(cloudkit.DemandOf(pool, upgrade, least, roll.Surge), ofPool(c.freeCPUs), ofPool(c.freeAddresses))
}

type quota struct {
	Metric       string
	Limit, Usage float64
}

func (c *client) freeCPUs(ctx context.Context, pool model.Pool, item *container.NodePool) ([]cloudkit.Supply, error) {
	if item.Config == nil || len(item.Locations) == 0 {
		return nil, errors.New("the pool names no machine type or no zone")
	}
	project, zone := c.computeURL+"projects/"+url.PathEscape(pool.Cluster.Project), item.Locations[0]
	var machine struct{ GuestCpus int64 }
	err := c.compute.Get(ctx, project+"/zones/"+url.PathEscape(zone)+"/machineTypes/"+url.PathEscape(item.Config.MachineType), &machine)
	if err = cmp.Or(err, cloudkit.Fields{"guestCpus": machine.GuestCpus > 0}.Require("the machine type")); err != nil {
		return nil, c.explain("read the machine type", "compute.machineTypes.get", err)
	}
	regionName := zone[:max(strings.LastIndex(zone, "-"), 0)]
	var region struct {
		Name   string
		Quotas []quota
	}
	err = c.compute.Get(ctx, project+"/regions/"+url.PathEscape(regionName), &region)
	if err = cmp.Or(err, cloudkit.SameObject(regionName, region.Name)); err != nil {
		return nil, c.explain("read the region's quotas", "compute.regions.get", err)
	}
	byMetric := map[string]quota{}
	for _, one := range region.Quotas {
		byMetric[one.Metric] = one
	}
	metric := cpuMetric(item.Config.MachineType)
	if (item.Config.Spot || item.Config.Preemptible) && byMetric["PREEMPTIBLE_CPUS"].Limit > 0 {
		metric = "PREEMPTIBLE_CPUS"
	}
	found, listed := byMetric[metric]
	if !listed || found.Limit < 0 {
		return nil, fmt.Errorf("region %s shows no limit for %s", regionName, metric)
	}
	name := "quota " + metric + " in " + regionName
	return []cloudkit.Supply{{Name: name, Unit: "CPUs", Free: int64(found.Limit - found.Usage), PerNode: machine.GuestCpus}}, nil
}

// cpuMetric names the quota of a machine type's family. The oldest families share one.
func cpuMetric(machineType string) string {
	family, _, _ := strings.Cut(machineType, "-")
	switch family {
	case "e2", "n1", "f1", "g1", "custom":
		return "CPUS"
	}
	return strings.ToUpper(family) + "_CPUS"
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
	unit := fmt.Sprint("blocks of /", blockBits)
	return []cloudkit.Supply{{Name: "pod range " + podRange.String(), Unit: unit, Free: int64(free), PerNode: 1}}
}
