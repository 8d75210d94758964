package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

func (h *healthCheck) checkMaximum() {
	row, pending := h.row, len(h.row.Pending)
	atMaximum := row.Autoscaling == model.On && row.Max.IsKnown() && row.Desired.IsKnown() && !row.Desired.Below(row.Max)
	frozen := row.Run != nil && row.Run.Saved.Set && (atMaximum || row.Autoscaling == model.Off)
	switch {
	case frozen && pending > 0:
		h.add(ReasonAtMaximum, model.SeverityError, fmt.Sprintf("frozen, %d pending", pending),
			"frozen at %s, with %s pending", row.Desired, model.Plural(pending, "pod"))
	case atMaximum && pending > 0:
		h.add(ReasonAtMaximum, model.SeverityError, fmt.Sprintf("at max, %d pending", pending),
			"at its maximum of %s, with %s pending", row.Max, model.Plural(pending, "pod"))
	case atMaximum && !frozen && row.Min.Below(row.Max):
		h.add(ReasonAtMaximum, model.SeverityInfo, "at maximum", "at its maximum of %s, so it cannot grow", row.Max)
	}
}

func (h *healthCheck) checkGrowth() {
	row := h.row
	backingOff := slices.IndexFunc(row.Autoscaler, model.AutoscalerGroup.BackingOff)
	unregistered := 0
	for _, group := range row.Autoscaler {
		unregistered += group.Unregistered
	}
	switch {
	case row.GrowthBlocked != "":
		h.add(ReasonCannotGrow, model.SeverityError, "unable to grow", "unable to grow: %s", row.GrowthBlocked)
	case row.AutoscalerHalted:
		severity := model.SeverityWarning
		if len(row.Pending) > 0 {
			severity = model.SeverityError
		}
		h.add(ReasonCannotGrow, severity, "autoscaler halted",
			"unable to grow: the autoscaler has halted, since too many of the cluster's nodes are not ready")
	case backingOff >= 0:
		why := cmp.Or(row.Autoscaler[backingOff].Backoff, "it gives no reason")
		h.add(ReasonCannotGrow, model.SeverityError, "unable to grow", "unable to grow: the autoscaler is backing off: %s", why)
	case unregistered > 0:
		h.add(ReasonCannotGrow, model.SeverityError, "unable to grow",
			"unable to grow: the autoscaler has waited too long for %s to join", model.Plural(unregistered, "machine"))
	}
	if row.Desired.Below(row.Min) && row.State != model.StateStopped {
		h.add(ReasonBelowMinimum, model.SeverityWarning, "below minimum",
			"wants %s nodes, below its own minimum of %s", row.Desired, row.Min)
	}
}

func (h *healthCheck) checkReadiness() {
	row := h.row
	if !row.Ready.Below(row.Live) {
		return
	}
	severity := model.SeverityInfo
	if slices.ContainsFunc(row.Nodes, h.isBroken) {
		severity = model.SeverityError
	} else if h.rolling() {
		return
	}
	unready := row.Live.Or(0) - row.Ready.Or(0)
	h.add(ReasonNodesNotReady, severity, fmt.Sprintf("%d not ready", unready), "%d of %s nodes not ready", unready, row.Live)
}

// isBroken is false for a node that is not ready because it is starting, leaving or parked.
func (h *healthCheck) isBroken(node model.Node) bool {
	if node.Ready || node.Leaving || h.row.Parks(node) || (node.Cordoned && h.rolling()) {
		return false
	}
	return node.WasReady || h.now.Sub(node.Created) > bootTime
}

func (h *healthCheck) checkLiveCount() {
	row := h.row
	if !row.Live.Below(row.Desired) || h.rolling() || row.State == model.StateStopped {
		return
	}
	brief, shortFor := fmt.Sprintf("%s of %s live", row.Live, row.Desired), h.now.Sub(row.ShortSince)
	if row.ShortSince.IsZero() || shortFor <= bootTime {
		h.add(ReasonBelowDesired, model.SeverityInfo, brief,
			"%s of %s desired nodes exist; the others may be starting", row.Live, row.Desired)
		return
	}
	age := model.Age(shortFor)
	h.add(ReasonBelowDesired, model.SeverityError, brief+" for "+age,
		"only %s of %s desired nodes have existed for %s", row.Live, row.Desired, age)
}

func (h *healthCheck) checkNodePool() {
	facts := h.row.Karpenter
	if facts == nil {
		return
	}
	h.checkLimits(facts)
	if drifted := facts.Drifted.Or(0); drifted > 0 {
		h.add(ReasonDrifted, model.SeverityInfo, fmt.Sprintf("%d drifted", drifted), "Karpenter has marked %s as drifted",
			model.Plural(drifted, "node"))
	}
}

// checkLimits believes Karpenter about a limit that is not used up, since only it knows which machine a pod would need.
func (h *healthCheck) checkLimits(facts *model.NodePool) {
	row, pending := h.row, len(h.row.Pending)
	refused := 0
	for _, pod := range row.Pending {
		if pod.FindsNoMachineIn(row.NodePoolName()) {
			refused++
		}
	}
	limit, reached := facts.ReachedLimit()
	exceeded, isOver := facts.ExceededLimit()
	isStatic, isGrowing := row.Desired.IsKnown(), facts.Starting.Or(0) > 0
	switch {
	case reached && pending > 0 && !isStatic && !isGrowing:
		h.add(ReasonAtLimit, model.SeverityError, fmt.Sprintf("at limit, %d pending", pending),
			"at its limit, %s, with %s pending", limit, model.Plural(pending, "pod"))
	case refused > 0 && !isGrowing && len(facts.Limits) > 0:
		fullest := slices.MaxFunc(facts.Limits, func(a, b model.Limit) int { return a.Percent - b.Percent })
		h.add(ReasonAtLimit, model.SeverityError, fmt.Sprintf("at limit, %d pending", refused),
			"Karpenter finds no machine within its requirements and limits for %s; it uses %s",
			model.Plural(refused, "pending pod"), fullest)
	case isOver && !h.rolling():
		h.add(ReasonAtLimit, model.SeverityWarning, "over limit", "over its limit, %s, so no node that goes is replaced", exceeded)
	case reached:
		h.add(ReasonAtLimit, model.SeverityInfo, "at limit", "at its limit, %s, so it cannot grow", limit)
	}
}
