package ionossim

import "github.com/poolguard/poolguard/internal/sim"

// listContracts gives memory and storage in MB. There is always enough of them for the cores that are left.
func (s server) listContracts(sim.Call) sim.Reply {
	const ramPerCore, diskPerCore = 2048, 25 * 1024
	limit, used := s.CPUQuota()
	limits := sim.Object{
		"coresPerContract": limit, "coresProvisioned": used,
		"ramPerContract": (limit + sim.CPUsPerMachine) * ramPerCore, "ramProvisioned": used * ramPerCore,
		"ssdLimitPerContract": (limit + sim.CPUsPerMachine) * diskPerCore, "ssdVolumeProvisioned": used * diskPerCore,
		"hddLimitPerContract": limit * diskPerCore, "hddVolumeProvisioned": 0,
	}
	return sim.OK(sim.Object{"items": []sim.Object{{"properties": sim.Object{"resourceLimits": limits}}}})
}
