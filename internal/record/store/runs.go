package store

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// copies are all that the stores hold. Any may be nil.
func (v View) copies() []*record.Record {
	return []*record.Record{v.cluster.configMap, v.cluster.backup, v.journal}
}

// Runs returns the subject's last runs, oldest first, and why one of the stores could not be read, if so.
func (s Stores) Runs(ctx context.Context) ([]record.Run, error) {
	var view View
	client, problem := s.Connect(ctx)
	if problem == nil {
		lease, _ := client.Lease(ctx, string(s.Subject.Key())) // it has only a backup
		view.cluster, problem = readCopy(ctx, client, s.Subject, lease.Record)
	}
	journal, err := s.Local.Last(s.Subject.Key())
	view.journal = journal
	problem = cmp.Or(problem, view.cluster.damage, err)
	runs := record.RunsOf(view.copies()...)
	if newest, _ := record.Newest(journal, view.cluster.newest(journal, s.Bounds)); newest != nil {
		for i, run := range runs {
			if run.Outcome == "" && run.ID != newest.Run {
				runs[i].Phase, runs[i].Outcome = model.PhaseClosed, record.Superseded
			}
		}
	}
	return runs, problem
}

// AddScale adds a scale or a cordon, which has no record of its own, to the subject's closed record. That keeps its run id, so
// that no number of scales can push a run out of Earlier.
func (c *Claim) AddScale(ctx context.Context, scale record.Run) error {
	if c.View.Last.Open() || c.View.Damage != nil {
		return nil
	}
	closed := record.Record{
		Version: record.FormatVersion, Run: rand.Text(), Kind: scale.Kind, Subject: c.stores.Subject,
		Operator: c.operator, Started: scale.Started, Phase: model.PhaseClosed, Outcome: record.Scaled,
	}
	if c.View.Last != nil {
		closed = *c.View.Last
	}
	closed.SetPast(append(record.RunsOf(c.View.copies()...), scale))
	return c.Save(ctx, &closed)
}
