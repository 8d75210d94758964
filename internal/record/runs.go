package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

const (
	// RunsKept is how many runs a record tells of, its own included.
	RunsKept = 10
	// maxPastBytes bounds the earlier ones, and minWriteBytes is what each may keep of its writes.
	maxPastBytes  = 40 << 10
	minWriteBytes = 2 << 10
)

// Run is what is kept of a run for its report.
type Run struct {
	ID      string    `json:"id"`
	Kind    Kind      `json:"kind"`
	Parent  string    `json:"parent,omitempty"`
	Started time.Time `json:"started"`
	// Seq tells which of two copies is the later one.
	Seq     int         `json:"seq,omitempty"`
	Phase   model.Phase `json:"phase"`
	Outcome Outcome     `json:"outcome,omitempty"`
	Failure string      `json:"failure,omitempty"`

	Target        model.Target    `json:"target,omitzero"`
	RollbackUntil time.Time       `json:"rollbackUntil,omitzero"`
	Accepted      []model.CheckID `json:"accepted,omitempty"`
	Hold          model.Count     `json:"hold,omitzero"`
	LowestDesired model.Count     `json:"lowestDesired,omitzero"`
	LowestLive    model.Count     `json:"lowestLive,omitzero"`
	Resumed       bool            `json:"resumed,omitempty"`
	Notes         []string        `json:"notes,omitempty"`
	// Into is the new pool of a migration.
	Into Member `json:"into,omitzero"`
	Log
}

// AsRun returns the record's own run.
func (r *Record) AsRun() Run {
	run := Run{
		ID: r.Run, Kind: r.Kind, Parent: r.Parent, Started: r.Started, Seq: r.Seq, Phase: r.Phase, Outcome: r.Outcome,
		Failure: clip(r.Failure, 2*maxLine), Target: r.Target, Accepted: r.Accepted, Notes: clipLines(r.Notes),
		LowestDesired: r.LowestDesired, LowestLive: r.LowestLive, Resumed: r.Resumed, Log: r.Log.Bounded(),
		RollbackUntil: r.RollbackUntil,
	}
	if r.Migration != nil {
		run.Into = r.Migration.Into
	}
	if r.Sized {
		run.Hold = model.Known(r.Hold)
	}
	if run.Before == (model.Sizes{}) {
		run.Before.Target = r.From
		if r.Saved.Set {
			run.Before.Min, run.Before.Max = model.Known(r.Saved.Min), model.Known(r.Saved.Max)
		}
	}
	return run
}

// RunsOf returns the runs that the copies of one subject's record tell of, oldest first. A copy may be nil.
func RunsOf(copies ...*Record) []Run {
	var runs []Run
	for _, r := range copies {
		if r == nil {
			continue
		}
		for _, run := range r.Past {
			runs = withRun(runs, run)
		}
		if r.Kind.IsStored() {
			runs = withRun(runs, r.AsRun())
		}
	}
	slices.SortStableFunc(runs, func(a, b Run) int { return a.Started.Compare(b.Started) })
	return runs
}

// withRun keeps the better of two copies of a run: one that has its end, and else the later save.
func withRun(runs []Run, run Run) []Run {
	i := slices.IndexFunc(runs, func(known Run) bool { return known.ID == run.ID })
	if i < 0 {
		return append(runs, run)
	}
	if cmp.Or(cmp.Compare(run.finality(), runs[i].finality()), cmp.Compare(run.Seq, runs[i].Seq)) > 0 {
		runs[i] = run
	}
	return runs
}

func (r Run) finality() int {
	switch r.Outcome {
	case "":
		return 0
	case Superseded:
		return 1
	}
	return 2
}

// SetPast keeps the newest of the runs that are not the record's own, within the limits.
func (r *Record) SetPast(runs []Run) {
	past := slices.DeleteFunc(slices.Clone(runs), func(run Run) bool { return run.ID == r.Run })
	room := RunsKept - 1
	if !r.Kind.IsStored() {
		room = RunsKept
	}
	past = past[max(len(past)-room, 0):]
	for i := range past {
		if past[i].Outcome == "" {
			past[i].Phase, past[i].Outcome = model.PhaseClosed, Superseded // a later run began, so someone ended it
		}
		if sizeOf(past) > maxPastBytes {
			past[i].fitWrites(minWriteBytes)
		}
	}
	for sizeOf(past) > maxPastBytes {
		past = past[1:]
	}
	r.Past = past
}

// LastAbort returns the abort or the rollback of the subject's last upgrade, or nil if there was neither. r may be nil.
func (r *Record) LastAbort() *model.Abort {
	for _, run := range slices.Backward(RunsOf(r)) {
		_, wasUpgrade := run.last(upgradeAction)
		if (!wasUpgrade && run.Target.IsZero()) || run.Outcome == Unchanged {
			continue
		}
		if began := run.opening(); run.Target.Rollback {
			return &model.Abort{
				Run: run.ID + "/" + began.Driver, Operator: began.Operator, Reason: began.Reason, Started: run.Started, IsRollback: true,
			}
		}
		// The abort of a NodePool's upgrade leaves a freeze, which a later upgrade takes over.
		last, hasAbort := run.last(abortAction)
		isAborted := hasAbort && slices.Index(run.Sessions, last) > slices.Index(run.Sessions, run.opening())
		if !isAborted && run.Outcome != Aborted {
			return nil
		}
		return &model.Abort{
			Run: run.ID + "/" + last.Driver, Operator: last.Operator, Reason: last.Reason, Started: run.Started,
			Rollout: run.opening().Rollout,
		}
	}
	return nil
}
