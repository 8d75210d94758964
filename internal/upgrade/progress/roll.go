package progress

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

const (
	// stallPolls is how many polls without a change make us ask what is in the way.
	stallPolls = 2
	// stallReminder is how often a stall is reported again, with its length.
	stallReminder = 5 * time.Minute
)

// rollTracker remembers how a roll has moved.
type rollTracker struct {
	movedAt    time.Time
	stillPolls int
	// firstSeen and firstDone are the start of the measurement behind the estimate.
	firstSeen time.Time
	firstDone int
	// firstLive stands in for the size of a pool that has no desired one.
	firstLive model.Count
	// stallToldAt is when the present stall was last reported.
	stallToldAt time.Time
	// draining names the nodes of a drain that is no part of a roll.
	draining []string
}

// Roll reports a roll's progress and what stalls it, whoever began it. client is nil if the cluster does not answer.
func (r *Reporter) Roll(ctx context.Context, client *kube.Client, seen machine.Observation, roll Roll) {
	status, tracker := &r.Status, &r.roll
	stages := roll.stages(seen.Pool, seen.Nodes)
	tracker.stillPolls++
	if !slices.Equal(stages, status.Nodes) {
		tracker.movedAt, tracker.stillPolls = seen.At, 0
	}
	tracker.firstLive = cmp.Or(tracker.firstLive, status.Live)
	doneBefore, desired := status.Done, status.Desired.Or(tracker.firstLive.Or(0))
	if !status.Desired.IsKnown() && !slices.ContainsFunc(stages, func(node Node) bool { return node.Stage != NodeDone }) {
		desired = len(stages) // Karpenter may have packed the pods onto fewer nodes
	}
	toldStall := status.Stall
	status.Nodes, status.Blockers, status.Stall, status.StalledSince = stages, nil, "", time.Time{}
	status.Done, status.Total = countDone(stages, min(roll.Size.Or(desired), desired))
	if roll.Began.IsZero() {
		return
	}
	if tracker.firstSeen.IsZero() {
		tracker.firstSeen, tracker.firstDone = seen.At, status.Done
	}
	if status.Done > max(doneBefore, tracker.firstDone) {
		r.timeline.perNode = seen.At.Sub(tracker.firstSeen) / time.Duration(status.Done-tracker.firstDone)
	}
	r.EmitChange(EventProgress, fmt.Sprintf("%d of %d nodes replaced; %s live", status.Done, status.Total, status.Live))
	if !roll.Running || tracker.stillPolls < stallPolls {
		return
	}
	if client != nil {
		status.Blockers, _ = client.StalledBy(ctx, seen.Pool.Draining(seen.Nodes, true)) // a diagnosis that cannot be made is left out
	}
	r.reportStall(seen.Pool.Stalls(status.Blockers, tracker.movedAt, seen.At), toldStall, seen.At)
}

// reportStall reports the first of the stalls if it is not the one that was told last, or a reminder is due.
func (r *Reporter) reportStall(stalls []model.Stall, told string, now time.Time) {
	if len(stalls) == 0 {
		return
	}
	stall, status := stalls[0], &r.Status
	status.Stall = model.Stall{What: stall.What, Cause: stall.Cause}.Describe(now)
	status.StalledSince = cmp.Or(stall.Since, r.roll.movedAt)
	if status.Stall == told && now.Sub(r.roll.stallToldAt) < stallReminder {
		return
	}
	r.roll.stallToldAt = now
	message := status.Stall
	if now.Sub(status.StalledSince) >= time.Minute {
		stall.Since = status.StalledSince
		message = stall.Describe(now)
	}
	r.Emit(EventStalled, message+model.AndMore(len(stalls)-1))
}

// PendingPods reports the pods that a pinned pool cannot grow for. With a nil client there are none.
func (r *Reporter) PendingPods(ctx context.Context, client *kube.Client, pool string) {
	var pods []model.PendingPod
	if client != nil {
		pods, _ = client.PendingPods(ctx) // as above
		pods = slices.DeleteFunc(pods, func(pod model.PendingPod) bool { return !pod.CouldRunOn(pool) })
	}
	r.Status.Pending = pods
	if len(pods) == 0 {
		r.EmitChange(EventPending, "")
		return
	}
	r.EmitChange(EventPending, fmt.Sprintf("%s pending while the pool is pinned: %s/%s%s",
		model.Plural(len(pods), "pod"), pods[0].Namespace, pods[0].Name, model.AndMore(len(pods)-1)))
}

// Drain reports what stalls the eviction from some nodes, outside a roll. client is nil if the cluster does not answer.
func (r *Reporter) Drain(ctx context.Context, client *kube.Client, seen machine.Observation, names []string) {
	status, tracker := &r.Status, &r.roll
	if names == nil && tracker.draining == nil {
		return
	}
	tracker.stillPolls++
	if !slices.Equal(names, tracker.draining) {
		tracker.draining, tracker.movedAt, tracker.stillPolls = names, seen.At, 0
	}
	toldStall := status.Stall
	status.Blockers, status.Stall, status.StalledSince = nil, "", time.Time{}
	if client == nil || names == nil || tracker.stillPolls < stallPolls {
		return
	}
	nodes := slices.DeleteFunc(slices.Clone(seen.Nodes), func(node model.Node) bool { return !slices.Contains(names, node.Name) })
	for i := range nodes {
		nodes[i].Manager = "" // we evict, so Karpenter's own rules do not apply
	}
	status.Blockers, _ = client.StalledBy(ctx, nodes) // a diagnosis that cannot be made is left out
	var stalls []model.Stall
	for _, blocker := range status.Blockers {
		stall := blocker.Stall()
		if advice := blocker.Advice(); advice != "" {
			stall.Cause += ": " + advice
		}
		stalls = append(stalls, stall)
	}
	r.reportStall(stalls, toldStall, seen.At)
}
