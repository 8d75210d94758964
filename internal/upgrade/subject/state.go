package subject

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
)

// ErrTryAgain ends the error of a run that stopped before it began, for a reason that may pass.
var ErrTryAgain = errors.New("nothing was written, so try again")

// State is a subject as just read, together with its record. A plan rests on one, and starts only if the record is still the same.
type State struct {
	Subject Subject
	Reading
	// Bounds are those of the reading.
	Bounds model.Bounds
	View   store.View
	// ReadAt is by the wall clock, which goes on while a laptop sleeps.
	ReadAt time.Time
	// IsBeside means that another run has the record and the Lease. See BesideOpenRun.
	IsBeside bool
}

// ReadState reads the subject and its record. It writes nothing.
func (s Subject) ReadState(ctx context.Context) (State, error) {
	readAt := time.Now().Round(0)
	poller := Poller{Subject: s}
	read, err := poller.Poll(ctx, nil)
	if err != nil {
		return State{}, err
	}
	return s.withRecord(ctx, read, readAt)
}

// ReadDeleted reads only the record, of a subject that no longer exists.
func (s Subject) ReadDeleted(ctx context.Context) (State, error) {
	state, err := s.withRecord(ctx, Reading{Observation: machine.Observation{Pool: s.Known}}, time.Now())
	if err == nil && !state.View.InCluster() {
		// With no Nodes to compare, only its copy of the record shows that a cluster is the right one.
		state.ClusterErr, state.View.Unreachable = ErrNoCluster, ErrNoCluster
	}
	return state, err
}

func (s Subject) withRecord(ctx context.Context, read Reading, readAt time.Time) (State, error) {
	state := State{Subject: s, Reading: read, ReadAt: readAt}
	state.Bounds, _ = read.Pool.Bounds()
	view, err := state.Stores().Read(ctx)
	if err != nil {
		return State{}, err
	}
	state.View = view
	state.Pool.Frozen = view.Last.Open()
	return state, nil
}

// Stores never reach a cluster that could not be read for this state: it may be another one.
func (s State) Stores() store.Stores {
	source := s.Subject.Source
	connect := func(ctx context.Context) (*kube.Client, error) {
		if s.Pool.Cluster.Management != "" {
			return source.Clusters.RecordsClient(ctx, s.Pool.Cluster)
		}
		return s.Connect(ctx)
	}
	named := record.SubjectOf(s.Pool)
	if s.IsBeside {
		named.Pool += "\x00beside"
	}
	return store.Stores{Local: source.Local, Connect: connect, Subject: named, Bounds: s.Bounds}
}

// BesideOpenRun returns the state for a change that may be made while another run holds the subject. If one does,
// the change takes a lock and a Lease of its own, and leaves the record alone.
func (s State) BesideOpenRun() State {
	if s.View.Last.Open() || s.View.Busy != nil {
		s.IsBeside = true
		s.View = store.View{Unreachable: s.View.Unreachable}
	}
	return s
}

// Connect returns a client for the cluster that was read, and for no other.
func (s State) Connect(ctx context.Context) (*kube.Client, error) {
	if s.ClusterErr != nil {
		return nil, s.ClusterErr
	}
	return s.Subject.Source.Connect(ctx, s.Pool.Cluster, s.Access.address)
}

// RefuseWrites returns why no action at all may write to the subject now.
func (s State) RefuseWrites() error {
	pool, view := s.Pool, s.View
	hasAnswered := s.ClusterErr == nil || pool.Cluster.Management != ""
	switch {
	case pool.ReadOnly != "":
		return fmt.Errorf("%s is read-only: %s", pool.Ref, pool.ReadOnly)
	case errors.Is(s.ClusterErr, model.ErrWrongCluster):
		return fmt.Errorf("refusing to change %s: %w", pool.Ref, s.ClusterErr)
	}
	if err := s.Subject.kind.refuseWrites(s); err != nil {
		return err
	}
	if hasAnswered && view.Unreachable != nil && transport.ClassOf(view.Unreachable) != transport.Denied {
		// A cluster that has just listed its nodes must not pass for one that has no record.
		return fmt.Errorf("the cluster's record of %s cannot be read (%w); %w", pool.Ref, view.Unreachable, ErrTryAgain)
	}
	return s.RefuseBusy()
}

// RefuseBusy says who is working on the subject, if anyone is.
func (s State) RefuseBusy() error {
	if s.View.Busy == nil {
		return nil
	}
	return s.busy(s.View.Busy)
}

func (s State) busy(holder error) error {
	if s.View.Last.Open() {
		return fmt.Errorf("%s: %w. Once it has stopped, %s", s.Pool.Ref, holder, operation.NextSteps(s.View.Last))
	}
	return fmt.Errorf("%s: %w", s.Pool.Ref, holder)
}

// RefuseBoundsInUncheckedCluster refuses to write bounds to a Kubernetes API that may not be the pool's.
func (s State) RefuseBoundsInUncheckedCluster() error {
	if !s.Pool.BoundsInCluster || s.ClusterErr == nil {
		return nil
	}
	const problem = "its bounds are kept in the cluster, whose Nodes cannot be read"
	return fmt.Errorf("refusing to change %s: %s: %w", s.Pool.Ref, problem, s.ClusterErr)
}

// RefuseNewChange keeps a freeze from ever being saved as the original bounds, and an unknown state from being changed.
func (s State) RefuseNewChange() error {
	if unknown := s.Pool.UnknownState(); unknown != "" {
		return fmt.Errorf("refusing to change %s: the cloud reports %s, which poolguard does not know", s.Pool.Ref, unknown)
	}
	return s.RefuseOpen()
}

// RefuseOpen describes the subject's unfinished run, if it has one.
func (s State) RefuseOpen() error {
	last := s.View.Last
	if !last.Open() {
		return nil
	}
	return fmt.Errorf("%s has an unfinished run: %s; %s", s.Pool.Ref, operation.Describe(last), operation.NextSteps(last))
}

// Claim takes the lock and the Lease, and makes sure that the record is still the one that was read.
func (s State) Claim(ctx context.Context, operator string) (*store.Claim, context.Context, error) {
	claim, held, err := s.Stores().Claim(ctx, operator)
	if err != nil {
		return nil, nil, s.busy(err)
	}
	planned, found := s.View.Last, claim.View.Last
	switch {
	case s.View.Unreachable == nil && claim.View.Unreachable != nil:
		err = fmt.Errorf("the cluster has stopped answering (%w); %w", claim.View.Unreachable, ErrTryAgain)
	case s.View.Unreachable == nil && claim.LeaseErr != nil && transport.ClassOf(claim.LeaseErr) != transport.Denied:
		err = fmt.Errorf("the Lease could not be taken (%w); %w", claim.LeaseErr, ErrTryAgain)
	case planned.Open() != found.Open(), planned.Open() && !planned.Same(found):
		err = fmt.Errorf("the record of %s has changed since the plan was made; %w", s.Pool.Ref, ErrTryAgain)
	default:
		return claim, held, nil
	}
	claim.Release(ctx)
	return nil, nil, err
}

// Reached reports whether the pool, and every node of it, is on a target. It also returns the roll's progress.
func (s State) Reached(ctx context.Context, target model.Target) (bool, clouds.Progress, error) {
	progress, err := s.Subject.ReadProgress(ctx, s.Pool, target)
	return err == nil && s.isOnTarget(progress, target), progress, err
}

func (s State) isOnTarget(progress clouds.Progress, target model.Target) bool {
	pool := s.Pool
	if slices.ContainsFunc(s.Nodes, func(node model.Node) bool { return target.IsPending(node.Version) }) {
		return false
	}
	if progress.Reached && !pool.State.InFlight() {
		return true
	}
	// A cloud calls no pool done while it scales, though each node that comes will be on the pool's version.
	isScaling := pool.State.InFlight() || (pool.State == model.StateReady && pool.Live != pool.Desired)
	hasVersion := target == model.Target{Version: target.Version} && pool.Version.Matches(target.Version)
	isRolled := s.Nodes != nil && progress.State != clouds.RollFailed && len(progress.Outdated) == 0 && !pool.Paused
	return isScaling && hasVersion && isRolled
}

// NodePoolIsDue reports whether a NodePool has a node older than version, or waits to be released.
func (s State) NodePoolIsDue(version model.Version) bool {
	last := s.View.Last
	return s.Pool.Version.Behind(version) || s.Pool.DriftIsPaused() || (last.Open() && last.PausesDrift)
}
