package record

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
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
	View
	// Unshared is why the cluster gets no copy of the record, if it gets none.
	Unshared error
	// Unleased is why we hold no Lease, if we hold none.
	Unleased error

	local    Local
	client   *kube.Client
	lease    *lease
	operator string
	unlock   func()
	stop     context.CancelCauseFunc
	renewing chan struct{}
	// unsent is a record that the journal has and the cluster does not.
	unsent *Record
}

// Take claims a subject. The context that it returns ends, with ErrTakenOver as
// its cause, if the Lease is lost. client and connectErr are as for Look.
func Take(ctx context.Context, local Local, client *kube.Client, connectErr error, subject Subject, operator string) (*Claim, context.Context, error) {
	unlock, err := local.Lock(subject.Key())
	if err != nil {
		return nil, nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	claim := &Claim{local: local, client: client, operator: operator, unlock: unlock, stop: stop, Unleased: connectErr}
	if err := claim.open(ctx, connectErr, subject); err != nil {
		claim.Release(ctx)
		return nil, nil, err
	}
	return claim, ctx, nil
}

func (c *Claim) open(ctx context.Context, connectErr error, subject Subject) (err error) {
	if c.client != nil {
		if err := c.takeLease(ctx, subject.Key()); err != nil {
			return err
		}
	}
	if c.View, err = Look(ctx, c.local, c.client, connectErr, subject); err != nil {
		return err
	}
	c.Unshared = c.Unreachable
	if c.lease == nil {
		c.Unshared = c.Unleased
	}
	if c.Superseded {
		closed := *c.journal
		closed.Phase, closed.Outcome, closed.Intent = model.PhaseClosed, Superseded, nil
		return c.local.Append(closed)
	}
	if c.journalIsAhead() {
		c.unsent = c.Last // an earlier process died before it could tell the cluster
		_ = c.flush(ctx)
	}
	return nil
}

// journalIsAhead reports whether the cluster lacks something that a colleague would need.
func (c *Claim) journalIsAhead() bool {
	switch {
	case c.journal == nil || c.FromCluster:
		return false
	case c.Damage != nil:
		return false // the journal may be outdated, so only a run that the operator confirmed replaces the copy
	case c.shared == nil:
		return c.journal.Open() || c.journal.Shared // without the closed marker, a stale journal would pass for open
	}
	return !c.journal.Same(c.shared) && (c.journal.Open() || c.shared.Open())
}

func (c *Claim) takeLease(ctx context.Context, key Key) error {
	holder := fmt.Sprintf("%s %s/%s", c.operator, c.local.Machine(), rand.Text()[:8])
	for attempt := 1; ; attempt++ {
		c.lease, c.Unleased = acquire(ctx, c.client.Lease(string(key)), holder)
		if c.Unleased == nil {
			c.renewing = make(chan struct{})
			go c.keepRenewing(ctx)
			return nil
		}
		if _, held := errors.AsType[*HeldError](c.Unleased); held || ctx.Err() != nil {
			return c.Unleased
		}
		if attempt == claimAttempts || transport.ClassOf(c.Unleased) == transport.Denied {
			return nil
		}
	}
}

func (c *Claim) keepRenewing(ctx context.Context) {
	defer close(c.renewing)
	for transport.Sleep(ctx, renewEvery) == nil {
		if err := c.lease.renew(ctx); errors.Is(err, ErrTakenOver) {
			c.stop(err)
		}
	}
}

// Begin stamps a new run's record, or one that this process takes up.
func (c *Claim) Begin(record Record) Record {
	if record.Run == "" {
		record.Version, record.Run, record.Started = FormatVersion, rand.Text(), time.Now().UTC()
	}
	for _, before := range []*Record{c.journal, c.shared} {
		if before != nil && before.Run != record.Run {
			record.Earlier = lastDistinct(slices.Concat(record.Earlier, before.Earlier, []string{before.Run}), earlierRunsKept)
		}
	}
	record.Drivers = append(slices.Clone(record.Drivers), rand.Text()[:8])
	record.Operator = c.operator
	record.Shared = record.Shared || c.Unshared == nil
	return record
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
func (c *Claim) Save(ctx context.Context, record *Record) error {
	if cause := context.Cause(ctx); errors.Is(cause, ErrTakenOver) {
		return cause
	}
	record.Seq++
	if err := c.local.Append(*record); err != nil {
		return err
	}
	c.unsent = new(*record)
	if err := c.flush(ctx); errors.Is(err, ErrTakenOver) {
		return err
	}
	return nil
}

// Confirm comes before every write: it brings the cluster's copy up to date and
// renews the Lease. After an error other than ErrTakenOver, try again later.
func (c *Claim) Confirm(ctx context.Context) error {
	if c.lease == nil {
		return nil
	}
	if err := c.lease.renew(ctx); err != nil {
		return err
	}
	return c.flush(ctx)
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

// Behind reports whether the cluster still lacks the newest record.
func (c *Claim) Behind() bool { return c.unsent != nil && c.Unshared == nil }

func (c *Claim) flush(ctx context.Context) error {
	if !c.Behind() {
		return nil
	}
	if !c.Fresh() {
		if err := c.lease.renew(ctx); err != nil {
			return err
		}
	}
	err := c.put(ctx)
	if class := transport.ClassOf(err); class == transport.Conflict || class == transport.NotFound {
		if err = c.catchUp(ctx); err == nil {
			err = c.put(ctx)
		}
	}
	if class := transport.ClassOf(err); class == transport.Denied || class == transport.Rejected {
		c.Unshared = err
		return nil
	}
	return err
}

func (c *Claim) put(ctx context.Context) error {
	text, err := json.Marshal(c.unsent)
	if err != nil {
		return err
	}
	version, err := c.client.PutOwnConfigMap(ctx, clouds.ConfigMap{
		Name: string(c.unsent.Key()), ResourceVersion: c.copyVersion, Data: map[string]string{copyKey: string(text)},
	})
	if err == nil {
		c.copyVersion, c.unsent = version, nil
	}
	return err
}

// catchUp looks at a copy that changed under us. That may be our own write,
// whose answer was lost, or damage; only the Lease tells a colleague from those.
func (c *Claim) catchUp(ctx context.Context) error {
	stored, err := c.client.ConfigMap(ctx, string(c.unsent.Key()))
	if err != nil && transport.ClassOf(err) != transport.NotFound {
		return err
	}
	if err := c.lease.renew(ctx); err != nil {
		return err
	}
	c.copyVersion = stored.ResourceVersion
	return nil
}

// Release gives the Lease and the lock back, also after ctx has ended.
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
