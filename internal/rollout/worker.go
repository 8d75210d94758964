package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// worker takes one cluster through a stage, one pool at a time.
type worker struct {
	*runner
	stage spec.Stage
	// members are all of the stage's clusters.
	members []state.Cluster
	cluster state.Cluster
	engine  *upgrade.Engine
	// hasUpgraded means that the cluster may still be settling after a step of ours.
	hasUpgraded bool
}

// errGone means that a member has been deleted since the rollout began.
var errGone = errors.New("it no longer exists")

func (r *runner) newWorker(stage spec.Stage, members []state.Cluster, cluster state.Cluster) *worker {
	cluster = r.listed.withOwnContext(cluster)
	w := &worker{runner: r, stage: stage, members: members, cluster: cluster, engine: r.Backend.Engine(cluster.Source)}
	w.engine.Notify = func(notice model.Notice) { r.notify(stage.Name, notice) }
	return w
}

// pools leaves out those that were skipped.
func (w *worker) pools() []state.Pool {
	return slices.DeleteFunc(slices.Clone(w.cluster.Pools), func(pool state.Pool) bool {
		return w.state().IsSkipped(w.cluster.SubjectOf(pool).Ref)
	})
}

// resumeOpenRuns carries on what the last poll showed as unfinished.
func (w *worker) resumeOpenRuns(ctx context.Context) error {
	var subjects []model.Pool
	if w.cluster.ControlPlane {
		subjects = append(subjects, w.cluster.Subject())
	}
	for _, pool := range w.pools() {
		subjects = append(subjects, w.cluster.SubjectOf(pool))
	}
	for _, row := range w.listed.nodePoolsOf(w.stage, w.cluster) {
		if w.takesNodePool(row.Pool) {
			subjects = append(subjects, row.Pool)
		}
	}
	nothingNew := func(upgrade.Inspection) (model.Target, error) { return model.Target{}, nil }
	for _, subject := range subjects {
		if !w.showedOpenRun(subject) {
			continue
		}
		if err := w.advance(ctx, subject, nothingNew); err != nil {
			return err
		}
	}
	return nil
}

// upgradeCluster keeps the pools level with the control plane, which moves one minor version at a time.
func (w *worker) upgradeCluster(ctx context.Context) error {
	if !w.cluster.ControlPlane {
		return w.upgradePools(ctx, w.File.To)
	}
	for {
		var current model.Version
		err := w.advance(ctx, w.cluster.Subject(), func(found upgrade.Inspection) (model.Target, error) {
			current = found.Pool.Version
			return model.Target{}, nil
		})
		if err != nil || current == "" {
			return err // without an error, the cluster is gone
		}
		if err := w.upgradePools(ctx, levelFor(current, w.File.To)); err != nil {
			return err
		}
		if err := w.upgradeNodePools(ctx, current.Minor()); err != nil {
			return err
		}
		err = w.advance(ctx, w.cluster.Subject(), func(found upgrade.Inspection) (model.Target, error) {
			return w.nextForControlPlane(ctx, found, current)
		})
		if err != nil || isAtLeast(current, w.File.To) {
			return err
		}
	}
}

func (w *worker) upgradePools(ctx context.Context, level model.Version) error {
	for _, pool := range w.pools() {
		err := w.advance(ctx, w.cluster.SubjectOf(pool), func(found upgrade.Inspection) (model.Target, error) {
			if level == "" {
				return w.nextImage(ctx, found, pool)
			}
			return w.nextVersion(ctx, found, level)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// nextTarget returns what a pool or a control plane should be upgraded to now, or the zero Target if it is done.
type nextTarget func(upgrade.Inspection) (model.Target, error)

// advance takes steps until a subject is done. Each begins with a new read.
func (w *worker) advance(ctx context.Context, subject model.Pool, next nextTarget) error {
	attempts := w.newAttempts(subject.Ref)
	for steps := 0; steps < maxSteps; {
		done, err := w.step(ctx, subject, next)
		if done {
			return nil
		}
		if err == nil {
			steps++
			attempts = w.newAttempts(subject.Ref)
			continue
		}
		if err := attempts.wait(ctx, err); err != nil {
			return w.conclude(ctx, subject, err)
		}
	}
	return w.conclude(ctx, subject, fmt.Errorf("it has not reached %s after %d upgrades", w.File.Target(), maxSteps))
}

// step makes at most one run.
func (w *worker) step(ctx context.Context, subject model.Pool, next nextTarget) (done bool, err error) {
	if w.mustStop() && !w.showedOpenRun(subject) {
		return false, errHalted
	}
	found, err := w.inspect(ctx, subject)
	if err != nil {
		return false, err
	}
	if last := found.Record; last.Open() && last.Kind != record.KindFreeze {
		return false, w.resume(ctx, subject, last)
	}
	if abort, isAborted := w.view.abortObstacle(w.state(), w.stage.Name, subject.Ref, found.Record.LastAbort()); isAborted {
		return false, w.failedError([]state.Event{abort.asFailure()})
	}
	if err := w.noteRaisedMaximum(ctx, subject.Ref, found.Record); err != nil {
		return false, err
	}
	isNodePool := subject.Karpenter != nil // it may be empty, or drifting by itself
	if found.Pool.State.InFlight() && !isNodePool {
		return false, errBusy
	}
	if !found.Pool.Version.Valid() && !isNodePool {
		return false, transport.Errorf(transport.Unavailable, "the cloud reports no version for %s", subject.Ref)
	}
	target, err := next(found)
	if err != nil || target.IsZero() {
		return err == nil, err
	}
	return false, w.start(ctx, subject, target)
}

func (w *worker) showedOpenRun(subject model.Pool) bool {
	if subject.ID == "" {
		listed := w.listed.cluster(w.cluster)
		return listed != nil && listed.Run != nil
	}
	row := w.listed.row(subject)
	return row != nil && row.Run != nil
}

// inspect believes only what belongs to the member, and has a readable record.
func (w *worker) inspect(ctx context.Context, subject model.Pool) (upgrade.Inspection, error) {
	found, err := w.engine.Inspect(ctx, subject)
	switch {
	case err != nil:
		return found, notRead{err}
	case errors.Is(found.ClusterErr, model.ErrWrongCluster):
		return found, found.ClusterErr
	case !w.isListed(subject):
		// The names in a stored state have been checked only against the listing.
		return found, transport.Errorf(transport.Conflict, "%s exists, but the cloud did not list it; run the rollout again", subject.Ref)
	case found.RecordErr != nil && !w.File.Accepts(model.CheckClusterUnreachable):
		return found, unreadableRecord{found.RecordErr}
	}
	return found, nil
}

func (w *worker) isListed(subject model.Pool) bool {
	return w.listed.cluster(w.cluster) != nil && (subject.ID == "" || subject.Karpenter != nil || w.listed.row(subject) != nil)
}

// conclude ends the work on a subject after an error that waiting has not cured.
func (w *worker) conclude(ctx context.Context, subject model.Pool, err error) error {
	switch {
	case errors.Is(err, errGone):
		w.emit(Event{Kind: EventNotice, Stage: w.stage.Name, Ref: subject.Ref, Message: "it no longer exists"})
		return nil
	case ctx.Err() != nil || !isFailure(err):
		return err
	}
	failure := state.Event{Kind: state.Failed, Stage: w.stage.Name, Ref: subject.Ref, Message: shortened(err.Error())}
	if _, known := errors.AsType[runFailed](err); !known {
		w.notify(w.stage.Name, model.Notice{Event: model.NoticeFailed, Action: "upgrade", Ref: subject.Ref, Message: failure.Message})
	}
	w.halted.Store(true)
	return cmp.Or(w.record(ctx, failure), errHalted)
}

// maxMessage keeps a cloud's long error from filling the state.
const maxMessage = 1000

func shortened(message string) string {
	if runes := []rune(message); len(runes) > maxMessage {
		return string(runes[:maxMessage]) + "…"
	}
	return message
}
