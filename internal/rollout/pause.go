package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
)

// A pause must reach a rollout whose Lease someone holds. So it is stored without that, and a run looks for one before each start.

// pauseKeySuffix gives a pause a local file of its own, which no run overwrites.
const pauseKeySuffix = "-pause"

// Pause says who has paused a rollout.
type Pause struct {
	Operator string    `json:"operator"`
	At       time.Time `json:"at"`
	Reason   string    `json:"reason,omitempty"`
}

func (p *Pause) String() string {
	text := fmt.Sprintf("paused by %s since %s", p.Operator, when(p.At.Local()))
	if p.Reason != "" {
		text += " (reason: " + p.Reason + ")"
	}
	return text
}

// Pause returns the newest that holds, or nil.
func (v *View) Pause() *Pause { return v.pauseIn(v.State) }

func (v *View) pauseIn(current *state.State) *Pause {
	for _, stage := range current.Stages {
		isLeft := slices.ContainsFunc(stage.Clusters, func(cluster state.Cluster) bool { return !v.spares(cluster.Ref) })
		pauses := current.Pauses(stage.Name)
		if isLeft && !current.HasPassed(stage.Name) && len(pauses) > 0 {
			last := pauses[len(pauses)-1]
			return &Pause{Operator: last.Operator, At: last.At, Reason: last.Message}
		}
	}
	return nil
}

// ResumeCommand is the line that ends a pause.
func ResumeCommand(file *spec.File) string {
	return model.Program + " rollout resume " + model.ShellWord(cmp.Or(file.Path, "FILE"))
}

// RefusePaused returns an error that wraps ErrNotFinished, if the rollout is paused.
func (v *View) RefusePaused() error { return v.pausedError(v.State) }

func (v *View) pausedError(current *state.State) error {
	pause := v.pauseIn(current)
	if pause == nil {
		return nil
	}
	return notFinished("rollout %s is %s; `%s` ends that", v.File.Name, pause, ResumeCommand(v.File))
}

// RefusePause returns why the rollout cannot be paused, or nil.
func (v *View) RefusePause() error {
	switch {
	case !v.HasStarted():
		return cmp.Or(v.Unread(), fmt.Errorf("rollout %s has not started, so there is nothing to pause", v.File.Name))
	case v.State.IsFinished():
		return fmt.Errorf("rollout %s is finished, so there is nothing to pause", v.File.Name)
	}
	return nil
}

// Pause lets the upgrades that are running finish, and keeps every run from starting another. It updates the view.
func (r *Rollout) Pause(ctx context.Context, view *View, reason string) error {
	if err := view.RefusePause(); err != nil {
		return err
	}
	missed, err := r.decide(ctx, view, state.Event{Kind: state.Paused, Message: reason})
	if home := homeOf(view).Ref; err == nil && missed[home] != nil {
		return transport.Errorf(transport.Unavailable, "%s did not take the pause, so a run on another machine may go on: %v; "+
			"restore access, and pause again", home, missed[home])
	}
	return err
}

// Resume ends the pauses that the view shows. It starts no run.
func (r *Rollout) Resume(ctx context.Context, view *View, reason string) error {
	if err := view.Unread(); err != nil {
		return err
	}
	var events []state.Event
	for _, stage := range view.State.Stages {
		resumed := state.Event{Kind: state.Resumed, Stage: stage.Name, Message: reason}
		for _, pause := range view.State.All(state.Paused) {
			resumed.Clears = append(resumed.Clears, pause.ID)
		}
		events = append(events, resumed)
	}
	missed, err := r.decide(ctx, view, events...)
	for _, stage := range view.State.Stages {
		hasIt := func(cluster state.Cluster) bool { return missed[cluster.Ref] == nil || view.spares(cluster.Ref) }
		if err == nil && !view.State.HasPassed(stage.Name) && !slices.ContainsFunc(stage.Clusters, hasIt) {
			ref := stage.Clusters[0].Ref
			return transport.Errorf(transport.Unavailable, "%s did not take the resume, so other machines still see the pause: %v; "+
				"restore access, and resume again", ref, missed[ref])
		}
	}
	return err
}

// decide stores events without the Lease. It returns, by ref, why a cluster has no copy of them.
func (r *Rollout) decide(ctx context.Context, view *View, events ...state.Event) (missed map[string]error, _ error) {
	if err := r.RefuseReadOnly(view); err != nil {
		return nil, err
	}
	next := view.State.With(r.Operator, time.Now(), events...)
	text, err := json.Marshal(next)
	if err != nil {
		return nil, err
	}
	if err := r.Local.WriteRollout(r.key()+pauseKeySuffix, text); err != nil {
		return nil, err
	}
	view.State = next
	run := r.newRunner(view, Options{})
	run.addReplicas()
	missed = map[string]error{}
	for i, err := range run.publishToAll(ctx) {
		missed[run.replicas[i].Ref] = err
	}
	return missed, nil
}

// stopIfPaused is for a run that waits. What cannot be read now is left to mayStart.
func (r *runner) stopIfPaused(ctx context.Context) error {
	defer r.lock()()
	_ = r.readPauses(ctx)
	return r.view.pausedError(r.state())
}

// readPauses asks this machine and the cluster with the Lease. Only if that shows a pause does it ask the others, which alone
// can vouch for a resume. The caller holds the lock.
func (r *runner) readPauses(ctx context.Context) error {
	texts, err := r.rollout.Local.ReadRollouts()
	if err != nil {
		return err
	}
	r.current.Store(r.state().WithPausesOf(r.rollout.sortCopies(texts).own))
	home := homeOf(r.view).Ref
	err = r.readPausesOf(ctx, r.replicas[slices.IndexFunc(r.replicas, func(known *replica) bool { return known.Ref == home })])
	for _, other := range r.replicas {
		if other.Ref != home && r.view.pauseIn(r.state()) != nil {
			_ = r.readPausesOf(ctx, other) // without its resume, the pause holds
		}
	}
	if err != nil && !r.file.Accepts(model.CheckClusterUnreachable) {
		return transport.Errorf(transport.Unavailable,
			"the rollout's state in %s cannot be read, so a pause could be missed: %v", home, err)
	}
	return nil
}

func (r *runner) readPausesOf(ctx context.Context, from *replica) error {
	stored, err := r.readCopy(ctx, from)
	if err != nil {
		return err
	}
	if theirs, _ := r.rollout.decode([]byte(stored.Data[stateField])); theirs != nil { // a damaged copy has no pause
		r.current.Store(r.state().WithPausesOf(theirs.TrustedFrom(from.Ref)))
	}
	return nil
}
