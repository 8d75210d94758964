// Package kubesim serves the part of the Kubernetes API that poolguard uses.
package kubesim

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

const (
	configMapsPath = "/api/v1/namespaces/kube-system/configmaps"
	admission      = "admissionregistration.k8s.io/v1"
	leasesPath     = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
)

type server struct {
	cluster *sim.Cluster
	leases  map[string]*coordinationv1.Lease
}

// Serve gives an account's API, and each of its clusters, an address.
func Serve(network sim.Network, account *sim.Account) (err error) {
	for _, cluster := range account.Clusters {
		cluster.Address, err = network.Serve(New(cluster), true)
		if err != nil {
			return err
		}
	}
	switch {
	case account.Management != nil:
		account.Address, err = network.Serve(withManagement(account), true)
		account.Management.Address = account.Address
	case account.Handler != nil:
		account.Address, err = network.Serve(account.Handler, false)
	}
	return err
}

// withManagement serves an account's API and the built-in resources of its management cluster together.
func withManagement(account *sim.Account) http.Handler {
	builtIn := New(account.Management)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if account.Serves(r) {
			account.Handler.ServeHTTP(w, r)
			return
		}
		builtIn.ServeHTTP(w, r)
	})
}

// New returns the Kubernetes API of a cluster.
func New(cluster *sim.Cluster) http.Handler {
	s := &server{cluster: cluster, leases: map[string]*coordinationv1.Lease{}}
	watching := func(call sim.Call) bool { return call.Query("watch") == "true" }
	return &sim.API{Gate: &cluster.Gate, LoggedIn: s.loggedIn, Refuse: refuse, Routes: append([]sim.Route{
		{Pattern: "GET /version", Name: "version", Serve: s.version},
		{Pattern: "GET /metrics", Name: "metrics", Serve: s.metrics},
		{Pattern: "GET /api/v1/nodes", Name: "watch nodes", When: watching, Serve: s.watchNodes},
		{Pattern: "GET /api/v1/nodes", Name: "list nodes", Serve: s.listNodes},
		{Pattern: "GET /api/v1/nodes/{name}", Name: "get node", Serve: s.getNode},
		s.write("PATCH /api/v1/nodes/{name}", "patch node", s.patchNode),
		{Pattern: "GET /api/v1/pods", Name: "watch pods", When: watching, Serve: s.watchPods},
		{Pattern: "GET /api/v1/pods", Name: "list pods", Serve: s.listPods},
		s.write("POST /api/v1/namespaces/{namespace}/pods/{name}/eviction", "evict pod", s.evict),
		{Pattern: "GET /api/v1/events", Name: "list events", Serve: s.listEvents},
		{Pattern: "GET /apis/policy/v1/poddisruptionbudgets", Name: "list budgets", Serve: s.listBudgets},
		{Pattern: "GET /api/v1/services", Name: "list services", Serve: s.listNone("v1", "Service")},
		{Pattern: "GET /apis/" + admission + "/mutatingwebhookconfigurations", Name: "list mutating webhooks",
			Serve: s.listNone(admission, "MutatingWebhookConfiguration")},
		{Pattern: "GET /apis/" + admission + "/validatingwebhookconfigurations", Name: "list validating webhooks",
			Serve: s.listNone(admission, "ValidatingWebhookConfiguration")},
		{Pattern: "GET /apis/apps/v1/deployments", Name: "list deployments", Serve: s.listDeployments},
		{Pattern: "GET /apis/apps/v1/statefulsets", Name: "list statefulsets", Serve: s.listStatefulSets},
		{Pattern: "GET /apis/apps/v1/daemonsets", Name: "list daemonsets", Serve: s.listDaemonSets},
		{Pattern: "GET " + configMapsPath, Name: "list configmaps", Serve: s.listConfigMaps},
		{Pattern: "GET " + configMapsPath + "/{name}", Name: "get configmap", Serve: s.getConfigMap},
		{Pattern: "POST " + configMapsPath, Name: "dry-run configmap", When: isDryRun, Serve: s.dryRun(&corev1.ConfigMap{})},
		s.write("POST "+configMapsPath, "create configmap", s.putConfigMap),
		s.write("PUT "+configMapsPath+"/{name}", "update configmap", s.putConfigMap),
		s.write("DELETE "+configMapsPath+"/{name}", "delete configmap", s.deleteConfigMap),
		{Pattern: "GET " + leasesPath, Name: "list leases", Serve: s.listLeases},
		{Pattern: "GET " + leasesPath + "/{name}", Name: "get lease", Serve: s.getLease},
		{Pattern: "POST " + leasesPath, Name: "dry-run lease", When: isDryRun, Serve: s.dryRun(&coordinationv1.Lease{})},
		s.write("POST "+leasesPath, "create lease", s.putLease),
		s.write("PUT "+leasesPath+"/{name}", "update lease", s.putLease),
		s.write("DELETE "+leasesPath+"/{name}", "delete lease", s.deleteLease),
		{Pattern: "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", Name: "review access", Serve: s.reviewAccess},
	}, s.karpenterRoutes()...)}
}

func (s *server) write(pattern, name string, serve func(sim.Call) sim.Reply) sim.Route {
	return sim.Route{Pattern: pattern, Name: name, Write: true, Serve: func(call sim.Call) sim.Reply {
		if s.cluster.ForbidWrites {
			return refuse(call, http.StatusForbidden, `forbidden: User "viewer" cannot `+name)
		}
		return serve(call)
	}}
}

func isDryRun(call sim.Call) bool { return call.Query("dryRun") == metav1.DryRunAll }

// dryRun answers a create as if it had worked, and stores nothing.
func (s *server) dryRun(empty runtime.Object) func(sim.Call) sim.Reply {
	return func(call sim.Call) sim.Reply {
		sent := empty.DeepCopyObject()
		if err := decode(call, sent); err != nil {
			return refuse(call, http.StatusBadRequest, err.Error())
		}
		if s.cluster.ForbidWrites {
			return refuse(call, http.StatusForbidden, "forbidden: no write is allowed in kube-system")
		}
		return sim.Reply{Status: http.StatusCreated, Body: sent}
	}
}

func (s *server) loggedIn(call sim.Call) bool {
	accepts := s.cluster.Account.Traits.AcceptsToken
	return call.Bearer() == s.cluster.Token || (accepts != nil && accepts(s.cluster, call.Bearer()))
}

func refuse(_ sim.Call, status int, message string) sim.Reply {
	return failure(status, metav1.StatusReason(strings.ReplaceAll(http.StatusText(status), " ", "")), message)
}

func failure(status int, reason metav1.StatusReason, message string) sim.Reply {
	return sim.Reply{Status: status, Body: &metav1.Status{
		TypeMeta: kind("v1", "Status"), Status: metav1.StatusFailure, Code: int32(status), Reason: reason, Message: message,
	}}
}

func success(status int) sim.Reply {
	body := &metav1.Status{TypeMeta: kind("v1", "Status"), Status: metav1.StatusSuccess, Code: int32(status)}
	return sim.Reply{Status: status, Body: body}
}

func notFound(call sim.Call, resource string) sim.Reply {
	return refuse(call, http.StatusNotFound, fmt.Sprintf("%s %q not found", resource, call.PathValue("name")))
}

func kind(apiVersion, name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: name}
}

// decode reads a body in protobuf or JSON.
func decode(call sim.Call, into runtime.Object) error {
	_, _, err := scheme.Codecs.UniversalDeserializer().Decode(call.Payload, nil, into)
	return err
}

// selection is the selectors of a list or a watch.
type selection struct {
	labels labels.Selector
	fields fields.Selector
}

// selecting parses the selectors of a request before serve sees it.
func selecting(call sim.Call, serve func(selection) sim.Reply) sim.Reply {
	byLabel, err := labels.Parse(call.Query("labelSelector"))
	if err != nil {
		return refuse(call, http.StatusBadRequest, err.Error())
	}
	byField, err := fields.ParseSelector(call.Query("fieldSelector"))
	if err != nil {
		return refuse(call, http.StatusBadRequest, err.Error())
	}
	return serve(selection{labels: byLabel, fields: byField})
}

// list answers with the page of items that the request asks for.
func list[T, U any](s *server, call sim.Call, of metav1.TypeMeta, items []T, render func(T) U) sim.Reply {
	meta := metav1.ListMeta{ResourceVersion: strconv.Itoa(s.cluster.Revision())}
	// Later pages keep the first one's revision, so a watch from it misses nothing.
	revision, offset, continued := strings.Cut(call.Query("continue"), "-")
	if continued {
		meta.ResourceVersion = revision
	}
	if limit, _ := strconv.Atoi(call.Query("limit")); limit > 0 {
		var next string
		items, next = sim.Page(s.cluster.Account, items, offset, limit)
		if next != "" {
			meta.Continue = meta.ResourceVersion + "-" + next
		}
	}
	return sim.OK(sim.Object{"apiVersion": of.APIVersion, "kind": of.Kind + "List", "metadata": meta, "items": sim.Map(items, render)})
}

func (s *server) version(sim.Call) sim.Reply {
	parts := append(s.cluster.Version.Parts(), 0)
	return sim.OK(sim.Object{
		"major": strconv.Itoa(parts[0]), "minor": strconv.Itoa(parts[1]),
		"gitVersion": fmt.Sprintf("v%d.%d.%d", parts[0], parts[1], parts[2]), "platform": "linux/amd64",
	})
}

func (s *server) metrics(sim.Call) sim.Reply {
	text := []byte("# TYPE apiserver_requested_deprecated_apis gauge\n")
	for _, api := range s.cluster.DeprecatedAPIs {
		const metric = `apiserver_requested_deprecated_apis{group=%q,removed_release=%q,resource=%q,subresource="",version=%q} 1`
		text = fmt.Appendf(text, metric+"\n", api.Group, api.RemovedIn, api.Resource, api.Version)
	}
	return sim.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/plain; version=0.0.4"}}, Body: text}
}

func (s *server) reviewAccess(call sim.Call) sim.Reply {
	var review authorizationv1.SelfSubjectAccessReview
	if err := decode(call, &review); err != nil || review.Spec.ResourceAttributes == nil {
		return refuse(call, http.StatusBadRequest, "expected a review with resourceAttributes")
	}
	verb := review.Spec.ResourceAttributes.Verb
	review.TypeMeta = kind("authorization.k8s.io/v1", "SelfSubjectAccessReview")
	forbidden := s.cluster.ForbidWrites || (s.cluster.ForbidsNodePools && review.Spec.ResourceAttributes.Resource == "nodepools")
	review.Status.Allowed = !forbidden || verb == "get" || verb == "list" || verb == "watch"
	return sim.Reply{Status: http.StatusCreated, Body: &review}
}

// SelfManaged returns an account that has no API of its own: its clusters are
// known only through a kubeconfig, and its pools by their kOps label.
func SelfManaged(world *sim.World, name string) *sim.Account {
	return world.AddAccount(name, &sim.Traits{
		Cloud: "kube", Versions: []model.Version{"1.29.8", "1.33.4"},
		Region: "lab", Zones: []string{"rack-a", "rack-b", "rack-c"}, MachineType: "m1.large",
		MachineID: func(m *sim.Machine) string { return sim.UUID(uint64(m.Serial)) },
		Group:     func(p *sim.Pool) string { return p.Name + "." + p.Cluster.Name },
		Node: func(m *sim.Machine) sim.NodeIdentity {
			return sim.NodeIdentity{
				Name: m.Pool.Name + "-" + m.ID[:6], ProviderID: "openstack:///" + m.ID, Kubelet: "v" + string(m.Release.Version),
				Labels: map[string]string{"kops.k8s.io/instancegroup": m.Pool.Name},
			}
		},
	})
}
