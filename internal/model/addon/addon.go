// Package addon describes a cluster's add-ons, and works out which of them an upgrade must move, and when. It is pure.
package addon

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/poolguard/poolguard/internal/model"
)

// Version is an add-on's own, such as v1.11.4-eksbuild.24.
type Version string

var number = regexp.MustCompile(`\d{1,9}`)

func (v Version) numbers() (numbers []int) {
	for _, digits := range number.FindAllString(string(v), -1) {
		n, _ := strconv.Atoi(digits) // the pattern lets only numbers through
		numbers = append(numbers, n)
	}
	return numbers
}

// Compare goes by the numbers, so that build 24 comes after build 9.
func (v Version) Compare(other Version) int { return slices.Compare(v.numbers(), other.numbers()) }

// Short leaves out the vendor's build.
func (v Version) Short() string { return model.Version(v).Short() }

// minorsBehind counts the add-on's own minor versions.
func (v Version) minorsBehind(other Version) int {
	return model.Version(v).MinorsBehind(model.Version(other))
}

// Release is one version of an add-on.
type Release struct {
	Version Version
	// Oldest and Newest are the minor versions of Kubernetes that it supports. An empty one is no limit.
	Oldest, Newest model.Version
	// DefaultFor lists those for which the cloud installs it.
	DefaultFor []model.Version
}

// Supports reports whether the release runs on a version of Kubernetes.
func (r Release) Supports(kubernetes model.Version) bool {
	return r.Oldest.MinorsBehind(kubernetes) >= 0 && r.Newest.MinorsBehind(kubernetes) <= 0
}

// KubeProxy is the add-on that follows the version of Kubernetes itself.
const KubeProxy = "kube-proxy"

// Addon is one that the cloud manages.
type Addon struct {
	Name    string
	Version Version
	// Problem says why it is not healthy and at rest, if so.
	Problem string
	// Releases are those that the cluster could run, oldest first. The installed one is missing if nothing is known of it.
	Releases []Release
	// Newer is the version that the cloud suggests in its place, if any.
	Newer Version
	// CanUpdate means that poolguard can move it, and StepsByMinor that it must pass through each of its own minor versions.
	CanUpdate, StepsByMinor bool
	// HasOwnCheck means that one of the cloud's own preflight checks judges it.
	HasOwnCheck bool
}

// Release returns what is known of one version.
func (a Addon) Release(version Version) (Release, bool) {
	i := slices.IndexFunc(a.Releases, func(release Release) bool { return release.Version == version })
	if i < 0 {
		return Release{}, false
	}
	return a.Releases[i], true
}

// Lacks reports whether the installed version is known not to support a version of Kubernetes.
func (a Addon) Lacks(kubernetes model.Version) bool {
	installed, isKnown := a.Release(a.Version)
	return isKnown && !installed.Supports(kubernetes)
}

// Default is the version that the cloud installs on a version of Kubernetes, or empty.
func (a Addon) Default(kubernetes model.Version) Version {
	for _, release := range a.Releases {
		if slices.Contains(release.DefaultFor, kubernetes.Minor()) {
			return release.Version
		}
	}
	return ""
}

// Behind names the add-ons for which the cloud suggests a newer version.
func Behind(addons []Addon) (names []string) {
	for _, one := range addons {
		if one.Newer != "" {
			names = append(names, one.Name)
		}
	}
	return names
}

// SelfManaged is an add-on that the cluster's owners have installed.
type SelfManaged struct {
	// Name is KubeProxy, ClusterAutoscaler or Karpenter, and Workload what runs it.
	Name, Workload string
	// Version is empty if neither its image nor its labels tell it.
	Version model.Version
	// IsForAWS tells Karpenter's provider for AWS from the others, which number their releases differently.
	IsForAWS bool
}

// The self-managed add-ons that are known, beside KubeProxy.
const (
	ClusterAutoscaler = "cluster-autoscaler"
	Karpenter         = "karpenter"
)
