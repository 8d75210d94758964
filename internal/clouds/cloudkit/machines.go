package cloudkit

import "github.com/poolguard/poolguard/internal/model"

// Running counts the machines that run. It is unknown if machines is nil.
func Running(machines []model.Machine) model.Count {
	if machines == nil {
		return model.Count{}
	}
	running := 0
	for _, machine := range machines {
		if machine.State == model.MachineRunning {
			running++
		}
	}
	return model.Known(running)
}

// Behind returns the ids of the machines known to be older than version.
func Behind(machines []model.Machine, version model.Version) (ids []string) {
	for _, machine := range machines {
		if machine.Version.Valid() && machine.Version.Compare(version) < 0 {
			ids = append(ids, machine.ID)
		}
	}
	return ids
}

// AllRunning reports whether the pool has all its machines and each of them runs.
func AllRunning(pool model.Pool) bool {
	running, known := Running(pool.Machines).Get()
	return known && running == len(pool.Machines) && running >= pool.Desired.Or(0)
}

// Outdated returns the ids of the stale machines or, with all set, of every one.
func Outdated(machines []model.Machine, all bool) (ids []string) {
	for _, machine := range machines {
		if all || machine.Stale {
			ids = append(ids, machine.ID)
		}
	}
	return ids
}
