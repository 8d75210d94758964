package clouds

import (
	"cmp"
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// Rollback says which upgrades of a pool or a control plane its cloud can undo. The zero value can undo none.
type Rollback struct {
	Possible bool
	// Refusal says why there is no way back. With Possible set, it is only about a change of minor version.
	Refusal string
	// Window is for how long after an upgrade the cloud goes back, if it has a limit. MinorWindow is only for a change of minor version.
	Window, MinorWindow time.Duration
}

// Between returns for how long an upgrade can be undone, where zero is no limit, or else why it cannot be.
func (r Rollback) Between(from, to model.Version) (window time.Duration, refusal string) {
	switch {
	case !r.Possible:
		return 0, cmp.Or(r.Refusal, "its cloud has no way back")
	case from.MinorsBehind(to) == 0:
		return r.Window, ""
	}
	return cmp.Or(r.MinorWindow, r.Window), r.Refusal
}

// Rollbacks is implemented by a Writer that has a possible Rollback.
type Rollbacks interface {
	// PreflightRollback checks the return of a pool or a control plane, as just read, to where an upgrade came from.
	// It returns the target as a write must send it. Its checks include model.CheckAutoUpgrade.
	PreflightRollback(ctx context.Context, subject model.Pool, to model.Target) (model.Target, []model.Check)
}

// MigrateInstead is the remedy where there is no way back.
var MigrateInstead = "Make a pool on the old version, and move the workloads there with `" + model.Program + " migrate`."
