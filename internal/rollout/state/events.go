package state

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// Kind is what an event says.
type Kind string

// The kinds of event. A release ignores those that it does not know.
const (
	ApprovalAsked Kind = "approval-asked"
	Approved      Kind = "approved"
	Baseline      Kind = "baseline" // what was unhealthy in a cluster before the stage
	Pinned        Kind = "pinned"   // what the first pool of its kind got
	Failed        Kind = "failed"
	Retried       Kind = "retried"
	Skipped       Kind = "skipped"
	SoakBegan     Kind = "soak-began"
	SoakReset     Kind = "soak-reset" // a run came after the soak's start, so the soak begins again
	Passed        Kind = "passed"     // the stage is over, with its soak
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

	// OfSoak means that a failure is that of the soak.
	OfSoak bool `json:"ofSoak,omitempty"`
	// Clears names the failures that a retry answers.
	Clears   []string  `json:"clears,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Unhealthy is a baseline's content.
	Unhealthy []string `json:"unhealthy,omitempty"`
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
		event.ID, event.Seq, event.At, event.Operator = rand.Text()[:12], seq+i+1, at.UTC(), operator
		next.Events = append(next.Events, event)
	}
	return &next
}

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

// IsSkipped reports whether ref, or the cluster that it lies in, was skipped.
func (s *State) IsSkipped(ref string) bool {
	return slices.ContainsFunc(s.Events, func(e Event) bool {
		return e.Kind == Skipped && (e.Ref == ref || strings.HasPrefix(ref, e.Ref+"/"))
	})
}

// Failures returns those that were neither retried nor skipped.
func (s *State) Failures() []Event {
	retries := s.All(Retried)
	return slices.DeleteFunc(s.All(Failed), func(failure Event) bool {
		clearsIt := func(retry Event) bool { return slices.Contains(retry.Clears, failure.ID) }
		return s.IsSkipped(failure.Ref) || slices.ContainsFunc(retries, clearsIt)
	})
}

// SoakDeadline returns the end of a stage's present soak. A soak that failed has none, and starts over.
func (s *State) SoakDeadline(stage string) (deadline time.Time, began bool) {
	for _, event := range s.Events {
		switch {
		case event.Stage != stage:
		case event.Kind == SoakBegan:
			deadline = event.Deadline
		case event.Kind == SoakReset, event.Kind == Failed && !s.IsSkipped(event.Ref):
			deadline = time.Time{}
		}
	}
	return deadline, !deadline.IsZero()
}
