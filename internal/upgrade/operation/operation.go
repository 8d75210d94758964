// Package operation has one Operation for each kind of change. All of it is pure: an
// operation decides and explains, and package driver reads, saves and sends.
package operation

import (
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// Operation is one kind of change to one kind of subject.
type Operation interface {
	machine.Stepper
	// Explain words how a run stands.
	Explain(*record.Record) Explanation
	// Conclude words the end of a run that has neither failed nor been interrupted.
	Conclude(*record.Record, machine.Observation) Conclusion
}

// Explanation is a record in words.
type Explanation struct {
	// Phase says what the run is doing.
	Phase string
	// Name is the run in a few words, as in "a freeze", and Figures follow it in a list of runs.
	Name, Figures string
	// IfStopped says how the subject stays if the run stops here, and NextSteps what can be done then.
	IfStopped, NextSteps string
	// Saved are the bounds that the run will restore, if there are any.
	Saved *model.SavedBounds
}

// Conclusion is how a run has left its subject.
type Conclusion struct {
	// Outcome is for a record that stays open. Without one, that is a freeze.
	Outcome record.Outcome
	Summary string
	// Restored means that the subject has its own settings again.
	Restored bool
	Notes    []string
	// Next are the commands that the operator is left to run.
	Next []string
	// Err is set if the run has ended short of what was asked.
	Err error
}

type key struct {
	subject model.SubjectKind
	kind    record.Kind
}

var operations = map[key]Operation{
	{model.SubjectPool, record.KindUpgrade}:         PoolUpgrade{},
	{model.SubjectPool, record.KindFreeze}:          Freeze{},
	{model.SubjectPool, record.KindScale}:           Scale{},
	{model.SubjectPool, record.KindDrain}:           Drain{boundsHold{}},
	{model.SubjectPool, record.KindReplace}:         Drain{boundsHold{}},
	{model.SubjectPool, record.KindMigrate}:         Migrate{hold: boundsHold{}},
	{model.SubjectPool, record.KindCordon}:          Cordon{},
	{model.SubjectNodeGroup, record.KindCordon}:     Cordon{},
	{model.SubjectNodePool, record.KindCordon}:      Cordon{},
	{model.SubjectNodePool, record.KindDrain}:       Drain{budgetsHold{}},
	{model.SubjectNodePool, record.KindReplace}:     Drain{budgetsHold{}},
	{model.SubjectNodePool, record.KindMigrate}:     Migrate{hold: budgetsHold{}},
	{model.SubjectNodePool, record.KindUpgrade}:     NodePool{},
	{model.SubjectNodePool, record.KindFreeze}:      NodePool{},
	{model.SubjectNodePool, record.KindScale}:       NodePoolScale{},
	{model.SubjectControlPlane, record.KindCluster}: ControlPlane{},
}

// Of returns the operation that carries a record's run on.
func Of(r *record.Record) Operation { return operations[key{r.Type, r.Kind}] }

// Describe is a run in one line, for someone who comes upon it.
func Describe(r *record.Record) string {
	explained := Of(r).Explain(r)
	text := fmt.Sprintf("%s by %s, begun %s", explained.Name, r.BegunBy(), r.Started.Local().Format(time.DateTime))
	if reason := r.Log.Reason(); reason != "" {
		text += " (reason: " + reason + ")"
	}
	if r.Phase == model.PhaseFailed {
		text += ", failed"
	}
	if explained.Figures == "" {
		return text
	}
	return text + ", " + explained.Figures
}

// NextSteps says which commands end an open run.
func NextSteps(r *record.Record) string { return Of(r).Explain(r).NextSteps }

func resumeOrAbort(r *record.Record, whatAbortDoes string) string {
	return fmt.Sprintf("`%s` carries on, and `%s` %s", r.Command("resume"), r.Command("abort"), whatAbortDoes)
}

// Abort turns a run towards its end. One that has only its settings left to restore has done its work, and just goes on.
func Abort(r record.Record) record.Record {
	r.Aborting = r.Aborting || r.Phase != model.PhaseRestore
	isIdleMigration := r.Migration != nil && (r.Phase == model.PhasePools || r.Phase == model.PhaseShrink)
	if r.Phase == model.PhaseFrozen || isIdleMigration {
		r.Phase = model.PhaseRestore
	}
	return r
}

// Reopen takes a failed run back to where it can try again.
func Reopen(r record.Record, pool model.Pool, can clouds.Capabilities) record.Record {
	if r.Phase != model.PhaseFailed {
		return r
	}
	r.Phase = r.FailedIn
	r.Failure, r.FailedIn = "", ""
	if r.Phase == model.PhaseWatch && !can.ClientReplacesNodes {
		r.Phase = model.PhaseUpgrade
		r.Cancelled = false
	}
	if r.Replacing == nil || r.Kind != record.KindUpgrade {
		return r
	}
	replaced, _ := pool.MachineByID(r.Replacing.Machine)
	if replaced.State == model.MachineFailed {
		r.Replacing = new(*r.Replacing)
		r.Replacing.Sent = false
	}
	return r
}
