package sim

import "github.com/poolguard/poolguard/internal/model"

// CPUsPerMachine is the size of every machine.
const CPUsPerMachine = 4

// Room is what an account has left for new machines. An unknown count is plenty. It is only reported, and stops no machine.
type Room struct{ CPUs, Addresses model.Count }

const plenty = 4000

// FreeAddresses is what each subnet has left.
func (a *Account) FreeAddresses() int { return a.Room.Addresses.Or(plenty) }

// CPUQuota returns the limit on the account's CPUs, and how many are in use.
func (a *Account) CPUQuota() (limit, used int) {
	for _, cluster := range a.Clusters {
		for _, pool := range cluster.Pools {
			used += CPUsPerMachine * len(pool.Machines)
		}
	}
	return used + a.Room.CPUs.Or(plenty), used
}
