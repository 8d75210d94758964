package lists

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/ui/internal/detail"
	"github.com/poolguard/poolguard/ui/internal/grid"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// nodeDetails is what the snapshot does not keep of a pool's nodes.
type nodeDetails struct {
	nodes []report.Node
	// missing says what has not been read.
	missing string
}

// NewNodes lists a pool's nodes at once, and adds their conditions and events when those are read. Enter leads to a node's pods.
func NewNodes(ctx *page.Context, of *model.Row) *Page {
	key := page.KeyOf(&of.Pool)
	meanwhile := nodesBuilder(key, nodeDetails{missing: "conditions and events are being read"})
	p := newPage(ctx, "Nodes of "+of.Ref, meanwhile, "NODE", "STATUS", "CPU", "MEM", "VERSION", "AGE", "ZONE")
	p.widestShare = 0
	p.load = &loader{
		meanwhile: meanwhile,
		basis:     func(ctx *page.Context) string { return nodesBasis(ctx.Row(key)) },
		prepare: func(ctx *page.Context) func() builder {
			row := ctx.Row(key)
			if row == nil {
				return func() builder { return meanwhile }
			}
			backend, lifetime, cluster := ctx.Backend, ctx.Lifetime, ctx.Snapshot.ClusterOf(row)
			return func() builder {
				nodes, notChecked, err := backend.Nodes(lifetime, cluster, row)
				if err != nil {
					notChecked = []string{err.Error()}
				}
				return nodesBuilder(key, nodeDetails{nodes: nodes, missing: strings.Join(notChecked, "; ")})
			}
		},
	}
	return p
}

func nodesBasis(row *model.Row) string {
	if row == nil {
		return ""
	}
	var basis strings.Builder
	fmt.Fprint(&basis, len(row.Machines), row.Desired)
	for _, node := range row.Nodes {
		basis.WriteString(node.Name + row.NodeStatus(node))
	}
	return basis.String()
}

func nodesBuilder(key page.PoolKey, details nodeDetails) builder {
	byName := map[string]report.Node{}
	for _, node := range details.nodes {
		byName[node.Name] = node
	}
	return func(ctx *page.Context) content {
		row := ctx.Row(key)
		if row == nil {
			return content{whenEmpty: "Its source no longer lists this pool."}
		}
		if row.Nodes == nil {
			return content{whenEmpty: "Its nodes are not known while the cluster does not answer. " + row.ClusterError}
		}
		var entries []entry
		for _, node := range detail.NotReadyFirst(row, len(row.Nodes)) {
			entries = append(entries, nodeEntry(ctx, row, node, byName[node.Name], details.missing))
		}
		for _, machine := range details.nodes {
			if !machine.Registered {
				entries = append(entries, machineEntry(ctx, row, machine))
			}
		}
		return content{entries, "The pool has no nodes."}
	}
}

func machineEntry(ctx *page.Context, row *model.Row, machine report.Node) entry {
	none := styles.Dim("-")
	return entry{
		id: "machine " + machine.Name, mark: styles.MarkNone, title: machine.Name,
		cells: layout.Texts(
			styles.Plain(words.NodeName(machine.Name, ctx.Width/3)), styles.Warn(machine.Status), none, none,
			styles.Plain(words.Version(machine.Version)), none, styles.Dim(machine.Zone),
		),
		selection: page.Selection{Pool: row, Copy: []page.Snippet{{Kind: "id", Text: machine.Machine}}},
		explain:   func(doc *layout.Document) { addFacts(doc, machine.Facts(ctx.Now)) },
	}
}

func addFacts(doc *layout.Document, facts []report.Fact) {
	for _, fact := range facts {
		text := styles.Plain(fact.Text)
		if fact.Bad {
			text = styles.Warn(fact.Text)
		}
		doc.Field(fact.Label, text)
	}
}

func nodeEntry(ctx *page.Context, row *model.Row, node model.Node, details report.Node, missing string) entry {
	usage, mark := node.Usage, styles.MarkNone
	backend, lifetime := ctx.Backend, ctx.Lifetime
	var offer key.Binding
	if detail.IsSick(row, node) {
		mark, offer = detail.NodeStatus(row, node).Tone.Text("!"), page.First(ctx.NodeHints(row, &node))
	}
	return entry{
		id: node.Name, mark: mark, title: node.Name, opens: "pods",
		readMore: func() func(*layout.Document) { return podTable(readPods(lifetime, backend, row.Pool, node)) },
		draw: func(doc *layout.Document, height int) {
			grid.Grid{Title: "Nodes", Cells: grid.Of(row, ctx.Now), Selected: node.Name}.AddTo(doc, height)
		},
		cells: layout.Texts(
			styles.Plain(words.NodeName(node.Name, ctx.Width/3)), detail.NodeStatus(row, node),
			detail.Percent(row, usage.CPU()), detail.Percent(row, usage.Memory()),
			styles.Plain(words.Version(node.Version)), styles.Dim(ctx.Age(node.Created)), styles.Dim(node.Zone),
		),
		selection: page.Selection{
			Pool: row, Node: &node, Offer: offer,
			Copy: []page.Snippet{{Kind: "node", Text: node.Name}}, Open: func() page.Page { return newPods(ctx, row, node) },
		},
		explain: func(doc *layout.Document) {
			addFacts(doc, details.Facts(ctx.Now))
			doc.Field("Not checked", styles.Dim(missing))
			doc.Phrases("Type", details.MachineType, node.Zone, string(node.Version), ctx.Age(node.Created)+" old")
			doc.Field("Allocatable", styles.Plain(amount(usage.Allocatable)))
			if usage.Read {
				doc.Field("Requested", styles.Plain(amount(usage.Requested)))
				doc.Field("Free", styles.Plain(amount(usage.Allocatable.Minus(usage.Requested))))
			}
			doc.Field("Address", styles.Plain(node.Address))
			doc.Field("Machine", styles.Dim(node.ProviderID))
		},
	}
}

func cpuText(r model.Resources) string { return fmt.Sprint(r.MilliCPU, "m") }

func memoryText(r model.Resources) string { return fmt.Sprint(r.Memory>>20, "Mi") }

func amount(r model.Resources) string { return "CPU " + cpuText(r) + " · memory " + memoryText(r) }

// newPods lists a node's pods, and again when the node changes.
func newPods(ctx *page.Context, row *model.Row, node model.Node) *Page {
	present := func(ctx *page.Context) model.Node {
		if now := ctx.Row(page.KeyOf(&row.Pool)); now != nil {
			i := slices.IndexFunc(now.Nodes, func(other model.Node) bool { return other.Name == node.Name })
			if i >= 0 {
				return now.Nodes[i]
			}
		}
		return model.Node{Name: node.Name}
	}
	return newLoadingPage(ctx, "Pods on "+node.Name, loader{
		basis: func(ctx *page.Context) string { return fmt.Sprint(present(ctx)) },
		prepare: func(ctx *page.Context) func() builder {
			backend, lifetime, node := ctx.Backend, ctx.Lifetime, present(ctx)
			return func() builder {
				pods := readPods(lifetime, backend, row.Pool, node)
				return func(*page.Context) content { return pods }
			}
		},
	}, podColumns...)
}

var podColumns = []string{"POD", "STATUS", "CPU", "MEM", "WORKLOAD"}

func podTable(pods content) func(*layout.Document) {
	rows := [][]styles.Text{layout.Header(podColumns...)}
	for _, pod := range pods.entries {
		rows = append(rows, pod.cells)
	}
	return func(doc *layout.Document) {
		doc.Gap()
		if len(pods.entries) == 0 {
			doc.Wrap(styles.Dim(pods.whenEmpty))
			return
		}
		doc.Table(rows)
	}
}

func readPods(ctx context.Context, backend page.Backend, pool model.Pool, node model.Node) content {
	pods, err := backend.PodsOn(ctx, pool, node.Name)
	if err != nil {
		return content{whenEmpty: "Its pods cannot be read: " + err.Error()}
	}
	entries := make([]entry, len(pods))
	for i, pod := range pods {
		entries[i] = nodePodEntry(node, pod)
	}
	return content{entries, "No pod runs on this node."}
}

func nodePodEntry(node model.Node, pod model.NodePod) entry {
	name, status := pod.Workload.Namespace+"/"+pod.Name, styles.Warn(pod.Status)
	if pod.Status == "Ready" {
		status = styles.Good(pod.Status)
	}
	share := model.Usage{Allocatable: node.Usage.Allocatable, Requested: pod.Requests, Read: true}
	workload := pod.Workload.Kind + " " + pod.Workload.Name
	return entry{
		id: name, mark: styles.MarkNone, title: name, selection: page.Selection{Copy: podSnippets(pod.Workload.Namespace, pod.Name)},
		cells: layout.Texts(
			styles.Plain(name), status, styles.Plain(cpuText(pod.Requests)), styles.Plain(memoryText(pod.Requests)), styles.Dim(workload),
		),
		explain: func(doc *layout.Document) {
			doc.Field("Workload", styles.Plain(workload))
			doc.Field("Requests", styles.Plain(amount(pod.Requests)))
			doc.Field("Of the node", styles.Plain("CPU "+model.PercentText(share.CPU())+" · memory "+model.PercentText(share.Memory())))
		},
	}
}
