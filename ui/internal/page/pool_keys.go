package page

import (
	"cmp"

	"github.com/charmbracelet/bubbles/key"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/keys"
)

// UnderWay reports whether a pool is frozen, or its nodes are being replaced.
func UnderWay(row *model.Row) bool { return row.Run != nil || row.State == model.StateUpgrading }

// WhyReadOnly says why a pool cannot be changed, or returns "".
func (c *Context) WhyReadOnly(row *model.Row) string {
	return cmp.Or(c.Backend.WhyReadOnly(row.Source), row.ReadOnly)
}

// InClusterRun reports whether the pool's whole cluster has an unfinished run.
func (c *Context) InClusterRun(row *model.Row) bool {
	cluster := c.Snapshot.ClusterOf(row)
	return cluster != nil && cluster.Run != nil
}

// PoolHints offers only what can be done to the pool as it stands. row may be nil.
func (c *Context) PoolHints(row *model.Row) []key.Binding {
	if row == nil || row.ReadOnly != "" {
		return nil
	}
	watch, readOnly := []key.Binding{keys.As(keys.Watch, "watch")}, c.WhyReadOnly(row) != ""
	switch {
	case len(c.Marks) > 0:
		return []key.Binding{keys.As(keys.Upgrade, "roll out"), keys.As(keys.Mark, "mark"), keys.As(keys.MarkCluster, "mark cluster")}
	case c.ActiveRun(row.Ref) != nil, c.RolloutOn(row.Ref) != nil:
		return []key.Binding{keys.As(keys.Upgrade, "progress")}
	case readOnly && UnderWay(row), row.Run != nil && !row.Run.Quiet:
		return watch
	case readOnly:
		return nil
	case row.Run != nil && row.Run.Phase == model.PhaseFrozen:
		return []key.Binding{keys.As(keys.Freeze, "thaw"), keys.As(keys.Upgrade, "upgrade")}
	case row.Run != nil || c.InClusterRun(row):
		return []key.Binding{keys.As(keys.Resume, "resume"), keys.As(keys.Abort, "abort")}
	case row.State == model.StateUpgrading:
		return watch
	}
	return []key.Binding{keys.As(keys.Upgrade, "upgrade"), keys.As(keys.Scale, "scale"), keys.As(keys.Freeze, "freeze")}
}
