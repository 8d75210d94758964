package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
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
	// Approve and Retry name stages, and Skip and Unskip the refs of pools or clusters.
	Approve, Retry, Skip, Unskip []string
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
	rollout *Rollout
	file    *spec.File
	options Options
	// namedNodePools are the refs of those that the plan named. The run writes to no other.
	namedNodePools []string
	view           *View
	listed         fleetIndex
	// obstacles are those of the view. These three change only while no worker runs.
	obstacles []obstacle
	current   atomic.Pointer[state.State]
	// halted is set once a cluster has met an error, so that no other starts anything.
	halted atomic.Bool

	// locked guards all below. It is a channel because its holder waits on the network.
	locked   chan struct{}
	claim    *store.Claim
	replicas []*replica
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
	for _, ref := range options.Unskip {
		isIt := func(skip state.Event) bool { return skip.Ref == ref }
		if !slices.ContainsFunc(v.State.All(state.Skipped), isIt) || slices.Contains(options.Skip, ref) {
			return spec.NewMistake("%q was not skipped in an earlier run; give the ref as it was given to --skip", ref)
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
		if why := r.Backend.WhyReadOnly(cluster.Source); why != "" && !view.spares(cluster.Ref) {
			return fmt.Errorf("%s cannot be changed: %s", cluster.Ref, why)
		}
	}
	return nil
}

// Run carries a rollout on from what Read found, until it is finished, has failed, or must wait.
// It returns the state as it left it.
func (r *Rollout) Run(ctx context.Context, view *View, options Options) (*state.State, error) {
	view.skipping = options.Skip
	if err := cmp.Or(view.CheckOptions(options), view.RefusePaused(), view.Unread()); err != nil {
		return view.State, err
	}
	if view.IsFinished() && len(options.Unskip) == 0 {
		return view.State, nil
	}
	if err := cmp.Or(r.RefuseReadOnly(view), view.refuseOnlyUnknown()); err != nil {
		return view.State, err
	}
	if !view.HasStarted() {
		if err := r.refuseHopeless(ctx, view); err != nil {
			return view.State, err
		}
	}
	run := r.newRunner(view, options)
	held, err := run.takeClaim(ctx, run.listed.withOwnContext(homeOf(view)))
	if err != nil {
		return view.State, err
	}
	defer run.claim.Release(held)
	err = run.begin(held, view)
	if err == nil {
		err = run.runStages(held)
	}
	return run.state(), cmp.Or(context.Cause(held), err)
}

func (r *Rollout) newRunner(view *View, options Options) *runner {
	run := &runner{rollout: r, file: r.File, options: options, namedNodePools: view.nodePoolRefs(), locked: make(chan struct{}, 1)}
	run.current.Store(view.State)
	run.setView(view)
	return run
}

func (r *runner) setView(view *View) {
	r.view = view
	r.listed = indexFleet(view.Snapshot)
	r.obstacles = view.obstacles(r.listed)
}

// begin reads everything again, now that nobody else can change it, and stores the operator's decisions.
func (r *runner) begin(ctx context.Context, shown *View) error {
	view, err := r.rollout.Read(ctx, r.options.Skip...)
	if err == nil && shown.State.Round > view.State.Round {
		view, err = r.rollout.NextRound(view)
	}
	if err != nil {
		return err
	}
	switch {
	case shown.HasStarted() && view.HasStarted():
		view.State = state.Merge(view.State, shown.State)
	case shown.HasStarted():
		view.State = shown.State // its copies could not be read this time
	}
	if err := cmp.Or(view.RefusePaused(), view.Unread()); err != nil {
		return err
	}
	sameMembers := slices.EqualFunc(view.State.Stages, shown.State.Stages, func(a, b state.Stage) bool {
		return slices.Equal(refsOf(a), refsOf(b))
	})
	if !sameMembers || homeOf(view).Ref != homeOf(shown).Ref {
		return transport.Errorf(transport.Conflict, "the rollout's members have changed since they were shown; run it again")
	}
	if !view.HasStarted() {
		view.State.Started = time.Now().UTC()
		view.State.Operator = r.rollout.Operator
		view.State.Reason = r.options.Reason
	}
	r.current.Store(view.State)
	r.setView(view)
	if err := r.record(ctx, r.decisions(shown)...); err != nil {
		return err
	}
	view.State = r.state()
	r.setView(view)
	return r.confirmSkips()
}

// decisions lets --retry answer only the obstacles that the operator could have seen.
func (r *runner) decisions(shown *View) (events []state.Event) {
	current := r.state()
	for _, stage := range r.options.Approve {
		if !current.Has(state.Approved, stage) {
			events = append(events, state.Event{Kind: state.Approved, Stage: stage})
		}
	}
	for _, ref := range r.options.Unskip {
		events = append(events, state.Event{Kind: state.Unskipped, Ref: ref})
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
	for _, found := range shown.obstacles(indexFleet(shown.Snapshot)) {
		if !slices.Contains(r.options.Retry, found.stage) || shown.spares(found.ref) {
			continue
		}
		for _, answer := range found.retry {
			if !slices.ContainsFunc(events, func(event state.Event) bool { return reflect.DeepEqual(event, answer) }) {
				events = append(events, answer)
			}
		}
	}
	return events
}

// confirmSkips makes sure that a skip holds on every machine: each run reads all member clusters that are not skipped.
func (r *runner) confirmSkips() error {
	isRead := func(to *replica) bool { return !r.state().IsSkipped(to.Ref) }
	isShared := func(to *replica) bool { return !to.warned && isRead(to) }
	isLocal := slices.ContainsFunc(r.replicas, isRead) && !slices.ContainsFunc(r.replicas, isShared)
	if len(r.options.Skip) > 0 && isLocal && !r.file.Accepts(model.CheckClusterUnreachable) {
		return transport.Errorf(transport.Unavailable, "the skip is stored only on this machine, so a run elsewhere would not know of it; "+
			"restore access to the ConfigMaps in kube-system, and run this again")
	}
	for _, ref := range r.options.Skip {
		r.emit(Event{Kind: EventNotice, Ref: ref, Message: "it is skipped until `" + r.rollout.command("--unskip", ref) + "`"})
	}
	return nil
}

func (r *runner) runStages(ctx context.Context) error {
	for i, stage := range r.file.Stages {
		// A colleague who never heard that the stage had passed may have begun another run in it.
		if r.state().HasPassed(stage.Name) && len(r.view.openRuns(r.listed, i)) == 0 {
			continue
		}
		if err := r.runStage(ctx, stage, r.state().Stages[i].Clusters); err != nil {
			return err
		}
	}
	r.view.State = r.state()
	r.setView(r.view)
	return cmp.Or(r.failure(), r.view.raisedMaximumsError())
}

// ErrMaximumRaised means that every pool is upgraded, and that one keeps a higher maximum than it had.
var ErrMaximumRaised = errors.New("every stage has passed, but a maximum stays raised")

func (v *View) raisedMaximumsError() error {
	raised := v.raisedMaximums()
	if len(raised) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s%s: %s, or keep it with `%s`", ErrMaximumRaised,
		raised[0].Ref, model.AndMore(len(raised)-1), raised[0].Message, RunCommand(v.File, "--skip", raised[0].Ref))
}

// failure describes the first failure or obstacle that nobody has answered, or is nil.
func (r *runner) failure() error {
	failures := r.view.failures(r.state())
	for _, found := range r.obstacles {
		failures = append(failures, found.asFailure())
	}
	return r.failedError(failures)
}

func (r *runner) failedError(failures []state.Event) error {
	if len(failures) == 0 {
		return nil
	}
	first := failures[0]
	others := slices.DeleteFunc(slices.Clone(failures), func(failure state.Event) bool { return failure.Ref == first.Ref })
	verb, remedy := "failed", "Fix that and run"
	if first.ID == "" {
		verb, remedy = "stopped", "Upgrade it with"
	}
	return &FailedError{fmt.Sprintf("stage %s %s at %s%s: %s\n%s `%s`, or go on without it with `%s`",
		first.Stage, verb, first.Ref, model.AndMore(len(others)), first.Message,
		remedy, r.rollout.command("--retry", first.Stage), r.rollout.command("--skip", first.Ref))}
}

// FailedError means that a pool or a soak has failed, now or in an earlier run.
type FailedError struct{ message string }

func (e *FailedError) Error() string { return e.message }
