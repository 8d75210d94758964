package operation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// obedientSubject takes every write at once, and ends whatever a run waits for.
type obedientSubject struct {
	machine.Observation
	can clouds.Capabilities
	// outdated counts the machines to replace. The first of them stands for all.
	outdated int
}

func newObedientSubject(seen machine.Observation, can clouds.Capabilities) *obedientSubject {
	subject := &obedientSubject{Observation: seen, can: can, outdated: len(seen.Progress.Outdated)}
	subject.Nodes = slices.Clone(seen.Nodes)
	subject.Progress.Outdated = seen.Progress.Outdated[:min(subject.outdated, 1)]
	return subject
}

func (o *obedientSubject) poll() machine.Observation {
	o.At = o.At.Add(previewPoll)
	return o.Observation
}

// firstRequest leaves the size out of a write that takes two requests.
func (o *obedientSubject) firstRequest(write model.Write) model.Write {
	if write.Kind == model.WriteSize && o.can.SizeIsSeparate && !o.Pool.HasBounds(write.Bounds) {
		write.Desired = model.Count{}
	}
	return write
}

func (o *obedientSubject) obey(state *machine.State, action machine.Action) {
	switch {
	case action.Write != nil:
		o.take(o.firstRequest(*action.Write))
		state.Answered(machine.Answer{Kind: machine.Accepted}, o.At)
	case action.Evict != nil:
		state.Drained(true)
	case action.Cordon != nil, action.Uncordon != nil:
		for i, node := range o.Nodes {
			isCordoned := node.Cordoned || slices.Contains(action.Cordon, node.Name)
			o.Nodes[i].Cordoned = isCordoned && !slices.Contains(action.Uncordon, node.Name)
		}
	case action.Waiting != "":
		o.settle(&state.Record)
	}
}

func (o *obedientSubject) take(write model.Write) {
	switch write.Kind {
	case model.WriteRoll:
		o.Progress.State, o.Progress.AimedElsewhere = clouds.RollRunning, ""
	case model.WriteCancel:
		o.Pool.State, o.Progress.State = model.StateReady, clouds.RollFailed
	case model.WriteAddon:
		o.Progress = clouds.Progress{State: clouds.RollIdle, Reached: true}
	case model.WriteControlPlane:
		o.Pool.Cluster.Version, o.Pool.Cluster.State = write.Target.Version, model.StateReady
		o.Pool.Version = write.Target.Version
	case model.WriteReplace:
		o.finishRoll(write.Target)
	case model.WriteRemove:
		o.Pool = o.Pool.After(write)
		o.remove(write.Node)
	default:
		o.Pool = o.Pool.After(write)
		o.addNodes(write.Desired.Or(0) - max(len(o.Nodes), len(o.Pool.Machines)))
	}
	if o.can.GrowsToMinimum && o.Pool.Desired.Below(o.Pool.Min) {
		o.Pool.Desired = o.Pool.Min
	}
}

func (o *obedientSubject) settle(r *record.Record) {
	isRolling := o.Progress.State == clouds.RollRunning || o.Pool.State == model.StateUpgrading
	hasMachineToReplace := o.can.ClientReplacesNodes && len(o.Progress.Outdated) > 0
	if r.Phase == model.PhaseWatch && !hasMachineToReplace && (isRolling || !r.Aborting) {
		o.finishRoll(r.Target)
	}
	if r.Phase == model.PhaseUpgrade && r.Target.Rollback && isRolling {
		o.Progress.Reached = false // what ends now is the upgrade's roll
	}
	o.Pool.State, o.Pool.Cluster.State, o.Progress.State = model.StateReady, model.StateReady, clouds.RollIdle
	o.Pool.Live, o.Pool.Ready = cmp.Or(o.Pool.Desired, o.Pool.Live), cmp.Or(o.Pool.Desired, o.Pool.Live)
	o.Workloads = []model.UnavailableWorkload{}
	if o.Nodes == nil {
		o.Nodes = []model.Node{}
	}
}

func (o *obedientSubject) finishRoll(target model.Target) {
	o.Pool = o.Pool.After(model.Write{Target: target})
	o.Progress = clouds.Progress{State: clouds.RollIdle, Reached: true}
	o.Pool.Machines = slices.Clone(o.Pool.Machines)
	for i := range o.Pool.Machines {
		o.Pool.Machines[i].State = model.MachineRunning
	}
	for i := range o.Nodes {
		o.Nodes[i].Version = o.Pool.Version
	}
}

func (o *obedientSubject) remove(name string) {
	o.Nodes = slices.DeleteFunc(o.Nodes, func(node model.Node) bool { return node.Name == name })
	o.Pool.Ready = cmp.Or(o.Pool.Desired, o.Pool.Ready)
	if o.can.Removal == clouds.RemovalReimages {
		o.Pool.Machines = slices.Clone(o.Pool.Machines)
		for i := range o.Pool.Machines {
			o.Pool.Machines[i].State = model.MachineStarting
		}
	}
}

// addNodes spreads new nodes over the zones of the others.
func (o *obedientSubject) addNodes(count int) {
	var zones []string
	for _, node := range o.Nodes {
		zones = append(zones, node.Zone)
	}
	zones = slices.Compact(slices.Sorted(slices.Values(zones)))
	if len(zones) == 0 {
		return
	}
	for i := range max(count, 0) {
		name := fmt.Sprintf("{new-%d}", i+1)
		node := model.Node{Name: name, ProviderID: name, Zone: zones[i%len(zones)], Version: o.Pool.Version, Ready: true, Created: o.At}
		o.Nodes = append(o.Nodes, node)
		if len(o.Pool.Machines) > 0 {
			machine := model.Machine{ID: name, Name: name, Zone: node.Zone, Version: node.Version, State: model.MachineRunning}
			o.Pool.Machines = append(slices.Clone(o.Pool.Machines), machine)
		}
	}
}
