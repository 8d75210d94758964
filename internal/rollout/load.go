package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
)

// stateField is the ConfigMap's key.
const stateField = "rollout.json"

// loadState merges this machine's copy with those of the clusters that a selector could reach. It leaves State nil if there is none.
func (r *Rollout) loadState(ctx context.Context, view *View) error {
	text, err := r.Local.ReadRollout(r.key())
	if err == nil {
		view.State, err = r.decode(text)
	}
	if err != nil {
		return fmt.Errorf("this machine's state of the rollout, rollouts/%s.json in the state folder, cannot be used: %w; "+
			"move it away to go on from the clusters' copies", r.key(), err)
	}
	clusters := slices.DeleteFunc(slices.Clone(view.Snapshot.Clusters), func(cluster *fleet.Cluster) bool {
		reaches := func(stage spec.Stage) bool {
			return couldReach(stage, model.Pool{Source: cluster.Source, Cloud: cluster.Cloud}, cluster.Ref)
		}
		return cluster.CloudPools == 0 || cluster.WrongCluster || !slices.ContainsFunc(r.File.Stages, reaches)
	})
	copies, errs := make([]*state.State, len(clusters)), make([]error, len(clusters))
	_ = parallel.Each(clusters, func(i int, cluster *fleet.Cluster) error { // errs keeps each error
		copies[i], errs[i] = r.readCopyOf(ctx, cluster)
		return nil
	})
	for i, cluster := range clusters {
		switch {
		case errors.Is(errs[i], record.ErrNewerFormat):
			return fmt.Errorf("the rollout's state in %s cannot be used: %w", cluster.Ref, errs[i])
		case errs[i] != nil:
			view.Warnings = append(view.Warnings, fmt.Sprintf("the rollout's state in %s cannot be read: %v", cluster.Ref, errs[i]))
		case copies[i] != nil:
			view.State = state.Merge(view.State, copies[i].TrustedFrom(cluster.Ref))
		}
	}
	return nil
}

func (r *Rollout) readCopyOf(ctx context.Context, cluster *fleet.Cluster) (*state.State, error) {
	if !cluster.Answered {
		return nil, errors.New(cluster.Error)
	}
	client, err := r.Backend.Engine(cluster.Source).Clusters.Client(ctx, cluster.Cluster)
	if err != nil {
		return nil, err
	}
	stored, err := r.readConfigMap(ctx, client)
	if err != nil {
		return nil, err
	}
	return r.decode([]byte(stored.Data[stateField]))
}

// readConfigMap returns the zero ConfigMap if there is none. It asks twice before it believes that.
func (r *Rollout) readConfigMap(ctx context.Context, client *kube.Client) (clouds.ConfigMap, error) {
	stored, err := client.ConfigMap(ctx, string(r.key()))
	if stored.Data[stateField] == "" {
		stored, err = client.ConfigMap(ctx, string(r.key()))
	}
	if transport.ClassOf(err) == transport.NotFound {
		return clouds.ConfigMap{}, nil
	}
	return stored, err
}

// decode returns nil for no text.
func (r *Rollout) decode(text []byte) (*state.State, error) {
	if len(text) == 0 {
		return nil, nil
	}
	found, err := state.Decode(text)
	if err != nil {
		return nil, err
	}
	if found.Name != r.File.Name || found.Target != r.File.Target() || found.Started.IsZero() {
		return nil, errors.New("it belongs to another rollout")
	}
	return found, nil
}
