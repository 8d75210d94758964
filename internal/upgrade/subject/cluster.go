package subject

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

// Cluster is a control plane with its pools, as far as names go.
type Cluster struct {
	model.Cluster
	Source string
	Cloud  model.Cloud
	// Ref is SOURCE/CLUSTER.
	Ref string
	// Pools are the cloud's own.
	Pools []model.Pool
	// OtherPools are the cloud's too, and not part of the request. A NodePool cannot take their names either.
	OtherPools []model.Pool
	// ListError is why Pools may be incomplete, if so.
	ListError string
}

// AsPool lets a control plane stand where a pool is shown, logged or sent.
func (c Cluster) AsPool() model.Pool {
	return model.Pool{Source: c.Source, Cloud: c.Cloud, Cluster: c.Cluster, Ref: c.Ref, Version: c.Version, State: c.State}
}

// Member names a pool of the cluster's record.
func (c Cluster) Member(member record.Member) model.Pool {
	ref := c.Ref + "/" + member.Name
	return member.Type.Named(model.Pool{ID: member.ID, Name: member.Name, Source: c.Source, Cloud: c.Cloud, Cluster: c.Cluster, Ref: ref})
}

// ClusterState is a control plane as just read, with its pools. Its Nodes are all of the cluster's.
type ClusterState struct {
	State
	Pools     []model.Pool
	NodePools karpenter.Listing
}

// ReadCluster reads a control plane, its pools, its nodes and its record.
func (s Source) ReadCluster(ctx context.Context, known Cluster) (ClusterState, error) {
	readAt := time.Now().Round(0)
	poller := Poller{Subject: s.Open(known.AsPool())}
	read, err := poller.Poll(ctx, nil)
	if err != nil {
		return ClusterState{}, err
	}
	var state ClusterState
	state.Pools, err = s.readPools(ctx, known.Pools)
	if err != nil {
		return ClusterState{}, err
	}
	if read.ClusterErr == nil {
		read.Nodes, read.ClusterErr = listOwnNodes(ctx, read.Client, state.Pools)
		read.Access.address = read.Client.Address
	}
	if read.ClusterErr != nil {
		read.Client, read.Nodes = nil, nil
	} else {
		state.NodePools, err = s.ListNodePools(ctx, read.Client, known)
	}
	if err != nil {
		return ClusterState{}, poller.Subject.readError(err)
	}
	state.State, err = poller.Subject.withRecord(ctx, read, readAt)
	return state, err
}

// WhyUnguarded is "" for a cluster without Karpenter's nodes, as are most whose login may not list NodePools.
func (s ClusterState) WhyUnguarded() string {
	if !slices.ContainsFunc(s.Nodes, func(node model.Node) bool { return node.Manager == model.Karpenter }) {
		return ""
	}
	return s.NodePools.Unguarded
}

// readPools leaves out those that have been deleted.
func (s Source) readPools(ctx context.Context, known []model.Pool) (pools []model.Pool, _ error) {
	for _, listed := range known {
		pool, err := s.Open(listed).Read(ctx)
		if transport.ClassOf(err) == transport.NotFound {
			continue
		}
		if err != nil {
			return nil, err
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

// listOwnNodes lists a cluster's nodes, until two lists in a row agree on whether they are the pools' machines.
func listOwnNodes(ctx context.Context, client *kube.Client, pools []model.Pool) ([]model.Node, error) {
	type verdict struct {
		listed, proven, foreign bool
	}
	var previous *verdict
	for range maxReads {
		nodes, _, err := client.Nodes(ctx)
		if transport.IsOutage(err) {
			return nil, err
		}
		proven, foreign := model.CheckClusterIdentity(pools, nodes)
		current := verdict{listed: err == nil, proven: proven, foreign: foreign != nil}
		if previous != nil && *previous == current {
			return nodes, cmp.Or(err, foreign)
		}
		previous = &current
	}
	return nil, transport.Errorf(transport.Unavailable, "its nodes change from one read to the next")
}

// ListNodePools lists a cluster's NodePools, if the client is known to reach that cluster.
func (s Source) ListNodePools(ctx context.Context, client *kube.Client, cluster Cluster) (karpenter.Listing, error) {
	cloudPools := slices.Concat(cluster.Pools, cluster.OtherPools)
	found, err := karpenter.ListForUpgrade(ctx, client, cluster.Cluster, cloudPools)
	if err != nil || len(found.Guarded)+len(found.Watched) == 0 {
		return found, err
	}
	proven, err := s.proveCluster(ctx, client, cloudPools)
	if err != nil {
		return karpenter.Listing{}, err
	}
	if !proven {
		return karpenter.UnprovenListing(client), nil
	}
	for _, pools := range [][]model.Pool{found.Guarded, found.Watched} {
		for i, pool := range pools {
			pools[i].Source, pools[i].Cloud, pools[i].Ref = cluster.Source, cluster.Cloud, cluster.Ref+"/"+pool.Name
		}
	}
	return found, nil
}

// proveCluster reports whether a client is known to reach the cluster of the cloud's pools. A NodePool itself cannot show that.
func (s Source) proveCluster(ctx context.Context, client *kube.Client, cloudPools []model.Pool) (bool, error) {
	if !client.MayLeadElsewhere {
		return true, nil
	}
	pools, err := s.readPools(ctx, cloudPools)
	if err != nil {
		return false, err
	}
	nodes, err := listOwnNodes(ctx, client, pools)
	if err != nil {
		return false, err
	}
	return model.CheckClusterIdentity(pools, nodes)
}
