package gke

import (
	"cmp"
	"fmt"
	"math"
	"time"

	container "google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

func rollOf(pool model.Pool) model.Roll {
	size := pool.CurrentSize()
	roll := model.Roll{
		Surge: pool.MaxSurge.Of(size, 1), ZoneByZone: true, KeepsZone: true,
		DrainLimit: cmp.Or(pool.DrainTimeout, time.Hour), DrainEnd: model.DrainDeletesPods,
	}
	roll.AtOnce = max(roll.Surge+pool.MaxUnavailable.Of(size, 0), 1)
	if pool.RollStrategy == blueGreen {
		// The soak, and not a drain limit, decides when blocked pods are deleted.
		roll.Surge, roll.AtOnce, roll.ZoneByZone, roll.DrainLimit = size, max(pool.MaxUnavailable.Of(size, 1), 1), false, 0
	}
	return roll
}

// noteNewNodes reads how the pool's nodes are replaced, and what new ones get.
// For a blue-green roll, MaxUnavailable is the batch that is drained together.
func noteNewNodes(pool *model.Pool, item *container.NodePool) {
	if settings := item.UpgradeSettings; settings != nil {
		pool.MaxSurge = model.NodeAmount(fmt.Sprint(settings.MaxSurge))
		pool.MaxUnavailable = model.NodeAmount(fmt.Sprint(settings.MaxUnavailable))
		pool.SoaksDuringRoll = pool.RollStrategy == blueGreen
		if pool.RollStrategy == blueGreen && settings.BlueGreenSettings != nil {
			pool.MaxUnavailable = batchOf(settings.BlueGreenSettings.StandardRolloutPolicy)
		}
	}
	if item.Config == nil {
		return
	}
	pool.NodeLabels = cloudkit.Labels(item.Config.Labels)
	for _, taint := range item.Config.Taints {
		if taint != nil {
			pool.NodeTaints = append(pool.NodeTaints, cloudkit.Taint(taint.Key, taint.Value, taint.Effect))
		}
	}
}

func batchOf(policy *container.StandardRolloutPolicy) model.NodeAmount {
	switch {
	case policy == nil:
		return ""
	case policy.BatchPercentage > 0:
		return model.NodeAmount(fmt.Sprint(math.Round(100*policy.BatchPercentage), "%"))
	}
	return model.NodeAmount(fmt.Sprint(policy.BatchNodeCount))
}
