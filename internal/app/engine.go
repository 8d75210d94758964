package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/check"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// Use is what a caller means to do with a pool.
type Use bool

// The uses of a pool.
const (
	ToRead  Use = false
	ToWrite Use = true
)

// CheckIDs lists every id that --accept takes.
func CheckIDs() []model.CheckID {
	ids := []model.CheckID{
		model.CheckVersionUnavailable, model.CheckVersionSkew, model.CheckPoolUnsettled, model.CheckClusterUnreachable,
		model.CheckDrainBlocked, model.CheckTerraformDownscale, model.CheckRemovedAPIs, model.CheckHandover,
	}
	for _, provider := range Providers {
		ids = append(ids, provider.Checks...)
	}
	return ids
}

func (a *App) source(name string) fleet.Source {
	return a.sources[slices.IndexFunc(a.sources, func(s fleet.Source) bool { return s.Name == name })]
}

// WhyReadOnly says why nothing of a source may be written, or returns "".
func (a *App) WhyReadOnly(name string) string {
	source := a.source(name)
	switch _, writes := source.Client.(clouds.Writer); {
	case a.Config.ReadOnly:
		return "poolguard is in read-only mode; start it without --read-only, and without readOnly in the configuration"
	case !writes:
		return "source " + name + " is read-only, since it is only a kubeconfig; add its cloud as a source"
	case source.ReadOnly:
		return "source " + name + " is read-only; remove readOnly from it in the configuration"
	}
	return ""
}

// Capabilities says what a pool's cloud can do. It does no I/O.
func (a *App) Capabilities(pool model.Pool) clouds.Capabilities {
	if writer, ok := a.source(pool.Source).Client.(clouds.Writer); ok && pool.ReadOnly == "" {
		return writer.Capabilities(pool)
	}
	return clouds.Capabilities{}
}

// Engine returns the engine for a pool's source, or why the pool cannot be used so.
func (a *App) Engine(ctx context.Context, pool model.Pool, use Use) (*upgrade.Engine, error) {
	source := a.source(pool.Source)
	writer, writes := source.Client.(clouds.Writer)
	if why := a.WhyReadOnly(pool.Source); why != "" && (use == ToWrite || !writes) {
		return nil, fmt.Errorf("%s cannot be changed: %s", pool.Ref, why)
	}
	if pool.ReadOnly != "" {
		return nil, fmt.Errorf("%s is read-only: %s", pool.Ref, pool.ReadOnly)
	}
	engine := &upgrade.Engine{Cloud: writer, Clusters: source.Clusters, Local: a.disk, Operator: operator(), Refresh: a.Refresh}
	if a.checker != nil {
		a.loadTerraform.Do(func() { a.checker.Load(ctx) })
		engine.Terraform = terraform{a}
	}
	return engine, nil
}

// ClusterEngine is Engine for a whole cluster.
func (a *App) ClusterEngine(ctx context.Context, cluster *fleet.Cluster, use Use) (*upgrade.Engine, upgrade.Cluster, error) {
	known := upgrade.Cluster{Cluster: cluster.Cluster, Source: cluster.Source, Cloud: cluster.Cloud, Ref: cluster.Ref}
	for _, row := range cluster.Rows[:cluster.CloudPools] {
		known.Pools = append(known.Pools, row.Pool)
	}
	if cluster.ListError != "" {
		return nil, known, &SilentError{fmt.Sprintf("the pools of %s cannot all be listed: %s", cluster.Ref, cluster.ListError)}
	}
	engine, err := a.Engine(ctx, model.Pool{Source: cluster.Source, Ref: cluster.Ref}, use)
	return engine, known, err
}

// terraform holds a freshly read pool against the directories. The rest of the
// last snapshot is there only so that a declaration finds the right pool.
type terraform struct{ *App }

func (t terraform) fleetWith(pool model.Pool) check.Fleet {
	var live check.Fleet
	if snapshot := t.latest.Load(); snapshot != nil {
		live = snapshot.Live()
	}
	live.Pools = append(slices.DeleteFunc(live.Pools, func(p model.Pool) bool { return p.ID == pool.ID }), pool)
	return live
}

func (t terraform) Verdict(pool model.Pool) model.Verdict {
	result := t.checker.Judge(t.fleetWith(pool))
	verdict := result.Verdicts[pool.ID]
	if len(result.Problems) > 0 {
		verdict.Unread = result.Problems[0].Error()
	}
	return verdict
}

func (t terraform) Advice(pool model.Pool) []string {
	return t.checker.Advice(t.fleetWith(pool), pool.ID)
}

func (t terraform) ResizeWarning(pool model.Pool) string {
	return t.checker.ResizeWarning(t.fleetWith(pool), pool.ID)
}
