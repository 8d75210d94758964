package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/terraform/check"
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
		model.CheckPodsLost, model.CheckNodeMissing, model.CheckPoolFrozen, model.CheckNodePoolsUnguarded, model.CheckVersionUnconfirmed,
		model.CheckRollRestarts, model.CheckNodeDead, model.CheckNewPool,
		model.CheckRollback, model.CheckAutoUpgrade, model.CheckAddons, model.CheckSelfManagedAddons,
	}
	ids = append(ids, model.ForecastChecks...)
	ids = append(ids, karpenter.Checks...)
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
	_, writes := source.Client.(clouds.Writer)
	switch {
	case a.Config.ReadOnly:
		return "poolguard is in read-only mode; start it without --read-only, and without readOnly in the configuration"
	case !writes && (source.Cloud != kube.Cloud || source.ReadOnly):
		return "source " + name + " is read-only, since it is only a kubeconfig; add its cloud as a source, " +
			"or for NodePools and drains `writable: true`"
	case source.ReadOnly:
		return "source " + name + " is read-only; remove readOnly from it in the configuration"
	}
	return ""
}

// Capabilities says what a pool's cloud can do. It does no I/O.
func (a *App) Capabilities(pool model.Pool) clouds.Capabilities {
	engine := a.engine(pool.Source)
	if pool.ReadOnly != "" || (engine.Cloud == nil && pool.Karpenter == nil) {
		return clouds.Capabilities{}
	}
	return engine.Capabilities(pool)
}

// engineFor returns the engine for a request's source, or why its pool or cluster cannot be used so.
func (a *App) engineFor(ctx context.Context, request upgrade.Request, use Use) (*upgrade.Engine, error) {
	subject := request.Subject()
	if request.Cluster != nil && request.Cluster.ListError != "" {
		return nil, &SilentError{fmt.Sprintf("the pools of %s cannot all be listed: %s", subject.Ref, request.Cluster.ListError)}
	}
	engine := a.engine(subject.Source)
	if subject.Kind() == model.SubjectNodeGroup && request.Action.NeedsOnlyNodes() {
		return engine, a.refuseNodeGroup(subject, use)
	}
	hasNoAPI := engine.Cloud == nil && subject.Karpenter == nil
	if why := a.WhyReadOnly(subject.Source); why != "" && (use == ToWrite || hasNoAPI) {
		return nil, fmt.Errorf("%s cannot be changed: %s", subject.Ref, why)
	}
	if subject.ReadOnly != "" && (use == ToWrite || subject.Karpenter == nil) {
		return nil, fmt.Errorf("%s is read-only: %s", subject.Ref, subject.ReadOnly)
	}
	if hasNoAPI {
		return nil, fmt.Errorf("%s cannot be changed: its source is only a kubeconfig; add its cloud as a source", subject.Ref)
	}
	if a.checker != nil {
		a.loadTerraform.Do(func() { a.checker.Load(ctx) })
	}
	return engine, nil
}

// engine returns a source's engine. Its Cloud is nil if the source takes no writes.
func (a *App) engine(name string) *upgrade.Engine {
	source := a.source(name)
	writer, _ := source.Client.(clouds.Writer)
	engine := &upgrade.Engine{Cloud: writer, Clusters: source.Clusters, Local: a.disk, Operator: a.operator, Refresh: a.Refresh}
	engine.Notify = a.notifier.Send
	if a.checker != nil {
		engine.Terraform = terraform{a}
	}
	return engine
}

// terraform compares a pool, as just read, with the directories. The rest of the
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

// Advice ends with the command that writes the lines, so that every report which lists them offers it.
func (t terraform) Advice(pool model.Pool) []string {
	live := t.fleetWith(pool)
	advice := t.checker.Advice(live, pool.ID)
	if command := t.checker.AdoptCommand(live, pool.ID); command != "" && len(advice) > 0 {
		advice = append(advice, command+"  # offers the patch")
	}
	return advice
}

func (t terraform) ResizeWarning(pool model.Pool) string {
	return t.checker.ResizeWarning(t.fleetWith(pool), pool.ID)
}

func (t terraform) Reupgrades(pool model.Pool) []string {
	return t.checker.Reupgrades(t.fleetWith(pool), pool.ID)
}

func (t terraform) PinnedAddons(cluster model.Pool, addons []addon.Addon) []string {
	return t.checker.PinnedAddons(check.LiveAddons{Ref: cluster.Ref, Cloud: cluster.Cloud, Cluster: cluster.Cluster, Addons: addons})
}
