package record

import (
	"fmt"
	"slices"
)

// Newest picks between a journal's record and the cluster's. Either may be nil.
func Newest(journal, shared *Record) (*Record, error) {
	switch {
	case shared == nil:
		return journal, nil
	case journal == nil, slices.Contains(shared.Earlier, journal.Run):
		return shared, nil
	case journal.Supersedes(shared), journal.Same(shared):
		return journal, nil
	case journal.Run == shared.Run:
		// Every write waits for the cluster to have its record, so the cluster's line is the one that was acted on.
		return shared, nil
	case journal.Shared && (journal.Saved == shared.Saved || len(journal.SentBounds) == 0):
		// The cluster's run began after ours and never saw it: ours died before its first write.
		return shared, nil
	case !journal.Open():
		return shared, nil
	case !shared.Open():
		return journal, nil
	}
	return journal, fmt.Errorf("%s has two unfinished runs: this machine's saved %s at %s, and the cluster's, by %s, saved %s at %s. "+
		"The earlier has the original bounds: finish the later one where it began, then run this again",
		journal.Ref, journal.Saved, journal.Started.Format(timeLayout), shared.Operator, shared.Saved, shared.Started.Format(timeLayout))
}

const timeLayout = "2006-01-02 15:04 MST"

// Supersedes reports whether r was saved in knowledge of other: later in the same run, or in a later run.
func (r *Record) Supersedes(other *Record) bool {
	return (r.Run == other.Run && r.follows(other)) || slices.Contains(r.Earlier, other.Run)
}
