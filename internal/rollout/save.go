package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
)

const copyAttempts = 3

// record adds events to the state, and stores it here and in the clusters.
func (r *runner) record(ctx context.Context, events ...state.Event) error {
	defer r.lock()()
	return r.recordLocked(ctx, events...)
}

func (r *runner) recordLocked(ctx context.Context, events ...state.Event) error {
	next := r.state().With(r.Operator, time.Now(), events...)
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := r.Local.WriteRollout(r.key(), text); err != nil {
		return err
	}
	r.current.Store(next)
	r.emit(Event{Kind: EventState})
	return r.publish(ctx)
}

// publish gives each member cluster its copy. One that misses it gets the next.
func (r *runner) publish(ctx context.Context) error {
	if err := r.confirmClaim(ctx); err != nil {
		return err
	}
	errs := make([]error, len(r.replicas))
	_ = parallel.Each(r.replicas, func(i int, to *replica) error { // errs keeps each error
		errs[i] = r.publishTo(ctx, to)
		return nil
	})
	for i, to := range r.replicas {
		if errs[i] != nil && !to.warned && ctx.Err() == nil {
			r.emitf(EventNotice, "", "%s has no copy of the rollout's state (%v), so a colleague may miss its approvals and failures",
				to.Ref, errs[i])
		}
		to.warned = errs[i] != nil
	}
	return context.Cause(ctx)
}

// replica is a member cluster as a place to keep the state.
type replica struct {
	state.Cluster
	// client is nil until the cluster has proved to be the right one.
	client *kube.Client
	warned bool
}

func (r *runner) publishTo(ctx context.Context, to *replica) (err error) {
	for attempt := 1; attempt <= copyAttempts && ctx.Err() == nil; attempt++ {
		err = r.putCopy(ctx, to)
		stillDown := to.warned && transport.IsOutage(err)
		if err == nil || stillDown {
			break
		}
	}
	return err
}

func (r *runner) putCopy(ctx context.Context, to *replica) (err error) {
	if to.client == nil {
		to.client, err = r.connect(ctx, to.Cluster)
	}
	if err != nil {
		return err
	}
	stored, err := r.readConfigMap(ctx, to.client)
	if err != nil {
		return err
	}
	theirs, err := r.decode([]byte(stored.Data[stateField]))
	if errors.Is(err, record.ErrNewerFormat) {
		return err
	}
	// A damaged copy is replaced. A sound one may hold events that could not be read before.
	text, err := json.Marshal(state.Merge(r.state(), theirs).ForCluster(to.Ref))
	if err != nil || string(text) == stored.Data[stateField] {
		return err
	}
	stored.Name, stored.Data = string(r.key()), map[string]string{stateField: string(text)}
	_, err = to.client.PutRolloutConfigMap(ctx, stored)
	return err
}

// connect returns a client whose Nodes have been compared with the machines of one of the cluster's pools.
func (r *runner) connect(ctx context.Context, cluster state.Cluster) (*kube.Client, error) {
	var err error
	for _, pool := range cluster.Pools {
		found, readErr := r.Backend.Engine(cluster.Source).Inspect(ctx, cluster.SubjectOf(pool))
		if readErr == nil {
			return found.Client, found.ClusterErr
		}
		err = readErr
		if transport.ClassOf(err) != transport.NotFound {
			break
		}
	}
	return nil, fmt.Errorf("reaching %s: %w", cluster.Ref, err)
}
