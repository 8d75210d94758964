package lists

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

const (
	// podsPerCluster keeps one cluster's storm from hiding the others.
	podsPerCluster   = 100
	candidatesListed = 10
)

// NewPending lists the pods that cannot be placed, and the clusters that cannot be asked.
func NewPending(ctx *page.Context) *Page {
	return newPage(ctx, "Pending pods", pendingPods, "CLUSTER", "POD", "AGE", "SCHEDULER")
}

func pendingPods(ctx *page.Context) content {
	var pods, unknown []entry
	for _, cluster := range ctx.Snapshot.Clusters {
		for _, pod := range cluster.Pending[:min(len(cluster.Pending), podsPerCluster)] {
			pods = append(pods, podEntry(ctx, cluster, pod))
		}
		if cluster.Pending == nil {
			unknown = append(unknown, unreadClusterEntry(cluster))
		}
	}
	clusters := model.Plural(len(ctx.Snapshot.Clusters), "cluster")
	return content{append(pods, unknown...), "No pod is waiting for a node in the " + clusters + " listed."}
}

func unreadClusterEntry(cluster *fleet.Cluster) entry {
	why := cmp.Or(cluster.Error, cluster.PendingError, "it has not answered yet")
	return entry{
		id: cluster.Ref, mark: styles.MarkUnknown, title: cluster.Ref,
		cells:   layout.Texts(styles.Plain(cluster.Ref), styles.Dim("?"), styles.Dim("?"), styles.Dim("not known: "+why)),
		explain: func(doc *layout.Document) { doc.Wrap(styles.Plain("Its pending pods cannot be read: " + why)) },
	}
}

func podEntry(ctx *page.Context, cluster *fleet.Cluster, pod model.PendingPod) entry {
	name := pod.Namespace + "/" + pod.Name
	var candidates []*model.Row
	for _, row := range cluster.Rows {
		if pod.CouldRunOn(row.Name) {
			candidates = append(candidates, row)
		}
	}
	selection := page.Selection{Copy: podSnippets(pod.Namespace, pod.Name)}
	selection.Open = func() page.Page { return NewPoolsFor(ctx, cluster, pod) }
	if len(candidates) == 1 {
		selection.Pool = candidates[0]
		selection.Copy = append(selection.Copy, page.Snippet{Kind: "ref", Text: candidates[0].Ref})
	}
	return entry{
		id: cluster.Ref + "/" + name, mark: styles.MarkError, title: name, selection: selection, opens: "make room", words: pod.Pool,
		cells:   layout.Texts(styles.Dim(cluster.Ref), styles.Plain(name), styles.Plain(ctx.Age(pod.Since)), styles.Dim(pod.Scheduler)),
		explain: func(doc *layout.Document) { explainPod(doc, cluster, pod, candidates) },
	}
}

func podSnippets(namespace, name string) []page.Snippet {
	describe := "kubectl describe pod --namespace " + model.ShellWord(namespace) + " " + model.ShellWord(name)
	return []page.Snippet{{Kind: "pod", Text: name}, {Kind: "command", Text: describe}}
}

func explainPod(doc *layout.Document, cluster *fleet.Cluster, pod model.PendingPod, candidates []*model.Row) {
	doc.Field("Cluster", styles.Plain(fmt.Sprintf("%s, with %s pending", cluster.Ref, model.Plural(len(cluster.Pending), "pod"))))
	doc.Field("Scheduler", styles.Plain(cmp.Or(pod.Scheduler, "gives no reason")))
	doc.Field("Autoscaler", styles.Plain(cmp.Or(pod.Autoscaler, "has said nothing about this pod")))
	label := "May run on"
	if len(candidates) == 0 {
		doc.Field(label, styles.Warn("no pool: it asks for "+pod.Pool+", which this cluster does not have"))
	}
	for _, row := range candidates[:min(len(candidates), candidatesListed)] {
		text := styles.Plain(fmt.Sprintf("%s: %s live, maximum %s", row.Name, row.Live, row.BoundText(row.Max)))
		if row.Severity() == model.SeverityError {
			text = styles.Bad(text.Value + " · " + row.Health[0].Brief)
		}
		doc.Field(label, text)
		label = ""
	}
}
