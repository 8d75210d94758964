package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
)

// topology keeps the counts that pod affinity and topology spread need. A tally is
// made when a pod first asks for it, and is kept current from then on.
type topology struct {
	groups []groupState
	keys   map[string]*topologyKey
	// repelling counts, for each anti-affinity term, the pods that have it.
	repelling map[*inventory.Term]*tally
	// domains count nodes, by a description of which ones.
	domains map[string]*tally
	wanted  map[ruleKey]*ruleTallies
}

type groupState struct {
	// nodes has an entry for each pod of the group that is on a node.
	nodes   []*Node
	tallies []*tally
	// repelledBy are the anti-affinity terms of other pods that select this group, once repelledKnown.
	repelledBy    []*tally
	repelledKnown bool
}

type ruleKey struct {
	pods  *inventory.PodRules
	nodes *inventory.NodeRules
}

// ruleTallies has a tally for each term of one PodRules.
type ruleTallies struct {
	affinity, antiAffinity, spread, domains []*tally
}

func newTopology(cluster *inventory.Cluster) topology {
	t := topology{
		groups: make([]groupState, cluster.GroupCount()), repelling: map[*inventory.Term]*tally{},
		domains: map[string]*tally{}, wanted: map[ruleKey]*ruleTallies{}, keys: map[string]*topologyKey{},
	}
	for _, pod := range cluster.Pods {
		if pod.PodRules == nil {
			continue
		}
		for _, term := range pod.PodRules.AntiAffinity {
			if t.repelling[term] == nil {
				t.repelling[term] = t.newTally(term.TopologyKey, nil)
			}
		}
	}
	return t
}

func (t *topology) countNode(node *Node, n int) {
	for _, domains := range t.domains {
		domains.add(node, n)
	}
}

func (t *topology) countPod(pod *inventory.Pod, node *Node, n int) {
	group := &t.groups[pod.Index]
	if n > 0 {
		group.nodes = append(group.nodes, node)
	} else {
		group.nodes = without(group.nodes, node)
	}
	for _, tally := range group.tallies {
		tally.add(node, n)
	}
	if pod.PodRules != nil {
		for _, term := range pod.PodRules.AntiAffinity {
			t.repelling[term].add(node, n)
		}
	}
}

// tallyPods counts the pods in a term's namespaces for which counted is true.
func (s *Scheduler) tallyPods(term *inventory.Term, admits func(*Node) bool, counted func(*inventory.Group) bool) *tally {
	made := s.newTally(term.TopologyKey, admits)
	namespaces := slices.Compact(slices.Sorted(slices.Values(term.Namespaces)))
	if term.NamespaceSelector != nil {
		namespaces = slices.Collect(maps.Keys(s.cluster.Groups))
	}
	for _, namespace := range namespaces {
		for _, group := range s.cluster.Groups[namespace] {
			if !counted(group) {
				continue
			}
			state := &s.groups[group.Index]
			state.tallies = append(state.tallies, made)
			for _, node := range state.nodes {
				made.add(node, 1)
			}
		}
	}
	return made
}

func (s *Scheduler) matchesAll(terms []*inventory.Term, group *inventory.Group) bool {
	return !slices.ContainsFunc(terms, func(term *inventory.Term) bool { return !s.cluster.Matches(term, group) })
}

func (s *Scheduler) talliesOf(pod *inventory.Pod) *ruleTallies {
	rules, key := pod.PodRules, ruleKey{pod.PodRules, pod.NodeRules}
	if known := s.wanted[key]; known != nil {
		return known
	}
	made := &ruleTallies{}
	for _, term := range rules.Affinity {
		// The scheduler counts only a pod that satisfies every term.
		counted := func(g *inventory.Group) bool { return s.matchesAll(rules.Affinity, g) }
		made.affinity = append(made.affinity, s.tallyPods(term, nil, counted))
	}
	for _, term := range rules.AntiAffinity {
		counted := func(g *inventory.Group) bool { return s.cluster.Matches(term, g) }
		made.antiAffinity = append(made.antiAffinity, s.tallyPods(term, nil, counted))
	}
	for _, spread := range rules.Spread {
		domains := s.domainsOf(pod, spread)
		counted := func(g *inventory.Group) bool {
			return !g.Terminating && !spread.Selector.Empty() && s.cluster.Matches(spread.Term, g)
		}
		made.domains, made.spread = append(made.domains, domains), append(made.spread, s.tallyPods(spread.Term, domains.admits, counted))
	}
	s.wanted[key] = made
	return made
}

// domainsOf counts the nodes that a spread constraint spreads over.
func (s *Scheduler) domainsOf(pod *inventory.Pod, spread inventory.Spread) *tally {
	var keys []string
	for _, each := range pod.PodRules.Spread {
		keys = append(keys, each.TopologyKey)
	}
	rules := pod.NodeRules
	name := fmt.Sprint(spread.TopologyKey, "|", strings.Join(keys, ","), "|", rules.Index, spread.HonorsAffinity, spread.HonorsTaints)
	if known := s.domains[name]; known != nil {
		return known
	}
	made := s.newTally(spread.TopologyKey, func(node *Node) bool {
		for _, key := range keys {
			if _, labelled := node.Labels[key]; !labelled {
				return false
			}
		}
		if node.judgeRules(rules) == fits {
			return true
		}
		return (!spread.HonorsAffinity || rules.Selects(node.Node)) && (!spread.HonorsTaints || rules.Tolerates(node.Taints))
	})
	for _, node := range s.nodes {
		if !node.gone {
			made.add(node, 1)
		}
	}
	s.domains[name] = made
	return made
}

func (s *Scheduler) repelledBy(group *inventory.Group) []*tally {
	state := &s.groups[group.Index]
	if !state.repelledKnown {
		for term, holders := range s.repelling {
			if s.cluster.Matches(term, group) {
				state.repelledBy = append(state.repelledBy, holders)
			}
		}
		state.repelledKnown = true
	}
	return state.repelledBy
}
