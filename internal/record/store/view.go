package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

const copyKey = "record.json"

// Connect returns the client of a subject's cluster, or why there is none.
type Connect func(context.Context) (*kube.Client, error)

// Stores are the places where one subject's record is kept.
type Stores struct {
	Local   Local
	Connect Connect
	Subject record.Subject
	// Bounds are the pool's, as just read. They tell whether a record that was deleted still matters.
	Bounds model.Bounds
}

// View is what the journal and the cluster together say of a subject.
type View struct {
	// Last is the newest record, open or closed, or nil if there has been none.
	Last *record.Record
	// FromCluster means that Last comes from the cluster, not from this machine.
	FromCluster bool
	// Superseded means that this machine's open run was finished by a colleague.
	Superseded bool
	// Unreachable is why the cluster's copy could not be read.
	Unreachable error
	// Damage is what is wrong with a copy that the journal makes up for.
	Damage error
	// Busy says who is working on the subject now. It is only an early warning: Claim decides.
	Busy error

	journal *record.Record
	cluster clusterCopy
}

// clusterCopy is what the cluster holds of a record.
type clusterCopy struct {
	// configMap and backup, from the Lease, are nil if they are missing or damaged.
	configMap, backup *record.Record
	resourceVersion   string
	damage            error
}

// HalfClosed reports whether the last run is over, and one of the stores still has it open.
func (v View) HalfClosed() bool {
	return !v.Last.Open() && (v.journal.Open() || v.cluster.configMap.Open())
}

// InCluster reports whether the cluster holds a record of the subject.
func (v View) InCluster() bool { return v.cluster.configMap != nil || v.cluster.backup != nil }

// Read reads every store and writes to none.
func (s Stores) Read(ctx context.Context) (View, error) {
	key := s.Subject.Key()
	var lease kube.Lease
	client, unreachable := s.Connect(ctx)
	if unreachable == nil {
		lease, unreachable = readLease(ctx, client, key)
	}
	if client != nil && transport.ClassOf(unreachable) == transport.Denied {
		unreachable = nil // the ConfigMap may still be readable
	}
	view, err := s.view(ctx, client, unreachable, lease.Record)
	switch {
	case s.Local.Locked(key):
		view.Busy = ErrLocked
	case remaining(lease) <= LeaseLength:
		view.Busy = heldByOther(lease, s.Local.Machine())
	}
	return view, err
}

func (s Stores) view(ctx context.Context, client *kube.Client, unreachable error, backup string) (View, error) {
	view := View{Unreachable: unreachable}
	if unreachable == nil {
		view.cluster, view.Unreachable = readCopy(ctx, client, s.Subject, backup)
	}
	var journalErr error
	view.journal, journalErr = s.Local.Last(s.Subject.Key())
	shared := view.cluster.newest(view.journal, s.Bounds)
	if errors.Is(journalErr, ErrJournalDamaged) && shared == nil {
		return View{}, fmt.Errorf("%w. The cluster has no copy to go by: check the pool's bounds, and then delete the file", journalErr)
	}
	if journalErr != nil && !errors.Is(journalErr, ErrJournalDamaged) {
		return View{}, journalErr
	}
	view.Damage = view.cluster.damage
	if view.Damage != nil && (!view.journal.Open() || errors.Is(view.Damage, record.ErrNewerFormat)) {
		return View{}, fmt.Errorf("the cluster's record of %s cannot be used: %w. It may hold the original bounds: "+
			"read it with `kubectl -n %s get configmap %s -o yaml`, and delete it once the pool is as it should be",
			s.Subject.Ref, view.Damage, kube.Namespace, s.Subject.Key())
	}
	last, err := record.Newest(view.journal, shared)
	if err != nil || last == nil {
		return view, err
	}
	view.FromCluster = last != view.journal
	view.Superseded = view.journal.Open() && view.FromCluster && (!last.Open() || last.Run != view.journal.Run)
	// The names and addresses that requests are built from are never the copy's.
	view.Last = new(*last)
	view.Last.Subject = s.Subject
	return view, nil
}

func readCopy(ctx context.Context, client *kube.Client, subject record.Subject, backup string) (clusterCopy, error) {
	var found clusterCopy
	// Only a second reply makes it damage, and not a reply that lost its data on the way.
	for range 2 {
		stored, err := client.ConfigMap(ctx, string(subject.Key()))
		if transport.ClassOf(err) == transport.NotFound {
			found = clusterCopy{}
			break
		}
		if err != nil {
			return clusterCopy{}, err
		}
		found.resourceVersion = stored.ResourceVersion
		found.configMap, found.damage = decodeCopy(stored.Data[copyKey], subject.Key(), subject.Cluster.ID)
		if found.damage == nil {
			break
		}
	}
	found.backup, _ = decodeCopy(backup, subject.Key(), subject.Cluster.ID) // a Lease need not have one
	return found, nil
}

// newest prefers the Lease's backup where the ConfigMap fell behind it. A ConfigMap
// that is gone may have been deleted on purpose, so then an open backup counts only
// if the journal or the pool shows that its run is not over.
func (c clusterCopy) newest(journal *record.Record, bounds model.Bounds) *record.Record {
	switch {
	case c.backup == nil, c.damage != nil:
		return c.configMap
	case c.configMap != nil && !c.backup.Supersedes(c.configMap):
		return c.configMap
	case c.configMap != nil, !c.backup.Open(), journal.Open():
		return c.backup
	case bounds != c.backup.Saved && (slices.Contains(c.backup.SentBounds, bounds) || sharesFrozenMinimum(bounds, c.backup)):
		return c.backup
	}
	return nil
}

// sharesFrozenMinimum recognizes a freeze whose maximum a roll has raised.
func sharesFrozenMinimum(bounds model.Bounds, r *record.Record) bool {
	return bounds.Set && bounds.Min != r.Saved.Min && slices.ContainsFunc(r.SentBounds, func(sent model.Bounds) bool {
		return sent.Set && sent.Min == bounds.Min
	})
}

// decodeCopy reads a record from a cluster, where anyone with access may have put it.
func decodeCopy(text string, key record.Key, cluster model.ClusterID) (*record.Record, error) {
	decoded, err := record.Decode([]byte(text))
	if err != nil {
		return nil, err
	}
	if decoded.Cluster.ID != cluster || decoded.Key() != key {
		return nil, errors.New("it names another pool or cluster")
	}
	return decoded, nil
}
