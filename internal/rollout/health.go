package rollout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// symptom is one unhealthy thing in a cluster.
type symptom struct {
	// key is the same for a workload's pending pods and for its being unavailable.
	key, message string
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
	for _, pod := range pods {
		message := fmt.Sprintf("pod %s/%s stays pending", pod.Namespace, pod.Name)
		found.symptoms = append(found.symptoms, symptom{key: pod.Namespace + "/" + pod.Workload, message: message, since: pod.Since})
	}
	workloads, err := client.UnavailableWorkloads(ctx)
	for _, workload := range workloads {
		found.symptoms = append(found.symptoms, symptomOf(workload))
	}
	return found, found.excuseDenied(err, "workloads")
}

func symptomOf(workload model.UnavailableWorkload) symptom {
	name := workload.Namespace + "/" + workload.Name
	message := fmt.Sprintf("%s %s has %d of %d pods available", workload.Kind, name, workload.Available, workload.Wanted)
	return symptom{key: name, message: message, created: workload.Created}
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

func (h health) keys() []string {
	var keys []string
	for _, found := range h.symptoms {
		keys = append(keys, found.key)
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	return keys[:min(len(keys), maxBaseline)]
}
