package scaling

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

// mostGains is for how many causes the gain is worked out, since each needs a play of its own.
const mostGains = 8

// Cause is the nodes that have one verdict for one reason.
type Cause struct {
	Reason Reason `json:"reason"`
	// Title leads with the gain, if there is one.
	Title string `json:"title"`
	// Gain is how many more nodes could go if this cause alone were removed. It is null where that was not played.
	Gain  model.Count `json:"gain"`
	Nodes []string    `json:"nodes"`
	// Verdicts are those of Nodes. The first stands for them all in a short text.
	Verdicts []Verdict `json:"-"`
}

// waiver is the causes that a play takes as removed.
type waiver struct {
	minimum, nodeAnnotation, policy, everyPod bool
	// evictable may be evicted, and unbudgeted has budgets that allow it.
	evictable, unbudgeted model.Workload
}

func (w waiver) any() bool { return w != waiver{} }

func (w waiver) allowsEviction(pod *inventory.Pod) bool {
	return w.everyPod || w.evictable == *pod.Workload
}

func (w waiver) liftsBudget(pod *inventory.Pod) bool {
	return w.everyPod || w.unbudgeted == *pod.Workload
}

// waiverFor returns what removes a verdict's cause, and the same in words. There are no words if nothing simple does.
func waiverFor(verdict Verdict) (waiver, string) {
	switch verdict.Reason {
	case PodNotReplicated, SystemPod, PodAnnotation, LocalStorage:
		return waiver{evictable: verdict.workload}, verdict.workload.String() + " allowed eviction"
	case DisruptionBudget:
		return waiver{unbudgeted: verdict.workload}, "the budget of " + verdict.workload.String() + " allowed a disruption"
	case AtMinimum:
		return waiver{minimum: true}, "the minimum were lower"
	case ScaleDownDisabled:
		return waiver{nodeAnnotation: true}, "no node's annotation forbade it"
	case NotEmpty:
		return waiver{policy: true}, "the policy were not WhenEmpty"
	}
	return waiver{}, ""
}

func countRemovable(verdicts []Verdict) (count int) {
	for _, verdict := range verdicts {
		if verdict.Removable {
			count++
		}
	}
	return count
}

func (s *shrink) couldGo(verdicts []Verdict) int {
	isAvoidable := func(verdict Verdict) bool {
		_, condition := waiverFor(verdict)
		return condition != "" && verdict.Reason != AtMinimum
	}
	if !slices.ContainsFunc(verdicts, isAvoidable) {
		return countRemovable(verdicts)
	}
	return max(countRemovable(s.play(waiver{everyPod: true, nodeAnnotation: true, policy: true})), countRemovable(verdicts))
}

// causes groups the verdicts. Nodes that can go are first, and then the largest gain.
func (s *shrink) causes(verdicts []Verdict) []Cause {
	causes := groupByCause(verdicts)
	removable, played := countRemovable(verdicts), 0
	for i := range causes {
		cause := &causes[i]
		first := cause.Verdicts[0]
		cause.Title = titleOf(first, len(cause.Nodes), len(verdicts))
		waived, condition := waiverFor(first)
		if condition == "" || played == mostGains {
			continue
		}
		played++
		gain := max(countRemovable(s.play(waived))-removable, 0)
		cause.Gain = model.Known(gain)
		if gain > 0 {
			cause.Title = gainTitle(gain, removable, len(verdicts)) + " could go if " + condition
		}
		if gain > 0 && cause.Reason == AtMinimum {
			s.proposeMinimum(len(verdicts)-removable-gain, verdicts, cause.Verdicts)
		}
	}
	rank := func(cause Cause) int {
		if cause.Verdicts[0].Removable {
			return len(verdicts) + 1
		}
		return cause.Gain.Or(0)
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return rank(b) - rank(a) })
	return causes
}

// proposeMinimum gives the nodes that the minimum keeps a remedy that leaves room for so many.
func (s *shrink) proposeMinimum(staying int, lists ...[]Verdict) {
	minimum := max(min(staying, s.row.Min.Or(0)-1), 0)
	if s.row.PerZoneBounds {
		minimum -= minimum % s.row.ZoneCount()
	}
	for _, verdicts := range lists {
		for i := range verdicts {
			if verdicts[i].Reason == AtMinimum {
				verdicts[i].Remedy = changeBound(s.row, "lower the minimum", fmt.Sprint("--min ", minimum))
			}
		}
	}
}

func gainTitle(gain, removable, nodes int) string {
	if removable > 0 {
		return fmt.Sprintf("%d more of %s", gain, model.Plural(nodes, "node"))
	}
	return fmt.Sprintf("%d of %s", gain, model.Plural(nodes, "node"))
}

// groupByCause puts the largest group first.
func groupByCause(verdicts []Verdict) []Cause {
	type key struct {
		reason   Reason
		workload model.Workload
	}
	causes, indexes := []Cause{}, map[key]int{}
	for _, verdict := range verdicts {
		of := key{verdict.Reason, verdict.workload}
		i, isKnown := indexes[of]
		if !isKnown {
			i = len(causes)
			indexes[of] = i
			causes = append(causes, Cause{Reason: verdict.Reason})
		}
		causes[i].Nodes = append(causes[i].Nodes, verdict.Name)
		causes[i].Verdicts = append(causes[i].Verdicts, verdict)
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	return causes
}

func titleOf(verdict Verdict, count, total int) string {
	nodes := fmt.Sprintf("%d of %s", count, model.Plural(total, "node"))
	switch {
	case verdict.Reason == Leaving:
		return nodes + " leaving"
	case verdict.Removable:
		return nodes + " can go"
	case verdict.Reason == NotChecked:
		return nodes + " not checked"
	case verdict.Pod != "":
		return nodes + " kept by " + verdict.workload.String()
	}
	return nodes + " kept"
}

func (x Explanation) summarize() string {
	nodes := model.Plural(len(x.Nodes), "node")
	isUnchecked := func(verdict Verdict) bool { return verdict.Reason == NotChecked }
	switch {
	case len(x.Nodes) == 0:
		return "it has no nodes"
	case x.Removable > 0:
		return fmt.Sprintf("%d of %s can go", x.Removable, nodes)
	case x.CouldGo > 0 && x.Causes[0].Gain == model.Known(x.CouldGo):
		return x.Causes[0].Title
	case x.CouldGo > 0:
		return fmt.Sprintf("%d of %s could go if all the fixes were made", x.CouldGo, nodes)
	case slices.ContainsFunc(x.Nodes, isUnchecked):
		return "whether a node can go could not be checked"
	}
	return "no node can go"
}

// Lines returns a line for each node of the cause, at most so many. Nodes with the same message share one.
func (c Cause) Lines(most int) (lines []string) {
	var messages []string
	nodes := map[string][]string{}
	for _, verdict := range c.Verdicts {
		if nodes[verdict.Message] == nil {
			messages = append(messages, verdict.Message)
		}
		nodes[verdict.Message] = append(nodes[verdict.Message], verdict.Name)
	}
	left := len(c.Verdicts)
	for _, message := range messages[:min(most, len(messages))] {
		lines = append(lines, model.ListSome(nodes[message], most)+": "+message)
		left -= len(nodes[message])
	}
	if left > 0 {
		lines = append(lines, "and "+model.Plural(left, "more node"))
	}
	return lines
}

// Remedies returns the different changes that the cause's nodes need, at most so many.
func (c Cause) Remedies(most int) (remedies []string) {
	for _, verdict := range c.Verdicts {
		if verdict.Remedy != "" && len(remedies) < most && !slices.Contains(remedies, verdict.Remedy) {
			remedies = append(remedies, verdict.Remedy)
		}
	}
	return remedies
}
