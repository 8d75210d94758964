package aks

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/transport"
)

func (c *client) List(ctx context.Context, yield func(clouds.Listing)) error {
	ids := c.source.Subscriptions
	if len(ids) == 0 {
		if ids = subscriptions(c.env, false); len(ids) == 0 {
			return transport.Errorf(transport.LoggedOut, "no Azure subscription is set: give the source subscriptions, or run `az login`")
		}
	}
	return parallel.Each(ids, func(_ int, id string) error { return c.listSubscription(ctx, id, yield) })
}

// listSubscription needs one request a page, since clusters embed their pools.
func (c *client) listSubscription(ctx context.Context, id string, yield func(clouds.Listing)) error {
	first := c.url("/subscriptions/" + url.PathEscape(id) + "/providers/Microsoft.ContainerService/managedClusters")
	var skipped error
	err := cloudkit.Pages(func(link string) (string, error) {
		var page struct {
			Value    []managedCluster
			NextLink string
		}
		if err := c.listing.Get(ctx, cmp.Or(link, first), &page); err != nil {
			return "", err
		}
		for _, item := range page.Value {
			if err := item.check(); err != nil {
				skipped = err
				continue
			}
			yield(c.listCluster(ctx, item))
		}
		return c.ownLink(page.NextLink), cloudkit.Fields{"value": page.Value != nil}.Require("the list")
	})
	return c.explain("list the clusters of subscription "+id, "read", cmp.Or(err, skipped))
}

// ownLink keeps only a link's path and query, so that the token goes to no other host.
func (c *client) ownLink(link string) string {
	_, rest, found := strings.Cut(link, "/subscriptions/")
	if !found {
		return ""
	}
	return c.endpoint + "/subscriptions/" + rest
}

func (c *client) listCluster(ctx context.Context, item managedCluster) clouds.Listing {
	listing := clouds.Listing{Cluster: toCluster(item)}
	for _, profile := range item.Properties.AgentPoolProfiles {
		if err := profile.check(); err != nil {
			listing.Err = err
			continue
		}
		listing.Pools = append(listing.Pools, c.withNewerImage(ctx, toPool(listing.Cluster, profile)))
	}
	return listing
}

func (c *client) getCluster(ctx context.Context, known model.Cluster) (item managedCluster, err error) {
	err = c.rest.Get(ctx, c.url(string(known.ID)), &item)
	err = cmp.Or(err, cloudkit.SameObject(string(known.ID), item.ID), item.check())
	return item, c.explain("read cluster "+known.Name, "read", err)
}

func (c *client) ReadCluster(ctx context.Context, known model.Cluster) (model.Cluster, error) {
	item, err := c.getCluster(ctx, known)
	return toCluster(item), err
}

func (c *client) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	item, err := c.getCluster(ctx, known.Cluster)
	if err != nil {
		return model.Pool{}, err
	}
	profiles := item.Properties.AgentPoolProfiles
	i := slices.IndexFunc(profiles, func(p agentPool) bool { return p.Name == known.Name })
	if i < 0 {
		return model.Pool{}, c.confirmGone(ctx, known)
	}
	if err = profiles[i].check(); err != nil {
		return model.Pool{}, c.explain("read pool "+known.Name, "read", err)
	}
	return c.withNewerImage(ctx, toPool(toCluster(item), profiles[i])), nil
}

// confirmGone asks for a pool that its cluster did not list: only the API's 404 says that it is gone.
func (c *client) confirmGone(ctx context.Context, pool model.Pool) error {
	err := c.rest.Get(ctx, c.url(string(pool.ID)), &poolResource{})
	err = cmp.Or(err, cloudkit.Unexpected("cluster %s does not list it", pool.Cluster.Name))
	return c.explain("read pool "+pool.Name, "agentPools/read", err)
}

func toCluster(item managedCluster) model.Cluster {
	p := item.Properties
	// Azure spells this part of an id both ways, and records are keyed by it.
	id := strings.Replace(item.ID, "/resourcegroups/", "/resourceGroups/", 1)
	subscription, _, _ := strings.Cut(id, "/resourceGroups/")
	cluster := model.Cluster{
		ID: model.ClusterID(id), Name: item.Name, Region: item.Location, Project: path.Base(subscription),
		Version: p.CurrentKubernetesVersion,
	}
	if p.NodeResourceGroup != "" {
		cluster.ProviderIDPart = subscription + "/resourceGroups/" + p.NodeResourceGroup + "/"
	}
	if cluster.State, cluster.StateDetail = p.state(); cmp.Or(p.PrivateFQDN, p.FQDN) != "" {
		cluster.Address = "https://" + cmp.Or(p.PrivateFQDN, p.FQDN)
	}
	return cluster
}

func (s status) state() (model.State, string) {
	switch word := s.ProvisioningState; {
	case word == "Succeeded" && s.PowerState.Code == "Stopped":
		return model.StateStopped, "Stopped"
	case word == "Succeeded":
		return model.StateReady, word
	case word == "Failed", word == "Canceled":
		return model.StateFailed, word
	case strings.HasPrefix(word, "Upgrading"):
		return model.StateUpgrading, word
	case word == "":
		return model.StateUnknown, word
	}
	return model.StateBusy, s.ProvisioningState // all that is not final is an operation
}

// The ways in which AKS replaces nodes, in our own words.
const (
	surge   = "surge"
	noSurge = "no surge"
)

// mostSurge reads maxSurge: a number of nodes or a share of the pool, and one node if unset.
func mostSurge(setting string, count int) int {
	digits, isShare := strings.CutSuffix(setting, "%")
	n, err := strconv.Atoi(digits)
	switch {
	case err != nil || n < 0:
		return 1
	case isShare:
		return count - count*100/(100+n) // count has the surge in it already
	}
	return n
}

func toPool(cluster model.Cluster, p agentPool) model.Pool {
	pool := model.Pool{
		ID: model.PoolID(string(cluster.ID) + "/agentPools/" + p.Name), Cloud: cloud, Cluster: cluster, Name: p.Name,
		Version: p.CurrentOrchestratorVersion, Image: p.NodeImageVersion, MachineType: p.VMSize,
		Autoscaling: model.SwitchOf(p.EnableAutoScaling == model.On), Size: model.Size{Desired: p.Count}, RollStrategy: surge,
	}
	if pool.Autoscaling == model.On {
		pool.Min, pool.Max = p.MinCount, p.MaxCount
	}
	if pool.State, pool.StateDetail = p.state(); !pool.State.InFlight() && cluster.State.InFlight() {
		pool.State, pool.StateDetail = model.StateBusy, "cluster "+cluster.StateDetail
	}
	if p.ScaleSetPriority == "Spot" || strings.Trim(p.UpgradeSettings.MaxUnavailable, "0%") != "" {
		pool.RollStrategy = noSurge
	} else if pool.State == model.StateUpgrading {
		pool.Surge = mostSurge(p.UpgradeSettings.MaxSurge, p.Count.Or(0))
	}
	if p.Type == virtualMachines {
		pool.Autoscaling, pool.ReadOnly = model.SwitchUnknown, "a pool of type VirtualMachines keeps its sizes in profiles"
	}
	return pool
}
