package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// maxReads limits the search for two reads in a row that agree.
const maxReads = 5

// observation is one read of a pool or a control plane, with how its cluster answered.
type observation struct {
	seen machine.Observation
	// client is nil if clusterErr is set.
	client     *kube.Client
	clusterErr error
	access     clusterAccess
}

// clusterAccess is what has been learned about reading a pool's nodes.
type clusterAccess struct {
	// address is that of the Kubernetes API which has answered. No other is used from then on.
	address string
	// proven means that its Nodes have matched the cloud's machines.
	proven bool
	// listAll means that some of the pool's nodes lack its label.
	listAll bool
}

// poller reads one pool, or one control plane, again and again.
type poller struct {
	engine *Engine
	// known names the subject. It has no ID for a control plane.
	known  model.Pool
	access clusterAccess
	last   fingerprint
}

// poll returns a read that agrees with the one before it. Anything new is read
// again first, so that one wrong reply never decides anything. With a target, it
// also reads the roll's progress.
func (p *poller) poll(ctx context.Context, target *model.Target) (observation, error) {
	previous := p.last
	var clusterDown error
	for range maxReads {
		read, err := p.read(ctx, target, clusterDown)
		if err != nil {
			return observation{}, err
		}
		current := fingerprintOf(read)
		if reflect.DeepEqual(current, previous) {
			p.last, p.access = current, read.access
			return read, nil
		}
		previous = current
		if transport.IsOutage(read.clusterErr) {
			clusterDown = read.clusterErr // one timeout a poll is enough
		}
	}
	return observation{}, transport.Errorf(transport.Unavailable, "%s changes from one read to the next", p.known.Ref)
}

// read asks the cluster first, so that the cloud's size is the newest figure.
func (p *poller) read(ctx context.Context, target *model.Target, clusterDown error) (observation, error) {
	read := observation{clusterErr: clusterDown, access: p.access}
	var nodes []model.Node
	if clusterDown == nil {
		nodes = p.listNodes(ctx, &read)
	}
	var err error
	readPool := func() { read.seen.Pool, err = p.engine.readSubject(ctx, p.known) }
	if p.known.Karpenter != nil || p.known.Cluster.Management != "" {
		readPool() // a Kubernetes API has the pool, and its client tells of a long wait itself
	} else {
		transport.Await(ctx, "the cloud's API", readPool)
	}
	if err != nil {
		return observation{}, err
	}
	if read.clusterErr == nil && p.known.ID != "" {
		p.matchNodes(ctx, &read, nodes)
	}
	if read.clusterErr != nil {
		read.client = nil
	}
	if target != nil {
		read.seen.Progress, err = p.engine.progressOf(ctx, read.seen.Pool, *target)
	}
	read.seen.At = time.Now().UTC()
	return read, err
}

// listNodes sets the read's client or its clusterErr. It lists no nodes for a control plane.
func (p *poller) listNodes(ctx context.Context, read *observation) (nodes []model.Node) {
	read.client, read.clusterErr = p.engine.connect(ctx, p.known.Cluster, p.access.address)
	switch {
	case read.clusterErr != nil, p.known.ID == "":
	case p.access.listAll:
		nodes, _, read.clusterErr = read.client.Nodes(ctx)
	default:
		nodes, read.clusterErr = read.client.PoolNodes(ctx, p.known)
	}
	return nodes
}

// matchNodes gives the pool its nodes, once they are known to be the cloud's machines.
func (p *poller) matchNodes(ctx context.Context, read *observation, nodes []model.Node) {
	pool, access := read.seen.Pool, &read.access
	access.proven = access.proven || pool.Karpenter != nil // its UID is the one from a listing that was proven
	if access.address == "" && len(nodes) < max(pool.Live.Or(0), pool.Desired.Or(0)) {
		labelled := len(pool.NodesOf(nodes))
		nodes, _, read.clusterErr = read.client.Nodes(ctx)
		access.listAll = len(pool.NodesOf(nodes)) > labelled
	}
	if read.clusterErr == nil && !access.proven {
		access.proven, read.clusterErr = model.CheckClusterIdentity([]model.Pool{pool}, nodes)
	}
	if read.clusterErr != nil {
		return
	}
	access.address = read.client.Address
	nodes = pool.NodesOf(nodes)
	// A context may lead anywhere, so a list without the pool does not mean that the pool is empty.
	if len(nodes) == 0 && pool.CurrentSize() > 0 && !access.proven && read.client.Context != "" {
		return
	}
	read.seen.Nodes, read.seen.Pool = nodes, pool.WithNodes(nodes)
}

// connect returns a cluster's client. With an address, it refuses a route that leads elsewhere by now.
func (e *Engine) connect(ctx context.Context, cluster model.Cluster, address string) (*kube.Client, error) {
	client, err := e.Clusters.Client(ctx, cluster)
	if err == nil && address != "" && client.Address != address {
		return nil, fmt.Errorf("%w: the kubeconfig now leads to %s, and not to %s", model.ErrWrongCluster, client.Address, address)
	}
	return client, err
}

// readSubject asks the cloud for a pool or, if known has no ID, for its control plane.
func (e *Engine) readSubject(ctx context.Context, known model.Pool) (model.Pool, error) {
	if known.ID != "" {
		return e.readPool(ctx, known)
	}
	controlPlanes, supported := e.Cloud.(clouds.ControlPlanes)
	if !supported {
		return model.Pool{}, fmt.Errorf("the control plane of %s cannot be upgraded from here; upgrade its pools one by one", known.Ref)
	}
	cluster, err := controlPlanes.ReadCluster(ctx, known.Cluster)
	if err == nil && !strings.EqualFold(string(cluster.ID), string(known.Cluster.ID)) {
		err = errForeignReply
	}
	if err != nil {
		return model.Pool{}, fmt.Errorf("reading %s: %w", known.Ref, err)
	}
	return Cluster{Cluster: cluster, Source: known.Source, Cloud: known.Cloud, Ref: known.Ref}.asPool(), nil
}

var errForeignReply = transport.Errorf(transport.Unavailable, "the cloud's reply names something else")

// readPool asks the cloud for a pool. Of known it uses only what names the pool.
func (e *Engine) readPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	names := model.Pool{ID: known.ID, Name: known.Name, Cluster: known.Cluster, Karpenter: known.Karpenter}
	pool, err := e.apiOf(known).ReadPool(ctx, names)
	if err == nil && !strings.EqualFold(string(pool.ID), string(known.ID)) {
		err = errForeignReply
	}
	if known.Karpenter != nil && transport.IsOutage(err) {
		err = cmp.Or(e.clusterDeleted(ctx, known.Cluster), err)
	}
	if err != nil {
		return model.Pool{}, fmt.Errorf("reading %s: %w", known.Ref, err)
	}
	pool.Source, pool.Cloud, pool.Ref = known.Source, known.Cloud, known.Ref
	return pool, nil
}

// clusterDeleted returns the cloud's answer if that is that a cluster no longer exists. Its own API would only stay silent.
func (e *Engine) clusterDeleted(ctx context.Context, cluster model.Cluster) error {
	controlPlanes, supported := e.Cloud.(clouds.ControlPlanes)
	if !supported {
		return nil
	}
	_, err := controlPlanes.ReadCluster(ctx, cluster)
	if transport.ClassOf(err) != transport.NotFound {
		return nil
	}
	return err
}

func (e *Engine) progressOf(ctx context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	progress, err := e.apiOf(pool).Progress(ctx, pool, target)
	if err != nil {
		return clouds.Progress{}, fmt.Errorf("reading %s: %w", pool.Ref, err)
	}
	return progress, nil
}

// fingerprint is the part of an observation that decisions rest on.
type fingerprint struct {
	pool       model.Pool
	machines   []model.Machine
	nodes      []model.Node
	progress   clouds.Progress
	clusterErr transport.Class
	reachable  bool
}

func fingerprintOf(read observation) fingerprint {
	seen := read.seen
	taken := fingerprint{
		pool: settingsOf(seen.Pool), progress: seen.Progress,
		clusterErr: transport.ClassOf(read.clusterErr), reachable: read.clusterErr == nil,
	}
	if seen.Pool.Karpenter != nil {
		// Its nodes come and go all the time, and only the oldest version among them decides anything.
		taken.pool.Version, taken.progress = seen.Pool.Version, clouds.Progress{Reached: seen.Progress.Reached}
		taken.pool.Karpenter.Drifted = model.Known(min(seen.Pool.Karpenter.Drifted.Or(0), 1))
		return taken
	}
	// The nodes of a large pool never hold still during a roll, and nothing is decided on them until it ends.
	if seen.Pool.State == model.StateUpgrading {
		taken.progress.Outdated, taken.progress.Message = nil, ""
		return taken
	}
	taken.nodes = seen.Nodes
	byID := func(a, b model.Machine) int { return strings.Compare(a.ID, b.ID) }
	taken.machines = slices.SortedFunc(slices.Values(seen.Pool.Machines), byID)
	return taken
}

// settingsOf leaves out of a pool its machines, and what is only shown.
func settingsOf(pool model.Pool) model.Pool {
	pool.Machines, pool.Live, pool.Ready, pool.Frozen = nil, model.Count{}, model.Count{}, false
	pool.StateDetail, pool.GrowthBlocked, pool.NewerImage, pool.MachineType = "", "", "", ""
	pool.Cluster.StateDetail, pool.Cluster.OutOfSupport = "", false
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
