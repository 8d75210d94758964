package kube_test

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/kube/rbactest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// use calls one method of the client, so that it makes every request that it can make.
type use func(context.Context, *kube.Client) error

func errorOf[T any](_ T, err error) error { return err }

const recordName = "poolguard-rbac"

// reads and writes hold every method of kube.Client, which is also all that the record store has.
// A new method needs a line here, and its permission in docs/policies/kubernetes-*.yaml.
var reads = map[string]use{
	"Version":      func(ctx context.Context, c *kube.Client) error { return errorOf(c.Version(ctx)) },
	"RemovedAPIs":  func(ctx context.Context, c *kube.Client) error { return errorOf(c.RemovedAPIs(ctx, "1.34")) },
	"NodeMetadata": func(ctx context.Context, c *kube.Client) error { return errorOf(c.NodeMetadata(ctx)) },
	"PoolNodes": func(ctx context.Context, c *kube.Client) error {
		return errorOf(c.PoolNodes(ctx, model.Pool{Cloud: "eks"}))
	},
	"Requests": func(ctx context.Context, c *kube.Client) error { return errorOf(c.Requests(ctx)) },
	"PodsOn":   func(ctx context.Context, c *kube.Client) error { return errorOf(c.PodsOn(ctx, "a")) },
	"WatchRequests": func(ctx context.Context, c *kube.Client) error {
		return errorOf(c.WatchRequests(ctx, &kube.Requests{}, func() {}))
	},
	"Inventory":        func(ctx context.Context, c *kube.Client) error { return errorOf(c.Inventory(ctx)) },
	"PendingPods":      func(ctx context.Context, c *kube.Client) error { return errorOf(c.PendingPods(ctx)) },
	"PodsToDrain":      func(ctx context.Context, c *kube.Client) error { return errorOf(c.PodsToDrain(ctx, "a", "b")) },
	"Blockers":         func(ctx context.Context, c *kube.Client) error { return errorOf(c.Blockers(ctx, []kube.Pod{{}})) },
	"Autoscaler":       func(ctx context.Context, c *kube.Client) error { return errorOf(c.Autoscaler(ctx)) },
	"ConfigMap":        func(ctx context.Context, c *kube.Client) error { return errorOf(c.ConfigMap(ctx, recordName)) },
	"OwnConfigMaps":    func(ctx context.Context, c *kube.Client) error { return errorOf(c.OwnConfigMaps(ctx)) },
	"Lease":            func(ctx context.Context, c *kube.Client) error { return errorOf(c.Lease(ctx, recordName)) },
	"NodeDetails":      func(ctx context.Context, c *kube.Client) error { return errorOf(c.NodeDetails(ctx)) },
	"Events":           func(ctx context.Context, c *kube.Client) error { return errorOf(c.Events(ctx, "Node", "a")) },
	"AutoscalerEvents": func(ctx context.Context, c *kube.Client) error { return errorOf(c.AutoscalerEvents(ctx)) },
	"AutoscalerConfig": func(ctx context.Context, c *kube.Client) error { return errorOf(c.AutoscalerConfig(ctx)) },
	"NodesAndInventory": func(ctx context.Context, c *kube.Client) error {
		_, _, err := c.NodesAndInventory(ctx)
		return err
	},
	"NewestEvents": func(ctx context.Context, c *kube.Client) error {
		c.NewestEvents(ctx, "reason=DisruptionBlocked")
		return nil
	},
	"StalledBy": func(ctx context.Context, c *kube.Client) error {
		return errorOf(c.StalledBy(ctx, []model.Node{{Name: "a", Cordoned: true}}))
	},
	"Nodes": func(ctx context.Context, c *kube.Client) error {
		_, _, err := c.Nodes(ctx)
		return err
	},
	"WatchNodes": func(ctx context.Context, c *kube.Client) error {
		return errorOf(c.WatchNodes(ctx, "1", func(model.Node, bool) {}))
	},
	"RolloutConfigMaps":    func(ctx context.Context, c *kube.Client) error { return errorOf(c.RolloutConfigMaps(ctx)) },
	"UnavailableWorkloads": func(ctx context.Context, c *kube.Client) error { return errorOf(c.UnavailableWorkloads(ctx)) },
	"SelfManagedAddons":    func(ctx context.Context, c *kube.Client) error { return errorOf(c.SelfManagedAddons(ctx)) },
	"MissingForHandover":   func(ctx context.Context, c *kube.Client) error { return errorOf(c.MissingForHandover(ctx)) },
}

var writes = map[string]use{
	"Cordon": func(ctx context.Context, c *kube.Client) error { return c.Cordon(ctx, kubetest.NodeName(0), false) },
	"Evict": func(ctx context.Context, c *kube.Client) error {
		return c.Evict(ctx, kube.Pod{Namespace: "default", Name: "gone"})
	},
	"PutLease": func(ctx context.Context, c *kube.Client) error {
		createOrUpdate := func() error {
			lease, err := c.Lease(ctx, recordName)
			return cmp.Or(err, c.PutLease(ctx, lease))
		}
		return cmp.Or(createOrUpdate(), createOrUpdate())
	},
	"PutOwnConfigMap": func(ctx context.Context, c *kube.Client) error {
		version, err := c.PutOwnConfigMap(ctx, clouds.ConfigMap{Name: recordName + "-new"})
		return cmp.Or(err, errorOf(c.PutOwnConfigMap(ctx, clouds.ConfigMap{Name: recordName + "-new", ResourceVersion: version})))
	},
	"PutRolloutConfigMap": func(ctx context.Context, c *kube.Client) error {
		return errorOf(c.PutRolloutConfigMap(ctx, clouds.ConfigMap{Name: recordName + "-rollout"}))
	},
	"SetConfigMapKey": func(ctx context.Context, c *kube.Client) error {
		read, err := c.ConfigMap(ctx, recordName)
		return cmp.Or(err, c.SetConfigMapKey(ctx, read, "key", "value"))
	},
}

// auditor notes the requests that are refused, since the client hides some refusals from its caller.
type auditor struct {
	next    http.RoundTripper
	refuses func(*http.Request, *http.Response) bool

	mu       sync.Mutex
	requests int
	refused  []rbactest.Need
}

func (a *auditor) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := a.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	need := rbactest.NeedOf(request)
	a.requests++
	if a.refuses(request, response) {
		a.refused = append(a.refused, need)
	}
	if need.Verb == "watch" {
		_ = response.Body.Close()
		response.Body = http.NoBody
	}
	return response, nil
}

// check runs each use, and wants all of them allowed or all of them refused.
func (a *auditor) check(t *testing.T, client *kube.Client, uses map[string]use, allowed bool) {
	t.Helper()
	for method, use := range uses {
		a.requests, a.refused = 0, nil
		err := use(t.Context(), client)
		switch {
		case a.requests == 0:
			t.Errorf("%s made no request: %v", method, err)
		case allowed && a.refused != nil:
			t.Errorf("%s needs %+v, which the policy does not grant", method, a.refused)
		case !allowed && a.refused == nil:
			t.Errorf("the read-only policy allows %s", method)
		}
	}
}

func TestEveryMethodOfTheClientIsTriedAgainstThePolicies(t *testing.T) {
	for method := range reflect.TypeFor[*kube.Client]().Methods() {
		if reads[method.Name] == nil && writes[method.Name] == nil {
			t.Errorf("add %s to reads or writes", method.Name)
		}
	}
}

func TestThePoliciesCoverEveryRequest(t *testing.T) {
	for _, name := range []string{rbactest.ReadOnly, rbactest.ReadWrite} {
		policy := rbactest.Load(t, name)
		cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
			b.World.SetDemand(b.Pool, 100) // Pending pods, so that their events are listed
			audit := &auditor{next: b.Env.Base}
			audit.refuses = func(request *http.Request, _ *http.Response) bool {
				// The simulator grants every review, after which a dry run follows. A read-only user is told no.
				skipped := name == rbactest.ReadOnly && request.URL.Query().Has("dryRun")
				return !skipped && !policy.Allows(request)
			}
			access := func(ctx context.Context, cluster model.Cluster) (clouds.Access, error) {
				return b.Client.Access(ctx, cluster)
			}
			client, err := kube.NewConnector(kube.Options{Base: audit, Access: access}).Client(b.T.Context(), b.Known().Cluster)
			b.Must(err)
			b.Must(errorOf(client.PutOwnConfigMap(b.T.Context(), clouds.ConfigMap{Name: recordName})))

			audit.check(b.T, client, reads, true)
			audit.check(b.T, client, writes, name == rbactest.ReadWrite)
		})
	}
}

// policies tries each policy with a user who has nothing else.
func (s apiserver) policies(t *testing.T) {
	ok(s.client.PutOwnConfigMap(t.Context(), clouds.ConfigMap{Name: recordName}))(t)
	config := ok(clientcmd.BuildConfigFromFlags("", s.Kubeconfig))(t)
	network := ok(rest.TransportFor(rest.AnonymousClientConfig(config)))(t)
	for user, name := range map[string]string{kubetest.Reader: rbactest.ReadOnly, kubetest.Operator: rbactest.ReadWrite} {
		policy := rbactest.Load(t, name)
		audit := &auditor{next: network}
		audit.refuses = func(_ *http.Request, response *http.Response) bool {
			return response.StatusCode == http.StatusForbidden
		}
		client := s.connect(t, user, kube.Options{Base: audit})
		s.apply(t, policy, client)

		audit.check(t, client, reads, true)
		audit.check(t, client, writes, name == rbactest.ReadWrite)
		missing := ok(client.MissingForHandover(t.Context()))(t)
		if (len(missing) == 0) != (name == rbactest.ReadWrite) {
			t.Errorf("with the %s policy, a handover lacks %v", name, missing)
		}
	}
}

// apply creates a policy's objects, and waits until the authorizer lets the client use both roles.
func (s apiserver) apply(t *testing.T, policy rbactest.Policy, client *kube.Client) {
	rbac := s.Client.RbacV1()
	strict := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	ok(rbac.ClusterRoles().Create(t.Context(), &policy.ClusterRole, strict))(t)
	ok(rbac.Roles(kube.Namespace).Create(t.Context(), &policy.Role, strict))(t)
	ok(rbac.ClusterRoleBindings().Create(t.Context(), &policy.ClusterRoleBinding, strict))(t)
	ok(rbac.RoleBindings(kube.Namespace).Create(t.Context(), &policy.RoleBinding, strict))(t)
	granted := func(ctx context.Context) (bool, error) {
		return cmp.Or(reads["PodsToDrain"](ctx, client), reads["Lease"](ctx, client)) == nil, nil
	}
	wantClass(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, granted), transport.Unclassified)
}
