package page

import (
	"context"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/health/scaling"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/internal/report/runreport"
	"github.com/poolguard/poolguard/internal/report/timeline"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/terraform/check"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Backend is what pages need of *app.App. Only the first three methods may be
// called in Update or View; the others take time, and belong in a command.
type Backend interface {
	ReadOnly() bool
	WhyReadOnly(source string) string
	Capabilities(model.Pool) clouds.Capabilities

	RefreshNow()
	ShowUsage([]fleet.ClusterKey)
	PodsOn(ctx context.Context, pool model.Pool, node string) ([]model.NodePod, error)
	PoolsFor(context.Context, *fleet.Cluster, model.PendingPod) (map[model.PoolID]model.Growth, int, error)
	Explain(context.Context, *fleet.Cluster, ...*model.Row) ([]scaling.Explanation, error)
	Nodes(context.Context, *fleet.Cluster, ...*model.Row) (nodes []report.Node, notChecked []string, err error)
	Timeline(ctx context.Context, cluster *fleet.Cluster, row *model.Row, since time.Time) timeline.Timeline
	History() ([]record.Entry, error)
	ReadPool(context.Context, model.Pool) (model.Pool, error)
	UpgradeTargets(context.Context, model.Pool) (model.Pool, clouds.UpgradeTargets, error)
	Plan(context.Context, upgrade.Request) (*upgrade.Plan, error)
	Start(context.Context, *upgrade.Plan, upgrade.Approval) app.Run
	AllowGrowth(app.RunID)
	Interrupt(app.RunID)

	ReportPool(ctx context.Context, pool model.Pool, last int) *runreport.Report
	ReportCluster(ctx context.Context, cluster *fleet.Cluster, last int) *runreport.Report
	ReportRollout(context.Context, *spec.File) (*runreport.Report, error)

	ProposeAdoption(ctx context.Context, wanted func(model.PoolID) bool) (*check.Proposal, error)
	Adopt(context.Context, *check.Proposal) (files []string, err error)

	LoadRollout(path string) (*spec.File, error)
	SaveRollout(file *spec.File, path string) (string, error)
	PlanRollout(context.Context, *spec.File) (*rollout.View, *rollout.Plan, error)
	StartRollout(context.Context, *rollout.View, rollout.Options) (app.RolloutRun, error)
	SetRolloutPaused(ctx context.Context, file *spec.File, paused bool, reason string) (*state.State, error)
	ContinueRollout(ctx context.Context, path string, options rollout.Options) error
}

// Context is what every page draws from. Only the root model changes it.
type Context struct {
	Backend Backend
	// Lifetime ends when the dashboard does.
	Lifetime context.Context
	Theme    *styles.Theme
	// Width and Height are the room between the tab bar and the status bar.
	Width, Height int

	// Contexts are those of the kubeconfig, as of the start.
	Contexts []kube.Context
	Snapshot *fleet.Snapshot
	// Runs are those of this dashboard, indexed by their ids.
	Runs     []app.Run
	Rollouts []app.RolloutRun
	// Marks are what the next rollout takes, in the order of marking.
	Marks []Mark
	Now   time.Time
	// LastInput is when the operator last pressed a key or used the mouse.
	LastInput time.Time
}

// FullPane is a pane that fills the page.
func (c *Context) FullPane(title string) layout.Pane {
	return layout.Pane{Width: c.Width, Height: c.Height, Title: layout.Texts(styles.Strong(title)), Focused: true}
}

// NewDocument is a document for a FullPane.
func (c *Context) NewDocument() *layout.Document { return layout.NewDocument(c.Theme, c.Width) }

// Age is the time since a moment, in its largest unit.
func (c *Context) Age(since time.Time) string { return model.Age(c.Now.Sub(since)) }

// PoolKey names a row for as long as its pool exists, wherever the row moves.
type PoolKey struct {
	Source string
	ID     model.PoolID
}

// KeyOf returns a pool's key.
func KeyOf(pool *model.Pool) PoolKey { return PoolKey{pool.Source, pool.ID} }

// Row returns a pool's row, or nil if it is no longer listed.
func (c *Context) Row(key PoolKey) *model.Row {
	for _, row := range c.Snapshot.Rows {
		if KeyOf(&row.Pool) == key {
			return row
		}
	}
	return nil
}

// RowByRef returns a pool's row, or nil.
func (c *Context) RowByRef(ref string) *model.Row {
	for _, row := range c.Snapshot.Rows {
		if row.Ref == ref {
			return row
		}
	}
	return nil
}

// ClusterAt returns the cluster on screen that a context leads to, or nil.
func (c *Context) ClusterAt(context kube.Context) *fleet.Cluster {
	for _, cluster := range c.Snapshot.Clusters {
		isNamed := cluster.Cloud == kube.Cloud && cluster.Name == context.Name
		if isNamed || (cluster.Cloud != kube.Cloud && context.Address != "" && cluster.Address == context.Address) {
			return cluster
		}
	}
	return nil
}

// RowOfRun returns a run's pool, or for a cluster's run one of its pools.
func (c *Context) RowOfRun(run app.Run) *model.Row {
	pool := run.Plan.Pool
	for _, row := range c.Snapshot.Rows {
		inCluster := run.Plan.OfCluster && row.Cluster.ID == pool.Cluster.ID && row.ReadOnly == ""
		if row.Source == pool.Source && (row.ID == pool.ID || inCluster) {
			return row
		}
	}
	return nil
}

// Driving returns the runs that quitting would interrupt.
func (c *Context) Driving() []app.Run {
	return slices.DeleteFunc(slices.Clone(c.Runs), func(run app.Run) bool {
		return run.Result != nil || run.Plan.Action == upgrade.ActionWatch
	})
}

// DrivenRollouts returns the rollouts that quitting would interrupt.
func (c *Context) DrivenRollouts() []app.RolloutRun {
	return slices.DeleteFunc(slices.Clone(c.Rollouts), func(run app.RolloutRun) bool { return run.Ended })
}

// RolloutOn returns the rollout of this dashboard that is upgrading a pool or a control plane now, or nil.
func (c *Context) RolloutOn(ref string) *app.RolloutRun {
	for _, run := range c.Rollouts {
		if _, active := run.Active[ref]; active {
			return &run
		}
	}
	return nil
}

// ActiveRun returns the run of this dashboard that is working on a pool or a cluster, or nil.
func (c *Context) ActiveRun(ref string) *app.Run {
	for _, run := range c.Driving() {
		if run.Plan.Ref == ref || run.Status.Ref == ref {
			return &run
		}
	}
	return nil
}

// LastRun returns this dashboard's newest run on a pool, or nil.
func (c *Context) LastRun(key PoolKey) *app.Run {
	for _, run := range slices.Backward(c.Runs) {
		if KeyOf(&run.Plan.Pool) == key {
			return &run
		}
	}
	return nil
}
