package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// ActionWatch is Follow's name in a Result. It never writes.
const ActionWatch Action = "watch"

// follower watches a roll that someone else began.
type follower struct {
	rollWatcher
	result Result
	// first is the desired size as first seen, less any surge.
	first model.Count
	// settled is the same as last seen before the roll: that many nodes are to be replaced.
	settled model.Count
	// earlier is the pool before the roll, and earlierRoll the newest roll then.
	earlier     model.Pool
	earlierRoll clouds.Progress
	began       time.Time
	// quiet counts the looks in a row at which nothing ran.
	quiet      int
	quietSince time.Time
}

// PlanWatch makes a Follow runnable where plans are.
func (e *Engine) PlanWatch(known model.Pool, timeout time.Duration) *Plan {
	plan := e.newPlan(ActionWatch, known)
	plan.run = func(ctx context.Context, _ *Plan, observer Observer) (Result, error) {
		return e.Follow(ctx, known, timeout, observer)
	}
	return plan
}

// NodesDone counts the nodes of a rolling pool that are on target, or without
// one on the newest version in sight. A roll that changes no version cannot be counted so.
func NodesDone(pool model.Pool, nodes []model.Node, target model.Version) (done, total int, known bool) {
	read := reading{pool: pool, nodes: nodes}
	view := rollView{target: model.Target{Version: cmp.Or(target, newestVersion(read, pool.Version))}}
	done, total = tally(view.stages(read), pool.Desired.Or(0)-pool.Surge)
	return done, total, nodes != nil && view.target.Version != ""
}

// Follow watches a pool's roll to its end, waiting up to timeout for one to
// begin. Its error says if the roll failed or the pool ended smaller.
func (e *Engine) Follow(ctx context.Context, known model.Pool, timeout time.Duration, observer Observer) (Result, error) {
	start := time.Now()
	f := &follower{rollWatcher: rollWatcher{teller: newTeller(observer, known.Ref)}, result: Result{Action: ActionWatch, Ref: known.Ref, Outcome: OutcomeFailed}}
	for looks := 0; ; looks++ {
		read, progress, err := e.lookAtRoll(ctx, known)
		if err != nil && (looks == 0 || transport.ClassOf(err) == transport.NotFound && f.status.Paused != "") {
			return f.result, err
		}
		if ctx.Err() == nil {
			f.paused("the cloud does not answer", err)
		}
		late := time.Since(start) >= timeout
		if err == nil && (f.see(ctx, read, progress, looks == 0) || (late && f.began.IsZero() && !read.pool.State.InFlight())) {
			return f.conclude(read.pool, progress, timeout)
		}
		wait := max(e.Refresh, transport.RetryAfterOf(err))
		if f.began.IsZero() && !late {
			wait = min(wait, timeout-time.Since(start))
		}
		if err := sleep(ctx, wait); err != nil {
			f.result.Outcome = OutcomeInterrupted
			return f.result, fmt.Errorf("stopped watching %s, which changes nothing about its roll", known.Ref)
		}
	}
}

func (e *Engine) lookAtRoll(ctx context.Context, known model.Pool) (reading, clouds.Progress, error) {
	read, err := e.read(ctx, known)
	if err != nil {
		return reading{}, clouds.Progress{}, err
	}
	progress, err := e.Cloud.Progress(ctx, read.pool, model.Target{})
	return read, progress, err
}

// see takes in one look, and reports whether the roll is over.
func (f *follower) see(ctx context.Context, read reading, progress clouds.Progress, firstLook bool) bool {
	pool := read.pool
	f.sizes(pool)
	running := progress.State == clouds.RollRunning || pool.State == model.StateUpgrading
	if firstLook {
		f.earlier, f.earlierRoll = pool, progress
		f.phase(model.PhaseWatch, fmt.Sprintf("watching; the pool wants %s nodes", pool.Desired))
	}
	if desired, known := pool.Desired.Get(); known && !f.first.IsKnown() {
		f.first = model.Known(desired - pool.Surge)
		f.status.FirstDesired = f.first
	}
	if f.result.LowestDesired = lower(f.result.LowestDesired, pool.Desired); pool.Desired.Below(f.first) {
		f.tellChange(EventNotice, fmt.Sprintf("the desired size has fallen from %s to %s", f.first, pool.Desired))
	}
	f.result.LowestLive = lower(f.result.LowestLive, pool.Live)
	if f.began.IsZero() && (running || f.moved(pool, progress)) {
		f.began = time.Now()
	}
	if f.began.IsZero() {
		f.settled = pool.Desired
	}
	view := rollView{size: cmp.Or(f.settled, f.first), target: model.Target{Version: newestVersion(read, f.earlier.Version)}, progress: progress, began: f.began}
	view.progress.Reached = !running && progress.State != clouds.RollFailed
	f.look(ctx, read, view, running)
	f.tell(EventStatus, "")
	if f.began.IsZero() {
		f.tellChange(EventProgress, "waiting for a roll to begin")
		return false
	}
	// Where machines are replaced one by one, the pool is at rest between two of them.
	between := progress.State != clouds.RollFailed && f.status.Done > 0 && f.status.Done < f.status.Total
	if f.quiet++; running || pool.State.InFlight() {
		f.quiet = 0
	}
	if f.quiet == 1 {
		f.quietSince = time.Now()
	}
	return f.quiet > 1 && (!between || time.Since(f.quietSince) > rollSilence)
}

// moved finds a roll, or one machine's replacement, that passed between two looks.
func (f *follower) moved(pool model.Pool, progress clouds.Progress) bool {
	replaced := len(progress.Outdated) < len(f.earlierRoll.Outdated) && len(pool.Machines) >= len(f.earlier.Machines)
	return replaced || progress.Roll != f.earlierRoll.Roll || pool.Version != f.earlier.Version || pool.Image != f.earlier.Image
}

// newestVersion is the version that a roll is bringing, or empty if it brings none.
func newestVersion(read reading, earlier model.Version) model.Version {
	versions := []model.Version{read.pool.Version}
	for _, node := range read.nodes {
		versions = append(versions, node.Version)
	}
	newest, oldest := read.pool.Version, earlier
	for _, version := range versions {
		if behind(newest, version) {
			newest = version
		}
		if behind(version, oldest) {
			oldest = version
		}
	}
	if !behind(oldest, newest) {
		return ""
	}
	return newest
}

func (f *follower) conclude(pool model.Pool, progress clouds.Progress, timeout time.Duration) (Result, error) {
	result := f.result
	result.After, result.FirstDesired = pool.Sizes(), f.first
	if !f.began.IsZero() {
		result.Seconds = secondsSince(f.began)
	}
	var err error
	switch {
	case pool.Desired.Below(f.first):
		err = fmt.Errorf("%s shrank from %s nodes to %s", pool.Ref, f.first, pool.Desired)
	case f.began.IsZero():
		result.Outcome, result.Summary = OutcomeNothing, fmt.Sprintf("no roll of %s began within %s, and it has not shrunk", pool.Ref, timeout)
	case progress.State == clouds.RollFailed || pool.State == model.StateFailed:
		err = fmt.Errorf("the roll of %s failed: %s", pool.Ref, cmp.Or(progress.Message, pool.StateDetail, "the cloud gives no reason"))
	case f.status.Done < min(f.status.Total, pool.Live.Or(0)) && len(progress.Outdated) > 0:
		err = fmt.Errorf("the roll of %s stopped with %d of %d nodes done", pool.Ref, f.status.Done, f.status.Total)
	default:
		result.Outcome, result.Summary = OutcomeUpgraded, fmt.Sprintf("the roll of %s has ended on %s, with %s nodes", pool.Ref, pool.Version, pool.Desired)
	}
	if err != nil {
		result.Summary = err.Error()
	}
	return result, err
}
