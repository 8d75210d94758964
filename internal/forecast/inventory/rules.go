package inventory

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
)

// NodeRules is what a pod asks of a node's labels and taints.
type NodeRules struct {
	Index int
	// LabelKeys are the node labels that the rules look at.
	LabelKeys   []string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
}

func newNodeRules(index int, spec *corev1.PodSpec) *NodeRules {
	rules := &NodeRules{
		Index: index, LabelKeys: slices.Collect(maps.Keys(spec.NodeSelector)), tolerations: spec.Tolerations,
		affinity: nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity),
	}
	if spec.Affinity != nil {
		rules.LabelKeys = append(rules.LabelKeys, keysOf(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)...)
	}
	slices.Sort(rules.LabelKeys)
	rules.LabelKeys = slices.Compact(rules.LabelKeys)
	return rules
}

func keysOf(selector *corev1.NodeSelector) (keys []string) {
	for _, term := range selector.NodeSelectorTerms {
		for _, expression := range term.MatchExpressions {
			keys = append(keys, expression.Key)
		}
	}
	return keys
}

func (n *Node) object() *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}}
}

// Selects reports whether the node selector and the required node affinity allow the node.
func (r *NodeRules) Selects(node *Node) bool {
	matches, _ := r.affinity.Match(node.object()) // a term that cannot be parsed matches nothing
	return matches
}

// Tolerates reports whether no taint keeps the pod away.
func (r *NodeRules) Tolerates(taints []corev1.Taint) bool {
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	_, found := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), taints, r.tolerations, repels, true)
	return !found
}

var cordon = []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}

// ToleratesCordon reports whether the scheduler may put the pod on a cordoned node.
func (r *NodeRules) ToleratesCordon() bool { return r.Tolerates(cordon) }

// PodRules is what a pod requires of the places of other pods.
type PodRules struct {
	Affinity, AntiAffinity []*Term
	Spread                 []Spread
}

// Term selects pods, and names the node label whose values are its domains. Equal terms are one value.
type Term struct {
	TopologyKey string
	// Namespaces are those that it names. NamespaceSelector, unless it is nil, adds more.
	Namespaces        []string
	NamespaceSelector labels.Selector
	Selector          labels.Selector
}

// Matches reports whether a term selects a group's pods.
func (c *Cluster) Matches(term *Term, group *Group) bool {
	inNamespace := slices.Contains(term.Namespaces, group.Namespace) ||
		(term.NamespaceSelector != nil && term.NamespaceSelector.Matches(c.NamespaceLabels(group.Namespace)))
	return inNamespace && term.Selector.Matches(group.Labels)
}

// Spread is a topology spread constraint that forbids scheduling.
type Spread struct {
	*Term
	MaxSkew, MinDomains int
	// HonorsAffinity and HonorsTaints leave out of the domains the nodes that the pod cannot use.
	HonorsAffinity, HonorsTaints bool
}

func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

func (b *Builder) podRulesOf(pod *corev1.Pod) *PodRules {
	var rules PodRules
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	if affinity.PodAffinity != nil {
		rules.Affinity = b.termsOf(pod, affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity.PodAntiAffinity != nil {
		rules.AntiAffinity = b.termsOf(pod, affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			rules.Spread = append(rules.Spread, b.spreadOf(pod, constraint))
		}
	}
	if len(rules.Affinity)+len(rules.AntiAffinity)+len(rules.Spread) == 0 {
		return nil
	}
	key := fmt.Sprint(rules.Affinity, rules.AntiAffinity, rules.Spread) // the terms print as their addresses
	return intern(b.podRules, key, func() *PodRules { return &rules })
}

func (b *Builder) termsOf(pod *corev1.Pod, required []corev1.PodAffinityTerm) (terms []*Term) {
	for _, spec := range required {
		term := Term{TopologyKey: spec.TopologyKey, Namespaces: spec.Namespaces, Selector: selectorOf(spec.LabelSelector)}
		if spec.NamespaceSelector != nil {
			term.NamespaceSelector = selectorOf(spec.NamespaceSelector)
			b.noteNamespaceSelector(term.NamespaceSelector)
		} else if len(term.Namespaces) == 0 {
			term.Namespaces = []string{pod.Namespace}
		}
		terms = append(terms, b.internTerm(term))
	}
	return terms
}

func (b *Builder) spreadOf(pod *corev1.Pod, constraint corev1.TopologySpreadConstraint) Spread {
	selector := selectorOf(constraint.LabelSelector)
	for _, key := range constraint.MatchLabelKeys {
		value, has := pod.Labels[key]
		requirement, err := labels.NewRequirement(key, selection.Equals, []string{value})
		if has && err == nil {
			selector = selector.Add(*requirement)
		}
	}
	return Spread{
		Term:    b.internTerm(Term{TopologyKey: constraint.TopologyKey, Namespaces: []string{pod.Namespace}, Selector: selector}),
		MaxSkew: int(constraint.MaxSkew), MinDomains: int(ptr.Deref(constraint.MinDomains, 1)),
		HonorsAffinity: ptr.Deref(constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor,
		HonorsTaints:   ptr.Deref(constraint.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor,
	}
}

func (b *Builder) internTerm(term Term) *Term {
	// The selectors of everything and of nothing both print as "".
	key := fmt.Sprintf("%s|%q|%v|%s|%t", term.TopologyKey, term.Namespaces, term.NamespaceSelector, term.Selector, term.Selector.Empty())
	return intern(b.terms, key, func() *Term { return &term })
}

// noteNamespaceSelector remembers that namespaces must be read, unless their names decide.
func (b *Builder) noteNamespaceSelector(selector labels.Selector) {
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if requirement.Key() != corev1.LabelMetadataName {
			b.needs[Namespaces] = true
		}
	}
}
