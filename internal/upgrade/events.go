package upgrade

import (
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// EventKind sorts events.
type EventKind string

// The kinds of event. All but EventStatus are worth a line of their own.
const (
	EventPhase    EventKind = "phase"
	EventWrite    EventKind = "write"
	EventProgress EventKind = "progress"
	EventNotice   EventKind = "notice"
	EventStalled  EventKind = "stalled"
	EventPending  EventKind = "pending"
	EventPaused   EventKind = "paused"
	EventResumed  EventKind = "resumed"
	EventStatus   EventKind = "status"
)

// Event is something that happened in a run.
type Event struct {
	At      time.Time `json:"at"`
	Kind    EventKind `json:"event"`
	Message string    `json:"message"`
	Status
}

// Status is how a run stands.
type Status struct {
	Ref     string      `json:"ref"`
	Phase   model.Phase `json:"phase,omitempty"`
	Hold    model.Count `json:"hold"`
	Desired model.Count `json:"desired"`
	Min     model.Count `json:"min"`
	Max     model.Count `json:"max"`
	Live    model.Count `json:"live"`
	Ready   model.Count `json:"ready"`
	// FirstDesired stands in for the hold where we only watch.
	FirstDesired model.Count `json:"firstDesired,omitzero"`
	// Done of Total nodes are on the target.
	Done     int             `json:"done"`
	Total    int             `json:"total"`
	Blockers []model.Blocker `json:"blockers,omitempty"`

	Nodes   []NodeProgress     `json:"-"`
	Pending []model.PendingPod `json:"-"`
	Waiting string             `json:"-"`
	Paused  string             `json:"-"`
	// CanGrow means that the pool is pinned and the cloud would lift the pin now.
	CanGrow bool `json:"-"`
}

// Observer is told of a run as it goes, on the run's goroutine.
type Observer func(Event)

// teller turns changes of status into events.
type teller struct {
	observer Observer
	status   Status
	// said is the last message of each kind, so that none is repeated.
	said map[EventKind]string
}

func newTeller(observer Observer, ref string) *teller {
	return &teller{observer: observer, status: Status{Ref: ref}, said: map[EventKind]string{}}
}

func (t *teller) tell(kind EventKind, message string) {
	if t.observer != nil {
		t.observer(Event{At: time.Now().UTC(), Kind: kind, Message: message, Status: t.status})
	}
}

// tellChange tells a message unless it is empty or the last of its kind.
func (t *teller) tellChange(kind EventKind, message string) {
	if t.said[kind] != message && message != "" {
		t.tell(kind, message)
	}
	t.said[kind] = message
}

func (t *teller) phase(phase model.Phase, message string) {
	t.status.Phase = phase
	t.tellChange(EventPhase, message)
}

// paused tells of an outage once, and of its end when err is nil.
func (t *teller) paused(what string, err error) {
	was := t.status.Paused
	if t.status.Paused = ""; err != nil {
		t.status.Paused = what + ": " + err.Error()
	}
	switch {
	case was == "" && err != nil:
		t.tell(EventPaused, t.status.Paused)
	case was != "" && err == nil:
		t.tell(EventResumed, "answering again")
	}
}

func (t *teller) sizes(pool model.Pool) {
	s := &t.status
	s.Desired, s.Min, s.Max, s.Live, s.Ready = pool.Desired, pool.Min, pool.Max, pool.Live, pool.Ready
}
