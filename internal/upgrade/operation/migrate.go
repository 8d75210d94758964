package operation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// workloadsTimeout is how long evicted workloads may take to be available again.
const workloadsTimeout = 10 * time.Minute

// Migrate is the part of a migration that the old pool sees. It enters model.PhasePools twice: for
// the new pool to be grown, and for that to be released.
type Migrate struct {
	hold hold
	// Shrink is set only by --finish. No record can ask for it.
	Shrink Operation
	// HoldsNewPool makes a rollback enter model.PhasePools once the old pool takes pods, and before its record is closed.
	HoldsNewPool bool
}

// Step implements Operation.
func (o Migrate) Step(s *machine.Step) machine.Action {
	r := s.Record
	if r.Phase == model.PhaseShrink {
		return o.finish(s)
	}
	if r.Phase == model.PhaseRestore {
		if action, isUnfinished := returnNodes(s, everyNode); isUnfinished {
			return action
		}
	}
	if action, isUnfinished := limitNodePool(s); isUnfinished {
		return action
	}
	if r.Phase == model.PhaseRestore && o.HoldsNewPool {
		return s.Enter(model.PhasePools)
	}
	return o.hold.step(s, model.PhasePools, func() machine.Action { return moveWorkloads(s) })
}

// limitNodePool keeps Karpenter from adding nodes to the old pool, whose cordons would not stop it.
func limitNodePool(s *machine.Step) (action machine.Action, isUnfinished bool) {
	r := s.Record
	if r.Type != model.SubjectNodePool || s.Pool.Desired.IsKnown() {
		return machine.Action{}, false
	}
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action, true
	}
	why, limit := "keep Karpenter from adding nodes to it", model.Known(0)
	if r.Aborting || r.Phase == model.PhaseRestore {
		why, limit = "restore its node limit", r.Migration.NodeLimit
	}
	if s.Pool.Max == limit {
		return machine.Action{}, false
	}
	return s.Write(why, model.Write{Kind: model.WriteNodeLimit, NodeLimit: limit, NoNodeLimit: !limit.IsKnown()}), true
}

func moveWorkloads(s *machine.Step) machine.Action {
	r := s.Record
	switch {
	case r.Aborting:
		return s.Enter(model.PhaseRestore)
	case s.Nodes == nil:
		return machine.WaitForCluster("to drain its nodes")
	case r.Phase == model.PhaseSettle:
		return awaitWorkloads(s)
	}
	for _, node := range s.Nodes {
		isIt := func(entry record.Node) bool { return entry.Name == node.Name && entry.ProviderID == node.ProviderID }
		if !slices.ContainsFunc(r.Nodes, isIt) {
			forgetNodes(r, func(entry record.Node) bool { return entry.Name == node.Name })
			r.Nodes = append(r.Nodes, record.NodeOf(node, record.GoalDrain))
			return machine.Action{Pace: machine.AtOnce}
		}
	}
	if action, isUnfinished := cordonAll(s); isUnfinished {
		return action
	}
	action, hadWork := drainNext(s, r.Migration.Batch)
	switch {
	case !hadWork:
		return s.Enter(model.PhasePools)
	case action.Waiting == "":
		return s.Enter(model.PhaseSettle)
	}
	return action
}

// awaitWorkloads needs a few good polls in a row, since a controller's status trails an eviction.
func awaitWorkloads(s *machine.Step) machine.Action {
	const stayAvailable = "the workloads to stay available"
	if s.Workloads == nil {
		return s.WaitAtMost(workloadsTimeout, "the workloads to be read", "the cluster's workloads cannot be read")
	}
	if workload, isWorse := WorseOff(s.Record.Migration, s.Workloads); isWorse {
		failure := fmt.Sprintf("%s after %s, so no other node is drained", workload, workloadsTimeout)
		return s.WaitAtMost(workloadsTimeout, "the workloads to be available again", failure).Because(workload.String())
	}
	if !s.TimedOut(stayAvailable, 0) {
		return machine.Action{Waiting: stayAvailable, Pace: machine.Soon}
	}
	return s.Enter(model.PhaseDrain)
}

// WorseOff returns a workload with more replicas unavailable than before a migration. A DaemonSet's follow the nodes.
func WorseOff(migration *record.Migration, workloads []model.UnavailableWorkload) (model.UnavailableWorkload, bool) {
	for _, workload := range workloads {
		if workload.Kind != "DaemonSet" && workload.Wanted-workload.Available > migration.Unavailable[workload.Key()] {
			return workload, true
		}
	}
	return model.UnavailableWorkload{}, false
}

// HasMoved reports whether a migration has emptied the old pool. It is for model.PhasePools, which comes before that too.
func HasMoved(r *record.Record) bool {
	return len(r.Nodes) > 0 && !slices.ContainsFunc(r.Nodes, func(node record.Node) bool { return !node.Drained })
}

// finish shrinks only a pool that is still cordoned and empty.
func (o Migrate) finish(s *machine.Step) machine.Action {
	switch {
	case o.Shrink == nil:
		return s.Fail("it was being shrunk; `%s` goes on with that", s.Record.FinishCommand())
	case s.Record.PendingWrite != nil:
	case s.Nodes == nil:
		return machine.WaitForCluster("to see that its nodes are empty")
	case slices.ContainsFunc(s.Nodes, func(node model.Node) bool { return !node.Cordoned }):
		return s.Fail("one of its nodes is not cordoned, and may have pods")
	}
	return o.Shrink.Step(s)
}

// ReleaseBudgets is the Shrink of a NodePool: its limit stays at zero, and Karpenter removes the empty nodes.
type ReleaseBudgets struct{ NodePool }

// Step implements Operation.
func (ReleaseBudgets) Step(s *machine.Step) machine.Action {
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action
	}
	switch {
	case s.Desired > 0:
		return s.Write("set its replicas to 0", model.Write{Kind: model.WriteNodeLimit, Desired: model.Known(0), AllowShrink: true})
	case s.Pool.HasOurBudgets():
		return s.Write(budgetsWrite(model.PhaseRestore, false))
	}
	return s.Close()
}

// SmallestScale returns the request that takes a cloud's pool as near to no nodes as its cloud allows.
func SmallestScale(cloud machine.Cloud, pool model.Pool) (request ScaleRequest, err error) {
	can, zones := cloud.Capabilities(pool), 1
	if pool.PerZoneBounds {
		zones = pool.ZoneCount()
	}
	sizes := []int{0, 1}
	if pool.KeepsOneNode != "" {
		sizes = sizes[1:]
	}
	for _, size := range sizes {
		request = ScaleRequest{AllowShrink: true}
		if can.SetDesired {
			request.Desired = model.Known(size)
		}
		if _, hasBounds := pool.Min.Get(); hasBounds {
			request.Min, request.Max = model.Known(size*zones), model.Known(zones)
		}
		var write model.Write
		write, err = ScaleWrite(pool, can, request)
		if err == nil {
			_, err = cloud.Describe(pool, write)
		}
		if err == nil {
			return request, nil
		}
	}
	return request, err
}

// Explain implements Operation.
func (o Migrate) Explain(r *record.Record) Explanation {
	drained := len(slices.DeleteFunc(slices.Clone(r.Nodes), func(node record.Node) bool { return !node.Drained }))
	working := map[model.Phase]string{
		model.PhaseDrain:  fmt.Sprintf("draining; %d of %d nodes are empty", drained, len(r.Nodes)),
		model.PhaseSettle: "waiting for the workloads", model.PhaseShrink: "shrinking it",
	}
	explained := o.hold.explain(r, r.Purpose(), working[r.Phase])
	explained.IfStopped += fmt.Sprintf("; its nodes may be left cordoned, and %s frozen", r.Migration.Into.Name)
	explained.NextSteps = fmt.Sprintf("`%s` carries on, and `%s` opens it again", r.Command("resume"), r.Command("rollback"))
	if phase := cmp.Or(r.FailedIn, r.Phase); phase == model.PhaseFrozen || phase == model.PhaseShrink {
		explained.NextSteps = r.EndWith()
	}
	if r.Outcome == record.Migrated {
		explained.Saved = nil
	}
	return explained
}

// Conclude implements Operation.
func (o Migrate) Conclude(r *record.Record, seen machine.Observation) Conclusion {
	into := r.Migration.Into.Name
	switch {
	case r.Open():
		summary := fmt.Sprintf("%s is empty, cordoned and %s, as the way back from %s", r.Ref, o.hold.describe(r), into)
		return Conclusion{Outcome: record.Migrated, Summary: summary, Next: []string{r.Command("rollback"), r.FinishCommand()}}
	case r.Aborting:
		conclusion := o.hold.conclude(r, seen.Pool, r.Ref+" takes pods again, and is no longer frozen")
		conclusion.Outcome = record.RolledBack
		conclusion.Notes = append(stillCordoned(r, seen), "the pods that have moved stay on "+into+" until they are evicted")
		return conclusion
	}
	notes := []string{"poolguard deletes no pool: remove it from Terraform, or with the cloud's own tools"}
	if seen.Pool.Desired != model.Known(0) {
		notes = append(notes, "any node that is left stays cordoned")
	}
	return Conclusion{Summary: fmt.Sprintf("%s is left with %s", r.Ref, seen.Pool.Sizes()), Notes: notes}
}
