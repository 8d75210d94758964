package aks

import (
	"cmp"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// defaultSurge is the larger of the two defaults that Microsoft documents. The other is one node.
const defaultSurge model.NodeAmount = "10%"

// rollOf does not count on the surge node's zone, which a scale set balances only as best it can.
func rollOf(pool model.Pool) model.Roll {
	size := pool.CurrentSize()
	roll := model.Roll{DrainLimit: cmp.Or(pool.DrainTimeout, 30*time.Minute), DrainEnd: cmp.Or(pool.DrainEnd, model.DrainFailsRoll)}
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
	if strings.EqualFold(settings.UndrainableNodeBehavior, "Cordon") {
		pool.DrainEnd = model.DrainQuarantines
	}
	pool.NodeLabels = cloudkit.Labels(p.NodeLabels)
	for _, taint := range p.NodeTaints {
		rest, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(rest, "=")
		pool.NodeTaints = append(pool.NodeTaints, cloudkit.Taint(key, value, effect))
	}
}
