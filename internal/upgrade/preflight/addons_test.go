package preflight_test

import (
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

func TestSelfManagedAddonsAreJudgedByTheirMakersRules(t *testing.T) {
	for _, c := range []struct {
		name            string
		version, target model.Version
		want            model.CheckStatus
	}{
		{addon.KubeProxy, "1.31.4", "1.34", model.CheckPassed},
		{addon.KubeProxy, "1.30.9", "1.34", model.CheckFailed},
		{addon.KubeProxy, "", "1.34", model.CheckNotChecked},
		{addon.ClusterAutoscaler, "1.33.0", "1.34", model.CheckWarning},
		{addon.ClusterAutoscaler, "1.34.1", "1.34.2", model.CheckPassed},
		{addon.Karpenter, "1.5.3", "1.34", model.CheckFailed},
		{addon.Karpenter, "1.10.0", "1.35", model.CheckPassed},
		{addon.Karpenter, "1.14.1", "1.37", model.CheckNotChecked},
	} {
		found := []addon.SelfManaged{{Name: c.name, Version: c.version, IsForAWS: true}}
		check := preflight.Addons{}.SelfManaged(found, nil, c.target)[0]
		if check.Status != c.want {
			t.Errorf("%s %s on %s is %s, want %s: %s", c.name, c.version, c.target, check.Status, c.want, check.Message)
		}
	}
}

func TestAManagedAddonIsNotJudgedTwice(t *testing.T) {
	addons := preflight.Addons{Installed: []addon.Addon{{Name: addon.KubeProxy}}}
	if checks := addons.SelfManaged([]addon.SelfManaged{{Name: addon.KubeProxy, Version: "1.20.0"}}, nil, "1.34"); checks != nil {
		t.Errorf("got %v", checks)
	}
}

func TestAnAddonThatCannotBeMovedFailsItsCheck(t *testing.T) {
	istio := addon.Addon{Name: "istio", Version: "1.22", Releases: []addon.Release{{Version: "1.22", Oldest: "1.30", Newest: "1.33"}}}
	check := preflight.Addons{Installed: []addon.Addon{istio}}.Checks("1.34.1_1530")[0]
	if check.Status != model.CheckFailed || !strings.Contains(check.Message, "1.34 does not support istio 1.22") {
		t.Errorf("got %+v", check)
	}
}
