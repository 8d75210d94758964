package placement

// domain is the number of one value of a topology key.
type domain int32

const (
	notLookedUp domain = iota
	unlabelled
	firstDomain
)

// topologyKey numbers the values of a node label, since looking labels up is most of a large play's cost.
type topologyKey struct {
	label   string
	index   int
	domains map[string]domain
}

func (k *topologyKey) of(node *Node) domain {
	if k.index < len(node.domains) && node.domains[k.index] != notLookedUp {
		return node.domains[k.index]
	}
	for len(node.domains) <= k.index {
		node.domains = append(node.domains, notLookedUp)
	}
	found := unlabelled
	if value, labelled := node.Labels[k.label]; labelled {
		if k.domains[value] == notLookedUp {
			k.domains[value] = firstDomain + domain(len(k.domains))
		}
		found = k.domains[value]
	}
	node.domains[k.index] = found
	return found
}

// tally counts pods or nodes by domain. It holds no zeros.
type tally struct {
	key    *topologyKey
	counts map[domain]int
	// admits, if set, leaves some nodes out.
	admits func(*Node) bool
}

func (t *topology) newTally(label string, admits func(*Node) bool) *tally {
	if t.keys[label] == nil {
		t.keys[label] = &topologyKey{label: label, index: len(t.keys), domains: map[string]domain{}}
	}
	return &tally{key: t.keys[label], counts: map[domain]int{}, admits: admits}
}

func (t *tally) add(node *Node, n int) {
	in := t.key.of(node)
	if in == unlabelled || (t.admits != nil && !t.admits(node)) {
		return
	}
	t.counts[in] += n
	if t.counts[in] == 0 {
		delete(t.counts, in)
	}
}

func (t *tally) at(node *Node) (count int, labelled bool) {
	in := t.key.of(node)
	return t.counts[in], in != unlabelled
}
