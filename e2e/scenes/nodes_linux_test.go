package scenes

import (
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var writeLine = regexp.MustCompile(`(?m)^\S+ +write `)

// killAtEveryWrite kills a command once it has told of a write, and resumes it, until the run ends by itself.
func (s *scene) killAtEveryWrite(line string) (last *process, kills int) {
	s.Helper()
	for ; ; kills++ {
		last = s.start(line)
		hasWritten := func() bool { return writeLine.MatchString(last.String()) }
		s.poll(10*time.Millisecond, func() string { return "a write" }, func() bool { return last.hasEnded() || hasWritten() })
		if last.hasEnded() {
			return last, kills
		}
		_ = last.command.Process.Signal(syscall.SIGKILL) // it may just have ended
		<-last.ended
		if last.command.ProcessState.Success() {
			return last, kills
		}
		line = "resume POOL --yes"
	}
}

func TestAReplacementNeverHasFewerReadyNodesThoughKilledAtEveryWrite(t *testing.T) {
	begin(t)
	s := machineDeployment{replicas: 3, annotations: bounds(1, 6)}.start(t, "replaced")
	s.deploy(workload{name: "web", replicas: 3, spread: true, startTime: "5s", budget: "maxUnavailable: 1"})
	s.watchAll()
	before := s.nodes()
	last, kills := s.killAtEveryWrite("replace " + before[1].Name + " --yes")
	last.exits(0)
	s.wantAtLeast("kills", kills, 4)
	s.awaitStatus(`^ready, desired 3, bounds 1\.\.6, live 3, ready 3`)
	s.wantEqual("the named node exists", s.survivors(before[1:2]), 0)
	s.wantEqual("the other nodes", s.survivors(before), 2)
	s.wantAtLeast("ready nodes", s.fewestNodes(), 3)
	s.wantAtLeast("ready pods", s.fewestPods("web"), 2)
}

func TestAMigrationKeepsABudgetThoughKilledAtEveryWrite(t *testing.T) {
	begin(t)
	young := machineDeployment{replicas: 1, annotations: bounds(1, 6)}.start(t, "migrated-new")
	s := machineDeployment{replicas: 2, annotations: bounds(1, 6)}.start(t, "migrated")
	onEither := "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " +
		"[{matchExpressions: [{key: nodepool, operator: In, values: [migrated, migrated-new]}]}]}}},"
	web := workload{
		name: "web", replicas: 3, cpu: "2500m", startTime: "5s", budget: "maxUnavailable: 1",
		onAnyPool: true, tolerations: "{key: nodepool, value: migrated-new}", podSpec: onEither,
	}
	s.deploy(web)
	s.watchAll()
	last, kills := s.killAtEveryWrite("migrate POOL " + young.ref + " --yes")
	last.exits(0)
	s.wantAtLeast("kills", kills, 3)
	s.wantAtLeast("ready pods", s.fewestPods("web"), 2)
	s.wantAtLeast("old nodes", s.fewestNodes(), 2)
	isOnTheOldPool := func(pod *corev1.Pod) bool { return !strings.HasPrefix(pod.Spec.NodeName, "migrated-new") }
	s.wantEqual("a pod is left on the old pool", slices.ContainsFunc(s.pods("web"), isOnTheOldPool), false)
	young.awaitStatus(`^ready, desired 3, bounds 1\.\.6`)
	s.colleague().run("rollback POOL --yes", 0, "takes pods again")
	s.awaitStatus(`^ready, desired 2, bounds 1\.\.6`)
}

func TestANodePoolsNodeIsReplacedAndNoOther(t *testing.T) {
	begin(t)
	s := nodePool{}.start(t, "one-claim")
	s.deploy(onePerNode("web", 2))
	s.awaitClaims(2)
	before := s.nodes()
	s.run("replace "+before[0].Name+" --yes", 0, "has replaced node "+before[0].Name)
	s.await("the pods to run again", func() bool { return s.ready(s.name+"/web") == 2 }) // Karpenter promises no count of nodes
	s.await("the named node to go", func() bool { return s.survivors(before[:1]) == 0 })
	s.wantEqual("the other node exists", s.survivors(before), 1)
}
