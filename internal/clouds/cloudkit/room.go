package cloudkit

import (
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// Demand is how many nodes an upgrade adds to a pool for a while, its headroom included.
type Demand struct {
	// Most is what the roll asks for. With less than Least it fails, and in between it may only be slower.
	Least, Most int
}

// DemandOf adds an upgrade's headroom to its roll's surge.
func DemandOf(pool model.Pool, upgrade clouds.PoolUpgrade, leastSurge, mostSurge int) Demand {
	headroom := max(upgrade.Hold-pool.CurrentSize(), 0)
	if pool.CurrentSize() == 0 {
		return Demand{Least: headroom, Most: headroom}
	}
	return Demand{Least: headroom + min(leastSurge, mostSurge), Most: headroom + mostSurge}
}

// Supply is what is left of one thing that new nodes use up.
type Supply struct {
	// Name is the quota's or the subnet's, and Unit what it counts.
	Name, Unit string
	Free       int64
	// PerNode is what a node is sure to take, and MaybePerNode what it or its pods may take beside that.
	PerNode, MaybePerNode int64
	// Zones is how many zones share the demand, if this supplies only one of them.
	Zones int
}

func (s Supply) nodes(total int) int64 { return int64((total + max(s.Zones, 1) - 1) / max(s.Zones, 1)) }

// Supplies reads what is left. With an error it may still return some.
type Supplies func() ([]Supply, error)

// RoomChecks compares a demand with the quotas and, unless that is nil, with the free addresses.
func RoomChecks(demand Demand, quotas, addresses Supplies) []model.Check {
	checks := []model.Check{roomCheck(model.CheckSurgeQuota, demand, quotas, "Have the limit raised, or free some of it.")}
	if addresses != nil {
		const remedy = "Free some addresses, or give the pool a larger range."
		checks = append(checks, roomCheck(model.CheckSurgeAddresses, demand, addresses, remedy))
	}
	return checks
}

func roomCheck(id model.CheckID, demand Demand, read Supplies, remedy string) model.Check {
	if demand.Most == 0 {
		return model.Passed(id, "this upgrade adds no node")
	}
	supplies, err := read()
	var lacking, tight []string
	for _, supply := range supplies {
		least, most := supply.nodes(demand.Least)*supply.PerNode, supply.nodes(demand.Most)*(supply.PerNode+supply.MaybePerNode)
		left := fmt.Sprintf("%s has %d %s free", supply.Name, max(supply.Free, 0), supply.Unit)
		if least > 0 && supply.Free < least {
			lacking = append(lacking, fmt.Sprintf("%s, and the roll needs %d", left, least))
		} else if supply.Free < most {
			tight = append(tight, fmt.Sprintf("%s, and the roll may need %d", left, most))
		}
	}
	remedy += " Less surge or headroom needs less."
	switch {
	case lacking != nil:
		return model.Failed(id, strings.Join(lacking, "; "), remedy)
	case tight != nil:
		return model.Warning(id, strings.Join(tight, "; "), remedy)
	case err != nil:
		return model.NotChecked(id, err.Error())
	case len(supplies) == 0:
		return model.NotChecked(id, "the cloud's reply shows no limit to compare with")
	}
	// A quota is not capacity: a zone can still be sold out.
	return model.Passed(id, "what is left allows "+model.Plural(demand.Most, "more node"))
}
