package eks

import (
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

const mostUnavailable = 100

// rollOf counts one surge node a zone. EKS may add twice that, but does not promise it.
func rollOf(pool model.Pool) model.Roll {
	atOnce := min(max(pool.MaxUnavailable.Of(pool.CurrentSize(), 1), 1), mostUnavailable)
	roll := model.Roll{
		Surge: max(atOnce, pool.ZoneCount()), AtOnce: atOnce, KeepsZone: true, CordonsAll: true, NeedsEmptyNode: true,
		DrainLimit: 15 * time.Minute, DrainEnd: model.DrainFailsRoll,
	}
	if pool.RollStrategy == string(types.NodegroupUpdateStrategiesMinimal) {
		roll.Surge = 0
	}
	return roll
}

// noteNewNodes reads how the group's nodes are replaced, and what new ones get.
func noteNewNodes(pool *model.Pool, group *types.Nodegroup) {
	if update := group.UpdateConfig; update != nil && update.MaxUnavailablePercentage != nil {
		pool.MaxUnavailable = model.NodeAmount(fmt.Sprint(*update.MaxUnavailablePercentage, "%"))
	} else if update != nil && update.MaxUnavailable != nil {
		pool.MaxUnavailable = model.NodeAmount(fmt.Sprint(*update.MaxUnavailable))
	}
	pool.NodeLabels = cloudkit.Labels(group.Labels)
	for _, taint := range group.Taints {
		pool.NodeTaints = append(pool.NodeTaints, cloudkit.Taint(aws.ToString(taint.Key), aws.ToString(taint.Value), string(taint.Effect)))
	}
}
