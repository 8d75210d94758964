package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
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

// publishRecord saves the record and waits until the cluster has it. No write is even
// pending before that, so a run that a colleague never saw is known to have made none.
func (d *driver) publishRecord(ctx context.Context) error {
	if d.state.Scale != nil {
		return nil
	}
	if err := d.save(ctx); err != nil {
		return err
	}
	var refusals errorStreak
	for d.claim.Behind() {
		err := d.claim.Confirm(ctx)
		if ctx.Err() != nil || errors.Is(err, store.ErrTakenOver) {
			return cmp.Or(context.Cause(ctx), err)
		}
		d.reporter.Paused("the cluster", err)
		if err == nil {
			break
		}
		err = d.orDeleted(ctx, err)
		if err := d.login.note(err, nil); err != nil {
			return err
		}
		refusals.note(err)
		if refusals.isPermanent() {
			d.state.Fail("the cluster does not take the record: " + err.Error())
			return d.save(ctx)
		}
		if err := transport.Sleep(ctx, d.engine.delay(err)); err != nil {
			return err
		}
	}
	d.copy.checkedAt = time.Now()
	d.reportCopy(d.claim.CopyErr)
	return nil
}

// repairCopies puts back, once a poll, a copy that the cluster has lost or refused.
func (d *driver) repairCopies(ctx context.Context) {
	if d.parent != nil {
		d.parent.repairCopies(ctx)
	}
	if d.state.Scale != nil || (d.last.clusterErr != nil && d.poller.known.Cluster.Management == "") {
		return
	}
	problem := d.claim.CopyErr
	if time.Since(d.copy.checkedAt) >= d.engine.Refresh {
		lost, err := d.claim.RepairCopy(ctx)
		d.copy.checkedAt, d.copy.lost = time.Now(), d.copy.lost || lost
		problem = d.claim.CopyErr
		if d.copy.lost {
			problem = cmp.Or(problem, err)
		}
	} else if d.copy.lost && d.claim.Behind() {
		return
	}
	if ctx.Err() == nil {
		d.reportCopy(problem)
	}
}

func (d *driver) reportCopy(problem error) {
	switch {
	case problem != nil && d.copy.problem == nil:
		d.reporter.Emit(progress.EventNotice, d.describeCopyProblem(problem))
	case problem == nil && d.copy.lost:
		d.reporter.Emit(progress.EventNotice, "the cluster's copy of the record was deleted or changed, and has been written again")
	case problem == nil && d.copy.problem != nil:
		d.reporter.Emit(progress.EventNotice, "the cluster has a copy of the record again")
	}
	d.copy.problem, d.copy.lost = problem, d.copy.lost && problem != nil
}

func (d *driver) describeCopyProblem(problem error) string {
	r := &d.state.Record
	text := fmt.Sprintf("the cluster's copy of the record cannot be written (%v)", problem)
	if r.Open() {
		text += ", so colleagues may not see this run, and only this machine is sure to be able to resume it"
	} else if r.Shared {
		resume := command(ActionResume, r.Subject)
		text += fmt.Sprintf(", so colleagues may still see this run as unfinished; run `%s` here once it can be written", resume)
	}
	if r.Kind == record.KindCluster || r.Type == model.SubjectNodePool {
		return text
	}
	return text + "; the original bounds are " + r.Saved.String()
}

// publishFinalRecord tries a few times to leave the cluster with the last record of a run that has ended.
func (d *driver) publishFinalRecord(ctx context.Context) {
	problem := d.claim.CopyErr
	for attempt := 1; attempt <= finalAttempts && d.state.Stopped(); attempt++ {
		_, err := d.claim.RepairCopy(ctx)
		problem = cmp.Or(d.claim.CopyErr, err)
		if !d.claim.Behind() {
			break
		}
		if err := transport.Sleep(ctx, d.engine.soon()); err != nil {
			break
		}
	}
	if d.state.Stopped() {
		d.reportCopy(problem)
	}
}

// copyNotes repeats for the report that the cluster lacks the record.
func (d *driver) copyNotes() []string {
	if problem := cmp.Or(d.copy.problem, d.claim.CopyErr); problem != nil {
		return []string{d.describeCopyProblem(problem)}
	}
	return nil
}
