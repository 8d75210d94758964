package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
)

// windowPoll limits one sleep before a window, since a laptop's timers stand still while it sleeps.
const windowPoll = 10 * time.Minute

// errHalted stops a cluster's work because of an error elsewhere, which is the one to report.
var errHalted = errors.New("the rollout has stopped")

func (r *runner) runStage(ctx context.Context, stage spec.Stage, members []state.Cluster) error {
	if err := r.awaitApproval(ctx, stage); err != nil {
		return cmp.Or(r.failure(), err)
	}
	members = slices.DeleteFunc(slices.Clone(members), func(c state.Cluster) bool { return r.state().IsSkipped(c.Ref) })
	if r.failure() == nil {
		r.emitf(EventStage, stage.Name, "stage %s: %s", stage.Name, model.Plural(len(members), "cluster"))
	}
	// Unfinished runs go first: their pools are frozen, and one that has failed must stop the rest.
	if err := r.forEachCluster(stage, members, func(w *worker) error { return w.resumeOpenRuns(ctx) }); err != nil {
		return err
	}
	if err := r.upgradeAndSoak(ctx, stage, members); err != nil {
		return err
	}
	if err := r.pollAgain(ctx); err != nil {
		return err
	}
	if err := r.record(ctx, state.Event{Kind: state.Passed, Stage: stage.Name}); err != nil {
		return err
	}
	r.emitf(EventStage, stage.Name, "stage %s is done", stage.Name)
	return nil
}

// pollAgain comes before a stage passes: in the hours that it took, pools may have been made and the file edited.
func (r *runner) pollAgain(ctx context.Context) error {
	if r.file.WasEdited() {
		return ErrFileEdited
	}
	if err := r.stopIfPaused(ctx); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		r.setView(r.rollout.After(ctx, r.view, r.state()))
		silence := r.rollout.refuseSilentSources(r.view)
		if silence == nil || attempt == maxAttempts {
			return cmp.Or(context.Cause(ctx), r.failure(), silence)
		}
		if err := transport.Sleep(ctx, r.rollout.Refresh); err != nil {
			return err
		}
	}
}

// upgradeAndSoak reads every member again after the soak. If one still had work to do, the soak begins again.
func (r *runner) upgradeAndSoak(ctx context.Context, stage spec.Stage, members []state.Cluster) error {
	for soaked := false; ; soaked = true {
		if err := r.forEachCluster(stage, members, func(w *worker) error { return w.upgradeCluster(ctx) }); err != nil {
			return err
		}
		if stage.SoakTime() == 0 || (soaked && r.soakHasBegun(stage)) {
			return nil
		}
		if err := r.soak(ctx, stage, members); err != nil {
			return cmp.Or(r.failure(), err)
		}
	}
}

// forEachCluster lets work that has begun finish after an error elsewhere. It returns any failure, also an earlier run's.
func (r *runner) forEachCluster(stage spec.Stage, members []state.Cluster, work func(*worker) error) error {
	err := parallel.EachOf(stage.ClustersAtOnce(), members, func(_ int, cluster state.Cluster) error {
		err := work(r.newWorker(stage, members, cluster))
		if err != nil {
			r.halted.Store(true)
		}
		if errors.Is(err, errHalted) {
			return nil
		}
		return err
	})
	return cmp.Or(r.failure(), err)
}

func (r *runner) awaitApproval(ctx context.Context, stage spec.Stage) error {
	if !stage.Approval || r.state().Has(state.Approved, stage.Name) {
		return nil
	}
	if err := r.failure(); err != nil {
		return err
	}
	need := fmt.Sprintf("stage %s needs an approval: run `%s`", stage.Name, r.rollout.command("--approve", stage.Name))
	// A scheduled job meets this many times, and the team is told once.
	if !r.state().Has(state.ApprovalAsked, stage.Name) {
		if err := r.askTeam(ctx, stage, need); err != nil {
			return err
		}
	}
	if r.options.Ask == nil || !r.options.Ask(ctx, stage.Name) {
		return notFinished("%s", need)
	}
	return r.record(ctx, state.Event{Kind: state.Approved, Stage: stage.Name})
}

func (r *runner) mustStop() bool { return r.halted.Load() || r.failure() != nil }

// askTeam stores that the team was asked only once the notice has arrived, so that a later run sends it again.
func (r *runner) askTeam(ctx context.Context, stage spec.Stage, need string) error {
	notice := r.noticeOf(stage.Name, model.Notice{Event: model.NoticeApprovalNeeded, Message: need})
	if r.rollout.Deliver == nil || !r.rollout.Deliver(ctx, notice) {
		return nil
	}
	return r.record(ctx, state.Event{Kind: state.ApprovalAsked, Stage: stage.Name})
}

// awaitWindow returns once something may start, as far as the time and earlier failures go.
func (r *runner) awaitWindow(ctx context.Context, stage spec.Stage) error {
	for told := false; !r.mustStop(); told = true {
		now := time.Now()
		if stage.Window.IsOpen(now) {
			return nil
		}
		opens := stage.Window.NextOpen(now)
		waiting := fmt.Sprintf("the window of stage %s is closed until %s", stage.Name, when(opens))
		if r.options.NoWait {
			return notFinished("%s", waiting)
		}
		if err := r.stopIfPaused(ctx); err != nil {
			return err
		}
		if !told {
			r.emitf(EventWaiting, stage.Name, "%s", waiting)
		}
		if err := transport.Sleep(ctx, min(opens.Sub(now), windowPoll)); err != nil {
			return err
		}
	}
	return errHalted
}

// errGateClosed means that something changed between a plan and its start.
var errGateClosed = errors.New("the window has closed, or the rollout has stopped")

// mayStart is the last word before a pool or a control plane starts.
func (r *runner) mayStart(ctx context.Context, stage spec.Stage) error {
	defer r.lock()()
	if err := r.confirmClaim(ctx); err != nil {
		return err
	}
	if r.file.WasEdited() {
		return ErrFileEdited
	}
	unread := r.readPauses(ctx)
	if err := cmp.Or(r.view.pausedError(r.state()), unread); err != nil {
		return err
	}
	if r.mustStop() || !stage.Window.IsOpen(time.Now()) {
		return errGateClosed
	}
	return nil
}
