package forecast

import (
	"slices"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

func (r *report) addWebhooks() {
	batchOf := batchOfNodes(r.batches(*r.roll))
	for _, hook := range r.cluster.Webhooks {
		if hook.SeesPods && hook.FailsClosed {
			r.addDeadlock(hook, batchOf)
		}
		inScope := func(pod *inventory.Pod) bool {
			return hook.NamespaceSelector.Matches(r.cluster.NamespaceLabels(pod.Namespace))
		}
		if hook.SeesEvictions && r.roll.DrainEnd != model.DrainSkipped && slices.ContainsFunc(r.pods, inScope) {
			r.warn(model.CheckEvictionWebhook, subject("webhook "+hook.Name),
				"it intercepts evictions, and can refuse one that every budget allows",
				"Find out what it holds back; `kubectl drain --dry-run=server NODE` asks it.")
		}
	}
}

// addDeadlock looks at a webhook without which no pod can be created, if the roll evicts all of its backends.
func (r *report) addDeadlock(hook inventory.Webhook, batchOf map[string]int) {
	backends := r.backendsOf(hook)
	staysUp := func(pod *inventory.Pod) bool {
		_, inPool := batchOf[pod.Node]
		return !inPool || pod.Daemon
	}
	if len(backends) == 0 || slices.ContainsFunc(backends, staysUp) {
		return
	}
	intercepts := func(pod *inventory.Pod) bool {
		return hook.NamespaceSelector.Matches(r.cluster.NamespaceLabels(pod.Namespace)) && hook.Object.Matches(pod.Labels)
	}
	first, name := backends[0], subject("webhook "+hook.Name)
	together := r.goTogether(backends, batchOf) && (len(backends) == 1 || !r.coverOf(first).KeepsOne)
	const exempt = "Exempt its own namespace with a namespaceSelector, or run a replica on another pool."
	switch {
	case intercepts(first) && together:
		r.warn(model.CheckWebhookDeadlock, name, "it fails closed on its own pods, and the roll evicts all of "+first.Workload.String()+
			" at once; after that no pod that it intercepts can be created", exempt)
		if !hook.Conditional && r.cluster.Unread[inventory.Namespaces] == nil {
			r.failLast()
		}
	case intercepts(first):
		r.warn(model.CheckWebhookDeadlock, name, "it fails closed on its own pods, and all of "+first.Workload.String()+
			" is on this pool; if its replicas are ever down together, none can start again", exempt)
	case together && slices.ContainsFunc(r.pods, intercepts):
		r.warn(model.CheckWebhookDeadlock, name, "it fails closed, so evicted pods cannot be created again while "+
			first.Workload.String()+" restarts", "Add a replica on another node, and a disruption budget.")
	}
}

// backendsOf returns the ready pods behind a webhook's Service.
func (r *report) backendsOf(hook inventory.Webhook) (backends []*inventory.Pod) {
	services := r.cluster.Services[hook.Namespace]
	i := slices.IndexFunc(services, func(service inventory.Service) bool { return service.Name == hook.Service })
	if i < 0 {
		return nil
	}
	for _, pod := range r.cluster.Pods {
		if pod.Namespace == hook.Namespace && pod.Ready && !pod.Terminating && services[i].Selector.Matches(pod.Labels) {
			backends = append(backends, pod)
		}
	}
	return backends
}
