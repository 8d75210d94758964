package scenes

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/health/scaling"
)

// awaitReasons waits until explain gives the pool's nodes these reasons, in the order of the alphabet.
func (s *scene) awaitReasons(want ...scaling.Reason) (last scaling.Explanation) {
	s.Helper()
	s.poll(2*time.Second, func() string { return fmt.Sprintf("the reasons %v, and not %+v", want, last.Nodes) }, func() bool {
		last = scaling.Explanation{}
		s.decode("explain POOL", &last)
		var got []scaling.Reason
		for _, verdict := range last.Nodes {
			got = append(got, verdict.Reason)
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
	return last
}

func TestKarpenterRemovesTheNodesThatExplainCallsRemovable(t *testing.T) {
	begin(t)
	s := nodePool{loop: consolidating, disruption: `consolidateAfter: 0s, budgets: [{nodes: "0"}]`}.start(t, "explained")
	small := []workload{
		{name: "annotated", replicas: 1, cpu: "600m", annotations: doNotDisrupt + `: "true"`},
		{name: "budgeted", replicas: 1, cpu: "600m", budget: "minAvailable: 1"},
		{name: "scratch", replicas: 1, cpu: "600m", podSpec: "volumes: [{name: tmp, emptyDir: {}}],"},
	}
	// A filler takes all but a little of a node, so each small workload gets a node of its own.
	s.deploy(onePerNode("filler", len(small)))
	s.deploy(small...)
	s.awaitReasons(scaling.DisruptionBudget, scaling.NodePoolBudget, scaling.PodAnnotation)

	s.deploy(onePerNode("filler", 0))
	s.patch(nodePoolKind, s.name, `spec: {disruption: {budgets: [{nodes: "100%"}]}}`)
	explained := s.awaitReasons(scaling.DisruptionBudget, scaling.PodAnnotation, scaling.Unneeded)
	s.awaitNodes(2)
	for _, verdict := range explained.Nodes {
		s.wantEqual(verdict.Name+" has gone", s.field(nodeKind, verdict.Name, "metadata", "name") == "", verdict.Removable)
	}
	s.run("timeline POOL", 0, "3 │", "was removed|has gone since", "karpenter +\\S+: DisruptionTerminating")
}

func TestANodeThatExplainCallsKeptStaysBesideOneThatGoes(t *testing.T) {
	begin(t)
	pool := nodePool{loop: consolidating, disruption: `consolidateAfter: 0s, consolidationPolicy: WhenEmpty, budgets: [{nodes: "100%"}]`}
	s, control := pool.start(t, "when-empty"), pool.start(t, "underutilized")
	for _, each := range []*scene{s, control} {
		each.deploy(onePerNode("filler", 2))
		each.deploy(workload{name: "web", replicas: 2, cpu: "600m"})
		each.deploy(onePerNode("filler", 0))
		each.wantEqual("the gain", each.awaitReasons(scaling.NotEmpty, scaling.NotEmpty).CouldGo, 1)
	}
	s.watchAll()
	control.patch(nodePoolKind, control.name, "spec: {disruption: {consolidationPolicy: WhenEmptyOrUnderutilized}}")
	control.awaitReasons(scaling.NoRoom, scaling.Unneeded)
	control.awaitNodes(1)
	control.awaitReasons(scaling.NoRoom)
	s.wantAtLeast("nodes under WhenEmpty", s.fewestNodes(), 2)
}
