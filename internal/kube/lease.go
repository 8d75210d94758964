package kube

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// leaseTimeout leaves room for several attempts within one term.
const leaseTimeout = 5 * time.Second

// Term is one holder's claim on a Lease. An empty Holder means that it is free.
type Term struct {
	Holder            string
	Acquired, Renewed time.Time
	Length            time.Duration
}

// Lease is a Lease in kube-system. It is not safe for concurrent use.
type Lease struct {
	client *Client
	lock   resourcelock.LeaseLock
}

// Lease returns a handle; it sends no request.
func (c *Client) Lease(name string) *Lease {
	return &Lease{client: c, lock: resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Name: name, Namespace: Namespace},
		Client:    c.coordination,
		Labels:    map[string]string{managedByLabel: managedByUs},
	}}
}

// Get reads the Lease. Its error is NotFound if there is none yet.
func (l *Lease) Get(ctx context.Context) (Term, error) {
	return call(ctx, l.client, leaseTimeout, "reading the Lease", func(ctx context.Context) (Term, error) {
		held, _, err := l.lock.Get(ctx)
		if err != nil {
			return Term{}, err
		}
		return Term{
			Holder: held.HolderIdentity, Acquired: held.AcquireTime.Time, Renewed: held.RenewTime.Time,
			Length: time.Duration(held.LeaseDurationSeconds) * time.Second,
		}, nil
	})
}

// Create makes the Lease, and fails with Conflict if someone else was first.
func (l *Lease) Create(ctx context.Context, term Term) error {
	return l.write(ctx, l.lock.Create, term)
}

// Update replaces what Get read, and fails with Conflict if that has changed.
func (l *Lease) Update(ctx context.Context, term Term) error {
	return l.write(ctx, l.lock.Update, term)
}

func (l *Lease) write(ctx context.Context, send func(context.Context, resourcelock.LeaderElectionRecord) error, term Term) error {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	return l.client.classify("writing the Lease", send(ctx, resourcelock.LeaderElectionRecord{
		HolderIdentity:       term.Holder,
		LeaseDurationSeconds: max(int(term.Length/time.Second), 1),
		AcquireTime:          metav1.NewTime(term.Acquired),
		RenewTime:            metav1.NewTime(term.Renewed),
	}))
}
