package forecast_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	core "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/model"
)

var (
	clusters  = flag.Int("clusters", 16, "how many random clusters to compare with kube-scheduler")
	firstSeed = flag.Int("first-cluster", 0, "the seed of the first")
)

const (
	sandbox = "sandbox"
	barrier = "barrier"
)

var atOnce = metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}

// realCluster is an API server and a scheduler. The test plays the cloud and the controllers.
type realCluster struct {
	t     *testing.T
	nodes core.NodeInterface
	pods  core.PodInterface
	// specs are the workloads' pods as they were before they had a node, by name.
	specs    map[string]*corev1.Pod
	barriers int
}

func (c *realCluster) must(_ any, err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func TestTheForecastAgreesWithKubeScheduler(t *testing.T) {
	server := kubetest.Start(t)
	server.StartScheduler(t)
	c := &realCluster{t: t, nodes: server.Client.CoreV1().Nodes(), pods: server.Client.CoreV1().Pods(metav1.NamespaceDefault)}
	c.setUp(server)
	connector := kube.NewConnector(kube.Options{
		ReadOnly: true, Kubeconfig: kube.NewKubeconfig(server.Kubeconfig, ""), ClusterContexts: map[string]string{"real": kubetest.Admin},
	})
	client, err := connector.Client(t.Context(), model.Cluster{Name: "real"})
	c.must(nil, err)

	var stranding, missed, falseAlarms, hedged, uniform, sameCount int
	for seed := *firstSeed; seed < *firstSeed+*clusters; seed++ {
		s := newScenario(seed)
		played, stranded := c.compare(s, client)
		foreseen := played.Pods(model.EffectStranded)
		if stranded > 0 {
			stranding++
		}
		if foreseen == stranded {
			sameCount++
		}
		if s.uniform {
			uniform++
		}
		switch {
		case s.uniform && foreseen != stranded:
			t.Errorf("seed %d, %s of like pods: the forecast strands %d, and the scheduler %d", seed, played.Change, foreseen, stranded)
		case foreseen == 0 && stranded > 0:
			missed++
			t.Logf("seed %d, %s: the forecast says that all fit, and the scheduler strands %d", seed, played.Change, stranded)
		case foreseen > 0 && stranded == 0 && played.Workloads[0].Severity == model.SeverityWarning:
			hedged++
		case foreseen > 0 && stranded == 0:
			falseAlarms++
			t.Logf("seed %d, %s: all fit, although %s", seed, played.Change, played.Workloads[0].Reason)
		}
	}
	t.Logf("%d clusters, %d of like pods; the scheduler stranded pods in %d; the same count in %d",
		*clusters, uniform, stranding, sameCount)
	t.Logf("said to fit but did not: %d; said to strand but did not: %d, and %d more that were said to depend on the order",
		missed, falseAlarms, hedged)
	// The scheduler breaks ties at random, so a short run may meet its one miss.
	if missed > max(*clusters/100, 1) {
		t.Errorf("the forecast missed stranded pods in %d of %d clusters, which is more than 1 in 100", missed, *clusters)
	}
}

func (c *realCluster) setUp(server *kubetest.Server) {
	ctx, create := c.t.Context(), metav1.CreateOptions{}
	for _, zone := range zoneNames {
		claim, volume := newVolume("disk-"+zone, zoneLabel, zone)
		c.must(server.Client.CoreV1().PersistentVolumes().Create(ctx, volume, create))
		c.must(server.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).Create(ctx, claim, create))
	}
	c.must(server.Client.NodeV1().RuntimeClasses().Create(ctx, &nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: sandbox}, Handler: sandbox, Overhead: &nodev1.Overhead{PodFixed: amounts(350, 128)},
	}, create))
	node := newNode(barrier, "", "")
	node.Labels, node.Spec.Taints = nil, []corev1.Taint{{Key: barrier, Effect: corev1.TaintEffectNoSchedule}}
	c.must(c.nodes.Create(ctx, node, create))
}

// compare builds a scenario, forecasts its change, makes it, and returns how many pods found no node.
func (c *realCluster) compare(s *scenario, client *kube.Client) (played model.Forecast, stranded int) {
	defer c.clear()
	var pool forecast.Pool
	for _, node := range slices.Concat(s.web, s.others) {
		c.addNode(s, node)
	}
	for _, node := range s.web {
		pool.Nodes = append(pool.Nodes, node.Name)
	}
	c.specs = map[string]*corev1.Pod{}
	var names []string
	for _, pod := range s.pods {
		c.specs[pod.Name], names = pod, append(names, pod.Name)
	}
	c.schedule(names) // those that do not fit to begin with are left out

	cluster, err := client.Inventory(c.t.Context())
	c.must(nil, err)
	if s.roll != nil {
		return forecast.New(cluster, pool).Roll(*s.roll, 0), c.roll(s)
	}
	played = forecast.New(cluster, pool).Resize(s.size)
	going := played.RemovedNodes
	if played.Pods(model.EffectStranded) == 0 { // then it claims that any choice is safe
		s.random.Shuffle(len(pool.Nodes), func(i, j int) { pool.Nodes[i], pool.Nodes[j] = pool.Nodes[j], pool.Nodes[i] })
		going = pool.Nodes[:len(going)]
	}
	return played, len(c.remove(s, going))
}

func (c *realCluster) roll(s *scenario) int {
	stranded := map[string]bool{}
	var waiting []string
	added, removed := 0, 0
	for batch := range slices.Chunk(s.web, s.roll.AtOnce) {
		for ; added < min(removed+s.roll.Surge, len(s.web)); added++ {
			node := s.fresh[added]
			node.Name += "-new"
			node.Labels[hostname] = node.Name
			c.addNode(s, node)
		}
		var names []string
		for _, node := range batch {
			names = append(names, node.Name)
		}
		waiting = append(c.schedule(waiting), c.remove(s, names)...)
		for _, name := range waiting {
			stranded[name] = true
		}
		removed += len(batch)
	}
	return len(stranded)
}

func (c *realCluster) addNode(s *scenario, node *corev1.Node) {
	c.must(c.nodes.Create(c.t.Context(), node, metav1.CreateOptions{}))
	if s.daemonCPU > 0 {
		c.must(c.pods.Create(c.t.Context(), newDaemonPod(node.Name, s.daemonCPU), metav1.CreateOptions{}))
	}
}

// remove cordons, drains and deletes nodes, and returns the pods that are then without a node.
func (c *realCluster) remove(s *scenario, nodes []string) []string {
	ctx := c.t.Context()
	for _, node := range nodes {
		c.must(c.nodes.Patch(ctx, node, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{}))
	}
	var evicted []string
	for _, pod := range c.list() {
		if slices.Contains(nodes, pod.Spec.NodeName) && c.specs[pod.Name] != nil {
			c.must(nil, c.pods.Delete(ctx, pod.Name, atOnce))
			evicted = append(evicted, pod.Name)
		}
	}
	s.random.Shuffle(len(evicted), func(i, j int) { evicted[i], evicted[j] = evicted[j], evicted[i] })
	waiting := c.schedule(evicted)
	for _, node := range nodes {
		c.must(nil, c.pods.DeleteCollection(ctx, atOnce, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node}))
		c.must(nil, c.nodes.Delete(ctx, node, atOnce))
	}
	return c.schedule(waiting)
}

// schedule creates pods, and returns those that the scheduler cannot place, deleted again. Creating
// them anew until none more is placed stands in for waiting out the scheduler's backoff.
func (c *realCluster) schedule(names []string) []string {
	if len(names) > 0 {
		c.syncNodes()
	}
	for len(names) > 0 {
		for _, name := range names {
			c.must(c.pods.Create(c.t.Context(), c.specs[name], metav1.CreateOptions{}))
		}
		c.await(func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" || len(pod.Status.Conditions) > 0 })
		c.must(nil, c.pods.DeleteCollection(c.t.Context(), atOnce, metav1.ListOptions{FieldSelector: "spec.nodeName="}))
		placed, before := c.list(), len(names)
		names = slices.DeleteFunc(names, func(name string) bool {
			return slices.ContainsFunc(placed, func(pod corev1.Pod) bool { return pod.Name == name })
		})
		if len(names) == before {
			break
		}
	}
	return names
}

// syncNodes waits until the scheduler has seen every change to the nodes, by making one more that a pod depends on.
func (c *realCluster) syncNodes() {
	c.barriers++
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:"%d"}}}`, barrier, c.barriers)
	c.must(c.nodes.Patch(c.t.Context(), barrier, types.MergePatchType, patch, metav1.PatchOptions{}))
	pod := newPod(barrier, c.barriers, "", 1)
	pod.Spec.NodeSelector = map[string]string{barrier: fmt.Sprint(c.barriers)}
	pod.Spec.Tolerations = []corev1.Toleration{{Key: barrier, Operator: corev1.TolerationOpExists}}
	c.must(c.pods.Create(c.t.Context(), pod, metav1.CreateOptions{}))
	c.await(func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" })
	c.must(nil, c.pods.Delete(c.t.Context(), pod.Name, atOnce))
}

func (c *realCluster) list() []corev1.Pod {
	list, err := c.pods.List(c.t.Context(), metav1.ListOptions{})
	c.must(nil, err)
	return list.Items
}

// await waits until every pod is done.
func (c *realCluster) await(done func(corev1.Pod) bool) {
	c.t.Helper()
	c.must(nil, wait.PollUntilContextTimeout(c.t.Context(), 10*time.Millisecond, 2*time.Minute, false, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(c.list(), func(pod corev1.Pod) bool { return !done(pod) }), nil
	}))
}

func (c *realCluster) clear() {
	c.must(nil, c.pods.DeleteCollection(c.t.Context(), atOnce, metav1.ListOptions{}))
	c.must(nil, c.nodes.DeleteCollection(c.t.Context(), atOnce, metav1.ListOptions{LabelSelector: poolLabel}))
}
