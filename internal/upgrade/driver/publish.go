package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// finalAttempts is how often a run that has ended tries to give the cluster its last record.
const finalAttempts = 3

// copyStatus is what the operator has been told of the cluster's copy of the record.
type copyStatus struct {
	checkedAt time.Time
	// lost means that the copy was deleted or changed, and is not back yet.
	lost bool
	// problem is why the cluster lacks the record, as last reported.
	problem error
}

// PublishRecord saves the record and waits until the cluster has it. No write is even
// pending before that, so a run that a colleague never saw is known to have made none.
func (d *Driver) PublishRecord(ctx context.Context) error {
	if !d.isStored() {
		return nil
	}
	if err := d.Save(ctx); err != nil {
		return err
	}
	var refusals errorStreak
	for d.Claim.Behind() {
		err := d.Claim.Confirm(ctx)
		if ctx.Err() != nil || errors.Is(err, store.ErrTakenOver) {
			return cmp.Or(context.Cause(ctx), err)
		}
		d.Reporter.Paused("the cluster", err)
		if err == nil {
			break
		}
		err = d.OrDeleted(ctx, err)
		if err := d.login.Note(err, clouds.Login{}); err != nil {
			return err
		}
		refusals.note(err)
		if refusals.isPermanent() {
			d.state.Fail("the cluster does not take the record: " + err.Error())
			return d.Save(ctx)
		}
		if err := transport.Sleep(ctx, d.delay(err)); err != nil {
			return err
		}
	}
	d.copy.checkedAt = time.Now()
	d.reportCopy(d.Claim.CopyErr)
	return nil
}

// RepairCopies puts back, once a poll, a copy that the cluster has lost or refused.
func (d *Driver) RepairCopies(ctx context.Context) {
	if d.Parent != nil {
		d.Parent.RepairCopies(ctx)
	}
	if !d.isStored() || (d.last.ClusterErr != nil && !d.subject.HasManagementCluster()) {
		return
	}
	problem := d.Claim.CopyErr
	if time.Since(d.copy.checkedAt) >= d.Refresh {
		lost, err := d.Claim.RepairCopy(ctx)
		d.copy.checkedAt, d.copy.lost = time.Now(), d.copy.lost || lost
		problem = d.Claim.CopyErr
		if d.copy.lost {
			problem = cmp.Or(problem, err)
		}
	} else if d.copy.lost && d.Claim.Behind() {
		return
	}
	if ctx.Err() == nil {
		d.reportCopy(problem)
	}
}

func (d *Driver) reportCopy(problem error) {
	switch {
	case problem != nil && d.copy.problem == nil:
		d.Reporter.Emit(progress.EventNotice, d.describeCopyProblem(problem))
	case problem == nil && d.copy.lost:
		d.Reporter.Emit(progress.EventNotice, "the cluster's copy of the record was deleted or changed, and has been written again")
	case problem == nil && d.copy.problem != nil:
		d.Reporter.Emit(progress.EventNotice, "the cluster has a copy of the record again")
	}
	d.copy.problem, d.copy.lost = problem, d.copy.lost && problem != nil
}

func (d *Driver) describeCopyProblem(problem error) string {
	r := &d.state.Record
	text := fmt.Sprintf("the cluster's copy of the record cannot be written (%v)", problem)
	if r.Open() {
		text += ", so colleagues may not see this run, and only this machine is sure to be able to resume it"
	} else if r.Shared {
		resume := r.Command("resume")
		text += fmt.Sprintf(", so colleagues may still see this run as unfinished; run `%s` here once it can be written", resume)
	}
	saved := d.Operation.Explain(r).Saved
	if saved == nil {
		return text
	}
	return text + "; the original bounds are " + saved.String()
}

// PublishFinalRecord tries a few times to leave the cluster with the last record of a run that has ended.
func (d *Driver) PublishFinalRecord(ctx context.Context) {
	if !d.isStored() {
		return
	}
	problem := d.Claim.CopyErr
	for attempt := 1; attempt <= finalAttempts && d.state.Stopped(); attempt++ {
		_, err := d.Claim.RepairCopy(ctx)
		problem = cmp.Or(d.Claim.CopyErr, err)
		if !d.Claim.Behind() {
			break
		}
		if err := transport.Sleep(ctx, d.soon()); err != nil {
			break
		}
	}
	if d.state.Stopped() {
		d.reportCopy(problem)
	}
}

// CopyNotes repeats for the report that the cluster lacks the record.
func (d *Driver) CopyNotes() []string {
	if problem := cmp.Or(d.copy.problem, d.Claim.CopyErr); problem != nil && d.isStored() {
		return []string{d.describeCopyProblem(problem)}
	}
	return nil
}
