package scenes

import (
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// poolLabel is on every Node of a scene. Its value is also the namespace of the scene's pods.
const poolLabel = "nodepool"

// witness sees every change of every Node and pod, so that no dip falls between two looks.
type witness struct {
	mu sync.Mutex
	// objects are by group, which is a pool's name for its Nodes, and POOL/APP for pods.
	objects map[string]map[string]metav1.Object
	// fewest is the least that were ready in each group since its scene began to watch.
	fewest map[string]int
}

func startWitness(ctx context.Context, client kubernetes.Interface) (*witness, error) {
	w := &witness{objects: map[string]map[string]metav1.Object{}, fewest: map[string]int{}}
	for resource, kind := range map[string]interface {
		metav1.Object
		runtime.Object
	}{"nodes": &corev1.Node{}, "pods": &corev1.Pod{}} {
		source := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), resource, "", fields.Everything())
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: source, ObjectType: kind,
			Handler: cache.ResourceEventHandlerFuncs{
				AddFunc:    func(object any) { w.note(object, false) },
				UpdateFunc: func(_, object any) { w.note(object, false) },
				DeleteFunc: func(object any) { w.note(object, true) },
			},
		})
		go informer.RunWithContext(ctx)
		if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			return nil, ctx.Err()
		}
	}
	return w, nil
}

func (w *witness) note(event any, isGone bool) {
	if missed, isMissed := event.(cache.DeletedFinalStateUnknown); isMissed {
		event = missed.Obj
	}
	object := event.(metav1.Object)
	group := object.GetLabels()[poolLabel]
	if object.GetNamespace() != "" {
		group = object.GetNamespace() + "/" + object.GetLabels()["app"]
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.objects[group] == nil {
		w.objects[group] = map[string]metav1.Object{}
	}
	w.objects[group][string(object.GetUID())] = object
	if isGone {
		delete(w.objects[group], string(object.GetUID()))
	}
	w.fewest[group] = min(w.fewest[group], w.countReady(group))
}

func isReady(object metav1.Object) bool {
	if node, isNode := object.(*corev1.Node); isNode {
		return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == "Ready" && c.Status == "True"
		})
	}
	pod := object.(*corev1.Pod)
	return pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == "Ready" && c.Status == "True" })
}

func (w *witness) countReady(group string) (ready int) {
	for _, object := range w.objects[group] {
		if isReady(object) {
			ready++
		}
	}
	return ready
}

func (w *witness) ready(group string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.countReady(group)
}

// watch starts a group's lowest count anew.
func (w *witness) watch(group string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fewest[group] = w.countReady(group)
}

func (w *witness) fewestReady(group string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.fewest[group]
}

// members returns a group's Nodes or pods, by name.
func members[T metav1.Object](w *witness, group string) (found []T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, object := range w.objects[group] {
		found = append(found, object.(T))
	}
	slices.SortFunc(found, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return found
}
