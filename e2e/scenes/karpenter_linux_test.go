package scenes

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
)

const (
	preflight    = "preflight POOL --to 1.34"
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
	// Karpenter validates one consolidation at a time, for 15 seconds in which it replaces no drifted node.
	consolidating = "consolidation"
)

// onePerNode is a workload for which Karpenter launches one node a replica.
func onePerNode(name string, replicas int) workload {
	return workload{name: name, replicas: replicas, cpu: "3"}
}

func TestAFrozenNodePoolKeepsItsNodesBesideOneThatIsNot(t *testing.T) {
	begin(t)
	pool := nodePool{loop: consolidating, disruption: `consolidateAfter: 0s, budgets: [{nodes: "100%"}]`}
	s, control := pool.start(t, "frozen"), pool.start(t, "control")
	s.deploy(onePerNode("web", 3))
	control.deploy(onePerNode("web", 3))
	s.watchAll()
	s.run("freeze POOL --yes", 0, "consolidation blocked")
	s.deploy(onePerNode("web", 1))
	control.deploy(onePerNode("web", 1))
	control.awaitNodes(1)
	s.wantAtLeast("nodes while frozen", s.fewestNodes(), 3)
	s.run("thaw POOL --yes", 0, "is thawed")
	s.awaitNodes(1)
}

func TestAFreezeOutwaitsAConsolidationThatHasBegun(t *testing.T) {
	begin(t)
	s := nodePool{loop: consolidating, disruption: "consolidateAfter: 0s", sizes: "small, medium"}.start(t, "in-flight")
	// One large pod makes sure of a medium node. Several small ones may be launched for one at a time.
	s.deploy(onePerNode("large", 1))
	s.deploy(workload{name: "web", replicas: 1, cpu: "500m"})
	before := s.nodes()
	s.patch(nodeClassKind, s.name, "spec: {nodeRegistrationDelay: 45s}")
	s.deploy(onePerNode("large", 0))
	s.awaitCondition(nodeClaimKind, "^DisruptionReason=True Underutilized")
	s.run("freeze POOL --yes", 0, "Karpenter .*removing node "+before[0].Name)
	s.wantEqual("NodeClaims that are still to go", s.withCondition(nodeClaimKind, "^DisruptionReason=True"), "")
}

func TestANodePoolIsUpgradedAtItsLimitAndUnderADisruptionBudget(t *testing.T) {
	begin(t)
	s := nodePool{spec: `limits: {cpu: "12"},`}.start(t, "budgeted")
	web := onePerNode("web", 3)
	web.startTime, web.budget = "15s", "maxUnavailable: 1"
	s.deploy(web)
	s.awaitClaims(3)
	s.watchAll()
	s.run(preflight+" --strict", 0)
	s.run(upgrade+" --headroom 2", 1, "cannot be given headroom")
	run := s.start(upgrade).says("Karpenter is replacing")
	s.drift()
	s.await("a pod to restart", func() bool { return s.ready(s.name+"/web") == 2 })
	if status := s.status(); matches(status, "roll-stalled") {
		t.Errorf("in a healthy roll, the status is: %s", status)
	}
	run.exits(0, "no node older than 1.34").neverSaid("stalled")
	s.wantAtLeast("ready pods", s.fewestPods("web"), 2)
	s.wantEqual("old nodes", s.nodesOn(oldVersion), 0)
}

func TestAGracePeriodDeletesWhatABudgetProtects(t *testing.T) {
	begin(t)
	s := nodePool{template: "terminationGracePeriod: 45s,"}.start(t, "grace")
	s.deploy(workload{name: "db", replicas: 1, startTime: "10s", budget: "minAvailable: 1"})
	s.awaitClaims(1)
	s.watchAll()
	s.run(preflight, 1, "deletes the pods within its terminationGracePeriod of 45 seconds").neverSaid("the roll waits")
	s.wantEqual("the forecast", s.effects("db"), "[blocked down]")
	s.drift()
	s.await("the pod to be deleted", func() bool { return s.fewestPods("db") == 0 })
}

func TestEveryFormOfDoNotDisruptIsForeseenAndDiagnosed(t *testing.T) {
	begin(t)
	for name, holder := range map[string]workload{
		"always": {name: "job", replicas: 1, annotations: doNotDisrupt + `: "true"`},
		"timed":  {name: "job", replicas: 1, annotations: doNotDisrupt + ": 8h"},
		"daemon": {name: "job", replicas: 1, annotations: doNotDisrupt + `: "true"`, kind: "DaemonSet"},
		"node":   {name: "job", replicas: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := nodePool{replicas: 1}.start(t, "held-"+name)
			s.deploy(holder)
			if name == "node" {
				s.patch(nodeKind, s.nodes()[0].Name, "metadata: {annotations: {"+doNotDisrupt+`: "true"}}`)
			}
			s.run(preflight, 1, "drain-blocked.* has the annotation "+doNotDisrupt)
			s.drift()
			s.await("Karpenter's refusal", func() bool { return s.hasEvent("DisruptionBlocked", "do-not-disrupt") })
			s.awaitStatus("warning roll-stalled: .* for .* has the annotation " + doNotDisrupt)
		})
	}
}

func TestNodesThatNeverJoinAreShown(t *testing.T) {
	begin(t)
	s := nodePool{bootTime: "1h"}.start(t, "mute")
	s.submit(onePerNode("web", 1))
	claim := s.awaitCondition(nodeClaimKind, "^Registered=Unknown NodeNotFound")
	s.age(nodeClaimKind, claim, 10*time.Minute+time.Second)
	s.awaitStatus("error cannot-grow: .*" + claim + " has not joined for 1.m: Node not registered")
	// Karpenter gives a machine up after 15 minutes, and the NodePool after a few of them.
	s.poll(3*time.Second, func() string { return "Karpenter to give up" }, func() bool {
		if claim := s.withCondition(nodeClaimKind, "^Registered=Unknown NodeNotFound"); claim != "" {
			s.age(nodeClaimKind, claim, 16*time.Minute)
		}
		return matches(s.field(nodePoolKind, s.name, "status"), "RegistrationFailed")
	})
	s.awaitStatus("error cannot-grow: .*do not join the cluster: Failed to register node")
}

func TestAQuotaThatStopsEveryRollIsNamed(t *testing.T) {
	begin(t)
	pool := nodePool{loop: "no-launch", replicas: 1}
	s, neighbour := pool.start(t, "quota"), pool.start(t, "neighbour")
	neighbour.awaitClaims(1)
	s.patch(nodeClassKind, s.name, "metadata: {annotations: {closedloop/launch-error: the quota of cores is used up}}")
	s.drift()
	s.age(nodeClaimKind, s.awaitCondition(nodeClaimKind, "^Launched=Unknown LaunchFailed"), 61*time.Second)
	neighbour.run(preflight, 1, "drift-blocked.*no node of any NodePool")
	neighbour.drift()
	s.awaitStatus("error cannot-grow: .*the quota of cores is used up; warning roll-stalled")
	neighbour.awaitStatus("warning roll-stalled: .*no node of any NodePool while NodeClaim quota-.* the quota of cores")
	neighbour.wantEqual("NodeClaims of the other NodePool", len(neighbour.machines(nodeClaimKind)), 1)
}

func TestABudgetOfAllNodesTakesTheWorkloadDown(t *testing.T) {
	begin(t)
	s := nodePool{disruption: `budgets: [{nodes: "100%"}]`}.start(t, "at-once")
	web := onePerNode("web", 3)
	web.startTime = "60s"
	s.deploy(web)
	s.awaitClaims(3)
	s.watchAll()
	s.run("forecast POOL", 0, "up to 3 nodes at a time", "down .*web: its 3 ready replicas would be evicted together")
	s.drift()
	s.await("every pod to be down", func() bool { return s.fewestPods("web") == 0 })
}

func TestNewNodesComeFromTheRequirements(t *testing.T) {
	begin(t)
	s := nodePool{requirement: "{key: team, operator: In, values: [red, blue]}"}.start(t, "teams")
	s.deploy(workload{name: "red", replicas: 1, selector: "team: red"}, workload{name: "blue", replicas: 1, selector: "team: blue"})
	s.awaitClaims(2)
	s.run("forecast POOL", 0).neverSaid("stranded Dep")
	s.drift()
	s.await("both to run on new nodes", func() bool {
		return s.nodesOn(oldVersion) == 0 && s.ready(s.name+"/red")+s.ready(s.name+"/blue") == 2
	})

	s.patch(nodePoolKind, s.name, "spec: {template: {spec: {requirements: [{key: team, operator: In, values: [blue]}]}}}")
	s.run("forecast POOL", 1, "stranded Deployment teams/red.* needs the label team=red")
	s.awaitStatus("warning roll-stalled: .*Karpenter does not disrupt node .*Not all pods would schedule")
}

func TestOnlyKarpenterKnowsWhetherALimitLeavesRoom(t *testing.T) {
	begin(t)
	s := nodePool{spec: `limits: {cpu: "8"},`, sizes: "small, large"}.start(t, "limited")
	s.deploy(workload{name: "small", replicas: 1, cpu: "1500m"})
	s.submit(workload{name: "big", replicas: 2, cpu: "6"})
	s.awaitStatus("error at-limit: .*2 pending pods; it uses cpu 2 of 8")

	roomy := nodePool{spec: `limits: {cpu: "12"},`, sizes: "small, large"}.start(t, "roomy")
	roomy.deploy(workload{name: "big", replicas: 1, cpu: "7"})
	roomy.awaitClaims(1)
	roomy.wantEqual("said to be at its limit", matches(roomy.status(), "at-limit"), false)
	roomy.deploy(workload{name: "small", replicas: 1, cpu: "1500m"})
}

func TestANodeLimitIsNoPromise(t *testing.T) {
	begin(t)
	s := nodePool{}.start(t, "burst")
	s.run("scale POOL --max 2 --yes", 0, "burst of pods can take it past").neverSaid("at most 2")
	// Pods that wait for a NodePool's class reach Karpenter in one batch.
	s.patch(nodePoolKind, s.name, "spec: {template: {spec: {nodeClassRef: {name: none}}}}")
	s.await("the NodePool to wait", func() bool { return matches(s.field(nodePoolKind, s.name, "status"), "NodeClassNotFound") })
	s.submit(onePerNode("web", 5))
	s.await("the pods to be pending", func() bool {
		pods := s.pods("web")
		return len(pods) == 5 && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return len(pod.Status.Conditions) == 0 })
	})
	s.patch(nodePoolKind, s.name, "spec: {template: {spec: {nodeClassRef: {name: burst}}}}")
	// Karpenter may launch for the same pods twice, so only the excess is sure.
	s.awaitStatus(`warning at-limit: over its limit, nodes ([3-9]|\d\d) of 2`)
}

func TestAScheduledBudgetIsNamed(t *testing.T) {
	begin(t)
	began := time.Now().UTC().Add(-time.Hour)
	window := fmt.Sprintf(`budgets: [{nodes: "0", schedule: "%d %d * * *", duration: 3h}]`, began.Minute(), began.Hour())
	s := nodePool{replicas: 1, disruption: window}.start(t, "office-hours")
	cause := "allows no drift until " + began.Add(3*time.Hour).Format("Mon 15:04")
	s.drift()
	s.await("Karpenter's refusal", func() bool { return s.hasEvent("DisruptionBlocked", "reason Drifted due to blocking budget") })
	s.awaitStatus("info upgrading: the roll waits: .*" + cause)
	s.run(preflight+" --strict", 1, "drift-blocked.*"+cause)
	run := s.start(upgrade).says("no node has been replaced.*" + cause)
	s.patch(nodePoolKind, s.name, "spec: {disruption: {budgets: [{nodes: '0'}]}}")
	run.says("no node has been replaced.*allows no drift at any time")
	s.awaitStatus("warning roll-stalled: .*allows no drift at any time")
	s.patch(nodePoolKind, s.name, "spec: {disruption: {budgets: [{nodes: '1'}]}}")
	run.exits(0, "no node older")
}

func TestANodeThatIsNotReadySpendsTheBudget(t *testing.T) {
	begin(t)
	s := nodePool{replicas: 2}.start(t, "spent")
	s.awaitClaims(2)
	broken := s.nodes()[0].Name
	s.patch(nodeKind, broken, "metadata: {annotations: {closedloop/not-ready: now}}")
	s.await("the node to be unready", func() bool { return s.ready(s.name) == 1 })
	s.drift()
	s.awaitStatus("warning roll-stalled: .*allows 1 node at a time, and is used up by 1 not ready")
	s.run(preflight, 1, "drift-blocked")
	s.wantEqual("NodeClaims", len(s.machines(nodeClaimKind)), 2)
	s.patch(nodeKind, broken, "metadata: {annotations: {closedloop/not-ready: null}}")
	s.await("the roll to begin", func() bool { return s.nodesOn(newVersion) > 0 })
}

func TestAWatchEndsWhenDriftHasPackedThePods(t *testing.T) {
	begin(t)
	s := nodePool{}.start(t, "packed")
	s.deploy(onePerNode("web", 4))
	s.deploy(onePerNode("web", 2))
	s.awaitClaims(4)
	watch := s.start("watch POOL").says("waiting for a roll")
	s.drift()
	watch.exits(0, "2 of 2 nodes replaced", "has ended on 1.34.1, with 2 nodes")
}

func TestAStaticNodePoolIsScaledAndItsFreezeWatched(t *testing.T) {
	begin(t)
	s := nodePool{replicas: 2}.start(t, "static")
	s.run("scale POOL --desired 4 --yes", 0, "size 2 → 4")
	s.awaitClaims(4)
	s.run("scale POOL --desired 3 --yes", 1, "--allow-shrink")
	s.run("scale POOL --desired 3 --allow-shrink --yes", 0, "After +3 nodes", "removes 1 node")
	s.awaitClaims(3)
	s.run("freeze POOL --yes", 0, "frozen at 3 nodes")
	s.patch(nodePoolKind, s.name, "spec: {replicas: 1}")
	s.awaitStatus("error below-frozen-size: frozen at 3 nodes")
	s.run("thaw POOL --yes", 0, "lowered its size to 1, below the hold of 3")
}

// The cloud is simulated here. Its cluster's address is the loop's, and its control plane's upgrade drifts the real NodePools.
func TestAClusterWithTwoNodePoolsIsUpgradedOneAtATime(t *testing.T) {
	begin(t)
	pool := nodePool{loop: "own-cluster"}
	apps, batch := pool.start(t, "apps"), pool.start(t, "batch")
	web := onePerNode("web", 2)
	web.budget = "maxUnavailable: 1"
	apps.deploy(web)
	batch.deploy(web)
	apps.awaitClaims(2)
	batch.awaitClaims(2)
	apps.watchAll()
	batch.watchAll()

	world := sim.NewWorld(1, sim.DefaultPace())
	account := ekssim.New(world, "eks")
	cluster := account.AddCluster(sim.ClusterSpec{Name: "prod", Version: "1.33"})
	cluster.Address = apps.config.Host
	var network sim.Loopback
	t.Cleanup(func() { _ = network.Close() })
	address, err := network.Serve(account.Handler, false)
	apps.must(err)
	source := fmt.Sprintf("{cloud: eks, regions: [%s], endpoint: %q}", account.Traits.Region, address)
	admin := newOperator(t, "eks/prod", apps.dir+"/operator.kubeconfig", source,
		"AWS_ACCESS_KEY_ID="+ekssim.AccessKey, "AWS_SECRET_ACCESS_KEY="+account.Secret, "AWS_EC2_METADATA_DISABLED=true")

	run := admin.start("upgrade --cluster POOL --to 1.34 --yes")
	apps.await("the control plane to move", func() (hasMoved bool) {
		world.Do(func() { hasMoved = cluster.Version == model.Version("1.34") })
		return hasMoved || run.hasEnded()
	})
	apps.drift()
	batch.drift()
	apps.await("the first NodePool to be done", func() bool { return apps.nodesOn(oldVersion) == 0 || run.hasEnded() })
	batch.wantEqual("new nodes of the second by then", batch.nodesOn(newVersion), 0)
	run.exits(0, "with 2 pools")
	for _, s := range []*scene{apps, batch} {
		s.wantEqual("old nodes", s.nodesOn(oldVersion), 0)
		s.wantAtLeast("ready pods", s.fewestPods("web"), 1)
		s.wantEqual("budgets", s.field(nodePoolKind, s.name, "spec", "disruption", "budgets"), "[map[nodes:10%]]")
	}
}
