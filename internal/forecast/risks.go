package forecast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// tightPercent of a new node is a request that a release which reserves a little more would not leave room for.
const tightPercent = 90

// addRisks names what can go wrong in a roll beside what the play shows.
func (r *report) addRisks() {
	if !r.roll.Provisions {
		r.addZoneBound()
	}
	r.addUndeclaredLabels()
	r.addWebhooks()
	r.addDrainRisks()
	r.addLoadBalancers()
	if !r.roll.Provisions {
		r.addTightFits()
	}
	r.addCordoned()
}

func (r *report) warn(check model.CheckID, subject fmt.Stringer, reason, remedy string) {
	r.Risks = append(r.Risks, model.Risk{
		Check: check, Severity: model.SeverityWarning, Subject: subject.String(), Reason: reason, Remedy: remedy,
	})
}

// failLast makes the newest risk one that stops an upgrade.
func (r *report) failLast() { r.Risks[len(r.Risks)-1].Severity = model.SeverityError }

// subject is a risk's subject that is not a workload.
type subject string

func (s subject) String() string { return string(s) }

// returning are the pool's pods that are created again, of the workloads that the play does not strand.
func (r *report) returning() []*inventory.Pod {
	stranded := map[model.Workload]bool{}
	for _, impact := range r.Workloads {
		stranded[impact.Workload] = stranded[impact.Workload] || impact.Effect == model.EffectStranded
	}
	return slices.DeleteFunc(slices.Clone(r.pods), func(pod *inventory.Pod) bool { return pod.Bare() || stranded[*pod.Workload] })
}

// addZoneBound finds the pods that fit only if the next new node comes in their own zone.
func (r *report) addZoneBound() {
	zones := zonesOf(r.nodes)
	if len(zones) < 2 {
		return
	}
	candidates := slices.DeleteFunc(r.returning(), func(pod *inventory.Pod) bool {
		hasRules := pod.PodRules != nil || len(pod.NodeRules.LabelKeys) > 0
		return zonalVolume(pod) == nil && (r.roll.KeepsZone || r.roll.Surge == 0 || !hasRules)
	})
	bound := map[*inventory.Pod]bool{}
	for _, zone := range zones {
		r.scheduler.Try(func() {
			others := slices.DeleteFunc(slices.Clone(zones), func(other []*placement.Node) bool { return other[0] == zone[0] })
			var models []*placement.Node
			if !r.roll.CordonsAll {
				models = r.growthModels(r.givenHeadroom)
			}
			for _, other := range others {
				models = append(models, other[0])
			}
			for i, like := range models {
				r.addNode(like, i)
			}
			for _, pod := range candidates {
				if node := r.scheduler.Node(pod.Node); node.Zone() == zone[0].Zone() {
					bound[pod] = !r.fitsElsewhere(pod, node)
				}
			}
		})
	}
	remedy := fmt.Sprintf("Add --headroom %d for a spare node in each zone, or --allow-growth.", len(zones))
	if r.roll.CordonsAll {
		remedy = "Add --allow-growth, or make room in another pool of that zone."
	}
	eachWorkload(candidates, func(pod *inventory.Pod) bool { return bound[pod] }, func(pods []*inventory.Pod) {
		pod, zone := pods[0], r.scheduler.Node(pods[0].Node).Zone()
		tie := "its scheduling rules keep pod " + pod.Name + " in " + zone
		if volume := zonalVolume(pod); volume != nil {
			tie = "volume " + volume.Claim + " ties pod " + pod.Name + " to " + zone
		}
		reason := tie + model.AndMore(len(pods)-1) + ", where no other node can take it; it stays Pending unless a new node comes there"
		r.warn(model.CheckZoneBound, pod.Workload, reason, remedy)
	})
}

func zonalVolume(pod *inventory.Pod) *inventory.Volume {
	for _, volume := range pod.Volumes {
		if !volume.Local && len(volume.LabelKeys) > 0 {
			return volume
		}
	}
	return nil
}

func (r *report) fitsElsewhere(pod *inventory.Pod, node *placement.Node) (fits bool) {
	r.scheduler.Try(func() {
		r.scheduler.Close(node)
		r.scheduler.Evict(pod, node)
		fits = r.scheduler.Fits(pod)
	})
	return fits
}

// addUndeclaredLabels finds the pods that need a label which every node has, but which the cloud will not set.
func (r *report) addUndeclaredLabels() {
	if r.pool.Labels == nil || r.pool.OnlyDeclared {
		return
	}
	type place struct {
		rules *inventory.NodeRules
		node  string
	}
	known := map[place][]string{}
	undeclared := func(pod *inventory.Pod) []string {
		key := place{pod.NodeRules, pod.Node}
		if _, asked := known[key]; !asked {
			known[key] = r.undeclaredLabels(pod)
		}
		return known[key]
	}
	eachWorkload(r.returning(), func(pod *inventory.Pod) bool { return undeclared(pod) != nil }, func(pods []*inventory.Pod) {
		reason := "it needs the label " + strings.Join(undeclared(pods[0]), ", ") +
			", which the pool does not declare, so new nodes may lack it"
		r.warn(model.CheckUndeclaredLabel, pods[0].Workload, reason,
			"Declare the label on the pool, unless something else sets it on each new node.")
	})
}

func (r *report) undeclaredLabels(pod *inventory.Pod) (needed []string) {
	old := r.scheduler.Node(pod.Node).Node
	fresh := r.template.node(old, 0)
	for _, key := range pod.NodeRules.LabelKeys {
		_, declared := r.pool.Labels[key]
		if !declared && !isSystemLabel(key) && hasLabel(old, key) {
			needed = append(needed, key+"="+old.Labels[key])
			delete(fresh.Labels, key)
		}
	}
	if pod.NodeRules.Selects(fresh) {
		return nil
	}
	return needed
}

func (r *report) addDrainRisks() {
	if r.roll.DrainEnd == model.DrainSkipped {
		return
	}
	comesBack := func(pod *inventory.Pod) bool {
		return !pod.Bare() && pod.NodeRules.ToleratesCordon() && !r.roll.ByKarpenter
	}
	eachWorkload(r.pods, comesBack, func(pods []*inventory.Pod) {
		r.warn(model.CheckToleratesCordon, pods[0].Workload,
			"its pods tolerate the cordon, so an evicted one can land on the same node again, which then never empties",
			"Give its tolerations keys, so that none matches node.kubernetes.io/unschedulable.")
		if r.roll.NeedsEmptyNode {
			r.failLast()
		}
	})
	outlasts := func(pod *inventory.Pod) bool { return r.roll.DrainLimit > 0 && pod.GracePeriod > r.roll.DrainLimit }
	eachWorkload(r.pods, outlasts, func(pods []*inventory.Pod) {
		reason := fmt.Sprintf("its grace period of %d seconds is beyond the drain limit of %s; if a pod uses it, %s",
			int(pods[0].GracePeriod.Seconds()), r.roll.DrainLimitText(), r.roll.WhenBlocked())
		r.warn(model.CheckGracePeriod, pods[0].Workload, reason,
			"Shorten terminationGracePeriodSeconds, or move these pods yourself first.")
	})
}

// addLoadBalancers finds the Services that can lose all of their nodes at once. Karpenter takes a node out of
// the load balancers when its drain begins, whether or not a budget then keeps the pods there.
func (r *report) addLoadBalancers() {
	if !r.roll.ByKarpenter {
		return
	}
	eachWorkload(r.pods, serves, func(pods []*inventory.Pod) {
		isLocal := func(service inventory.Service) bool {
			return service.NodeLocal && service.Selector.Matches(pods[0].Labels)
		}
		services := r.cluster.Services[pods[0].Namespace]
		i, nodes := slices.IndexFunc(services, isLocal), nodesUnder(pods)
		if i < 0 || len(pods) < r.readyPods()[*pods[0].Workload] || nodes > r.roll.AtOnce || r.has(model.EffectDown, pods[0]) {
			return
		}
		reason := fmt.Sprintf("Service %s is reached only through %s, which Karpenter may take out of the load balancer together, "+
			"whatever the pods' budget says", services[i].Name, model.Plural(nodes, "node"))
		r.warn(model.CheckWorkloadDown, pods[0].Workload, reason,
			"Spread it over more nodes than the NodePool's budget lets go at once, or lower that budget.")
	})
}

func (r *report) addTightFits() {
	var daemons inventory.Resources
	for _, daemon := range r.template.daemons {
		daemons.Add(daemon.Requests, 1)
	}
	tightIn := func(pod *inventory.Pod) (resource string, percent int64) {
		all := r.scheduler.Node(pod.Node).Allocatable
		cpu := 100 * pod.Requests.MilliCPU / max(all.MilliCPU-daemons.MilliCPU, pod.Requests.MilliCPU, 1)
		memory := 100 * pod.Requests.Memory / max(all.Memory-daemons.Memory, pod.Requests.Memory, 1)
		if cpu > memory {
			return "CPU", cpu
		}
		return "memory", memory
	}
	tight := func(pod *inventory.Pod) bool {
		_, percent := tightIn(pod)
		return percent >= tightPercent && r.scheduler.Node(pod.Node).Sized()
	}
	eachWorkload(r.returning(), tight, func(pods []*inventory.Pod) {
		resource, percent := tightIn(pods[0])
		reason := fmt.Sprintf("a pod requests %d%% of the %s that a node has beside its DaemonSets, and a new release may reserve more",
			percent, resource)
		r.warn(model.CheckTightFit, pods[0].Workload, reason, "Lower the request, or try the new release on one node first.")
	})
}

func (r *report) addCordoned() {
	for _, node := range r.nodes {
		if node.Cordoned && !slices.Contains(r.pool.Leaving, node.Name) {
			r.warn(model.CheckNodeCordoned, subject("node "+node.Name), "it was left cordoned, so it takes none of the evicted pods",
				"Find out why, and then run `kubectl uncordon "+model.ShellWord(node.Name)+"`.")
		}
	}
}

// addPending warns of pods that wait already, if their taking the new nodes first would strand more of the others.
func (r *report) addPending(change script, played outcome) {
	pending := r.pendingPods()
	if len(pending) == 0 {
		return
	}
	crowded := r.run(func(p *play) {
		p.waiting = slices.Clone(pending)
		change(p)
	}, played.order, false)
	if len(crowded.stranded) <= len(played.stranded) {
		return
	}
	eachWorkload(pending, func(pod *inventory.Pod) bool { return !crowded.forGood[pod] }, func(pods []*inventory.Pod) {
		reason := model.Plural(len(pods), "pending pod") + " could fill a new node before the evicted pods reach it"
		r.warn(model.CheckPodsPending, pods[0].Workload, reason, "Scale the pool up first, or add --headroom.")
	})
}
