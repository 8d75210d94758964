package forecast

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// template is what every new node of a pool gets.
type template struct {
	labels map[string]string
	// inherited are the labels, such as the zone, whose value a new node takes from the one that it replaces.
	inherited []string
	// ownName are the labels whose value is the node's name.
	ownName []string
	// requirements limit the values that are inherited.
	requirements []model.Requirement
	taints       []corev1.Taint
	// daemons has one pod of each DaemonSet that runs in the pool.
	daemons []*inventory.Pod
}

func templateOf(pool Pool, nodes []*placement.Node) template {
	t := template{labels: map[string]string{}, inherited: []string{corev1.LabelTopologyZone}}
	if len(nodes) == 0 {
		return t
	}
	t.requirements = pool.Requirements
	for _, requirement := range pool.Requirements {
		t.inherited = append(t.inherited, requirement.Key) // Karpenter picks the value that the node's pods need
	}
	every := func(holds func(*placement.Node) bool) bool {
		return !slices.ContainsFunc(nodes, func(node *placement.Node) bool { return !holds(node) })
	}
	for key, value := range nodes[0].Labels {
		switch {
		case key == corev1.LabelHostname || every(func(node *placement.Node) bool { return isOwnName(node.Node, key) }):
			t.ownName = append(t.ownName, key)
		case pool.OnlyDeclared && !isSystemLabel(key):
		case every(func(node *placement.Node) bool { return hasLabel(node.Node, key) && node.Labels[key] == value }):
			t.labels[key] = value
		case isSystemLabel(key) && every(func(node *placement.Node) bool { return hasLabel(node.Node, key) }):
			t.inherited = append(t.inherited, key)
		}
	}
	maps.Copy(t.labels, pool.Labels)

	for _, taint := range nodes[0].Taints {
		same := func(other corev1.Taint) bool { return other.MatchTaint(&taint) && other.Value == taint.Value }
		if !pool.OnlyDeclared && every(func(node *placement.Node) bool { return slices.ContainsFunc(node.Taints, same) }) {
			t.taints = append(t.taints, taint)
		}
	}
	t.taints = append(slices.DeleteFunc(t.taints, inventory.IsPassingTaint), inventory.TaintsOf(pool.Taints)...)
	t.daemons = daemonsOf(nodes)
	return t
}

func hasLabel(node *inventory.Node, key string) bool {
	_, has := node.Labels[key]
	return has
}

func isOwnName(node *inventory.Node, key string) bool {
	value := node.Labels[key]
	return value != "" && (value == node.Name || value == node.Labels[corev1.LabelHostname])
}

// systemDomains are those of the labels that Kubernetes, a cloud or a node's agents set.
var systemDomains = []string{
	"kubernetes.io", "k8s.io", "amazonaws.com", "aws.com", "k8s.aws", "eksctl.io", "google.com", "gke.io", "azure.com",
	"ionos.com", "karpenter.sh", "nvidia.com", "digitalocean.com", "scaleway.com", "linode.com", "gardener.cloud", "hetzner.cloud",
}

func isSystemLabel(key string) bool {
	domain, _, hasDomain := strings.Cut(key, "/")
	if !hasDomain {
		return slices.Contains([]string{"agentpool", "arch", "privateVLAN", "publicVLAN"}, key)
	}
	if domain == "node-role.kubernetes.io" || strings.HasSuffix(domain, "node-restriction.kubernetes.io") {
		return false // a kubelet may not set these, so a person did
	}
	inDomain := func(system string) bool { return strings.HasSuffix("."+domain, "."+system) }
	return strings.HasPrefix(domain, "topology.") || slices.ContainsFunc(systemDomains, inDomain)
}

func daemonsOf(nodes []*placement.Node) []*inventory.Pod {
	found := map[model.Workload]*inventory.Pod{}
	for _, node := range nodes {
		for _, pod := range node.Pods {
			if pod.Daemon && !pod.Terminating {
				found[*pod.Workload] = pod
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), byName)
}

// node describes a new node of the same size and zone as an old one. serial makes its name unique.
func (t template) node(like *inventory.Node, serial int) *inventory.Node {
	name := fmt.Sprintf("new node %d", serial) // no real node has a space in its name
	node := &inventory.Node{Name: name, Labels: maps.Clone(t.labels), Taints: t.taints, Allocatable: like.Allocatable}
	for _, key := range t.inherited {
		if hasLabel(like, key) {
			node.Labels[key] = like.Labels[key]
		}
	}
	for _, requirement := range t.requirements {
		satisfy(requirement, node.Labels)
	}
	for _, key := range t.ownName {
		node.Labels[key] = name
	}
	return node
}

// satisfy changes a label that a requirement no longer allows.
func satisfy(requirement model.Requirement, labels map[string]string) {
	isListed := slices.Contains(requirement.Values, labels[requirement.Key])
	switch operator := corev1.NodeSelectorOperator(requirement.Operator); {
	case operator == corev1.NodeSelectorOpIn && !isListed && len(requirement.Values) > 0:
		labels[requirement.Key] = requirement.Values[0]
	case operator == corev1.NodeSelectorOpNotIn && isListed, operator == corev1.NodeSelectorOpDoesNotExist:
		delete(labels, requirement.Key)
	}
}

// addNode adds a new node, with its DaemonSets' pods.
func (f *Forecaster) addNode(like *placement.Node, serial int) *placement.Node {
	node := f.scheduler.Add(f.template.node(like.Node, serial))
	for _, daemon := range f.template.daemons {
		if daemon.NodeRules.Selects(node.Node) && daemon.NodeRules.Tolerates(node.Taints) {
			f.scheduler.Bind(daemon, node)
		}
	}
	return node
}

// missingLabels returns the labels that a pod looks at, that its node has, and that a new node would lack.
func (f *Forecaster) missingLabels(pod *inventory.Pod) (missing []string) {
	old := f.scheduler.Node(pod.Node).Node
	fresh := f.template.node(old, 0)
	if pod.NodeRules.Selects(fresh) {
		return nil
	}
	for _, key := range pod.NodeRules.LabelKeys {
		if hasLabel(old, key) && fresh.Labels[key] != old.Labels[key] {
			missing = append(missing, key+"="+old.Labels[key])
		}
	}
	return missing
}
