// Package symptoms reads what is unhealthy in a cluster, for a soak to compare with what was so before its stage.
package symptoms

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

// Symptom is one unhealthy thing in a cluster.
type Symptom struct {
	// Key is the same for a workload's pending pods and for its being unavailable.
	Key, Message string
	// missing is how many pods or nodes are out.
	missing int
	// Created is when the object was made, if a new one is to be ignored. Since is when the trouble began, if that is known.
	Created, Since time.Time
}

// Health is one look at a cluster.
type Health struct {
	Symptoms []Symptom
	// Unchecked says what the login may not read.
	Unchecked []string
}

// Read takes one look. What the login may not list is named, and is no error.
func Read(ctx context.Context, client *kube.Client) (Health, error) {
	var found Health
	nodes, _, err := client.Nodes(ctx)
	if err != nil {
		return found, err
	}
	if len(nodes) == 0 {
		found.Symptoms = append(found.Symptoms, Symptom{Key: "no nodes", Message: "the cluster has no nodes"})
	}
	for _, node := range nodes {
		if !node.Ready && !node.Leaving && !node.Stopped {
			found.Symptoms = append(found.Symptoms, Symptom{Key: "node " + node.Name, Message: "node " + node.Name + " is not ready"})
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
		found.Symptoms = append(found.Symptoms, Symptom{Key: key, Message: message, Since: pod.Since, missing: pending[key]})
	}
	workloads, err := client.UnavailableWorkloads(ctx)
	for _, workload := range workloads {
		found.Symptoms = append(found.Symptoms, symptomOf(workload))
	}
	return found, found.excuseDenied(err, "workloads")
}

func symptomOf(workload model.UnavailableWorkload) Symptom {
	name := workload.Namespace + "/" + workload.Name
	return Symptom{Key: name, Message: workload.String(), Created: workload.Created, missing: workload.Wanted - workload.Available}
}

func (h *Health) excuseDenied(err error, what string) error {
	if transport.ClassOf(err) != transport.Denied {
		return err
	}
	h.Unchecked = append(h.Unchecked, what)
	return nil
}

// maxBaseline keeps a sick cluster's baseline within its ConfigMap. What is cut off counts as healthy before, which fails safely.
const maxBaseline = 1000

// Baseline is the event that stores a look from before a stage.
func (h Health) Baseline(stage, ref string) state.Event {
	missing := map[string]int{}
	for _, found := range h.Symptoms {
		missing[found.Key] = max(missing[found.Key], found.missing)
	}
	keys := slices.Sorted(maps.Keys(missing))
	event := state.Event{
		Kind: state.Baseline, Stage: stage, Ref: ref, Unhealthy: keys[:min(len(keys), maxBaseline)], Missing: map[string]int{},
	}
	for _, key := range event.Unhealthy {
		if missing[key] > 1 {
			event.Missing[key] = missing[key]
		}
	}
	return event
}

// IsNoWorseThan reports whether the trouble was there before the stage, and at least as large.
func (s Symptom) IsNoWorseThan(baseline state.Event) bool {
	return slices.Contains(baseline.Unhealthy, s.Key) && s.missing <= max(baseline.Missing[s.Key], 1)
}
