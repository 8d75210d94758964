package ui

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
)

// podsPerCluster keeps one cluster's storm from hiding the others.
const podsPerCluster = 100

// pendingListing shows the pods that cannot be placed, and the clusters that cannot be asked.
func pendingListing(s *scene) listing {
	l := listing{columns: []string{"CLUSTER", "POD", "AGE", "SCHEDULER"}}
	var unknown []entry
	for _, cluster := range s.snapshot.Clusters {
		for _, pod := range cluster.Pending[:min(len(cluster.Pending), podsPerCluster)] {
			l.entries = append(l.entries, s.pendingEntry(cluster, pod))
		}
		if cluster.Pending == nil {
			why := cmp.Or(cluster.Error, cluster.PendingError, "it has not answered yet")
			unknown = append(unknown, entry{
				id: cluster.Ref, mark: span{"?", warn}, title: cluster.Ref,
				cells:   []span{{cluster.Ref, plain}, {"?", dim}, {"?", dim}, {"not known: " + why, dim}},
				explain: func(page *sheet) { page.wrap(span{"Its pending pods cannot be read: " + why, plain}) },
			})
		}
	}
	l.entries = append(l.entries, unknown...)
	l.empty = fmt.Sprintf("No pod is waiting for a node in the %s listed.", model.Plural(len(s.snapshot.Clusters), "cluster"))
	return l
}

func (s *scene) pendingEntry(cluster *fleet.Cluster, pod model.PendingPod) entry {
	name := pod.Namespace + "/" + pod.Name
	var candidates []*model.Row
	for _, row := range cluster.Rows {
		if pod.CouldRunOn(row.Name) {
			candidates = append(candidates, row)
		}
	}
	e := entry{
		id: cluster.Ref + "/" + name, mark: markOf(model.SeverityError), title: name,
		cells: []span{{cluster.Ref, dim}, {name, plain}, {model.Age(s.now.Sub(pod.Since)), plain}, {pod.Scheduler, dim}},
	}
	if len(candidates) == 1 {
		e.pool = candidates[0]
	}
	e.explain = func(page *sheet) {
		page.field("Cluster", spanf(plain, "%s, with %s pending", cluster.Ref, model.Plural(len(cluster.Pending), "pod")))
		page.field("Scheduler", span{cmp.Or(pod.Scheduler, "gives no reason"), plain})
		page.field("Autoscaler", span{cmp.Or(pod.Autoscaler, "has said nothing of this pod"), plain})
		label := "Could run on"
		for _, row := range candidates[:min(len(candidates), podsListed)] {
			text := spanf(plain, "%s: %s live, maximum %s", row.Name, row.Live, row.BoundText(row.Max))
			if row.Severity() == model.SeverityError {
				text = span{text.text + " · " + row.Health[0].Brief, bad}
			}
			page.field(label, text)
			label = ""
		}
		if len(candidates) == 0 {
			page.field(label, spanf(warn, "no pool: it asks for %s, which this cluster does not have", pod.Pool))
		}
	}
	return e
}
