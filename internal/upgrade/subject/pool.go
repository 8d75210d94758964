package subject

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// cloudPool is a pool that a cloud, or Cluster API, manages.
type cloudPool struct{ cloud clouds.Writer }

func (p cloudPool) read(ctx context.Context, known model.Pool) (model.Pool, error) {
	return readPool(ctx, p.cloud, known)
}

func readPool(ctx context.Context, reader clouds.PoolReader, known model.Pool) (model.Pool, error) {
	pool, err := reader.ReadPool(ctx, known)
	if err == nil && !strings.EqualFold(string(pool.ID), string(known.ID)) {
		return model.Pool{}, errForeignReply
	}
	return pool, err
}

func (cloudPool) hasNodes() bool                    { return true }
func (cloudPool) vouchesForCluster() bool           { return false }
func (cloudPool) isInCluster(known model.Pool) bool { return known.Cluster.Management != "" }

func (cloudPool) decisive(seen machine.Observation) machine.Observation {
	taken := machine.Observation{Pool: settingsOf(seen.Pool), Progress: seen.Progress}
	// The nodes of a large pool never hold still during a roll, and nothing is decided on them until it ends.
	if seen.Pool.State == model.StateUpgrading {
		taken.Progress.Outdated, taken.Progress.Message = nil, ""
		return taken
	}
	taken.Nodes = seen.Nodes
	byID := func(a, b model.Machine) int { return strings.Compare(a.ID, b.ID) }
	taken.Pool.Machines = slices.SortedFunc(slices.Values(seen.Pool.Machines), byID)
	return taken
}

func (p cloudPool) checkWrite(pool model.Pool, write model.Write) error {
	return model.RefuseShrink(pool, write, p.cloud.Capabilities(pool).SizePerZone)
}

func (cloudPool) refuseWrites(state State) error {
	if reason := state.Pool.Unwritable(); reason != "" {
		return fmt.Errorf("refusing to change %s: %s", state.Pool.Ref, reason)
	}
	if !state.Bounds.Set {
		return nil
	}
	return state.RefuseBoundsInUncheckedCluster()
}
