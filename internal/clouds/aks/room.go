package aks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// triesOneNodeFrom is the pool's version from which a roll without room for its surge tries a surge of one.
const triesOneNodeFrom model.Version = "1.35"

func (c *client) roomChecks(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	surge := rollOf(pool).Surge
	return cloudkit.RoomChecks(cloudkit.DemandOf(pool, upgrade, leastSurge(pool, surge), surge),
		func() ([]cloudkit.Supply, error) { return c.freeCores(ctx, pool) },
		func() ([]cloudkit.Supply, error) { return c.freeAddresses(ctx, pool) })
}

// leastSurge is how many new nodes a roll is sure to fail without.
func leastSurge(pool model.Pool, surge int) int {
	switch {
	case isAboveZero(string(pool.MaxUnavailable)):
		return 0
	case pool.MaxSurge == "", pool.Version.Valid() && pool.Version.MinorsBehind(triesOneNodeFrom) <= 0:
		return 1
	}
	return surge
}

// listOf reads every page of a list of another resource provider than AKS.
func listOf[T any](ctx context.Context, c *client, doing, first, action string) (items []T, err error) {
	err = cloudkit.Pages(func(next string) (string, error) {
		link := cmp.Or(next, c.endpoint+first)
		if !strings.HasPrefix(link, c.endpoint+"/") {
			return "", cloudkit.Unexpected("the next page is on another host")
		}
		var page struct {
			Value    []T
			NextLink string
		}
		err := c.listing.Get(ctx, link, &page)
		items = append(items, page.Value...)
		return page.NextLink, cmp.Or(err, cloudkit.Fields{"value": page.Value != nil}.Require("the list"))
	})
	if err != nil {
		advice := cloudkit.Advice{transport.LoggedOut: c.Login().Hint, transport.Denied: "that needs " + action}
		return nil, advice.Explain(doing, err)
	}
	return items, nil
}

const readRoom = "read the room for new nodes"

type usage struct {
	ID                  string
	Name                struct{ Value string }
	CurrentValue, Limit float64
}

type machineSize struct {
	family string
	vCPUs  int64
}

// machineSizes returns a region's, by name in lower case.
func (c *client) machineSizes(ctx context.Context, compute, region string) (map[string]machineSize, error) {
	type sku struct {
		Name, Family string
		Capabilities []struct{ Name, Value string }
	}
	query := url.Values{"api-version": {"2021-07-01"}, "$filter": {"location eq '" + region + "'"}}
	link := compute + "/skus?" + strings.ReplaceAll(query.Encode(), "+", "%20")
	skus, err := listOf[sku](ctx, c, readRoom, link, "Microsoft.Compute/skus/read")
	sizes := map[string]machineSize{}
	for _, one := range skus {
		for _, capability := range one.Capabilities {
			if vCPUs, err := strconv.ParseInt(capability.Value, 10, 64); err == nil && capability.Name == "vCPUs" {
				sizes[strings.ToLower(one.Name)] = machineSize{one.Family, vCPUs}
			}
		}
	}
	return sizes, err
}

// freeCores looks at both the region's quota and that of the size's family. Spot machines have one of their own.
func (c *client) freeCores(ctx context.Context, pool model.Pool) (supplies []cloudkit.Supply, err error) {
	compute, region := "/subscriptions/"+url.PathEscape(pool.Cluster.Project)+"/providers/Microsoft.Compute", pool.Cluster.Region
	sizes, err := c.sizes.Get(ctx, compute+region, time.Hour, func() (map[string]machineSize, error) {
		return c.machineSizes(ctx, compute, region)
	})
	size, listed := sizes[strings.ToLower(pool.MachineType)]
	if err != nil || !listed {
		return nil, cmp.Or(err, fmt.Errorf("%s does not list the size %s", region, pool.MachineType))
	}
	link := compute + "/locations/" + url.PathEscape(region) + "/usages?api-version=2024-11-01"
	usages, err := listOf[usage](ctx, c, readRoom, link, "Microsoft.Compute/locations/usages/read")
	for _, one := range usages {
		name := one.Name.Value
		applies := name == "cores" || strings.EqualFold(name, size.family)
		if pool.RollStrategy == spot {
			applies = name == "lowPriorityCores"
		}
		if applies {
			free := int64(one.Limit - one.CurrentValue)
			supplies = append(supplies, cloudkit.Supply{
				Name: "quota " + name + " in " + region, Unit: "vCPUs", Free: free, PerNode: size.vCPUs,
			})
		}
	}
	return supplies, err
}

var subnetID = regexp.MustCompile(`(?i)^(/subscriptions/[\w-]+/resourceGroups/[^/?#]+/providers/[\w.]+/virtualNetworks/[\w.-]+)/subnets/`)

func (c *client) freeAddresses(ctx context.Context, pool model.Pool) ([]cloudkit.Supply, error) {
	cluster, err := c.getCluster(ctx, pool.Cluster)
	if err != nil {
		return nil, err
	}
	var own agentPool
	for _, profile := range cluster.Properties.AgentPoolProfiles {
		if profile.Name == pool.Name {
			own = profile
		}
	}
	perNode := int64(1)
	// With flat Azure CNI a node takes the addresses of all its pods beforehand.
	profile := cluster.Properties.NetworkProfile
	if profile.NetworkPlugin == "azure" && profile.NetworkPluginMode == "" && own.PodSubnetID == "" {
		perNode += own.MaxPods
	}
	supplies, err := c.freeInSubnet(ctx, own.VnetSubnetID, perNode)
	if own.PodSubnetID == "" {
		return supplies, err
	}
	forPods, podErr := c.freeInSubnet(ctx, own.PodSubnetID, own.podAddresses())
	return append(supplies, forPods...), cmp.Or(err, podErr)
}

// podAddresses is how many addresses of its pod subnet a node takes when it starts.
func (p agentPool) podAddresses() int64 {
	const batch = 16
	if p.PodIPAllocationMode == "StaticBlock" {
		return (p.MaxPods/batch + 1) * batch
	}
	return batch
}

func (c *client) freeInSubnet(ctx context.Context, id string, perNode int64) ([]cloudkit.Supply, error) {
	network := subnetID.FindStringSubmatch(id)
	if network == nil {
		return nil, errors.New("the pool names no subnet, as is so where AKS manages the network")
	}
	link := network[1] + "/usages?api-version=2024-05-01"
	usages, err := listOf[usage](ctx, c, readRoom, link, "Microsoft.Network/virtualNetworks/usages/read")
	for _, one := range usages {
		if strings.EqualFold(one.ID, id) && one.Limit >= 0 {
			free := int64(one.Limit - one.CurrentValue)
			return []cloudkit.Supply{{Name: "subnet " + path.Base(one.ID), Unit: "addresses", Free: free, PerNode: perNode}}, nil
		}
	}
	return nil, cmp.Or(err, errors.New("subnet "+path.Base(id)+" does not show how many addresses are free"))
}
