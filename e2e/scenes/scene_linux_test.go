package scenes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
)

const (
	oldVersion = "v1.33.5"
	newVersion = "v1.34.1"
)

// The kinds that scenes read and patch.
var (
	clusterKind    = schema.FromAPIVersionAndKind("cluster.x-k8s.io/v1beta2", "Cluster")
	classKind      = schema.FromAPIVersionAndKind("cluster.x-k8s.io/v1beta2", "ClusterClass")
	deploymentKind = schema.FromAPIVersionAndKind("cluster.x-k8s.io/v1beta2", "MachineDeployment")
	machineKind    = schema.FromAPIVersionAndKind("cluster.x-k8s.io/v1beta2", "Machine")
	nodePoolKind   = schema.FromAPIVersionAndKind("karpenter.sh/v1", "NodePool")
	nodeClaimKind  = schema.FromAPIVersionAndKind("karpenter.sh/v1", "NodeClaim")
	nodeClassKind  = schema.FromAPIVersionAndKind("karpenter.kwok.sh/v1alpha1", "KWOKNodeClass")
	nodeKind       = schema.FromAPIVersionAndKind("v1", "Node")
	jobKind        = schema.FromAPIVersionAndKind("batch/v1", "Job")
	budgetKind     = schema.FromAPIVersionAndKind("policy/v1", "PodDisruptionBudget")
)

// scene is one pool in a shared loop. A taint and a namespace of its name keep other scenes' pods away.
type scene struct {
	operator
	*loop
	name string
	// apps are the names of its workloads.
	apps []string
}

// begin lets the test run beside the others.
func begin(t *testing.T) {
	if os.Getenv("POOLGUARD_TEST_LOOP") == "" {
		t.Skip("skipped: POOLGUARD_TEST_LOOP is not set; `.ci/run scenes` builds the loop and sets it")
	}
	t.Parallel()
}

func newScene(t *testing.T, loopName, name, ref, source string) *scene {
	shared, err := loopNamed(loopName)
	if err != nil {
		t.Fatal(err)
	}
	s := &scene{operator: newOperator(t, ref, filepath.Join(shared.dir, "operator.kubeconfig"), source), loop: shared, name: name}
	s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: NAME}}")
	return s
}

// apply takes NAME for the scene's.
func (s *scene) apply(format string, args ...any) {
	s.Helper()
	documents := strings.ReplaceAll(fmt.Sprintf(format, args...), "NAME", s.name)
	s.must(s.applyAll(s.Context(), "# a comment, since a brace at the start would mean JSON\n"+documents))
}

func (s *scene) objectsOf(kind schema.GroupVersionKind) dynamic.ResourceInterface {
	switch kind {
	case clusterKind, classKind, deploymentKind, machineKind:
		return s.resource(kind, "default")
	case jobKind, budgetKind:
		return s.resource(kind, s.name)
	}
	return s.resource(kind, "")
}

// patch takes a merge patch in YAML.
func (s *scene) patch(kind schema.GroupVersionKind, name, patch string, subresource ...string) {
	s.Helper()
	text, err := yaml.ToJSON([]byte("---\n" + patch))
	s.must(err)
	_, err = s.objectsOf(kind).Patch(s.Context(), name, types.MergePatchType, text, metav1.PatchOptions{}, subresource...)
	s.must(err)
}

// field returns a value of an object as text, or "" if it has none.
func (s *scene) field(kind schema.GroupVersionKind, name string, path ...string) string {
	s.Helper()
	object, err := s.objectsOf(kind).Get(s.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return ""
	}
	s.must(err)
	value, found, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	if !found {
		return ""
	}
	return fmt.Sprint(value)
}

// machines returns the pool's Machines or NodeClaims.
func (s *scene) machines(kind schema.GroupVersionKind) []unstructured.Unstructured {
	s.Helper()
	label := "karpenter.sh/nodepool="
	if kind == machineKind {
		label = "cluster.x-k8s.io/deployment-name="
	}
	list, err := s.objectsOf(kind).List(s.Context(), metav1.ListOptions{LabelSelector: label + s.name})
	s.must(err)
	return list.Items
}

func conditionsOf(object unstructured.Unstructured) (conditions []metav1.Condition) {
	written, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	text, _ := json.Marshal(written)
	_ = json.Unmarshal(text, &conditions) // none is an answer too
	return conditions
}

// awaitCondition waits for a Machine or NodeClaim with a condition whose "TYPE=STATUS REASON MESSAGE" matches.
func (s *scene) awaitCondition(kind schema.GroupVersionKind, pattern string) (name string) {
	s.Helper()
	s.poll(2*time.Second, func() string { return "the condition " + pattern }, func() bool {
		name = s.withCondition(kind, pattern)
		return name != ""
	})
	return name
}

func (s *scene) withCondition(kind schema.GroupVersionKind, pattern string) string {
	for _, object := range s.machines(kind) {
		for _, c := range conditionsOf(object) {
			if matches(fmt.Sprintf("%s=%s %s %s", c.Type, c.Status, c.Reason, c.Message), pattern) {
				return object.GetName()
			}
		}
	}
	return ""
}

// age dates an object's conditions back. A controller keeps such a time for as long as the condition holds.
func (s *scene) age(kind schema.GroupVersionKind, name string, by time.Duration) {
	s.Helper()
	err := retry.RetryOnConflict(wait.Backoff{Steps: 30, Duration: 200 * time.Millisecond}, func() error {
		object, err := s.objectsOf(kind).Get(s.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		conditions, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
		for _, condition := range conditions.([]any) {
			condition.(map[string]any)["lastTransitionTime"] = time.Now().Add(-by).UTC().Format(time.RFC3339)
		}
		_, err = s.objectsOf(kind).UpdateStatus(s.Context(), object, metav1.UpdateOptions{})
		return err
	})
	if !apierrors.IsNotFound(err) { // its controller may have given it up
		s.must(err)
	}
}

func (s *scene) nodes() []*corev1.Node { return members[*corev1.Node](s.witness, s.name) }

func (s *scene) pods(app string) []*corev1.Pod {
	return members[*corev1.Pod](s.witness, s.name+"/"+app)
}

func (s *scene) awaitNodes(count int) {
	s.Helper()
	s.await(fmt.Sprint(count, " ready nodes"), func() bool { return s.ready(s.name) == count && len(s.nodes()) == count })
}

func (s *scene) nodesOn(version string) int {
	return len(slices.DeleteFunc(s.nodes(), func(node *corev1.Node) bool { return node.Status.NodeInfo.KubeletVersion != version }))
}

// survivors counts those of some Nodes that still exist.
func (s *scene) survivors(before []*corev1.Node) int {
	isNew := func(node *corev1.Node) bool {
		return !slices.ContainsFunc(before, func(old *corev1.Node) bool { return old.UID == node.UID })
	}
	return len(slices.DeleteFunc(s.nodes(), isNew))
}

// watchAll begins the time throughout which something must hold.
func (s *scene) watchAll() {
	s.watch(s.name)
	for _, app := range s.apps {
		s.watch(s.name + "/" + app)
	}
}

func (s *scene) fewestNodes() int { return s.fewestReady(s.name) }

func (s *scene) fewestPods(app string) int { return s.fewestReady(s.name + "/" + app) }

// workload is a Deployment, unless it says otherwise.
type workload struct {
	kind, name string
	replicas   int
	cpu        string
	// startTime is how long a pod takes to become ready, and spread keeps its pods on different nodes.
	startTime string
	spread    bool
	// onAnyPool leaves out the selector for the scene's own pool.
	onAnyPool bool
	// annotations and selector are entries of those maps, tolerations of that list, and podSpec and spec further fields.
	annotations, selector, tolerations, podSpec, spec string
	// budget is the spec of a PodDisruptionBudget for it, without the selector.
	budget string
}

func (w workload) manifest() string {
	if w.spread {
		const rule = "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: APP}}}"
		w.podSpec += "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [" + rule + "]}},"
	}
	metadata := fmt.Sprintf("labels: {app: APP}, annotations: {closedloop/start-time: %s, %s}", cmp.Or(w.startTime, "1s"), w.annotations)
	if !w.onAnyPool {
		w.selector = "nodepool: NAME, " + w.selector
	}
	pod := fmt.Sprintf("spec: {nodeSelector: {%s}, tolerations: [{key: nodepool, value: NAME}, %s], %s\n"+
		"  containers: [{name: main, image: images.example/app, resources: {requests: {cpu: %q}}}]}",
		w.selector, w.tolerations, w.podSpec, cmp.Or(w.cpu, "100m"))
	group, spec := "apps/v1", fmt.Sprintf("replicas: %d, selector: {matchLabels: {app: APP}},", w.replicas)
	switch w.kind {
	case "Pod":
		return "apiVersion: v1\nkind: Pod\nmetadata: {name: APP, namespace: NAME, " + metadata + "}\n" + pod
	case "Job":
		group, spec = "batch/v1", ""
	case "DaemonSet":
		spec = "selector: {matchLabels: {app: APP}},"
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: APP, namespace: NAME}\nspec: {%s %s template: {metadata: {%s}, %s}}",
		group, cmp.Or(w.kind, "Deployment"), spec, w.spec, metadata, pod)
}

// submit applies a workload without waiting for it.
func (s *scene) submit(w workload) {
	s.Helper()
	s.apply("%s", strings.ReplaceAll(w.manifest(), "APP", w.name))
	if w.budget != "" {
		s.budget(w.name, w.budget+", selector: {matchLabels: {app: "+w.name+"}}")
	}
	s.apps = append(s.apps, w.name)
}

func (s *scene) budget(name, spec string) {
	s.Helper()
	s.apply("apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: %s, namespace: NAME}\nspec: {%s}", name, spec)
}

// deploy waits until the workloads run, and their budgets know of that.
func (s *scene) deploy(workloads ...workload) {
	s.Helper()
	earlierClaims := s.nodeClaims()
	for _, w := range workloads {
		s.submit(w)
	}
	for _, w := range workloads {
		s.await(w.name+" to run", func() bool {
			pods := s.pods(w.name)
			isStarting := func(pod *corev1.Pod) bool { return pod.Status.Phase != "Running" }
			return len(pods) == w.replicas && !slices.ContainsFunc(pods, isStarting)
		})
	}
	s.removeSurplus(earlierClaims)
	s.awaitBudgets()
}

// nodeClaims is empty in a loop without Karpenter.
func (s *scene) nodeClaims() []unstructured.Unstructured {
	if !strings.HasPrefix(s.ref, "kube/") {
		return nil
	}
	return s.machines(nodeClaimKind)
}

// removeSurplus deletes the new NodeClaims that got no pod. On a loaded machine, Karpenter may launch twice for one.
func (s *scene) removeSurplus(earlier []unstructured.Unstructured) {
	s.Helper()
	isEarlier := func(claim unstructured.Unstructured) bool {
		return slices.ContainsFunc(earlier, func(other unstructured.Unstructured) bool { return other.GetUID() == claim.GetUID() })
	}
	s.await("each NodeClaim to have its Node", func() bool {
		return !slices.ContainsFunc(s.nodeClaims(), func(claim unstructured.Unstructured) bool {
			node, _, _ := unstructured.NestedString(claim.Object, "status", "nodeName")
			return node == "" && !isEarlier(claim)
		})
	})
	isInUse := map[string]bool{}
	for _, app := range s.apps {
		for _, pod := range s.pods(app) {
			isInUse[pod.Spec.NodeName] = true
		}
	}
	for _, claim := range s.nodeClaims() {
		node, _, _ := unstructured.NestedString(claim.Object, "status", "nodeName")
		if !isEarlier(claim) && !isInUse[node] {
			s.Log("removing the surplus NodeClaim", claim.GetName())
			_ = s.objectsOf(nodeClaimKind).Delete(s.Context(), claim.GetName(), metav1.DeleteOptions{}) // Karpenter may have been first
		}
	}
}

func (s *scene) awaitBudgets() {
	s.Helper()
	s.await("the budgets to count their pods", func() bool {
		budgets, err := s.client.PolicyV1().PodDisruptionBudgets(s.name).List(s.Context(), metav1.ListOptions{})
		s.must(err)
		return !slices.ContainsFunc(budgets.Items, func(budget policyv1.PodDisruptionBudget) bool {
			selector, _ := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			ready := 0
			for _, app := range s.apps {
				if selector.Matches(labels.Set{"app": app}) {
					ready += s.ready(s.name + "/" + app)
				}
			}
			return budget.Status.ObservedGeneration != budget.Generation || int(budget.Status.CurrentHealthy) != ready
		})
	})
}
