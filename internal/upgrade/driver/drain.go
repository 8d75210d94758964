package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// deadNodeGrace is how long past its grace period a pod on a NotReady node is waited for. No kubelet will confirm its end.
const deadNodeGrace = time.Minute

// evictFrom asks each pod on some cordoned nodes to leave. The operation calls for it again until they are empty.
func (d *Driver) evictFrom(ctx context.Context, names []string) error {
	var pods []kube.Pod
	for _, node := range d.last.Nodes {
		if !slices.Contains(names, node.Name) {
			continue
		}
		onNode, err := d.last.Client.PodsToDrain(ctx, node.Name)
		if err != nil {
			return fmt.Errorf("node %s cannot be drained: %w", node.Name, err)
		}
		onNode = slices.DeleteFunc(onNode, func(pod kube.Pod) bool { return !node.Ready && pod.Overdue() > deadNodeGrace })
		if len(pods) == 0 && len(onNode) > 0 {
			d.Reporter.Status.Waiting = fmt.Sprintf("pod %s%s to leave node %s", onNode[0], model.AndMore(len(onNode)-1), node.Name)
		}
		pods = append(pods, onNode...)
	}
	d.state.Drained(len(pods) == 0)
	pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !pod.DeleteBy.IsZero() })
	if len(pods) == 0 {
		return nil
	}
	if err := d.confirmClaim(ctx); err != nil {
		return err
	}
	for _, pod := range pods {
		if err := d.evict(ctx, pod); err != nil && !errors.Is(err, kube.ErrEvictionBlocked) {
			return fmt.Errorf("node %s cannot be drained: %w", strings.Join(names, ", "), err)
		}
	}
	return nil
}

// evict keeps one entry in the history for each pod, however often a budget turns its eviction down.
func (d *Driver) evict(ctx context.Context, pod kube.Pod) (err error) {
	send := func(ctx context.Context) error { return d.last.Client.Evict(ctx, pod) }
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
	if !d.isStored() {
		d.lastWrite = entry
	}
	return err
}

func (d *Driver) setCordons(ctx context.Context, nodes []string, cordoned bool) error {
	clear(d.evictions)
	for _, node := range nodes {
		if err := d.setCordon(ctx, node, cordoned); err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) setCordon(ctx context.Context, node string, cordoned bool) error {
	if err := d.confirmClaim(ctx); err != nil {
		return err
	}
	why := "uncordon node " + node
	if cordoned {
		why = "cordon node " + node
	}
	entry := d.historyEntry(why, fmt.Sprintf("PATCH nodes/%s spec.unschedulable=%t", node, cordoned))
	send := func(ctx context.Context) error { return d.last.Client.Cordon(ctx, node, cordoned) }
	err := d.logAndSend(ctx, &entry, send)
	if !errors.Is(err, errNotSent) {
		d.lastWrite = entry
	}
	if err == nil {
		d.Reporter.Emit(progress.EventWrite, why+": "+entry.Request)
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", why, err)
	}
	return nil
}
