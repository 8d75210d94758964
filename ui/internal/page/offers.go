package page

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"

	"github.com/poolguard/poolguard/internal/health"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/keys"
)

// offers are the keys that answer a reason, whatever else is true of the pool.
var offers = map[model.Reason]key.Binding{
	health.ReasonCannotGrow:         keys.As(keys.Why, "see why it does not grow"),
	health.ReasonNodesNotReady:      keys.As(keys.Nodes, "see the nodes that are not ready"),
	health.ReasonNodeSick:           keys.As(keys.Nodes, "see the sick nodes"),
	health.ReasonBelowDesired:       keys.As(keys.Nodes, "see which nodes are missing"),
	health.ReasonBelowFrozenSize:    keys.As(keys.Timeline, "see what took its nodes"),
	health.ReasonDegraded:           keys.As(keys.Timeline, "see what happened"),
	health.ReasonUpgradeFailed:      keys.As(keys.Timeline, "see what happened"),
	health.ReasonRollStalled:        keys.As(keys.Nodes, "see the node that holds it up"),
	health.ReasonTerraformShrinks:   keys.As(keys.Patch, "fix Terraform"),
	health.ReasonTerraform:          keys.As(keys.Patch, "fix Terraform"),
	health.ReasonBelowMinimum:       keys.As(keys.Scale, "scale it"),
	health.ReasonMixedVersions:      keys.As(keys.Upgrade, "upgrade it"),
	health.ReasonVersionBehind:      keys.As(keys.Upgrade, "upgrade it"),
	health.ReasonNewerImage:         keys.As(keys.Upgrade, "upgrade it"),
	health.ReasonOutOfSupport:       keys.As(keys.UpgradeCluster, "upgrade its cluster"),
	health.ReasonStale:              keys.As(keys.Sources, "see its source"),
	health.ReasonClusterUnreachable: keys.As(keys.Sources, "see its source"),
	health.ReasonRecordsUnread:      keys.As(keys.Sources, "see its source"),
}

var runReasons = []model.Reason{
	health.ReasonUpgradeFailed, health.ReasonFrozenForgotten, health.ReasonFrozen, health.ReasonUpgrading, health.ReasonRollStalled,
}

// Offers lists what can be done about a pool's reasons, the worst one's first, and each key once.
func (c *Context) Offers(row *model.Row) (all []key.Binding) {
	add := func(offered ...key.Binding) {
		for _, offer := range offered {
			sameKey := func(other key.Binding) bool { return other.Help().Key == offer.Help().Key }
			if offer.Enabled() && !slices.ContainsFunc(all, sameKey) {
				all = append(all, offer)
			}
		}
	}
	if row.Run.Unattended() && len(c.Marks) == 0 {
		add(c.PoolHints(row)...)
	}
	for _, reason := range row.Health {
		add(c.offersFor(row, reason)...)
	}
	if len(row.Pending) > 0 {
		add(makeRoom)
	}
	add(keys.As(keys.Nodes, "list its nodes"), keys.As(keys.Why, "see why it does not shrink"), c.RollbackHint(row))
	return all
}

var makeRoom = keys.As(keys.MakeRoom, "make room for the pending pods")

func (c *Context) offersFor(row *model.Row, reason model.Health) []key.Binding {
	offer := offers[reason.Reason]
	isFull := reason.Reason == health.ReasonAtMaximum || reason.Reason == health.ReasonAtLimit
	switch {
	case slices.Contains(runReasons, reason.Reason) && UnderWay(row) && len(c.Marks) == 0:
		return c.PoolHints(row)
	case health.IsRisk(reason) && row.Run != nil: // nothing is written back from a pool in a run
		return nil
	case isFull && len(row.Pending) > 0:
		return []key.Binding{makeRoom}
	case isFull:
		offer = keys.As(keys.Scale, "raise its maximum")
	}
	isWrite := offer.Enabled() && key.Matches(keys.Press(offer), keys.Writes...)
	if isWrite && (c.WhyReadOnly(row) != "" || UnderWay(row) || len(c.Marks) > 0) {
		return nil
	}
	return []key.Binding{offer}
}

// First is the first of some hints, or no key.
func First(hints []key.Binding) (first key.Binding) {
	if len(hints) == 0 {
		return first
	}
	return hints[0]
}

// AsEnter is the hint of a Selection's Offer.
func AsEnter(offer key.Binding) key.Binding { return keys.As(keys.Next, offer.Help().Desc) }

// WithOffer puts the offer before some hints, in place of its own key. It may be no key.
func WithOffer(offer key.Binding, hints []key.Binding) []key.Binding {
	if !offer.Enabled() {
		return hints
	}
	isOffered := func(hint key.Binding) bool { return hint.Help().Key == offer.Help().Key }
	return append([]key.Binding{AsEnter(offer)}, slices.DeleteFunc(slices.Clone(hints), isOffered)...)
}
