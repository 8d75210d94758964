package kube_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// apiserver is a real API server, and our client of it.
type apiserver struct {
	*kubetest.Server
	client *kube.Client
}

func (s apiserver) connect(t *testing.T, user string, options kube.Options) *kube.Client {
	options.Kubeconfig = kube.NewKubeconfig(s.Kubeconfig, "")
	options.ClusterContexts = map[string]string{"prod": user}
	return ok(kube.NewConnector(options).Client(t.Context(), model.Cluster{ID: "prod", Name: "prod"}))(t)
}

func ok[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func wantClass(t *testing.T, err error, class transport.Class) {
	t.Helper()
	if (err == nil) != (class == transport.Unclassified) || transport.ClassOf(err) != class {
		t.Errorf("got %v, want class %q", err, class)
	}
}

func TestIntegrationWithARealAPIServer(t *testing.T) {
	s := apiserver{Server: kubetest.Start(t)}
	s.client = s.connect(t, kubetest.Admin, kube.Options{})
	s.AddNodes(t, 1100, 2, 1)
	t.Run("nodes", s.nodes)
	t.Run("config maps", s.configMaps)
	t.Run("lease", s.lease)
	t.Run("drain", s.drain)
	t.Run("permissions", s.permissions)
	t.Run("policies", s.policies)
	t.Run("admission", s.admission)
}

func (s apiserver) nodes(t *testing.T) {
	nodes, version, err := s.client.Nodes(t.Context())
	if err != nil || len(nodes) != 1100 {
		t.Fatalf("got %d nodes over several pages: %v", len(nodes), err)
	}
	got := nodes[1]
	want := model.Node{
		Name: "node-00001", ProviderID: "aws:///zone-1/i-00000000000000001", Pool: "pool-01", Manager: "eks", Zone: "zone-1",
		Version: "1.33.4-eks-2d5f260", Created: got.Created, Ready: true,
	}
	want.Shape = got.Shape
	want.Usage.Allocatable = model.Resources{MilliCPU: 4000, Memory: 16 << 30}
	if got != want || got.Created.IsZero() {
		t.Errorf("got %+v, want %+v", got, want)
	}
	s.SetReady(t, got.Name, corev1.ConditionUnknown)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, _ = s.client.WatchNodes(ctx, version, func(node model.Node, _ bool) { // it ends by the cancel
		got = node
		cancel()
	})
	want.Ready = false
	if got != want {
		t.Errorf("the watch gave %+v, want %+v", got, want)
	}
}

func (s apiserver) configMaps(t *testing.T) {
	if status := ok(s.client.Autoscaler(t.Context()))(t); status != nil {
		t.Errorf("got a status of %+v where there is none", status)
	}
	maps := s.Client.CoreV1().ConfigMaps(kube.Namespace)
	ok(maps.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "cluster-autoscaler-status", Labels: map[string]string{"team": "x"}},
		Data:       map[string]string{"status": "", "other": "kept"}, BinaryData: map[string][]byte{"blob": {1}},
	}, metav1.CreateOptions{}))(t)
	read := ok(s.client.ConfigMap(t.Context(), "cluster-autoscaler-status"))(t)
	const status = "nodeGroups: [{name: a, health: {maxSize: 9}}]"
	wantClass(t, s.client.SetConfigMapKey(t.Context(), read, "status", status), transport.Unclassified)
	wantClass(t, s.client.SetConfigMapKey(t.Context(), read, "status", "stale"), transport.Conflict)
	whole := ok(maps.Get(t.Context(), read.Name, metav1.GetOptions{}))(t)
	restKept := whole.Data["other"] == "kept" && whole.Labels["team"] == "x" && len(whole.BinaryData) == 1
	if ok(s.client.Autoscaler(t.Context()))(t).Groups[0].Max != model.Known(9) || !restKept {
		t.Errorf("after changing one key: %+v", whole)
	}

	moved := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "scaler"}, Data: map[string]string{"status": "message: moved"}}
	ok(s.Client.CoreV1().ConfigMaps("default").Create(t.Context(), moved, metav1.CreateOptions{}))(t)
	elsewhere := s.connect(t, kubetest.Admin, kube.Options{AutoscalerStatus: "default/scaler"})
	if got := ok(elsewhere.Autoscaler(t.Context()))(t); got.Message != "moved" {
		t.Errorf("got %+v from another namespace", got)
	}

	own := clouds.ConfigMap{Name: "poolguard-test", Data: map[string]string{"record.json": "{}"}}
	version := ok(s.client.PutOwnConfigMap(t.Context(), own))(t)
	_, err := s.client.PutOwnConfigMap(t.Context(), own)
	wantClass(t, err, transport.Conflict)
	if listed := ok(s.client.OwnConfigMaps(t.Context()))(t); len(listed) != 1 || listed[0].ResourceVersion != version {
		t.Errorf("got %+v", listed)
	}
}

func (s apiserver) lease(t *testing.T) {
	first := ok(s.client.Lease(t.Context(), "poolguard-test"))(t)
	if first.Exists() {
		t.Errorf("got %+v where there is no Lease", first)
	}
	first.Holder = "first"
	first.Renewed = time.Now()
	first.Length = 20 * time.Second
	first.Record = "{}"
	wantClass(t, s.client.PutLease(t.Context(), first), transport.Unclassified)
	wantClass(t, s.client.PutLease(t.Context(), first), transport.Conflict)
	read := ok(s.client.Lease(t.Context(), "poolguard-test"))(t)
	sameTime := read.Renewed.Equal(first.Renewed.Truncate(time.Microsecond))
	if read.Holder != "first" || read.Length != first.Length || read.Record != "{}" || !sameTime {
		t.Errorf("got %+v", read)
	}
	read.Holder = "second"
	wantClass(t, s.client.PutLease(t.Context(), read), transport.Unclassified)
	wantClass(t, s.client.PutLease(t.Context(), read), transport.Conflict)
}

func (s apiserver) drain(t *testing.T) {
	node, pods := kubetest.NodeName(7), s.Client.CoreV1().Pods("default")
	for _, name := range []string{"guarded", "free", "unplaced"} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "c", Image: "i"}}},
		}
		pod.Spec.TerminationGracePeriodSeconds = new(int64)
		phase := corev1.PodRunning
		condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
		if name == "unplaced" {
			pod.Spec.NodeName = ""
			pod.Spec.NodeSelector = map[string]string{"eks.amazonaws.com/nodegroup": "pool-01"}
			phase = corev1.PodPending
			condition = corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "no room"}
		}
		pod = ok(pods.Create(t.Context(), pod, metav1.CreateOptions{}))(t)
		pod.Status.Phase, pod.Status.Conditions = phase, []corev1.PodCondition{condition}
		ok(pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{}))(t)
	}
	ok(s.Client.PolicyV1().PodDisruptionBudgets("default").Create(t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "strict"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "guarded"}}},
	}, metav1.CreateOptions{}))(t)

	wantClass(t, s.client.Cordon(t.Context(), node, true), transport.Unclassified)
	nodes, _, _ := s.client.Nodes(t.Context())
	got := ok(s.client.StalledBy(t.Context(), model.Pool{}.Draining(nodes, true)))(t)
	if len(got) != 1 || got[0].Node != node || got[0].Pod != "guarded" || got[0].Budget != "strict" {
		t.Fatalf("got %v, want budget strict and its pod", got)
	}
	if advice := got[0].Advice(); !strings.Contains(advice, "healthy pods") || !strings.Contains(advice, "edit pdb strict") {
		t.Errorf("the advice lacks the figures or the command: %s", advice)
	}
	for _, pod := range ok(s.client.PodsToDrain(t.Context(), node))(t) {
		if err := s.client.Evict(t.Context(), pod); errors.Is(err, kube.ErrEvictionBlocked) != (pod.Name == "guarded") {
			t.Errorf("evicting %s: %v", pod, err)
		}
	}
	if left := ok(s.client.PodsToDrain(t.Context(), node, kubetest.NodeName(8)))(t); len(left) != 1 || left[0].Name != "guarded" {
		t.Errorf("got %v, want only the guarded pod to stay", left)
	}
	if got := ok(s.client.PendingPods(t.Context()))(t); len(got) != 1 || got[0].Pool != "pool-01" || got[0].Scheduler != "no room" {
		t.Errorf("pending: %+v", got)
	}
}

func (s apiserver) permissions(t *testing.T) {
	nobody := s.connect(t, kubetest.Nobody, kube.Options{})
	readOnly := s.connect(t, kubetest.Admin, kube.Options{ReadOnly: true})
	_, _, err := nobody.Nodes(t.Context())
	wantClass(t, err, transport.Denied)
	wantClass(t, readOnly.Cordon(t.Context(), kubetest.NodeName(0), true), transport.ReadOnly)
	nobodyLacks := ok(nobody.MissingForHandover(t.Context()))(t)
	adminLacks := ok(readOnly.MissingForHandover(t.Context()))(t)
	if len(nobodyLacks) != 4 || len(adminLacks) != 0 {
		t.Errorf("nobody lacks %v, and the admin %v", nobodyLacks, adminLacks)
	}
	version := ok(readOnly.Version(t.Context()))(t)
	if !version.Valid() || len(ok(readOnly.RemovedAPIs(t.Context(), version))(t)) != 0 {
		t.Errorf("version %s, or a use of an API that it has removed", version)
	}
}

// admission forbids what RBAC allows, as a cloud may in the namespaces that it manages.
func (s apiserver) admission(t *testing.T) {
	meta := metav1.ObjectMeta{Name: "no-config-maps"}
	rule := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
	}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: rule}}},
		Validations:      []admissionv1.Validation{{Expression: "false"}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	ok(s.Client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Create(t.Context(), policy, metav1.CreateOptions{}))(t)
	ok(s.Client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Create(t.Context(), binding, metav1.CreateOptions{}))(t)

	noticed := func(ctx context.Context) (bool, error) {
		missing, err := s.client.MissingForHandover(ctx)
		return slices.Equal(missing, []string{"create configmaps"}), err
	}
	if err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, noticed); err != nil {
		t.Errorf("the handover check does not notice the admission policy: %v", err)
	}
}
