package placement

import (
	"math"
	"slices"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
)

// neighbourRules is what the places of other pods allow one pod, as the cluster stands.
type neighbourRules struct {
	ruleTallies
	repelledBy []*tally
	// mostPods is, for each spread constraint, how many pods a domain may hold already.
	mostPods []int
	// first means that the pod's affinity is for its own kind, of which none runs yet.
	first bool
}

func (s *Scheduler) neighbourRulesOf(pod *inventory.Pod) *neighbourRules {
	rules := &neighbourRules{repelledBy: s.repelledBy(pod.Group)}
	if pod.PodRules == nil {
		return rules
	}
	rules.ruleTallies = *s.talliesOf(pod)
	anyRuns := slices.ContainsFunc(rules.affinity, func(t *tally) bool { return len(t.counts) > 0 })
	rules.first = !anyRuns && s.matchesAll(pod.PodRules.Affinity, pod.Group)
	for i, spread := range pod.PodRules.Spread {
		most := spread.MaxSkew + fewestPods(rules.spread[i], len(rules.domains[i].counts), spread.MinDomains)
		if spread.Selector.Matches(pod.Labels) {
			most--
		}
		rules.mostPods = append(rules.mostPods, most)
	}
	return rules
}

// fewestPods is the count of the emptiest domain.
func fewestPods(pods *tally, domains, minDomains int) int {
	if domains < max(minDomains, 1) || len(pods.counts) < domains {
		return 0
	}
	fewest := math.MaxInt
	for _, count := range pods.counts {
		fewest = min(fewest, count)
	}
	return fewest
}

func (r *neighbourRules) judge(node *Node) verdict {
	for i, pods := range r.spread {
		if count, labelled := pods.at(node); !labelled || count > r.mostPods[i] {
			return skewed
		}
	}
	for _, pods := range r.affinity {
		if count, labelled := pods.at(node); !labelled || (count == 0 && !r.first) {
			return lacksCompany
		}
	}
	for _, repelling := range [][]*tally{r.antiAffinity, r.repelledBy} {
		for _, pods := range repelling {
			if count, _ := pods.at(node); count > 0 {
				return badCompany
			}
		}
	}
	return fits
}
