package machine

import (
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

// trackSize keeps the lowest sizes, and reports a change that is not ours.
func (s *Step) trackSize() {
	r := s.Record
	// Once the minimum is back, the autoscaler is free to shrink the pool.
	if r.Phase != model.PhaseRestore || (s.Bounds.Set && s.Bounds.Min >= r.Hold) {
		r.LowestDesired, r.LowestLive = r.LowestDesired.Lower(s.Pool.Desired), r.LowestLive.Lower(s.Pool.Live)
	}
	if s.Desired >= r.SizeToRestore {
		r.SizeToRestore = 0 // only now, so that an abort still adds the nodes
	}
	s.reportResize()
	frozen := r.Phase != model.PhaseFreeze && r.Phase != model.PhaseRestore
	if frozen && s.belowHold() && !s.Can.Headroom() {
		s.Note("the pool has %d nodes, below the hold of %d, and they cannot be added again: %s", s.Desired, r.Hold, s.Can.NoDesired)
		r.SizeToRestore = 0
	}
}

func (s *Step) reportResize() {
	r := s.Record
	before, known := s.state.lastDesired.Get()
	s.state.lastDesired = s.Pool.Desired
	ours := r.PendingWrite != nil || r.Replacing != nil || r.Phase == model.PhaseRestore
	if !known || before == s.Desired || ours {
		return
	}
	switch {
	case r.Sized && s.Desired < r.Hold:
		s.Note("the size fell from %d to %d, below the hold of %d, and not by a write of ours", before, s.Desired, r.Hold)
	case s.Pool.State == model.StateUpgrading: // its surge nodes come and go
	case r.Phase == model.PhaseWatch && s.Desired == r.Hold && before > r.Hold:
		s.notice("the size is back at the hold of %d", r.Hold)
	default:
		s.notice("the size went from %d to %d", before, s.Desired)
	}
}

func (s *Step) sentByUs(bounds model.Bounds) bool {
	return slices.Contains(s.Record.SentBounds, bounds)
}

// trackBounds makes a bound that someone else changed the one to restore.
func (s *Step) trackBounds() {
	r := s.Record
	before, now := r.Seen, s.Bounds
	if now == before {
		return
	}
	if s.sentByUs(now) {
		r.Seen = now
		return
	}
	hasRolled := !r.RollAsked.IsZero() || (r.Target.Rollback && r.Origin != nil && !r.Origin.Finished && s.sentByUs(before))
	raisedByRoll := s.Can.RollMovesBounds && hasRolled && now.Min == before.Min && now.Max > before.Max
	if raisedByRoll {
		return
	}
	saved := adopt(r.Saved, before, now, s.Pool.ZoneCount())
	if saved != r.Saved || r.Phase != model.PhaseFreeze {
		s.Note("someone else changed the bounds from %s to %s; the bounds to restore are now %s", before, now, saved)
	}
	r.Seen, r.Saved = now, saved
}

// adopt returns saved with each part that changed between before and now.
func adopt(saved, before, now model.Bounds, zones int) model.Bounds {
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
