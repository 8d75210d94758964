package kubesim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/poolguard/poolguard/internal/sim"
)

const eventLife = time.Hour

func (s *server) listEvents(call sim.Call) sim.Reply {
	return selecting(call, func(sel selection) sim.Reply {
		events := s.refusalEvents()
		if _, isOfPods := sel.fields.RequiresExactMatch("reason"); !isOfPods {
			events = slices.Concat(events, s.nodeEvents(), s.scaleUpEvents())
		}
		events = slices.DeleteFunc(events, func(e corev1.Event) bool {
			return s.cluster.Now().Sub(e.LastTimestamp.Time) > eventLife || !sel.fields.Matches(fields.Set{
				"reason": e.Reason, "source": e.Source.Component,
				"involvedObject.kind": e.InvolvedObject.Kind, "involvedObject.name": e.InvolvedObject.Name,
			})
		})
		return list(s, call, kind("v1", "Event"), events, func(e corev1.Event) corev1.Event { return e })
	})
}

func event(about corev1.ObjectReference, at time.Time, source, reason, message string) corev1.Event {
	return corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", about.Name, at.UnixNano()), Namespace: about.Namespace},
		InvolvedObject: about, Reason: reason, Message: message, Type: corev1.EventTypeNormal,
		Source: corev1.EventSource{Component: source}, LastTimestamp: metav1.NewTime(at), Count: 1,
	}
}

func (s *server) refusalEvents() (events []corev1.Event) {
	for _, p := range s.pendingPods() {
		if !p.pool.AtMaximum() && p.pool.StockOut == "" {
			continue
		}
		meta, why := p.meta(), "1 max node group size reached"
		if !p.pool.AtMaximum() {
			why = "1 in backoff after failed scale-up"
		}
		about := corev1.ObjectReference{Kind: "Pod", Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID}
		message := "pod didn't trigger scale-up: " + why
		events = append(events, event(about, s.cluster.Now(), "cluster-autoscaler", "NotTriggerScaleUp", message))
	}
	return events
}

func (s *server) nodeEvents() (events []corev1.Event) {
	for _, m := range s.machines(func(m *sim.Machine) bool { return len(m.Problems) > 0 }) {
		for _, problem := range m.Problems {
			about := corev1.ObjectReference{Kind: "Node", Name: identity(m).Name}
			warning := event(about, problem.Since, "kubelet", problem.Reason, problem.Message)
			warning.Type = corev1.EventTypeWarning
			events = append(events, warning)
		}
	}
	return events
}

func (s *server) scaleUpEvents() (events []corev1.Event) {
	group := s.cluster.Account.Traits.Group
	about := corev1.ObjectReference{Kind: "ConfigMap", Namespace: metav1.NamespaceSystem, Name: statusConfigMap}
	for _, pool := range s.cluster.ManagedPools() {
		for _, resize := range pool.SizeChanges() {
			if resize.By == sim.Autoscaler && resize.To > resize.From && group != nil {
				const message = "Scale-up: group %s size set to %d instead of %d (max: %d)"
				text := fmt.Sprintf(message, group(pool), resize.To, resize.From, pool.Bounds.Max)
				events = append(events, event(about, resize.At, "cluster-autoscaler", "ScaledUpGroup", text))
			}
		}
	}
	return events
}
