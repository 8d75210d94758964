package health

import (
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// sickNodesNamed is how many nodes a message names.
const sickNodesNamed = 3

// SickNodes returns the nodes that are ready, and so get pods, although another of their conditions is bad.
func SickNodes(row *model.Row, now time.Time) (sick []model.Node) {
	for _, node := range row.Nodes {
		if node.Problems != "" && node.Ready && !node.Leaving && now.Sub(node.Created) > bootTime {
			sick = append(sick, node)
		}
	}
	return sick
}

func (h *healthCheck) checkSickNodes() {
	var named []string
	for _, node := range SickNodes(h.row, h.now) {
		named = append(named, fmt.Sprintf("%s (%s)", node.Name, node.Problems))
	}
	if len(named) > 0 {
		brief := model.Plural(len(named), "sick node")
		h.add(ReasonNodeSick, model.SeverityWarning, brief, "%s: %s", brief, model.ListSome(named, sickNodesNamed))
	}
}
