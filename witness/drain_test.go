package witness

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/kubectl/pkg/drain"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/model"
)

// apiserver is a real one. It runs no controllers, so the tests write each status themselves.
type apiserver struct {
	*kubetest.Server
	ours *kube.Client
}

func TestDrainsAgreeWithKubernetes(t *testing.T) {
	t.Parallel()
	s := apiserver{Server: kubetest.Start(t)}
	options := kube.Options{Kubeconfig: kube.NewKubeconfig(s.Kubeconfig, ""), ClusterContexts: map[string]string{"prod": kubetest.Admin}}
	var err error
	s.ours, err = kube.NewConnector(options).Client(t.Context(), model.Cluster{ID: "prod", Name: "prod"})
	must(t, err)

	t.Run("kubectl's pod filter", s.podFilter)
	t.Run("dry-run evictions", s.dryRunEvictions)
	t.Run("a terminating namespace", s.terminatingNamespace)
}

type podChange func(*corev1.Pod)

func inPhase(phase corev1.PodPhase) podChange {
	return func(pod *corev1.Pod) { pod.Status.Phase = phase }
}

func withReady(status corev1.ConditionStatus) podChange {
	return func(pod *corev1.Pod) { pod.Status.Conditions[0].Status = status }
}

func ownedBy(kind string) podChange {
	return func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = kind }
}

// addPod creates a ready pod of a ReplicaSet, with its name as its label.
func (s apiserver) addPod(t *testing.T, namespace, node, name string, changes ...podChange) *corev1.Pod {
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "owner", UID: "owner", Controller: new(true)}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}, OwnerReferences: []metav1.OwnerReference{owner}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Image: "image"}}},
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	for _, change := range changes {
		change(pod)
	}
	pods := s.Client.CoreV1().Pods(namespace)
	created, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
	created.Status.Phase, created.Status.Conditions = pod.Status.Phase, pod.Status.Conditions
	_, err = pods.UpdateStatus(t.Context(), created, metav1.UpdateOptions{})
	must(t, err)
	return created
}

func (s apiserver) addDaemonSet(t *testing.T) {
	labels := map[string]string{"app": "daemon"}
	daemons := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}
	daemons.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
	daemons.Spec.Template.Labels = labels
	daemons.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "image"}}
	_, err := s.Client.AppsV1().DaemonSets("default").Create(t.Context(), daemons, metav1.CreateOptions{})
	must(t, err)
}

func (s apiserver) podFilter(t *testing.T) {
	const node = "filtered"
	s.addDaemonSet(t)
	scratch := corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
	for name, change := range map[string]podChange{
		"replica":   ownedBy("ReplicaSet"),
		"stateful":  ownedBy("StatefulSet"),
		"daemon":    ownedBy("DaemonSet"),
		"starting":  inPhase(corev1.PodPending),
		"succeeded": inPhase(corev1.PodSucceeded),
		"failed":    inPhase(corev1.PodFailed),
		"bare":      func(pod *corev1.Pod) { pod.OwnerReferences = nil },
		"adopted":   func(pod *corev1.Pod) { pod.OwnerReferences[0].Controller = nil },
		"mirror":    func(pod *corev1.Pod) { pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"} },
		"scratch":   func(pod *corev1.Pod) { pod.Spec.Volumes = []corev1.Volume{scratch} },
		"elsewhere": func(pod *corev1.Pod) { pod.Spec.NodeName = "other" },
	} {
		s.addPod(t, "default", node, name, change)
	}

	// One node and several are listed with different selectors.
	for _, nodes := range [][]string{{node}, {node, "empty"}} {
		pods, err := s.ours.PodsToDrain(t.Context(), nodes...)
		must(t, err)
		for _, flags := range []struct{ force, emptyDir bool }{{true, true}, {false, true}, {true, false}} {
			var ours []string
			for _, pod := range pods {
				if (flags.force || !pod.NoController) && (flags.emptyDir || !pod.EmptyDir) {
					ours = append(ours, pod.Name)
				}
			}
			theirs := s.kubectlWouldEvict(t, node, flags.force, flags.emptyDir)
			if !slices.Equal(ours, theirs) || len(ours) == 0 {
				t.Errorf("with %+v we evict %v, and kubectl %v", flags, ours, theirs)
			}
		}
	}
}

// kubectlWouldEvict leaves out finished pods. kubectl deletes those too, but they hold up no drain and go with their node.
func (s apiserver) kubectlWouldEvict(t *testing.T, node string, force, emptyDir bool) (names []string) {
	kubectl := drain.Helper{
		Ctx: t.Context(), Client: s.Client, Out: io.Discard, ErrOut: io.Discard,
		IgnoreAllDaemonSets: true, Force: force, DeleteEmptyDirData: emptyDir,
	}
	list, refusals := kubectl.GetPodsForDeletion(node)
	if list == nil {
		t.Fatal(refusals)
	}
	for _, pod := range list.Pods() {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			names = append(names, pod.Name)
		}
	}
	return names
}

type budget struct {
	allowed, healthy, wanted int32
	policy                   policyv1.UnhealthyPodEvictionPolicyType
}

func (s apiserver) addBudget(t *testing.T, name, app string, b budget) {
	budgets := s.Client.PolicyV1().PodDisruptionBudgets("default")
	object := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: name}}
	object.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	if b.policy != "" {
		object.Spec.UnhealthyPodEvictionPolicy = &b.policy
	}
	created, err := budgets.Create(t.Context(), object, metav1.CreateOptions{})
	must(t, err)
	created.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: created.Generation, DisruptionsAllowed: b.allowed, CurrentHealthy: b.healthy, DesiredHealthy: b.wanted,
	}
	_, err = budgets.UpdateStatus(t.Context(), created, metav1.UpdateOptions{})
	must(t, err)
}

// dryRunEvictions tries every kind of pod under every kind of budget.
func (s apiserver) dryRunEvictions(t *testing.T) {
	const node = "budgeted"
	pods := map[string]podChange{
		"ready": withReady(corev1.ConditionTrue), "unready": withReady(corev1.ConditionFalse),
		"unknown": withReady(corev1.ConditionUnknown), "pending": inPhase(corev1.PodPending),
	}
	budgets := map[string][]budget{
		"none":         nil,
		"room":         {{allowed: 1, healthy: 3, wanted: 2}},
		"just-healthy": {{healthy: 2, wanted: 2}},
		"unhealthy":    {{healthy: 1, wanted: 2}},
		"wanting-none": {{}},
		"always-allow": {{healthy: 1, wanted: 2, policy: policyv1.AlwaysAllow}},
		"two":          {{allowed: 1, healthy: 3, wanted: 2}, {allowed: 1, healthy: 3, wanted: 2}},
	}
	for podKind, change := range pods {
		for budgetKind, covering := range budgets {
			name := podKind + "-under-" + budgetKind
			s.addPod(t, "default", node, name, change)
			for i, b := range covering {
				s.addBudget(t, name+"-"+string(rune('a'+i)), name, b)
			}
		}
	}

	toDrain, err := s.ours.PodsToDrain(t.Context(), node)
	must(t, err)
	blockers, err := s.ours.Blockers(t.Context(), toDrain)
	must(t, err)
	if len(toDrain) != len(pods)*len(budgets) {
		t.Errorf("found only %v", toDrain)
	}
	for _, pod := range toDrain {
		eviction := &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		}
		request := s.Client.CoreV1().RESTClient().Verb(http.MethodPost).Namespace(pod.Namespace).Resource("pods").Name(pod.Name)
		refusal := request.SubResource("eviction").Body(eviction).MaxRetries(0).Do(t.Context()).Error()
		blocked := slices.ContainsFunc(blockers, func(blocker model.Blocker) bool { return blocker.Pod == pod.Name })
		if blocked != (refusal != nil) {
			t.Errorf("%s: we say blocked is %t, and the API server answers %v", pod, blocked, refusal)
		}
	}
}

func (s apiserver) terminatingNamespace(t *testing.T) {
	namespaces := s.Client.CoreV1().Namespaces()
	_, err := namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "leaving"}}, metav1.CreateOptions{})
	must(t, err)
	s.addPod(t, "leaving", "terminating", "last")
	must(t, namespaces.Delete(t.Context(), "leaving", metav1.DeleteOptions{}))
	s.waitUntilRefused(t, "leaving")

	err = s.ours.Evict(t.Context(), kube.Pod{Namespace: "leaving", Name: "last"})
	if !errors.Is(err, kube.ErrEvictionBlocked) {
		t.Errorf("got %v, want an eviction that may be asked for again", err)
	}
}

// waitUntilRefused waits for the admission plugin's cache to show the namespace as terminating.
func (s apiserver) waitUntilRefused(t *testing.T, namespace string) {
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
	refused := func(ctx context.Context) (bool, error) {
		_, err := s.Client.CoreV1().ConfigMaps(namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil, nil
	}
	must(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, refused))
}
