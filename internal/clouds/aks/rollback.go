package aks

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

func rollbackOf(subject model.Pool) clouds.Rollback {
	if subject.Kind() == model.SubjectControlPlane {
		return clouds.Rollback{Refusal: "AKS takes no control plane back"}
	}
	return clouds.Rollback{Possible: true, Window: 7 * 24 * time.Hour}
}

// usedVersion is one that a pool has run.
type usedVersion struct {
	OrchestratorVersion model.Version
	NodeImageVersion    string
	Timestamp           time.Time
}

// wayBack returns the one step back that AKS takes, and an error of class Rejected if that is not the target.
func (c *client) wayBack(ctx context.Context, pool model.Pool, to model.Target) (usedVersion, error) {
	used, err := cloudkit.ReadTwice(ctx, pool.Name, func(ctx context.Context) ([]usedVersion, error) {
		profile, err := c.upgradeProfile(ctx, string(pool.ID), pool.Name)
		return profile.Properties.RecentlyUsedVersions, err
	})
	if err != nil {
		return usedVersion{}, err
	}
	if len(used) == 0 {
		return usedVersion{}, cloudkit.Rejected(
			"AKS lists no version that the pool could return to; it may once a half-done upgrade has ended")
	}
	newest := slices.MaxFunc(used, func(a, b usedVersion) int { return a.Timestamp.Compare(b.Timestamp) })
	if newest.OrchestratorVersion != to.Version || (to.Image != "" && newest.NodeImageVersion != to.Image) {
		return newest, cloudkit.Rejected("AKS goes back only one step, to %s with image %s",
			newest.OrchestratorVersion, newest.NodeImageVersion)
	}
	return newest, nil
}

// planRollback asks for the earlier image just before it sends, since AKS wants that beside the version.
func (c *client) planRollback(pool model.Pool, to model.Target) cloudkit.Request {
	put := func(image string) cloudkit.Request {
		return c.putPool(pool, changes{"orchestratorVersion": to.Version, "nodeImageVersion": image})
	}
	return cloudkit.Request{Line: put(cmp.Or(to.Image, "{the one before}")).Line, Send: func(ctx context.Context) error {
		earlier, err := c.wayBack(ctx, pool, to)
		if err != nil {
			return err
		}
		return put(earlier.NodeImageVersion).Send(ctx)
	}}
}

// PreflightRollback implements clouds.Rollbacks.
func (c *client) PreflightRollback(ctx context.Context, pool model.Pool, to model.Target) (model.Target, []model.Check) {
	if to.Version != pool.Version || to.Image == pool.Image {
		to.Image = "" // with a node OS channel on, the version goes back and the image may not
	}
	way := model.Passed(model.CheckRollback, "AKS lists "+to.String()+" as the pool's last")
	_, err := c.wayBack(ctx, pool, to)
	if transport.ClassOf(err) == transport.Rejected {
		way = model.Refused(model.CheckRollback, err.Error(), clouds.MigrateInstead)
	} else if err != nil {
		way = model.Failed(model.CheckRollback, err.Error(), "Try again.")
	}
	return to, []model.Check{way, c.autoUpgradeCheck(ctx, pool, to)}
}

func (c *client) autoUpgradeCheck(ctx context.Context, pool model.Pool, to model.Target) model.Check {
	const id = model.CheckAutoUpgrade
	cluster, err := c.getCluster(ctx, pool.Cluster)
	if err != nil {
		return cloudkit.AutoUpgradeUnknown(err)
	}
	profile := cluster.Properties.AutoUpgradeProfile
	renewsImages := strings.EqualFold(profile.NodeOSUpgradeChannel, "NodeImage") ||
		strings.EqualFold(profile.NodeOSUpgradeChannel, "SecurityPatch")
	const stopImages = "Run `az aks update --node-os-upgrade-channel None`."
	switch {
	case profile.UpgradeChannel != "" && !strings.EqualFold(profile.UpgradeChannel, "none"):
		return model.Failed(id,
			"the cluster is in upgrade channel "+profile.UpgradeChannel+", in which AKS refuses a rollback or redoes the upgrade",
			"Run `az aks update --auto-upgrade-channel none`.")
	case renewsImages && to.Image != "":
		return model.Failed(id, "the node OS channel "+profile.NodeOSUpgradeChannel+" would bring the new image again", stopImages)
	case renewsImages:
		return model.Warning(id, "with node OS channel "+profile.NodeOSUpgradeChannel+", the image may stay new", stopImages)
	}
	return model.Passed(id, "the cluster is in no upgrade channel; Fleet Manager cannot be seen from here")
}
