package rules

import (
	"fmt"
	"strconv"

	"github.com/poolguard/poolguard/internal/model"
)

func (s *subject) behind() bool {
	d, live := s.d, s.now.Version
	if d.VersionAt.Ignored || !d.Version.Valid() || !live.Valid() {
		return false
	}
	if d.Behaviour.IgnoresPatch {
		return d.Version.MinorsBehind(live) > 0
	}
	return d.Version.Compare(live) < 0
}

// versionLine names the live version as precisely as the configuration did.
func (s *subject) versionLine() string {
	version := string(s.now.Version)
	if parts := s.now.Version.Parts(); len(s.d.Version.Parts()) == 2 {
		version = fmt.Sprintf("%d.%d", parts[0], parts[1]) + s.versionSuffix()
	} else if len(s.d.Version.Parts()) == 3 {
		version = s.now.Version.Short()
	}
	return s.assign(s.d.VersionAt, strconv.Quote(version))
}

// versionSuffix keeps a flavour such as _openshift.
func (s *subject) versionSuffix() string {
	if text := string(s.d.Version); text[0] != 'v' && len(text) > len(s.d.Version.Short()) {
		return text[len(s.d.Version.Short()):]
	}
	return ""
}

func (s *subject) versionBehind() {
	if !s.behind() {
		return
	}
	s.add(s.d.VersionAt, model.Finding{
		Rule: VersionBehind, Severity: model.SeverityWarning, Fix: s.versionLine(),
		Message: fmt.Sprintf("%s names %s but %s runs, so the next apply asks for a downgrade", s.d.VersionAt.Name, s.d.Version, s.now.Version),
	})
}

func (s *subject) workersAllAtOnce() {
	if at := s.d.AllAtOnce; at.Set {
		s.add(at, model.Finding{
			Rule: WorkersAllAtOnce, Severity: model.SeverityWarning, Fix: s.assign(at, true),
			Message: "an apply that updates the workers replaces all of them, in every pool, without waiting for any to come back",
		})
	}
}
