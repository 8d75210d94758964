package machine

import (
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// State is a record, and what one process remembers between two steps.
type State struct {
	Record record.Record
	// Scale is set for a scale. That saves no bounds, so its Record is never stored.
	Scale *Scale

	wait        wait
	writes      writeTracker
	lastDesired model.Count
	// emptyPolls counts the drains in a row that found no pod to evict.
	emptyPolls int
}

// Stopped reports whether there is nothing more for a process to do.
func (s *State) Stopped() bool {
	phase := s.Record.Phase
	return phase == model.PhaseClosed || phase == model.PhaseFailed || phase == model.PhaseFrozen
}

// Fail stops the run with the pool still frozen. A run that has sent nothing is closed.
func (s *State) Fail(reason string) {
	r := &s.Record
	sentNothing := r.Phase == model.PhaseFreeze && len(r.SentBounds) == 0 && r.Type != model.SubjectNodePool
	r.Failure, r.Phase, r.FailedIn = reason, model.PhaseFailed, r.Phase
	if sentNothing {
		s.closeUnchanged()
	}
}

func (s *State) closeUnchanged() {
	s.Record.Phase, s.Record.FailedIn, s.Record.Outcome = model.PhaseClosed, "", record.Unchanged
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

// Drained tells the state whether a drain found its node empty.
func (s *State) Drained(empty bool) {
	if !empty {
		s.emptyPolls = 0
		return
	}
	s.emptyPolls++
}

// Reopen takes a failed run back to where it can try again.
func Reopen(r record.Record, pool model.Pool, can clouds.Capabilities) record.Record {
	if r.Phase != model.PhaseFailed {
		return r
	}
	r.Phase, r.Failure, r.FailedIn = r.FailedIn, "", ""
	if r.Phase == model.PhaseWatch && !can.ClientReplacesNodes {
		r.Phase, r.Cancelled = model.PhaseUpgrade, false
	}
	if r.Replacing == nil {
		return r
	}
	if machine, _ := findMachine(pool, r.Replacing.Machine); machine.State == model.MachineFailed {
		r.Replacing = new(*r.Replacing)
		r.Replacing.Sent = false
	}
	return r
}
