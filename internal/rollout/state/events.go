package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// Kind is what an event says.
type Kind string

// The kinds of event.
const (
	ApprovalAsked Kind = "approval-asked"
	Approved      Kind = "approved"
	Baseline      Kind = "baseline" // what was unhealthy in a cluster before the stage
	Pinned        Kind = "pinned"   // what the first pool of its kind got
	Failed        Kind = "failed"
	Retried       Kind = "retried"
	Skipped       Kind = "skipped"
	Unskipped     Kind = "unskipped"
	Joined        Kind = "joined"         // a pool or a cluster became a member after the start
	Reopened      Kind = "reopened"       // a stage that had passed is taken up again
	MaximumRaised Kind = "maximum-raised" // a pool's original maximum was too low to restore
	SoakBegan     Kind = "soak-began"
	SoakReset     Kind = "soak-reset" // a run came after the soak's start, so the soak begins again
	Paused        Kind = "paused"
	Resumed       Kind = "resumed" // one for each stage, so that it is trusted as an approval is
	Passed        Kind = "passed"  // the stage is over, with its soak
)

// Event is one line of a rollout's log.
type Event struct {
	ID string `json:"id"`
	// Seq orders events without trusting anyone's clock.
	Seq      int       `json:"seq"`
	At       time.Time `json:"at"`
	Operator string    `json:"operator"`
	Kind     Kind      `json:"kind"`
	Stage    string    `json:"stage,omitempty"`
	Ref      string    `json:"ref,omitempty"`
	Message  string    `json:"message,omitempty"`

	// Left says how a failed run left its pool.
	Left string `json:"left,omitempty"`
	// OfSoak means that a failure is that of the soak.
	OfSoak bool `json:"ofSoak,omitempty"`
	// Clears names the failures and the aborts that a retry answers, or the pauses that a resume ends.
	Clears []string `json:"clears,omitempty"`
	// Unhealthy is a baseline's content, and Missing how many pods each of those lacked, where that was more than one.
	Unhealthy []string       `json:"unhealthy,omitempty"`
	Missing   map[string]int `json:"missing,omitempty"`
	// Member is what joined, and Maximum what a maximum stays raised at.
	Member  *Cluster `json:"member,omitempty"`
	Maximum int      `json:"maximum,omitempty"`
	// Got is what a pool of this Cloud and ImageType was given. An image comes with its minor version.
	Got       model.Target `json:"got,omitzero"`
	Cloud     model.Cloud  `json:"cloud,omitempty"`
	ImageType string       `json:"imageType,omitempty"`
}

func byOrder(a, b Event) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), strings.Compare(a.ID, b.ID)) }

// With returns the state with more events.
func (s *State) With(operator string, at time.Time, events ...Event) *State {
	next, seq := *s, 0
	for _, event := range s.Events {
		seq = max(seq, event.Seq)
	}
	next.Events = slices.Clone(s.Events)
	for i, event := range events {
		event.Seq = seq + i + 1
		event.At = at.UTC()
		event.Operator = operator
		sum := sha256.Sum256(fmt.Append(nil, event.Seq, event.At, operator, event.Kind, event.Ref))
		event.ID = hex.EncodeToString(sum[:6])
		next.Events = append(next.Events, event)
	}
	return next.withJoined()
}

// Covers reports whether ref is outer, or a pool of that cluster.
func Covers(outer, ref string) bool { return ref == outer || strings.HasPrefix(ref, outer+"/") }

// All returns the events of one kind, oldest first.
func (s *State) All(kind Kind) []Event {
	var found []Event
	for _, event := range s.Events {
		if event.Kind == kind {
			found = append(found, event)
		}
	}
	return found
}

// Find returns the first event of a kind for a stage and a ref, which is empty for the stage as a whole.
func (s *State) Find(kind Kind, stage, ref string) (Event, bool) {
	i := slices.IndexFunc(s.Events, func(e Event) bool { return e.Kind == kind && e.Stage == stage && e.Ref == ref })
	if i < 0 {
		return Event{}, false
	}
	return s.Events[i], true
}

// Has is Find for a stage as a whole.
func (s *State) Has(kind Kind, stage string) bool {
	_, found := s.Find(kind, stage, "")
	return found
}

// IsSkipped reports whether ref, or the cluster that it lies in, is skipped.
func (s *State) IsSkipped(ref string) bool {
	var skips []string
	for _, event := range s.Events {
		switch {
		case event.Kind == Skipped && Covers(event.Ref, ref):
			skips = append(skips, event.Ref)
		case event.Kind == Unskipped:
			skips = slices.DeleteFunc(skips, func(skip string) bool { return skip == event.Ref })
		}
	}
	return len(skips) > 0
}

// HasPassed reports whether a stage is over, and has not been taken up again.
func (s *State) HasPassed(stage string) (passed bool) {
	for _, event := range s.Events {
		if event.Stage == stage && (event.Kind == Passed || event.Kind == Reopened) {
			passed = event.Kind == Passed
		}
	}
	return passed
}

// IsCleared reports whether a retry has answered a failure or an abort.
func (s *State) IsCleared(id string) bool {
	return slices.ContainsFunc(s.Events, func(e Event) bool { return e.Kind == Retried && slices.Contains(e.Clears, id) })
}

// Failures returns those that were neither retried nor skipped.
func (s *State) Failures() []Event {
	return slices.DeleteFunc(s.All(Failed), func(failure Event) bool { return s.IsSkipped(failure.Ref) || s.IsCleared(failure.ID) })
}

// SoakStart returns when a stage's present soak began. A soak that failed has no start, and begins again.
func (s *State) SoakStart(stage string) (start time.Time, began bool) {
	for _, event := range s.Events {
		switch {
		case event.Stage != stage:
		case event.Kind == SoakBegan:
			start = event.At
		case event.Kind == SoakReset, event.Kind == Reopened, event.Kind == Failed && !s.IsSkipped(event.Ref):
			start = time.Time{}
		}
	}
	return start, !start.IsZero()
}

// Pauses returns those that no resume has ended for a stage.
func (s *State) Pauses(stage string) []Event {
	return slices.DeleteFunc(s.All(Paused), func(pause Event) bool {
		return slices.ContainsFunc(s.Events, func(e Event) bool {
			return e.Kind == Resumed && e.Stage == stage && slices.Contains(e.Clears, pause.ID)
		})
	})
}

// WithPausesOf adds the pauses and resumes of another copy, which may be nil.
func (s *State) WithPausesOf(other *State) *State {
	if other == nil || other.Round != s.Round {
		return s
	}
	return Merge(s, other.without(func(e Event) bool { return e.Kind != Paused && e.Kind != Resumed }))
}
