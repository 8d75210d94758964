package akssim

import (
	"strconv"

	"github.com/poolguard/poolguard/internal/sim"
)

const (
	computePath = "/subscriptions/" + Subscription + "/providers/Microsoft.Compute"
	networkPath = "/subscriptions/" + Subscription + "/resourceGroups/platform/providers/Microsoft.Network/virtualNetworks/platform"
	subnetID    = networkPath + "/subnets/nodes"
	sizeFamily  = "standardDSv5Family"
)

// PodSubnetID is a subnet that a pool may take its pods' addresses from.
const PodSubnetID = networkPath + "/subnets/pods"

func (s server) listSKUs(sim.Call) sim.Reply {
	vCPUs := sim.Object{"name": "vCPUs", "value": strconv.Itoa(sim.CPUsPerMachine)}
	return sim.OK(sim.Object{"value": []sim.Object{
		{"resourceType": "disks", "name": "Premium_LRS"},
		{"resourceType": "virtualMachines", "name": s.Traits.MachineType, "family": sizeFamily, "capabilities": []sim.Object{vCPUs}},
	}})
}

// listUsages makes the family's quota the one that runs out.
func (s server) listUsages(sim.Call) sim.Reply {
	limit, used := s.CPUQuota()
	usage := func(name string, limit, used int) sim.Object {
		return sim.Object{"name": sim.Object{"value": name}, "limit": limit, "currentValue": used, "unit": "Count"}
	}
	return sim.OK(sim.Object{"value": []sim.Object{
		usage("cores", limit+100, used), usage(sizeFamily, limit, used), usage("standardNCFamily", 0, 0), usage("lowPriorityCores", 100, 0),
	}})
}

func (s server) listSubnetUsages(sim.Call) sim.Reply {
	const size = 4091
	return sim.OK(sim.Object{"value": []sim.Object{
		{"id": networkPath + "/subnets/GatewaySubnet", "limit": -1, "currentValue": -1},
		{"id": PodSubnetID, "limit": size, "currentValue": size - s.FreeAddresses()},
		{"id": subnetID, "limit": size, "currentValue": size - s.FreeAddresses()},
	}})
}
