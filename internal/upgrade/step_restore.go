package upgrade

import (
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// restore gives the saved bounds back and leaves the size alone.
func (s *stepper) restore() {
	if !s.can.SetDesired {
		s.Owed = 0
	}
	write := restoreWrite(s.pool(), s.can, s.Saved, s.Owed)
	switch {
	case s.bounds == write.Bounds && s.Owed == 0 && s.pool().State != model.StateBusy:
		s.close()
	case s.locked():
		s.waitForCloud()
	default:
		s.intend("give the bounds back", write)
	}
}

// restoreWrite keeps the maximum at the size where the saved one would cut into it.
func restoreWrite(pool model.Pool, can clouds.Capabilities, saved model.SavedBounds, owed int) model.Write {
	write := model.Write{Kind: model.WriteSize, Bounds: saved}
	size := pool.Desired.Or(0)
	if size < saved.Min && boundsMoveSize(can) {
		owed = max(owed, saved.Min)
	}
	if owed > size {
		size = writableSize(pool, can, owed)
		write.Desired = model.Known(size)
	}
	if saved.Set && size > saved.Max {
		write.Bounds.Max = size
		if saved.PerZone {
			write.Bounds.Max = max(roundUp(size, pool.ZoneCount()), pool.LargestZone()*pool.ZoneCount())
		}
	}
	return write
}

// boundsMoveSize reports whether new bounds take the desired size along. Where
// the size is per zone it is a request of its own, and may lie outside them.
func boundsMoveSize(can clouds.Capabilities) bool { return can.SetDesired && !can.SizePerZone }

// close takes a second look first, since one stale read can show the pool with
// the bounds that it had before the freeze.
func (s *stepper) close() {
	if s.wait("a second look at the bounds"); s.polls < 2 {
		s.next.Again = true
		return
	}
	s.Phase, s.next.Waiting = model.PhaseClosed, ""
	switch {
	case s.Kind == record.KindFreeze:
		s.Outcome = record.Thawed
	case s.Aborting:
		s.Outcome = record.Aborted
	default:
		s.Outcome = record.Upgraded
	}
}
