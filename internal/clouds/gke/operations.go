package gke

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// The types of operation that upgrade something.
const (
	upgradeNodes  = "UPGRADE_NODES"
	upgradeMaster = "UPGRADE_MASTER"
)

// operations are ordered oldest first.
type operations []*container.Operation

// operations asks twice before it believes that there are none: GKE spells that {}, as a broken proxy might.
func (c *client) operations(ctx context.Context, location string) (operations, error) {
	all, err := c.listOperations(ctx, location)
	if err == nil && len(all) == 0 {
		all, err = c.listOperations(ctx, location)
	}
	return all, c.explain("list the operations", "container.operations.list", err)
}

func (c *client) listOperations(ctx context.Context, location string) (operations, error) {
	found, err := present(c.locations.Operations.List(location).Context(ctx).Do())
	if err != nil {
		return nil, err
	}
	for _, operation := range found.Operations {
		if err := checkOperation(operation); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(found.Operations, func(a, b *container.Operation) int { return started(a).Compare(started(b)) })
	return found.Operations, nil
}

func started(o *container.Operation) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, o.StartTime)
	return at
}

func (all operations) where(wanted func(*container.Operation) bool) operations {
	return slices.DeleteFunc(slices.Clone(all), func(o *container.Operation) bool { return !wanted(o) })
}

// in matches by location and name alone: a link may hold the project's number,
// and zones/ in place of locations/.
func (all operations) in(cluster model.Cluster) operations {
	return all.where(func(o *container.Operation) bool {
		return strings.Contains(o.TargetLink+"/", "/"+cluster.Region+"/clusters/"+cluster.Name+"/")
	})
}

// on keeps a pool's operations, or with no pool the cluster's own.
func (all operations) on(cluster, pool string) operations {
	suffix := "/clusters/" + cluster
	if pool != "" {
		suffix += "/nodePools/" + pool
	}
	return all.where(func(o *container.Operation) bool { return strings.HasSuffix(o.TargetLink, suffix) })
}

func (all operations) newest(wanted func(*container.Operation) bool) *container.Operation {
	if matching := all.where(wanted); len(matching) > 0 {
		return matching[len(matching)-1]
	}
	return nil
}

func ofType(name string) func(*container.Operation) bool {
	return func(o *container.Operation) bool { return o.OperationType == name }
}

func failure(o *container.Operation) string { return cmp.Or(o.Error.Message, o.Detail) }

func isRunning(o *container.Operation) bool {
	return o.Status == "PENDING" || o.Status == "RUNNING" || o.Status == "ABORTING"
}

func hasUnknownStatus(o *container.Operation) bool { return !isRunning(o) && o.Status != "DONE" }

// running leaves out repairs, which block nothing.
func (all operations) running() *container.Operation {
	return all.newest(func(o *container.Operation) bool { return isRunning(o) && o.OperationType != "AUTO_REPAIR_NODES" })
}

func stateDuring(o *container.Operation) model.State {
	if o.OperationType == upgradeNodes || o.OperationType == upgradeMaster {
		return model.StateUpgrading
	}
	return model.StateBusy
}

// newestRoll is nil if GKE remembers none.
func (c *client) newestRoll(ctx context.Context, pool model.Pool) (*container.Operation, error) {
	all, err := c.operations(ctx, locationOf(pool.Cluster))
	return all.in(pool.Cluster).on(pool.Cluster.Name, pool.Name).newest(ofType(upgradeNodes)), err
}

// Progress looks for an error: an operation that failed is DONE too.
func (c *client) Progress(ctx context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	roll, err := c.newestRoll(ctx, pool)
	if err != nil {
		return clouds.Progress{}, err
	}
	progress := clouds.Progress{State: clouds.RollIdle}
	if roll != nil {
		progress.Roll = roll.Name
	}
	switch {
	case roll != nil && isRunning(roll), pool.State == model.StateUpgrading:
		progress.State = clouds.RollRunning
	case roll != nil && roll.Error != nil:
		progress.State, progress.Message = clouds.RollFailed, failure(roll)
	}
	if pool.RollStrategy == blueGreen || pool.RollStrategy == autoscaledBlueGreen {
		if err = c.noteBlueGreen(ctx, pool, &progress); err != nil {
			return clouds.Progress{}, err
		}
	}
	asked := pool.Version.Matches(cmp.Or(target.Version, pool.Version))
	progress.Reached = asked && progress.State == clouds.RollIdle && pool.Unrecognized == ""
	// An older template counts only around a roll: a change of labels makes a new one too.
	if !progress.Reached {
		progress.Outdated = cloudkit.Outdated(pool.Machines, progress.State == clouds.RollIdle)
	}
	return progress, nil
}

// noteBlueGreen says what a cancel does to such a roll, which is only to pause it.
func (c *client) noteBlueGreen(ctx context.Context, pool model.Pool, progress *clouds.Progress) error {
	now, err := c.getPool(ctx, pool)
	if err != nil {
		return err
	}
	phase := ""
	if now.UpdateInfo != nil && now.UpdateInfo.BlueGreenInfo != nil {
		phase = now.UpdateInfo.BlueGreenInfo.Phase
	}
	const leftBehind = "both sets of nodes stay, the old ones possibly cordoned, until the pool is upgraded again or rolled back"
	switch {
	case progress.State == clouds.RollRunning && phase == "DELETING_BLUE_POOL":
		progress.CannotCancel = true
	case progress.State == clouds.RollRunning:
		progress.CancelWarning = "A cancel only pauses a blue-green roll: " + leftBehind + "."
	case progress.State == clouds.RollFailed && phase != "":
		progress.Message += "; " + leftBehind
	}
	return nil
}
