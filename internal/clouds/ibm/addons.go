package ibm

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
)

const autoscalerAddOn = "cluster-autoscaler"

type addOn struct{ Name, Version, TargetVersion, HealthState, SupportedKubeRange, SupportedOCPRange string }

func (c *client) addOns(ctx context.Context, cluster model.Cluster) (addOns []addOn, err error) {
	path := "/v1/clusters/" + url.PathEscape(string(cluster.ID)) + "/addons"
	err = c.do(ctx, call{doing: "list the add-ons of " + cluster.Name, path: path, cluster: cluster}, &addOns)
	return addOns, err
}

// supportedRange looks like ">=1.27.0 <1.32.0".
func (a addOn) supportedRange(cluster model.Cluster) string {
	if platform(cluster) == openshift {
		return a.SupportedOCPRange
	}
	return a.SupportedKubeRange
}

var (
	lowerLimit = regexp.MustCompile(`>=\s*(\d+\.\d+)`)
	upperLimit = regexp.MustCompile(`<\s*(\d+\.\d+(?:\.\d+)?)`)
)

// release is not known if the range has no limit that can be read.
func (a addOn) release(cluster model.Cluster) (release addon.Release, isKnown bool) {
	release.Version = addon.Version(a.Version)
	if match := lowerLimit.FindStringSubmatch(a.supportedRange(cluster)); match != nil {
		release.Oldest = model.Version(match[1])
	}
	if match := upperLimit.FindStringSubmatch(a.supportedRange(cluster)); match != nil && model.Version(match[1]).Valid() {
		release.Newest = model.Version(match[1]).PlusMinors(-1)
	}
	return release, release.Oldest != "" || release.Newest != ""
}

// Addons implements clouds.Addons. poolguard updates none of them, since IBM's procedure differs for each.
func (c *client) Addons(ctx context.Context, cluster model.Cluster) ([]addon.Addon, error) {
	listed, err := c.addOns(ctx, cluster)
	addons := []addon.Addon{}
	for _, item := range listed {
		one := addon.Addon{Name: item.Name, Version: addon.Version(item.Version), HasOwnCheck: item.Name == autoscalerAddOn}
		if release, isKnown := item.release(cluster); isKnown {
			one.Releases = []addon.Release{release}
		}
		if target := addon.Version(item.TargetVersion); target.Compare(one.Version) > 0 {
			one.Newer = target
		}
		addons = append(addons, one)
	}
	slices.SortFunc(addons, func(a, b addon.Addon) int { return strings.Compare(a.Name, b.Name) })
	return addons, err
}
