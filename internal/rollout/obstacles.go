package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/state"
)

// obstacle is something in the fleet that only a person can answer, with --retry or --skip. Unlike a failure it is not
// stored, so it is gone once the fleet no longer shows it.
type obstacle struct {
	stage, ref, message string
	// retry holds the events with which --retry answers it.
	retry []state.Event
}

func (o obstacle) asFailure() state.Event {
	return state.Event{Kind: state.Failed, Stage: o.stage, Ref: o.ref, Message: o.message}
}

// obstacles lists the aborts, and what the file selects that no stage would bring to the target.
func (v *View) obstacles(listed fleetIndex) (found []obstacle) {
	isMember := map[model.PoolID]bool{}
	for _, stage := range v.State.Stages {
		for _, subject := range subjectsOf(stage) {
			isMember[idOf(subject)] = true
		}
	}
	for i, stage := range v.State.Stages {
		found = append(found, v.memberObstacles(listed, i)...)
		if i >= len(v.Selected) || (v.File.Image != "" && v.State.IsFinished()) {
			continue
		}
		for _, cluster := range v.Selected[i].Clusters {
			found = append(found, v.newcomers(listed, stage.Name, cluster, isMember)...)
		}
	}
	return slices.DeleteFunc(found, func(o obstacle) bool { return v.State.IsSkipped(o.ref) })
}

func idOf(subject model.Pool) model.PoolID {
	return model.PoolID(subject.Source + " " + cmp.Or(string(subject.ID), string(subject.Cluster.ID)))
}

func (v *View) memberObstacles(listed fleetIndex, index int) (found []obstacle) {
	stage := v.State.Stages[index]
	hasPassed := v.State.HasPassed(stage.Name) && len(v.openRuns(listed, index)) == 0
	subjects := subjectsOf(stage)
	fixedMembers := len(subjects) // a NodePool follows its control plane by itself
	for _, cluster := range stage.Clusters {
		for _, row := range listed.nodePoolsOf(v.File.Stages[index], cluster) {
			subjects = append(subjects, row.Pool)
		}
	}
	for i, subject := range subjects {
		abort, isAborted := v.abortObstacle(v.State, stage.Name, subject.Ref, listed.abortOf(subject))
		version, isBehind := listed.behind(subject, v.File.To)
		isBehind = isBehind && hasPassed && i < fixedMembers
		if isAborted && (!hasPassed || isBehind) {
			found = append(found, abort)
		}
		if isBehind {
			found = append(found, obstacle{
				stage: stage.Name, ref: subject.Ref, message: fmt.Sprintf("it is on %s, although its stage has passed", version),
				retry: []state.Event{{Kind: state.Reopened, Stage: stage.Name}},
			})
		}
	}
	return found
}

// abortObstacle takes any abort since the rollout began for a no, whoever had begun that upgrade. abort may be nil.
func (v *View) abortObstacle(current *state.State, stage, ref string, abort *model.Abort) (obstacle, bool) {
	if abort == nil || current.IsCleared(abort.Run) {
		return obstacle{}, false
	}
	message := "its upgrade was aborted"
	if abort.IsRollback {
		message = "its rollback was asked for"
	}
	if abort.Operator != "" {
		message += " by " + abort.Operator
	}
	if abort.Reason != "" {
		message += " (reason: " + abort.Reason + ")"
	}
	retry := state.Event{Kind: state.Retried, Stage: stage, Ref: ref, Clears: []string{abort.Run}}
	counts := abort.Rollout == Label(v.File) || (!current.Started.IsZero() && abort.Started.After(current.Started))
	return obstacle{stage: stage, ref: ref, message: message, retry: []state.Event{retry}}, counts
}

// newcomers are behind and selected, but were not when the rollout began. No plan has named them, so none joins unasked.
func (v *View) newcomers(listed fleetIndex, stage string, selected state.Cluster, isMember map[model.PoolID]bool) (found []obstacle) {
	joining := selected
	joining.ControlPlane = selected.ControlPlane && !isMember[idOf(selected.Subject())]
	joining.Pools = slices.DeleteFunc(slices.Clone(selected.Pools), func(pool state.Pool) bool {
		return isMember[idOf(selected.SubjectOf(pool))]
	})
	retry := []state.Event{{Kind: state.Joined, Stage: stage, Ref: joining.Ref, Member: &joining}, {Kind: state.Reopened, Stage: stage}}
	for _, subject := range subjectsOf(state.Stage{Clusters: []state.Cluster{joining}}) {
		isMember[idOf(subject)] = true // so that no later stage takes it too
		version, isBehind := listed.behind(subject, v.File.To)
		message := fmt.Sprintf("it is on %s, and was made or selected after the rollout began", version)
		if v.File.Image != "" {
			row := listed.row(subject)
			isBehind = row != nil && row.NewerImage != ""
			message = "it has an older image, and was made or selected after the rollout began"
		}
		if isBehind {
			found = append(found, obstacle{stage: stage, ref: subject.Ref, message: message, retry: retry})
		}
	}
	if len(joining.Pools) == 0 {
		joining.Pools = selected.Pools // its control plane is checked by them
	}
	return found
}

// raisedMaximums lists the pools that still have a higher maximum than before their upgrade.
func (v *View) raisedMaximums() []state.Event {
	raised := v.State.All(state.MaximumRaised)
	return slices.DeleteFunc(raised, func(event state.Event) bool {
		isStillRaised := func(row *model.Row) bool { return row.Ref == event.Ref && row.Max == model.Known(event.Maximum) }
		return v.State.IsSkipped(event.Ref) || !slices.ContainsFunc(v.Snapshot.Rows, isStillRaised)
	})
}

// failures are those of a state that nobody has answered. Each says how its pool was left, unless that has changed since.
func (v *View) failures(current *state.State) []state.Event {
	failures := current.Failures()
	for i, failure := range failures {
		hasEnded := func(row *model.Row) bool { return row.Ref == failure.Ref && row.Run == nil && row.Abort != nil }
		switch {
		case failure.Left == "":
		case failure.At.Before(v.polledAt) && slices.ContainsFunc(v.Snapshot.Rows, hasEnded):
			failures[i].Message += ". Its upgrade has since been aborted, so it is no longer frozen"
		default:
			failures[i].Message += ". " + failure.Left
		}
	}
	return failures
}
