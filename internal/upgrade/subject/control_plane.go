package subject

import (
	"context"
	"errors"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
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
	return machine.Observation{Pool: settingsOf(seen.Pool)}
}
