package cloudkit

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
)

// NoteUnknown records a word from the cloud that poolguard does not know, as it came.
func NoteUnknown(pool *model.Pool, what, word string) {
	pool.Unrecognized = cmp.Or(pool.Unrecognized, fmt.Sprintf("%s %q", what, word))
}

// NoteUnknownStates looks at the states of the pool, of its cluster and of its machines.
func NoteUnknownStates(pool *model.Pool) {
	if pool.State == model.StateUnknown {
		NoteUnknown(pool, "state", pool.StateDetail)
	}
	if pool.Cluster.State == model.StateUnknown {
		NoteUnknown(pool, "cluster state", pool.Cluster.StateDetail)
	}
	for _, machine := range pool.Machines {
		if machine.State == model.MachineUnknown {
			NoteUnknown(pool, "machine state", machine.StateDetail)
		}
	}
}
