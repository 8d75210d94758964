package machine

import (
	"fmt"
	"time"
)

// AnswerKind is what the cloud's reply says of a write. Only NotSent proves that it had no effect.
type AnswerKind string

// The kinds of answer.
const (
	Accepted AnswerKind = "accepted"
	Unknown  AnswerKind = "unknown"  // no reply, a 5xx, or a reply that is not the API's
	NotSent  AnswerKind = "not-sent" // the driver held the write back
	Retry    AnswerKind = "retry"    // busy, a conflict, throttled, or logged out
	Refused  AnswerKind = "refused"
)

// Answer is what became of a write.
type Answer struct {
	Kind    AnswerKind
	Message string
	// Final means that a refusal does not depend on the pool's state, so a second attempt is pointless.
	Final      bool
	RetryAfter time.Duration
}

// Answered records the answer to the write that the last step asked for, at the
// time given. It returns a notice if the operator should be told.
func (s *State) Answered(answer Answer, at time.Time) (notice string) {
	r, tracker := &s.Record, &s.writes
	if answer.Kind == NotSent {
		if tracker.newBounds {
			r.SentBounds = r.SentBounds[:len(r.SentBounds)-1]
		}
		r.PendingWrite = nil
		return ""
	}
	tracker.answer, tracker.answeredAt = answer, at
	tracker.attempts++
	if answer.Kind == Accepted {
		r.PendingWrite = new(*r.PendingWrite)
		r.PendingWrite.Accepted = true
		return ""
	}
	notice = fmt.Sprintf("the request to %s ended in an error (%s); checking whether it took effect", tracker.why, answer.Message)
	if answer.RetryAfter > 0 {
		notice += fmt.Sprintf("; the cloud asks for a pause of %s", answer.RetryAfter.Round(time.Second))
	}
	return notice
}
