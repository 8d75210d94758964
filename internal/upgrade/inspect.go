package upgrade

import (
	"context"
	"slices"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

// Inspection is a pool or a control plane as just read, for a caller that decides what to request.
type Inspection struct {
	// Pool has only its Cluster, Version and State set for a control plane.
	Pool model.Pool
	// Record is the newest, open or closed, or nil.
	Record *record.Record
	// RecordErr means that the cluster's copy could not be read, for a reason other than a missing permission.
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
	}
	if state.clusterErr != nil || transport.ClassOf(view.Unreachable) != transport.Denied {
		found.RecordErr = view.Unreachable
	}
	return found, nil
}

// Reached reports whether an inspected pool, and every node of it, is on a target.
func (e *Engine) Reached(ctx context.Context, found Inspection, target model.Target) (bool, error) {
	lagging := slices.ContainsFunc(found.nodes, func(node model.Node) bool { return node.Version.Behind(target.Version) })
	if lagging || found.Pool.State.InFlight() {
		return false, nil
	}
	progress, err := e.progressOf(ctx, found.Pool, target)
	return progress.Reached, err
}
