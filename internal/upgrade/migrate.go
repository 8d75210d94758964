package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
)

// migrate drives the old pool's record, and changes the new pool under a record of its own.
func (x *execution) migrate(ctx context.Context) (Result, error) {
	d, ctx, err := x.claim(ctx)
	if err != nil {
		return Result{}, err
	}
	defer d.Claim.Release(ctx)
	if err := x.startOnPool(ctx, d); err != nil {
		return Result{}, err
	}
	m := &parentRun{execution: x, driver: d}
	stopped := m.runMigration(ctx)
	d.PublishFinalRecord(ctx)
	if stopped == nil {
		x.syncPoolRecords(ctx)
	}
	return m.result(stopped)
}

func (m *parentRun) runMigration(ctx context.Context) error {
	r := m.driver.Record()
	if err := m.driver.PublishRecord(ctx); err != nil {
		return err
	}
	if r.Aborting {
		return m.rollBack(ctx)
	}
	if err := m.holdNewPoolAgain(ctx); err != nil && !errors.Is(err, errStopped) {
		return err
	}
	for !m.driver.Stopped() {
		err := m.driver.Drive(ctx)
		if err == nil && r.Phase == model.PhasePools {
			err = m.changeNewPool(ctx)
		}
		if err != nil && !errors.Is(err, errStopped) {
			return err
		}
		if err := m.driver.Save(ctx); err != nil {
			return err
		}
	}
	return nil
}

// holdNewPoolAgain is for a run that is resumed between two drains. Someone may have thawed the new pool meanwhile.
func (m *parentRun) holdNewPoolAgain(ctx context.Context) error {
	r := m.driver.Record()
	phase := r.Phase
	if (phase != model.PhaseDrain && phase != model.PhaseSettle) || operation.HasMoved(r) {
		return nil
	}
	err := m.changeNewPool(ctx)
	if err == nil {
		r.Phase = phase
	}
	return cmp.Or(m.driver.Save(ctx), err)
}

// changeNewPool grows it before the first drain, and releases it after the last.
func (m *parentRun) changeNewPool(ctx context.Context) error {
	r := m.driver.Record()
	name := r.Migration.Into.Name
	doing, planChild, next := "growing "+name, m.engine.planNewPool, model.PhaseDrain
	if operation.HasMoved(r) {
		doing, planChild, next = "releasing "+name, m.engine.planRelease, model.PhaseFrozen
	}
	m.driver.Reporter.Phase(model.PhasePools, doing)
	result, err := m.runChild(ctx, func() (*Plan, error) { return planChild(ctx, m.plan, r) })
	switch {
	case result.Outcome == OutcomeThawed:
		m.results = append(m.results, result)
		m.leftovers = append(m.leftovers, err)
	case err != nil:
		return m.failOn(ctx, doing, result, err)
	}
	r.Phase = next
	return nil
}

// rollBack opens the old pool first, since someone may need it at once. It closes that pool's record last, so that
// a run which is killed in between can be resumed.
func (m *parentRun) rollBack(ctx context.Context) error {
	r, whole := m.driver.Record(), m.driver.Operation.(operation.Migrate)
	opening := whole
	opening.HoldsNewPool = true
	m.driver.Operation = opening
	if r.Phase == model.PhasePools {
		r.Phase = model.PhaseRestore
	}
	if err := m.driver.Drive(ctx); err != nil {
		return err
	}
	if err := m.releaseNewPool(ctx); err != nil || r.Phase != model.PhasePools {
		return err
	}
	m.driver.Operation = whole
	r.Phase = model.PhaseRestore
	return m.driver.Drive(ctx)
}

// releaseNewPool returns only an error that ends this process. The rollback goes on after any other.
func (m *parentRun) releaseNewPool(ctx context.Context) error {
	r := m.driver.Record()
	m.driver.Reporter.Phase(model.PhasePools, "releasing "+r.Migration.Into.Name)
	result, err := m.runChild(ctx, func() (*Plan, error) { return m.engine.planRelease(ctx, m.plan, r) })
	if result.Outcome == OutcomeThawed {
		m.results = append(m.results, result)
	}
	switch {
	case err == nil:
		return nil
	case endsTheProcess(ctx, err):
		return cmp.Or(context.Cause(ctx), err)
	}
	thaw := record.SubjectOf(m.plan.newPool(r.Migration)).Command("thaw")
	m.leftovers = append(m.leftovers, fmt.Errorf("pool %s may still be frozen, which `%s` ends: %w", r.Migration.Into.Name, thaw, err))
	return nil
}
