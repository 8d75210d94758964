package upgrade

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// logSession adds this command to the record's log. A pool of a cluster's run has that run's reason.
func (d *driver) logSession(isNew bool) {
	r, approval := &d.state.Record, d.run.approval
	session := record.Session{
		Driver: r.Driver(), Operator: d.engine.Operator, At: time.Now().UTC(), Action: string(d.action),
		Reason: approval.Reason, Rollout: approval.Rollout,
	}
	if isNew {
		r.Log.Before = d.last.seen.Pool.Sizes()
	}
	if isNew && d.parent != nil {
		session.Reason = cmp.Or(session.Reason, d.parent.state.Record.Log.Reason())
	}
	r.Log.Sessions = append(r.Log.Sessions, session)
	r.Log.After = model.Sizes{}
	r.Log.Ended = time.Time{}
	r.Log.Behind = ""
	r.Log = r.Log.Bounded()
}

// logPendingWrite puts a write into the record that is saved before it is sent, so that no crash can hide it from a colleague.
func (d *driver) logPendingWrite(action machine.Action) {
	if action.Write == nil {
		return
	}
	d.pendingID = rand.Text()
	entry := d.historyEntry(action.Why, "")
	entry.ID, entry.After = d.pendingID, d.last.seen.Pool.After(*action.Write).Sizes()
	d.state.Record.Log.SetWrite(entry.Logged())
}

// logEnd notes how the run has left the pool, in the save that says that it has stopped.
func (d *driver) logEnd() {
	r, pool := &d.state.Record, d.last.seen.Pool
	if !d.state.Stopped() || !r.Log.Ended.IsZero() {
		return
	}
	r.Log.Ended = time.Now().UTC()
	if !d.wasObserved {
		return
	}
	r.Log.After = pool.Sizes()
	r.Log.Behind = progress.LeftBehind(pool, d.last.seen.Nodes, cmp.Or(r.Target.Version, pool.Version))
	if pool.ID != "" && pool.Karpenter == nil && (!r.Open() || d.state.Scale != nil) {
		var advice Result
		d.engine.addTerraformAdvice(&advice, pool)
		r.Log.Terraform, r.Log.TerraformChecked = advice.Terraform, advice.TerraformChecked
		r.Log = r.Log.Bounded()
	}
}

// logScale keeps a scale that has sent a write among the pool's runs. It returns a note if that failed.
func (d *driver) logScale(ctx context.Context, result Result, failure error) (notes []string) {
	if d.lastWrite.ID == "" {
		return nil
	}
	d.logEnd()
	scale := d.state.Record.AsRun()
	scale.Kind, scale.Phase, scale.Outcome = record.KindScale, model.PhaseClosed, cmp.Or(record.Outcome(result.Outcome), record.Unchanged)
	if failure != nil {
		scale.Failure = failure.Error()
	}
	if err := d.claim.AddScale(ctx, scale); err != nil {
		return []string{"`poolguard report` will not show this change: " + err.Error()}
	}
	return nil
}
