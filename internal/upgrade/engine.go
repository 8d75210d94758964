// Package upgrade makes every write: upgrades, freezes and scaling. Each begins
// as a Plan, made from a fresh read, that the operator sees before it runs. It
// knows no SDK, no cloud's name and no terminal.
package upgrade

import (
	"context"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

// Engine works on the pools of one source.
type Engine struct {
	Cloud    clouds.Writer
	Clusters *kube.Connector
	Local    record.Local
	// Operator is user@host.
	Operator string
	// Refresh is the time between two looks at a pool.
	Refresh time.Duration
	// Terraform may be nil, and then nothing is known of it.
	Terraform Terraform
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

// reading is a pool with what its cluster says of it.
type reading struct {
	// began is by the wall clock, which goes on while a laptop sleeps.
	began time.Time
	pool  model.Pool
	// nodes are the pool's and all the cluster's; both are nil if clusterErr is set.
	nodes, all []model.Node
	client     *kube.Client
	clusterErr error
}

// Read asks the cloud for a pool. Of known it uses only what names the pool.
func (e *Engine) Read(ctx context.Context, known model.Pool) (model.Pool, error) {
	pool, err := e.Cloud.ReadPool(ctx, model.Pool{ID: known.ID, Name: known.Name, Cluster: known.Cluster})
	if err != nil {
		return model.Pool{}, fmt.Errorf("reading %s: %w", known.Ref, err)
	}
	pool.Source, pool.Cloud, pool.Ref = known.Source, known.Cloud, known.Ref
	return pool, nil
}

// read asks the cluster first, so that the cloud's size is the newest figure.
func (e *Engine) read(ctx context.Context, known model.Pool) (reading, error) {
	r := reading{began: time.Now().Round(0)}
	if r.client, r.clusterErr = e.Clusters.Client(ctx, known.Cluster); r.clusterErr == nil {
		r.all, _, r.clusterErr = r.client.Nodes(ctx)
	}
	var err error
	if r.pool, err = e.Read(ctx, known); err != nil {
		return reading{}, err
	}
	if r.clusterErr == nil {
		r.nodes = r.pool.NodesOf(r.all)
		r.pool = r.pool.WithNodes(r.nodes)
	}
	return r, nil
}

// reachable returns the client only if the cluster answered it.
func (r reading) reachable() *kube.Client {
	if r.clusterErr != nil {
		return nil
	}
	return r.client
}

// pause waits for the next look, and for longer if the server behind err asked for that.
func (e *Engine) pause(ctx context.Context, err error) error {
	return sleep(ctx, max(e.Refresh, transport.RetryAfterOf(err)))
}

// isOutage reports whether err is one that time, or a new login, mends.
func isOutage(err error) bool {
	class := transport.ClassOf(err)
	return class == transport.Unavailable || class == transport.Throttled || class == transport.LoggedOut
}

// soon is the wait for an effect that is expected at once.
func (e *Engine) soon() time.Duration { return min(e.Refresh, 2*time.Second) }

func sleep(ctx context.Context, d time.Duration) error {
	if transport.Sleep(ctx, d) != nil {
		return context.Cause(ctx)
	}
	return nil
}
