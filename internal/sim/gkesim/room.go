package gkesim

import (
	"strconv"

	"github.com/poolguard/poolguard/internal/sim"
)

const projectPath = "/compute/v1/projects/" + Project

func getMachineType(call sim.Call) sim.Reply {
	return sim.OK(sim.Object{"name": call.PathValue("type"), "guestCpus": sim.CPUsPerMachine})
}

func (s server) getRegion(call sim.Call) sim.Reply {
	limit, used := s.CPUQuota()
	return sim.OK(sim.Object{"name": call.PathValue("region"), "quotas": []sim.Object{
		{"metric": "CPUS", "limit": limit, "usage": used},
		{"metric": "N2_CPUS", "limit": 24, "usage": 0},
	}})
}

func (s server) getSubnet(call sim.Call) sim.Reply {
	subnet := sim.Object{"name": call.PathValue("subnet")}
	if call.Query("views") == "WITH_UTILIZATION" {
		subnet["utilizationDetails"] = sim.Object{"ipv4Utilizations": []sim.Object{
			{"rangeName": "pods", "totalFreeIp": "65536"},
			{"totalFreeIp": strconv.Itoa(s.FreeAddresses())},
		}}
	}
	return sim.OK(subnet)
}
