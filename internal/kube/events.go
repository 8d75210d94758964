package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/poolguard/poolguard/internal/model"
)

// Events lists the events about objects of one kind or, with a name, about one of them. The oldest is first.
func (c *Client) Events(ctx context.Context, kind, name string) ([]model.Event, error) {
	selector := fields.Set{"involvedObject.kind": kind}
	if name != "" {
		selector["involvedObject.name"] = name
	}
	var events []model.Event
	options := metav1.ListOptions{FieldSelector: selector.AsSelector().String()}
	err := eachItem(ctx, c, "listing events", options, c.core.Events(metav1.NamespaceAll).List, func(event *corev1.Event) {
		events = append(events, eventOf(event))
	})
	slices.SortStableFunc(events, func(a, b model.Event) int { return a.At.Compare(b.At) })
	return events, err
}

// AutoscalerEvents lists what the cluster autoscaler has said of its groups. It puts that on its status ConfigMap.
func (c *Client) AutoscalerEvents(ctx context.Context) ([]model.Event, error) {
	_, name := c.autoscalerConfigMap()
	return c.Events(ctx, "ConfigMap", name)
}

// eventOf takes both forms of an event: the newer one has eventTime and a series.
func eventOf(event *corev1.Event) model.Event {
	converted := model.Event{
		Kind: event.InvolvedObject.Kind, Name: event.InvolvedObject.Name, Reason: event.Reason, Message: strings.TrimSpace(event.Message),
		At:      cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time),
		Warning: event.Type == corev1.EventTypeWarning, Count: max(int(event.Count), 1),
	}
	if series := event.Series; series != nil {
		converted.At, converted.Count = series.LastObservedTime.Time, int(series.Count)
	}
	return converted
}

// Event is what a controller has said of an object.
type Event struct {
	Message string
	At      time.Time
}

// NewestEvents returns the newest event of each object, among those that a field selector picks.
// Events only explain, so there are none if they cannot be read.
func (c *Client) NewestEvents(ctx context.Context, selector string) map[types.NamespacedName]Event {
	events, err := call(ctx, c, callTimeout, "listing events", func(ctx context.Context) (*corev1.EventList, error) {
		return c.core.Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: selector, Limit: pageSize})
	})
	if err != nil {
		return nil
	}
	newest := map[types.NamespacedName]Event{}
	for i := range events.Items {
		event := &events.Items[i]
		key := types.NamespacedName{Namespace: event.InvolvedObject.Namespace, Name: event.InvolvedObject.Name}
		if !event.LastTimestamp.Time.Before(newest[key].At) {
			newest[key] = Event{Message: event.Message, At: event.LastTimestamp.Time}
		}
	}
	return newest
}
