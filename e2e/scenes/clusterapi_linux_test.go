package scenes

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

const upgrade = "upgrade POOL --to 1.34 --yes"

func TestAFrozenMachineDeploymentKeepsItsNodesBesideOneThatIsNot(t *testing.T) {
	begin(t)
	pool := machineDeployment{replicas: 3, annotations: bounds(1, 6)}
	s, control := pool.start(t, "frozen"), pool.start(t, "control")
	s.watchAll()
	s.run("freeze POOL --yes", 0, "frozen at 3 nodes")
	s.setDemand(1)
	control.setDemand(1)
	control.awaitNodes(1)
	s.wantAtLeast("nodes while frozen", s.fewestNodes(), 3)
	s.run("thaw POOL --yes", 0, "is thawed")
	s.awaitNodes(1)
}

func TestAMissingMinimumIsFrozenToo(t *testing.T) {
	begin(t)
	pool := machineDeployment{replicas: 2, annotations: maxSize + `: "6"`}
	s, control := pool.start(t, "no-minimum"), pool.start(t, "no-minimum-control")
	s.watchAll()
	s.run("freeze POOL --yes", 0, "frozen at 2 nodes")
	s.setDemand(0)
	control.setDemand(0)
	control.awaitNodes(0)
	s.wantEqual("replicas while frozen", s.field(deploymentKind, s.name, "spec", "replicas"), 2)
}

func TestAMachineDeploymentIsUpgradedUnderADisruptionBudget(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 3, annotations: bounds(1, 6)}.start(t, "budgeted")
	s.deploy(workload{name: "web", replicas: 3, spread: true, startTime: "15s", budget: "maxUnavailable: 1"})
	s.watchAll()
	run := s.start(upgrade).says("replacing the nodes")
	s.setDemand(1)
	run.says("3 of 3 nodes replaced")
	s.setDemand(3)
	run.exits(0, "is on 1.34.1", "restored to 1..6", "against a hold of 3").neverSaid("stalled")
	s.wantAtLeast("ready pods", s.fewestPods("web"), 2)
	s.wantEqual("old nodes", s.nodesOn(oldVersion), 0)
}

func TestAKilledUpgradeIsResumedFromAnotherHome(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 3, annotations: bounds(1, 6), bootTime: "10s"}.start(t, "killed")
	s.watchAll()
	s.start(upgrade).says("replacing the nodes").stop(syscall.SIGKILL)
	s.setDemand(1)
	colleague := s.colleague()
	colleague.awaitStatus("frozen-forgotten")
	s.wantAtLeast("nodes while nobody drove", s.fewestNodes(), 3)
	colleague.run("resume POOL --yes", 0, "is on 1.34.1", "restored to 1..6")
	s.awaitNodes(1)
	s.wantEqual("old nodes", s.nodesOn(oldVersion), 0)
}

func TestANewMachineTemplateIsDoneOnlyOnceEveryNodeIsReplaced(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 1}.start(t, "templates")
	// The status trails a new template only for a moment, so one try could miss that.
	for _, template := range []string{"templates-b", "templates-c", "templates-d"} {
		before := s.nodes()
		s.machineTemplate(template, "bootTime: 5s")
		s.run("upgrade POOL --yes --machine-template "+template, 0)
		s.wantEqual("old Machines after "+template, s.withCondition(machineKind, "^UpToDate=False"), "")
		s.await("the old node to be gone", func() bool { return s.survivors(before) == 0 })
		s.awaitMachines(1)
	}
}

func TestARollNamesTheMachineThatCannotBeMade(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 2, annotations: bounds(1, 6)}.start(t, "no-quota")
	s.machineTemplate("no-quota-big", "launchError: the quota of cores is used up")
	s.machineTemplate("no-quota-mute", "neverJoins: true")
	s.watchAll()
	run := s.start("upgrade POOL --yes --machine-template no-quota-big")
	machine := s.awaitCondition(machineKind, "^InfrastructureReady=False.*quota")
	s.setDemand(1)
	s.age(machineKind, machine, 4*time.Hour)
	run.says(machine + " has not joined for 4h: the quota of cores is used up")
	s.awaitStatus("warning roll-stalled: .*" + machine + " has not joined for 4h: the quota")
	s.wantAtLeast("nodes", s.fewestNodes(), 2)

	s.patch(deploymentKind, s.name, "spec: {template: {spec: {infrastructureRef: {name: no-quota-mute}}}}")
	machine = s.awaitCondition(machineKind, "^NodeHealthy=Unknown.*Waiting for a Node")
	s.age(machineKind, machine, time.Hour)
	s.awaitStatus("warning roll-stalled: .*" + machine + " has not joined for 6.m: Waiting for a Node")
}

func TestARollToABadTemplateIsTurnedBack(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 2, annotations: bounds(1, 6)}.start(t, "turned")
	s.machineTemplate("turned-mute", "neverJoins: true")
	s.watchAll()
	run := s.start(upgrade + " --machine-template turned-mute")
	s.awaitCondition(machineKind, "^NodeHealthy=Unknown.*Waiting for a Node")
	s.awaitStatus("2 of 2 nodes still on 1.33.5")
	run.stop(syscall.SIGINT)
	s.run("abort POOL --yes", 0, "2 of 2 nodes still on 1.33.5")
	s.awaitStatus("its roll is paused")
	s.run("preflight POOL --to 1.34 --strict", 1, "an abort has paused its roll")
	s.run("upgrade POOL --to 1.33 --yes", 1, "would be a downgrade")
	s.colleague().run("rollback POOL --yes", 0, "is back on 1.33.5, machine template turned")
	s.awaitStatus(`^ready, desired 2, bounds 1\.\.6, live 2, ready 2`)
	s.wantAtLeast("nodes", s.fewestNodes(), 2)
}

func TestARollThatNeverBootsIsRolledBackWhileItRuns(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 2, annotations: bounds(1, 6)}.start(t, "unbooted")
	s.machineTemplate("unbooted-mute", "neverJoins: true")
	s.watchAll()
	before := s.nodes()
	run := s.start(upgrade + " --machine-template unbooted-mute")
	s.awaitCondition(machineKind, "^NodeHealthy=Unknown.*Waiting for a Node")
	run.stop(syscall.SIGINT)
	s.colleague().run("rollback POOL --yes", 0, "cancel the roll", "is back on 1.33.5, machine template unbooted")
	s.awaitMachines(2)
	s.wantEqual("the first nodes", s.survivors(before), 2)
	s.wantAtLeast("nodes", s.fewestNodes(), 2)
}

func TestAFinishedUpgradeIsRolledBackWithoutALowerSize(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 2, annotations: bounds(1, 6)}.start(t, "returned")
	s.machineTemplate("returned-new", "bootTime: 3s")
	s.watchAll()
	s.run(upgrade+" --machine-template returned-new", 0, "Undo: `poolguard rollback")
	rollback := s.colleague().start("rollback POOL --yes").says("replacing the nodes")
	s.setDemand(1)
	s.await("one node to be back", func() bool { return s.nodesOn(oldVersion) > 0 })
	s.wantAtLeast("nodes", s.fewestNodes(), 2)
	s.setDemand(2)
	rollback.exits(0, "is back on 1.33.5, machine template returned", "2 desired, 2 live")
	s.awaitNodes(2)
	s.wantEqual("nodes on the old version", s.nodesOn(oldVersion), 2)
	s.wantAtLeast("nodes", s.fewestNodes(), 2)
}

func TestATemplateThatIsPutBackStopsTheRun(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 1, annotations: bounds(1, 6)}.start(t, "synced")
	s.machineTemplate("synced-new", "neverJoins: true")
	run := s.start("upgrade POOL --yes --machine-template synced-new").says("replacing the nodes")
	s.patch(deploymentKind, s.name, "spec: {template: {spec: {infrastructureRef: {name: synced}}}}")
	run.exits(1, "is set to 1.33.5, machine template synced, and not to machine template synced-new")
	s.run("resume POOL --dry-run", 0, "upgrade to machine template synced-new")
	s.run("abort POOL --yes", 0, "is aborted")
}

func TestAMachineThatIsLeavingIsNotHeldAndItsDrainIsExplained(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 3, annotations: bounds(1, 6)}.start(t, "leaving")
	s.deploy(workload{name: "ledger", replicas: 3, spread: true, budget: "maxUnavailable: 0"})
	s.setDemand(2)
	leaving := s.awaitCondition(machineKind, "^Deleting=True.*cannot evict")
	s.awaitStatus("desired 2, .*live 2, ready 2; warning roll-stalled: .*" + leaving + " .* budget leaving/ledger allows no eviction")
	s.run("forecast POOL", 1, "blocked").neverSaid("uncordon")
	s.run("freeze POOL --yes", 0, "frozen at 2 nodes")
}

func TestAFreezeThatDoesNotHoldIsAnError(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 3, annotations: bounds(1, 6)}.start(t, "overridden")
	s.run("freeze POOL --yes", 0)
	s.patch(deploymentKind, s.name, "spec: {replicas: 1}")
	s.colleague().awaitStatus("error below-frozen-size: frozen at 3 nodes, but .* to 1")
	s.run("status --fail-on error --filter overridden", 1)
}

func TestAHaltedAutoscalerIsShown(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 1, annotations: bounds(1, 6)}.start(t, "halted")
	s.apply(`apiVersion: v1
kind: ConfigMap
metadata: {name: halted-status, namespace: kube-system}
data:
  status: |
    clusterWide: {health: {status: Unhealthy}}
    nodeGroups: [{name: MachineDeployment/default/NAME, health: {status: Healthy}}]`)
	s.submit(workload{name: "big", replicas: 2, cpu: "3"})
	source := strings.Replace(capiSource, "}", ", autoscalerStatus: kube-system/halted-status}", 1)
	newOperator(t, s.ref, s.dir+"/operator.kubeconfig", source).awaitStatus("error cannot-grow: .*the autoscaler has halted")
}

func TestTheClusterClassRecipe(t *testing.T) {
	begin(t)
	s := classyCluster{entry: bounds(1, 6) + ", " + deferUpgrade}.start(t, "recipe")
	s.upgradeTopology()
	s.watchAll()
	s.run("freeze POOL --yes", 0, "frozen at 3 nodes")
	s.setDemand(1)
	run := s.start(upgrade)
	s.await("two new nodes", func() bool { return s.nodesOn(newVersion) >= 2 || run.hasEnded() })
	s.wantAtLeast("nodes during the roll", s.fewestNodes(), 3)
	run.exits(0, "is on 1.34.1", "restored to 1..6")
	s.awaitNodes(1)
	s.wantEqual("old nodes", s.nodesOn(oldVersion), 0)
}

func TestAThawHandsTheBoundsBackToTheClass(t *testing.T) {
	begin(t)
	s := classyCluster{class: bounds(1, 6)}.start(t, "inherited")
	s.run("freeze POOL --yes", 0, "frozen at 3 nodes")
	s.wantEqual("minimum", s.field(deploymentKind, s.name, "metadata", "annotations", minSize), 3)
	s.run("thaw POOL --yes", 0, "restored to 1..6")
	s.wantEqual("the entry", s.field(clusterKind, s.name, "spec", "topology", "workers", "machineDeployments"),
		"[map[class:worker metadata:map[annotations:map[team:shop]] name:md-0]]")
	s.clusterClass(bounds(2, 9))
	s.awaitStatus("desired 3, bounds 2..9")
}

func TestAFreezeFromBeforeANewTopologyVersionIsThawedInBothPlaces(t *testing.T) {
	begin(t)
	s := classyCluster{entry: bounds(1, 6) + ", " + deferUpgrade}.start(t, "both")
	s.run("freeze POOL --yes", 0, "frozen at 3 nodes")
	s.upgradeTopology()
	s.run("thaw POOL --yes", 0, "restored to 1..6")
	s.run("scale POOL --max 8 --yes", 0)
	s.awaitStatus("^ready, desired 3, bounds 1..8")
	entry := s.field(clusterKind, s.name, "spec", "topology", "workers", "machineDeployments")
	s.wantEqual("the entry has the same bounds", matches(entry, "max-size:8 .*min-size:1 "), true)
}
