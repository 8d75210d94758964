package scaling

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

func sortedPods(node *placement.Node) []*inventory.Pod {
	return slices.SortedFunc(slices.Values(node.Pods), func(a, b *inventory.Pod) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
}

func firstKeeper(node *placement.Node, waived waiver, keeps func(*inventory.Pod, waiver) (Verdict, bool)) (Verdict, bool) {
	for _, pod := range sortedPods(node) {
		if verdict, isKept := keeps(pod, waived); isKept {
			return verdict, true
		}
	}
	return Verdict{}, false
}

func keptBy(pod *inventory.Pod, reason Reason, because, remedy string) Verdict {
	return Verdict{
		Reason: reason, Pod: pod.String(), Message: "pod " + pod.String() + " " + because, Remedy: remedy, workload: *pod.Workload,
	}
}

func keptByBudget(pod *inventory.Pod, budget string) Verdict {
	remedy := fmt.Sprintf("add a replica, mend those that are not ready, or loosen the budget: kubectl -n %s edit pdb %s",
		model.ShellWord(pod.Namespace), model.ShellWord(budget))
	return keptBy(pod, DisruptionBudget, "is under budget "+budget+", which allows no disruption", remedy)
}

// annotate returns the change that sets an annotation on a workload's pods or, with no value, removes it.
func annotate(pod *inventory.Pod, key, value string) string {
	workload := pod.Workload
	kubectl := "kubectl -n " + model.ShellWord(pod.Namespace)
	if slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, workload.Kind) {
		encoded := []byte("null")
		if value != "" {
			encoded, _ = json.Marshal(value) // a string always encodes
		}
		patch := fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{%q:%s}}}}}`, key, encoded)
		return fmt.Sprintf("%s patch %s %s -p %s  # restarts its pods",
			kubectl, strings.ToLower(workload.Kind), model.ShellWord(workload.Name), model.ShellWord(patch))
	}
	change := key + "-"
	if value != "" {
		change = key + "=" + value
	}
	command := fmt.Sprintf("%s annotate --overwrite pod %s %s", kubectl, model.ShellWord(pod.Name), model.ShellWord(change))
	if pod.Bare() {
		return command
	}
	if workload.Kind == "Job" { // its template cannot be changed
		return command + "  # and the same in whatever creates " + workload.String()
	}
	return command + "  # and the same in the pod template of " + workload.String()
}

func requestsText(requests inventory.Resources) string {
	parts := []string{fmt.Sprintf("CPU %dm", requests.MilliCPU), fmt.Sprintf("memory %dMi", requests.Memory>>20)}
	for name, amount := range requests.Extended {
		parts = append(parts, fmt.Sprintf("%s %d", name, amount))
	}
	slices.Sort(parts[2:])
	return strings.Join(parts, ", ")
}
