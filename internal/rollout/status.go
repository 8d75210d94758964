package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
)

// Standing is how far a rollout, a stage or a member has come.
type Standing string

// The standings.
const (
	Done    Standing = "done"
	Running Standing = "running"
	Waiting Standing = "waiting"
	Failed  Standing = "failed"
	Skipped Standing = "skipped"
	// Unknown means that a member's source did not answer, or that its cluster's records cannot be read.
	Unknown Standing = "unknown"
)

// Status is a rollout as the fleet and the stored state show it.
type Status struct {
	Name   string       `json:"name"`
	Target model.Target `json:"target"`
	State  Standing     `json:"state"`
	// Started is zero before the first write.
	Started  time.Time     `json:"started,omitzero"`
	Operator string        `json:"operator,omitempty"`
	Pause    *Pause        `json:"paused,omitempty"`
	Stages   []StageStatus `json:"stages"`
	Warnings []string      `json:"warnings,omitempty"`
}

// StageStatus is one stage of a Status.
type StageStatus struct {
	Name   string   `json:"name"`
	State  Standing `json:"state"`
	Reason string   `json:"reason,omitempty"`
	// Until is the end of the soak, or when the window opens, if the stage waits for that.
	Until time.Time `json:"until,omitzero"`
	// NeedsApproval means that the stage's turn has come, and nobody has approved it.
	NeedsApproval bool           `json:"needsApproval,omitempty"`
	ApprovedBy    string         `json:"approvedBy,omitempty"`
	Members       []MemberStatus `json:"members"`
}

// MemberStatus is one pool or control plane.
type MemberStatus struct {
	Ref          string        `json:"ref"`
	ControlPlane bool          `json:"cluster,omitempty"`
	Version      model.Version `json:"version,omitempty"`
	State        Standing      `json:"state"`
	Reason       string        `json:"reason,omitempty"`
}

// Count returns how many members have a standing.
func (s StageStatus) Count(standing Standing) (n int) {
	for _, member := range s.Members {
		if member.State == standing {
			n++
		}
	}
	return n
}

func (s StageStatus) membersAreDone() bool { return s.Count(Done)+s.Count(Skipped) == len(s.Members) }

func (s Status) shows(ref string) bool {
	return slices.ContainsFunc(s.Stages, func(stage StageStatus) bool { return stage.standingOf(ref) != "" })
}

// standingOf is "" for a ref that is no member.
func (s StageStatus) standingOf(ref string) Standing {
	for _, member := range s.Members {
		if member.Ref == ref {
			return member.State
		}
	}
	return ""
}

// IsFinished reports whether a run would have nothing to do.
func (v *View) IsFinished() bool { return v.Status(time.Now()).State == Done }

// Status does no I/O.
func (v *View) Status(now time.Time) Status {
	status := Status{
		Name: v.File.Name, Target: v.File.Target(), State: Done, Started: v.State.Started, Operator: v.State.Operator, Warnings: v.Warnings,
	}
	status.Pause = v.Pause()
	reader := statusReader{View: v, listed: indexFleet(v.Snapshot), failures: v.failures(v.State), raised: v.raisedMaximums()}
	for _, found := range v.obstacles(reader.listed) {
		reader.failures = append(reader.failures, found.asFailure())
	}
	for i, stage := range v.State.Stages {
		of := StageStatus{Name: stage.Name, Members: reader.members(v.File.Stages[i], stage.Clusters)}
		status.Stages = append(status.Stages, reader.withNewcomers(of))
	}
	nothingToDo := !v.HasStarted() && !slices.ContainsFunc(status.Stages, func(s StageStatus) bool { return !s.membersAreDone() })
	unfinished := ""
	for i, stage := range v.File.Stages {
		of := &status.Stages[i]
		reader.judgeStage(of, i, unfinished, now)
		if nothingToDo {
			*of = StageStatus{Name: of.Name, State: Done, Members: of.Members}
		}
		if of.State != Done && unfinished == "" {
			unfinished, status.State = stage.Name, of.State
		}
	}
	switch {
	case len(reader.failures) > 0, status.State == Done && len(reader.raised) > 0:
		status.State = Failed
	case status.State == Done && v.Unread() != nil:
		status.State = Unknown
	}
	return status
}

type statusReader struct {
	*View
	listed fleetIndex
	// failures include the obstacles.
	failures, raised []state.Event
}

func (r statusReader) withNewcomers(stage StageStatus) StageStatus {
	for _, failure := range r.failures {
		if failure.Stage != stage.Name || failure.ID != "" {
			continue
		}
		stage.Members = slices.DeleteFunc(stage.Members, func(m MemberStatus) bool { return m.Ref == failure.Ref && m.State == Skipped })
		if stage.standingOf(failure.Ref) == "" {
			stage.Members = append(stage.Members, MemberStatus{Ref: failure.Ref, State: Failed, Reason: failure.Message})
		}
	}
	return stage
}

func (r statusReader) judgeStage(of *StageStatus, index int, unfinished string, now time.Time) {
	stage := r.File.Stages[index]
	approval, isApproved := r.State.Find(state.Approved, stage.Name, "")
	soakStart, isSoaking := r.State.SoakStart(stage.Name)
	deadline := soakStart.Add(stage.SoakTime())
	failed := slices.IndexFunc(r.failures, func(failure state.Event) bool { return failure.Stage == stage.Name })
	of.State, of.ApprovedBy = Waiting, approval.Operator
	switch {
	case failed >= 0:
		of.State, of.Reason = Failed, r.failures[failed].Ref+": "+r.failures[failed].Message
	case r.hasPassed(index):
		of.State = Done
	case unfinished != "":
		of.Reason = "it waits for " + unfinished
	case of.Count(Failed) > 0:
		of.State = Failed
	case of.Count(Running) > 0:
		of.State = Running
	case r.Pause() != nil:
		of.Reason = "the rollout is paused"
	case stage.Approval && !isApproved:
		of.NeedsApproval, of.Reason = true, "it needs an approval: `"+RunCommand(r.File, "--approve", stage.Name)+"`"
	case isSoaking && now.Before(deadline):
		of.Until = deadline
		of.Reason = fmt.Sprintf("it soaks until %s, for another %s", when(deadline.Local()), model.Age(deadline.Sub(now)))
	case isSoaking:
		of.Reason = "the soak's time is up, and a run has yet to judge its health"
	case !of.membersAreDone() && !stage.Window.IsOpen(now):
		of.Until = stage.Window.NextOpen(now)
		of.Reason = "its window is closed until " + when(of.Until)
	case of.membersAreDone():
		of.Reason = "its members need no more upgrades"
	case of.Count(Done) > 0:
		of.Reason = "it is partly done"
	case r.State.Has(state.Baseline, stage.Name) || r.State.Has(state.Pinned, stage.Name):
		of.Reason = "it has begun"
	default:
		of.Reason = "it is next"
	}
}

func (r statusReader) members(stage spec.Stage, clusters []state.Cluster) (members []MemberStatus) {
	passed := r.State.HasPassed(stage.Name)
	for _, cluster := range clusters {
		first := len(members)
		if cluster.ControlPlane {
			members = append(members, r.controlPlane(cluster))
		}
		for _, pool := range cluster.Pools {
			members = append(members, r.pool(cluster, pool, passed))
		}
		for _, row := range r.listed.allNodePoolsOf(cluster) {
			isSpared := sparesNodePool(stage, row.Pool)
			switch {
			case (isSpared || r.State.IsSkipped(row.Ref)) && row.DriftIsPaused():
				members = append(members, MemberStatus{Ref: row.Ref, Version: row.Version, State: Skipped, Reason: staysPaused(row.Pool)})
			case !isSpared:
				members = append(members, r.nodePool(row, passed))
			}
		}
		if r.mayHideOpenRun(cluster) {
			doubtDone(members[first:])
		}
	}
	return members
}

func (r statusReader) controlPlane(cluster state.Cluster) MemberStatus {
	member, listed := MemberStatus{Ref: cluster.Ref, ControlPlane: true}, r.listed.cluster(cluster)
	if listed == nil {
		return r.judgeMissing(member, cluster)
	}
	member.Version = listed.Version
	done := listed.Version.AtLeast(r.File.To) && listed.State != model.StateFailed
	return r.judge(member, listed.Run, listed.State, done)
}

func (r statusReader) pool(cluster state.Cluster, pool state.Pool, passed bool) MemberStatus {
	subject := cluster.SubjectOf(pool)
	member, row := MemberStatus{Ref: subject.Ref}, r.listed.row(subject)
	if row == nil || row.Stale {
		return r.judgeMissing(member, cluster)
	}
	member.Version = row.Version
	if r.File.To == "" {
		// A pool that shows no newer image may only lack the cloud's catalog, which a run finds out.
		isLatest := row.NewerImage == "" && r.HasStarted()
		return r.judge(member, row.Run, row.State, passed || isLatest || hasNewImage(r.State, row.Pool, pool))
	}
	_, lagging := r.listed.behind(subject, r.File.To)
	return r.judge(member, row.Run, row.State, row.Version.AtLeast(r.File.To) && !lagging && row.State != model.StateFailed)
}

func (r statusReader) nodePool(row *model.Row, passed bool) MemberStatus {
	isPaused := row.DriftIsPaused()
	done := !row.Version.Behind(r.File.To.Minor()) && !isPaused
	// Its state says nothing here, since it also drifts for reasons other than a version.
	member := r.judge(MemberStatus{Ref: row.Ref, Version: row.Version}, row.Run, model.StateReady, done)
	switch {
	case member.State == Skipped && row.Run != nil && !row.Run.Target.IsZero():
		member.Reason = fmt.Sprintf("Karpenter goes on replacing its nodes; `%s` pauses that", record.SubjectOf(row.Pool).Command("abort"))
	case member.State != Waiting || member.Reason != "":
	case passed && isPaused:
		member.State, member.Reason = Skipped, staysPaused(row.Pool)
	case passed:
		member.State, member.Reason = Skipped, "the stage has ended without upgrading it"
	case isPaused:
		member.Reason = "its drift is paused until its turn"
	}
	return member
}

func (r statusReader) judgeMissing(member MemberStatus, cluster state.Cluster) MemberStatus {
	member.State, member.Reason = Skipped, "it no longer exists"
	for _, source := range r.Snapshot.Sources {
		if source.Name == cluster.Source && !source.OK() && !r.State.IsSkipped(member.Ref) {
			member.State, member.Reason = Unknown, "source "+source.Name+" did not answer"
		}
	}
	return member
}

func (r statusReader) judge(member MemberStatus, run *model.RunSummary, cloudState model.State, done bool) MemberStatus {
	isUpgrade := run != nil && !run.Target.IsZero()
	failed := slices.IndexFunc(r.failures, func(failure state.Event) bool { return failure.Ref == member.Ref && !failure.OfSoak })
	member.State = Waiting
	switch {
	case r.State.IsSkipped(member.Ref) && run != nil:
		member.State, member.Reason = Skipped, "it is still frozen; resume or abort its run"
	case r.State.IsSkipped(member.Ref):
		member.State = Skipped
	case failed >= 0:
		member.State, member.Reason = Failed, r.failures[failed].Message
	case isUpgrade && run.Phase == model.PhaseFailed:
		member.State, member.Reason = Failed, cmp.Or(run.Failure, "its upgrade failed")
	case isUpgrade && run.Unattended():
		member.Reason = "its upgrade was interrupted, and the next run resumes it"
	case isUpgrade:
		member.State, member.Reason = Running, "to "+run.Target.String()+", by "+run.Operator
	case cloudState == model.StateUpgrading:
		member.Reason = "the cloud is upgrading it"
	case done:
		member.State = Done
	case run != nil && run.IsManualFreeze:
		member.Reason = describeFreeze(run)
	}
	if i := slices.IndexFunc(r.raised, func(event state.Event) bool { return event.Ref == member.Ref }); i >= 0 {
		member.Reason = cmp.Or(member.Reason, r.raised[i].Message)
	}
	return member
}

func describeFreeze(run *model.RunSummary) string {
	text := "it is frozen by " + run.BegunBy
	if run.Reason != "" {
		text += " (reason: " + run.Reason + ")"
	}
	return text + ", so the rollout stops here until it is thawed or skipped"
}
