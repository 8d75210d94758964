package scenes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/model"
)

// drainCase is a workload named "app". It has no expected answer: the forecast must say what the real roll does.
type drainCase struct {
	workload
	// nodes is 1 unless it says more.
	nodes int
	// prepare adds what else the case needs.
	prepare func(*scene)
}

// slowStart outlasts the moments between the evictions of one drain, so that an outage shows.
const slowStart = "20s"

var drainCases = map[string]drainCase{
	"single":            {workload: workload{replicas: 1}},
	"together":          {workload: workload{replicas: 2, startTime: slowStart}},
	"spread":            {workload: workload{replicas: 2, spread: true}, nodes: 2},
	"spread-slow":       {workload: workload{replicas: 2, spread: true, startTime: "130s"}, nodes: 2},
	"paced":             {workload: workload{replicas: 2, budget: "minAvailable: 1"}},
	"paced-by-half":     {workload: workload{replicas: 4, budget: "maxUnavailable: 50%"}},
	"single-budgeted":   {workload: workload{replicas: 1, budget: "minAvailable: 1"}},
	"single-may-go":     {workload: workload{replicas: 1, budget: "maxUnavailable: 1"}},
	"none-may-go":       {workload: workload{replicas: 2, budget: "maxUnavailable: 0"}},
	"all-must-stay":     {workload: workload{replicas: 2, budget: "minAvailable: 100%"}},
	"unready":           {workload: workload{replicas: 1, budget: "minAvailable: 1", annotations: "closedloop/not-ready: always"}},
	"stateful":          {workload: workload{kind: "StatefulSet", replicas: 1}},
	"stateful-paced":    {workload: workload{kind: "StatefulSet", replicas: 3, budget: "maxUnavailable: 1"}},
	"replica-set":       {workload: workload{kind: "ReplicaSet", replicas: 1}},
	"daemon":            {workload: workload{kind: "DaemonSet", replicas: 1, budget: "minAvailable: 1"}},
	"bare":              {workload: workload{kind: "Pod", replicas: 1}},
	"scratch":           {workload: workload{replicas: 1, podSpec: "volumes: [{name: data, emptyDir: {}}],"}},
	"job":               {workload: job("")},
	"job-without-retry": {workload: job("backoffLimit: 0,")},
	"job-tolerant": {workload: job(
		"backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]},")},
	"protected":        {workload: workload{replicas: 1, annotations: doNotDisrupt + `: "true"`}},
	"protected-before": {workload: workload{replicas: 1, annotations: doNotDisrupt + ": 1ms"}},
	"tolerates-drain": {workload: workload{
		replicas: 1, budget: "minAvailable: 1", tolerations: "{key: karpenter.sh/disrupted, operator: Exists}",
	}},
	"unready-may-go": {workload: workload{
		replicas: 1, budget: "minAvailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow", annotations: "closedloop/not-ready: always",
	}},
	"two-budgets": {workload: workload{replicas: 2, budget: "maxUnavailable: 1"}, prepare: func(s *scene) {
		s.budget("second", "maxUnavailable: 1, selector: {}")
	}},
	"budget-of-others": {workload: workload{replicas: 1}, prepare: func(s *scene) {
		s.budget("other", "minAvailable: 1, selector: {matchLabels: {app: other}}")
	}},
	"shared-budget": {workload: workload{replicas: 1}, prepare: func(s *scene) {
		s.deploy(workload{name: "other", replicas: 2})
		s.budget("shared", "minAvailable: 2, selector: {}")
	}},
}

func job(spec string) workload {
	return workload{kind: "Job", replicas: 1, spec: spec, podSpec: "restartPolicy: Never,"}
}

func TestTheForecastSaysWhatRealDrainsDo(t *testing.T) {
	begin(t)
	for name, c := range drainCases {
		c.name, c.nodes = "app", max(c.nodes, 1)
		// Where there is a second node, the first one's pods have this long to come back.
		bootTime := fmt.Sprint(1+(c.nodes-1)*30, "s")
		t.Run("cluster-api/"+name, func(t *testing.T) {
			t.Parallel()
			s := machineDeployment{loop: "cluster-api-drains", replicas: c.nodes, bootTime: bootTime}.start(t, name)
			roll := func() { s.patch(deploymentKind, name, "spec: {template: {spec: {version: "+newVersion+"}}}") }
			s.compareWithRoll(c, roll, func() bool { return s.withCondition(machineKind, "^Deleting=True.* evict") != "" })
		})
		t.Run("karpenter/"+name, func(t *testing.T) {
			t.Parallel()
			s := nodePool{loop: "karpenter-drains", replicas: c.nodes, bootTime: bootTime}.start(t, name)
			s.awaitClaims(c.nodes)
			s.compareWithRoll(c, s.drift, func() bool { return s.hasEvent("DisruptionBlocked", "(?i)pdb|do-not-disrupt") })
		})
	}
}

// blockedFor is how long a drain must stay refused. A budget that only paces it lets go within seconds.
const blockedFor = 30 * time.Second

func (s *scene) compareWithRoll(c drainCase, roll func(), isRefused func() bool) {
	s.deploy(c.workload)
	if c.prepare != nil {
		c.prepare(s)
		s.awaitBudgets()
	}
	foreseen, before, served := s.effects("app"), s.pods("app"), s.ready(s.name+"/app") > 0
	remains := func() bool {
		return slices.ContainsFunc(s.pods("app"), func(pod *corev1.Pod) bool {
			return slices.ContainsFunc(before, func(old *corev1.Pod) bool { return old.UID == pod.UID })
		})
	}
	hasEnded := func() bool { return s.nodesOn(oldVersion) == 0 && (!remains() || c.kind == "DaemonSet") }
	s.watchAll()
	roll()

	happened := []model.Effect{}
	var refusedAt time.Time
	s.poll(2*time.Second, func() string { return fmt.Sprint("the roll to end; the forecast is ", foreseen) }, func() bool {
		if slices.Contains(foreseen, model.EffectBlocked) && refusedAt.IsZero() && isRefused() {
			refusedAt = time.Now()
		}
		return hasEnded() || (!refusedAt.IsZero() && time.Since(refusedAt) > blockedFor)
	})
	switch {
	case !hasEnded():
		happened = append(happened, model.EffectBlocked)
	case s.isLost(c):
		happened = append(happened, model.EffectLost)
	}
	if served && s.fewestPods("app") == 0 && !slices.Contains([]string{"Pod", "Job"}, c.kind) {
		happened = append(happened, model.EffectDown)
	}
	s.wantEqual("the forecast of a "+cmp.Or(c.kind, "Deployment")+", against what happened", foreseen, happened)
	s.Log("happened: ", happened)
}

// isLost is asked once the old pods are gone.
func (s *scene) isLost(c drainCase) bool {
	switch c.kind {
	case "Pod":
		return len(s.pods("app")) == 0
	case "Job":
		hasFailed := func() bool { return strings.Contains(s.field(jobKind, "app", "status"), "BackoffLimitExceeded") }
		s.await("the Job to fail or to go on", func() bool { return hasFailed() || s.ready(s.name+"/app") == 1 })
		return hasFailed()
	}
	return strings.Contains(c.podSpec, "emptyDir") // its data went with the pod
}

// effects returns what the forecast of a roll says of one workload.
func (s *scene) effects(app string) []model.Effect {
	s.Helper()
	var played model.Forecast
	s.decode("forecast POOL", &played)
	effects := []model.Effect{}
	for _, impact := range played.Workloads {
		if impact.Name == app {
			effects = append(effects, impact.Effect)
		}
	}
	return effects
}

// hasEvent reports whether Karpenter has said something of the NodePool or of one of its nodes.
func (s *scene) hasEvent(reason, pattern string) bool {
	s.Helper()
	names := []string{s.name}
	for _, node := range s.nodes() {
		names = append(names, node.Name)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		options := metav1.ListOptions{FieldSelector: "reason=" + reason + ",involvedObject.name=" + name}
		events, err := s.client.CoreV1().Events("default").List(s.Context(), options)
		s.must(err)
		return slices.ContainsFunc(events.Items, func(event corev1.Event) bool { return matches(event.Message, pattern) })
	})
}
