package terraform

import (
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/state"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// unreadParts are the addresses under which the configuration may declare more
// than was seen.
type unreadParts struct {
	skipped  map[string]bool
	modelled map[string]eval.Call
	gaps     []tfmodel.Gap
	gapIndex map[string]int
}

func newUnreadParts(config *eval.Config, gaps []tfmodel.Gap) *unreadParts {
	unread := &unreadParts{skipped: map[string]bool{}, modelled: map[string]eval.Call{}, gaps: gaps, gapIndex: map[string]int{}}
	for _, address := range slices.Concat(config.Open, config.Forgotten) {
		unread.skipped[address] = true
	}
	for _, call := range config.Modelled {
		unread.modelled[call.Address] = call
	}
	for i, gap := range gaps {
		unread.gapIndex[gap.Address] = i
	}
	return unread
}

// orphanedPools reports the state's pools that no resource claimed: they are
// destroyed, unless they are in a part that could not be read.
func (m stateMatcher) orphanedPools(unread *unreadParts) []tfmodel.Declared {
	var pools []tfmodel.Declared
	for _, record := range m.state.Resources {
		kind := catalog.KindOf(recordType(record))
		if kind == nil || m.claimed[record] {
			continue
		}
		views := viewsOf(kind, eval.BlockOf(record.Value()), m.loader)
		m.flagGaps(record, views, unread)
		if m.inUnreadPart(record, unread) {
			continue
		}
		for _, was := range views {
			d := m.destroyed(was, record.Address)
			d.Place = model.Place{File: m.state.Name}
			pools = append(pools, d)
		}
	}
	return pools
}

// inUnreadPart reports whether a record is in a part of the configuration that was not read.
func (m stateMatcher) inUnreadPart(record *state.Resource, unread *unreadParts) bool {
	return slices.ContainsFunc(enclosingAddresses(record), func(prefix string) bool {
		return unread.skipped[prefix] || m.unconfirmedStandIn(record, prefix, unread)
	})
}

// flagGaps turns each unread module that contains a recorded pool into a
// warning, whatever the module's name suggests.
func (m stateMatcher) flagGaps(record *state.Resource, views []view, unread *unreadParts) {
	if !slices.ContainsFunc(views, view.taggedAsNodes) {
		return
	}
	for _, prefix := range enclosingAddresses(record) {
		_, listed := unread.gapIndex[prefix]
		if !listed && m.unconfirmedStandIn(record, prefix, unread) && views[0].kind.Inline == "" {
			unread.gapIndex[prefix] = len(unread.gaps)
			unread.gaps = append(unread.gaps, m.gapAt(unread.modelled[prefix]))
		}
		if i, ok := unread.gapIndex[prefix]; ok {
			unread.gaps[i].Suspect = true
			if _, modelled := unread.modelled[prefix]; modelled {
				unread.gaps[i].Undeclared = record.Address
			}
		}
	}
}

// unconfirmedStandIn reports whether the module at prefix is a stand-in that has
// matched no record at this address. The real module may use other addresses.
func (m stateMatcher) unconfirmedStandIn(record *state.Resource, prefix string, unread *unreadParts) bool {
	_, modelled := unread.modelled[prefix]
	return modelled && !m.confirmed[state.WithoutKeys(record.Address)]
}

// enclosingAddresses lists the prefixes of a record's address, with and without instance keys.
func enclosingAddresses(record *state.Resource) []string {
	// The empty prefix is the root module.
	withKeys := slices.AppendSeq([]string{""}, state.Prefixes(record.Address))
	return slices.AppendSeq(withKeys, state.Prefixes(state.WithoutKeys(record.Address)))
}
