package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	earlierRunsKept = 20
	claimAttempts   = 3
	releaseTimeout  = 3 * time.Second
)

// Claim is the right to write to one subject: the machine's lock and, where the
// cluster allows, its Lease. One goroutine uses it.
type Claim struct {
	View View
	// CopyErr is why the cluster takes no copy of the record. The run goes on without one.
	CopyErr error
	// LeaseErr is why we hold no Lease, if we hold none.
	LeaseErr error

	stores   Stores
	operator string
	lease    *heldLease
	unlock   func()
	stop     context.CancelCauseFunc
	renewing chan struct{}

	// text is the newest record as JSON, and copied whether the ConfigMap has it.
	text            string
	copied          bool
	resourceVersion string
}

// Claim takes the lock and the Lease. The context that it returns ends, with
// ErrTakenOver as its cause, if the Lease is lost.
func (s Stores) Claim(ctx context.Context, operator string) (*Claim, context.Context, error) {
	unlock, err := s.Local.Lock(s.Subject.Key())
	if err != nil {
		return nil, nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	claim := &Claim{stores: s, operator: operator, unlock: unlock, stop: stop, copied: true}
	if err := claim.open(ctx); err != nil {
		claim.Release(ctx)
		return nil, nil, err
	}
	return claim, ctx, nil
}

func (c *Claim) open(ctx context.Context) error {
	client, err := c.stores.Connect(ctx)
	c.LeaseErr = err
	if client != nil {
		if err := c.takeLease(ctx); err != nil {
			return err
		}
	}
	backup := ""
	if c.lease != nil {
		backup = c.lease.currentBackup()
	}
	c.View, err = c.stores.view(ctx, client, err, backup)
	if err != nil {
		return err
	}
	c.CopyErr, c.resourceVersion = cmp.Or(c.LeaseErr, c.View.Unreachable), c.View.cluster.resourceVersion
	if c.View.Superseded {
		closed := *c.View.journal
		closed.Phase, closed.Outcome, closed.PendingWrite = model.PhaseClosed, record.Superseded, nil
		if err := c.stores.Local.Append(closed); err != nil {
			return err
		}
	}
	if !c.View.configMapIsBehind() {
		return nil
	}
	return c.share(ctx, c.View.Last)
}

// configMapIsBehind reports whether an earlier process left the ConfigMap without something that a colleague would need.
func (v View) configMapIsBehind() bool {
	switch {
	case v.Last == nil:
		return false
	case v.Damage != nil:
		return false // the journal may be outdated, so only a run that the operator confirmed replaces the copy
	case v.cluster.configMap == nil:
		return v.Last.Open() || v.Last.Shared // without the closed marker, a stale journal would pass for open
	}
	return !v.Last.Same(v.cluster.configMap) && (v.Last.Open() || v.cluster.configMap.Open())
}

// takeLease leaves LeaseErr with the class Denied only after two such answers in a row.
func (c *Claim) takeLease(ctx context.Context) error {
	holder := fmt.Sprintf("%s %s/%s", c.operator, c.stores.Local.Machine(), rand.Text()[:8])
	for range claimAttempts {
		lease, err := acquire(ctx, c.stores.Connect, c.stores.Subject.Key(), holder)
		if err == nil {
			c.lease, c.LeaseErr, c.renewing = lease, nil, make(chan struct{})
			go c.keepRenewing(transport.WithWaitNotice(ctx, nil)) // a notice is for the run's own goroutine
			return nil
		}
		if _, held := errors.AsType[*HeldError](err); held || ctx.Err() != nil {
			return err
		}
		deniedTwice := isRefusal(err) && isRefusal(c.LeaseErr)
		c.LeaseErr = err
		if deniedTwice {
			c.LeaseErr = transport.Errorf(transport.Denied, "%v", err)
			return nil
		}
	}
	c.LeaseErr = transport.Errorf(transport.Unavailable, "%v", c.LeaseErr)
	return nil
}

// isRefusal reports whether RBAC or an admission policy turned a write down.
func isRefusal(err error) bool {
	class := transport.ClassOf(err)
	return class == transport.Denied || class == transport.Rejected
}

func (c *Claim) keepRenewing(ctx context.Context) {
	defer close(c.renewing)
	for {
		if err := transport.Sleep(ctx, renewEvery); err != nil {
			return
		}
		if err := c.lease.renew(ctx); errors.Is(err, ErrTakenOver) {
			c.stop(err)
		}
	}
}

// Begin stamps a new run's record, or one that this process takes over.
func (c *Claim) Begin(r record.Record) record.Record {
	if r.Run == "" {
		r.Version = record.FormatVersion
		r.Run = rand.Text()
		r.Origin = c.View.Last.LastUpgrade()
		r.Started = time.Now().UTC()
	}
	for _, before := range []*record.Record{c.View.journal, c.View.cluster.backup, c.View.cluster.configMap} {
		if before != nil && before.Run != r.Run {
			r.Earlier = lastDistinct(slices.Concat(r.Earlier, before.Earlier, []string{before.Run}), earlierRunsKept)
		}
	}
	r.SetPast(record.RunsOf(c.View.copies()...))
	r.Drivers = append(slices.Clone(r.Drivers), rand.Text()[:8])
	r.Operator = c.operator
	r.Shared = r.Shared || c.CopyErr == nil
	return r
}

func lastDistinct(runs []string, most int) []string {
	var kept []string
	for _, run := range slices.Backward(runs) {
		if len(kept) < most && !slices.Contains(kept, run) {
			kept = append(kept, run)
		}
	}
	slices.Reverse(kept)
	return kept
}

// Save puts the record on disk, and in the cluster if that answers now. Its
// error means that the run must stop.
func (c *Claim) Save(ctx context.Context, r *record.Record) error {
	if cause := context.Cause(ctx); errors.Is(cause, ErrTakenOver) {
		return cause
	}
	r.Seq++
	if err := c.stores.Local.Append(*r); err != nil {
		return err
	}
	return c.share(ctx, r)
}

// Confirm comes before every write: it renews the Lease and brings the cluster's
// copy up to date. After an error other than ErrTakenOver, try again later.
func (c *Claim) Confirm(ctx context.Context) error {
	if c.lease == nil {
		return nil
	}
	if err := c.lease.renew(ctx); err != nil {
		return err
	}
	err := c.flush(ctx)
	if c.CopyErr != nil && !errors.Is(err, ErrTakenOver) {
		return nil
	}
	return err
}

// Fresh reports whether the last Confirm still holds for a write sent right now.
func (c *Claim) Fresh() bool { return c.lease == nil || c.lease.fresh() }

// WhileHeld returns a context that ends before anyone could take the Lease
// over, so that a process which stalls amid a write's requests sends no more.
func (c *Claim) WhileHeld(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.lease == nil {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, LeaseLength-leaseMargin-c.lease.age())
}

// Release frees the Lease and the lock, also after ctx has ended.
func (c *Claim) Release(ctx context.Context) {
	c.stop(nil)
	if c.lease != nil {
		<-c.renewing
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		defer cancel()
		// If either fails, the journal still has the record and the Lease lapses.
		_ = c.flush(ctx)
		_ = c.lease.release(ctx)
	}
	c.unlock()
}
