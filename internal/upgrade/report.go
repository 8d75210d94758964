package upgrade

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// report tells the observer and the debug log of one step.
func (d *driver) report(ctx context.Context, next machine.Decision) {
	r, reporter, seen := &d.state.Record, d.reporter, d.last.seen
	slog.Debug("step", "ref", seen.Pool.Ref, "phase", r.Phase, "state", seen.Pool.State, "desired", seen.Pool.Desired.String(),
		"live", seen.Pool.Live.String(), "bounds", seen.Pool.Sizes().BoundsText(), "hold", r.Hold, "saved", r.Saved.String(),
		"landed", next.Landed, "write", next.Why, "drain", next.Drain, "uncordon", next.Uncordon, "waiting", next.Waiting)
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
	if d.state.Scale == nil {
		reporter.Phase(r.Phase, describePhase(r))
	}
	for _, notice := range next.Notices {
		reporter.Emit(progress.EventNotice, notice)
	}
	if r.Phase != model.PhaseWatch && next.Pace != machine.AtOnce && next.Waiting != "" {
		reporter.EmitChange(progress.EventProgress, "waiting for "+next.Waiting)
	}
	if r.Kind == record.KindUpgrade || r.Kind == record.KindFreeze {
		d.reportNodes(ctx)
	}
}

func (d *driver) reportRoll(ctx context.Context) {
	r, seen := &d.state.Record, d.last.seen
	d.reporter.Roll(ctx, d.last.client, seen, progress.Roll{
		Target: r.Target, Progress: seen.Progress, Size: d.reporter.Status.Hold, Began: r.RollAsked, Running: r.Phase == model.PhaseWatch,
	})
}

func (d *driver) reportNodes(ctx context.Context) {
	r, reporter, seen := &d.state.Record, d.reporter, d.last.seen
	rolling := r.Phase == model.PhaseUpgrade || r.Phase == model.PhaseWatch
	if rolling || (r.Open() && reporter.Status.Nodes == nil && !r.Target.IsZero()) {
		d.reportRoll(ctx)
	}
	bounds, _ := seen.Pool.Bounds()
	pinned := !r.Saved.Pinned() && bounds.Pinned() && r.Phase != model.PhaseRestore && !d.state.Stopped()
	var client *kube.Client
	if pinned {
		client = d.last.client
	}
	reporter.PendingPods(ctx, client, seen.Pool.Name)
	writable := !machine.Locked(seen.Pool, d.engine.Capabilities(seen.Pool))
	reporter.Status.CanGrow = pinned && !r.AllowGrowth && r.Hold < r.Saved.Max && writable
}

// reportBlocker ends a step: it says why the run is paused, if it is.
func (d *driver) reportBlocker(blocker error) {
	switch {
	case errors.Is(blocker, errNotSent):
		d.reporter.Paused("nothing can be written: the cloud or the cluster", blocker)
	case blocker != nil:
		d.reporter.Paused("the cluster", blocker)
	case d.claim.LeaseErr == nil:
		d.reporter.Paused("the cluster", d.last.clusterErr)
	default:
		d.reporter.Paused("", nil)
	}
	d.reporter.Emit(progress.EventStatus, "")
}

// withWaitNotice reports a request that takes long, unless the run is known to be paused.
func withWaitNotice(ctx context.Context, reporter *progress.Reporter) context.Context {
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

var nodePoolPhases = map[model.Phase]string{
	model.PhaseFreeze: "adding our disruption budgets", model.PhaseUpgrade: "allowing drift",
	model.PhaseWatch: "Karpenter is replacing the nodes", model.PhaseRestore: "removing our disruption budgets",
}

func describePhase(r *record.Record) string {
	if r.Type == model.SubjectNodePool {
		return nodePoolPhases[r.Phase]
	}
	if r.Aborting && r.Phase != model.PhaseRestore && r.Open() {
		return "aborting; the bounds to restore are " + r.Saved.String()
	}
	switch r.Phase {
	case model.PhaseControlPlane:
		return "upgrading the control plane to " + r.Target.String()
	case model.PhaseFreeze:
		return "freezing; the bounds to restore are recorded: " + r.Saved.String()
	case model.PhaseVerify:
		return "checking that the freeze holds"
	case model.PhaseUpgrade:
		return "starting the upgrade to " + r.Target.String()
	case model.PhaseWatch:
		return "replacing the nodes"
	case model.PhaseRestore:
		return "restoring the bounds"
	}
	return ""
}

func (d *driver) notify(event model.NoticeEvent, message string, outcome Outcome) {
	if d.engine.Notify == nil {
		return
	}
	d.engine.Notify(model.Notice{
		At: time.Now().UTC(), Event: event, Ref: d.poller.known.Ref, Action: string(d.action), Target: d.state.Record.Target,
		Operator: d.engine.Operator, Reason: d.state.Record.Log.Reason(), Outcome: string(outcome), Message: message,
	})
}

// notifyEnd follows every notice of a start.
func (d *driver) notifyEnd(result Result, err error) {
	if d.state.Record.Run == "" {
		return
	}
	if err != nil {
		d.notify(model.NoticeFailed, err.Error(), cmp.Or(result.Outcome, OutcomeRefused))
		return
	}
	d.notify(model.NoticeEnded, result.Summary, result.Outcome)
}

// notifyingStalls passes events on, and posts one notice for each stall.
func (d *driver) notifyingStalls(observer progress.Observer) progress.Observer {
	var notified time.Time
	return func(event progress.Event) {
		if event.Kind == progress.EventStalled && (notified.IsZero() || event.StalledSince.After(notified)) {
			notified = event.At
			d.notify(model.NoticeStalled, event.Message, "")
		}
		if observer != nil {
			observer(event)
		}
	}
}
