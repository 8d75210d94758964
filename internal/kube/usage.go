package kube

import (
	"cmp"
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	onNodes = "spec.nodeName!=," + unfinished
	// allPodsTimeout is for one reply that holds every pod.
	allPodsTimeout = 3 * time.Minute
	// requestsPause gathers the changes of a busy cluster.
	requestsPause = 2 * time.Second
)

// Requests is what the pods on each node request. It keeps 32 bytes of each pod.
type Requests struct {
	// pods are by a hash of their namespace and name.
	pods    map[uint64]podRequests
	byNode  map[string]model.Resources
	seed    maphash.Seed
	version string
}

type podRequests struct {
	node unique.Handle[string]
	model.Resources
}

// ByNode returns a copy of the totals.
func (r *Requests) ByNode() map[string]model.Resources { return maps.Clone(r.byNode) }

// set reports whether the totals have changed.
func (r *Requests) set(pod *corev1.Pod, gone bool) bool {
	key := maphash.Comparable(r.seed, [2]string{pod.Namespace, pod.Name})
	before, known := r.pods[key]
	now := podRequests{unique.Make(pod.Spec.NodeName), amountOf(inventory.RequestsOf(pod))}
	if known && !gone && before == now {
		return false
	}
	if known {
		r.byNode[before.node.Value()] = r.byNode[before.node.Value()].Minus(before.Resources)
		if r.byNode[before.node.Value()] == (model.Resources{}) {
			delete(r.byNode, before.node.Value())
		}
		delete(r.pods, key)
	}
	if !gone {
		r.pods[key], r.byNode[now.node.Value()] = now, r.byNode[now.node.Value()].Plus(now.Resources)
	}
	return true
}

func amountOf(resources inventory.Resources) model.Resources {
	return model.Resources{MilliCPU: resources.MilliCPU, Memory: resources.Memory}
}

// Requests lists the pods that are on a node and have not finished.
func (c *Client) Requests(ctx context.Context) (requests *Requests, err error) {
	requests = &Requests{pods: map[uint64]podRequests{}, byNode: map[string]model.Resources{}, seed: maphash.MakeSeed()}
	requests.version, err = c.eachCachedPod(ctx, onNodes, allPodsTimeout, func(pod *corev1.Pod) { requests.set(pod, false) })
	return requests, err
}

// WatchRequests keeps requests current for some minutes, and calls changed at most every two seconds.
// It reports whether another watch can go on from there. If not, the pods must be listed again.
func (c *Client) WatchRequests(ctx context.Context, requests *Requests, changed func()) (resumable bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, watchLength+pageTimeout)
	defer cancel()
	watcher, err := c.core.Pods(metav1.NamespaceAll).Watch(ctx, metav1.ListOptions{
		FieldSelector: onNodes, ResourceVersion: requests.version, AllowWatchBookmarks: true,
		TimeoutSeconds: new(int64(watchLength.Seconds())),
	})
	if err != nil {
		return false, c.classify("watching pods", unlessExpired(err))
	}
	defer watcher.Stop()
	var due <-chan time.Time
	for {
		select {
		case <-due:
			due = nil
			changed()
		case event, open := <-watcher.ResultChan():
			if !open {
				changed()
				return ctx.Err() == nil, c.classify("watching pods", ctx.Err())
			}
			pod, isPod := event.Object.(*corev1.Pod)
			if !isPod {
				return false, c.classify("watching pods", unlessExpired(apierrors.FromObject(event.Object)))
			}
			requests.version = pod.ResourceVersion
			if event.Type != watch.Bookmark && requests.set(pod, event.Type == watch.Deleted) && due == nil {
				due = time.After(requestsPause)
			}
		}
	}
}

// PodsOn lists a node's pods that have not finished, the largest first.
func (c *Client) PodsOn(ctx context.Context, node string) ([]model.NodePod, error) {
	var pods []model.NodePod
	_, err := c.eachCachedPod(ctx, "spec.nodeName="+node+","+unfinished, pageTimeout, func(pod *corev1.Pod) {
		pods = append(pods, model.NodePod{
			Name: pod.Name, Workload: inventory.WorkloadOf(pod), Status: statusOf(pod), Requests: amountOf(inventory.RequestsOf(pod)),
		})
	})
	slices.SortFunc(pods, func(a, b model.NodePod) int {
		return cmp.Or(cmp.Compare(b.Requests.MilliCPU, a.Requests.MilliCPU), strings.Compare(a.Name, b.Name))
	})
	return pods, err
}

func statusOf(pod *corev1.Pod) string {
	switch {
	case pod.DeletionTimestamp != nil:
		return "Terminating"
	case pod.Status.Phase != corev1.PodRunning:
		return string(pod.Status.Phase)
	case inventory.Ready(pod):
		return "Ready"
	}
	return "NotReady"
}
