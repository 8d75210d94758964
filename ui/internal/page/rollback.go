package page

import (
	"github.com/charmbracelet/bubbles/key"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/keys"
)

// RollbackHint is the key that undoes a pool's last upgrade, or no key if its record and its cloud leave no way back.
func (c *Context) RollbackHint(row *model.Row) (hint key.Binding) {
	isFree := row.Run == nil || row.Run.Quiet
	if !isFree || c.InClusterRun(row) || (row.Run != nil && (row.Run.Purpose != "" || row.Run.Target.Rollback)) {
		return hint
	}
	return c.wayBack(row, row.LastUpgrade, row.Abort)
}

// ClusterRollbackHint is RollbackHint for a cluster's upgrade. Its pools may go back even if its control plane cannot.
func (c *Context) ClusterRollbackHint(cluster *fleet.Cluster) (hint key.Binding) {
	row := WritablePool(cluster)
	if row == nil || cluster.Run != nil || !c.wayBack(row, cluster.LastUpgrade, cluster.Abort).Enabled() {
		return hint
	}
	return keys.As(keys.Rollback, "roll back")
}

func (c *Context) wayBack(row *model.Row, last *model.Upgraded, abort *model.Abort) (hint key.Binding) {
	if last == nil || (abort != nil && abort.IsRollback) || c.WhyReadOnly(row) != "" {
		return hint
	}
	_, refusal := c.Backend.Capabilities(row.Pool).Rollback.Between(last.From.Version, last.To.Version)
	if refusal != "" || (!last.Until.IsZero() && c.Now.After(last.Until)) {
		return hint
	}
	if last.From.Version.Short() == last.To.Version.Short() {
		return keys.As(keys.Rollback, "roll back")
	}
	return keys.As(keys.Rollback, "roll back to "+last.From.Version.Short())
}

// withKey adds a hint, unless it is no key.
func withKey(hints []key.Binding, hint key.Binding) []key.Binding {
	if !hint.Enabled() {
		return hints
	}
	return append(hints, hint)
}
