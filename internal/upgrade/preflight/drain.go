package preflight

import (
	"cmp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
)

// namesShown is how many pods or machines one check names.
const namesShown = 10

// Drain is what draining some nodes would meet.
type Drain struct {
	Pods     []kube.Pod
	Blockers []model.Blocker
	// PodsErr and BudgetsErr are why the one or the other could not be read.
	PodsErr, BudgetsErr error
}

// On narrows the drain to some of its nodes.
func (d Drain) On(nodes []model.Node) Drain {
	names := map[string]bool{}
	for _, node := range nodes {
		names[node.Name] = true
	}
	d.Pods = slices.DeleteFunc(slices.Clone(d.Pods), func(pod kube.Pod) bool { return !names[pod.Node] })
	d.Blockers = slices.DeleteFunc(slices.Clone(d.Blockers), func(blocker model.Blocker) bool { return !names[blocker.Node] })
	return d
}

func (d Drain) blocked() model.Check {
	if err := cmp.Or(d.PodsErr, d.BudgetsErr); err != nil {
		return model.NotChecked(model.CheckDrainBlocked, err.Error())
	}
	if len(d.Blockers) == 0 {
		return model.Passed(model.CheckDrainBlocked, "no disruption budget blocks a drain")
	}
	return model.Failed(model.CheckDrainBlocked, d.Blockers[0].String()+model.AndMore(len(d.Blockers)-1),
		"Add a replica or loosen the budget. If accepted, the roll stalls at that node, "+
			"and the cloud may then fail it or remove the pod by force.")
}

func (d Drain) podsLost() model.Check {
	if d.PodsErr != nil {
		return model.NotChecked(model.CheckPodsLost, d.PodsErr.Error())
	}
	var bare, emptyDir, losses []string
	for _, pod := range d.Pods {
		if pod.NoController && pod.DeleteBy.IsZero() {
			bare = append(bare, pod.String())
		}
		if pod.EmptyDir && pod.DeleteBy.IsZero() {
			emptyDir = append(emptyDir, pod.String())
		}
	}
	if len(bare) > 0 {
		losses = append(losses, "pods with no controller will not come back: "+model.ListSome(bare, namesShown))
	}
	if len(emptyDir) > 0 {
		losses = append(losses, "emptyDir data will be deleted with these pods: "+model.ListSome(emptyDir, namesShown))
	}
	if len(losses) == 0 {
		return model.Passed(model.CheckPodsLost, "every pod has a controller, and none has an emptyDir volume")
	}
	const remedy = "Save what you need from them first, and create bare pods again afterwards."
	return model.Warning(model.CheckPodsLost, strings.Join(losses, "; "), remedy)
}
