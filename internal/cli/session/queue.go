package session

import (
	"sync/atomic"

	"github.com/poolguard/poolguard/internal/model"
)

const queuedEvents = 10_000

// Queue prints events in the background, so that output which is slow, blocked or closed
// cannot hold up a run. Past its length, events are dropped.
type Queue[T any] struct {
	session *Session
	print   func(T)
	jobs    chan func()
	dropped atomic.Int64
}

// NewQueue returns a queue that must be closed.
func NewQueue[T any](s *Session, printEvent func(T)) *Queue[T] {
	q := &Queue[T]{session: s, print: printEvent, jobs: make(chan func(), queuedEvents)}
	go func() {
		for job := range q.jobs {
			job()
		}
	}()
	return q
}

// Add never blocks.
func (q *Queue[T]) Add(event T) {
	select {
	case q.jobs <- func() { q.print(event) }:
	default:
		q.dropped.Add(1)
	}
}

// Flush returns once all earlier events are printed.
func (q *Queue[T]) Flush() {
	printed := make(chan struct{})
	q.jobs <- func() { close(printed) }
	<-printed
}

// Close prints what is left.
func (q *Queue[T]) Close() {
	q.Flush()
	close(q.jobs)
	if dropped := int(q.dropped.Load()); dropped > 0 {
		q.session.Infof("poolguard: %s were not printed, since the output was not being read", model.Plural(dropped, "event"))
	}
}
