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
		l.flagGaps(record, views, spots)
		if l.hidden(record, spots) {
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

// hidden reports whether a record is in a part of the configuration that was not read.
func (l ledger) hidden(record *state.Resource, spots *blindSpots) bool {
	return slices.ContainsFunc(enclosingAddresses(record), func(prefix string) bool {
		return spots.spared[prefix] || l.unconfirmedStandIn(record, prefix, spots)
	})
}

// flagGaps turns each unread module that contains a recorded pool into a
// warning, whatever the module's name suggests.
func (l ledger) flagGaps(record *state.Resource, views []view, spots *blindSpots) {
	if !slices.ContainsFunc(views, view.taggedAsNodes) {
		return
	}
	for _, prefix := range enclosingAddresses(record) {
		_, listed := spots.gapAt[prefix]
		if !listed && l.unconfirmedStandIn(record, prefix, spots) && views[0].kind.Inline == "" {
			spots.gapAt[prefix] = len(spots.gaps)
			spots.gaps = append(spots.gaps, l.gapAt(spots.modelled[prefix]))
		}
		if i, ok := spots.gapAt[prefix]; ok {
			spots.gaps[i].Suspect = true
		}
	}
}

// unconfirmedStandIn reports whether the module at prefix is a stand-in that has
// matched no record at this address. The real module may use other addresses.
func (l ledger) unconfirmedStandIn(record *state.Resource, prefix string, spots *blindSpots) bool {
	_, modelled := spots.modelled[prefix]
	return modelled && !l.confirmed[state.WithoutKeys(record.Address)]
}

// enclosingAddresses lists the prefixes of a record's address, with and without instance keys.
func enclosingAddresses(record *state.Resource) []string {
	withKeys := slices.Collect(state.Prefixes(record.Address))
	return slices.AppendSeq(withKeys, state.Prefixes(state.WithoutKeys(record.Address)))
}
