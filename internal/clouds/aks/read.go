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
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/transport"
)

type status struct {
	ProvisioningState string
	PowerState        struct{ Code string }
}

type managedCluster struct {
	ID, Name, Location string
	Properties         struct {
		status
		KubernetesVersion, CurrentKubernetesVersion model.Version
		FQDN, PrivateFQDN                           string
		AgentPoolProfiles                           []agentPool
	}
}

type agentPool struct {
	status
	Name, Type, VMSize, NodeImageVersion, ScaleSetPriority string
	Count, MinCount, MaxCount                              model.Count
	EnableAutoScaling                                      bool
	OrchestratorVersion, CurrentOrchestratorVersion        model.Version
	UpgradeSettings                                        struct{ MaxSurge, MaxUnavailable string }
}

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
	for next := c.url("/subscriptions/" + url.PathEscape(id) + "/providers/Microsoft.ContainerService/managedClusters"); next != ""; {
		var page struct {
			Value    []managedCluster
			NextLink string
		}
		if err := c.listing.Get(ctx, next, &page); err != nil {
			return c.explain("list the clusters of subscription "+id, "read", err)
		}
		for _, item := range page.Value {
			listing := clouds.Listing{Cluster: toCluster(item)}
			for _, profile := range item.Properties.AgentPoolProfiles {
				listing.Pools = append(listing.Pools, c.withNewerImage(ctx, toPool(listing.Cluster, profile)))
			}
			yield(listing)
		}
		// Only the link's path is followed, so that the token goes to no other host.
		next = ""
		if _, rest, more := strings.Cut(page.NextLink, "/subscriptions/"); more {
			next = c.endpoint + "/subscriptions/" + rest
		}
	}
	return nil
}

func (c *client) getCluster(ctx context.Context, known model.Cluster) (item managedCluster, err error) {
	err = c.rest.Get(ctx, c.url(string(known.ID)), &item)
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
		return model.Pool{}, transport.Errorf(transport.NotFound, "cluster %s has no pool %s any more", known.Cluster.Name, known.Name)
	}
	return c.withNewerImage(ctx, toPool(toCluster(item), profiles[i])), nil
}

func toCluster(item managedCluster) model.Cluster {
	p := item.Properties
	// Azure spells this part of an id both ways, and records are keyed by it.
	id := strings.Replace(item.ID, "/resourcegroups/", "/resourceGroups/", 1)
	subscription, _, _ := strings.Cut(id, "/resourceGroups/")
	cluster := model.Cluster{
		ID: model.ClusterID(id), Name: item.Name, Region: item.Location, Project: path.Base(subscription),
		Version: cmp.Or(p.CurrentKubernetesVersion, p.KubernetesVersion),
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
		Version: cmp.Or(p.CurrentOrchestratorVersion, p.OrchestratorVersion), Image: p.NodeImageVersion, MachineType: p.VMSize,
		Autoscaling: model.SwitchOf(p.EnableAutoScaling), Size: model.Size{Desired: p.Count}, RollStrategy: surge,
	}
	if p.EnableAutoScaling {
		pool.Min, pool.Max = model.Known(p.MinCount.Or(0)), p.MaxCount
	}
	if pool.State, pool.StateDetail = p.state(); !pool.State.InFlight() && cluster.State.InFlight() {
		pool.State, pool.StateDetail = model.StateBusy, "cluster "+cluster.StateDetail
	}
	if p.ScaleSetPriority == "Spot" || strings.Trim(p.UpgradeSettings.MaxUnavailable, "0%") != "" {
		pool.RollStrategy = noSurge
	} else if pool.State == model.StateUpgrading {
		pool.Surge = mostSurge(p.UpgradeSettings.MaxSurge, p.Count.Or(0))
	}
	if p.Type == "VirtualMachines" {
		pool.Autoscaling, pool.ReadOnly = model.SwitchUnknown, "a pool of type VirtualMachines keeps its sizes in profiles"
	}
	return pool
}
