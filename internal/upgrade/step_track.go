package upgrade

import (
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

// trackSize keeps the lowest sizes, and tells of a change that is not ours.
func (s *stepper) trackSize() {
	pool := s.pool()
	if s.Phase != model.PhaseRestore || s.Intent == nil {
		s.LowestDesired, s.LowestLive = lower(s.LowestDesired, pool.Desired), lower(s.LowestLive, pool.Live)
	}
	if s.desired >= s.Owed {
		s.Owed = 0 // only now, so that an abort still puts the nodes back
	}
	before, known := s.lastDesired.Get()
	s.lastDesired = pool.Desired
	ours := s.Intent != nil || s.Replacing != nil || s.Phase == model.PhaseRestore
	switch {
	case !known || before == s.desired || ours:
	case s.Sized && s.desired < s.Hold:
		s.note("the size fell from %d to %d, below the hold of %d, and not by a write of ours", before, s.desired, s.Hold)
	case pool.State == model.StateUpgrading: // its spare nodes come and go
	case s.Phase == model.PhaseWatch && s.desired == s.Hold && before > s.Hold:
		s.notice("the size is back at the hold of %d", s.Hold)
	default:
		s.notice("the size went from %d to %d", before, s.desired)
	}
}

func lower(a, b model.Count) model.Count {
	if !a.IsKnown() || b.Below(a) {
		return b
	}
	return a
}

func (s *stepper) sentByUs(bounds model.Bounds) bool { return slices.Contains(s.Ours, bounds) }

// trackBounds makes a bound that someone else changed the one to give back.
func (s *stepper) trackBounds() {
	before, now := s.Seen, s.bounds
	raisedByRoll := s.can.RollMovesBounds && !s.RollAsked.IsZero() && now.Min == before.Min && now.Max > before.Max
	switch {
	case now == before:
	case s.sentByUs(now):
		s.Seen = now
	case !raisedByRoll:
		s.Seen = now
		saved := adopted(s.Saved, before, now, s.pool().ZoneCount())
		if saved != s.Saved || s.Phase != model.PhaseFreeze {
			s.note("someone else changed the bounds from %s to %s; the restore will give back %s", before, now, saved)
		}
		s.Saved = saved
	}
}

// adopted returns saved with each part that changed between before and now.
func adopted(saved, before, now model.Bounds, zones int) model.Bounds {
	if !saved.Set || !before.Set || !now.Set {
		return now
	}
	if now.Min != before.Min {
		saved.Min = now.Min
	}
	if now.Max != before.Max {
		saved.Max = now.Max
	}
	if now.Policy != before.Policy {
		saved.Policy = now.Policy
	}
	if now.PerZone != before.PerZone {
		saved.PerZone = now.PerZone
	}
	if saved.Min > saved.Max || (saved.PerZone && (saved.Min%zones != 0 || saved.Max%zones != 0)) {
		return now // the two do not make a setting that the cloud could take
	}
	return saved
}
