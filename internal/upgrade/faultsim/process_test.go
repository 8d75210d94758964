package faultsim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
)

var errDead = transport.Errorf(transport.Unavailable, "the process is dead")

// machine is an operator's laptop: its journals and its locks.
type machine struct {
	name     string
	journals map[record.Key][]byte
	locks    map[record.Key]*process
	rollouts map[record.Key][]byte
}

func newMachine(name string) *machine {
	return &machine{name: name, journals: map[record.Key][]byte{}, locks: map[record.Key]*process{}, rollouts: map[record.Key][]byte{}}
}

// process is one run of a command. It is the engine's store.Local and its network.
type process struct {
	w *world
	visit
	id           int
	name         string
	began, ended time.Time
	cancel       context.CancelFunc
	// stalled is told when the process is paused, and exited closed at its end.
	stalled, exited chan struct{}

	dead        bool
	crashPoints int
	wakesAt     time.Time
	// cutOffUntil is the end of an outage of the cluster that only this process has.
	cutOffUntil time.Time
	// sizeReads holds, for each size that it has read since its last append, when that was true.
	sizeReads map[string]time.Time
	// misled holds the requests whose last reply was false.
	misled     map[string]bool
	lastAppend time.Time
	toldOfCopy bool
}

// takeTime waits out any pause, and then a delay that depends only on who does what when.
func (p *process) takeTime(doing string, most time.Duration) {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, p.w.seed, p.id, time.Now().UnixNano(), doing)
	delay := time.Millisecond + time.Duration(hash.Sum64()%uint64(most))
	time.Sleep(delay)
	var paused time.Duration
	p.w.locked(func() { paused = time.Until(p.wakesAt) })
	if paused > 0 {
		time.Sleep(paused + delay)
	}
}

// crashes is a point at which the process may be killed.
func (p *process) crashes(where string) bool {
	w := p.w
	p.crashPoints++
	if (p.id == 1 && p.crashPoints == w.crashAt) || (w.stormy() && w.dice.chance(w.odds.crash)) {
		w.happened("crash " + where)
		w.judge.disturb()
		p.die()
	} else if w.strikes("interrupt", w.odds.interrupt) {
		w.judge.disturb()
		p.cancel()
	}
	return p.dead
}

func (p *process) die() {
	p.dead = true
	p.ended = cmp.Or(p.ended, time.Now())
	p.cancel()
}

// mayPause stops all of the process for a while, as a closed lid does.
func (p *process) mayPause() bool {
	w := p.w
	if p.dead || !w.strikes("pause", w.odds.pause) {
		return false
	}
	w.judge.disturb()
	p.wakesAt = time.Now().Add(w.dice.between(3*time.Second, 70*time.Second))
	select {
	case p.stalled <- struct{}{}:
	default:
	}
	return true
}

func (p *process) Machine() string { return p.machine.name }

func (p *process) Lock(key record.Key) (unlock func(), err error) {
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	if p.dead {
		return nil, errDead
	}
	if p.machine.locked(key) {
		return nil, store.ErrLocked
	}
	p.machine.locks[key] = p
	return func() {
		p.w.locked(func() {
			if p.machine.locks[key] == p {
				delete(p.machine.locks, key)
			}
		})
	}, nil
}

func (m *machine) locked(key record.Key) bool { return m.locks[key] != nil && !m.locks[key].dead }

func (p *process) Locked(key record.Key) (held bool) {
	p.w.locked(func() { held = p.machine.locked(key) })
	return held
}

func (p *process) Last(key record.Key) (last *record.Record, err error) {
	p.w.locked(func() { last, err = store.LastIn(p.machine.journals[key]) })
	return last, err
}

func (m *machine) last(key record.Key) *record.Record {
	last, _ := store.LastIn(m.journals[key])
	return last
}

func (p *process) Append(r record.Record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return p.onDisk(func() error {
		w, key := p.w, r.Key()
		if p.crashes("before an append") {
			return errDead
		}
		if p.crashes("within an append") {
			p.machine.journals[key] = append(append(p.machine.journals[key], '\n'), text[:len(text)/2]...)
			return errDead
		}
		p.machine.journals[key] = text // only the last whole line is ever read
		clear(p.sizeReads)
		p.lastAppend = time.Now()
		w.judge.appended(p, &r)
		// A disk that is slow outlasts the time for which a change keeps the pool locked.
		if r.PendingWrite != nil && !r.PendingWrite.Accepted && w.mayRace() && w.strikes("slow disk", 0.5) {
			p.wakesAt = time.Now().Add(w.dice.between(pace.Operation, 2*pace.Operation))
		}
		p.crashes("after an append")
		return nil
	})
}

func (p *process) Log(record.Entry) error { return p.onDisk(func() error { return nil }) }

func (p *process) onDisk(write func() error) (err error) {
	p.takeTime("disk", 10*time.Millisecond)
	paused := false
	p.w.locked(func() {
		if !p.dead {
			err, paused = write(), p.mayPause()
		}
		if p.dead {
			err = errors.Join(err, errDead)
		}
	})
	if paused {
		p.takeTime("waking", time.Millisecond)
	}
	return err
}
