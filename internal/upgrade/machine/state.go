package machine

import (
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// State is a record, and what one process remembers between two steps.
type State struct {
	Record record.Record

	wait        wait
	writes      writeTracker
	drain       drainTracker
	lastDesired model.Count
	// HasYielded means that the operation has ended one step of a cluster's run, whose sequence decides on the next.
	HasYielded bool
}

// Stopped reports whether there is nothing more for a process to do.
func (s *State) Stopped() bool {
	phase := s.Record.Phase
	return phase == model.PhaseClosed || phase == model.PhaseFailed || phase == model.PhaseFrozen
}

// Fail stops the run with the pool still frozen. A run that has sent nothing is closed.
func (s *State) Fail(reason string) {
	r := &s.Record
	sentNothing := r.Phase == model.PhaseFreeze && len(r.SentBounds) == 0 && r.Type == model.SubjectPool
	r.Failure = reason
	r.FailedIn = r.Phase
	r.Phase = model.PhaseFailed
	if sentNothing {
		s.closeUnchanged()
	}
}

func (s *State) closeUnchanged() {
	s.Record.Phase = model.PhaseClosed
	s.Record.FailedIn = ""
	s.Record.Outcome = record.Unchanged
}

// MissedPoll pauses every timeout until the next poll that is answered.
func (s *State) MissedPoll() {
	s.pauseWait()
	s.writes.lastPoll = time.Time{}
}

func (s *State) pauseWait() {
	switch s.wait.what {
	case newBounds: // the autoscaler reads its bounds whether or not we can
	case secondRead: // the two reads must follow each other
		s.wait = wait{}
	default:
		s.wait.isPaused = true
	}
}

// IsOver reports whether the operation has no more steps. The pools of a cluster's run have operations of their own.
func (s *State) IsOver() bool {
	return s.Stopped() || s.HasYielded || s.Record.Phase == model.PhasePools
}
