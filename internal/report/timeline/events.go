package timeline

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// life is when a node came and went. Either is zero if that is not known, or has not happened.
type life struct {
	name       string
	came, went time.Time
	// onlyLastSeen means that no event tells of its removal, so that went is the time of its last one.
	onlyLastSeen bool
}

// nodes is what is known of the pool's nodes, those that have gone included.
type nodes struct {
	lives []life
	isOwn map[string]bool
	// strays are the nodes that have gone and may have been of any pool.
	strays []life
}

var (
	arrivals   = []string{"RegisteredNode", "Starting"}
	departures = []string{"RemovingNode", "DeletingNode"}
	// routine are the events that every node has.
	routine = []string{
		"NodeHasSufficientMemory", "NodeHasNoDiskPressure", "NodeHasSufficientPID", "NodeAllocatableEnforced", "InvalidDiskCapacity",
		"Synced", "Unconsolidatable", "DisruptionBlocked", "Ready", "Launched", "Registered", "Initialized", "Finalized",
	}
)

func nodesOf(in Input) nodes {
	found, exists := nodes{isOwn: map[string]bool{}}, map[string]bool{}
	owners := map[string]*model.Row{}
	for _, row := range in.Neighbours {
		for _, node := range row.Nodes {
			exists[node.Name] = true
			if owner, isSeen := owners[stemOf(node.Name)]; isSeen && owner != row {
				owners[stemOf(node.Name)] = nil
				continue
			}
			owners[stemOf(node.Name)] = row
		}
	}
	delete(owners, "")
	for _, node := range in.Row.Nodes {
		found.isOwn[node.Name] = true
		if !in.Row.Parks(node) {
			found.lives = append(found.lives, life{name: node.Name, came: node.Created})
		}
	}
	for _, gone := range goneNodes(in.Events, exists, in.Now) {
		owner := owners[stemOf(gone.name)]
		switch {
		case owner != nil && owner.ID == in.Row.ID, len(in.Neighbours) == 1:
			found.isOwn[gone.name] = true
			found.lives = append(found.lives, gone)
		case owner == nil:
			found.strays = append(found.strays, gone)
		}
	}
	return found
}

// namedByAddress matches the names that say nothing of a pool.
var namedByAddress = regexp.MustCompile(`^(ip-\d|i-[0-9a-f]+($|\.)|\d+\.)`)

// stemOf is the part of a node's name that its pool's other nodes share, or "".
func stemOf(name string) string {
	end := strings.LastIndex(name, "-")
	if end < 0 || namedByAddress.MatchString(name) {
		return ""
	}
	return name[:end]
}

// joining is how long after its kubelet's first event a Node may still be about to appear.
const joining = 30 * time.Second

// goneNodes finds, in events that are oldest first, the nodes that no longer exist.
func goneNodes(events []model.Event, exists map[string]bool, now time.Time) (gone []life) {
	indexes := map[string]int{}
	for _, event := range events {
		if event.Kind != "Node" || exists[event.Name] {
			continue
		}
		if _, isListed := indexes[event.Name]; !isListed {
			indexes[event.Name] = len(gone)
			gone = append(gone, life{name: event.Name, onlyLastSeen: true})
		}
		node := &gone[indexes[event.Name]]
		if slices.Contains(arrivals, event.Reason) && node.came.IsZero() {
			node.came = event.At
		}
		if node.onlyLastSeen {
			node.went, node.onlyLastSeen = event.At, !slices.Contains(departures, event.Reason)
		}
	}
	return slices.DeleteFunc(gone, func(node life) bool { return node.onlyLastSeen && now.Sub(node.came) < joining })
}

func (l life) farewell() string {
	if l.onlyLastSeen {
		return l.name + " was last seen, and has gone since"
	}
	return l.name + " was removed"
}

func (n nodes) entries() (entries []Entry) {
	for _, node := range n.lives {
		entries = append(entries,
			Entry{At: node.came, Origin: FromNodes, Message: node.name + " joined"},
			Entry{At: node.went, Origin: FromNodes, Message: node.farewell()},
		)
	}
	for _, node := range n.strays {
		entries = append(entries, Entry{At: node.went, Origin: FromNodes, Message: node.farewell() + "; its pool is not known"})
	}
	return slices.DeleteFunc(entries, func(entry Entry) bool { return entry.At.IsZero() })
}

func eventEntries(in Input, nodes nodes) (entries []Entry) {
	for _, event := range in.Events {
		origin, isOurs := originOf(event, in.Row, nodes)
		if !isOurs || slices.Contains(routine, event.Reason) {
			continue
		}
		message := event.Reason + ": " + event.Message
		if event.Kind != "ConfigMap" && !strings.Contains(message, event.Name) {
			message = event.Name + ": " + message
		}
		isBad := event.Warning || event.Reason == "NodeNotReady"
		entries = append(entries, Entry{At: event.At, Origin: origin, Message: message, Warning: isBad, Count: event.Count})
	}
	return entries
}

func originOf(event model.Event, row *model.Row, nodes nodes) (Origin, bool) {
	switch event.Kind {
	case "Node":
		isCovered := slices.Contains(arrivals, event.Reason) || slices.Contains(departures, event.Reason)
		return FromNodes, nodes.isOwn[event.Name] && !isCovered
	case "NodePool":
		return FromKarpenter, event.Name == row.NodePoolName()
	case "NodeClaim":
		return FromKarpenter, stemOf(event.Name) == row.NodePoolName()
	}
	isOwnNode := func(word string) bool { return nodes.isOwn[strings.Trim(word, `,:"`)] }
	isOfCluster := event.Reason == "ClusterUnhealthy" && len(row.Autoscaler) > 0
	return FromAutoscaler, isOfCluster || row.IsGroupIn(event.Message) || slices.ContainsFunc(strings.Fields(event.Message), isOwnNode)
}
