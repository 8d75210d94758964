package fleet

import (
	"slices"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

// pendingIndex remembers which pending pods suit which pools. It is filled in as rows ask.
type pendingIndex struct {
	// kinds has one pod for each set of needs.
	kinds []*model.PendingPod
	// suits is by a pod's needs and a node's shape.
	suits map[[2]string]bool
	// lists are by the kinds that they hold, so that like pools share one.
	lists map[string][]*model.PendingPod
}

func newPendingIndex(pods []model.PendingPod) *pendingIndex {
	index, seen := &pendingIndex{suits: map[[2]string]bool{}, lists: map[string][]*model.PendingPod{}}, map[string]bool{}
	for i, pod := range pods {
		if !seen[pod.Needs] {
			seen[pod.Needs] = true
			index.kinds = append(index.kinds, &pods[i])
		}
	}
	return index
}

// pendingFor returns the pending pods that more nodes of a pool could help.
func (e *extras) pendingFor(row *model.Row) []*model.PendingPod {
	if len(e.pending) == 0 {
		return nil
	}
	if e.pendingIndex == nil {
		e.pendingIndex = newPendingIndex(e.pending)
	}
	index, shapes := e.pendingIndex, shapesOf(row)
	wanted, key := map[string]bool{}, make([]byte, len(index.kinds))
	for i, kind := range index.kinds {
		if index.couldRunOn(kind, row, shapes) {
			wanted[kind.Needs], key[i] = true, 1
		}
	}
	list, isKnown := index.lists[string(key)]
	if isKnown {
		return list
	}
	for i := range e.pending {
		if wanted[e.pending[i].Needs] {
			list = append(list, &e.pending[i])
		}
	}
	index.lists[string(key)] = list
	return list
}

// mostShapes is how many of a pool's nodes are compared, where each has labels of its own.
const mostShapes = 50

// shapesOf returns none for Karpenter, whose next node may differ from all that it has.
func shapesOf(row *model.Row) (shapes []string) {
	if row.Manager == model.Karpenter {
		return nil
	}
	for _, node := range row.Nodes {
		if len(shapes) < mostShapes && !slices.Contains(shapes, node.Shape) {
			shapes = append(shapes, node.Shape)
		}
	}
	return shapes
}

func (x *pendingIndex) couldRunOn(pod *model.PendingPod, row *model.Row, shapes []string) bool {
	if !pod.CouldRunOn(row.NodePoolName()) {
		return false
	}
	if len(shapes) == 0 {
		return inventory.ToleratesPool(pod.Needs, row.NodeTaints)
	}
	return slices.ContainsFunc(shapes, func(shape string) bool {
		pair := [2]string{pod.Needs, shape}
		if _, isKnown := x.suits[pair]; !isKnown {
			x.suits[pair] = inventory.Suits(pod.Needs, shape)
		}
		return x.suits[pair]
	})
}
