package karpenter

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	budgetsPath     = "/spec/disruption/budgets"
	annotationsPath = "/metadata/annotations"
)

// budget is an entry of spec.disruption.budgets.
type budget struct {
	Nodes    string   `json:"nodes"`
	Reasons  []string `json:"reasons,omitempty"`
	Schedule string   `json:"schedule,omitempty"`
	Duration string   `json:"duration,omitempty"`
}

// defaultBudget is what Karpenter assumes of a NodePool without any.
var defaultBudget = budget{Nodes: "10%"}

func (b budget) String() string {
	text, _ := json.Marshal(b)
	return string(text)
}

func (b budget) alwaysBlocksDrift() bool {
	allowed, err := strconv.Atoi(strings.TrimSuffix(b.Nodes, "%"))
	return err == nil && allowed == 0 && b.Schedule == "" && b.limitsDrift()
}

func (b budget) limitsDrift() bool {
	return len(b.Reasons) == 0 || slices.Contains(b.Reasons, "Drifted")
}

// block is a budget that we add. Budgets have no names, so an annotation says that
// one is ours. Its value is the number of equal budgets that were there before.
type block struct {
	budget     budget
	annotation string
	isIn       func(model.Blocks) bool
}

var (
	consolidationBlock = block{
		budget:     budget{Nodes: "0", Reasons: []string{"Empty", "Underutilized"}},
		annotation: "poolguard/blocks-consolidation", isIn: func(b model.Blocks) bool { return b.Consolidation },
	}
	driftBlock = block{
		budget:     budget{Nodes: "0", Reasons: []string{"Drifted"}},
		annotation: "poolguard/blocks-drift", isIn: func(b model.Blocks) bool { return b.Drift },
	}
	blocks = []block{consolidationBlock, driftBlock}
)

func (n nodePool) budgets() []budget {
	budgets := make([]budget, len(n.Spec.Disruption.Budgets))
	for i, text := range n.Spec.Disruption.Budgets {
		_ = json.Unmarshal(text, &budgets[i]) // one that cannot be read is not ours, and is kept as it came
	}
	return budgets
}

// equalBudgets returns the indexes of the budgets that look like this one.
func (b block) equalBudgets(object nodePool) (indexes []int) {
	for i, other := range object.budgets() {
		if reflect.DeepEqual(other, b.budget) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// index returns where our budget is, or -1.
func (b block) index(object nodePool) int {
	equal := b.equalBudgets(object)
	before, err := strconv.Atoi(object.Annotations[b.annotation])
	if err != nil || len(equal) <= max(before, 0) {
		return -1
	}
	return equal[len(equal)-1]
}

func (b block) isMarked(object nodePool) bool {
	_, marked := object.Annotations[b.annotation]
	return marked
}

func readBudgets(object nodePool, into *model.NodePool) {
	into.Blocks = model.Blocks{Consolidation: consolidationBlock.index(object) >= 0, Drift: driftBlock.index(object) >= 0}
	for _, b := range blocks {
		into.StaleMark = into.StaleMark || (b.isMarked(object) && !b.isIn(into.Blocks))
	}
	for i, other := range object.budgets() {
		into.OwnerBlocksDrift = into.OwnerBlocksDrift || (other.alwaysBlocksDrift() && i != driftBlock.index(object))
	}
}

// budgetsPatch leaves exactly the wanted budgets of ours, and every other as it is.
func budgetsPatch(object nodePool, wanted model.Blocks) kubeobject.Patch {
	patch := kubeobject.PatchOf(object.Object)
	if object.Annotations == nil {
		patch.Create(annotationsPath)
	}
	patch.Test(budgetsPath, object.Spec.Disruption.Budgets)
	budgets := slices.Clone(object.Spec.Disruption.Budgets)
	if budgets == nil {
		budgets = append(budgets, json.RawMessage(defaultBudget.String()))
	}
	for _, b := range blocks {
		mark, index := kubeobject.KeyPath(annotationsPath, b.annotation), b.index(object)
		if !b.isMarked(object) {
			patch.Test(mark, nil)
		}
		switch {
		case b.isIn(wanted) && index < 0:
			budgets = append(budgets, json.RawMessage(b.budget.String()))
			patch.Set(mark, strconv.Itoa(len(b.equalBudgets(object))))
		case !b.isIn(wanted) && index >= 0:
			budgets[index] = nil
			patch.Remove(mark)
		case !b.isIn(wanted) && b.isMarked(object):
			patch.Remove(mark)
		}
	}
	patch.Set(budgetsPath, slices.DeleteFunc(budgets, func(text json.RawMessage) bool { return text == nil }))
	return patch
}

// describeBudgets words the change from one set of our budgets to another.
func describeBudgets(from, to model.Blocks) string {
	var changes []string
	for _, b := range blocks {
		switch {
		case b.isIn(to) && !b.isIn(from):
			changes = append(changes, "add the budget "+b.budget.String())
		case b.isIn(from) && !b.isIn(to):
			changes = append(changes, "remove the budget "+b.budget.String())
		}
	}
	if len(changes) == 0 {
		return "remove poolguard's annotations"
	}
	return strings.Join(changes, ", ")
}
