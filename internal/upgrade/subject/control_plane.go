package subject

import (
	"context"
	"errors"
	"reflect"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// controlPlane is a cluster's own. As a pool it has only its Cluster, Version and State set.
type controlPlane struct{ cloud clouds.Writer }

// HasControlPlanes reports whether the source's control planes can be upgraded.
func (s Source) HasControlPlanes() bool {
	_, supported := s.Cloud.(clouds.ControlPlanes)
	return supported
}

func (c controlPlane) read(ctx context.Context, known model.Pool) (model.Pool, error) {
	controlPlanes, supported := c.cloud.(clouds.ControlPlanes)
	if !supported {
		return model.Pool{}, errors.New("its control plane cannot be upgraded from here; upgrade its pools one by one")
	}
	cluster, err := controlPlanes.ReadCluster(ctx, known.Cluster)
	if err != nil {
		return model.Pool{}, err
	}
	if !strings.EqualFold(string(cluster.ID), string(known.Cluster.ID)) {
		return model.Pool{}, errForeignReply
	}
	return model.Pool{Cluster: cluster, Version: cluster.Version, State: cluster.State}, nil
}

func (controlPlane) hasNodes() bool                           { return false }
func (controlPlane) vouchesForCluster() bool                  { return false }
func (controlPlane) isInCluster(model.Pool) bool              { return false }
func (controlPlane) checkWrite(model.Pool, model.Write) error { return nil }
func (controlPlane) refuseWrites(State) error                 { return nil }

func (controlPlane) decisive(seen machine.Observation) machine.Observation {
	return machine.Observation{Pool: settingsOf(seen.Pool), Progress: seen.Progress}
}

// ReadAddons returns none for a cloud that manages none. It believes only what two reads agree on, a denial too.
func (s Source) ReadAddons(ctx context.Context, cluster model.Cluster) ([]addon.Addon, error) {
	cloud, hasAddons := s.Cloud.(clouds.Addons)
	if !hasAddons {
		return nil, nil
	}
	type answer struct {
		addons   []addon.Addon
		isDenied bool
	}
	var previous *answer
	for range maxReads {
		addons, err := cloud.Addons(ctx, cluster)
		current := &answer{addons, transport.ClassOf(err) == transport.Denied}
		if (err != nil && !current.isDenied) || reflect.DeepEqual(current, previous) {
			return addons, err
		}
		previous = current
	}
	return nil, transport.Errorf(transport.Unavailable, "the add-ons of %s change from one read to the next", cluster.Name)
}
