package inventory

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Webhook is an admission webhook that sees pods being created or evicted.
type Webhook struct {
	Name string
	// Namespace and Service name its backend, and are empty for one outside the cluster.
	Namespace, Service string
	// FailsClosed means that requests are refused while it does not answer.
	FailsClosed bool
	// Conditional means that it has matchConditions, which are not evaluated here.
	Conditional               bool
	SeesPods, SeesEvictions   bool
	NamespaceSelector, Object labels.Selector
}

// AddMutatingWebhooks adds those of a configuration.
func (b *Builder) AddMutatingWebhooks(configuration *admissionv1.MutatingWebhookConfiguration) {
	for _, hook := range configuration.Webhooks {
		b.addWebhook(admissionv1.ValidatingWebhook{
			Name: hook.Name, ClientConfig: hook.ClientConfig, Rules: hook.Rules, FailurePolicy: hook.FailurePolicy,
			NamespaceSelector: hook.NamespaceSelector, ObjectSelector: hook.ObjectSelector, MatchConditions: hook.MatchConditions,
		})
	}
}

// AddValidatingWebhooks adds those of a configuration.
func (b *Builder) AddValidatingWebhooks(configuration *admissionv1.ValidatingWebhookConfiguration) {
	for _, hook := range configuration.Webhooks {
		b.addWebhook(hook)
	}
}

func (b *Builder) addWebhook(spec admissionv1.ValidatingWebhook) {
	hook := Webhook{
		Name: spec.Name, FailsClosed: ptr.Deref(spec.FailurePolicy, admissionv1.Fail) == admissionv1.Fail,
		Conditional: len(spec.MatchConditions) > 0, SeesPods: seesCreation(spec.Rules, "pods", "*", "pods/*", "*/*"),
		NamespaceSelector: selectorOrAll(spec.NamespaceSelector), Object: selectorOrAll(spec.ObjectSelector),
	}
	if service := spec.ClientConfig.Service; service != nil {
		hook.Namespace, hook.Service = service.Namespace, service.Name
	}
	// A policy engine that sees everything seldom has an opinion on evictions, so it counts only if its outage would stop them.
	canStopAll := hook.FailsClosed && hook.Service != "" && seesCreation(spec.Rules, "pods/*", "*/*")
	hook.SeesEvictions = canStopAll || seesCreation(spec.Rules, "pods/eviction", "*/eviction")
	if hook.SeesPods || hook.SeesEvictions {
		b.noteNamespaceSelector(hook.NamespaceSelector)
		b.cluster.Webhooks = append(b.cluster.Webhooks, hook)
	}
}

func selectorOrAll(selector *metav1.LabelSelector) labels.Selector {
	if selector == nil {
		return labels.Everything()
	}
	return selectorOf(selector)
}

// seesCreation reports whether a rule covers the creation of one of these core resources.
func seesCreation(rules []admissionv1.RuleWithOperations, resources ...string) bool {
	return slices.ContainsFunc(rules, func(rule admissionv1.RuleWithOperations) bool {
		return hasAny(rule.Operations, admissionv1.Create, admissionv1.OperationAll) && hasAny(rule.APIGroups, "", "*") &&
			hasAny(rule.Resources, resources...) && ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope
	})
}

func hasAny[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}
