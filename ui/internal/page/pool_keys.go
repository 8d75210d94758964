package page

import (
	"cmp"
	"slices"

	"github.com/charmbracelet/bubbles/key"

	"github.com/poolguard/poolguard/internal/fleet"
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
	case row.Run.HasMigrated():
		return []key.Binding{keys.As(keys.Migrate, "finish the migration"), keys.As(keys.Rollback, "roll back")}
	case row.Run != nil && row.Run.Phase == model.PhaseFrozen && row.Run.Purpose != "":
		return []key.Binding{keys.As(keys.Abort, "uncordon all")}
	case row.Run != nil && row.Run.Phase == model.PhaseFrozen:
		return []key.Binding{keys.As(keys.Freeze, "thaw"), keys.As(keys.Upgrade, "upgrade")}
	case row.Run != nil || c.InClusterRun(row):
		return withKey([]key.Binding{keys.As(keys.Resume, "resume"), keys.As(keys.Abort, "abort")}, c.RollbackHint(row))
	case row.State == model.StateUpgrading:
		return watch
	}
	hints := []key.Binding{keys.As(keys.Upgrade, "upgrade"), keys.As(keys.Scale, "scale"), keys.As(keys.Freeze, "freeze")}
	return withKey(hints, c.RollbackHint(row))
}

// NodeHints is PoolHints for one of a pool's nodes.
func (c *Context) NodeHints(row *model.Row, node *model.Node) []key.Binding {
	if c.Backend.WhyReadOnly(row.Source) != "" || (row.Run != nil && row.Run.Phase != model.PhaseFrozen) || row.Run.HasMigrated() {
		return c.PoolHints(row)
	}
	cordon := keys.As(keys.Cordon, "cordon")
	if node.Cordoned {
		cordon = keys.As(keys.Cordon, "uncordon")
	}
	if row.ReadOnly != "" {
		return []key.Binding{keys.As(keys.Drain, "drain"), cordon}
	}
	return []key.Binding{keys.As(keys.Replace, "replace"), keys.As(keys.Drain, "drain"), cordon}
}

// WritablePool returns a pool through which the wizard can reach a cluster, or nil. cluster may be nil.
func WritablePool(cluster *fleet.Cluster) *model.Row {
	if cluster == nil {
		return nil
	}
	i := slices.IndexFunc(cluster.Rows[:cluster.CloudPools], func(row *model.Row) bool { return row.ReadOnly == "" })
	if i < 0 {
		return nil
	}
	return cluster.Rows[i]
}

// ClusterHints is PoolHints for a whole cluster, which may be nil.
func (c *Context) ClusterHints(cluster *fleet.Cluster) []key.Binding {
	row := WritablePool(cluster)
	switch {
	case row == nil || c.WhyReadOnly(row) != "":
		return nil
	case len(c.Marks) > 0:
		return []key.Binding{keys.As(keys.Upgrade, "roll out"), keys.As(keys.Mark, "mark"), keys.As(keys.Back, "unmark all")}
	case c.ActiveRun(cluster.Ref) != nil, c.RolloutOn(cluster.Ref) != nil:
		return []key.Binding{keys.As(keys.Upgrade, "progress")}
	case cluster.Run != nil:
		return []key.Binding{keys.As(keys.Resume, "resume"), keys.As(keys.Abort, "abort")}
	}
	return append(withKey([]key.Binding{keys.As(keys.Upgrade, "upgrade")}, c.ClusterRollbackHint(cluster)), keys.As(keys.Mark, "mark"))
}
