package progress

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// Watch follows a roll that someone else began.
type Watch struct {
	// FirstDesired is the desired size as first seen, less any surge.
	FirstDesired              model.Count
	LowestDesired, LowestLive model.Count
	// Began is when the roll was first seen, or zero while there has been none.
	Began time.Time

	reporter *Reporter
	// first and last are the first and the latest poll.
	first, last machine.Observation
	// sizeBeforeRoll is the desired size as last seen before the roll: that many nodes are to be replaced.
	sizeBeforeRoll model.Count
	// idlePolls counts the polls in a row at which nothing ran.
	idlePolls int
	idleSince time.Time
}

// NewWatch returns a Watch that has seen nothing yet.
func NewWatch(reporter *Reporter) *Watch { return &Watch{reporter: reporter} }

// Observe takes in one poll, and reports whether the roll is over. client is nil if the cluster does not answer.
func (w *Watch) Observe(ctx context.Context, client *kube.Client, seen machine.Observation) (over bool) {
	pool := seen.Pool
	w.last = seen
	w.reporter.Sizes(pool)
	if w.first.At.IsZero() {
		w.first = seen
		w.reporter.Phase(model.PhaseWatch, watching(pool))
	}
	w.trackSize(pool)
	running := seen.Progress.State == clouds.RollRunning || pool.State == model.StateUpgrading
	if w.Began.IsZero() && (running || w.rolledBetweenPolls(seen)) {
		w.Began = seen.At
	}
	if w.Began.IsZero() {
		w.sizeBeforeRoll = pool.Desired
	}
	roll := Roll{
		Target: model.Target{Version: newestVersion(pool, seen.Nodes, w.first.Pool.Version)}, Progress: seen.Progress,
		Size: cmp.Or(w.sizeBeforeRoll, w.FirstDesired), Began: w.Began, Running: running,
	}
	roll.Progress.Reached = !running && seen.Progress.State != clouds.RollFailed
	w.reporter.Roll(ctx, client, seen, roll)
	w.reporter.Emit(EventStatus, "")
	if w.Began.IsZero() {
		w.reporter.EmitChange(EventProgress, "waiting for a roll to begin")
		return false
	}
	return w.hasEnded(seen, running)
}

func (w *Watch) trackSize(pool model.Pool) {
	if desired, known := pool.Desired.Get(); known && !w.FirstDesired.IsKnown() {
		w.FirstDesired = model.Known(desired - pool.Surge)
		w.reporter.Status.FirstDesired = w.FirstDesired
	}
	w.LowestDesired, w.LowestLive = w.LowestDesired.Lower(pool.Desired), w.LowestLive.Lower(pool.Live)
	if pool.Desired.Below(w.FirstDesired) {
		w.reporter.EmitChange(EventNotice, fmt.Sprintf("the desired size has fallen from %s to %s", w.FirstDesired, pool.Desired))
	}
}

// rolledBetweenPolls finds a roll, or one machine's replacement, that no poll saw running.
func (w *Watch) rolledBetweenPolls(seen machine.Observation) bool {
	before, now := w.first.Pool, seen.Pool
	replaced := len(seen.Progress.Outdated) < len(w.first.Progress.Outdated) && len(now.Machines) >= len(before.Machines)
	failed := seen.Progress.State == clouds.RollFailed && w.first.Progress.State != clouds.RollFailed
	return replaced || failed || seen.Progress.Roll != w.first.Progress.Roll || now.Version != before.Version || now.Image != before.Image
}

func (w *Watch) hasEnded(seen machine.Observation, running bool) bool {
	if running || seen.Pool.State.InFlight() || seen.Pool.State == model.StateUnknown {
		w.idlePolls = 0
		return false
	}
	w.idlePolls++
	if w.idlePolls == 1 {
		w.idleSince = seen.At
		return false
	}
	// Where machines are replaced one by one, the pool is idle between two of them.
	status := w.reporter.Status
	between := seen.Progress.State != clouds.RollFailed && status.Done > 0 && status.Done < status.Total
	return !between || seen.At.Sub(w.idleSince) > machine.RollStartTimeout
}

// Failure returns what went wrong, as of the last poll: the pool shrank, or its roll failed or stopped halfway.
func (w *Watch) Failure() error {
	pool, progress, status := w.last.Pool, w.last.Progress, w.reporter.Status
	switch {
	case pool.Desired.Below(w.FirstDesired):
		return fmt.Errorf("%s shrank from %s nodes to %s", pool.Ref, w.FirstDesired, pool.Desired)
	case w.LowestDesired.Below(w.FirstDesired):
		return fmt.Errorf("%s shrank from %s nodes to %s, and has since grown to %s",
			pool.Ref, w.FirstDesired, w.LowestDesired, pool.Desired)
	case w.Began.IsZero():
		return nil
	case progress.State == clouds.RollFailed || pool.State == model.StateFailed:
		return fmt.Errorf("the roll of %s failed: %s", pool.Ref, cmp.Or(progress.Message, pool.StateDetail, "the cloud gives no reason"))
	case status.Done < min(status.Total, pool.Live.Or(0)) && len(progress.Outdated) > 0:
		return fmt.Errorf("the roll of %s stopped with %d of %d nodes done", pool.Ref, status.Done, status.Total)
	}
	return nil
}

func watching(pool model.Pool) string {
	if pool.Karpenter != nil {
		return fmt.Sprintf("watching; the NodePool has %s nodes", pool.Live)
	}
	return fmt.Sprintf("watching; the pool wants %s nodes", pool.Desired)
}

// Pool is the pool as last seen.
func (w *Watch) Pool() model.Pool { return w.last.Pool }
