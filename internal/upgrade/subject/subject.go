// Package subject reads and writes the thing that a run changes: a cloud's pool, a NodePool or a control plane.
package subject

import (
	"context"
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// Source is where the subjects of one source are read, written and recorded.
type Source struct {
	// Cloud is nil for a source that is only a kubeconfig.
	Cloud    clouds.Writer
	Clusters *kube.Connector
	Local    store.Local
}

// API is where a subject is changed.
type API interface {
	clouds.PoolWriter
	clouds.Upgrader
}

// Subject is one thing that can be read and written.
type Subject struct {
	API
	// Known only names it. Every figure is read again.
	Known  model.Pool
	Source Source
	kind   kind
}

// kind is what differs between the kinds of subject.
type kind interface {
	// read returns the subject without its nodes.
	read(ctx context.Context, known model.Pool) (model.Pool, error)
	hasNodes() bool
	// vouchesForCluster means that a successful read shows the cluster to be the right one.
	vouchesForCluster() bool
	// isInCluster means that a Kubernetes API has the subject, and not the cloud's.
	isInCluster(known model.Pool) bool
	// decisive returns the part of an observation on which two reads must agree.
	decisive(machine.Observation) machine.Observation
	// checkWrite is the last check before a request leaves.
	checkWrite(model.Pool, model.Write) error
	// refuseWrites returns why nothing may be written in this state.
	refuseWrites(State) error
}

// Open is the only place that asks what kind of thing a subject is. It does no I/O.
func (s Source) Open(known model.Pool) Subject {
	opened := Subject{API: s.Cloud, Known: known, Source: s}
	switch known.Kind() {
	case model.SubjectControlPlane:
		opened.kind = controlPlane{s.Cloud}
	case model.SubjectNodePool:
		client := karpenter.Client{Clusters: s.Clusters}
		opened.API, opened.kind = client, nodePool{client: client, cloud: s.Cloud}
	case model.SubjectNodeGroup:
		opened.API, opened.kind = noAPI{}, nodeGroup{}
	case model.SubjectPool:
		opened.kind = cloudPool{s.Cloud}
	}
	return opened
}

var errForeignReply = transport.Errorf(transport.Unavailable, "the cloud's reply names something else")

// Read asks for the subject once, without its nodes.
func (s Subject) Read(ctx context.Context) (model.Pool, error) {
	names := model.Pool{
		ID: s.Known.ID, Name: s.Known.Name, Cluster: s.Known.Cluster, Karpenter: s.Known.Karpenter, Manager: s.Known.Manager,
	}
	pool, err := s.kind.read(ctx, names)
	if err != nil {
		return model.Pool{}, s.readError(err)
	}
	pool.Source, pool.Cloud, pool.Ref = s.Known.Source, s.Known.Cloud, s.Known.Ref
	return pool, nil
}

func (s Subject) readError(err error) error { return fmt.Errorf("reading %s: %w", s.Known.Ref, err) }

// HasNodes is false of a subject that is no pool.
func (s Subject) HasNodes() bool { return s.kind.hasNodes() }

// CheckWrite returns an error if a write could shrink the subject as just read.
func (s Subject) CheckWrite(pool model.Pool, write model.Write) error {
	return s.kind.checkWrite(pool, write)
}

// ReadProgress says how far the subject, as just read, is from a target.
func (s Subject) ReadProgress(ctx context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	progress, err := s.Progress(ctx, pool, target)
	if err != nil {
		return clouds.Progress{}, s.readError(err)
	}
	return progress, nil
}

// ReadTargets returns what the subject, as just read, can be upgraded to.
func (s Subject) ReadTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	targets, err := s.UpgradeTargets(ctx, pool)
	if err != nil {
		return targets, fmt.Errorf("reading the versions on offer for %s: %w", pool.Ref, err)
	}
	return targets, nil
}

// HasManagementCluster means that the records are kept there, so they can be reached while the subject's own cluster cannot.
func (s Subject) HasManagementCluster() bool { return s.Known.Cluster.Management != "" }

// Login says how to log in to the cloud. It is zero for a source that is only a kubeconfig.
func (s Source) Login() clouds.Login {
	if s.Cloud == nil {
		return clouds.Login{}
	}
	return s.Cloud.Login()
}

// WithLoginHint adds to a refused login how to log in again.
func (s Source) WithLoginHint(err error) error {
	if transport.ClassOf(err) != transport.LoggedOut || strings.Contains(err.Error(), s.Login().Hint) {
		return err
	}
	return fmt.Errorf("%w; %s", err, s.Login().Hint)
}

// Connect returns a cluster's client. With an address, it refuses a route that leads elsewhere by now.
func (s Source) Connect(ctx context.Context, cluster model.Cluster, address string) (*kube.Client, error) {
	client, err := s.Clusters.Client(ctx, cluster)
	if err == nil && address != "" && client.Address != address {
		return nil, fmt.Errorf("%w: the kubeconfig now leads to %s, and not to %s", model.ErrWrongCluster, client.Address, address)
	}
	return client, err
}
