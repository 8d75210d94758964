package aks

import (
	"cmp"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// defaultSurge is that of AKS 1.32 and later, and comes to the earlier single node in a pool of up to ten.
const defaultSurge model.NodeAmount = "10%"

// rollOf does not count on the surge node's zone, which a scale set balances only as best it can.
func rollOf(pool model.Pool) model.Roll {
	size := pool.CurrentSize()
	roll := model.Roll{DrainLimit: cmp.Or(pool.DrainTimeout, 30*time.Minute), DrainEnd: model.DrainFailsRoll}
	switch pool.RollStrategy {
	case spot:
		return model.Roll{AtOnce: max(pool.MaxUnavailable.Of(size, 1), 1), DrainEnd: model.DrainSkipped}
	case noSurge:
		roll.AtOnce = max(pool.MaxUnavailable.Of(size, 1), 1)
	default:
		roll.Surge = max(cmp.Or(pool.MaxSurge, defaultSurge).Of(size, 1), 1)
		roll.AtOnce = roll.Surge
	}
	return roll
}

// noteNewNodes reads how the pool's nodes are replaced, and what new ones get.
func noteNewNodes(pool *model.Pool, p agentPool) {
	settings := p.UpgradeSettings
	pool.MaxSurge, pool.MaxUnavailable = model.NodeAmount(settings.MaxSurge), model.NodeAmount(settings.MaxUnavailable)
	pool.DrainTimeout = time.Duration(settings.DrainTimeoutInMinutes) * time.Minute
	pool.NodeLabels = cloudkit.Labels(p.NodeLabels)
	for _, taint := range p.NodeTaints {
		rest, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(rest, "=")
		pool.NodeTaints = append(pool.NodeTaints, cloudkit.Taint(key, value, effect))
	}
}
