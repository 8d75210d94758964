package terraform

import (
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/state"
)

// blindSpots are the addresses under which the configuration may declare more
// than was seen.
type blindSpots struct {
	spared   map[string]bool
	modelled map[string]eval.Call
	gaps     []model.Gap
	gapAt    map[string]int
}

func newBlindSpots(config *eval.Config, gaps []model.Gap) *blindSpots {
	b := &blindSpots{spared: map[string]bool{}, modelled: map[string]eval.Call{}, gaps: gaps, gapAt: map[string]int{}}
	for _, address := range slices.Concat(config.Open, config.Forgotten) {
		b.spared[address] = true
	}
	for _, call := range config.Modelled {
		b.modelled[call.Address] = call
	}
	for i, gap := range gaps {
		b.gapAt[gap.Address] = i
	}
	return b
}

// leftOver reports the state's pools that no resource claimed: they are
// destroyed, unless they lie in a part that could not be read.
func (l ledger) leftOver(spots *blindSpots) []model.Declared {
	var pools []model.Declared
	for _, record := range l.state.Resources {
		kind := catalog.KindOf(record.Type)
		if kind == nil || l.claimed[record] {
			continue
		}
		views := viewsOf(kind, eval.BlockOf(record.Value()), l.loader)
		if l.hidden(record, views, spots) {
			continue
		}
		for _, was := range views {
			d := l.destroyed(was, record.Address)
			d.Place = model.Place{File: l.state.Name}
			pools = append(pools, d)
		}
	}
	return pools
}

// hidden reports whether a record lies in a blind spot. A module that hides a
// pool becomes a warning, whatever its name suggests.
func (l ledger) hidden(record *state.Resource, views []view, spots *blindSpots) bool {
	keyless := state.WithoutKeys(record.Address)
	isPool := slices.ContainsFunc(views, view.taggedAsNodes)
	hidden := false
	for _, prefix := range slices.AppendSeq(slices.Collect(state.Prefixes(record.Address)), state.Prefixes(keyless)) {
		call, modelled := spots.modelled[prefix]
		// A stand-in is trusted only with addresses that the state was seen to use.
		unconfirmed := modelled && !l.confirmed[keyless]
		if _, listed := spots.gapAt[prefix]; unconfirmed && !listed && isPool && views[0].kind.Inline == "" {
			spots.gapAt[prefix], spots.gaps = len(spots.gaps), append(spots.gaps, l.gapAt(call))
		}
		if i, listed := spots.gapAt[prefix]; listed {
			spots.gaps[i].Suspect = spots.gaps[i].Suspect || isPool
		}
		hidden = hidden || unconfirmed || spots.spared[prefix]
	}
	return hidden
}
