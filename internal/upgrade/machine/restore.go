package machine

import (
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// WhyRestore is the Action.Why of the write that ends a freeze.
const WhyRestore = "restore the bounds"

// restore writes the saved bounds and leaves the size alone.
func (s *step) restore() Action {
	r := s.record
	if !s.can.SetDesired {
		r.SizeToRestore = 0
	}
	write := RestoreWrite(s.pool, s.can, r.Saved, r.SizeToRestore)
	switch {
	case s.bounds == write.Bounds && r.SizeToRestore == 0 && s.pool.State != model.StateBusy:
		return s.close()
	case s.locked():
		return waitForCloud()
	}
	return s.write(WhyRestore, write)
}

// RestoreWrite keeps the maximum at the size where the saved one would cut into
// it. A size below atLeast is raised to that.
func RestoreWrite(pool model.Pool, can clouds.Capabilities, saved model.SavedBounds, atLeast int) model.Write {
	write := model.Write{Kind: model.WriteSize, Bounds: saved}
	size := pool.Desired.Or(0)
	if size < saved.Min && boundsMoveSize(can) {
		atLeast = max(atLeast, saved.Min)
	}
	if atLeast > size {
		size = writableSize(pool, can, atLeast)
		write.Desired = model.Known(size)
	}
	if !saved.Set || size <= saved.Max {
		return write
	}
	write.Bounds.Max = size
	if saved.PerZone {
		write.Bounds.Max = evenSize(pool, size)
	}
	return write
}

// boundsMoveSize reports whether new bounds take the desired size along. Where
// the size is per zone it is a request of its own, and may lie outside them.
func boundsMoveSize(can clouds.Capabilities) bool { return can.SetDesired && !can.SizePerZone }

const secondRead = "a second read of the bounds"

// close polls a second time first, since one stale read can show the pool with
// the bounds that it had before the freeze.
func (s *step) close() Action {
	if s.state.wait.what != secondRead {
		return Action{Waiting: secondRead, Pace: AtOnce}
	}
	r := s.record
	r.Phase = model.PhaseClosed
	switch {
	case r.Kind == record.KindFreeze:
		r.Outcome = record.Thawed
	case r.Aborting:
		r.Outcome = record.Aborted
	default:
		r.Outcome = record.Upgraded
	}
	return Action{}
}
