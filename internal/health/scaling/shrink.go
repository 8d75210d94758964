package scaling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

var leaving = Verdict{Removable: true, Reason: Leaving, Message: "it is being removed already"}

func (h Hold) verdict() Verdict {
	return Verdict{Reason: h.Reason, Message: h.Message, Remedy: h.Remedy}
}

// shrink plays the removal of a pool's nodes, one after another, so that no two count on the same room.
type shrink struct {
	*Explainer
	row   *model.Row
	rules rules
	// nodes are in the order in which they are tried: the emptiest first.
	nodes     []*placement.Node
	isLeaving map[string]bool
	// whyNoRoom remembers the answer for each workload, since it costs a look at every node.
	whyNoRoom map[model.Workload]string
}

func (e *Explainer) newShrink(row *model.Row, rules rules) *shrink {
	s := &shrink{Explainer: e, row: row, rules: rules, isLeaving: map[string]bool{}, whyNoRoom: map[model.Workload]string{}}
	for _, node := range row.Nodes {
		if known := e.scheduler.Node(node.Name); known != nil && !row.Parks(node) {
			s.nodes = append(s.nodes, known)
			s.isLeaving[node.Name] = node.Leaving
		}
	}
	requested := func(node *placement.Node) int64 { return node.Allocatable.MilliCPU - node.Free.MilliCPU }
	slices.SortFunc(s.nodes, func(a, b *placement.Node) int {
		return cmp.Or(cmp.Compare(requested(a), requested(b)), len(a.Pods)-len(b.Pods), strings.Compare(a.Name, b.Name))
	})
	return s
}

// verdicts judges the nodes as things are.
func (s *shrink) verdicts() []Verdict {
	verdicts := s.play(waiver{})
	for i, verdict := range verdicts {
		verdicts[i].Remedy = strings.Replace(verdict.Remedy, "node NODE ", "node "+model.ShellWord(verdict.Name)+" ", 1)
	}
	slices.SortFunc(verdicts, func(a, b Verdict) int { return strings.Compare(a.Name, b.Name) })
	return verdicts
}

func (s *shrink) play(waived waiver) []Verdict {
	verdicts := make([]Verdict, len(s.nodes))
	s.scheduler.Try(func() {
		s.dropIgnoredPods()
		var candidates []int
		spare := s.spareNodes(waived)
		for i, node := range s.nodes {
			verdict, isSettled := s.beforeRoom(node, spare, waived)
			verdicts[i] = verdict
			if !isSettled {
				candidates = append(candidates, i)
			}
		}
		s.scheduler.Try(func() {
			for _, i := range candidates {
				verdicts[i] = s.remove(s.nodes[i], spare)
			}
		})
		for _, i := range candidates {
			verdicts[i] = s.conclude(s.nodes[i], verdicts[i], waived)
		}
	})
	for i, node := range s.nodes {
		verdicts[i].Name = node.Name
	}
	return verdicts
}

func (s *shrink) dropIgnoredPods() {
	for _, pod := range s.Inventory.Pods {
		if s.rules.ignores(pod) && s.scheduler.Node(pod.Node) != nil {
			s.scheduler.Evict(pod, s.scheduler.Node(pod.Node))
		}
	}
}

func (s *shrink) beforeRoom(node *placement.Node, spare spareNodes, waived waiver) (Verdict, bool) {
	if s.isLeaving[node.Name] {
		return leaving, true
	}
	if hold, standsStill := s.rules.standstill(); standsStill {
		return hold.verdict(), true
	}
	if spare.isUsedUp(node) {
		return s.atMinimum("the pool is at its minimum of " + s.minimumText()), true
	}
	return s.rules.keeps(node, waived)
}

// remove takes the node out of the play, if the minimum and the room on other nodes allow.
func (s *shrink) remove(node *placement.Node, spare spareNodes) Verdict {
	if spare.isUsedUp(node) {
		return s.atMinimum("once the other unneeded nodes have gone, the pool is at its minimum of " + s.minimumText())
	}
	if s.drain(node, nil) != nil {
		return Verdict{Reason: NoRoom}
	}
	spare.take(node)
	return Verdict{Removable: true, Reason: Unneeded}
}

// drain moves a node's pods, or changes nothing and returns the pod that found no room. onFailure sees the cluster at that point.
func (s *shrink) drain(node *placement.Node, onFailure func(*inventory.Pod)) (stranded *inventory.Pod) {
	pods := slices.DeleteFunc(sortedPods(node), func(pod *inventory.Pod) bool { return !s.rules.moves(pod) })
	slices.SortStableFunc(pods, func(a, b *inventory.Pod) int { return cmp.Compare(b.Requests.MilliCPU, a.Requests.MilliCPU) })
	s.scheduler.Attempt(func() bool {
		s.scheduler.Remove(node)
		if slices.ContainsFunc(pods, spreads) {
			standIn := s.scheduler.Add(tainted(node.Node))
			s.scheduler.Close(standIn)
			defer s.scheduler.Remove(standIn)
		}
		for _, pod := range pods {
			if s.scheduler.Place(pod, nil) == nil {
				stranded = pod
				break
			}
		}
		if stranded != nil && onFailure != nil {
			onFailure(stranded)
		}
		return stranded == nil
	})
	return stranded
}

func spreads(pod *inventory.Pod) bool { return pod.PodRules != nil && len(pod.PodRules.Spread) > 0 }

// tainted is the node as it is during its drain. It still counts as a domain, for a spread that does not honour taints.
func tainted(node *inventory.Node) *inventory.Node {
	copied := *node
	taint := corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule}
	copied.Taints = append(slices.Clip(node.Taints), taint)
	return &copied
}

// conclude words the outcome of remove, with the cluster as it is now.
func (s *shrink) conclude(node *placement.Node, verdict Verdict, waived waiver) Verdict {
	switch {
	case verdict.Reason == AtMinimum, verdict.Reason == NoRoom && waived.any():
		return verdict
	case verdict.Reason == NoRoom:
		return s.rules.conclude(node, s.noRoom(node))
	}
	verdict.Message = "it runs no pod that has to move"
	for _, pod := range sortedPods(node) {
		if !s.rules.moves(pod) {
			continue
		}
		if unknown := s.unknownOf(pod); unknown != "" {
			return keptBy(pod, NotChecked, "depends on "+unknown, "")
		}
		verdict.Message = "its pods fit on other nodes"
	}
	return s.rules.conclude(node, verdict)
}

func (s *shrink) unknownOf(pod *inventory.Pod) string {
	switch {
	case s.Inventory.Unread[inventory.Budgets] != nil:
		return "disruption budgets, which cannot be read"
	case len(pod.Volumes) > 0 && s.Inventory.Unread[inventory.Volumes] != nil:
		return "volumes, which cannot be read"
	case pod.Unmodelled != "":
		return pod.Unmodelled + ", which poolguard does not follow"
	}
	return ""
}

// noRoom tries the node alone, to tell a pod that fits nowhere from room that other nodes' pods have taken.
func (s *shrink) noRoom(node *placement.Node) Verdict {
	var stranded *inventory.Pod
	s.scheduler.Try(func() {
		stranded = s.drain(node, func(pod *inventory.Pod) {
			if s.whyNoRoom[*pod.Workload] == "" {
				s.whyNoRoom[*pod.Workload] = s.scheduler.WhyNot(pod)
			}
		})
	})
	if stranded == nil {
		return Verdict{Reason: NoRoom, Message: "once the other unneeded nodes have gone, no room is left for its pods"}
	}
	because := fmt.Sprintf("(%s) fits on no other node: %s", requestsText(stranded.Requests), s.whyNoRoom[*stranded.Workload])
	return keptBy(stranded, NoRoom, because, "")
}

// spareNodes counts the nodes above the minimum, for each zone where the cloud keeps the bounds so.
type spareNodes struct {
	// byZone is nil if there is no minimum.
	byZone  map[string]int
	perZone bool
}

func (s *shrink) spareNodes(waived waiver) spareNodes {
	minimum, hasMinimum := s.row.Min.Get()
	if !hasMinimum || waived.minimum {
		return spareNodes{}
	}
	spare := spareNodes{byZone: map[string]int{}, perZone: s.row.PerZoneBounds}
	staying := slices.DeleteFunc(slices.Clone(s.nodes), func(node *placement.Node) bool { return s.isLeaving[node.Name] })
	if !spare.perZone {
		spare.byZone[""] = min(len(staying), s.row.Desired.Or(len(staying))) - minimum
		return spare
	}
	for _, node := range staying {
		spare.byZone[node.Zone()]++
	}
	for zone := range spare.byZone {
		spare.byZone[zone] -= minimum / s.row.ZoneCount()
	}
	return spare
}

func (s spareNodes) zoneOf(node *placement.Node) string {
	if s.perZone {
		return node.Zone()
	}
	return ""
}

func (s spareNodes) isUsedUp(node *placement.Node) bool {
	return s.byZone != nil && s.byZone[s.zoneOf(node)] <= 0
}

func (s spareNodes) take(node *placement.Node) {
	if s.byZone != nil {
		s.byZone[s.zoneOf(node)]--
	}
}

func (s *shrink) minimumText() string {
	if s.row.PerZoneBounds && s.row.ZoneCount() > 1 {
		return fmt.Sprintf("%d in this zone", s.row.Min.Or(0)/s.row.ZoneCount())
	}
	return s.row.Min.String()
}

func (s *shrink) atMinimum(message string) Verdict {
	if s.row.Frozen {
		return frozenHold(s.row).verdict()
	}
	return Verdict{Reason: AtMinimum, Message: message}
}

// changeBound names the command only for a pool that poolguard can change.
func changeBound(row *model.Row, advice, flag string) string {
	if row.ReadOnly != "" {
		return advice
	}
	return fmt.Sprintf("%s: "+model.Program+" scale %s %s", advice, model.ShellWord(row.Ref), flag)
}
