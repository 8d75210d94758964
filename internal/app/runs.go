package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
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
	Status progress.Status
	Events []progress.Event
	// Result is nil while it runs. Error says what went wrong, if anything did.
	Result *upgrade.Result
	Error  string
	// Superseded means that it was interrupted to make way for a later run, such as its abort. Lists leave it out.
	Superseded bool
}

// Update is all that a dashboard draws.
type Update struct {
	Snapshot *fleet.Snapshot
	Runs     []Run
	Rollouts []RolloutRun
}

type runs struct {
	changed chan struct{}
	working sync.WaitGroup

	mu  sync.Mutex
	all []Run
	// controls belong to the runs of the same index.
	controls []control
	rollouts []RolloutRun
}

type control struct {
	run  *upgrade.Run
	stop context.CancelFunc
	// ended is closed once the run's result is in the list.
	ended chan struct{}
}

func (r *runs) control(id RunID) control {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.controls[id]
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
	all := slices.Clone(r.all)
	for i, run := range all {
		interrupted := run.Result != nil && run.Result.Outcome == upgrade.OutcomeInterrupted
		all[i].Superseded = interrupted && slices.ContainsFunc(all[i+1:], func(later Run) bool { return later.tookOver(run) })
	}
	return all
}

func (r Run) tookOver(earlier Run) bool {
	continues := r.Plan.Action == upgrade.ActionAbort || r.Plan.Action == upgrade.ActionResume
	return continues && r.Plan.Ref == earlier.Plan.Ref && (r.Result == nil || r.Result.Outcome != upgrade.OutcomeRefused)
}

// Serve keeps the fleet up to date and calls publish after each change, until
// ctx ends. It then waits for the runs to stop, and returns them. A panic in
// the background goes to crashed, so that the terminal can be given back.
func (a *App) Serve(ctx context.Context, publish func(Update), crashed func(error)) []Run {
	a.loadTerraform.Do(func() {})
	a.serving.Store(true)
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
				publish(Update{Snapshot: snapshot, Runs: a.Runs(), Rollouts: a.Rollouts()})
			}
		}
	}
}

// Runs returns those that this process has started.
func (a *App) Runs() []Run { return a.runs.list() }

// RefreshNow polls everything without waiting for its turn.
func (a *App) RefreshNow() { a.fleet.RefreshNow() }

// Start runs a plan in the background, until it is done or ctx ends.
func (a *App) Start(ctx context.Context, plan *upgrade.Plan, approval upgrade.Approval) Run {
	a.runs.mu.Lock()
	defer a.runs.mu.Unlock()
	started := Run{ID: RunID(len(a.runs.all)), Plan: plan, Started: time.Now(), Status: progress.Status{Ref: plan.Ref}}
	ctx, stop := context.WithCancel(ctx)
	run := a.engine(plan.Pool.Source).Start(ctx, plan, approval, func(event progress.Event) { a.observe(started.ID, event) })
	ended := make(chan struct{})
	a.runs.all = append(a.runs.all, started)
	a.runs.controls = append(a.runs.controls, control{run: run, stop: stop, ended: ended})
	a.runs.working.Go(func() {
		defer a.fleet.Recover()
		defer close(ended)
		defer stop()
		result, err := run.Wait()
		a.runs.edit(started.ID, func(run *Run) {
			run.Result = &result
			if err != nil {
				run.Error = err.Error()
			}
		})
		a.RefreshNow()
	})
	return started
}

// AllowGrowth lifts the pin of a run's pool.
func (a *App) AllowGrowth(id RunID) { a.runs.control(id).run.AllowGrowth() }

// Interrupt stops driving a run, and returns once its record is free.
func (a *App) Interrupt(id RunID) {
	control := a.runs.control(id)
	control.stop()
	<-control.ended
}

func (a *App) observe(id RunID, event progress.Event) {
	a.runs.edit(id, func(run *Run) {
		run.Status = event.Status
		if event.Kind != progress.EventStatus {
			// A new slice, since earlier updates still show the old one.
			run.Events = slices.Concat(run.Events[max(0, len(run.Events)-eventsKept+1):], []progress.Event{event})
		}
	})
	if event.Kind == progress.EventPhase {
		a.fleet.ReadJournals()
	}
}
