package eks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/transport"
)

// steppedAddons must pass through each of their own minor versions.
var steppedAddons = []string{"vpc-cni", "eks-pod-identity-agent"}

// Addons implements clouds.Addons.
func (c *client) Addons(ctx context.Context, cluster model.Cluster) ([]addon.Addon, error) {
	r, err := c.region(ctx, cluster.Region)
	if err != nil {
		return nil, err
	}
	names, err := r.addonNames(ctx, cluster.Name)
	if err != nil {
		return nil, err
	}
	addons := make([]addon.Addon, len(names))
	err = parallel.Each(names, func(i int, name string) error {
		installed, err := r.describeAddon(ctx, cluster.Name, name)
		if err != nil {
			return err
		}
		versions, err := r.addonVersions.Get(ctx, r.versionsOfAddon(name))
		addons[i] = toAddon(installed, versions, cluster.Version)
		return err
	})
	if err != nil {
		return nil, err
	}
	return addons, nil
}

func (r *region) addonNames(ctx context.Context, cluster string) ([]string, error) {
	names, err := collect(func(token *string) (page[string], error) {
		out, err := r.eks.ListAddons(ctx, &sdk.ListAddonsInput{ClusterName: &cluster, NextToken: token})
		if err != nil {
			return page[string]{}, err
		}
		return page[string]{items: out.Addons, next: out.NextToken}, nil
	})
	err = r.explain("list the add-ons of "+cluster, "eks:ListAddons", err)
	refusal, isRefused := errors.AsType[*transport.Error](err)
	if isRefused && refusal.Status == http.StatusNotFound && refusal.Code == "" {
		err = cloudkit.Reclassify(err, transport.Denied) // an endpoint that lacks the call
	}
	slices.Sort(names)
	return names, err
}

func (r *region) describeAddon(ctx context.Context, cluster, name string) (*types.Addon, error) {
	out, err := r.eks.DescribeAddon(ctx, &sdk.DescribeAddonInput{ClusterName: &cluster, AddonName: &name})
	if err == nil {
		err = checkAddon(cluster, name, out.Addon)
	}
	if err != nil {
		return nil, r.explain("read add-on "+name, "eks:DescribeAddon", err)
	}
	return out.Addon, nil
}

func checkAddon(cluster, name string, found *types.Addon) error {
	if found == nil {
		return cloudkit.ErrNotTheAPI
	}
	fields := cloudkit.Fields{"addonVersion": found.AddonVersion != nil, "status": found.Status != ""}
	got := aws.ToString(found.ClusterName) + "/" + aws.ToString(found.AddonName)
	return cmp.Or(cloudkit.SameObject(cluster+"/"+name, got), fields.Require("add-on "+name))
}

// versionsOfAddon reads twice, since a reply is kept for long.
func (r *region) versionsOfAddon(name string) cloudkit.Lookup[string, []types.AddonVersionInfo] {
	read := func(ctx context.Context) (versions []types.AddonVersionInfo, _ error) {
		described, err := collect(func(token *string) (page[types.AddonInfo], error) {
			out, err := r.eks.DescribeAddonVersions(ctx, &sdk.DescribeAddonVersionsInput{AddonName: &name, NextToken: token})
			if err != nil {
				return page[types.AddonInfo]{}, err
			}
			return page[types.AddonInfo]{items: out.Addons, next: out.NextToken}, nil
		})
		for _, info := range described {
			err = cmp.Or(err, cloudkit.SameObject(name, aws.ToString(info.AddonName)))
			versions = append(versions, info.AddonVersions...)
		}
		return versions, r.explain("list the versions of add-on "+name, "eks:DescribeAddonVersions", err)
	}
	fetch := func(ctx context.Context) ([]types.AddonVersionInfo, error) {
		return cloudkit.ReadTwice(ctx, name, read)
	}
	return cloudkit.Lookup[string, []types.AddonVersionInfo]{Key: r.name + "/" + name, Fetch: fetch}
}

func toAddon(installed *types.Addon, versions []types.AddonVersionInfo, kubernetes model.Version) addon.Addon {
	one := addon.Addon{
		Name: *installed.AddonName, Version: addon.Version(*installed.AddonVersion), Problem: addonProblem(installed),
		CanUpdate: true, StepsByMinor: slices.Contains(steppedAddons, *installed.AddonName),
	}
	var own types.AddonVersionInfo
	for _, info := range versions {
		if aws.ToString(info.AddonVersion) == string(one.Version) {
			own = info
		}
	}
	for _, info := range versions {
		if release := toRelease(info); release.Oldest != "" && canReplace(info, own) {
			one.Releases = append(one.Releases, release)
		}
	}
	slices.SortFunc(one.Releases, func(a, b addon.Release) int { return a.Version.Compare(b.Version) })
	if suggested := one.Default(kubernetes); suggested.Compare(one.Version) > 0 {
		one.Newer = suggested
	}
	return one
}

// canReplace leaves out a version that drops an architecture, or needs settings or permissions that only a person can give.
func canReplace(candidate, own types.AddonVersionInfo) bool {
	isDropped := func(architecture string) bool { return !slices.Contains(candidate.Architecture, architecture) }
	needsMore := (candidate.RequiresConfiguration && !own.RequiresConfiguration) ||
		(candidate.RequiresIamPermissions && !own.RequiresIamPermissions)
	return !needsMore && !slices.ContainsFunc(own.Architecture, isDropped)
}

func toRelease(info types.AddonVersionInfo) addon.Release {
	release := addon.Release{Version: addon.Version(aws.ToString(info.AddonVersion))}
	for _, compatible := range info.Compatibilities {
		version := model.Version(aws.ToString(compatible.ClusterVersion))
		if release.Oldest == "" || version.Behind(release.Oldest) {
			release.Oldest = version
		}
		if release.Newest == "" || release.Newest.Behind(version) {
			release.Newest = version
		}
		if compatible.DefaultVersion {
			release.DefaultFor = append(release.DefaultFor, version)
		}
	}
	return release
}

func addonProblem(installed *types.Addon) string {
	words := []string{string(installed.Status)}
	for _, issue := range cmp.Or(installed.Health, &types.AddonHealth{}).Issues {
		words = append(words, fmt.Sprintf("%s: %s", issue.Code, aws.ToString(issue.Message)))
	}
	if installed.Status == types.AddonStatusActive && len(words) == 1 {
		return ""
	}
	return strings.Join(words, ", ")
}

// hasArrived is also true of an add-on that someone has taken further, so that no update moves it the other way.
func hasArrived(installed *types.Addon, target model.Target) bool {
	order := addon.Version(*installed.AddonVersion).Compare(addon.Version(target.AddonVersion))
	return order == 0 || (order < 0) == target.Rollback
}

// addonProgress asks the updates first, since the add-on's status can lag behind one that was just accepted.
func (r *region) addonProgress(ctx context.Context, cluster string, target model.Target) (clouds.Progress, error) {
	updates, updatesErr := r.updatesOf(ctx, owner{cluster: cluster, addon: &target.Addon})
	installed, err := r.describeAddon(ctx, cluster, target.Addon)
	if transport.ClassOf(err) == transport.NotFound {
		return r.progressOfMissing(ctx, cluster, target.Addon)
	}
	if err := cmp.Or(err, updatesErr); err != nil {
		return clouds.Progress{}, err
	}
	last, _ := newest(updates, func(types.Update) bool { return true })
	progress := clouds.Progress{Roll: aws.ToString(last.Id), State: clouds.RollIdle, Message: addonProblem(installed)}
	isThere := hasArrived(installed, target)
	if !isThere {
		progress.AimedElsewhere = *installed.AddonVersion
	}
	switch {
	case inProgress(last), installed.Status == types.AddonStatusUpdating, installed.Status == types.AddonStatusCreating:
		progress.State = clouds.RollRunning
	case failed(last) && (!isThere || installed.Status == types.AddonStatusUpdateFailed):
		progress.State, progress.Message = clouds.RollFailed, failure(last)
	case isThere && *installed.AddonVersion != target.AddonVersion:
		progress.Reached, progress.Message = true, "is on "+*installed.AddonVersion+" by now, and was left there"
	case isThere:
		progress.Reached = progress.Message == ""
	}
	return progress, nil
}

// progressOfMissing believes that an add-on is gone only if the list agrees.
func (r *region) progressOfMissing(ctx context.Context, cluster, name string) (clouds.Progress, error) {
	names, err := r.addonNames(ctx, cluster)
	if err == nil && slices.Contains(names, name) {
		err = cloudkit.Unexpected("add-on %s is listed, but does not exist", name)
	}
	return clouds.Progress{State: clouds.RollIdle, Reached: true, Message: "is no longer installed"}, err
}

// planAddon sends the add-on's settings and role back as it finds them. It leaves the Pod Identity associations out, which keeps them.
func (c *client) planAddon(cluster model.Cluster, write model.Write) cloudkit.Request {
	target := write.Target
	line := fmt.Sprintf("UpdateAddon %s addonVersion=%s resolveConflicts=PRESERVE", target.Addon, target.AddonVersion)
	return cloudkit.Request{Line: line, Send: func(ctx context.Context) error {
		r, err := c.region(ctx, cluster.Region)
		if err != nil {
			return err
		}
		installed, err := cloudkit.ReadTwice(ctx, target.Addon, func(ctx context.Context) (*types.Addon, error) {
			return r.describeAddon(ctx, cluster.Name, target.Addon)
		})
		if err != nil {
			return err
		}
		if hasArrived(installed, target) && *installed.AddonVersion != target.AddonVersion {
			return transport.Errorf(transport.Conflict, "add-on %s has moved to %s since it was read",
				target.Addon, *installed.AddonVersion)
		}
		out, err := r.eks.UpdateAddon(ctx, &sdk.UpdateAddonInput{
			ClusterName: &cluster.Name, AddonName: &target.Addon, AddonVersion: &target.AddonVersion,
			ClientRequestToken:  requestToken(write),
			ResolveConflicts:    types.ResolveConflictsPreserve,
			ConfigurationValues: installed.ConfigurationValues, ServiceAccountRoleArn: installed.ServiceAccountRoleArn,
		})
		if err == nil {
			err = checkUpdate(out.Update)
		}
		return c.explain("update add-on "+target.Addon, "eks:UpdateAddon, and iam:PassRole on its role", err)
	}}
}
