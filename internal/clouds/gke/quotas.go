package gke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

type quota struct {
	Metric       string
	Limit, Usage float64
}

type machineType struct {
	GuestCpus    int64
	Accelerators []accelerator
}

type accelerator struct {
	GuestAcceleratorType  string
	GuestAcceleratorCount int64
}

// need is what one node takes of a quota.
type need struct {
	metric, unit string
	amount       int64
	// spotMetric takes the place of metric for spot machines, once the project has such a quota.
	spotMetric string
	// uncertain means that Google may count the node against another quota, so that a lack only warns.
	uncertain bool
}

func (c *client) freeQuotas(ctx context.Context, pool model.Pool, item *container.NodePool) ([]cloudkit.Supply, error) {
	if item.Config == nil || len(item.Locations) == 0 {
		return nil, errors.New("the pool names no machine type or no zone")
	}
	project, zone := c.computeURL+"projects/"+url.PathEscape(pool.Cluster.Project), item.Locations[0]
	var machine machineType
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
	cluster, err := c.getCluster(ctx, pool.Cluster)
	if err != nil {
		return nil, err
	}
	needs := needsOf(item.Config, machine)
	if hasExternalAddress(cluster, item) {
		needs = append(needs, need{metric: "IN_USE_ADDRESSES", unit: "external addresses", amount: 1})
	}
	return suppliesOf(needs, region.Quotas, regionName, item.Config.Spot || item.Config.Preemptible || item.Config.FlexStart)
}

// gpuOnlyFamilies need no CPU quota.
var gpuOnlyFamilies = []string{"a2", "a3", "a4", "a4x", "g2", "g4"}

var diskMetrics = map[string]string{"pd-standard": "DISKS_TOTAL_GB", "pd-balanced": "SSD_TOTAL_GB", "pd-ssd": "SSD_TOTAL_GB"}

func needsOf(config *container.NodeConfig, machine machineType) []need {
	const defaultDiskGB = 100
	needs := []need{{metric: "INSTANCES", unit: "machines", amount: 1}}
	family, _, _ := strings.Cut(config.MachineType, "-")
	if !slices.Contains(gpuOnlyFamilies, family) {
		needs = append(needs, need{metric: cpuMetric(family), spotMetric: "PREEMPTIBLE_CPUS", unit: "CPUs", amount: machine.GuestCpus})
	}
	for _, gpu := range gpusOf(config, machine) {
		name := strings.ReplaceAll(strings.Replace(gpu.GuestAcceleratorType, "-tesla", "", 1), "-", "_")
		metric := strings.ToUpper(name) + "_GPUS"
		needs = append(needs, need{
			metric: metric, spotMetric: "PREEMPTIBLE_" + metric, unit: "GPUs", amount: gpu.GuestAcceleratorCount, uncertain: family == "g2",
		})
	}
	diskType := cmp.Or(config.DiskType, "pd-standard")
	disk := need{metric: cmp.Or(diskMetrics[diskType], diskType), unit: "GB", amount: cmp.Or(config.DiskSizeGb, defaultDiskGB)}
	return append(needs, disk)
}

// cpuMetric names the quota of a family of machines. The oldest families share one.
func cpuMetric(family string) string {
	switch family {
	case "e2", "n1", "f1", "g1", "custom":
		return "CPUS"
	}
	return strings.ToUpper(family) + "_CPUS"
}

// gpusOf prefers the pool's list, which repeats the GPUs that come with a machine type.
func gpusOf(config *container.NodeConfig, machine machineType) []accelerator {
	if len(config.Accelerators) == 0 {
		return machine.Accelerators
	}
	var gpus []accelerator
	for _, gpu := range config.Accelerators {
		gpus = append(gpus, accelerator{gpu.AcceleratorType, gpu.AcceleratorCount})
	}
	return gpus
}

func hasExternalAddress(cluster *container.Cluster, item *container.NodePool) bool {
	private := item.NetworkConfig != nil && item.NetworkConfig.EnablePrivateNodes
	privateByDefault := cluster.NetworkConfig != nil && cluster.NetworkConfig.DefaultEnablePrivateNodes
	return !private && !privateByDefault
}

// suppliesOf returns an error too if a quota is not among the region's, as those of the newer families are not.
func suppliesOf(needs []need, quotas []quota, region string, spot bool) (supplies []cloudkit.Supply, err error) {
	byMetric := map[string]quota{}
	for _, one := range quotas {
		byMetric[one.Metric] = one
	}
	var unlisted []string
	for _, n := range needs {
		if spot && byMetric[n.spotMetric].Limit > 0 {
			n.metric = n.spotMetric
		}
		found, listed := byMetric[n.metric]
		if !listed || found.Limit < 0 {
			unlisted = append(unlisted, n.metric)
			continue
		}
		supply := cloudkit.Supply{Name: "quota " + n.metric + " in " + region, Unit: n.unit, Free: int64(found.Limit - found.Usage)}
		if n.uncertain {
			supply.MaybePerNode = n.amount
		} else {
			supply.PerNode = n.amount
		}
		supplies = append(supplies, supply)
	}
	if unlisted != nil {
		const format = "region %s shows no limit for %s; newer machines, GPUs and disks have theirs on the console's Quotas page"
		err = fmt.Errorf(format, region, strings.Join(unlisted, " and "))
	}
	return supplies, err
}
