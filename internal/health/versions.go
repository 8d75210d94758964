package health

import (
	"fmt"
	"maps"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

func (h *healthCheck) checkVersions() {
	row := h.row
	if row.Cluster.OutOfSupport {
		h.add(ReasonOutOfSupport, model.SeverityWarning, "out of support",
			"its cluster's version %s is out of standard support", row.Cluster.Version.Short())
	}
	if minors := row.Version.MinorsBehind(row.Cluster.Version); minors > 0 {
		severity := model.SeverityInfo
		if minors >= widestSkew {
			severity = model.SeverityWarning
		}
		h.add(ReasonVersionBehind, severity, "version behind",
			"%s behind its control plane at %s", model.Plural(minors, "minor version"), row.Cluster.Version.Short())
	}
	if row.NewerImage != "" {
		h.add(ReasonNewerImage, model.SeverityInfo, "newer image", "node image %s is available; it runs %s", row.NewerImage, row.Image)
	}
}

// checkMixedVersions finds nodes that a roll has left behind: those older than
// the pool's own version, or than its newest node.
func (h *healthCheck) checkMixedVersions() {
	row := h.row
	if h.rolling() || row.State == model.StateUpgrading {
		return
	}
	counts := nodesByVersion(row)
	if len(counts) == 0 || (len(counts) == 1 && counts[row.Version] > 0) {
		return
	}
	versions := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(versions, model.Version.Compare)
	oldest, newest := versions[0], versions[len(versions)-1]
	if row.Version.Compare(newest) > 0 {
		newest = row.Version
	}
	behind, total := 0, 0
	for version, count := range counts {
		total += count
		if version.Compare(newest) < 0 {
			behind += count
		}
	}
	if behind == 0 {
		return
	}
	old := oldest.Short()
	if old == newest.Short() {
		old = string(oldest) // only the vendor's build differs
	}
	if behind > counts[oldest] {
		old += " or another older version"
	}
	severity := model.SeverityWarning
	if row.ReadOnly != "" || row.Karpenter != nil {
		severity = model.SeverityInfo // Karpenter and its like replace nodes in their own time
	}
	h.add(ReasonMixedVersions, severity, fmt.Sprintf("%d of %d on %s", behind, total, old),
		"%d of %s still on %s", behind, model.Plural(total, "node"), old)
}

// nodesByVersion counts the nodes that are staying, or the cloud's machines if the cluster cannot be read.
func nodesByVersion(row *model.Row) map[model.Version]int {
	counts := map[model.Version]int{}
	for _, node := range row.Nodes {
		if !node.Leaving && !row.Parks(node) {
			counts[node.Version]++
		}
	}
	for _, machine := range row.Machines {
		if row.Nodes == nil && machine.State == model.MachineRunning {
			counts[machine.Version]++
		}
	}
	maps.DeleteFunc(counts, func(version model.Version, _ int) bool { return version != row.Version && !version.Valid() })
	delete(counts, "")
	return counts
}
