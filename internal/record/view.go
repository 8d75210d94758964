package record

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const copyKey = "record.json"

// View is what the journal and the cluster together say of a subject.
type View struct {
	// Last is the newest record, open or closed, or nil if there has been none.
	Last *Record
	// FromCluster means that Last is the cluster's word, not this machine's.
	FromCluster bool
	// Superseded means that this machine's open run was finished by a colleague.
	Superseded bool
	// Unreachable is why the cluster's copy could not be read.
	Unreachable error
	// Damage is what is wrong with a copy that the journal makes up for.
	Damage error

	journal, shared *Record
	copyVersion     string
}

// HalfClosed reports whether the last run is over, and one of the two stores still has it open.
func (v View) HalfClosed() bool { return !v.Last.Open() && (v.journal.Open() || v.shared.Open()) }

// Look reads both stores and writes to neither. client is nil, and connectErr
// says why, where there is no way into the cluster.
func Look(ctx context.Context, local Local, client *kube.Client, connectErr error, subject Subject) (View, error) {
	journal, err := local.Last(subject.Key())
	if err != nil {
		return View{}, err
	}
	view := View{journal: journal, Unreachable: connectErr}
	if client != nil {
		stored, err := client.ConfigMap(ctx, string(subject.Key()))
		if err == nil {
			view.copyVersion = stored.ResourceVersion
			view.shared, view.Damage = decodeCopy(stored, subject.Cluster.ID)
		} else if transport.ClassOf(err) != transport.NotFound {
			view.Unreachable = err
		}
	}
	if view.Damage != nil && (!journal.Open() || errors.Is(view.Damage, ErrNewerFormat)) {
		return View{}, fmt.Errorf("the cluster's record of %s cannot be used: %w. It may hold the original bounds: read it with `kubectl -n %s get configmap %s -o yaml`, "+
			"and delete it once the pool is as it should be", subject.Ref, view.Damage, kube.Namespace, subject.Key())
	}
	if view.Last, err = Newest(journal, view.shared); err != nil {
		return View{}, err
	}
	view.FromCluster = view.Last != journal
	view.Superseded = journal.Open() && view.FromCluster && (!view.Last.Open() || view.Last.Run != journal.Run)
	if view.Last != nil {
		// The names and addresses that requests are built from are never the copy's.
		view.Last = new(*view.Last)
		view.Last.Subject = subject
	}
	return view, nil
}

// decodeCopy reads a record from a cluster, where anyone with access may have put it.
func decodeCopy(stored clouds.ConfigMap, cluster model.ClusterID) (*Record, error) {
	record, err := Decode([]byte(stored.Data[copyKey]))
	if err != nil {
		return nil, err
	}
	if record.Cluster.ID != cluster || string(record.Key()) != stored.Name {
		return nil, errors.New("it names another pool or cluster")
	}
	return record, nil
}

// Newest picks between a journal's record and the cluster's. Either may be nil.
func Newest(journal, shared *Record) (*Record, error) {
	switch {
	case shared == nil:
		return journal, nil
	case journal == nil, slices.Contains(shared.Earlier, journal.Run):
		return shared, nil
	case journal.Run == shared.Run && (journal.follows(shared) || journal.Same(shared)), slices.Contains(journal.Earlier, shared.Run):
		return journal, nil
	case journal.Run == shared.Run:
		// Every write waits for the cluster to have its record, so the cluster's line is the one that was acted on.
		return shared, nil
	case journal.Shared && (journal.Saved == shared.Saved || len(journal.Ours) == 0):
		// The cluster's run began after ours and never saw it: ours died before its first write.
		return shared, nil
	case !journal.Open():
		return shared, nil
	case !shared.Open():
		return journal, nil
	}
	return journal, fmt.Errorf("%s has two open records: this machine's saved %s at %s, and the cluster's, by %s, saved %s at %s. "+
		"The earlier has the original bounds: finish the later one where it began, then run this again",
		journal.Ref, journal.Saved, journal.Started.Format(timeLayout), shared.Operator, shared.Saved, shared.Started.Format(timeLayout))
}

const timeLayout = "2006-01-02 15:04 MST"

// Shared is a record as a dashboard finds it in a cluster.
type Shared struct {
	// Record is nil if Damage is set.
	Record *Record
	Damage error
	// Driven means that the record is open and its Lease is being renewed.
	Driven bool
}

// InCluster returns all the records that a cluster holds.
func InCluster(ctx context.Context, client *kube.Client, cluster model.ClusterID) (map[Key]Shared, error) {
	stored, err := client.OwnConfigMaps(ctx)
	if err != nil {
		return nil, err
	}
	found := make(map[Key]Shared, len(stored))
	for _, one := range stored {
		var shared Shared
		if shared.Record, shared.Damage = decodeCopy(one, cluster); shared.Record.Open() {
			term, err := client.Lease(one.Name).Get(ctx)
			shared.Driven = err == nil && remaining(term) > 0
		}
		found[Key(one.Name)] = shared
	}
	return found, nil
}
