package change

import (
	"cmp"
	"context"
	"slices"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

// targetsOf reads what the pool or the cluster on the command line can be upgraded to.
func (c *change) targetsOf(
	ctx context.Context, opened *app.App, args []string,
) (pool model.Pool, targets clouds.UpgradeTargets, ofCluster bool) {
	snapshot, word := opened.List(ctx), cmp.Or(c.cluster, cmp.Or(args...))
	if row, _, err := snapshot.FindPool(word); err == nil && c.cluster == "" {
		pool, targets, _ = opened.UpgradeTargets(ctx, row.Pool) // after an error, nothing is offered
		return pool, targets, false
	}
	if cluster, _, err := snapshot.FindCluster(word); err == nil && cluster.CloudPools > 0 {
		pool, targets, _ = opened.UpgradeTargets(ctx, cluster.Rows[0].Pool)
	}
	return pool, targets, true
}

func (c *change) versions(ctx context.Context, opened *app.App, args []string) (words []string) {
	pool, targets, ofCluster := c.targetsOf(ctx, opened, args)
	versions := append(slices.Clone(targets.ControlPlane), pool.Cluster.Version)
	if !ofCluster {
		ahead := func(v model.Version) bool { return preflight.Ahead(v, pool.Cluster.Version, opened.Capabilities(pool)) }
		versions = slices.DeleteFunc(targets.Pool, ahead)
	}
	for _, version := range versions {
		words = append(words, string(version))
	}
	return words
}

func (c *change) images(ctx context.Context, opened *app.App, args []string) []string {
	pool, targets, ofCluster := c.targetsOf(ctx, opened, args)
	if pool.ID == "" {
		return []string{model.LatestImage}
	}
	if ofCluster || !opened.Capabilities(pool).Images {
		return nil
	}
	return []string{model.LatestImage, targets.Image}
}
