package aks

import (
	"cmp"
	"context"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

type upgrades []struct {
	KubernetesVersion model.Version
	IsPreview         bool
}

func (u upgrades) released() (versions []model.Version) {
	for _, upgrade := range u {
		if !upgrade.IsPreview {
			versions = append(versions, upgrade.KubernetesVersion)
		}
	}
	return versions
}

// upgradeProfile is a pool's or a cluster's.
type upgradeProfile struct {
	ID         string
	Properties struct {
		LatestNodeImageVersion string
		Upgrades               upgrades
		RecentlyUsedVersions   []usedVersion
		ControlPlaneProfile    struct{ Upgrades upgrades }
	}
}

func (c *client) upgradeProfile(ctx context.Context, id, name string) (profile upgradeProfile, err error) {
	err = c.rest.Get(ctx, c.url(id+"/upgradeProfiles/default"), &profile)
	err = cmp.Or(err, cloudkit.SameObject(id+"/upgradeProfiles/default", profile.ID))
	return profile, c.explain("read the upgrades on offer for "+name, "upgradeProfiles/read and agentPools/upgradeProfiles/read", err)
}

// imageKey is shared by the pools that have the same newest image, so that a
// poll does not ask about each of them.
type imageKey struct {
	region, image string
	version       model.Version
}

func imageKeyOf(pool model.Pool) imageKey {
	return imageKey{pool.Cluster.Region, pool.Image, pool.Version}
}

func (c *client) latestImage(pool model.Pool) cloudkit.Lookup[imageKey, string] {
	return cloudkit.Lookup[imageKey, string]{Key: imageKeyOf(pool), Fetch: func(ctx context.Context) (string, error) {
		profile, err := c.upgradeProfile(ctx, string(pool.ID), pool.Name)
		latest := profile.Properties.LatestNodeImageVersion
		return latest, cmp.Or(err, cloudkit.Fields{"latestNodeImageVersion": latest != ""}.Require("the upgrade profile"))
	}}
}

func (c *client) withNewerImage(ctx context.Context, pool model.Pool) model.Pool {
	if latest := c.images.GetBestEffort(ctx, c.latestImage(pool)); latest != pool.Image {
		pool.NewerImage = latest
	}
	return pool
}

func (c *client) UpgradeTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	cluster, err := c.upgradeProfile(ctx, string(pool.Cluster.ID), pool.Cluster.Name)
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	released := cluster.Properties.ControlPlaneProfile.Upgrades.released()
	targets := clouds.UpgradeTargets{ControlPlane: cloudkit.Newer(pool.Cluster.Version, released...)}
	if pool.ID == "" {
		return targets, nil
	}
	own, err := c.upgradeProfile(ctx, string(pool.ID), pool.Name)
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	targets.Pool = cloudkit.Newer(pool.Version, append(own.Properties.Upgrades.released(), targets.ControlPlane...)...)
	targets.Image = own.Properties.LatestNodeImageVersion
	if targets.Image != cmp.Or(pool.NewerImage, pool.Image) {
		c.images.Forget(imageKeyOf(pool))
		_, err = c.images.Get(ctx, c.latestImage(pool)) // so that the next read agrees with this offer
	}
	return targets, err
}

func (c *client) Progress(ctx context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	progress := clouds.Progress{State: clouds.RollIdle}
	switch pool.State {
	case model.StateUpgrading:
		progress.State = clouds.RollRunning
	case model.StateFailed:
		progress.State, progress.Message = clouds.RollFailed, "AKS reports "+pool.StateDetail
		if pool.StateDetail == "Failed" {
			progress.Message += "; the cluster's activity log has the reason"
		}
	}
	image := cmp.Or(target.Image, pool.Image)
	if image == model.LatestImage {
		latest, err := c.images.Get(ctx, c.latestImage(pool))
		if err != nil {
			return progress, err
		}
		image = latest
	}
	settled := pool.State == model.StateReady && pool.Unrecognized == ""
	progress.Reached = settled && pool.Version.Matches(cmp.Or(target.Version, pool.Version)) && image == pool.Image
	return progress, nil
}
