package driver

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// report tells the observer and the debug log of one step.
func (d *Driver) report(ctx context.Context, next machine.Decision) {
	r, reporter, seen := &d.state.Record, d.Reporter, d.last.Observation
	slog.Debug("step", "ref", seen.Pool.Ref, "phase", r.Phase, "state", seen.Pool.State, "desired", seen.Pool.Desired.String(),
		"live", seen.Pool.Live.String(), "bounds", seen.Pool.Sizes().BoundsText(), "hold", r.Hold, "saved", r.Saved.String(),
		"landed", next.Landed, "write", next.Why,
		"cordon", next.Cordon, "evict", next.Evict, "uncordon", next.Uncordon, "waiting", next.Waiting)
	if next.Landed {
		d.correctHistory()
	}
	reporter.Sizes(seen.Pool)
	if r.Sized {
		reporter.Status.Hold = model.Known(r.Hold)
	}
	reporter.Status.Waiting = next.Waiting
	if reporter.Status.Phase == model.PhaseWatch && r.Phase != model.PhaseWatch {
		d.reportRoll(ctx) // the poll that ends a roll has its last nodes
	}
	if d.isStored() {
		reporter.Phase(r.Phase, d.Operation.Explain(r).Phase)
	}
	for _, notice := range next.Notices {
		reporter.Emit(progress.EventNotice, notice)
	}
	if r.Phase != model.PhaseWatch && next.Pace != machine.AtOnce && next.Waiting != "" {
		reporter.EmitChange(progress.EventProgress, "waiting for "+next.Waiting)
	}
	if r.Phase != model.PhaseWatch && d.subject.HasNodes() {
		reporter.Drain(ctx, d.last.Client, seen, next.Evict)
	}
	if d.subject.HasNodes() {
		d.reportNodes(ctx)
	}
}

func (d *Driver) reportRoll(ctx context.Context) {
	r, seen := &d.state.Record, d.last.Observation
	d.Reporter.Roll(ctx, d.last.Client, seen, progress.Roll{
		Target: r.Target, Progress: seen.Progress, Size: d.Reporter.Status.Hold, Began: r.RollAsked, Running: r.Phase == model.PhaseWatch,
	})
}

func (d *Driver) reportNodes(ctx context.Context) {
	r, reporter, seen := &d.state.Record, d.Reporter, d.last.Observation
	rolling := r.Phase == model.PhaseUpgrade || r.Phase == model.PhaseWatch
	if rolling || (r.Open() && reporter.Status.Nodes == nil && !r.Target.IsZero()) {
		d.reportRoll(ctx)
	}
	bounds, _ := seen.Pool.Bounds()
	pinned := !r.Saved.Pinned() && bounds.Pinned() && r.Phase != model.PhaseRestore && !d.state.Stopped()
	var client *kube.Client
	if pinned {
		client = d.last.Client
	}
	reporter.PendingPods(ctx, client, seen.Pool.Name)
	writable := !machine.Locked(seen.Pool, d.subject.Capabilities(seen.Pool))
	reporter.Status.CanGrow = pinned && !r.AllowGrowth && r.Hold < r.Saved.Max && writable
}

// reportBlocker ends a step: it says why the run is paused, if it is.
func (d *Driver) reportBlocker(blocker error) {
	switch {
	case errors.Is(blocker, errNotSent):
		d.Reporter.Paused("nothing can be written: the cloud or the cluster", blocker)
	case blocker != nil:
		d.Reporter.Paused("the cluster", blocker)
	case d.Claim.LeaseErr == nil:
		d.Reporter.Paused("the cluster", d.last.ClusterErr)
	default:
		d.Reporter.Paused("", nil)
	}
	d.Reporter.Emit(progress.EventStatus, "")
}

// WithWaitNotice reports a request that takes long, unless the run is known to be paused.
func WithWaitNotice(ctx context.Context, reporter *progress.Reporter) context.Context {
	var mu sync.Mutex
	var toldAt time.Time
	return transport.WithWaitNotice(ctx, func(what string) {
		mu.Lock()
		defer mu.Unlock()
		if reporter.Status.Paused == "" && time.Since(toldAt) > time.Minute {
			toldAt, reporter.Status.Waiting = time.Now(), what+" to answer"
			reporter.Emit(progress.EventProgress, "waiting for "+reporter.Status.Waiting)
		}
	})
}
