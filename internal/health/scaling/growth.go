package scaling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

// mostMisfits is how many workloads that a new node would not help are named.
const mostMisfits = 10

// growth works out why a pool adds no node.
type growth struct {
	*Explainer
	pool  Pool
	rules rules
	logs  []model.ActivityLog
}

// demand is the pending pods that a new node of the pool could run.
type demand struct {
	pods []*inventory.Pod
	// nodes is how many more they need, or 0 where the size of a new node is not known.
	nodes int
}

func (d demand) String() string {
	first := d.pods[0]
	text := fmt.Sprintf("%s, such as %s (%s)", model.Plural(len(d.pods), "pending pod"), first, requestsText(first.Requests))
	if d.nodes == 0 {
		return text + ", may fit on a new node"
	}
	return text + ", would fit on " + model.Plural(d.nodes, "more node")
}

func (g growth) holds() []Hold {
	wanted, misfits := g.sortPending()
	holds := []Hold{}
	failure, hasFailed := g.launchFailure()
	if hasFailed {
		failure.Remedy += g.alternatives(wanted)
		holds = append(holds, failure)
	}
	if len(wanted.pods) == 0 {
		return append(holds, misfits...)
	}
	hold, isHeld := g.bound(wanted)
	switch {
	case isHeld && hasFailed:
		hold.Remedy = "" // a higher bound would bring no machine
	case !isHeld && hasFailed:
		holds[0].Message += "; " + wanted.String()
		return append(holds, misfits...)
	case !isHeld:
		hold = g.progress(wanted)
	}
	hold.Message += "; " + wanted.String()
	return slices.Concat(holds, []Hold{hold}, misfits)
}

// sortPending parts the pods that a new node could run from the workloads for which it would do nothing.
func (g growth) sortPending() (wanted demand, misfits []Hold) {
	forecaster := g.forecaster.For(g.pool.Forecast)
	for _, pods := range g.pendingByWorkload() {
		first := pods[0]
		subject := fmt.Sprintf("%s of %s (%s)", model.Plural(len(pods), "pending pod"), first.Workload, requestsText(first.Requests))
		if g.rules.ignores(first) {
			misfits = append(misfits, Hold{
				Reason: LowPriority, Message: "the autoscaler adds no node for " + subject + ": the priority is too low",
			})
			continue
		}
		whyNot := whyNoFit(g.pool, forecaster, first)
		if whyNot != "" {
			misfits = append(misfits, Hold{Reason: NoFit, Message: "a new node would not help " + subject + ": " + whyNot})
			continue
		}
		wanted.pods = append(wanted.pods, pods...)
	}
	if len(wanted.pods) > 0 && hasTemplate(g.pool) {
		wanted.nodes = forecaster.GrowthAlone(wanted.pods).Nodes
	}
	if more := len(misfits) - mostMisfits; more > 0 {
		misfits = append(misfits[:mostMisfits], Hold{Reason: NoFit, Message: "nor would it help " + model.Plural(more, "more workload")})
	}
	return wanted, misfits
}

func (g growth) pendingByWorkload() [][]*inventory.Pod {
	byWorkload := map[model.Workload][]*inventory.Pod{}
	for _, pod := range g.Inventory.Pods {
		if pod.Unschedulable && !pod.Terminating {
			byWorkload[*pod.Workload] = append(byWorkload[*pod.Workload], pod)
		}
	}
	return slices.SortedFunc(maps.Values(byWorkload), func(a, b []*inventory.Pod) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a[0].String(), b[0].String()))
	})
}

// hasTemplate reports whether the pool's nodes show what a new one is like. Karpenter's next may be of any size.
func hasTemplate(pool Pool) bool { return len(pool.Nodes) > 0 && pool.Manager != model.Karpenter }

func whyNoFit(pool Pool, forecaster *forecast.Forecaster, pod *inventory.Pod) string {
	if hasTemplate(pool) || pod.Daemon {
		return strings.TrimPrefix(forecaster.GrowthAlone([]*inventory.Pod{pod}).WhyNot, "on a new node: ")
	}
	if pendingIn(pool.Row, pod) == nil {
		return "its node selector or its tolerations rule the pool out"
	}
	return ""
}

func pendingIn(row *model.Row, pod *inventory.Pod) *model.PendingPod {
	for _, pending := range row.Pending {
		if pending.Namespace == pod.Namespace && (pending.Name == pod.Name || pending.Workload == pod.Workload.Name) {
			return pending
		}
	}
	return nil
}

// bound returns what forbids the pool another node.
func (g growth) bound(wanted demand) (Hold, bool) {
	row := g.pool.Row
	if hold, standsStill := g.rules.standstill(); standsStill {
		return hold, true
	}
	if row.Karpenter != nil {
		limit, isReached := row.Karpenter.ReachedLimit()
		return Hold{Reason: AtLimit, Message: "the NodePool is at its limit, " + limit.String(), Remedy: "raise its spec.limits"}, isReached
	}
	if rules, isAutoscaler := g.rules.(autoscaler); isAutoscaler {
		if hold, isUnmanaged := rules.unmanaged(); isUnmanaged {
			return hold, true
		}
	}
	maximum, hasMaximum := row.Max.Get()
	desired := row.Desired.Or(len(row.Nodes))
	coming := max(desired-len(row.Nodes), 0)
	if !hasMaximum || desired < maximum || (coming > 0 && coming >= wanted.nodes) {
		return Hold{}, false
	}
	if row.Frozen {
		return frozenHold(row), true
	}
	enough := desired + max(wanted.nodes-coming, 1)
	if zones := row.ZoneCount(); row.PerZoneBounds {
		enough = (enough + zones - 1) / zones * zones
	}
	remedy := changeBound(row, "raise the maximum", fmt.Sprint("--max ", enough))
	return Hold{Reason: AtMaximum, Message: fmt.Sprintf("the pool is at its maximum of %d", maximum), Remedy: remedy}, true
}

// progress is for a pool that nothing is known to hold.
func (g growth) progress(wanted demand) Hold {
	row := g.pool.Row
	coming := row.Desired.Or(0) - len(row.Nodes)
	if row.Karpenter != nil {
		coming = row.Karpenter.Starting.Or(0)
	}
	if coming > 0 {
		return Hold{Reason: Growing, Message: "the pool is waiting for " + model.Plural(coming, "new node")}
	}
	hold := Hold{Reason: Waiting, Message: "nothing is known to hold this pool back"}
	if pending := pendingIn(row, wanted.pods[0]); pending != nil && pending.Autoscaler != "" {
		hold.Message += fmt.Sprintf(", but of all pools together an event on the pod says %q", pending.Autoscaler)
	}
	return hold
}

// alternatives names the other pools that could run the first pod, and whose machines are not known to fail.
func (g growth) alternatives(wanted demand) string {
	if len(wanted.pods) == 0 {
		return ""
	}
	var names []string
	for _, other := range g.Pools {
		if other.ID == g.pool.ID || other.WhyNoMachine() != "" || !hasTemplate(other) {
			continue
		}
		if whyNoFit(other, g.forecaster.For(other.Forecast), wanted.pods[0]) == "" {
			names = append(names, other.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; a new node of " + model.ListSome(names, 3) + " could also run pod " + wanted.pods[0].String()
}
