package eks

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// The quotas on the vCPUs of the standard instance families.
const (
	onDemandQuota = "L-1216C47A"
	spotQuota     = "L-34B43A08"
)

var standardFamily = regexp.MustCompile(`^([acdhimrtz]|im|is)\d`)

// instancesAge lets the pools of one preflight share a region's list of instances.
const instancesAge = 30 * time.Second

func (c *client) roomChecks(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	surge := rollOf(pool).Surge
	most := surge
	if surge > 0 {
		most = max(surge, 2*pool.ZoneCount())
	}
	inRegion := func(read func(*region) ([]cloudkit.Supply, error)) cloudkit.Supplies {
		return func() ([]cloudkit.Supply, error) {
			r, err := c.region(ctx, pool.Cluster.Region)
			if err != nil {
				return nil, err
			}
			return read(r)
		}
	}
	return cloudkit.RoomChecks(cloudkit.DemandOf(pool, upgrade, surge, most),
		inRegion(func(r *region) ([]cloudkit.Supply, error) { return r.freeVCPUs(ctx, pool) }),
		inRegion(func(r *region) ([]cloudkit.Supply, error) { return r.freeAddresses(ctx, pool, upgrade.PodsPerNode) }))
}

// freeAddresses adds up each zone's subnets. Pods take theirs from the same ones, unless the cluster has custom networking.
func (r *region) freeAddresses(ctx context.Context, pool model.Pool, podsPerNode int) (supplies []cloudkit.Supply, err error) {
	if len(pool.Subnets) == 0 {
		return nil, nil
	}
	query := url.Values{}
	for i, subnet := range pool.Subnets {
		query.Set(fmt.Sprint("SubnetId.", i+1), subnet)
	}
	var reply struct {
		XMLName xml.Name `xml:"DescribeSubnetsResponse"`
		Subnets []struct {
			ID   string `xml:"subnetId"`
			Zone string `xml:"availabilityZone"`
			Free *int64 `xml:"availableIpAddressCount"`
		} `xml:"subnetSet>item"`
	}
	if err := r.readEC2(ctx, "DescribeSubnets", query, &reply); err != nil {
		return nil, r.explain("read the group's subnets", "ec2:DescribeSubnets", err)
	}
	free := map[string]int64{}
	for _, subnet := range reply.Subnets {
		if subnet.Free == nil || !slices.Contains(pool.Subnets, subnet.ID) {
			return nil, cloudkit.Unexpected("subnet %q was not asked for, or has no count of addresses", subnet.ID)
		}
		free[subnet.Zone] += *subnet.Free
	}
	for _, zone := range slices.Sorted(maps.Keys(free)) {
		supplies = append(supplies, cloudkit.Supply{
			Name: "the group's subnet in " + zone, Unit: "addresses", Free: free[zone],
			PerNode: 1, MaybePerNode: int64(podsPerNode), Zones: len(free),
		})
	}
	return supplies, nil
}

type instance struct {
	ID        string `xml:"instanceId"`
	Type      string `xml:"instanceType"`
	Lifecycle string `xml:"instanceLifecycle"`
	Cores     int64  `xml:"cpuOptions>coreCount"`
	Threads   int64  `xml:"cpuOptions>threadsPerCore"`
}

func (i instance) vCPUs() int64 { return i.Cores * i.Threads }

// freeVCPUs adds up the region's instances itself, since Service Quotas tells only the limit.
func (r *region) freeVCPUs(ctx context.Context, pool model.Pool) ([]cloudkit.Supply, error) {
	running, err := r.instances.Get(ctx, r.name, instancesAge, func() ([]instance, error) { return r.runningInstances(ctx) })
	if err != nil {
		return nil, r.explain("list the region's instances", "ec2:DescribeInstances", err)
	}
	ofPool := map[string]bool{}
	for _, machine := range pool.Machines {
		ofPool[machine.ID] = true
	}
	var smallest instance
	for _, one := range running {
		if ofPool[one.ID] && (smallest.ID == "" || one.vCPUs() < smallest.vCPUs()) {
			smallest = one
		}
	}
	if smallest.vCPUs() == 0 {
		return nil, errors.New("no running instance of the group shows how many vCPUs a node has")
	}
	if !standardFamily.MatchString(smallest.Type) {
		return nil, fmt.Errorf("poolguard reads only the quotas of the standard instance families, and %s has its own", smallest.Type)
	}
	code := onDemandQuota
	if smallest.Lifecycle == "spot" {
		code = spotQuota
	}
	free, err := r.quota(ctx, code)
	if err != nil {
		return nil, r.explain("read quota "+code, "servicequotas:GetServiceQuota", err)
	}
	for _, one := range running {
		if one.Lifecycle == smallest.Lifecycle && standardFamily.MatchString(one.Type) {
			free -= one.vCPUs()
		}
	}
	return []cloudkit.Supply{{Name: "EC2 quota " + code, Unit: "vCPUs", Free: free, PerNode: smallest.vCPUs()}}, nil
}

func (r *region) runningInstances(ctx context.Context) (found []instance, err error) {
	err = cloudkit.Pages(func(token string) (string, error) {
		query := url.Values{
			"Filter.1.Name": {"instance-state-name"}, "Filter.1.Value.1": {"pending"}, "Filter.1.Value.2": {"running"},
			"MaxResults": {"1000"},
		}
		if token != "" {
			query.Set("NextToken", token)
		}
		var page struct {
			XMLName   xml.Name   `xml:"DescribeInstancesResponse"`
			Instances []instance `xml:"reservationSet>item>instancesSet>item"`
			Next      string     `xml:"nextToken"`
		}
		err := r.readEC2(ctx, "DescribeInstances", query, &page)
		found = append(found, page.Instances...)
		return page.Next, err
	})
	return found, err
}

func (r *region) quota(ctx context.Context, code string) (int64, error) {
	var reply struct {
		Quota struct {
			QuotaCode string
			Value     *float64
		}
	}
	body := struct{ ServiceCode, QuotaCode string }{"ec2", code}
	err := r.readJSON(ctx, serviceQuotas, "ServiceQuotasV20190624.GetServiceQuota", body, &reply)
	err = cmp.Or(err, cloudkit.SameObject(code, reply.Quota.QuotaCode),
		cloudkit.Fields{"Value": reply.Quota.Value != nil}.Require("the quota"))
	if err != nil {
		return 0, err
	}
	return int64(*reply.Quota.Value), nil
}
