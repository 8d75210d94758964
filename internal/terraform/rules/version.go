package rules

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// downgrade is a configured version that is older than the one that runs.
type downgrade struct {
	tfmodel.PinnedVersion
	live model.Version
	of   string
}

// downgrades lists the pool's and its control plane's. Where one literal feeds
// both, the pool's stands for the two.
func (s *subject) downgrades() []downgrade {
	found := s.allDowngrades()
	if len(found) == 2 && found[0].Origin == found[1].Origin {
		return found[:1]
	}
	return found
}

func (s *subject) allDowngrades() []downgrade {
	d := s.d
	var found []downgrade
	older := d.Version.Compare(s.now.Version) < 0
	if d.Behaviour.IgnoresPatch {
		older = d.Version.MinorsBehind(s.now.Version) > 0
	}
	if older && d.Version.Valid() && !d.VersionAt.Ignored {
		pinned := tfmodel.PinnedVersion{Setting: d.VersionAt, Version: d.Version, Address: d.ResourceAddress}
		found = append(found, downgrade{pinned, s.now.Version, "the pool"})
	}
	plane := d.ControlPlane
	if plane == nil || s.pool == nil {
		return found
	}
	live := s.pool.Cluster.Version
	if d.Behaviour.MatchedBy != tfmodel.ByCloud {
		// No node is newer than its control plane.
		live = cmp.Or(live, s.pool.Version)
	}
	behind := plane.Version.MinorsBehind(live) > 0
	if d.Behaviour.DowngradeReplacesCluster && len(plane.Version.Parts()) >= 3 && live.Valid() {
		// The nodes' version lacks the vendor's build number.
		behind = model.Version(plane.Version.Short()).Compare(model.Version(live.Short())) < 0
	}
	if behind {
		found = append(found, downgrade{*plane, live, "the control plane"})
	}
	return found
}

// wanted names the live version as precisely as the configuration did, and
// keeps a flavour such as _openshift.
func (d downgrade) wanted() string { return strconv.Quote(d.spelling()) }

func (d downgrade) spelling() string {
	version := string(d.live)
	switch parts := d.live.Parts(); len(d.Version.Parts()) {
	case 2:
		flavour := strings.TrimLeft(string(d.Version), "vV0123456789.")
		version = fmt.Sprintf("%d.%d%s", parts[0], parts[1], flavour)
	case 3:
		version = d.live.Short()
	}
	return version
}

func (s *subject) versionBehind() {
	for _, old := range s.downgrades() {
		f := model.Finding{Rule: VersionBehind, Severity: model.SeverityWarning, Fix: s.assign(old.Setting, old.wanted())}
		effect := "asks for a downgrade"
		if s.d.Behaviour.DowngradeReplacesCluster {
			f.Severity, f.Shrinks, effect = model.SeverityError, true, "replaces the whole cluster, with this pool and every other"
			f.Fix = "# name the version that the cluster runs, as the cloud spells it:\n" + s.assign(old.Setting, old.wanted())
		}
		f.Message = fmt.Sprintf("%s names %s but %s runs %s, so the next apply %s", old.Name, old.Version, old.of, old.live, effect)
		s.add(old.Setting, f)
	}
}

func (s *subject) workersAllAtOnce() {
	if at := s.d.AllAtOnce; at.Set {
		s.add(at, model.Finding{
			Rule: WorkersAllAtOnce, Severity: model.SeverityWarning, Fix: s.assign(at, true),
			Message: "an apply that updates the workers replaces all of them, in every pool, without waiting for any to come back",
		})
	}
}
