package rollout

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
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
	next := r.state().With(r.rollout.Operator, time.Now(), events...)
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := r.rollout.Local.WriteRollout(r.rollout.key(), text); err != nil {
		return err
	}
	r.current.Store(next)
	r.addReplicas()
	r.emit(Event{Kind: EventState})
	return r.publish(ctx)
}

// publish gives each member cluster its copy. One that misses it gets the next.
func (r *runner) publish(ctx context.Context) error {
	if err := r.confirmClaim(ctx); err != nil {
		return err
	}
	errs := r.publishToAll(ctx)
	for i, to := range r.replicas {
		if errs[i] != nil && !to.warned && ctx.Err() == nil {
			r.emitf(EventNotice, "", "%s has no copy of the rollout's state (%v), so a colleague may miss its approvals and failures",
				to.Ref, errs[i])
		}
		to.warned = errs[i] != nil
	}
	return context.Cause(ctx)
}

// publishToAll returns each replica's error.
func (r *runner) publishToAll(ctx context.Context) []error {
	errs := make([]error, len(r.replicas))
	_ = parallel.Each(r.replicas, func(i int, to *replica) error { // errs keeps each error
		errs[i] = r.publishTo(ctx, to)
		return nil
	})
	return errs
}

// replica is a member cluster as a place to keep the state.
type replica struct {
	state.Cluster
	// client is nil until the cluster has proved to be the right one. records is that of its management cluster, if it has one.
	client, records *kube.Client
	warned          bool
}

func (r *runner) addReplicas() {
	for _, cluster := range r.state().Clusters() {
		if !slices.ContainsFunc(r.replicas, func(known *replica) bool { return known.Ref == cluster.Ref }) {
			r.replicas = append(r.replicas, &replica{Cluster: r.listed.withOwnContext(cluster)})
		}
	}
}

// configMapName tells apart the copies of the clusters that share a management cluster.
func (r *runner) configMapName(of *replica) string {
	if of.Identity.Management == "" {
		return string(r.rollout.key())
	}
	sum := sha256.Sum256([]byte(of.Identity.ID))
	return fmt.Sprintf("%s-%x", r.rollout.key(), sum[:4])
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

func (r *runner) readCopy(ctx context.Context, from *replica) (_ clouds.ConfigMap, err error) {
	if from.records == nil {
		from.records, err = r.connectToRecords(ctx, from.Cluster)
	}
	if err != nil {
		return clouds.ConfigMap{}, err
	}
	return readConfigMap(ctx, from.records, r.configMapName(from))
}

func (r *runner) putCopy(ctx context.Context, to *replica) error {
	stored, err := r.readCopy(ctx, to)
	if err != nil {
		return err
	}
	theirs, err := r.rollout.decode([]byte(stored.Data[stateField]))
	if errors.Is(err, record.ErrNewerFormat) {
		return err
	}
	// A damaged copy is replaced. A sound one may hold events that could not be read before.
	text, err := json.Marshal(state.Merge(r.state(), theirs).ForCluster(to.Ref))
	if err != nil || string(text) == stored.Data[stateField] {
		return err
	}
	stored.Name, stored.Data = r.configMapName(to), map[string]string{stateField: string(text)}
	_, err = to.records.PutRolloutConfigMap(ctx, stored)
	return err
}

// readConfigMap returns the zero ConfigMap if there is none. It asks twice before it believes that.
func readConfigMap(ctx context.Context, client *kube.Client, name string) (clouds.ConfigMap, error) {
	stored, err := client.ConfigMap(ctx, name)
	if stored.Data[stateField] == "" {
		stored, err = client.ConfigMap(ctx, name)
	}
	if transport.ClassOf(err) == transport.NotFound {
		return clouds.ConfigMap{}, nil
	}
	return stored, err
}

// connectToRecords reaches the cluster that keeps a member's records: its management cluster, or else itself.
func (r *runner) connectToRecords(ctx context.Context, cluster state.Cluster) (*kube.Client, error) {
	if cluster.Identity.Management == "" {
		return r.connect(ctx, cluster)
	}
	return r.rollout.Backend.Engine(cluster.Source).Clusters.RecordsClient(ctx, cluster.Identity)
}

// connect returns a client whose Nodes have been compared with the machines of one of the cluster's pools.
func (r *runner) connect(ctx context.Context, cluster state.Cluster) (*kube.Client, error) {
	pools := subjectsOf(state.Stage{Clusters: []state.Cluster{cluster}})[:len(cluster.Pools)]
	if listed := r.listed.cluster(cluster); listed != nil {
		for _, row := range listed.Rows[:listed.CloudPools] {
			pools = append(pools, row.Pool) // the members may all have been deleted
		}
	}
	var err error
	for _, pool := range pools {
		found, readErr := r.rollout.Backend.Engine(cluster.Source).Inspect(ctx, pool)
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
