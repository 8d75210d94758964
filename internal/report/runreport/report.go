// Package runreport is the change record of a pool, a cluster or a rollout, as text, Markdown or JSON. It does no I/O.
package runreport

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/state"
)

const schema = 1

// Report is the output of `report -o json`.
type Report struct {
	Schema int `json:"schema"`
	// Of is pool, cluster or rollout, and Name its ref or its name.
	Of      string   `json:"of"`
	Name    string   `json:"name"`
	Rollout *Rollout `json:"rollout,omitempty"`
	// Runs are oldest first. Earlier are those that the record keeps beside them, which text only lists.
	Runs    []Run `json:"runs"`
	Earlier []Run `json:"earlier,omitempty"`
	// Problems say what could not be read, so that runs may be missing.
	Problems []string `json:"problems,omitempty"`
}

// Rollout is a rollout's status, with what people decided on the way.
type Rollout struct {
	rollout.Status
	Reason    string     `json:"reason,omitempty"`
	Decisions []Decision `json:"decisions"`
}

// Decision is an approval, a failure, a retry, a skip or the end of a stage.
type Decision struct {
	At       time.Time  `json:"at"`
	Operator string     `json:"operator"`
	Kind     state.Kind `json:"kind"`
	Stage    string     `json:"stage,omitempty"`
	Ref      string     `json:"ref,omitempty"`
	Message  string     `json:"message,omitempty"`
}

// Run is one upgrade, freeze or scale.
type Run struct {
	ID     string       `json:"id"`
	Ref    string       `json:"ref"`
	Kind   record.Kind  `json:"kind"`
	Target model.Target `json:"target,omitzero"`
	// Outcome is also frozen, failed or unfinished while the run is open.
	Outcome string    `json:"outcome"`
	Failure string    `json:"failure,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// RollbackUntil is when the cloud stops allowing a return from an upgrade, if it does.
	RollbackUntil time.Time `json:"rollbackUntil,omitzero"`
	// Reason is the first that was given.
	Reason    string          `json:"reason"`
	Operators []string        `json:"operators"`
	Commands  []Command       `json:"commands"`
	Accepted  []model.CheckID `json:"accepted"`

	Before        model.Sizes `json:"before"`
	Hold          model.Count `json:"hold"`
	LowestDesired model.Count `json:"lowestDesired"`
	LowestLive    model.Count `json:"lowestLive"`
	After         model.Sizes `json:"after"`
	// Behind says how many nodes were left on an older version.
	Behind string `json:"behind,omitempty"`

	Writes           []record.LoggedWrite `json:"writes"`
	WritesOmitted    int                  `json:"writesOmitted,omitempty"`
	Terraform        []string             `json:"terraform"`
	TerraformChecked bool                 `json:"terraformChecked"`
	Notes            []string             `json:"notes,omitempty"`
	// Resumed means that nobody watched part of the run, and Incomplete that an older release drove a part.
	Resumed    bool `json:"resumed,omitempty"`
	Incomplete bool `json:"incomplete,omitempty"`
}

// Command is one operator's part in a run. Of an older release's, only the operator is known.
type Command struct {
	Operator string    `json:"operator"`
	At       time.Time `json:"at,omitzero"`
	Action   string    `json:"action,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Rollout  string    `json:"rollout,omitempty"`
}

// Subject is a pool or a control plane, with its runs oldest first.
type Subject struct {
	Ref  string
	Runs []record.Run
	// History holds this machine's writes, by run.
	History map[string][]record.Entry
	// Err is why one of the stores could not be read.
	Err error
}

func newReport(of, name string, subjects ...Subject) *Report {
	report := &Report{Schema: schema, Of: of, Name: name, Runs: []Run{}}
	for _, subject := range subjects {
		if subject.Err != nil {
			const text = "the record of %s cannot be read in full, so runs may be missing or outdated: %v"
			report.Problems = append(report.Problems, fmt.Sprintf(text, subject.Ref, subject.Err))
		}
	}
	return report
}

// OfPool has so many of a pool's last runs, and what its migrations did to the pools that they filled.
func OfPool(pool Subject, filled []Subject, last int) *Report {
	report := newReport("pool", pool.Ref, append([]Subject{pool}, filled...)...)
	report.addLast(pool, last)
	for _, other := range filled {
		for _, run := range other.Runs {
			if slices.ContainsFunc(report.Runs, func(parent Run) bool { return parent.ID == run.Parent }) {
				report.Runs = append(report.Runs, other.runOf(run))
			}
		}
	}
	slices.SortStableFunc(report.Runs, byStart)
	return report
}

// OfCluster has so many of a control plane's last runs, and its pools' runs since then. If the
// control plane has none, it has so many of each pool's.
func OfCluster(controlPlane Subject, pools []Subject, last int) *Report {
	report := newReport("cluster", controlPlane.Ref, append([]Subject{controlPlane}, pools...)...)
	report.addLast(controlPlane, last)
	own := slices.Clone(report.Runs)
	for _, pool := range pools {
		if len(own) == 0 {
			report.addLast(pool, last)
			continue
		}
		for _, run := range pool.Runs {
			isPart := slices.ContainsFunc(own, func(parent Run) bool { return parent.ID == run.Parent })
			if isPart || run.Outcome == "" || run.Started.After(own[0].Started) {
				report.Runs = append(report.Runs, pool.runOf(run))
			}
		}
	}
	slices.SortStableFunc(report.Runs, byStart)
	slices.SortStableFunc(report.Earlier, byStart)
	return report
}

var decisionKinds = []state.Kind{
	state.Approved, state.Failed, state.Retried, state.Skipped, state.Unskipped, state.Joined, state.Reopened, state.Passed,
	state.Paused, state.Resumed,
}

// OfRollout has every run that a rollout has started or continued.
func OfRollout(view *rollout.View, members []Subject) *Report {
	report := newReport("rollout", view.File.Name, members...)
	report.Rollout = &Rollout{Status: view.Status(time.Now()), Reason: view.State.Reason, Decisions: []Decision{}}
	for _, e := range view.State.Events {
		if slices.Contains(decisionKinds, e.Kind) {
			decision := Decision{At: e.At, Operator: e.Operator, Kind: e.Kind, Stage: e.Stage, Ref: e.Ref, Message: e.Message}
			report.Rollout.Decisions = append(report.Rollout.Decisions, decision)
		}
	}
	isPart := func(session record.Session) bool { return session.Rollout == rollout.Label(view.File) }
	for _, member := range members {
		for _, run := range member.Runs {
			if slices.ContainsFunc(run.Sessions, isPart) {
				report.Runs = append(report.Runs, member.runOf(run))
			}
		}
	}
	slices.SortStableFunc(report.Runs, byStart)
	return report
}

func byStart(a, b Run) int { return a.Started.Compare(b.Started) }

func (r *Report) addLast(subject Subject, last int) {
	for i, run := range subject.Runs {
		if i < len(subject.Runs)-last {
			r.Earlier = append(r.Earlier, subject.runOf(run))
		} else {
			r.Runs = append(r.Runs, subject.runOf(run))
		}
	}
}

func (s Subject) runOf(stored record.Run) Run {
	run := Run{
		ID: stored.ID, Ref: s.Ref, Kind: stored.Kind, Target: stored.Target, Outcome: outcomeOf(stored), Failure: stored.Failure,
		Started: stored.Started, Ended: stored.Ended, Accepted: append([]model.CheckID{}, stored.Accepted...),
		Before: stored.Before, Hold: stored.Hold, LowestDesired: stored.LowestDesired, LowestLive: stored.LowestLive, After: stored.After,
		Writes: append([]record.LoggedWrite{}, stored.Writes...), WritesOmitted: stored.WritesOmitted,
		Terraform: append([]string{}, stored.Terraform...), TerraformChecked: stored.TerraformChecked, Notes: stored.Notes,
		Behind: stored.Behind, RollbackUntil: stored.RollbackUntil,
		// Nobody watches a plain freeze.
		Resumed: stored.Resumed || stored.Kind == record.KindFreeze,
	}
	for _, session := range stored.Sessions {
		run.Commands = append(run.Commands, Command{
			Operator: session.Operator, At: session.At, Action: session.Action, Reason: session.Reason, Rollout: session.Rollout,
		})
		run.Reason, run.Incomplete = cmp.Or(run.Reason, session.Reason), run.Incomplete || session.Unlogged
		run.addOperator(session.Operator)
	}
	// An upgrade that takes over a freeze starts the record's clock again.
	if len(run.Commands) > 0 && !run.Commands[0].At.IsZero() && run.Commands[0].At.Before(run.Started) {
		run.Started = run.Commands[0].At
	}
	run.addHistory(s.History[run.ID])
	return run
}

func (r *Run) addOperator(name string) {
	if !slices.Contains(r.Operators, name) {
		r.Operators = append(r.Operators, name)
	}
}

// addHistory fills in the writes that this machine made and the record lacks.
func (r *Run) addHistory(entries []record.Entry) {
	for _, entry := range entries {
		r.addOperator(entry.Operator)
		i := slices.IndexFunc(r.Writes, func(write record.LoggedWrite) bool { return write.ID == entry.ID })
		if i < 0 {
			r.Writes, r.WritesOmitted = append(r.Writes, entry.Logged()), max(r.WritesOmitted-1, 0)
		} else if r.Writes[i].Answer == record.AnswerUnknown {
			r.Writes[i] = entry.Logged()
		}
	}
	slices.SortStableFunc(r.Writes, func(a, b record.LoggedWrite) int { return a.At.Compare(b.At) })
}

func outcomeOf(run record.Run) string {
	switch {
	case run.Outcome != "":
		return string(run.Outcome)
	case run.Phase == model.PhaseFrozen, run.Phase == model.PhaseFailed:
		return string(run.Phase)
	}
	return "unfinished"
}
