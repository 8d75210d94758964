package app

import (
	"context"
	"errors"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/check"
)

// ProposeAdoption works out the patch after which an apply leaves pools as they are now. wanted may be nil for all.
func (a *App) ProposeAdoption(ctx context.Context, wanted func(model.PoolID) bool) (*check.Proposal, error) {
	snapshot := a.latest.Load()
	if a.checker == nil || snapshot == nil {
		return nil, errors.New("no Terraform directory is known; start poolguard with --terraform DIR")
	}
	live := snapshot.Live()
	for i, pool := range live.Pools {
		// The screen may be a poll behind a run that has just ended.
		if wanted != nil && wanted(pool.ID) && pool.ReadOnly == "" && pool.Karpenter == nil {
			live.Pools[i] = a.readAgain(ctx, pool)
		}
	}
	return a.checker.Adoption(ctx, live, wanted), ctx.Err()
}

func (a *App) readAgain(ctx context.Context, pool model.Pool) model.Pool {
	now, err := a.ReadPool(ctx, pool)
	if err != nil {
		pool.Held = "it cannot be read: " + err.Error()
		return pool
	}
	now.Held, now.Frozen = pool.Held, pool.Frozen
	return now
}

// Adopt writes a proposal, and returns the files that it has changed.
func (a *App) Adopt(ctx context.Context, proposal *check.Proposal) ([]string, error) {
	if a.Config.ReadOnly {
		return nil, errors.New("no file is written in read-only mode")
	}
	files, err := proposal.Write()
	a.checker.Load(ctx) // a plan may follow before the change is noticed
	return files, err
}
