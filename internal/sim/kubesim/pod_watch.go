package kubesim

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/sim"
)

// watchPods keeps no history, so it can begin only at the newest revision. It looks for changes whenever a node has one.
func (s *server) watchPods(call sim.Call) sim.Reply {
	return selecting(call, func(sel selection) sim.Reply {
		known := s.podsByName(sel)
		w := &watcher{cluster: s.cluster}
		if call.Query("resourceVersion") != strconv.Itoa(s.cluster.Revision()) {
			w.expire()
		}
		w.collect = func() {
			if w.expired {
				return
			}
			now := s.podsByName(sel)
			w.unsent = slices.Concat(w.unsent, s.missing("DELETED", known, now), s.missing("ADDED", now, known))
			known = now
		}
		return sim.Reply{Status: http.StatusOK, Stream: func(out http.ResponseWriter) { w.run(call, out) }}
	})
}

func (s *server) podsByName(sel selection) map[string]*corev1.Pod {
	byName := map[string]*corev1.Pod{}
	for _, pod := range s.selectedPods(sel) {
		byName[pod.Name] = pod
	}
	return byName
}

// missing has an event for each of pods that others lack.
func (s *server) missing(eventType string, pods, others map[string]*corev1.Pod) (events []watchEvent) {
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		if others[name] == nil {
			pod := pods[name].DeepCopy()
			pod.TypeMeta, pod.ResourceVersion = kind("v1", "Pod"), strconv.Itoa(s.cluster.Revision())
			events = append(events, watchEvent{eventType, pod})
		}
	}
	return events
}
