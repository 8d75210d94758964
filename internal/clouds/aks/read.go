package aks

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
)

func (c *client) List(ctx context.Context, yield func(clouds.Listing)) error {
	ids := c.source.Subscriptions
	if len(ids) == 0 {
		ids = subscriptions(c.env, false)
	}
	if len(ids) == 0 {
		return cloudkit.LoggedOut("no Azure subscription is set: give the source subscriptions, or run `az login`")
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
		listing.Pools = append(listing.Pools, c.withNewerImage(ctx, item.pool(profile)))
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
	return c.withNewerImage(ctx, item.pool(profiles[i])), nil
}

// confirmGone asks for a pool that its cluster did not list: only the API's 404 says that it is gone.
func (c *client) confirmGone(ctx context.Context, pool model.Pool) error {
	err := c.rest.Get(ctx, c.url(string(pool.ID)), &poolResource{})
	err = cmp.Or(err, cloudkit.Unexpected("cluster %s does not list it", pool.Cluster.Name))
	return c.explain("read pool "+pool.Name, "agentPools/read", err)
}
