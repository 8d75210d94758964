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
		{"metric": "A2_CPUS", "limit": 0, "usage": 0},
		{"metric": "NVIDIA_A100_GPUS", "limit": 16, "usage": 0},
		{"metric": "NVIDIA_T4_GPUS", "limit": 8, "usage": 0},
		{"metric": "INSTANCES", "limit": 6000, "usage": 0},
		{"metric": "IN_USE_ADDRESSES", "limit": 575, "usage": 0},
		{"metric": "DISKS_TOTAL_GB", "limit": 204800, "usage": 0},
		{"metric": "SSD_TOTAL_GB", "limit": 81920, "usage": 0},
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
