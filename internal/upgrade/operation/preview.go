package operation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

const (
	// maxPreviewSteps is far more than any operation takes, so reaching it means that its steps do not converge.
	maxPreviewSteps = 2000
	// previewPoll is long enough for a few polls to outlast any settling time.
	previewPoll = time.Minute
)

// PlannedWrite is one request that a run is expected to make.
type PlannedWrite struct {
	Why     string `json:"why"`
	Request string `json:"request"`
}

// Previewed is a run as it would go if nothing went wrong.
type Previewed struct {
	Writes []PlannedWrite
	// SetsSize means that a write carries a size.
	SetsSize bool
	// During is the subject while its nodes are replaced, if they are, and After at the end.
	During model.Sizes
	After  model.Pool
	Record record.Record
}

// Preview steps an operation against a subject that obeys. With an error it still returns the run as far as it came.
func Preview(cloud machine.Cloud, operation Operation, r record.Record, seen machine.Observation) (Previewed, error) {
	subject := newObedientSubject(seen, cloud.Capabilities(seen.Pool))
	// What is under way is taken as done, and what a check reports as accepted.
	if r.Replacing != nil && r.Kind == record.KindReplace && (r.Replacing.Sent || showsRemoval(r.PendingWrite, seen.Pool)) {
		r.Replacing = &record.Replacement{Machine: r.Replacing.Machine, Node: r.Replacing.Node, Sent: true}
		subject.remove(r.Replacing.Node)
	} else {
		r.Replacing = nil
	}
	r.PendingWrite = nil
	r.Accepted = append([]model.CheckID{model.CheckNodeMissing, model.CheckWorkerReturns}, r.Accepted...)
	state := machine.State{Record: r}
	stepper := machine.Machine{Cloud: cloud, Operation: operation, Refresh: previewPoll}
	var previewed Previewed
	for range maxPreviewSteps {
		var next machine.Decision
		state, next = stepper.Step(state, subject.poll())
		if state.Record.Phase == model.PhaseWatch {
			previewed.During = cmp.Or(previewed.During, subject.Pool.Sizes())
		}
		previewed.After, previewed.Record = subject.Pool, state.Record
		if state.Record.Failure != "" {
			return previewed, errors.New(state.Record.Failure)
		}
		if state.IsOver() {
			return previewed, nil
		}
		switch {
		case next.Write != nil:
			previewed.add(cloud, subject, next.Action)
		case r.Kind != record.KindUpgrade: // there, a drain is part of its machine's replacement
			previewed.addNodeWrites(next.Action)
		}
		subject.obey(&state, next.Action)
	}
	return previewed, errors.New("its steps do not come to an end")
}

func (p *Previewed) add(cloud machine.Cloud, subject *obedientSubject, action machine.Action) {
	write, why := subject.firstRequest(*action.Write), action.Why
	request, _ := cloud.Describe(subject.Pool, write) // the step has described it already
	if write.Kind == model.WriteReplace && subject.outdated > 0 {
		why = fmt.Sprintf("drain and replace %s, one at a time", model.Plural(subject.outdated, "machine"))
	}
	p.Writes = append(p.Writes, PlannedWrite{Why: why, Request: request})
	p.SetsSize = p.SetsSize || (write.Desired.IsKnown() && write.Kind != model.WriteRemove)
}

func (p *Previewed) addNodeWrites(action machine.Action) {
	var write PlannedWrite
	switch {
	case action.Cordon != nil:
		write = PlannedWrite{Why: "cordon " + nodeList(action.Cordon), Request: "PATCH nodes/{each} spec.unschedulable=true"}
	case action.Uncordon != nil:
		write = PlannedWrite{Why: "uncordon " + nodeList(action.Uncordon), Request: "PATCH nodes/{each} spec.unschedulable=false"}
	case action.Evict != nil:
		write = PlannedWrite{Why: "evict the pods of " + nodeList(action.Evict), Request: "POST pods/{each}/eviction, within its budget"}
	default:
		return
	}
	if !slices.Contains(p.Writes, write) {
		p.Writes = append(p.Writes, write)
	}
}

func showsRemoval(pending *record.PendingWrite, pool model.Pool) bool {
	if pending == nil || pending.Write.Kind != model.WriteRemove {
		return false
	}
	return pending.Accepted || (pending.Write.Desired.IsKnown() && pending.Write.Desired == pool.Desired)
}
