package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// subjectsOf returns the declarations that are matched to a live pool.
func subjectsOf(declared []tfmodel.Declared, fleet Fleet, id model.PoolID) []*subject {
	var subjects []*subject
	matches := matchAll(declared, fleet.Pools)
	shared := fixedSizes(declared, matches)
	for i, found := range matches {
		if found.pool != nil && found.pool.ID == id && declared[i].Fate != tfmodel.FateDestroyed {
			s := newSubject(&declared[i], found, false)
			s.fixedSize = shared[ignoreKey(s.d)]
			subjects = append(subjects, s)
		}
	}
	return subjects
}

// Advice lists the changes, each with its file and line, after which an apply
// leaves the pool's version, size and bounds as they are now.
func Advice(declared []tfmodel.Declared, fleet Fleet, id model.PoolID) []string {
	return adviceOf(subjectsOf(declared, fleet, id), (*subject).keepLines)
}

// Reupgrades lists the changes without which an apply would upgrade a pool, or its control plane, that has been rolled back.
func Reupgrades(declared []tfmodel.Declared, fleet Fleet, id model.PoolID) []string {
	return adviceOf(subjectsOf(declared, fleet, id), (*subject).reupgradeLines)
}

func (s *subject) reupgradeLines() (lines []line) {
	d := s.d
	if s.now.Version.Behind(d.Version) && !d.VersionAt.Ignored {
		pinned := downgrade{PinnedVersion: tfmodel.PinnedVersion{Version: d.Version}, live: s.now.Version}
		lines = append(lines, s.assignment(d.VersionAt, pinned.wanted()))
	}
	if plane := d.ControlPlane; plane != nil && s.pool.Cluster.Version.Behind(plane.Version) {
		lines = append(lines, s.assignment(plane.Setting, downgrade{PinnedVersion: *plane, live: s.pool.Cluster.Version}.wanted()))
	}
	return lines
}

func adviceOf(subjects []*subject, linesOf func(*subject) []line) []string {
	var advice []string
	for _, s := range subjects {
		for _, l := range linesOf(s) {
			place := cmp.Or(l.Place, s.d.Place).String()
			// The line starts with its place, so its comment need not repeat it.
			text := place + ": " + strings.Join(strings.Fields(strings.Replace(l.text, "at "+place+", ", "", 1)), " ")
			if s.assumed {
				text += "  (if that is this pool: only the name agrees)"
			}
			advice = append(advice, text)
		}
	}
	return advice
}

func (s *subject) keepLines() []line {
	d := s.d
	var lines []line
	for _, old := range s.downgrades() {
		lines = append(lines, s.assignment(old.Setting, old.wanted()))
	}
	if size, known := s.now.Size.Get(); s.tracksCount() && s.autoscaled() {
		lines = append(lines, s.ignoreLine(d.Count.Setting))
	} else if s.tracksCount() && known && s.sizeAfter() != s.now.Size {
		lines = append(lines, s.assignment(d.Count.Setting, s.share(size, d.Count)))
	}
	if d.Initial.Tracked() {
		lines = append(lines, s.ignoreLine(d.Initial.Setting))
	}
	// A freeze's bounds are not ones to keep.
	if !s.frozen && !d.Behaviour.BoundsElsewhere && (s.sendsBounds() || (s.now.Autoscaling == model.On && s.switchesOff())) {
		lines = append(lines, s.boundLines()...)
	}
	return lines
}

func (s *subject) ignoreLine(at tfmodel.Setting) line {
	if s.d.Vendor != "" && s.d.Behaviour.CountOptional && at.Name == s.d.Count.Name {
		return s.assignment(at, "null")
	}
	text := "lifecycle { ignore_changes = [" + at.Path + "] }"
	if s.d.HasLifecycle {
		text = "add " + at.Path + " to ignore_changes"
	}
	if s.d.Vendor != "" {
		text += "  # in the source of " + s.d.Vendor
	}
	if s.fixedSize != "" && at.Name == s.d.Count.Name {
		text += "  # once " + s.fixedSize + ", whose size is fixed, has a resource of its own"
	}
	return line{s.d.Place, text}
}

// ResizeWarning says why resizing the pool by hand would make the next apply
// replace it, or nothing.
func ResizeWarning(declared []tfmodel.Declared, fleet Fleet, id model.PoolID) string {
	for _, s := range subjectsOf(declared, fleet, id) {
		if initial := s.d.Initial; initial.Tracked() {
			victim := "the pool"
			if s.d.Behaviour.InCluster {
				victim = "the whole cluster"
			}
			return fmt.Sprintf("%s sets %s, which a resize changes; the next apply would then replace %s. Add %s to ignore_changes first.",
				initial.Place, initial.Name, victim, initial.Path)
		}
	}
	return ""
}
