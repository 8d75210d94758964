package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

// verdict is the first filter that a node fails, or fits.
type verdict uint8

const (
	notJudged verdict = iota
	fits
	notReady
	cordoned
	tainted
	notSelected
	volumeOutOfReach
	noRoom
	portTaken
	skewed
	lacksCompany
	badCompany
)

var verdictWords = map[verdict]string{
	notReady:         "not ready",
	cordoned:         "cordoned",
	tainted:          "a taint that it does not tolerate",
	notSelected:      "ruled out by its node selector or affinity",
	volumeOutOfReach: "out of its volume's reach",
	portTaken:        "its host port is taken",
	skewed:           "ruled out by its topology spread",
	lacksCompany:     "ruled out by its pod affinity",
	badCompany:       "ruled out by pod anti-affinity",
}

// filter judges nodes for one pod, as the cluster stands.
type filter struct {
	scheduler *Scheduler
	pod       *inventory.Pod
	// neighbours is worked out when the first node gets that far.
	neighbours *neighbourRules
}

// quickly is judge with the cheapest test first, for a caller that only asks whether the pod fits.
func (f *filter) quickly(node *Node) verdict {
	if node.Free.Lacks(&f.pod.Requests) != "" && node.sized {
		return noRoom
	}
	return f.judge(node)
}

func (f *filter) judge(node *Node) verdict {
	if found := node.judgeRules(f.pod.NodeRules); found != fits {
		return found
	}
	for _, volume := range f.pod.Volumes {
		if !volume.Reaches(node.Node) {
			return volumeOutOfReach
		}
	}
	if node.Free.Lacks(&f.pod.Requests) != "" && node.sized {
		return noRoom
	}
	for _, port := range f.pod.HostPorts {
		if slices.ContainsFunc(node.Pods, func(other *inventory.Pod) bool { return slices.ContainsFunc(other.HostPorts, port.Conflicts) }) {
			return portTaken
		}
	}
	if f.neighbours == nil {
		f.neighbours = f.scheduler.neighbourRulesOf(f.pod)
	}
	return f.neighbours.judge(node)
}

func (n *Node) judgeRules(rules *inventory.NodeRules) verdict {
	if rules.Index >= len(n.verdicts) {
		n.verdicts = append(n.verdicts, make([]verdict, rules.Index+1-len(n.verdicts))...)
	}
	found := &n.verdicts[rules.Index]
	switch {
	case *found != notJudged:
	case n.NotReady:
		*found = notReady
	case n.Cordoned && !rules.ToleratesCordon():
		*found = cordoned
	case !rules.Tolerates(n.Taints):
		*found = tainted
	case !rules.Selects(n.Node):
		*found = notSelected
	default:
		*found = fits
	}
	return *found
}

// Fits reports whether some open node would take the pod.
func (s *Scheduler) Fits(pod *inventory.Pod) bool {
	filter := filter{scheduler: s, pod: pod}
	for _, node := range slices.Backward(s.nodes) { // new nodes are the likeliest
		if !node.closed && filter.quickly(node) == fits {
			return true
		}
	}
	return false
}

// cause is a verdict, with the resource that is lacking if it is noRoom.
type cause struct {
	verdict  verdict
	resource corev1.ResourceName
}

func (f *filter) causeAt(node *Node) cause {
	found := cause{verdict: f.judge(node)}
	if found.verdict == noRoom {
		found.resource = node.Free.Lacks(&f.pod.Requests)
	}
	return found
}

func (c cause) String() string {
	switch c.resource {
	case "":
		return verdictWords[c.verdict]
	case corev1.ResourcePods:
		return "no free pod slot"
	case corev1.ResourceCPU:
		return "too little free CPU"
	}
	return "too little free " + string(c.resource)
}

// WhyNotOn says why one node would not take the pod, or returns "".
func (s *Scheduler) WhyNotOn(pod *inventory.Pod, node *Node) string {
	filter := filter{scheduler: s, pod: pod}
	return filter.causeAt(node).String()
}

// WhyNot says why no open node takes the pod. The nodes that came nearest are first.
func (s *Scheduler) WhyNot(pod *inventory.Pod) string {
	filter := filter{scheduler: s, pod: pod}
	var plain [badCompany + 1]int
	counts := map[cause]int{}
	for _, node := range s.nodes {
		if node.closed {
			continue
		}
		if found := filter.causeAt(node); found.resource != "" {
			counts[found]++
		} else {
			plain[found.verdict]++
		}
	}
	for found, count := range plain {
		if count > 0 && verdict(found) != fits {
			counts[cause{verdict: verdict(found)}] = count
		}
	}
	nearestFirst := func(a, b cause) int {
		return cmp.Or(cmp.Compare(b.verdict, a.verdict), cmp.Compare(a.resource, b.resource))
	}
	var parts []string
	for _, found := range slices.SortedFunc(maps.Keys(counts), nearestFirst) {
		parts = append(parts, fmt.Sprintf("%s (%s)", found, model.Plural(counts[found], "node")))
	}
	return cmp.Or(strings.Join(parts, ", "), "no other node is left")
}
