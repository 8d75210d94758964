package forecast_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

// world is the pool web, of three nodes in one zone, and what a test adds.
type world struct {
	nodes    []*corev1.Node
	pods     []*corev1.Pod
	pool     forecast.Pool
	roll     model.Roll
	headroom int
	// more is called once the pods are in.
	more []func(*inventory.Builder)
}

func newWorld() *world {
	w := &world{roll: model.Roll{Surge: 1, AtOnce: 1, DrainLimit: time.Hour}}
	for n := range 3 {
		w.nodes = append(w.nodes, newNode(fmt.Sprint("web-", n), "web", "a"))
		w.pool.Nodes = append(w.pool.Nodes, w.nodes[n].Name)
	}
	return w
}

// deploy puts a replica on each of these nodes, and returns a function that changes them all.
func (w *world) deploy(app string, milliCPU int, nodes ...int) func(func(*corev1.Pod)) {
	first := len(w.pods)
	for n, node := range nodes {
		w.pods = append(w.pods, newPod(app, n, w.nodes[node].Name, milliCPU))
	}
	added := w.pods[first:]
	return func(change func(*corev1.Pod)) {
		for _, pod := range added {
			change(pod)
		}
	}
}

func (w *world) inThreeZones() {
	for n, node := range w.nodes {
		node.Labels[zoneLabel] = zoneNames[n]
	}
}

func (w *world) label(key, value string, nodes ...int) {
	for _, n := range nodes {
		w.nodes[n].Labels[key] = value
	}
}

func (w *world) volume(key, value string) []corev1.Volume {
	claim, volume := newVolume("data", key, value)
	w.more = append(w.more, func(b *inventory.Builder) { b.AddClaim(claim) }, func(b *inventory.Builder) { b.AddVolume(volume) })
	return claiming("data")
}

func (w *world) budget(app string, allowed int32) {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: app},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: ofApp(app)},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed, DesiredHealthy: 1},
	}
	w.more = append(w.more, func(b *inventory.Builder) { b.AddBudget(budget) })
}

func (w *world) webhook(resource string, change func(*admissionv1.ValidatingWebhook)) {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "hook"}}
	service.Spec.Selector = map[string]string{"app": "hook"}
	hook := admissionv1.ValidatingWebhook{
		Name:         "hook.example",
		ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: service.Namespace, Name: "hook"}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, Resources: []string{resource}},
		}},
	}
	change(&hook)
	w.more = append(w.more, func(b *inventory.Builder) {
		b.AddService(service)
		b.AddValidatingWebhooks(&admissionv1.ValidatingWebhookConfiguration{Webhooks: []admissionv1.ValidatingWebhook{hook}})
	})
}

func (w *world) cluster() *inventory.Cluster {
	b := inventory.NewBuilder()
	for _, node := range w.nodes {
		b.AddNode(node)
	}
	for _, pod := range w.pods {
		b.AddPod(pod)
	}
	for _, add := range w.more {
		add(b)
	}
	return b.Cluster()
}

func (w *world) forecaster() *forecast.Forecaster { return forecast.New(w.cluster(), w.pool) }

// outline leaves out what is only information.
func outline(played model.Forecast) string {
	var parts []string
	for _, impact := range played.Workloads {
		if impact.Severity != model.SeverityInfo {
			parts = append(parts, fmt.Sprint(impact.Name, " ", impact.Effect, " ", impact.Pods, " ", impact.Severity))
		}
	}
	for _, risk := range played.Risks {
		parts = append(parts, fmt.Sprint(risk.Check, " ", risk.Severity))
	}
	for _, omission := range played.NotChecked {
		parts = append(parts, fmt.Sprint(omission.Check, " not checked"))
	}
	if played.Headroom > 0 {
		parts = append(parts, fmt.Sprint("headroom ", played.Headroom))
	}
	return strings.Join(parts, "; ")
}

func selecting(key, value string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{key: value} }
}

func unchanged(*admissionv1.ValidatingWebhook) {}

var rolls = []struct {
	name, want string
	build      func(*world)
}{
	{"a full pool with a surge node", "", func(w *world) { w.deploy("api", 3000, 0, 1, 2) }},
	{"a full pool without one", "api stranded 3 error; headroom 1", func(w *world) {
		w.roll.Surge = 0
		w.deploy("api", 3000, 0, 1, 2)
	}},
	{"the same with its headroom", "headroom 1", func(w *world) {
		w.roll.Surge, w.headroom = 0, 1
		w.deploy("api", 3000, 0, 1, 2)
	}},
	{"two at a time", "api stranded 3 error; headroom 2", func(w *world) {
		w.roll = model.Roll{AtOnce: 2}
		w.deploy("api", 3000, 0, 1, 2)
	}},
	{"another pool has room", "", func(w *world) {
		w.roll.Surge, w.nodes = 0, append(w.nodes, newNode("other", "other", "a"))
		w.deploy("api", 3000, 0, 1, 2)
	}},
	{"finished pods take no room", "", func(w *world) {
		w.roll.Surge = 0
		w.deploy("api", 2000, 0, 1)
		w.deploy("done", 4000, 0, 1, 2)(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
	}},
	{"a DaemonSet takes its share of a new node", "api stranded 1 error", func(w *world) {
		w.pods = append(w.pods, newDaemonPod("web-1", 1500), newDaemonPod("web-2", 1500))
		w.deploy("api", 3000, 0)
	}},
	{"a label on some nodes", "api stranded 2 error", func(w *world) {
		w.label("tier", "gold", 0, 1)
		w.deploy("api", 100, 0, 1)(selecting("tier", "gold"))
	}},
	{"a label on all of them", "", func(w *world) {
		w.label("tier", "gold", 0, 1, 2)
		w.deploy("api", 100, 0, 1)(selecting("tier", "gold"))
	}},
	{"which the cloud does not declare", "undeclared-label warning", func(w *world) {
		w.pool.Labels = map[string]string{}
		w.label("tier", "gold", 0, 1, 2)
		w.deploy("api", 100, 0, 1)(selecting("tier", "gold"))
	}},
	{"a declared label, and a system label", "", func(w *world) {
		w.pool.Labels = map[string]string{"tier": "gold"}
		w.label("tier", "gold", 0, 1)
		w.deploy("api", 100, 0, 1)(selecting("tier", "gold"))
		w.deploy("zonal", 100, 0, 1)(selecting(zoneLabel, "a"))
	}},
	{"the hostname of a pool's only node", "api stranded 1 error", func(w *world) {
		w.pool.Nodes = w.pool.Nodes[:1]
		w.deploy("api", 100, 0)(selecting(hostname, "web-0"))
	}},
	{"a declared taint", "api stranded 2 error", func(w *world) {
		w.pool.Taints = []model.Taint{{Key: "dedicated", Effect: "NoSchedule"}}
		w.deploy("api", 100, 0, 1)
	}},
	{"a taint that an agent lifts, and one set by hand", "", func(w *world) {
		w.pool.Taints = []model.Taint{{Key: "node.cilium.io/agent-not-ready", Effect: "NoExecute"}}
		w.nodes[0].Spec.Taints = []corev1.Taint{{Key: "debug", Effect: corev1.TaintEffectNoSchedule}}
		w.deploy("api", 3000, 0, 1, 2)
	}},
	{"a cordon", "node-cordoned warning", func(w *world) {
		w.nodes[0].Spec.Unschedulable = true
		w.deploy("api", 3000, 0, 1, 2)
	}},
	{"a local volume", "db stranded 1 error; db lost 1 error", func(w *world) {
		w.deploy("db", 100, 1)(func(pod *corev1.Pod) { pod.Spec.Volumes = w.volume(hostname, "web-1") })
	}},
	{"a volume in a zone of one node", "zone-bound warning", func(w *world) {
		w.inThreeZones()
		w.deploy("db", 100, 1)(func(pod *corev1.Pod) { pod.Spec.Volumes = w.volume(zoneLabel, "b") })
	}},
	{"a volume in a zone with room", "", func(w *world) {
		w.label(zoneLabel, "b", 2)
		w.deploy("db", 100, 1)(func(pod *corev1.Pod) { pod.Spec.Volumes = w.volume(zoneLabel, "a") })
	}},
	{"a replica a zone, where the cloud keeps the zone", "", func(w *world) {
		w.inThreeZones()
		w.roll.KeepsZone = true
		w.deploy("quorum", 100, 0, 1, 2)(func(pod *corev1.Pod) { pod.Spec.Affinity = avoiding("quorum", zoneLabel) })
	}},
	{"and where it adds no node", "quorum stranded 3 error; headroom 3", func(w *world) {
		w.inThreeZones()
		w.roll.Surge = 0
		w.deploy("quorum", 100, 0, 1, 2)(func(pod *corev1.Pod) { pod.Spec.Affinity = avoiding("quorum", zoneLabel) })
	}},
	{"no surge, with room on the old nodes", "", func(w *world) {
		w.roll.Surge = 0
		w.deploy("api", 100, 0, 1, 2)
	}},
	{"which are all cordoned first, as is any headroom", "api stranded 1 error", func(w *world) {
		w.roll.Surge, w.roll.CordonsAll, w.headroom = 0, true, 2
		w.deploy("api", 100, 0, 1, 2)
	}},
	{"a GPU that dynamic resource allocation serves", "placement-rules not checked", func(w *world) {
		w.deploy("train", 100, 0, 1)(func(pod *corev1.Pod) {
			pod.Spec.Containers[0].Resources.Requests["nvidia.com/gpu"] = resource.MustParse("1")
			pod.Status.ExtendedResourceClaimStatus = &corev1.PodExtendedResourceClaimStatus{
				RequestMappings: []corev1.ContainerExtendedResourceRequest{{ResourceName: "nvidia.com/gpu"}},
			}
		})
	}},
	{"a NodePool that takes any two nodes together", "api down 2 warning", func(w *world) {
		w.roll = model.Roll{ByKarpenter: true, Provisions: true, Surge: 2, AtOnce: 2}
		w.deploy("api", 100, 0, 2)
	}},
	{"that keeps the label which its requirements allow", "red stranded 1 error", func(w *world) {
		w.roll, w.pool.OnlyDeclared = model.Roll{ByKarpenter: true, Provisions: true, Surge: 1, AtOnce: 1}, true
		w.pool.Requirements = []model.Requirement{{Key: "team", Operator: "In", Values: []string{"blue", "green"}}}
		for n, team := range []string{"red", "blue", "green"} {
			w.label("team", team, n)
			w.deploy(team, 100, n)(selecting("team", team))
		}
	}},
	{"a budget that another workload satisfies", "api down 2 warning", func(w *world) {
		w.deploy("api", 100, 0, 0)
		w.budget("api", 2)
	}},
	{"a Job that may not retry", "once lost 1 error", func(w *world) {
		for name, limit := range map[string]int32{"once": 0, "twice": 1} {
			w.deploy(name, 100, 0)(func(pod *corev1.Pod) { pod.OwnerReferences = ownedBy("Job", name) })
			job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
			job.Spec.BackoffLimit = &limit
			w.more = append(w.more, func(b *inventory.Builder) { b.AddJob(job) })
		}
	}},
	{"a spent budget", "api blocked 2 error", func(w *world) {
		w.deploy("api", 100, 0, 1)
		w.budget("api", 0)
	}},
	{"two replicas on one node", "api down 2 warning", func(w *world) { w.deploy("api", 100, 0, 0) }},
	{"that a budget paces", "", func(w *world) {
		w.deploy("api", 100, 0, 0)
		w.budget("api", 1)
	}},
	{"scratch data", "cache lost 2 warning", func(w *world) {
		scratch := []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
		w.deploy("cache", 100, 0, 1)(func(pod *corev1.Pod) { pod.Spec.Volumes = scratch })
		w.deploy("api", 100, 0, 1)(func(pod *corev1.Pod) {
			pod.Spec.Volumes, pod.Annotations = scratch, map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
		})
	}},
	{"a toleration of the cordon, where a node must empty", "tolerates-cordon error", func(w *world) {
		w.roll.NeedsEmptyNode = true
		w.deploy("api", 100, 0, 1)(func(pod *corev1.Pod) {
			pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		})
	}},
	{"a long grace period", "grace-period warning", func(w *world) {
		w.deploy("api", 100, 0, 1)(func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(3601)) })
		w.deploy("ok", 100, 0, 1)(func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(3600)) })
	}},
	{"a pod that only just fits", "tight-fit warning", func(w *world) { w.deploy("api", 3900, 0, 1) }},
	{"a pod that is pending already", "pods-pending warning", func(w *world) {
		w.deploy("api", 3000, 0, 1, 2)
		w.pods = append(w.pods, newPod("api", 3, "", 3000))
	}},
	{"a webhook on its own two replicas", "webhook-deadlock warning", func(w *world) {
		w.deploy("hook", 100, 0, 1)
		w.webhook("pods", unchanged)
	}},
	{"that fails open", "", func(w *world) {
		w.deploy("hook", 100, 0, 1)
		w.webhook("pods", func(hook *admissionv1.ValidatingWebhook) { hook.FailurePolicy = new(admissionv1.Ignore) })
	}},
	{"that spares them", "", func(w *world) {
		w.deploy("hook", 100, 0, 1)
		w.webhook("pods", func(hook *admissionv1.ValidatingWebhook) { hook.ObjectSelector = ofApp("api") })
	}},
	{"a webhook on evictions", "eviction-webhook warning", func(w *world) {
		w.deploy("api", 100, 0, 1)
		w.webhook("pods/eviction", unchanged)
	}},
	{"another scheduler", "placement-rules not checked", func(w *world) {
		w.deploy("api", 100, 0, 1)(func(pod *corev1.Pod) { pod.Spec.SchedulerName = "volcano" })
	}},
	{"a roll without a drain", "drain-blocked not checked", func(w *world) { w.roll.DrainEnd = model.DrainSkipped }},
	{"that stops a pod against its budget", "web blocked 2 error; drain-blocked not checked", func(w *world) {
		w.roll.DrainEnd = model.DrainSkipped
		w.deploy("web", 100, 0, 1)
		w.budget("web", 0)
	}},
	{"budgets that cannot be read", "drain-blocked not checked", func(w *world) {
		w.more = append(w.more, func(b *inventory.Builder) { b.Unread(inventory.Budgets, errors.New("forbidden")) })
	}},
}

func TestRoll(t *testing.T) {
	for _, test := range rolls {
		w := newWorld()
		test.build(w)
		if got := outline(w.forecaster().Roll(w.roll, w.headroom)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestAShrinkRemovesTheNodesThatHurtMost(t *testing.T) {
	w := newWorld()
	w.label("disk", "ssd", 1)
	w.deploy("db", 100, 1)(selecting("disk", "ssd"))
	w.deploy("api", 1500, 0, 2, 2)
	f := w.forecaster()
	played := f.Resize(2)
	if got := outline(played); got != "db stranded 1 error" || played.RemovedNodes[0] != "web-1" || f.SafeSize() != 3 {
		t.Errorf("got %q for %v, and a safe size of %d", got, played.RemovedNodes, f.SafeSize())
	}
	if got := outline(f.Resize(5)); got != "" {
		t.Errorf("growing gives %q", got)
	}
}

func TestSafeSize(t *testing.T) {
	for milliCPU, want := range map[int]int{1000: 1, 1500: 2, 2500: 3} {
		w := newWorld()
		w.deploy("api", milliCPU, 0, 1, 2)
		if got := w.forecaster().SafeSize(); got != want {
			t.Errorf("three pods of %dm: got %d, want %d", milliCPU, got, want)
		}
	}
	if got := newWorld().forecaster().SafeSize(); got != 0 {
		t.Errorf("no pods: got %d", got)
	}
}

func TestAPoolSizedPerZoneKeepsEveryZone(t *testing.T) {
	w := newWorld()
	w.nodes = append(w.nodes, newNode("web-3", "web", "b"))
	w.label(zoneLabel, "b", 2)
	w.pool.Nodes = append(w.pool.Nodes, "web-3")
	w.deploy("api", 100, 0, 1)(selecting(zoneLabel, "a"))
	for perZone, want := range map[bool]int{true: 2, false: 3} {
		w.pool.SizedPerZone = perZone
		if got := w.forecaster().SafeSize(); got != want {
			t.Errorf("sized per zone %t: got %d, want %d", perZone, got, want)
		}
	}
}

func TestGrowth(t *testing.T) {
	w := newWorld()
	w.deploy("api", 3000, 0, 1, 2)
	for n := range 3 {
		w.pods = append(w.pods, newPod("job", n, "", 1900))
	}
	w.pods = append(w.pods, newPod("big", 0, "", 3000), newPod("huge", 0, "", 5000))
	cluster := w.cluster()
	for pod, want := range map[string]model.Growth{
		"job-0":  {Pods: 3, Nodes: 2, NodesForAll: 3},
		"huge-0": {WhyNot: "on a new node: too little free CPU"},
	} {
		if got := forecast.New(cluster, w.pool).Growth(forecast.PendingWith(cluster, metav1.NamespaceDefault, pod)); got != want {
			t.Errorf("%s: got %+v, want %+v", pod, got, want)
		}
	}
}
