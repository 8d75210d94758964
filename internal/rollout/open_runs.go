package rollout

import (
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
)

// Neither versions nor the stored state show that a pool is still frozen. Only its record does.

// openRuns lists the unfinished runs that this rollout began on the members of a stage, but for those that were skipped.
func (v *View) openRuns(listed fleetIndex, stage int) (open []*model.RunSummary) {
	add := func(ref string, run *model.RunSummary) {
		// A NodePool may rightly stay paused, as when it is excluded. That freeze has no target.
		isUpgrade := run != nil && !run.Target.IsZero()
		if isUpgrade && run.Rollout == Label(v.File) && !v.State.IsSkipped(ref) {
			open = append(open, run)
		}
	}
	for _, member := range v.State.Stages[stage].Clusters {
		cluster := listed.cluster(member)
		if cluster != nil && member.ControlPlane {
			add(member.Ref, cluster.Run)
		}
		rows := listed.nodePoolsOf(v.File.Stages[stage], member)
		for _, pool := range member.Pools {
			row := listed.row(member.SubjectOf(pool))
			if row != nil {
				rows = append(rows, row)
			}
		}
		for _, row := range rows {
			add(row.Ref, row.Run)
		}
	}
	return open
}

// hasPassed leaves out runs that someone drives, since a dashboard's snapshot may be older than the stage's end.
func (r statusReader) hasPassed(stage int) bool {
	isQuiet := func(run *model.RunSummary) bool { return run.Quiet }
	return r.State.HasPassed(r.File.Stages[stage].Name) && !slices.ContainsFunc(r.openRuns(r.listed, stage), isQuiet)
}

// mayHideOpenRun is true where a colleague may have begun this rollout out of our sight. Versions alone do not show a freeze.
func (r statusReader) mayHideOpenRun(cluster state.Cluster) bool {
	listed := r.listed.cluster(cluster)
	if r.HasStarted() || listed == nil {
		return false
	}
	return listed.WrongCluster || (!listed.RecordsRead && !r.File.Accepts(model.CheckClusterUnreachable))
}

func doubtDone(members []MemberStatus) {
	for i, member := range members {
		if member.State == Done {
			members[i].State = Unknown
			members[i].Reason = "it is on the target, but its cluster's records cannot be read, so a run may still be open"
		}
	}
}

// refuseOnlyUnknown stops a rollout that has nothing to upgrade, and yet cannot be called finished.
func (v *View) refuseOnlyUnknown() error {
	if v.HasStarted() {
		return nil
	}
	var unknown []MemberStatus
	for _, stage := range v.Status(time.Now()).Stages {
		for _, member := range stage.Members {
			switch member.State {
			case Done, Skipped:
			case Unknown:
				unknown = append(unknown, member)
			default:
				return nil
			}
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return transport.Errorf(transport.Unavailable,
		"%s: %s; restore access, which `"+model.Program+" doctor` checks, or accept %s in the file",
		unknown[0].Ref, unknown[0].Reason, model.CheckClusterUnreachable)
}
