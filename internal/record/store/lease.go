package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// LeaseLength is how long a silent holder keeps others out.
	LeaseLength = 20 * time.Second
	// renewEvery gives three tries a term. It differs from the timeout of one, so that
	// the renewer does not wake just as a write that waited for it gives up.
	renewEvery = 6 * time.Second
	// leaseMargin is left for a request to arrive, and for clocks that differ.
	leaseMargin = 2 * time.Second
	// maxLeaseReads limits the search for two reads in a row that agree.
	maxLeaseReads = 4
)

// ErrTakenOver means that someone else drives the run now, so we must not write.
var ErrTakenOver = errors.New("someone else has taken the run over")

// HeldError means that a colleague is working on the subject.
type HeldError struct {
	Operator  string
	Remaining time.Duration
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("%s is working on it and holds its Lease; if that process is gone, try again in %s",
		e.Operator, (e.Remaining + time.Second).Truncate(time.Second))
}

// A holder is written as "OPERATOR MACHINE/PROCESS".
func splitHolder(holder string) (operator, machine string) {
	at := strings.LastIndexByte(holder, ' ')
	if at < 0 {
		return holder, ""
	}
	machine, _, _ = strings.Cut(holder[at+1:], "/")
	return model.Printable(holder[:at]), machine
}

// remaining is how long a Lease still runs by our clock. A holder whose clock
// is behind loses the Lease early, which it notices before its next write.
func remaining(lease kube.Lease) time.Duration {
	if lease.Holder == "" {
		return 0
	}
	return max(time.Until(lease.Renewed.Add(min(lease.Length, LeaseLength))), 0)
}

// heldByOther is called with the machine's lock free or ours, so a holder from
// this machine is dead.
func heldByOther(lease kube.Lease, machine string) error {
	operator, itsMachine := splitHolder(lease.Holder)
	if left := remaining(lease); left > 0 && itsMachine != machine {
		return &HeldError{Operator: operator, Remaining: min(left, LeaseLength)}
	}
	return nil
}

// readLease returns what two reads in a row agree on, so that one wrong reply
// cannot make a held Lease look free.
func readLease(ctx context.Context, client *kube.Client, key record.Key) (kube.Lease, error) {
	last, err := client.Lease(ctx, string(key))
	for reads := 1; err == nil && last.Exists(); reads++ {
		if reads == maxLeaseReads {
			return kube.Lease{}, transport.Errorf(transport.Unavailable, "the Lease changes from one read to the next")
		}
		previous := last
		last, err = client.Lease(ctx, string(key))
		if last.Holder == previous.Holder && last.Record == previous.Record && (remaining(last) > 0) == (remaining(previous) > 0) {
			break
		}
	}
	return last, err
}

// heldLease is a Lease that we have acquired.
type heldLease struct {
	connect Connect
	key     record.Key
	holder  string
	// writing is a channel, not a mutex, so that a wait for it can be given up.
	writing chan struct{}

	mu      sync.Mutex
	renewed time.Time
	// backup is the record that each renewal carries, in case the ConfigMap is deleted or refused.
	backup string
}

func acquire(ctx context.Context, connect Connect, key record.Key, holder string) (*heldLease, error) {
	client, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	_, machine := splitHolder(holder)
	found, err := awaitClockAhead(ctx, client, key, machine)
	if err != nil {
		return nil, err
	}
	if err := heldByOther(found, machine); err != nil {
		return nil, err
	}
	lease := &heldLease{connect: connect, key: key, holder: holder, writing: make(chan struct{}, 1), backup: found.Record}
	found.Acquired = time.Now()
	return lease, lease.write(ctx, client, found, holder)
}

// awaitClockAhead reads the Lease. If its holder's clock is ahead of ours, only
// silence shows that it has lapsed, so it waits out one term.
func awaitClockAhead(ctx context.Context, client *kube.Client, key record.Key, machine string) (kube.Lease, error) {
	earlier, err := readLease(ctx, client, key)
	if err != nil || remaining(earlier) <= LeaseLength || heldByOther(earlier, machine) == nil {
		return earlier, err
	}
	if err := transport.Sleep(ctx, LeaseLength); err != nil {
		return kube.Lease{}, err
	}
	later, err := readLease(ctx, client, key)
	if later.Renewed.Equal(earlier.Renewed) {
		later.Holder = ""
	}
	return later, err
}

// renew also takes a lapsed Lease again, as long as nobody else has.
func (l *heldLease) renew(ctx context.Context) error { return l.rewrite(ctx, l.holder) }

func (l *heldLease) release(ctx context.Context) error { return l.rewrite(ctx, "") }

func (l *heldLease) rewrite(ctx context.Context, holder string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case l.writing <- struct{}{}:
		defer func() { <-l.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	// Connecting each time lets a new login take effect.
	client, err := l.connect(ctx)
	if err != nil {
		return err
	}
	found, err := client.Lease(ctx, string(l.key))
	if err == nil && found.Exists() && found.Holder != l.holder {
		found, err = client.Lease(ctx, string(l.key)) // one reply is not enough to stop a run
	}
	switch {
	case err != nil:
		return err
	case !found.Exists():
		found.Acquired = time.Now()
	case found.Holder == "":
		return ErrTakenOver
	case found.Holder != l.holder:
		operator, _ := splitHolder(found.Holder)
		return fmt.Errorf("%w: %s", ErrTakenOver, operator)
	}
	return l.write(ctx, client, found, holder)
}

// write replaces the Lease as it was read. After an error it checks whether the write took effect anyway.
func (l *heldLease) write(ctx context.Context, client *kube.Client, lease kube.Lease, holder string) error {
	now := time.Now().Truncate(time.Microsecond) // the precision of a Lease
	lease.Holder, lease.Renewed, lease.Length, lease.Record = holder, now, LeaseLength, l.currentBackup()
	if err := client.PutLease(ctx, lease); err != nil {
		stored, readErr := client.Lease(ctx, string(l.key))
		if readErr != nil || stored.Holder != holder || !stored.Renewed.Equal(now) {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed = now
	return nil
}

func (l *heldLease) setBackup(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.backup = text
}

func (l *heldLease) currentBackup() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.backup
}

func (l *heldLease) fresh() bool { return l.age() < LeaseLength/2 }

// age goes by the wall clock, since the monotonic one stops while a laptop sleeps.
func (l *heldLease) age() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.renewed.Round(0))
}
