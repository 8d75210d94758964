// Package sim is a simulated fleet: clusters, pools and machines, an autoscaler
// and node-by-node rolls. Each cloud's own protocol is a package below this one.
//
// Nothing runs in the background. The world catches up with time.Now whenever
// it is touched, so it behaves the same on a real clock and on a fake one.
//
// Methods of World and Gate take the lock. Fields and methods of accounts,
// clusters, pools and machines may be used only inside World.Do, or while the
// world is being built and nothing else can reach it.
package sim

import (
	"container/heap"
	"math/rand/v2"
	"sync"
	"time"
)

// Pace is how long things take.
type Pace struct {
	// Boot, Drain and Delete are the steps of one machine's replacement.
	Boot, Drain, Delete time.Duration
	// Operation is how long a change of bounds or size keeps a pool busy.
	Operation    time.Duration
	ControlPlane time.Duration
	// ScaleUp and ScaleDown are the pauses between two moves of the autoscaler.
	ScaleUp, ScaleDown time.Duration
	// Lag is how long a copy trails its original: the autoscaler's view of the
	// bounds, or a cloud's copy of the desired size.
	Lag time.Duration
	// DrainTimeout is how long a disruption budget can hold up a roll.
	DrainTimeout time.Duration
}

// DefaultPace rolls a pool of five nodes in about 15 seconds.
func DefaultPace() Pace {
	return Pace{
		Boot: 2 * time.Second, Drain: time.Second, Delete: 500 * time.Millisecond,
		Operation: time.Second, ControlPlane: 6 * time.Second,
		ScaleUp: 3 * time.Second, ScaleDown: 20 * time.Second,
		Lag: time.Second, DrainTimeout: 15 * time.Minute,
	}
}

// Faster returns the pace at factor times the speed.
func (p Pace) Faster(factor float64) Pace {
	durations := []*time.Duration{
		&p.Boot, &p.Drain, &p.Delete, &p.Operation, &p.ControlPlane, &p.ScaleUp, &p.ScaleDown, &p.Lag, &p.DrainTimeout,
	}
	for _, d := range durations {
		*d = time.Duration(float64(*d) / factor)
	}
	return p
}

// World holds every simulated account.
type World struct {
	Pace Pace

	mu       sync.Mutex
	now      time.Time
	seed     uint64
	answers  map[Question]bool
	random   *rand.Rand
	agenda   agenda
	serial   int
	accounts []*Account
	ledger   []Entry
	// changed is closed when a node changes or the next event moves closer.
	changed chan struct{}
}

// NewWorld returns an empty world. A zero pace means DefaultPace.
func NewWorld(seed uint64, pace Pace) *World {
	if pace == (Pace{}) {
		pace = DefaultPace()
	}
	return &World{Pace: pace, now: time.Now(), seed: seed, answers: map[Question]bool{}, random: rand.New(rand.NewPCG(seed, seed))}
}

// Do brings the world up to date and runs f under its lock.
func (w *World) Do(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for len(w.agenda) > 0 && !w.agenda[0].at.After(now) {
		next := heap.Pop(&w.agenda).(event)
		w.now = next.at
		next.run()
	}
	w.now = now
	f()
}

// Pool returns the pool with these names, or nil.
func (w *World) Pool(account, cluster, pool string) (found *Pool) {
	w.Do(func() {
		for _, a := range w.accounts {
			if c := a.Cluster(cluster); a.Name == account && c != nil {
				found = c.Pool(pool)
			}
		}
	})
	return found
}

// Accounts returns the accounts in the order in which they were added.
func (w *World) Accounts() (accounts []*Account) {
	w.Do(func() { accounts = w.accounts })
	return accounts
}

// Now is the simulated time.
func (c *Cluster) Now() time.Time { return c.World.now }

// After runs f, under the lock, once d has passed.
func (c *Cluster) After(d time.Duration, f func()) {
	w := c.World
	// An event that is due at once could schedule itself for ever.
	at := w.now.Add(max(d, time.Microsecond))
	if len(w.agenda) == 0 || at.Before(w.agenda[0].at) {
		w.wakeWatches()
	}
	heap.Push(&w.agenda, event{at: at, order: w.nextSerial(), run: f})
}

// Wakeups tells a watch when to look again: when the channel closes, or after
// the duration if that is not zero.
func (c *Cluster) Wakeups() (<-chan struct{}, time.Duration) {
	w := c.World
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	if len(w.agenda) == 0 {
		return w.changed, 0
	}
	return w.changed, w.agenda[0].at.Sub(w.now)
}

func (w *World) wakeWatches() {
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

func (w *World) nextSerial() int {
	w.serial++
	return w.serial
}

type event struct {
	at    time.Time
	order int
	run   func()
}

// agenda is a heap of events, earliest first.
type agenda []event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)   { *a = append(*a, e.(event)) }

func (a agenda) Less(i, j int) bool {
	if a[i].at.Equal(a[j].at) {
		return a[i].order < a[j].order
	}
	return a[i].at.Before(a[j].at)
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
