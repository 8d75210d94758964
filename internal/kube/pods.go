package kube

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

const inPendingPhase = "status.phase=Pending"

// PendingPods lists the pods that the scheduler cannot place, oldest first.
func (c *Client) PendingPods(ctx context.Context) ([]model.PendingPod, error) {
	pending, err := c.listPending(ctx)
	if err != nil {
		return nil, err
	}
	return pending.withEvents(ctx), nil
}

// pendingSet is the pods that the scheduler cannot place.
type pendingSet struct {
	client *Client
	// version is where a watch goes on from.
	version string
	// isBroken means that its watch ended early.
	isBroken bool

	mu   sync.Mutex
	pods map[types.NamespacedName]model.PendingPod
}

func (c *Client) listPending(ctx context.Context) (set *pendingSet, err error) {
	set = &pendingSet{client: c, pods: map[types.NamespacedName]model.PendingPod{}}
	set.version, err = c.eachCachedPod(ctx, inPendingPhase, pageTimeout, func(pod *corev1.Pod) { set.update(pod, false) })
	return set, err
}

func (s *pendingSet) update(pod *corev1.Pod, gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shared := func(text string) string { return unique.Make(text).Value() }
	key := types.NamespacedName{Namespace: shared(pod.Namespace), Name: pod.Name}
	message, isUnschedulable := inventory.Unschedulable(pod)
	if gone || !isUnschedulable {
		delete(s.pods, key)
		return
	}
	pool, _ := poolOf(pod.Spec.NodeSelector, nil)
	s.pods[key] = model.PendingPod{
		Namespace: key.Namespace, Name: key.Name, Since: pod.CreationTimestamp.Time,
		Workload: shared(inventory.WorkloadOf(pod).Name), Pool: shared(pool), Scheduler: shared(message), Needs: inventory.NeedsOf(pod),
	}
}

// withEvents returns the pods, oldest first, with what the autoscaler and Karpenter have said of each.
func (s *pendingSet) withEvents(ctx context.Context) []model.PendingPod {
	s.mu.Lock()
	pending := slices.AppendSeq(make([]model.PendingPod, 0, len(s.pods)), maps.Values(s.pods))
	s.mu.Unlock()
	if len(pending) == 0 {
		return pending
	}
	ofAutoscaler := s.client.NewestEvents(ctx, "reason=NotTriggerScaleUp")
	ofKarpenter := s.client.NewestEvents(ctx, "reason=FailedScheduling,source=karpenter")
	for i, pod := range pending {
		key := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
		pending[i].Autoscaler = strings.Trim(ofAutoscaler[key].Message+"; "+ofKarpenter[key].Message, "; ")
	}
	slices.SortFunc(pending, func(a, b model.PendingPod) int {
		return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.Name, b.Name), strings.Compare(a.Namespace, b.Namespace))
	})
	return pending
}

// PendingFollower answers repeated reads of the pending pods from a watch. It is for one goroutine, and its zero value is ready.
type PendingFollower struct {
	set  *pendingSet
	stop context.CancelFunc
	// ended is closed when the watch has.
	ended chan struct{}
	// nextWatch keeps a server that breaks watches from being asked for one at each read.
	nextWatch time.Time
}

// Read is Client.PendingPods. It lists the pods only while it has no watch on them, and the watch lasts as long as ctx.
func (f *PendingFollower) Read(ctx context.Context, client *Client) ([]model.PendingPod, error) {
	if f.isFollowing(client) {
		return f.set.withEvents(ctx), nil
	}
	f.Stop()
	set, err := client.listPending(ctx)
	if err != nil {
		return nil, err
	}
	if time.Now().Before(f.nextWatch) {
		return set.withEvents(ctx), nil
	}
	watching, stop := context.WithCancel(ctx)
	ended := make(chan struct{})
	f.set, f.stop, f.ended = set, stop, ended
	go func() {
		defer close(ended)
		began := time.Now()
		set.follow(watching)
		set.isBroken = watching.Err() == nil && time.Since(began) < watchLength/2
	}()
	return set.withEvents(ctx), nil
}

func (f *PendingFollower) isFollowing(client *Client) bool {
	select {
	case <-f.ended:
		return false
	default:
		return f.set != nil && f.set.client == client
	}
}

// Stop ends the watch, if there is one. f may be nil.
func (f *PendingFollower) Stop() {
	if f == nil || f.set == nil {
		return
	}
	f.stop()
	<-f.ended
	if f.set.isBroken {
		f.nextWatch = time.Now().Add(2 * watchLength)
	}
	f.set = nil
}

// follow returns when the pods must be listed again.
func (s *pendingSet) follow(ctx context.Context) {
	for {
		began := time.Now()
		wasCut := !s.watchOnce(ctx) || time.Since(began) < watchLength/2
		if wasCut {
			return
		}
	}
}

// watchOnce reports whether another watch can go on from where it ended.
func (s *pendingSet) watchOnce(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, watchLength+pageTimeout)
	defer cancel()
	unanswered := time.AfterFunc(WatchAnswerTimeout, cancel)
	watcher, err := s.client.core.Pods(metav1.NamespaceAll).Watch(ctx, metav1.ListOptions{
		FieldSelector: inPendingPhase, ResourceVersion: s.version, AllowWatchBookmarks: true,
		TimeoutSeconds: new(int64(watchLength.Seconds())),
	})
	unanswered.Stop()
	if err != nil {
		return false
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		pod, isPod := event.Object.(*corev1.Pod)
		if !isPod {
			return false
		}
		s.version = pod.ResourceVersion
		if event.Type != watch.Bookmark {
			s.update(pod, event.Type == watch.Deleted)
		}
	}
	return ctx.Err() == nil
}

func (c *Client) eachPod(ctx context.Context, options metav1.ListOptions, visit func(*corev1.Pod)) error {
	return eachItem(ctx, c, "listing pods", options, c.core.Pods(metav1.NamespaceAll).List, visit)
}
