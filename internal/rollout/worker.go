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
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// worker takes one cluster through a stage, one pool at a time.
type worker struct {
	run   *runner
	file  *spec.File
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
	w := &worker{run: r, file: r.file, stage: stage, members: members, cluster: cluster, engine: r.rollout.Backend.Engine(cluster.Source)}
	w.engine.Notify = func(notice model.Notice) { r.notify(stage.Name, notice) }
	return w
}

func (w *worker) notice(ref, message string) {
	w.run.emit(Event{Kind: EventNotice, Stage: w.stage.Name, Ref: ref, Message: message})
}

// pools leaves out those that were skipped.
func (w *worker) pools() []state.Pool {
	return slices.DeleteFunc(slices.Clone(w.cluster.Pools), func(pool state.Pool) bool {
		return w.run.state().IsSkipped(w.cluster.SubjectOf(pool).Ref)
	})
}

// task is the work on one pool or control plane.
type task struct {
	// request lacks only its target.
	request upgrade.Request
	// isListed means that the cloud listed the subject. The names in a stored state have been checked only against that.
	isListed bool
	// movesByItself means that the subject may be empty, or busy, and yet be ready for its step.
	movesByItself bool
}

func (w *worker) poolTask(pool model.Pool) task {
	return task{request: poolRequest(w.file, w.stage, pool), isListed: w.run.listed.row(pool) != nil}
}

func (w *worker) nodePoolTask(pool model.Pool) task {
	return task{request: poolRequest(w.file, w.stage, pool), isListed: true, movesByItself: true}
}

func (w *worker) controlPlaneTask() task {
	request := controlPlaneRequest(w.file, w.stage, w.run.listed.named(w.cluster, w.listedPools()))
	request.NamedNodePools = w.run.namedNodePools
	return task{request: request, isListed: w.run.listed.cluster(w.cluster) != nil}
}

// resumeOpenRuns carries on what the last poll showed as unfinished.
func (w *worker) resumeOpenRuns(ctx context.Context) error {
	var tasks []task
	if w.cluster.ControlPlane {
		tasks = append(tasks, w.controlPlaneTask())
	}
	for _, pool := range w.pools() {
		tasks = append(tasks, w.poolTask(w.cluster.SubjectOf(pool)))
	}
	for _, row := range w.run.listed.nodePoolsOf(w.stage, w.cluster) {
		if !w.run.state().IsSkipped(row.Ref) {
			tasks = append(tasks, w.nodePoolTask(row.Pool))
		}
	}
	nothingNew := func(subject.State) (model.Target, error) { return model.Target{}, nil }
	for _, open := range tasks {
		if !w.showedOpenRun(open) {
			continue
		}
		if err := w.advance(ctx, open, nothingNew); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) showedOpenRun(t task) bool { return w.run.listed.runOf(t.request.Subject()) != nil }

func (w *worker) upgradeCluster(ctx context.Context) error {
	err := sequence.Runner{Goal: goalOf(w.file, w.cluster), Read: w.read, Execute: w.takeStep}.Run(ctx)
	if errors.Is(err, errGone) {
		return nil
	}
	return err
}

// read calls every member unfinished, since only its own step reads it well enough to say otherwise.
func (w *worker) read(ctx context.Context) (sequence.Cluster, error) {
	cluster := sequence.Cluster{ControlPlane: w.cluster.Subject()}
	for _, pool := range w.pools() {
		cluster.Members = append(cluster.Members, sequence.Member{Subject: w.cluster.SubjectOf(pool), Unfinished: true})
	}
	if !w.cluster.ControlPlane {
		return cluster, nil
	}
	err := w.advance(ctx, w.controlPlaneTask(), func(found subject.State) (model.Target, error) {
		nodePools, err := w.readNodePools(ctx, found)
		if err != nil {
			return model.Target{}, err
		}
		installed, err := w.engine.Source().ReadAddons(ctx, found.Pool.Cluster)
		if err != nil && transport.ClassOf(err) != transport.Denied { // the control plane's check says that they are not checked
			return model.Target{}, err
		}
		cluster.Addons = addonUpdates(w.file, installed, found.Pool.Version)
		cluster.Version = found.Pool.Version
		cluster.Unfinished = found.Pool.State == model.StateFailed
		cluster.Members = append(cluster.Members, nodePools...)
		return model.Target{}, nil
	})
	if err == nil && cluster.Version == "" {
		return cluster, errGone
	}
	return cluster, err
}

func (w *worker) takeStep(ctx context.Context, step sequence.Step) error {
	switch step.Kind {
	case sequence.UpgradePool:
		return w.advance(ctx, w.poolTask(step.Subject), func(found subject.State) (model.Target, error) {
			if step.Target.Version == "" {
				return w.nextImage(ctx, found)
			}
			return w.nextVersion(ctx, found, step.Target.Version)
		})
	case sequence.PauseNodePool:
		// The control plane's own run pauses them, so that its abort can end the pauses.
	case sequence.UpgradeControlPlane:
		return w.advance(ctx, w.controlPlaneTask(), func(found subject.State) (model.Target, error) {
			return w.nextForControlPlane(ctx, found, step)
		})
	case sequence.UpdateAddon:
		update := w.controlPlaneTask()
		update.request.AddonUpdate = &step.Addon
		return w.advance(ctx, update, func(found subject.State) (model.Target, error) { return w.nextForAddon(ctx, found, step.Addon) })
	case sequence.ReleaseNodePool:
		return w.releaseNodePool(ctx, step)
	case sequence.WatchNodePool:
		return w.watchNodePool(ctx, step)
	}
	return nil
}

// nextTarget returns what a pool or a control plane should be upgraded to now, or the zero Target if it is done.
type nextTarget func(subject.State) (model.Target, error)

// maxRuns is more upgrades than any pool needs to reach one version.
const maxRuns = 10

// advance makes runs until a subject is done. Each begins with a new read.
func (w *worker) advance(ctx context.Context, t task, next nextTarget) error {
	ref := t.request.Subject().Ref
	for range maxRuns {
		var isDone bool
		err := w.retryPolicy(ref).Do(ctx, func() (err error) {
			isDone, err = w.runOnce(ctx, t, next)
			for errors.Is(err, errGateClosed) && ctx.Err() == nil {
				isDone, err = w.runOnce(ctx, t, next) // this one waits for the window
			}
			return err
		})
		if err != nil {
			return w.conclude(ctx, ref, err)
		}
		if isDone {
			return nil
		}
	}
	return w.conclude(ctx, ref, fmt.Errorf("it has not reached %s after %d upgrades", w.file.Target(), maxRuns))
}

func (w *worker) runOnce(ctx context.Context, t task, next nextTarget) (isDone bool, err error) {
	if w.run.mustStop() && !w.showedOpenRun(t) {
		return false, errHalted
	}
	found, err := w.inspect(ctx, t)
	if err != nil {
		return false, err
	}
	ref, last := found.Pool.Ref, found.View.Last
	if last.Open() && last.Kind != record.KindFreeze {
		return false, w.resume(ctx, t, last)
	}
	if abort, isAborted := w.run.view.abortObstacle(w.run.state(), w.stage.Name, ref, last.LastAbort()); isAborted {
		return false, w.run.failedError([]state.Event{abort.asFailure()})
	}
	if err := w.noteRaisedMaximum(ctx, ref, last); err != nil {
		return false, err
	}
	if found.Pool.State.InFlight() && !t.movesByItself {
		return false, errBusy
	}
	if !found.Pool.Version.Valid() && !t.movesByItself {
		return false, transport.Errorf(transport.Unavailable, "the cloud reports no version for %s", ref)
	}
	t.request.Target, err = next(found)
	if err != nil || t.request.Target.IsZero() {
		return err == nil, err
	}
	return false, w.start(ctx, t)
}

// inspect believes only what belongs to the member, and has a readable record.
func (w *worker) inspect(ctx context.Context, t task) (subject.State, error) {
	found, err := w.engine.Inspect(ctx, t.request.Subject())
	switch {
	case err != nil:
		return found, notRead{err}
	case errors.Is(found.ClusterErr, model.ErrWrongCluster):
		return found, found.ClusterErr
	case !t.isListed:
		return found, transport.Errorf(transport.Conflict, "%s exists, but the cloud did not list it; run the rollout again",
			found.Pool.Ref)
	case found.View.Unreachable != nil && !w.file.Accepts(model.CheckClusterUnreachable):
		return found, unreadableRecord{found.View.Unreachable}
	}
	return found, nil
}

// conclude ends the work on a subject after an error that waiting has not cured.
func (w *worker) conclude(ctx context.Context, ref string, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case w.causeOf(err) == sequence.NotFound:
		w.notice(ref, errGone.Error())
		return nil
	case !isFailure(err):
		return err
	}
	ofRun, hasRun := errors.AsType[runFailed](err)
	failure := state.Event{Kind: state.Failed, Stage: w.stage.Name, Ref: ref, Message: shortened(err.Error()), Left: ofRun.left}
	if !hasRun {
		w.run.notify(w.stage.Name, model.Notice{Event: model.NoticeFailed, Action: "upgrade", Ref: ref, Message: failure.Message})
	}
	w.run.halted.Store(true)
	return cmp.Or(w.run.record(ctx, failure), errHalted)
}

// maxMessage keeps a cloud's long error from filling the state.
const maxMessage = 1000

func shortened(message string) string {
	if runes := []rune(message); len(runes) > maxMessage {
		return string(runes[:maxMessage]) + "…"
	}
	return message
}
