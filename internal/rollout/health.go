package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
)

// symptom is one unhealthy thing in a cluster.
type symptom struct {
	// key is the same for a workload's pending pods and for its being unavailable.
	key, message string
	// missing is how many pods or nodes are out.
	missing int
	// created is when the object was made, if a new one is to be ignored. since is when the trouble began, if that is known.
	created, since time.Time
}

// health is one look at a cluster.
type health struct {
	symptoms []symptom
	// unchecked says what the login may not read.
	unchecked []string
}

func readHealth(ctx context.Context, client *kube.Client) (health, error) {
	var found health
	nodes, _, err := client.Nodes(ctx)
	if err != nil {
		return found, err
	}
	if len(nodes) == 0 {
		found.symptoms = append(found.symptoms, symptom{key: "no nodes", message: "the cluster has no nodes"})
	}
	for _, node := range nodes {
		if !node.Ready && !node.Leaving && !node.Stopped {
			found.symptoms = append(found.symptoms, symptom{key: "node " + node.Name, message: "node " + node.Name + " is not ready"})
		}
	}
	pods, err := client.PendingPods(ctx)
	if err := found.excuseDenied(err, "pending pods"); err != nil {
		return found, err
	}
	pending := map[string]int{}
	slices.SortStableFunc(pods, func(a, b model.PendingPod) int { return a.Since.Compare(b.Since) })
	for _, pod := range pods {
		key, message := pod.Namespace+"/"+pod.Workload, fmt.Sprintf("pod %s/%s stays pending", pod.Namespace, pod.Name)
		pending[key]++
		found.symptoms = append(found.symptoms, symptom{key: key, message: message, since: pod.Since, missing: pending[key]})
	}
	workloads, err := client.UnavailableWorkloads(ctx)
	for _, workload := range workloads {
		found.symptoms = append(found.symptoms, symptomOf(workload))
	}
	return found, found.excuseDenied(err, "workloads")
}

func symptomOf(workload model.UnavailableWorkload) symptom {
	name := workload.Namespace + "/" + workload.Name
	return symptom{key: name, message: workload.String(), created: workload.Created, missing: workload.Wanted - workload.Available}
}

func (h *health) excuseDenied(err error, what string) error {
	if transport.ClassOf(err) != transport.Denied {
		return err
	}
	h.unchecked = append(h.unchecked, what)
	return nil
}

// maxBaseline keeps a sick cluster's baseline within its ConfigMap. What is cut off counts as healthy before, which fails safely.
const maxBaseline = 1000

func (h health) baseline(stage, ref string) state.Event {
	missing := map[string]int{}
	for _, found := range h.symptoms {
		missing[found.key] = max(missing[found.key], found.missing)
	}
	keys := slices.Sorted(maps.Keys(missing))
	event := state.Event{Kind: state.Baseline, Stage: stage, Ref: ref, Unhealthy: keys[:min(len(keys), maxBaseline)], Missing: map[string]int{}}
	for _, key := range event.Unhealthy {
		if missing[key] > 1 {
			event.Missing[key] = missing[key]
		}
	}
	return event
}

// isNoWorseThan reports whether the trouble was there before the stage, and at least as large.
func (s symptom) isNoWorseThan(baseline state.Event) bool {
	return slices.Contains(baseline.Unhealthy, s.key) && s.missing <= max(baseline.Missing[s.key], 1)
}
