package record

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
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

// remaining is how long a term still runs by our clock. A holder whose clock
// is behind loses the Lease early, which it notices before its next write.
func remaining(term kube.Term) time.Duration {
	if term.Holder == "" {
		return 0
	}
	return time.Until(term.Renewed.Add(min(term.Length, LeaseLength)))
}

// Holder returns a HeldError if a process other than a dead one of this machine
// holds the subject. It writes nothing, so it is only an early warning.
func Holder(ctx context.Context, local Local, client *kube.Client, key Key) error {
	if local.Locked(key) {
		return ErrLocked
	}
	if client == nil {
		return nil
	}
	if term, err := client.Lease(string(key)).Get(ctx); err == nil && remaining(term) <= LeaseLength {
		return heldByOther(term, local.Machine())
	}
	return nil
}

// heldByOther is called with the machine's lock free or ours, so a holder from
// this machine is dead.
func heldByOther(term kube.Term, machine string) error {
	operator, itsMachine := splitHolder(term.Holder)
	if left := remaining(term); left > 0 && itsMachine != machine {
		return &HeldError{Operator: operator, Remaining: min(left, LeaseLength)}
	}
	return nil
}

// lease is our hold on a Lease.
type lease struct {
	// turn is a channel, not a mutex, so that a wait for it can be given up.
	turn   chan struct{}
	remote *kube.Lease
	holder string

	mu      sync.Mutex
	renewed time.Time
}

func acquire(ctx context.Context, remote *kube.Lease, holder string) (*lease, error) {
	_, machine := splitHolder(holder)
	term, err := remote.Get(ctx)
	if err == nil && remaining(term) > LeaseLength && heldByOther(term, machine) != nil {
		// Its holder's clock is ahead of ours, so only silence shows that it has lapsed.
		earlier := term
		if err = transport.Sleep(ctx, LeaseLength); err == nil {
			term, err = remote.Get(ctx)
		}
		if term.Renewed.Equal(earlier.Renewed) {
			term.Holder = ""
		}
	}
	write := remote.Update
	if transport.ClassOf(err) == transport.NotFound {
		write, err = remote.Create, nil
	}
	if err == nil {
		err = heldByOther(term, machine)
	}
	if err != nil {
		return nil, err
	}
	now := time.Now()
	err = write(ctx, kube.Term{Holder: holder, Acquired: now, Renewed: now, Length: LeaseLength})
	if transport.ClassOf(err) == transport.Conflict {
		return nil, &HeldError{Operator: "someone else", Remaining: LeaseLength}
	}
	if err != nil {
		return nil, err
	}
	return &lease{turn: make(chan struct{}, 1), remote: remote, holder: holder, renewed: now}, nil
}

// renew also takes a lapsed Lease again, as long as nobody else has.
func (l *lease) renew(ctx context.Context) error { return l.rewrite(ctx, l.holder) }

func (l *lease) release(ctx context.Context) error { return l.rewrite(ctx, "") }

func (l *lease) rewrite(ctx context.Context, holder string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	now := time.Now()
	term, err := l.remote.Get(ctx)
	write := l.remote.Update
	switch {
	case transport.ClassOf(err) == transport.NotFound:
		write, term.Acquired = l.remote.Create, now
	case err != nil:
		return err
	case term.Holder == "":
		return ErrTakenOver
	case term.Holder != l.holder:
		operator, _ := splitHolder(term.Holder)
		return fmt.Errorf("%w: %s", ErrTakenOver, operator)
	}
	if err := write(ctx, kube.Term{Holder: holder, Acquired: term.Acquired, Renewed: now, Length: LeaseLength}); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed = now
	return nil
}

func (l *lease) fresh() bool { return l.age() < LeaseLength/2 }

// age goes by the wall clock, since the monotonic one stops while a laptop sleeps.
func (l *lease) age() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.renewed.Round(0))
}
