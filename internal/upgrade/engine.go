// Package upgrade makes every write: upgrades, freezes and scaling. Engine.Plan
// turns a Request into a Plan for the operator to see, and Engine.Start carries
// it out. The package knows no SDK, no cloud's name and no terminal.
package upgrade

import (
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// Engine works on the pools of one source.
type Engine struct {
	// Cloud is nil for a source that is only a kubeconfig, of which only NodePools can be changed.
	Cloud    clouds.Writer
	Clusters *kube.Connector
	Local    store.Local
	// Operator is the name that goes into records.
	Operator string
	// Refresh is the time between two polls of a pool.
	Refresh time.Duration
	// Terraform may be nil, and then nothing is known of it.
	Terraform Terraform
	// Notify, if set, is told when a run starts, stalls, fails or ends. It must not block.
	Notify func(model.Notice)
}

// Terraform answers for the known directories, given a pool as just read.
type Terraform interface {
	Verdict(pool model.Pool) model.Verdict
	// Advice lists the lines to change so that an apply keeps the pool as it is.
	Advice(pool model.Pool) []string
	// Reupgrades lists the lines that name a newer version than the pool or its control plane has.
	Reupgrades(pool model.Pool) []string
	// PinnedAddons lists the lines that name an older version of one of a cluster's add-ons.
	PinnedAddons(cluster model.Pool, addons []addon.Addon) []string
	// ResizeWarning says how writing the size would make an apply replace the pool.
	ResizeWarning(pool model.Pool) string
}

type noTerraform struct{}

func (noTerraform) Verdict(model.Pool) model.Verdict                { return model.Verdict{} }
func (noTerraform) Advice(model.Pool) []string                      { return nil }
func (noTerraform) ResizeWarning(model.Pool) string                 { return "" }
func (noTerraform) Reupgrades(model.Pool) []string                  { return nil }
func (noTerraform) PinnedAddons(model.Pool, []addon.Addon) []string { return nil }

func (e *Engine) terraform() Terraform {
	if e.Terraform == nil {
		return noTerraform{}
	}
	return e.Terraform
}

// Capabilities says what can be done to a pool. It does no I/O.
func (e *Engine) Capabilities(pool model.Pool) clouds.Capabilities {
	return e.Source().Open(pool).Capabilities(pool)
}

// Plan reads the pool or the cluster again and plans the request. It writes
// nothing. Checks that failed are in the plan, not in the error.
func (e *Engine) Plan(ctx context.Context, request Request) (*Plan, error) {
	if request.Cluster != nil {
		return e.planCluster(ctx, request)
	}
	return e.planPool(ctx, request, poolOptions{})
}

// Preflight runs the checks of an upgrade alone, so it also serves a pool that
// could not be upgraded from here. Its plan cannot be started.
func (e *Engine) Preflight(ctx context.Context, request Request) (*Plan, error) {
	request.Action, request.checksOnly = ActionUpgrade, true
	return e.Plan(ctx, request)
}

// ReadPool reads a pool again.
func (e *Engine) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	return e.Source().Open(known).Read(ctx)
}

// UpgradeTargets reads a pool again, and what it can be upgraded to.
func (e *Engine) UpgradeTargets(ctx context.Context, known model.Pool) (model.Pool, clouds.UpgradeTargets, error) {
	opened := e.Source().Open(known)
	pool, err := opened.Read(ctx)
	if err != nil {
		return model.Pool{}, clouds.UpgradeTargets{}, err
	}
	targets, err := opened.ReadTargets(ctx, pool)
	return pool, targets, err
}

// Inspect reads a pool or a control plane, and its record. It writes nothing.
func (e *Engine) Inspect(ctx context.Context, known model.Pool) (subject.State, error) {
	return e.Source().Open(known).ReadState(ctx)
}

// advise returns the Terraform lines to change for a cloud's pool, and whether any directory declares it.
func (e *Engine) advise(pool model.Pool, target model.Target) (lines []string, checked bool) {
	if pool.Kind() != model.SubjectPool {
		return nil, false
	}
	pool.Frozen = false
	if target.Rollback {
		lines = e.terraform().Reupgrades(pool)
	}
	return append(lines, e.terraform().Advice(pool)...), e.terraform().Verdict(pool).Declared()
}

// Source is where the engine's subjects are read, written and recorded.
func (e *Engine) Source() subject.Source {
	return subject.Source{Cloud: e.Cloud, Clusters: e.Clusters, Local: e.Local}
}
