package fleet

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
)

// distinctName adds to a cluster's name what tells it from its namesakes,
// which the sorting has put next to it.
func distinctName(sorted []*clusterState, i int) string {
	own := sorted[i].cluster
	var namesakes []model.Cluster
	for _, direction := range []int{-1, 1} {
		for j := i + direction; j >= 0 && j < len(sorted) && sorted[j].cluster.Name == own.Name; j += direction {
			namesakes = append(namesakes, sorted[j].cluster)
		}
	}
	if len(namesakes) == 0 {
		return own.Name
	}
	for _, mark := range []func(model.Cluster) string{
		func(c model.Cluster) string { return c.Region },
		func(c model.Cluster) string { return c.Project },
		func(c model.Cluster) string { return strings.Trim(c.Project+"."+c.Region, ".") },
	} {
		if mark(own) != "" && !slices.ContainsFunc(namesakes, func(other model.Cluster) bool { return mark(other) == mark(own) }) {
			return own.Name + "@" + mark(own)
		}
	}
	return own.Name + "@" + strings.ReplaceAll(strings.Trim(string(own.ID), "/"), "/", ".")
}

// withoutTwins drops each context that leads to a cluster which is shown already.
func withoutTwins(clusters []*Cluster) []*Cluster {
	if !slices.ContainsFunc(clusters, func(c *Cluster) bool { return c.Cloud == kube.Cloud }) {
		return clusters
	}
	shown := map[string]bool{}
	for _, cluster := range clusters {
		if cluster.Cloud != kube.Cloud {
			for _, mark := range cluster.marks() {
				shown[mark] = true
			}
		}
	}
	return slices.DeleteFunc(clusters, func(cluster *Cluster) bool {
		if cluster.Cloud != kube.Cloud {
			return false
		}
		twin := false
		for _, mark := range slices.Compact(cluster.marks()) {
			twin, shown[mark] = twin || shown[mark], true
		}
		return twin
	})
}

// marks identify a cluster: its addresses and, since it may have a private one
// that the cloud does not list, its first node.
func (c *Cluster) marks() []string {
	marks := []string{kube.NormalAddress(c.Cluster.Address), c.Address}
	var first model.Node
	for _, row := range c.Rows {
		if len(row.Nodes) > 0 && (first.Name == "" || row.Nodes[0].Name < first.Name) {
			first = row.Nodes[0]
		}
	}
	if first.ProviderID != "" {
		marks = append(marks, first.ProviderID+" "+first.Created.UTC().String())
	}
	return slices.DeleteFunc(marks, func(mark string) bool { return mark == "" })
}
