package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
)

// Options are what an operator adds to one run of a rollout.
type Options struct {
	// Approve and Retry name stages, and Skip the refs of pools or clusters.
	Approve, Retry, Skip []string
	// Reason goes into the record of each run. Without it, that of the rollout's start does.
	Reason string
	// NoWait ends the run with ErrNotFinished at a soak or a closed window.
	NoWait bool
	// Ask puts a stage before a person. Without it, a missing approval ends the run with ErrNotFinished.
	Ask func(ctx context.Context, stage string) bool
	// Observer must not block. It is called from several goroutines.
	Observer func(Event)
}

// runner is one process's run of a rollout.
type runner struct {
	*Rollout
	options Options
	view    *View
	listed  fleetIndex
	current atomic.Pointer[state.State]
	// halted is set once a cluster has met an error, so that no other starts anything.
	halted atomic.Bool

	// locked guards all below. It is a channel because its holder waits on the network.
	locked    chan struct{}
	claim     *store.Claim
	replicas  []*replica
	leftovers []error
}

func (r *runner) state() *state.State { return r.current.Load() }

func (r *runner) lock() (unlock func()) {
	r.locked <- struct{}{}
	return func() { <-r.locked }
}

// CheckOptions refuses a stage or a ref that the rollout does not have.
func (v *View) CheckOptions(options Options) error {
	stages := v.File.StageNames()
	for _, name := range slices.Concat(options.Approve, options.Retry) {
		if !slices.Contains(stages, name) {
			advice := model.Suggest(name, stages, "the stages are "+strings.Join(stages, ", "))
			return spec.NewMistake("there is no stage %q; %s", name, advice)
		}
	}
	status := v.Status(time.Now())
	for _, ref := range options.Skip {
		hasFailed := slices.ContainsFunc(v.State.All(state.Failed), func(failure state.Event) bool { return failure.Ref == ref })
		if !v.State.HasMember(ref) && !status.shows(ref) && !hasFailed {
			return spec.NewMistake("%q is not a pool or a cluster of this rollout; give the full ref, as `rollout status` shows it", ref)
		}
	}
	return nil
}

// RefuseReadOnly returns why a member may not be written, or nil.
func (r *Rollout) RefuseReadOnly(view *View) error {
	for _, cluster := range view.State.Clusters() {
		if why := r.Backend.WhyReadOnly(cluster.Source); why != "" && !view.State.IsSkipped(cluster.Ref) {
			return fmt.Errorf("%s cannot be changed: %s", cluster.Ref, why)
		}
	}
	return nil
}

// Run carries a rollout on from what Read found, until it is finished, has failed, or must wait.
// It returns the state as it left it.
func (r *Rollout) Run(ctx context.Context, view *View, options Options) (*state.State, error) {
	if err := view.CheckOptions(options); err != nil {
		return view.State, err
	}
	if view.IsFinished() {
		return view.State, nil
	}
	if err := cmp.Or(r.RefuseReadOnly(view), view.refuseOnlyUnknown()); err != nil {
		return view.State, err
	}
	run := &runner{Rollout: r, options: options, locked: make(chan struct{}, 1)}
	run.current.Store(view.State)
	held, err := run.takeClaim(ctx, homeOf(view.State, options.Skip))
	if err != nil {
		return view.State, err
	}
	defer run.claim.Release(held)
	err = run.begin(held, view)
	if err == nil {
		err = run.runStages(held)
	}
	return run.state(), cmp.Or(context.Cause(held), err, errors.Join(run.leftovers...))
}

// begin reads everything again, now that nobody else can change it, and stores the operator's decisions.
func (r *runner) begin(ctx context.Context, shown *View) error {
	view, err := r.Read(ctx)
	if err != nil {
		return err
	}
	switch {
	case shown.HasStarted() && view.HasStarted():
		view.State = state.Merge(view.State, shown.State)
	case shown.HasStarted():
		view.State = shown.State // its copies could not be read this time
	}
	sameMembers := slices.EqualFunc(view.State.Stages, shown.State.Stages, func(a, b state.Stage) bool {
		return slices.Equal(refsOf(a), refsOf(b))
	})
	if !sameMembers || homeOf(view.State, r.options.Skip).Ref != homeOf(shown.State, r.options.Skip).Ref {
		return transport.Errorf(transport.Conflict, "the rollout's members have changed since they were shown; run it again")
	}
	if !view.HasStarted() {
		view.State.Started, view.State.Operator = time.Now().UTC(), r.Operator
		view.State.Reason = r.options.Reason
	}
	r.view, r.listed = view, indexFleet(view.Snapshot)
	r.current.Store(view.State)
	for _, cluster := range view.State.Clusters() {
		r.replicas = append(r.replicas, &replica{Cluster: r.listed.withOwnContext(cluster)})
	}
	return r.record(ctx, r.decisions()...)
}

func (r *runner) decisions() (events []state.Event) {
	current := r.state()
	for _, stage := range r.options.Approve {
		if !current.Has(state.Approved, stage) {
			events = append(events, state.Event{Kind: state.Approved, Stage: stage})
		}
	}
	for _, ref := range r.options.Skip {
		if !current.IsSkipped(ref) {
			events = append(events, state.Event{Kind: state.Skipped, Ref: ref})
		}
	}
	for _, failure := range current.Failures() {
		if slices.Contains(r.options.Retry, failure.Stage) {
			events = append(events, state.Event{Kind: state.Retried, Stage: failure.Stage, Ref: failure.Ref, Clears: []string{failure.ID}})
		}
	}
	return events
}

func (r *runner) runStages(ctx context.Context) error {
	for i, stage := range r.File.Stages {
		// A colleague who never heard that the stage had passed may have begun another run in it.
		if r.state().Has(state.Passed, stage.Name) && len(r.view.openRuns(r.listed, i)) == 0 {
			continue
		}
		if err := r.runStage(ctx, stage, r.state().Stages[i].Clusters); err != nil {
			return err
		}
	}
	return r.failure()
}

// failure describes the first failure that nobody has answered, or is nil.
func (r *runner) failure() error {
	failures := r.state().Failures()
	if len(failures) == 0 {
		return nil
	}
	first := failures[0]
	return &FailedError{fmt.Sprintf("stage %s failed at %s%s: %s\nFix that and run `%s`, or go on without it with `%s`",
		first.Stage, first.Ref, model.AndMore(len(failures)-1), first.Message,
		r.command("--retry", first.Stage), r.command("--skip", first.Ref))}
}

// FailedError means that a pool or a soak has failed, now or in an earlier run.
type FailedError struct{ message string }

func (e *FailedError) Error() string { return e.message }
