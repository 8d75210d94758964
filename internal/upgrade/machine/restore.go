package machine

import (
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// restore writes the saved bounds and leaves the size alone.
func (s *Step) restore() Action {
	r := s.Record
	if !s.Can.SetDesired {
		r.SizeToRestore = 0
	}
	write := restoreWrite(s.Pool, s.Can, r.Saved, r.SizeToRestore)
	switch {
	case s.Bounds == write.Bounds && r.SizeToRestore == 0 && s.Pool.State != model.StateBusy:
		return s.Close()
	case s.Locked():
		return WaitForCloud()
	}
	return s.Write("restore the bounds", write)
}

// restoreWrite keeps the maximum at the size where the saved one would cut into
// it. A size below atLeast is raised to that.
func restoreWrite(pool model.Pool, can clouds.Capabilities, saved model.SavedBounds, atLeast int) model.Write {
	write := model.Write{Kind: model.WriteSize, Bounds: saved}
	size := pool.Desired.Or(0)
	if size < saved.Min && BoundsMoveSize(can) {
		atLeast = max(atLeast, saved.Min)
	}
	if atLeast > size {
		size = WritableSize(pool, can, atLeast)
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

// BoundsMoveSize reports whether new bounds take the desired size along.
func BoundsMoveSize(can clouds.Capabilities) bool { return can.SetDesired && !can.SizeIsSeparate }

const secondRead = "a second read of the bounds"

// Close polls a second time first, since one stale read can show the pool with
// the bounds that it had before the freeze.
func (s *Step) Close() Action {
	if s.state.wait.what != secondRead {
		return Action{Waiting: secondRead, Pace: AtOnce}
	}
	s.Record.Close()
	return Action{}
}
