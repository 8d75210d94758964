package addon_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
)

// catalog takes entries such as "v1.2.0 32-34 33": a version, the minors that it supports, and those that it is the default for.
func catalog(name, installed string, entries ...string) addon.Addon {
	one := addon.Addon{Name: name, Version: addon.Version(installed), CanUpdate: true, StepsByMinor: name == "cni"}
	for _, entry := range entries {
		words := strings.Fields(entry)
		oldest, newest, _ := strings.Cut(words[1], "-")
		release := addon.Release{
			Version: addon.Version(words[0]), Oldest: model.Version("1." + oldest), Newest: model.Version("1." + newest),
		}
		for _, minor := range words[2:] {
			release.DefaultFor = append(release.DefaultFor, model.Version("1."+minor))
		}
		one.Releases = append(one.Releases, release)
	}
	return one
}

func TestAnUpgradeMovesAnAddonOnlyAsFarAsItMust(t *testing.T) {
	for name, c := range map[string]struct {
		installed addon.Addon
		policy    addon.Policy
		want      string
	}{
		"supported": {catalog("dns", "v1.1.0", "v1.1.0 32-34", "v1.2.0 33-35 34"), addon.Required, "dns stays on v1.1.0"},
		"to the default": {
			catalog("dns", "v1.1.0", "v1.1.0 32-34", "v1.2.0 33-35 34"), addon.Defaults, "dns v1.1.0 → v1.2.0 after the pools",
		},
		"never downwards": {catalog("dns", "v1.3.0", "v1.2.0 33-35 34", "v1.3.0 33-35"), addon.Defaults, "dns stays on v1.3.0"},
		"not past the default": {
			catalog("dns", "v1.1.0", "v1.1.0 32-33", "v1.2.0 33-35 34", "v1.3.0 33-35"), addon.Required,
			"dns v1.1.0 → v1.2.0 before the control plane",
		},
		"no version suits both": {
			catalog("dns", "v1.1.0", "v1.1.0 32-33", "v1.2.0 34-35 34"), addon.Required, "dns v1.1.0 → v1.2.0 after the control plane",
		},
		"no version suits the target": {catalog("dns", "v1.1.0", "v1.1.0 32-33"), addon.Required, "dns stays on v1.1.0"},
		"an unknown version":          {catalog("dns", "v0.9.0", "v1.2.0 33-35 34"), addon.Defaults, "dns stays on v0.9.0"},
		"only reported":               {catalog("dns", "v1.1.0", "v1.1.0 32-33", "v1.2.0 33-35 34"), addon.None, "dns stays on v1.1.0"},
		"through each minor": {
			catalog("cni", "v1.1.0", "v1.1.0 32-33", "v1.2.0-build.9 32-33", "v1.2.0-build.24 32-33", "v1.3.0 33-35 34"), addon.Required,
			"cni v1.1.0 → v1.2.0-build.24 → v1.3.0 before the control plane",
		},
		"a minor is missing": {catalog("cni", "v1.1.0", "v1.1.0 32-33", "v1.3.0 33-35 34"), addon.Required, "cni stays on v1.1.0"},
		"kube-proxy never leads": {
			catalog("kube-proxy", "v1.30.0", "v1.30.0 30-33", "v1.33.0 33-35 33", "v1.34.0 33-35 34"), addon.Required,
			"kube-proxy v1.30.0 → v1.33.0 before the control plane → v1.34.0 after the pools",
		},
	} {
		installed := []addon.Addon{c.installed}
		got := addon.Changes(installed, addon.Plan(installed, "1.33", "1.34", c.policy))[0].String()
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARollbackTakesAnAddonBackThroughEachMinor(t *testing.T) {
	installed := []addon.Addon{
		catalog("cni", "v1.3.0", "v1.1.0 32-34", "v1.2.0 32-34", "v1.3.0 33-35"),
		catalog("csi", "v2.1.0", "v2.0.0 32-34", "v2.1.0 34-35"),
		catalog("dns", "v1.2.0", "v1.1.0 32-34", "v1.2.0 33-35"),
		catalog("lb", "v3.1.0", "v3.0.0 32-33", "v3.1.0 33-35"),
	}
	made := []addon.Update{
		{Name: "cni", From: "v1.1.0", To: "v1.2.0"}, {Name: "cni", From: "v1.2.0", To: "v1.3.0"}, {Name: "lb", From: "v3.0.0"},
	}
	got := fmt.Sprint(addon.Changes(installed, addon.PlanRollback(installed, made, "1.34", "1.33")))
	const want = "[cni v1.3.0 → v1.2.0 → v1.1.0 after the pools csi v2.1.0 → v2.0.0 after the pools dns stays on v1.2.0 " +
		"lb v3.1.0 → v3.0.0 after the control plane]"
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBuildsAreComparedAsNumbers(t *testing.T) {
	if addon.Version("v1.11.4-eksbuild.24").Compare("v1.11.4-eksbuild.9") <= 0 {
		t.Error("build 24 does not come after build 9")
	}
}
