package fleet

import (
	"cmp"
	"reflect"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
)

// localRecords is what this machine's journals said when they were last read.
type localRecords struct {
	last    map[record.Key]*record.Record
	damaged map[record.Key]error
	driven  map[record.Key]bool
}

// ReadJournals takes in what this machine has recorded, without waiting for the next poll.
func (f *Fleet) ReadJournals() {
	read := localRecords{driven: map[record.Key]bool{}}
	read.last, read.damaged = f.journals.Journals()
	for key, last := range read.last {
		if last.Open() && f.journals.Locked(key) {
			read.driven[key] = true
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if reflect.DeepEqual(read, f.local) {
		return
	}
	f.local = read
	for _, source := range f.sources {
		for _, cluster := range source.clusters {
			cluster.dirty = true
		}
	}
	f.signal()
}

// runOf returns the subject's open record, from the journal or from the cluster.
func (l localRecords) runOf(subject record.Subject, inCluster map[record.Key]store.Shared) *model.RunSummary {
	if len(l.last)+len(l.damaged)+len(inCluster) == 0 {
		return nil
	}
	key := subject.Key()
	journal, shared := l.last[key], inCluster[key]
	newest, err := record.Newest(journal, shared.Record)
	for _, damage := range []error{l.damaged[key], shared.Damage} {
		if damage != nil && !newest.Open() {
			err = damage
		}
	}
	if err != nil {
		return &model.RunSummary{Damaged: err.Error(), Quiet: true}
	}
	if !newest.Open() {
		return nil
	}
	run := newest.Summary()
	run.Quiet = !l.driven[key] && !shared.Driven
	run.LastSeen = shared.LastSeen
	return &run
}

// abortOf returns the abort of the subject's last upgrade, if any.
func (l localRecords) abortOf(subject record.Subject, inCluster map[record.Key]store.Shared) *model.Abort {
	if len(l.last)+len(inCluster) == 0 {
		return nil
	}
	key := subject.Key()
	newest, _ := record.Newest(l.last[key], inCluster[key].Record) // runOf reports the error
	if newest == l.last[key] {
		return newest.LastAbort()
	}
	return inCluster[key].Abort
}

// upgradeOf returns the subject's last upgrade, if any.
func (l localRecords) upgradeOf(subject record.Subject, inCluster map[record.Key]store.Shared) *model.Upgraded {
	if len(l.last)+len(inCluster) == 0 {
		return nil
	}
	key := subject.Key()
	newest, _ := record.Newest(l.last[key], inCluster[key].Record) // runOf reports the error
	origin := newest.LastUpgrade()
	if origin == nil {
		return nil
	}
	return &model.Upgraded{From: origin.From, To: origin.To, Until: origin.Until}
}

// recordsError is why the cluster's records are not known as of the last poll, or "".
func (c *clusterState) recordsError() string {
	if c.cluster.Management != "" {
		return textOf(c.extras.recordsErr)
	}
	return textOf(cmp.Or(c.nodesErr, c.extras.recordsErr))
}
