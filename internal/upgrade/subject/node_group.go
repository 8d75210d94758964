package subject

import (
	"context"
	"fmt"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// nodeGroup is a pool that is known only from its Nodes. They can be cordoned and drained, and nothing else.
type nodeGroup struct{ cloudPool }

func (nodeGroup) read(_ context.Context, known model.Pool) (model.Pool, error) {
	known.State = model.StateReady
	return known, nil
}

func (nodeGroup) isInCluster(model.Pool) bool { return true }

// vouchesForCluster is true since a context is all that names its cluster.
func (nodeGroup) vouchesForCluster() bool { return true }

func (nodeGroup) checkWrite(pool model.Pool, _ model.Write) error {
	return fmt.Errorf("%s is known only from a kubeconfig", pool.Ref)
}

func (nodeGroup) refuseWrites(state State) error {
	_, err := state.KnownNodes()
	return err
}

// noAPI can do nothing. No plan for a nodeGroup asks more of it than that.
type noAPI struct{ API }

func (noAPI) Capabilities(model.Pool) clouds.Capabilities { return clouds.Capabilities{} }
