package kubesim

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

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
			w.unsent = slices.Concat(w.unsent, s.missing("DELETED", sel, known, now), s.missing("ADDED", sel, now, known))
			known = now
		}
		return sim.Reply{Status: http.StatusOK, Stream: func(out http.ResponseWriter) { w.run(call, out) }}
	})
}

// podsByName leaves the pods unrendered, since a watch keeps them for as long as it lasts.
func (s *server) podsByName(sel selection) map[string]pod {
	byName := map[string]pod{}
	for _, candidate := range s.candidates(sel) {
		byName[candidate.meta().Name] = candidate
	}
	return byName
}

// missing has an event for each selected one of pods that others lack.
func (s *server) missing(eventType string, sel selection, pods, others map[string]pod) (events []watchEvent) {
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		if _, has := others[name]; has {
			continue
		}
		if rendered := pods[name].render(); sel.hasPod(rendered) {
			rendered.TypeMeta, rendered.ResourceVersion = kind("v1", "Pod"), strconv.Itoa(s.cluster.Revision())
			events = append(events, watchEvent{eventType, rendered})
		}
	}
	return events
}
