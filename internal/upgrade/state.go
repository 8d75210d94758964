package upgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
)

// ErrTryAgain ends the error of a run that stopped before it began, for a reason that may pass.
var ErrTryAgain = errors.New("nothing was written, so try again")

// poolState is a pool or a control plane as just read, together with its record.
type poolState struct {
	observation
	basis basis
}

// basis is what a plan rests on. A run starts only if the record is still the same.
type basis struct {
	// readAt is by the wall clock, which goes on while a laptop sleeps.
	readAt     time.Time
	subject    record.Subject
	bounds     model.Bounds
	access     clusterAccess
	clusterErr error
	view       store.View
}

// readState reads a pool and its record.
func (e *Engine) readState(ctx context.Context, known model.Pool) (poolState, error) {
	readAt := time.Now().Round(0)
	poller := poller{engine: e, known: known}
	read, err := poller.poll(ctx, nil)
	if err != nil {
		return poolState{}, err
	}
	return e.withRecord(ctx, read, readAt)
}

func (e *Engine) withRecord(ctx context.Context, read observation, readAt time.Time) (poolState, error) {
	pool := read.seen.Pool
	found := basis{readAt: readAt, subject: record.SubjectOf(pool), access: read.access, clusterErr: read.clusterErr}
	found.bounds, _ = pool.Bounds()
	view, err := e.stores(found).Read(ctx)
	if err != nil {
		return poolState{}, err
	}
	found.view, read.seen.Pool.Frozen = view, view.Last.Open()
	return poolState{observation: read, basis: found}, nil
}

// stores never reach a cluster that the plan could not read: it may be another one.
func (e *Engine) stores(b basis) store.Stores {
	connect := func(ctx context.Context) (*kube.Client, error) {
		if b.subject.Cluster.Management != "" {
			return e.Clusters.RecordsClient(ctx, b.subject.Cluster)
		}
		if b.clusterErr != nil {
			return nil, b.clusterErr
		}
		return e.connect(ctx, b.subject.Cluster, b.access.address)
	}
	return store.Stores{Local: e.Local, Connect: connect, Subject: b.subject, Bounds: b.bounds}
}

// refuseWrites returns why no action at all may write to the subject now.
func (s poolState) refuseWrites() error {
	pool, view := s.seen.Pool, s.basis.view
	isPool, hasAnswered := pool.ID != "", s.clusterErr == nil || pool.Cluster.Management != ""
	switch {
	case pool.ReadOnly != "":
		return fmt.Errorf("%s is read-only: %s", pool.Ref, pool.ReadOnly)
	case errors.Is(s.clusterErr, model.ErrWrongCluster):
		return fmt.Errorf("refusing to change %s: %w", pool.Ref, s.clusterErr)
	case pool.Karpenter != nil && s.clusterErr != nil:
		// The cluster that would take the write also keeps the Lease and the record.
		return fmt.Errorf("the nodes of %s cannot be read (%w); %w", pool.Ref, s.clusterErr, ErrTryAgain)
	case isPool && pool.Unwritable() != "":
		return fmt.Errorf("refusing to change %s: %s", pool.Ref, pool.Unwritable())
	case s.basis.bounds.Set && s.boundsInUncheckedCluster() != nil:
		return s.boundsInUncheckedCluster()
	case hasAnswered && view.Unreachable != nil && transport.ClassOf(view.Unreachable) != transport.Denied:
		// A cluster that has just listed its nodes must not pass for one that has no record.
		return fmt.Errorf("the cluster's record of %s cannot be read (%w); %w", pool.Ref, view.Unreachable, ErrTryAgain)
	case view.Busy != nil:
		return s.basis.busy(view.Busy)
	}
	return nil
}

// boundsInUncheckedCluster refuses to write bounds to a Kubernetes API that may not be the pool's.
func (s poolState) boundsInUncheckedCluster() error {
	if !s.seen.Pool.BoundsInCluster || s.clusterErr == nil {
		return nil
	}
	const problem = "its bounds are kept in the cluster, whose Nodes cannot be read"
	return fmt.Errorf("refusing to change %s: %s: %w", s.seen.Pool.Ref, problem, s.clusterErr)
}

// refuseNewChange keeps a freeze from ever being saved as the original bounds, and an unknown state from being changed.
func (s poolState) refuseNewChange() error {
	if unknown := s.seen.Pool.UnknownState(); unknown != "" {
		return fmt.Errorf("refusing to change %s: the cloud reports %s, which poolguard does not know", s.seen.Pool.Ref, unknown)
	}
	return s.basis.refuseOpen()
}

func (b basis) refuseOpen() error {
	last := b.view.Last
	if !last.Open() {
		return nil
	}
	return fmt.Errorf("%s has an unfinished run: %s; %s", b.subject.Ref, describeRecord(last), nextSteps(last))
}

func (b basis) busy(holder error) error {
	if b.view.Last.Open() {
		return fmt.Errorf("%s: %w. Once it has stopped, %s", b.subject.Ref, holder, nextSteps(b.view.Last))
	}
	return fmt.Errorf("%s: %w", b.subject.Ref, holder)
}

// claim takes the lock and the Lease, and makes sure that the record is still
// the one that the plan was made from.
func (e *Engine) claim(ctx context.Context, b basis) (*store.Claim, context.Context, error) {
	claim, held, err := e.stores(b).Claim(ctx, e.Operator)
	if err != nil {
		return nil, nil, b.busy(err)
	}
	planned, found := b.view.Last, claim.View.Last
	switch {
	case b.view.Unreachable == nil && claim.View.Unreachable != nil:
		err = fmt.Errorf("the cluster has stopped answering (%w); %w", claim.View.Unreachable, ErrTryAgain)
	case b.view.Unreachable == nil && claim.LeaseErr != nil && transport.ClassOf(claim.LeaseErr) != transport.Denied:
		err = fmt.Errorf("the Lease could not be taken (%w); %w", claim.LeaseErr, ErrTryAgain)
	case planned.Open() != found.Open(), planned.Open() && !planned.Same(found):
		err = fmt.Errorf("the record of %s has changed since the plan was made; %w", b.subject.Ref, ErrTryAgain)
	default:
		return claim, held, nil
	}
	claim.Release(ctx)
	return nil, nil, err
}
