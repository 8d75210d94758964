package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// deadNodeGrace is how long past its grace period a pod on a NotReady node is waited for. No kubelet will confirm its end.
const deadNodeGrace = time.Minute

// drain cordons a node, or asks each of its pods to leave. The machine calls for it again until the node is empty.
func (d *driver) drain(ctx context.Context, name string) error {
	nodes := d.last.seen.Nodes
	node := nodes[slices.IndexFunc(nodes, func(n model.Node) bool { return n.Name == name })]
	if !node.Cordoned {
		return d.setCordon(ctx, name, true)
	}
	pods, err := d.last.client.PodsToDrain(ctx, name)
	if err != nil {
		return fmt.Errorf("node %s cannot be drained: %w", name, err)
	}
	pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !node.Ready && pod.Overdue() > deadNodeGrace })
	d.state.Drained(len(pods) == 0)
	if len(pods) > 0 {
		d.reporter.Status.Waiting = fmt.Sprintf("pod %s%s to leave node %s", pods[0], model.AndMore(len(pods)-1), name)
	}
	pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !pod.DeleteBy.IsZero() })
	if len(pods) == 0 {
		return nil
	}
	if err := d.confirmClaim(ctx); err != nil {
		return err
	}
	for _, pod := range pods {
		if err := d.evict(ctx, pod); err != nil && !errors.Is(err, kube.ErrEvictionBlocked) {
			return fmt.Errorf("node %s cannot be drained: %w", name, err)
		}
	}
	return nil
}

// evict keeps one entry in the history for each pod, however often a budget turns its eviction down.
func (d *driver) evict(ctx context.Context, pod kube.Pod) (err error) {
	send := func(ctx context.Context) error { return d.last.client.Evict(ctx, pod) }
	entry, asked := d.evictions[pod.String()]
	if !asked {
		entry = d.historyEntry("evict pod "+pod.String(), "POST pods/"+pod.String()+"/eviction")
		err = d.logAndSend(ctx, &entry, send)
	} else {
		err = d.sendWhileHeld(ctx, send)
	}
	if asked && err == nil && entry.Answer != record.AnswerAccepted {
		entry.At = time.Now().UTC()
		d.logAnswer(&entry, nil)
	}
	d.evictions[pod.String()] = entry
	return err
}

func (d *driver) setCordon(ctx context.Context, node string, cordoned bool) error {
	if err := d.confirmClaim(ctx); err != nil {
		return err
	}
	why := "uncordon node " + node
	if cordoned {
		why = "cordon node " + node
	}
	clear(d.evictions)
	entry := d.historyEntry(why, fmt.Sprintf("PATCH nodes/%s spec.unschedulable=%t", node, cordoned))
	if err := d.logAndSend(ctx, &entry, func(ctx context.Context) error { return d.last.client.Cordon(ctx, node, cordoned) }); err != nil {
		return fmt.Errorf("cannot %s: %w", why, err)
	}
	return nil
}
