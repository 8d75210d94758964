package rules

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// downgrade is a configured version that is older than the one that runs.
type downgrade struct {
	model.PinnedVersion
	live model.Version
	of   string
}

// downgrades lists the pool's and its control plane's. Where one literal feeds
// both, the pool's stands for the two.
func (s *subject) downgrades() []downgrade {
	d := s.d
	var found []downgrade
	older := d.Version.Compare(s.now.Version) < 0
	if d.Behaviour.IgnoresPatch {
		older = d.Version.MinorsBehind(s.now.Version) > 0
	}
	if older && d.Version.Valid() && !d.VersionAt.Ignored {
		found = append(found, downgrade{model.PinnedVersion{Setting: d.VersionAt, Version: d.Version}, s.now.Version, "the pool"})
	}
	plane := d.ControlPlane
	if plane == nil || s.pool == nil || (len(found) > 0 && plane.Origin == d.VersionAt.Origin) {
		return found
	}
	if live := s.pool.Cluster.Version; plane.Version.MinorsBehind(live) > 0 {
		found = append(found, downgrade{*plane, live, "the control plane"})
	}
	return found
}

// wanted names the live version as precisely as the configuration did, and
// keeps a flavour such as _openshift.
func (d downgrade) wanted() string {
	version := string(d.live)
	switch parts := d.live.Parts(); len(d.Version.Parts()) {
	case 2:
		flavour, _ := strings.CutPrefix(strings.TrimLeft(string(d.Version), "vV"), d.Version.Short())
		version = fmt.Sprintf("%d.%d%s", parts[0], parts[1], flavour)
	case 3:
		version = d.live.Short()
	}
	return strconv.Quote(version)
}

func (s *subject) versionBehind() {
	for _, old := range s.downgrades() {
		s.add(old.Setting, model.Finding{
			Rule: VersionBehind, Severity: model.SeverityWarning, Fix: s.assign(old.Setting, old.wanted()),
			Message: fmt.Sprintf("%s names %s but %s runs %s, so the next apply asks for a downgrade", old.Name, old.Version, old.of, old.live),
		})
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
