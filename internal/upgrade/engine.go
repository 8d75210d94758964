// Package upgrade makes every write: upgrades, freezes and scaling. Engine.Plan
// turns a Request into a Plan for the operator to see, and Engine.Start carries
// it out. The package knows no SDK, no cloud's name and no terminal.
package upgrade

import (
	"context"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/karpenter"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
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
	// MayStart, if set, is asked just before a run begins its record. An error ends the run, with nothing changed.
	MayStart func(context.Context) error
}

// Terraform answers for the known directories, given a pool as just read.
type Terraform interface {
	Verdict(pool model.Pool) model.Verdict
	// Advice lists the lines to change so that an apply keeps the pool as it is.
	Advice(pool model.Pool) []string
	// ResizeWarning says how writing the size would make an apply replace the pool.
	ResizeWarning(pool model.Pool) string
}

type noTerraform struct{}

func (noTerraform) Verdict(model.Pool) model.Verdict { return model.Verdict{} }
func (noTerraform) Advice(model.Pool) []string       { return nil }
func (noTerraform) ResizeWarning(model.Pool) string  { return "" }

func (e *Engine) terraform() Terraform {
	if e.Terraform == nil {
		return noTerraform{}
	}
	return e.Terraform
}

// poolAPI is where a pool is read and changed.
type poolAPI interface {
	clouds.PoolReader
	clouds.PoolWriter
	clouds.Upgrader
}

func (e *Engine) apiOf(pool model.Pool) poolAPI {
	if pool.Karpenter != nil {
		return karpenter.Client{Clusters: e.Clusters}
	}
	return e.Cloud
}

// Capabilities says what can be done to a pool. It does no I/O.
func (e *Engine) Capabilities(pool model.Pool) clouds.Capabilities {
	return e.apiOf(pool).Capabilities(pool)
}

func (e *Engine) machine(pool model.Pool) machine.Machine {
	return machine.Machine{Cloud: e.apiOf(pool), Refresh: e.Refresh}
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
	return e.readPool(ctx, known)
}

// UpgradeTargets reads a pool again, and what it can be upgraded to.
func (e *Engine) UpgradeTargets(ctx context.Context, known model.Pool) (model.Pool, clouds.UpgradeTargets, error) {
	pool, err := e.readPool(ctx, known)
	if err != nil {
		return model.Pool{}, clouds.UpgradeTargets{}, err
	}
	targets, err := e.targetsOf(ctx, pool)
	return pool, targets, err
}

func (e *Engine) targetsOf(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	targets, err := e.apiOf(pool).UpgradeTargets(ctx, pool)
	if err != nil {
		return targets, fmt.Errorf("reading the versions on offer for %s: %w", pool.Ref, err)
	}
	return targets, nil
}

// delay is the time until the next poll, which is longer if the server behind err asked for that.
func (e *Engine) delay(err error) time.Duration { return max(e.Refresh, transport.RetryAfterOf(err)) }

// soon is the wait for an effect that is expected at once.
func (e *Engine) soon() time.Duration { return min(e.Refresh, 2*time.Second) }

// Inspection is a pool or a control plane as just read, for a caller that decides what to request.
type Inspection struct {
	// Pool has only its Cluster, Version and State set for a control plane.
	Pool model.Pool
	// Record is the newest, open or closed, or nil.
	Record *record.Record
	// RecordErr means that the cluster's copy could not be read.
	RecordErr error
	// Client is nil if ClusterErr is set. For a pool, it is known not to lead to another cluster.
	Client     *kube.Client
	ClusterErr error

	nodes []model.Node
}

// Inspect reads a pool, or with no ID a control plane, and its record. It writes nothing.
func (e *Engine) Inspect(ctx context.Context, known model.Pool) (Inspection, error) {
	state, err := e.readState(ctx, known)
	if err != nil {
		return Inspection{}, err
	}
	view := state.basis.view
	found := Inspection{
		Pool: state.seen.Pool, Record: view.Last, Client: state.client, ClusterErr: state.clusterErr, nodes: state.seen.Nodes,
		RecordErr: view.Unreachable,
	}
	return found, nil
}

// Reached reports whether an inspected pool, and every node of it, is on a target.
func (e *Engine) Reached(ctx context.Context, found Inspection, target model.Target) (bool, error) {
	progress, err := e.progressOf(ctx, found.Pool, target)
	return err == nil && isOnTarget(found.Pool, found.nodes, progress, target), err
}
