package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/driver"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// goneAfter is how many reads in a row must miss a pool before abort takes it for deleted.
const goneAfter = 3

// planDeleted plans to close the record of a pool or a cluster that no longer
// exists. For any other case it returns readErr.
func (e *Engine) planDeleted(ctx context.Context, request Request, readErr error) (*Plan, error) {
	closesRecord := slices.Contains([]Action{ActionAbort, ActionThaw, ActionResume}, request.Action)
	if transport.ClassOf(readErr) != transport.NotFound || !closesRecord {
		return nil, readErr
	}
	gone := e.Source().Open(request.Subject())
	if err := confirmDeleted(ctx, gone, driver.Soon(e.Refresh)); err != nil {
		return nil, err
	}
	state, err := gone.ReadDeleted(ctx)
	if err != nil {
		return nil, err
	}
	p, last := e.newPlanner(request, state, poolOptions{}), state.View.Last
	p.deleted = true
	switch {
	case last == nil:
		return nil, readErr
	case !last.Open():
		return p.Plan, p.loadOpenRecord()
	case request.Action == ActionResume:
		return nil, fmt.Errorf("%s no longer exists; `%s` closes its record", p.Ref, last.Command("abort"))
	case state.View.Busy != nil:
		return nil, state.RefuseBusy()
	}
	p.Target = last.Target
	p.carryOn(*last)
	p.closeAs(record.Aborted)
	p.warnf("%s no longer exists, so only its record will be closed: %s.", p.Ref, operation.Describe(last))
	return p.Plan, nil
}

// closeAs makes the plan's run store its draft as closed, without a write to the cloud.
func (p *Plan) closeAs(outcome record.Outcome) {
	p.draft.Close()
	p.draft.Outcome = outcome
	p.draft.Failure, p.draft.FailedIn = "", ""
	p.run = (*execution).closeRecord
}

func confirmDeleted(ctx context.Context, gone subject.Subject, pause time.Duration) error {
	for range goneAfter - 1 {
		if err := transport.Sleep(ctx, pause); err != nil {
			return err
		}
		_, err := gone.Read(ctx)
		if transport.ClassOf(err) != transport.NotFound {
			return fmt.Errorf("the cloud did not find %s at first, and then answered otherwise; %w", gone.Known.Ref, subject.ErrTryAgain)
		}
	}
	return nil
}

// planDeletedPool returns no plan for a pool that is gone and has left no record.
func (e *Engine) planDeletedPool(ctx context.Context, pool model.Pool, readErr error) (*Plan, error) {
	plan, err := e.planDeleted(ctx, Request{Action: ActionAbort, Pool: pool}, readErr)
	if transport.ClassOf(err) == transport.NotFound && errors.Is(err, readErr) {
		return nil, nil
	}
	return plan, err
}

// closeRecord stores a closed record, without a write to the cloud.
func (x *execution) closeRecord(ctx context.Context) (Result, error) {
	plan := x.plan
	d, ctx, err := x.claim(ctx)
	if err != nil {
		return Result{}, err
	}
	defer d.Claim.Release(ctx)
	d.Begin(plan.draft)
	if err := d.Save(ctx); err != nil {
		return Result{}, err
	}
	if plan.Nothing != "" {
		if err := d.Claim.Confirm(ctx); err != nil {
			return Result{}, err
		}
		return Result{Outcome: OutcomeNothing, Summary: plan.Nothing}, nil
	}
	d.PublishFinalRecord(ctx)
	result := Result{Outcome: OutcomeAborted, Summary: plan.Ref + " no longer exists, and its record is closed", Notes: d.CopyNotes()}
	for _, member := range plan.draft.Pools {
		gone := transport.Errorf(transport.NotFound, "it is gone")
		poolPlan, err := x.engine.planDeletedPool(ctx, plan.request.Cluster.Member(member), gone)
		if err == nil && poolPlan != nil {
			_, err = x.execute(ctx, poolPlan, false, nil)
		}
		if err != nil {
			return result, fmt.Errorf("closing the record of pool %s: %w", member.Name, err)
		}
	}
	return result, nil
}
