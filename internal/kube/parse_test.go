package kube

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

const textStatus = `Cluster-autoscaler status at 2026-03-01 10:00:00.5 +0000 UTC:
Cluster-wide:
  Health:      Healthy (ready=9 unready=1 (resourceUnready=0) notStarted=0 registered=10)
               LastProbeTime:      2026-03-01 10:00:00 +0000 UTC m=+51.2
  ScaleUp:     NoActivity (ready=9 registered=10)

NodeGroups:
  Name:        https://compute.test/zones/a/instanceGroups/web-grp
  Health:      Unhealthy (ready=4 unready=1 (resourceUnready=0) registered=5 cloudProviderTarget=6 (minSize=0, maxSize=12))
               LastProbeTime:      2026-03-01 10:00:00 +0000 UTC m=+51.2
  ScaleUp:     Backoff (ready=4 cloudProviderTarget=6)
  ScaleDown:   NoCandidates (candidates=0)

  Name:        bare
  Health:      Healthy (ready=1)
`

const yamlStatus = `time: 2026-03-01 10:00:00.5 +0000 UTC
autoscalerStatus: Running
somethingNew: {a: 1}
nodeGroups:
- name: https://compute.test/zones/a/instanceGroups/web-grp
  health: {status: Unhealthy, cloudProviderTarget: 6, minSize: 0, maxSize: 12}
  scaleUp: {status: Backoff}
  scaleDown: {status: NoCandidates}
- name: bare
  health: {status: Healthy}
`

func TestBothFormsOfTheAutoscalerStatusSayTheSame(t *testing.T) {
	want := []model.AutoscalerGroup{
		{
			Name: "https://compute.test/zones/a/instanceGroups/web-grp", Target: model.Known(6), Min: model.Known(0), Max: model.Known(12),
			Health: "Unhealthy", ScaleUp: "Backoff", ScaleDown: "NoCandidates",
		},
		{Name: "bare", Health: "Healthy"},
	}
	for _, text := range []string{textStatus, yamlStatus, "\ufeff" + strings.ReplaceAll(textStatus, "\n", "\r\n")} {
		got := parseAutoscalerStatus(text)
		if !reflect.DeepEqual(got.Groups, want) || !got.Updated.Equal(time.Date(2026, 3, 1, 10, 0, 0, 5e8, time.UTC)) {
			t.Errorf("got %+v from\n%s", got, text)
		}
	}
	if got := parseAutoscalerStatus("Cluster-autoscaler status at now:\nInitializing"); got.Message != "Initializing" || got.Groups != nil {
		t.Errorf("got %+v from a one-line status", got)
	}
}

func TestOnlyAnUnhealthyClusterHaltsTheAutoscaler(t *testing.T) {
	for text, want := range map[string]bool{
		textStatus: false,
		yamlStatus: false,
		strings.Replace(textStatus, "Healthy (ready=9", "Unhealthy (ready=1", 1): true,
		yamlStatus + "clusterWide: {health: {status: Unhealthy}}":                true,
	} {
		if got := parseAutoscalerStatus(text).Halted; got != want {
			t.Errorf("halted is %t for\n%s", got, text)
		}
	}
}

func TestAWindowsScaleSetNamesItsPool(t *testing.T) {
	for group, want := range map[string]string{"aksnpwin": "npwin", "aks-web-31415926-vmss": "web", "aksworkerpool": "aksworkerpool"} {
		if got := PoolOfGroup(group); got != want {
			t.Errorf("%s gives %s", group, got)
		}
	}
}

func FuzzAutoscalerStatus(f *testing.F) {
	f.Add(textStatus)
	f.Add(yamlStatus)
	f.Fuzz(func(t *testing.T, text string) {
		for _, group := range parseAutoscalerStatus(text).Groups {
			if min(group.Target.Or(0), group.Min.Or(0), group.Max.Or(0)) < 0 {
				t.Errorf("a negative size in %+v", group)
			}
		}
	})
}

func TestOnlyAPIsThatTheTargetRemovesCount(t *testing.T) {
	metrics := `# HELP apiserver_requested_deprecated_apis
apiserver_requested_deprecated_apis{group="batch",removed_release="1.25",resource="cronjobs",subresource="",version="v1beta1"} 1
apiserver_requested_deprecated_apis{group="flow",removed_release="1.26",resource="schemas",subresource="",version="v1beta1"} 1
apiserver_requested_deprecated_apis{group="",removed_release="",resource="componentstatuses",subresource="",version="v1"} 1
`
	if got, want := removedAPIs(metrics, "1.25.6"), []string{"batch/v1beta1 cronjobs (removed in 1.25)"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhichBudgetsBlockAPod(t *testing.T) {
	budget := func(selector *metav1.LabelSelector, allowed int32, policy policyv1.UnhealthyPodEvictionPolicyType) []inventory.Budget {
		return []inventory.Budget{inventory.BudgetOf(&policyv1.PodDisruptionBudget{
			Spec:   policyv1.PodDisruptionBudgetSpec{Selector: selector, UnhealthyPodEvictionPolicy: &policy},
			Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
		})}
	}
	everything := &metav1.LabelSelector{}
	withRoom := budget(everything, 1, policyv1.IfHealthyBudget)
	ready := []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	for name, c := range map[string]struct {
		budgets    []inventory.Budget
		conditions []corev1.PodCondition
		blocked    bool
	}{
		"spent":                                  {budget(everything, 0, policyv1.IfHealthyBudget), ready, true},
		"with room":                              {withRoom, ready, false},
		"of other pods":                          {budget(nil, 0, policyv1.IfHealthyBudget), ready, false},
		"two with room":                          {append(withRoom, withRoom...), ready, true},
		"allowing unready pods, for a ready one": {budget(everything, 0, policyv1.AlwaysAllow), ready, true},
		"allowing unready pods":                  {budget(everything, 0, policyv1.AlwaysAllow), nil, false},
	} {
		pod := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: c.conditions}}
		if _, blocked := blockerOf(podOf(pod), c.budgets); blocked != c.blocked {
			t.Errorf("%s: blocked is %t", name, blocked)
		}
	}
}

func TestTheFirstPoolLabelWins(t *testing.T) {
	for want, meta := range map[string]metav1.ObjectMeta{
		"spot":          {Labels: map[string]string{"karpenter.sh/nodepool": "spot", "eks.amazonaws.com/nodegroup": "x"}},
		"md-0-abc":      {Labels: map[string]string{"nodepool": "x"}, Annotations: map[string]string{clusterAPIOwner: "md-0-abc"}},
		"control-plane": {Labels: map[string]string{controlPlaneLabel: ""}},
		"":              {},
	} {
		if got, _ := poolOf(meta.Labels, meta.Annotations); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheAutoscalersImageAndFlagsAreRead(t *testing.T) {
	for image, want := range map[string]string{
		"registry.k8s.io/autoscaling/cluster-autoscaler:v1.36.1":      "[1.36.1]",
		"mirror.example/cluster-autoscaler-arm64:v1.31.0@sha256:0123": "[1.31.0]",
		"mirror.example/cluster-autoscaler:latest":                    "[]",
		"mirror.example/cluster-autoscaler-operator:v1.2.3":           "none",
		"registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.8.9":  "none",
	} {
		got := "none"
		if match := autoscalerImage.FindStringSubmatch(image); match != nil {
			got = fmt.Sprint(match[1:])
		}
		if got != want {
			t.Errorf("%s gives %s, want %s", image, got, want)
		}
	}
	inShell := container{Command: []string{"sh", "-c", `./cluster-autoscaler --a=false --b $(B) --c --d="10m" --e -5`}}
	inShell.Env = append(inShell.Env, struct{ Name, Value string }{"B", "0.7"})
	if got := fmt.Sprint(inShell.flags()); got != "map[a:false b:0.7 c:true d:10m e:-5]" {
		t.Errorf("the flags are %s", got)
	}
}
