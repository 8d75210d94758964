package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/upgrade"
)

const eventsKept = 200

// RunID names a run of this process.
type RunID int

// Run is a plan that this process runs or has run, as it stood at one moment.
type Run struct {
	ID      RunID
	Plan    *upgrade.Plan
	Started time.Time
	// Status is that of the pool being worked on, and Events the latest ones.
	Status upgrade.Status
	Events []upgrade.Event
	// Result is nil while it runs. Error says what went wrong, if anything did.
	Result *upgrade.Result
	Error  string
}

// Update is all that a dashboard draws.
type Update struct {
	Snapshot *fleet.Snapshot
	Runs     []Run
}

type runs struct {
	changed chan struct{}
	working sync.WaitGroup

	mu  sync.Mutex
	all []Run
	// interrupts end the runs of the same index, and wait for that.
	interrupts []func()
}

func (r *runs) signal() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *runs) edit(id RunID, change func(*Run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.all[id])
	r.signal()
}

func (r *runs) list() []Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.all)
}

// Serve keeps the fleet up to date and calls publish after each change, until
// ctx ends. It then waits for the runs to stop, and returns them. A panic in
// the background goes to crashed, so that the terminal can be given back.
func (a *App) Serve(ctx context.Context, publish func(Update), crashed func(error)) []Run {
	a.loadTerraform.Do(func() {})
	a.fleet.OnPanic(crashed)
	// Nobody waits for the polls: a credential plugin that hangs must not hold up the exit.
	go a.fleet.Run(ctx, func(snapshot *fleet.Snapshot) {
		a.latest.Store(snapshot)
		a.runs.signal()
	})
	for {
		select {
		case <-ctx.Done():
			a.runs.working.Wait()
			return a.runs.list()
		case <-a.runs.changed:
			if snapshot := a.latest.Load(); snapshot != nil {
				publish(Update{Snapshot: snapshot, Runs: a.runs.list()})
			}
		}
	}
}

// RefreshNow polls everything without waiting for its turn.
func (a *App) RefreshNow() { a.fleet.RefreshNow() }

// Start runs a plan in the background, until it is done or ctx ends.
func (a *App) Start(ctx context.Context, plan *upgrade.Plan) Run {
	a.runs.mu.Lock()
	defer a.runs.mu.Unlock()
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	a.runs.interrupts = append(a.runs.interrupts, func() {
		stop()
		<-stopped
	})
	started := Run{ID: RunID(len(a.runs.all)), Plan: plan, Started: time.Now(), Status: upgrade.Status{Ref: plan.Ref}}
	a.runs.all = append(a.runs.all, started)
	a.runs.working.Go(func() {
		defer a.fleet.Recover()
		defer close(stopped)
		defer stop()
		result, err := plan.Run(ctx, func(event upgrade.Event) { a.observe(started.ID, event) })
		a.runs.edit(started.ID, func(run *Run) {
			if run.Result = &result; err != nil {
				run.Error = err.Error()
			}
		})
		a.RefreshNow()
	})
	return started
}

// Interrupt stops driving a run, and returns once its record is free.
func (a *App) Interrupt(id RunID) {
	a.runs.mu.Lock()
	interrupt := a.runs.interrupts[id]
	a.runs.mu.Unlock()
	interrupt()
}

func (a *App) observe(id RunID, event upgrade.Event) {
	a.runs.edit(id, func(run *Run) {
		if run.Status = event.Status; event.Kind != upgrade.EventStatus {
			// A new slice, since earlier updates still show the old one.
			run.Events = slices.Concat(run.Events[max(0, len(run.Events)-eventsKept+1):], []upgrade.Event{event})
		}
	})
	if event.Kind == upgrade.EventPhase {
		a.fleet.ReadJournals()
	}
}
