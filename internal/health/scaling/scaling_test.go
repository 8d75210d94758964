package scaling

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

var now = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

// scene is a cluster whose pool web has three nodes of 4 CPUs, each with one pod of a tenth of that.
type scene struct {
	Cluster
	row, other *model.Row
	nodes      []*corev1.Node
	pods       []*corev1.Pod
	budgets    []*policyv1.PodDisruptionBudget
	logs       []model.ActivityLog
	unread     inventory.Kind
}

func newRow(name string) *model.Row {
	pool := model.Pool{ID: model.PoolID(name), Name: name, Ref: "eks/shop/" + name, Cloud: "eks", Autoscaling: model.On}
	pool.Min, pool.Max = model.Known(0), model.Known(9)
	return &model.Row{Pool: pool, Autoscaler: []model.AutoscalerGroup{{Name: "asg-" + name}}}
}

func newScene() *scene {
	s := &scene{row: newRow("web"), other: newRow("other")}
	s.Now, s.Version, s.Status = now, "1.36.0", &model.AutoscalerStatus{Updated: now}
	s.Config = model.AutoscalerConfig{Origin: "Deployment", Version: "1.36.1", IsDeployment: true, Flags: map[string]string{}}
	for range 3 {
		s.addPod(s.addNode(s.row), "400m")
	}
	return s
}

func (s *scene) addNode(row *model.Row) string {
	name := fmt.Sprint(row.Name, "-", len(row.Nodes))
	size := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110")}
	s.nodes = append(s.nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Allocatable: size}})
	row.Nodes = append(row.Nodes, model.Node{Name: name, Ready: true, Created: now.Add(-24 * time.Hour)})
	row.Desired, row.Live, row.Ready = model.Known(len(row.Nodes)), model.Known(len(row.Nodes)), model.Known(len(row.Nodes))
	return name
}

// addPod adds a pending pod if node is empty.
func (s *scene) addPod(node, cpu string) {
	requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: fmt.Sprint("api-", len(s.pods)), Annotations: map[string]string{},
			CreationTimestamp: metav1.NewTime(now),
			OwnerReferences:   []metav1.OwnerReference{{Kind: "StatefulSet", Name: "api", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: requests}}},
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	if node == "" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}}
	}
	s.pods = append(s.pods, pod)
}

func (s *scene) useKarpenter() *model.Consolidation {
	s.row.Manager, s.row.Karpenter, s.row.Autoscaler = model.Karpenter, &model.NodePool{}, nil
	s.row.Desired, s.row.Min, s.row.Max = model.Count{}, model.Count{}, model.Count{}
	facts := &model.Consolidation{
		Policy: "WhenEmptyOrUnderutilized", After: "1m", AllowsEmpty: true, AllowsUnderutilized: true,
		Claims: map[string]model.ClaimState{},
	}
	for _, node := range s.row.Nodes {
		facts.Claims[node.Name] = model.ClaimState{Initialized: true, Consolidatable: true}
	}
	s.Consolidations = map[string]*model.Consolidation{"web": facts}
	return facts
}

func (s *scene) explain() Explanation {
	b := inventory.NewBuilder()
	b.Now = now
	for _, node := range s.nodes {
		b.AddNode(node)
	}
	for _, pod := range s.pods {
		b.AddPod(pod)
	}
	for _, budget := range s.budgets {
		b.AddBudget(budget)
	}
	if s.unread != "" {
		b.Unread(s.unread, errors.New("forbidden"))
	}
	s.Inventory, s.Pools = b.Cluster(), nil
	for _, row := range []*model.Row{s.row, s.other} {
		s.Pools = append(s.Pools, Pool{Row: row, Forecast: forecast.PoolOf(row.Pool, row.Nodes, false)})
	}
	return New(s.Cluster).Explain(s.Pools[0], s.logs)
}

func (s *scene) eachPod(change func(*corev1.Pod)) {
	for _, pod := range s.pods {
		change(pod)
	}
}

func addEmptyDir(pod *corev1.Pod) {
	pod.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

func (s *scene) addSpentBudget() {
	spec := policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}
	s.budgets = append(s.budgets, &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "api"}, Spec: spec})
}

func TestVerdicts(t *testing.T) {
	const twoGo = "unneeded unneeded no-room"
	thrice := func(reason Reason) string { return fmt.Sprint(reason, " ", reason, " ", reason) }
	oldSystemPods := func(s *scene) {
		s.eachPod(func(pod *corev1.Pod) {
			pod.Namespace, pod.CreationTimestamp = "kube-system", metav1.NewTime(now.Add(-2*time.Hour))
		})
	}
	for name, c := range map[string]struct {
		set           func(*scene)
		want, summary string
	}{
		"no two nodes count on the same room": {func(*scene) {}, twoGo, "2 of 3 nodes can go"},
		"only the spare number goes":          {func(s *scene) { s.row.Min = model.Known(2) }, "unneeded at-minimum at-minimum", ""},
		"a fixed size":                        {func(s *scene) { s.row.Autoscaling = model.Off }, thrice(NotAutoscaled), "no node can go"},
		"a halted autoscaler":                 {func(s *scene) { s.Status.Halted = true }, thrice(AutoscalerHalted), ""},
		"a silent autoscaler":                 {func(s *scene) { s.Status.Updated = now.Add(-time.Hour) }, thrice(AutoscalerDown), ""},
		"a pool that it does not list":        {func(s *scene) { s.row.Autoscaler = nil }, "no-autoscaler no-autoscaler no-room", ""},
		"budgets that cannot be read":         {func(s *scene) { s.unread = inventory.Budgets }, "not-checked not-checked no-room", ""},
		"a status that cannot be read": {
			func(s *scene) {
				s.Status, s.StatusErr = nil, errors.New("forbidden")
				s.row.Autoscaler, s.row.Autoscaling = nil, model.SwitchUnknown
			},
			"not-checked not-checked no-room", "whether a node can go could not be checked",
		},
		"an old system pod":             {oldSystemPods, twoGo, ""},
		"an old system pod before 1.33": {func(s *scene) { oldSystemPods(s); s.Config.Version = "1.32.2" }, thrice(SystemPod), ""},
		"the gain counts the room": {
			func(s *scene) { s.eachPod(addEmptyDir) }, thrice(LocalStorage),
			"2 of 3 nodes could go if StatefulSet shop/api allowed eviction",
		},
		"no gain while a budget holds too": {
			func(s *scene) { s.eachPod(addEmptyDir); s.addSpentBudget() }, thrice(LocalStorage),
			"2 of 3 nodes could go if all the fixes were made",
		},
		"GKE does not mind local storage": {
			func(s *scene) { s.eachPod(addEmptyDir); s.row.Cloud, s.Config = "gke", model.AutoscalerConfig{} }, twoGo, "",
		},
		"an operator's own kind": {
			func(s *scene) { s.eachPod(func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "Cluster" }) }, thrice(PodNotReplicated), "",
		},
		"exactly the threshold before 1.34.1": {
			func(s *scene) { s.Config.Version, s.Config.Flags["scale-down-utilization-threshold"] = "1.34.0", "0.1" }, thrice(Busy), "",
		},
		"a freeze": {
			func(s *scene) { s.row.Min, s.row.Frozen, s.row.Run = model.Known(3), true, &model.RunSummary{} }, thrice(Frozen), "",
		},
		"Karpenter minds neither bare pods nor local storage": {
			func(s *scene) {
				s.useKarpenter()
				s.eachPod(func(pod *corev1.Pod) { addEmptyDir(pod); pod.OwnerReferences = nil })
			}, twoGo, "",
		},
		"Karpenter minds a budget":      {func(s *scene) { s.useKarpenter(); s.addSpentBudget() }, thrice(DisruptionBudget), ""},
		"a NodePool's own budget":       {func(s *scene) { s.useKarpenter().AllowsUnderutilized = false }, thrice(NodePoolBudget), ""},
		"consolidation is off":          {func(s *scene) { s.useKarpenter().After = "Never" }, thrice(ScaleDownDisabled), ""},
		"a policy that goes by prices":  {func(s *scene) { s.useKarpenter().Policy = "Balanced" }, "not-checked not-checked no-room", ""},
		"a NodeClaim without a machine": {func(s *scene) { s.useKarpenter().Unlaunched = "gpu-x" }, thrice(LaunchPending), ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			c.set(s)
			got := s.explain()
			var reasons []string
			for _, verdict := range got.Nodes {
				reasons = append(reasons, string(verdict.Reason))
			}
			if strings.Join(reasons, " ") != c.want || (c.summary != "" && got.Summary != c.summary) {
				t.Errorf("got %v and %q, want %s and %q", reasons, got.Summary, c.want, c.summary)
			}
		})
	}
}

func TestASettingThatCannotBeReadIsCalledAssumed(t *testing.T) {
	s := newScene()
	s.Config.Flags["scale-down-utilization-threshold"] = "$(THRESHOLD)"
	if got := s.explain(); got.Assumptions() != "scale-down-utilization-threshold=0.5" || len(got.NotChecked) != 1 {
		t.Errorf("assumed %q, without %q", got.Assumptions(), got.NotChecked)
	}
}

func TestALowerMinimumIsProposedOnlyIfItFreesNodes(t *testing.T) {
	s := newScene()
	s.row.Min = model.Known(3)
	got := s.explain()
	if got.Nodes[0].Remedy != "lower the minimum: poolguard scale eks/shop/web --min 1" || got.Summary != "no node can go" {
		t.Errorf("got %+v", got)
	}
	s.eachPod(addEmptyDir)
	if got := s.explain().Nodes[0].Remedy; got != "" {
		t.Errorf("while pods keep every node, the remedy is %q", got)
	}
}

func TestGrowth(t *testing.T) {
	failed := func(s *scene, ago time.Duration, message string) {
		s.logs = []model.ActivityLog{{Activities: []model.Activity{{At: now.Add(-ago), Launch: true, Failed: true, Message: message}}}}
	}
	for name, c := range map[string]struct {
		set            func(*scene)
		want, unwanted string
	}{
		"the maximum": {set: func(s *scene) { s.row.Max = model.Known(3) }, want: "at-maximum.*CPU 3800m.*--max 4"},
		"a pod that is too large": {
			set: func(s *scene) {
				s.row.Max = model.Known(3)
				s.pods = s.pods[:3]
				s.addPod("", "5")
			}, want: "no-fit.*too little free CPU", unwanted: "at-maximum",
		},
		"a node on its way": {set: func(s *scene) { s.row.Desired, s.row.Max = model.Known(4), model.Known(4) }, want: "growing"},
		"a backoff":         {set: func(s *scene) { s.row.Autoscaler[0].ScaleUp = "Backoff" }, want: "backoff"},
		"a quota":           {set: func(s *scene) { failed(s, time.Minute, "VcpuLimitExceeded") }, want: "quota.*VcpuLimitExceeded"},
		"an old failure":    {set: func(s *scene) { failed(s, 3*time.Hour, "VcpuLimitExceeded") }, want: "waiting", unwanted: "quota"},
		"a stock-out at the maximum": {
			set: func(s *scene) {
				s.row.Max = model.Known(3)
				s.addNode(s.other)
				failed(s, time.Minute, "ZONE_RESOURCE_POOL_EXHAUSTED")
			}, want: "stock-out.*a new node of other", unwanted: "--max",
		},
		"a stock-out in the other pool too": {
			set: func(s *scene) {
				s.addNode(s.other)
				s.other.GrowthBlocked = "out of stock"
				failed(s, time.Minute, "InsufficientInstanceCapacity")
			}, want: "stock-out", unwanted: "of other",
		},
		"AKS's event": {
			set: func(s *scene) {
				// AKS does not name a pool's scale set, so only the autoscaler's status does.
				s.row.Groups, s.row.Autoscaler = nil, []model.AutoscalerGroup{{Name: "aks-web-31415926-vmss"}}
				s.Events = []model.Event{
					{At: now, Reason: "FailedToScaleUpGroup", Message: "Scale-up failed for group aks-web-31415926-vmss: SubnetIsFull"},
					{At: now, Reason: "FailedToScaleUpGroup", Message: "Scale-up failed for group aks-web2-27182818-vmss: QuotaExceeded"},
				}
			}, want: "no-addresses", unwanted: "Quota",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			s.addPod("", "3800m")
			c.set(s)
			got := fmt.Sprint(s.explain().Growth)
			if !regexp.MustCompile(c.want).MatchString(got) || (c.unwanted != "" && strings.Contains(got, c.unwanted)) {
				t.Errorf("got %s, want %q and not %q", got, c.want, c.unwanted)
			}
		})
	}
}
