package driver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// logSession adds this command to the record's log. A pool of a cluster's run has that run's reason.
func (d *Driver) logSession(isNew bool) {
	r, session := &d.state.Record, d.Session
	session.Driver = r.Driver()
	session.At = time.Now().UTC()
	if isNew {
		r.Log.Before = d.last.Pool.Sizes()
	}
	if isNew && d.Parent != nil {
		session.Reason = cmp.Or(session.Reason, d.Parent.state.Record.Log.Reason())
	}
	r.Log.Sessions = append(slices.Clone(r.Log.Sessions), session)
	r.Log.After = model.Sizes{}
	r.Log.Ended = time.Time{}
	r.Log.Behind = ""
	r.Log = r.Log.Bounded()
}

// logPendingWrite puts a write into the record that is saved before it is sent, so that no crash can hide it from a colleague.
func (d *Driver) logPendingWrite(action machine.Action) {
	if action.Write == nil {
		return
	}
	d.pendingID = rand.Text()
	entry := d.historyEntry(action.Why, "")
	entry.ID, entry.After = d.pendingID, d.last.Pool.After(*action.Write).Sizes()
	d.state.Record.Log.SetWrite(entry.Logged())
}

// logEnd notes how the run has left the pool, in the save that says that it has stopped.
func (d *Driver) logEnd() {
	r, pool := &d.state.Record, d.last.Pool
	if !d.state.Stopped() || !r.Log.Ended.IsZero() {
		return
	}
	r.Log.Ended = time.Now().UTC()
	window, _ := d.subject.Capabilities(pool).Rollback.Between(r.From.Version, r.Target.Version)
	if window > 0 && !r.Open() && !r.Target.IsZero() && !r.Target.Rollback {
		r.RollbackUntil = r.Log.Ended.Add(window)
	}
	if !d.wasObserved {
		return
	}
	r.Log.After = pool.Sizes()
	wanted := r.Target
	wanted.Version = cmp.Or(wanted.Version, pool.Version)
	r.Log.Behind = pool.LeftBehind(d.last.Nodes, wanted)
	if d.Advise != nil && (!r.Open() || !d.isStored()) {
		r.Log.Terraform, r.Log.TerraformChecked = d.Advise(pool, r.Target)
		r.Log = r.Log.Bounded()
	}
}

// LogUnstoredRun keeps a run that has no record of its own among the subject's past ones, if it has sent a write.
func (d *Driver) LogUnstoredRun(ctx context.Context, outcome record.Outcome, failure error) error {
	if d.isStored() || !d.HasWritten() {
		return nil
	}
	if d.From.IsBeside {
		return errors.New("the record belongs to the open run; this machine's `" + model.Program + " history` has it")
	}
	d.logEnd()
	run := d.state.Record.AsRun()
	run.Phase = model.PhaseClosed
	run.Outcome = cmp.Or(outcome, record.Unchanged)
	if failure != nil {
		run.Failure = failure.Error()
	}
	return d.Claim.AddScale(ctx, run)
}
