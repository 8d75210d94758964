package sequence

import (
	"context"
	"fmt"
)

// maxMoves is more upgrades than any control plane needs to reach one version.
const maxMoves = 10

// Runner takes a cluster through the steps that Next gives.
type Runner struct {
	Goal Goal
	// Read is called at the start, and after each move of the control plane.
	Read func(context.Context) (Cluster, error)
	// Execute returns once the step is done. It reads its subject first, and does nothing if there is no need.
	Execute func(context.Context, Step) error
}

// Run returns the first error, or nil once the cluster needs no step.
func (r Runner) Run(ctx context.Context) error {
	for range maxMoves + 1 {
		cluster, err := r.Read(ctx)
		if err != nil {
			return err
		}
		hasMoved, err := r.runUntilMove(ctx, cluster)
		if err != nil || !hasMoved {
			return err
		}
	}
	return fmt.Errorf("the control plane has not reached %s after %d upgrades", r.Goal.Target, maxMoves)
}

func (r Runner) runUntilMove(ctx context.Context, cluster Cluster) (hasMoved bool, err error) {
	for {
		step, isDue := Next(r.Goal, cluster)
		if !isDue {
			return false, nil
		}
		if err := r.Execute(ctx, step); err != nil {
			return false, err
		}
		if step.Kind == UpgradeControlPlane {
			return true, nil
		}
		cluster = cluster.After(step)
	}
}
