package capisim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/kubesim"
)

// wanted is what a patch asks of a pool.
type wanted struct {
	bounds  model.Bounds
	size    int
	release sim.Release
	paused  bool
}

func parseBounds(annotations map[string]string) model.Bounds {
	low, lowErr := strconv.Atoi(cmp.Or(annotations[minSize], "0"))
	high, highErr := strconv.Atoi(annotations[maxSize])
	if lowErr != nil || highErr != nil {
		return model.Bounds{}
	}
	return model.Bounds{Set: true, Min: low, Max: high}
}

// sizeOf is the webhook's defaulting: without replicas a pool keeps its size within its bounds, or has one node.
func sizeOf(p *sim.Pool, replicas *int, bounds model.Bounds) int {
	switch {
	case replicas != nil:
		return *replicas
	case bounds.Set:
		return min(max(p.Desired(), bounds.Min), bounds.Max)
	}
	return 1
}

func (s server) patchDeployment(call sim.Call) sim.Reply {
	c := s.clusterIn(call)
	if c == nil || c.Pool(call.PathValue("name")) == nil {
		return kubesim.NotFound(call, "machinedeployments")
	}
	p := c.Pool(call.PathValue("name"))
	var patched struct {
		Metadata metav1.ObjectMeta
		Spec     json.RawMessage
	}
	if refusal, ok := kubesim.ApplyPatch(call, "machinedeployments", s.deployment(p), &patched); !ok {
		return refusal
	}
	var spec struct {
		Replicas *int
		Paused   bool
		Template struct {
			Spec struct {
				Version           string
				InfrastructureRef struct{ Name string }
			}
		}
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(patched.Spec, &spec) != nil || json.Unmarshal(patched.Spec, &fields) != nil {
		return kubesim.Invalid("a field of spec has the wrong type")
	}
	version := model.Version(strings.TrimPrefix(spec.Template.Spec.Version, "v"))
	if len(version.Parts()) < 3 {
		return kubesim.Invalid("spec.template.spec.version: must be a valid semantic version")
	}
	next := wanted{bounds: parseBounds(patched.Metadata.Annotations), release: sim.Release{Version: version}, paused: spec.Paused}
	next.size = sizeOf(p, spec.Replicas, next.bounds)
	if name := spec.Template.Spec.InfrastructureRef.Name; name != Templates[0] {
		next.release.Template = name
	}
	if awaitsUpgrade(p) {
		keepEntry(p, entryOf(p))
	} else if c.Kind == Topology { // its controller puts back all that the topology decides
		next.bounds, next.release = p.Bounds, p.Aim()
		if !p.Bounds.Set {
			next.size = p.Desired()
		}
	}
	for name := range s.Traits.Settings {
		p.SetSetting(name, string(fields[name]))
	}
	apply(p, "patch machinedeployment", next)
	return sim.OK(s.deployment(p))
}

func (s server) patchCluster(call sim.Call) sim.Reply {
	c := s.clusterIn(call)
	if c == nil || c.Name != call.PathValue("name") {
		return kubesim.NotFound(call, "clusters")
	}
	var patched struct {
		Spec struct {
			Topology struct {
				Workers struct{ MachineDeployments []entry }
			}
		}
	}
	if refusal, ok := kubesim.ApplyPatch(call, "clusters", s.cluster(c), &patched); !ok {
		return refusal
	}
	entries, pools := patched.Spec.Topology.Workers.MachineDeployments, c.ManagedPools()
	if len(entries) != len(pools) {
		return kubesim.Invalid("adding or removing an entry is not simulated")
	}
	for _, e := range entries {
		if e.Replicas != nil && (e.Metadata.Annotations[minSize] != "" || e.Metadata.Annotations[maxSize] != "") {
			return kubesim.Invalid("entry " + e.Name + " has both replicas and the autoscaler's annotations")
		}
	}
	for i, p := range pools {
		if reflect.DeepEqual(entries[i], entryOf(p)) && !bytes.Contains(call.Payload, fmt.Appendf(nil, "machineDeployments/%d/", i)) {
			continue
		}
		if _, deferred := entries[i].Metadata.Annotations[deferUpgrade]; deferred && awaitsUpgrade(p) {
			keepEntry(p, entries[i])
			continue
		}
		delete(c.Notes, entryNote(p))
		apply(p, "patch cluster", entries[i].wanted(p))
	}
	return sim.OK(s.cluster(c))
}

func (e entry) wanted(p *sim.Pool) wanted {
	next := wanted{bounds: parseBounds(e.Metadata.Annotations), size: p.Desired(), release: p.Aim(), paused: isPaused(p)}
	if e.Replicas != nil || !p.Bounds.Set {
		next.size = sizeOf(p, e.Replicas, next.bounds)
	}
	if _, deferred := e.Metadata.Annotations[deferUpgrade]; !deferred {
		next.release.Version = p.Cluster.Version
	}
	return next
}

func apply(p *sim.Pool, call string, next wanted) {
	p.Change(sim.Client, call, func() {
		resizes := next.size != p.Desired()
		p.Bounds = next.bounds
		p.SetDesired(next.size)
		switch {
		case next.paused && p.Rolled.Running():
			p.Rolled.Cancelled = true
		case next.paused:
		case p.Rolled.Running():
			p.Rolled.Target = next.release
		case next.release != p.Aim() || isPaused(p):
			p.StartRoll(next.release)
		case resizes:
			p.StartResize()
		}
	})
}

const deleteMachine = group + "/delete-machine"

func (s server) patchMachine(call sim.Call) sim.Reply {
	c := s.clusterIn(call)
	if c == nil {
		return kubesim.NotFound(call, "machines")
	}
	for _, p := range c.ManagedPools() {
		for _, m := range p.Machines {
			if s.Traits.Node(m).Name != call.PathValue("name") {
				continue
			}
			var patched struct{ Metadata metav1.ObjectMeta }
			if refusal, ok := kubesim.ApplyPatch(call, "machines", s.machine(m), &patched); !ok {
				return refusal
			}
			_, m.DeleteFirst = patched.Metadata.Annotations[deleteMachine]
			return sim.OK(s.machine(m))
		}
	}
	return kubesim.NotFound(call, "machines")
}
