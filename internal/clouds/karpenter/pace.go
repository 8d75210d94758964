package karpenter

import (
	"fmt"
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/poolguard/poolguard/internal/model"
)

// rollHorizon is how far ahead a roll is taken to run, for budgets that have a schedule.
const rollHorizon = 24 * time.Hour

// activeUntil returns when the budget's present window ends. The time is zero for a budget that is
// always active, and for one whose schedule cannot be read: Karpenter then allows nothing.
func (b budget) activeUntil(now time.Time) (end time.Time, isActive bool) {
	if b.Schedule == "" {
		return time.Time{}, true
	}
	schedule, err := cron.ParseStandard(b.Schedule)
	length, lengthErr := time.ParseDuration(b.Duration)
	if err != nil || lengthErr != nil {
		return time.Time{}, true
	}
	began := schedule.Next(now.UTC().Add(-length))
	if began.IsZero() || began.After(now) {
		return time.Time{}, false
	}
	// A window that begins before the last has ended extends it.
	for range 100 {
		next := schedule.Next(began)
		if next.IsZero() || next.After(began.Add(length)) {
			return began.Add(length), true
		}
		began = next
	}
	return time.Time{}, true
}

// driftBudgets are the owner's budgets that limit drift.
type driftBudgets []budget

func driftBudgetsOf(object nodePool) (budgets driftBudgets) {
	if object.Spec.Disruption.Budgets == nil {
		return driftBudgets{defaultBudget}
	}
	ours := driftBlock.index(object)
	for i, b := range object.budgets() {
		if i != ours && b.limitsDrift() {
			budgets = append(budgets, b)
		}
	}
	return budgets
}

func (budgets driftBudgets) activeAt(at time.Time) driftBudgets {
	return slices.DeleteFunc(slices.Clone(budgets), func(b budget) bool {
		_, isActive := b.activeUntil(at)
		return !isActive
	})
}

// allowed is how many of so many nodes may be disrupted at a time.
func (budgets driftBudgets) allowed(nodes int) int {
	allowed := nodes
	for _, b := range budgets {
		allowed = min(allowed, model.NodeAmount(b.Nodes).Of(nodes, 0))
	}
	return allowed
}

// mostAtOnce is the most old nodes that can be going together. A percentage also counts the replacements that have joined.
func (budgets driftBudgets) mostAtOnce(nodes int, now time.Time) int {
	most := 1
	for ahead := time.Duration(0); ahead <= rollHorizon; ahead += time.Hour {
		active := budgets.activeAt(now.Add(ahead))
		for going := 0; going < min(active.allowed(nodes+going), nodes); {
			going = min(active.allowed(nodes+going), nodes)
			most = max(most, going)
		}
	}
	return most
}

// window describes a budget whose schedule allows no drift now, or returns "".
func (budgets driftBudgets) window(now time.Time) string {
	for _, b := range budgets {
		end, isActive := b.activeUntil(now)
		if b.Schedule == "" || !isActive || model.NodeAmount(b.Nodes).Of(1, 0) > 0 {
			continue
		}
		text := fmt.Sprintf("its disruption budget with the schedule %q allows no drift", b.Schedule)
		if end.IsZero() {
			return text + " now"
		}
		return text + " until " + end.Format("Mon 15:04 UTC")
	}
	return ""
}

// readPace notes how fast Karpenter may replace the nodes, and how long it lets a drain take.
func readPace(object nodePool, claims []nodeClaim, now time.Time, into *model.NodePool) {
	joined := 0
	// A NodeClaim keeps the period that it was made with.
	for _, claim := range claims {
		if claim.Status.Conditions.IsTrue("Initialized") {
			joined++
		}
		if period, err := time.ParseDuration(claim.Spec.GracePeriod); err == nil && (into.GracePeriod == 0 || period < into.GracePeriod) {
			into.GracePeriod = max(period, time.Second)
		}
	}
	if claims == nil {
		nodes := object.Status.Resources[nodesLimit]
		joined = int(nodes.Value())
		into.GracePeriod, _ = time.ParseDuration(object.Spec.Template.Spec.GracePeriod) // it is usually not set
	}
	budgets := driftBudgetsOf(object)
	into.AllowedNow, into.AtOnce, into.Window = budgets.activeAt(now).allowed(joined), budgets.mostAtOnce(joined, now), budgets.window(now)
}

// Roll says how Karpenter replaces a NodePool's nodes.
func Roll(pool model.Pool) model.Roll {
	facts := pool.Karpenter
	roll := model.Roll{ByKarpenter: true, Provisions: !pool.Desired.IsKnown(), DrainEnd: model.DrainWaits, DrainLimit: facts.GracePeriod}
	roll.AtOnce = max(facts.AtOnce, 1)
	if limit, isSet := pool.Max.Get(); isSet && !roll.Provisions {
		roll.AtOnce = max(min(roll.AtOnce, limit-pool.Desired.Or(0)), 1) // each needs room for its replacement
	}
	roll.Surge = roll.AtOnce
	if facts.GracePeriod > 0 {
		roll.DrainEnd = model.DrainDeletesPods
	}
	return roll
}
