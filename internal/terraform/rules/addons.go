package rules

import (
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// LiveAddons are the managed add-ons of one cluster.
type LiveAddons struct {
	Ref     string
	Cloud   model.Cloud
	Cluster model.Cluster
	Addons  []addon.Addon
}

// JudgeAddons warns of each pinned version that is older than the one that runs.
func JudgeAddons(pinned []tfmodel.PinnedAddon, clusters []LiveAddons) (findings []model.Finding) {
	for _, pin := range pinned {
		for _, live := range clusters {
			isOther := live.Cloud != pin.Cluster.Cloud || live.Cluster.Name != pin.Cluster.Name ||
				inOtherPlace(pin.Cluster.Region, pin.Cluster.Project, &model.Pool{Cluster: live.Cluster})
			i := slices.IndexFunc(live.Addons, func(one addon.Addon) bool { return one.Name == pin.AddonName })
			if !isOther && i >= 0 && pin.Version.Compare(live.Addons[i].Version) < 0 {
				findings = append(findings, addonBehind(pin, live.Ref, live.Addons[i].Version))
			}
		}
	}
	return findings
}

func addonBehind(pin tfmodel.PinnedAddon, cluster string, live addon.Version) model.Finding {
	finding := model.Finding{
		Rule: VersionBehind, Severity: model.SeverityWarning, Address: pin.Address, Root: pin.Root, Environment: pin.Environment,
		Place: pin.Place, SourceLine: pin.SourceLine, Fix: fmt.Sprintf("%s = %q", pin.Name, live),
		Message: fmt.Sprintf("%s names %s but add-on %s of %s runs %s, so the next apply downgrades it",
			pin.Name, pin.Version, pin.AddonName, cluster, live),
	}
	if pin.Entry != nil {
		finding.Place, finding.SourceLine = pin.Origin, pin.Entry.SourceLine
		finding.Fix = fmt.Sprintf("%s = %q", pin.Entry.Key, live)
	}
	for _, silence := range pin.Silences {
		if silence.Rule == VersionBehind {
			finding.Silenced = silence.Reason
		}
	}
	return finding
}
