package subject

import (
	"context"
	"fmt"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// nodePool is a NodePool of Karpenter's.
type nodePool struct {
	client karpenter.Client
	cloud  clouds.Writer
}

func (p nodePool) read(ctx context.Context, known model.Pool) (model.Pool, error) {
	pool, err := readPool(ctx, p.client, known)
	if !transport.IsOutage(err) {
		return pool, err
	}
	// The API of a cluster that no longer exists only stays silent, so the cloud is asked.
	_, clusterErr := controlPlane{p.cloud}.read(ctx, known)
	if transport.ClassOf(clusterErr) == transport.NotFound {
		return model.Pool{}, clusterErr
	}
	return model.Pool{}, err
}

func (nodePool) hasNodes() bool              { return true }
func (nodePool) isInCluster(model.Pool) bool { return true }

// vouchesForCluster is true since its UID is the one from a listing that was proven.
func (nodePool) vouchesForCluster() bool { return true }

// decisive leaves the nodes out: they come and go all the time, and only the oldest version among them decides anything.
func (nodePool) decisive(seen machine.Observation) machine.Observation {
	taken := machine.Observation{Pool: settingsOf(seen.Pool), Progress: clouds.Progress{Reached: seen.Progress.Reached}}
	taken.Pool.Version = seen.Pool.Version
	taken.Pool.Karpenter.Drifted = model.Known(min(seen.Pool.Karpenter.Drifted.Or(0), 1))
	return taken
}

func (nodePool) checkWrite(pool model.Pool, write model.Write) error {
	return model.RefuseShrink(pool, write, false)
}

// refuseWrites needs the cluster, since the one that would take the write also keeps the Lease and the record.
func (nodePool) refuseWrites(state State) error {
	if state.ClusterErr != nil {
		return fmt.Errorf("the nodes of %s cannot be read (%w); %w", state.Pool.Ref, state.ClusterErr, ErrTryAgain)
	}
	return cloudPool{}.refuseWrites(state)
}
