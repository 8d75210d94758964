package forecast_test

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/poolguard/poolguard/internal/model"
)

const gpu = "example.com/gpu"

var zoneNames = []string{"a", "b", "c"}

// scenario is a seeded cluster with a change to its pool "web".
type scenario struct {
	random *rand.Rand
	// uniform means that all pods are alike, so that the order of placement cannot matter.
	uniform bool
	// fresh has, for each node of web, what its replacement is like.
	web, fresh, others []*corev1.Node
	daemonCPU          int
	// pods have no node yet.
	pods []*corev1.Pod
	// roll is nil for a resize to size.
	roll *model.Roll
	size int
}

func (s *scenario) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func pick[T any](s *scenario, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func newScenario(seed int) *scenario {
	s := &scenario{random: rand.New(rand.NewPCG(uint64(seed), 14)), uniform: seed%4 == 0}
	s.daemonCPU = pick(s, 0, 200, 500)
	s.addNodes()
	if s.uniform {
		s.addWorkload("only", 3+s.random.IntN(12))
	} else {
		for n := range 2 + s.random.IntN(4) {
			s.addWorkload(fmt.Sprint("app", n), 1+s.random.IntN(5))
		}
	}
	s.size = max(len(s.web)-pick(s, 1, 1, 2), 1)
	if !s.uniform && s.oneIn(2) {
		s.roll = pick(s, &model.Roll{Surge: 1, AtOnce: 1}, &model.Roll{AtOnce: 1}, &model.Roll{Surge: 1, AtOnce: 2})
	}
	return s
}

func (s *scenario) addNodes() {
	zones, slots, gpus := 1+s.random.IntN(3), pick(s, "110", "110", "5"), pick(s, "0", "2")
	for n := range 2 + s.random.IntN(4) {
		node := newNode(fmt.Sprint("web-", n), "web", zoneNames[n%zones])
		for _, list := range []corev1.ResourceList{node.Status.Capacity, node.Status.Allocatable} {
			list[corev1.ResourcePods], list[gpu] = resource.MustParse(slots), resource.MustParse(gpus)
		}
		s.fresh = append(s.fresh, node.DeepCopy())
		if n > 0 && s.oneIn(3) {
			node.Labels["by-hand"] = "yes"
		}
		s.web = append(s.web, node)
	}
	for n := range s.random.IntN(3) {
		node := newNode(fmt.Sprint("other-", n), "other", pick(s, zoneNames...))
		if s.oneIn(3) {
			node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule}}
		}
		node.Spec.Unschedulable = s.oneIn(6)
		s.others = append(s.others, node)
	}
}

func (s *scenario) addWorkload(app string, replicas int) {
	template := newPod(app, 0, "", 0)
	template.Status = corev1.PodStatus{}
	spec := &template.Spec
	spec.Containers[0].Resources.Requests = amounts(pick(s, 200, 500, 900, 1300, 2100), pick(s, 256, 1024, 3000))
	s.addRequests(spec)
	s.addNodeRule(spec)
	if s.uniform && s.oneIn(3) {
		spec.Affinity = avoiding(app, hostname)
	} else if !s.uniform {
		s.addPodRule(app, spec)
	}
	for n := range replicas {
		pod := template.DeepCopy()
		pod.Name = fmt.Sprint(app, "-", n)
		s.pods = append(s.pods, pod)
	}
}

func (s *scenario) addRequests(spec *corev1.PodSpec) {
	extra := corev1.Container{Name: "extra", Image: "images.example/extra"}
	main := &spec.Containers[0]
	switch s.random.IntN(10) {
	case 0:
		extra.Resources.Requests = amounts(1500, 64)
		spec.InitContainers = []corev1.Container{extra}
	case 1:
		extra.Resources.Requests, extra.RestartPolicy = amounts(400, 64), new(corev1.ContainerRestartPolicyAlways)
		spec.InitContainers = []corev1.Container{extra}
	case 2:
		spec.RuntimeClassName = new(sandbox) // admission adds its overhead
	case 3:
		main.Resources.Limits = corev1.ResourceList{gpu: resource.MustParse("1")}
	case 4:
		main.Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 8080}}
	}
}

func (s *scenario) addNodeRule(spec *corev1.PodSpec) {
	switch s.random.IntN(12) {
	case 0, 1:
		spec.NodeSelector = map[string]string{poolLabel: "web"}
	case 2:
		spec.NodeSelector = map[string]string{"by-hand": "yes"}
	case 3:
		spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: labelIn(zoneLabel, "a", pick(s, "b", "none")),
		}}
	case 4, 5:
		spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
	case 6:
		spec.Volumes = claiming("disk-" + pick(s, "a", "b"))
	}
}

func (s *scenario) addPodRule(app string, spec *corev1.PodSpec) {
	key := pick(s, hostname, zoneLabel)
	switch s.random.IntN(10) {
	case 0:
		spec.Affinity = avoiding(app, key)
	case 1:
		spec.Affinity = avoiding("app0", hostname)
	case 2:
		spec.Affinity = beside(pick(s, app, "app0"), key)
	case 3, 4:
		spec.TopologySpreadConstraints = spreadOver(app, key)
		if s.oneIn(3) {
			spec.TopologySpreadConstraints[0].MinDomains = new(int32(2))
		}
	}
}
