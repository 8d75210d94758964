package ionos

import (
	"context"
	"errors"

	sdk "github.com/ionos-cloud/sdk-go/v6"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/transport"
)

// resourceLimits has memory and storage in MB.
type resourceLimits struct {
	CoresPerContract, CoresProvisioned        int64
	RAMPerContract, RAMProvisioned            int64
	HDDLimitPerContract, HDDVolumeProvisioned int64
	SSDLimitPerContract, SSDVolumeProvisioned int64
}

type contracts struct {
	Items []struct {
		Properties struct{ ResourceLimits resourceLimits }
	}
}

// contractLimits compares one of a pool's nodes with what the contract has left.
func (c *client) contractLimits(ctx context.Context, pool poolProperties) ([]cloudkit.Supply, error) {
	whole, err := c.sdkClient()
	if err != nil {
		return nil, err
	}
	justOne := func(list contracts) error {
		if len(list.Items) != 1 {
			return cloudkit.Unexpected("the login sees %d contracts, so the pool's is not known", len(list.Items))
		}
		return nil
	}
	found, err := read(c, "read the contract's limits", justOne, func(*service) (*sdk.APIResponse, error) {
		return raw(whole.ContractResourcesApi.ContractsGet(ctx).Execute())
	})
	if transport.ClassOf(err) == transport.Denied {
		return nil, errors.New("this user may not read the contract's limits; its owner or an administrator can")
	}
	if err != nil {
		return nil, err
	}
	limits := found.Items[0].Properties.ResourceLimits
	var supplies []cloudkit.Supply
	add := func(unit string, limit, used int64, perNode int) {
		if limit > 0 && perNode > 0 {
			supplies = append(supplies, cloudkit.Supply{Name: "the contract", Unit: unit, Free: limit - used, PerNode: int64(perNode)})
		}
	}
	add("cores", limits.CoresPerContract, limits.CoresProvisioned, pool.CoresCount)
	add("MB of RAM", limits.RAMPerContract, limits.RAMProvisioned, pool.RAMSize)
	const megabytes = 1024 // a pool's storageSize is in GB
	switch pool.StorageType {
	case "SSD":
		add("MB of SSD", limits.SSDLimitPerContract, limits.SSDVolumeProvisioned, pool.StorageSize*megabytes)
	case "HDD":
		add("MB of HDD", limits.HDDLimitPerContract, limits.HDDVolumeProvisioned, pool.StorageSize*megabytes)
	}
	return supplies, nil
}
