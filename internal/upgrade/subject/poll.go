package subject

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// maxReads limits the search for two reads in a row that agree.
const maxReads = 5

var (
	// ErrNoCluster stands for whatever kept a cluster from answering.
	ErrNoCluster = errors.New("the cluster does not answer")
	// ErrNoNodes means that the cluster answers, and may not be the pool's.
	ErrNoNodes = errors.New("the pool's Nodes were not found")
)

// Reading is one read of a subject, with how its cluster answered.
type Reading struct {
	machine.Observation
	// Client is nil if ClusterErr is set. For a pool, it is known not to lead to another cluster.
	Client     *kube.Client
	ClusterErr error
	Access     Access
}

// Access is what has been learned about reading a pool's nodes.
type Access struct {
	// address is that of the Kubernetes API which has answered. No other is used from then on.
	address string
	// proven means that its Nodes have matched the cloud's machines.
	proven bool
	// listAll means that some of the pool's nodes lack its label.
	listAll bool
}

// KnownNodes returns the pool's nodes, or why they are not known.
func (r Reading) KnownNodes() ([]model.Node, error) {
	if r.ClusterErr != nil {
		return nil, fmt.Errorf("the cluster of %s cannot be read: %w", r.Pool.Ref, r.ClusterErr)
	}
	if r.Nodes == nil {
		return nil, fmt.Errorf("%s: %w; check the kubeconfig context", r.Pool.Ref, ErrNoNodes)
	}
	return r.Nodes, nil
}

// Poller reads one subject again and again.
type Poller struct {
	Subject Subject
	Access  Access
	last    fingerprint
}

// fingerprint is the part of a reading that decisions rest on.
type fingerprint struct {
	seen       machine.Observation
	clusterErr transport.Class
	reachable  bool
}

// Poll returns a read that agrees with the one before it. Anything new is read
// again first, so that one wrong reply never decides anything. With a target, it
// also reads the roll's progress.
func (p *Poller) Poll(ctx context.Context, target *model.Target) (Reading, error) {
	previous := p.last
	var clusterDown error
	for range maxReads {
		read, err := p.read(ctx, target, clusterDown)
		if err != nil {
			return Reading{}, err
		}
		current := fingerprint{p.Subject.kind.decisive(read.Observation), transport.ClassOf(read.ClusterErr), read.ClusterErr == nil}
		if reflect.DeepEqual(current, previous) {
			p.last, p.Access = current, read.Access
			return read, nil
		}
		previous = current
		if transport.IsOutage(read.ClusterErr) {
			clusterDown = read.ClusterErr // one timeout a poll is enough
		}
	}
	return Reading{}, transport.Errorf(transport.Unavailable, "%s changes from one read to the next", p.Subject.Known.Ref)
}

// read asks the cluster first, so that the cloud's size is the newest figure.
func (p *Poller) read(ctx context.Context, target *model.Target, clusterDown error) (Reading, error) {
	read := Reading{ClusterErr: clusterDown, Access: p.Access}
	var nodes []model.Node
	if clusterDown == nil {
		nodes = p.listNodes(ctx, &read)
	}
	var err error
	readPool := func() { read.Pool, err = p.Subject.Read(ctx) }
	if p.Subject.kind.isInCluster(p.Subject.Known) {
		readPool() // that client tells of a long wait itself
	} else {
		transport.Await(ctx, "the cloud's API", readPool)
	}
	if err != nil {
		return Reading{}, err
	}
	if read.ClusterErr == nil && p.Subject.HasNodes() {
		p.matchNodes(ctx, &read, nodes)
	}
	if read.ClusterErr != nil {
		read.Client = nil
	}
	if target != nil {
		read.Progress, err = p.Subject.ReadProgress(ctx, read.Pool, *target)
	}
	read.At = time.Now().UTC()
	return read, err
}

// listNodes sets the read's Client or its ClusterErr.
func (p *Poller) listNodes(ctx context.Context, read *Reading) (nodes []model.Node) {
	known := p.Subject.Known
	read.Client, read.ClusterErr = p.Subject.Source.Connect(ctx, known.Cluster, p.Access.address)
	switch {
	case read.ClusterErr != nil, !p.Subject.HasNodes():
	case p.Access.listAll:
		nodes, _, read.ClusterErr = read.Client.Nodes(ctx)
	default:
		nodes, read.ClusterErr = read.Client.PoolNodes(ctx, known)
	}
	return nodes
}

// matchNodes gives the pool its nodes, once they are known to be the cloud's machines.
func (p *Poller) matchNodes(ctx context.Context, read *Reading, nodes []model.Node) {
	pool, access := read.Pool, &read.Access
	access.proven = access.proven || p.Subject.kind.vouchesForCluster()
	if access.address == "" && len(nodes) < max(pool.Live.Or(0), pool.Desired.Or(0)) {
		labelled := len(pool.NodesOf(nodes))
		nodes, _, read.ClusterErr = read.Client.Nodes(ctx)
		access.listAll = len(pool.NodesOf(nodes)) > labelled
	}
	if read.ClusterErr == nil && !access.proven {
		access.proven, read.ClusterErr = model.CheckClusterIdentity([]model.Pool{pool}, nodes)
	}
	if read.ClusterErr != nil {
		return
	}
	access.address = read.Client.Address
	nodes = pool.NodesOf(nodes)
	// A context may lead anywhere, so a list without the pool does not mean that the pool is empty.
	if len(nodes) == 0 && pool.CurrentSize() > 0 && !access.proven && read.Client.Context != "" {
		return
	}
	read.Nodes, read.Pool = nodes, pool.WithNodes(nodes)
}

// SameSettings reports whether a write that was worked out for one read of a subject also suits another.
func SameSettings(a, b model.Pool) bool { return reflect.DeepEqual(settingsOf(a), settingsOf(b)) }

// settingsOf leaves out of a pool its machines, and what is only shown.
func settingsOf(pool model.Pool) model.Pool {
	pool.Machines = nil
	pool.Live, pool.Ready = model.Count{}, model.Count{}
	pool.Frozen = false
	pool.StateDetail, pool.GrowthBlocked, pool.NewerImage, pool.MachineType = "", "", "", ""
	pool.Cluster.StateDetail = ""
	pool.Cluster.OutOfSupport = false
	if facts := pool.Karpenter; facts != nil {
		pool.Version, pool.State = "", ""
		pool.Karpenter = &model.NodePool{
			UID: facts.UID, Blocks: facts.Blocks, StaleMark: facts.StaleMark, OwnerBlocksDrift: facts.OwnerBlocksDrift,
		}
	}
	if pool.SizeDoubt != "" {
		pool.SizeDoubt = "set" // an error's text may hold a request id
	}
	return pool
}
