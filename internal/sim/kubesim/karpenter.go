package kubesim

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

const (
	karpenterPath = "/apis/karpenter.sh/v1"
	mostBudgets   = 50
)

var budgetNodes = regexp.MustCompile(`^((100|[0-9]{1,2})%|[0-9]+)$`)

func (s *server) karpenterRoutes() []sim.Route {
	return []sim.Route{
		{Pattern: "GET " + karpenterPath + "/nodepools", Name: "list nodepools", Serve: s.listNodePools},
		{Pattern: "GET " + karpenterPath + "/nodepools/{name}", Name: "get nodepool", Serve: s.getNodePool},
		s.write("PATCH "+karpenterPath+"/nodepools/{name}", "patch nodepool", s.patchNodePool),
		{Pattern: "GET " + karpenterPath + "/nodeclaims", Name: "list nodeclaims", Serve: s.listNodeClaims},
		s.write("DELETE "+karpenterPath+"/nodeclaims/{name}", "delete nodeclaim", s.deleteNodeClaim),
	}
}

func condition(name string) sim.Object { return sim.Object{"type": name, "status": "True"} }

func nodePool(p *sim.Pool) Custom {
	class := sim.Object{"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
	if p.NodePool.BuiltIn {
		class = sim.Object{"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "default"}
	}
	template := claimSpec(p)
	template["nodeClassRef"] = class
	nodes := p.Count(func(m *sim.Machine) bool { return m.State != model.MachineLeaving })
	object := Custom{
		TypeMeta: kind("karpenter.sh/v1", "NodePool"),
		Metadata: metav1.ObjectMeta{
			Name: p.Name, UID: types.UID(p.ID), ResourceVersion: strconv.Itoa(p.NodePool.Revision),
			Annotations: maps.Clone(p.NodePool.Annotations),
		},
		Spec: sim.Object{
			"disruption": sim.Object{"consolidateAfter": "0s", "budgets": slices.Clone(p.NodePool.Budgets)},
			"template":   sim.Object{"spec": template},
		},
		Status: sim.Object{
			"conditions": []sim.Object{condition("Ready")},
			"resources":  sim.Object{"nodes": strconv.Itoa(nodes), "cpu": strconv.Itoa(nodes * sim.CPUsPerNode)},
		},
	}
	if p.NodePool.Limits != nil {
		object.Spec["limits"] = maps.Clone(p.NodePool.Limits)
	}
	if p.NodePool.Static {
		object.Spec["replicas"] = p.Desired()
	}
	if problem := p.NodePool.ClassProblem; problem != "" {
		object.Status["conditions"] = []sim.Object{
			{"type": "Ready", "status": "False", "message": "NodeClassReady=False"},
			{"type": "NodeClassReady", "status": "False", "message": problem},
		}
	}
	return object
}

func claimSpec(p *sim.Pool) sim.Object {
	spec := sim.Object{"expireAfter": "720h"}
	if period := p.NodePool.GracePeriod; period > 0 {
		spec["terminationGracePeriod"] = period.String()
	}
	return spec
}

func nodeClaim(m *sim.Machine) Custom {
	capacityType := []string{"spot", "spot", "on-demand"}[m.Serial%3]
	object := Custom{
		TypeMeta: kind("karpenter.sh/v1", "NodeClaim"),
		Metadata: metav1.ObjectMeta{
			Name: m.Pool.Name + "-" + strconv.Itoa(m.Serial), UID: types.UID(sim.UUID(uint64(m.Serial))),
			ResourceVersion: strconv.Itoa(m.Revision), CreationTimestamp: metav1.NewTime(m.Created),
			Labels: map[string]string{"karpenter.sh/nodepool": m.Pool.Name, "karpenter.sh/capacity-type": capacityType},
		},
		Spec:   claimSpec(m.Pool),
		Status: sim.Object{"providerID": identity(m).ProviderID},
	}
	conditions := []sim.Object{condition("Launched")}
	if m.Registered {
		object.Status["nodeName"] = identity(m).Name
		conditions = append(conditions, condition("Registered"), condition("Initialized"), condition("Consolidatable"))
	}
	if m.Drifted() {
		conditions = append(conditions, condition("Drifted"))
	}
	if m.State == model.MachineLeaving {
		object.Metadata.DeletionTimestamp = new(metav1.NewTime(m.Left))
	}
	object.Status["conditions"] = conditions
	return object
}

// notInstalled is the API server's answer for a group that it does not have.
func notInstalled() sim.Reply {
	return sim.Reply{Status: http.StatusNotFound, Header: http.Header{"Content-Type": {"text/plain"}}, Body: []byte("404 page not found\n")}
}

func (s *server) listNodePools(call sim.Call) sim.Reply {
	pools := s.cluster.NodePools()
	if len(pools) == 0 {
		return notInstalled()
	}
	return ListCustom(s.cluster, call, kind("karpenter.sh/v1", "NodePool"), sim.Map(pools, nodePool))
}

func (s *server) listNodeClaims(call sim.Call) sim.Reply {
	var claims []Custom
	for _, p := range s.cluster.NodePools() {
		claims = append(claims, sim.Map(p.Machines, nodeClaim)...)
	}
	return ListCustom(s.cluster, call, kind("karpenter.sh/v1", "NodeClaim"), claims)
}

func (s *server) namedNodePool(call sim.Call) *sim.Pool {
	for _, p := range s.cluster.NodePools() {
		if p.Name == call.PathValue("name") {
			return p
		}
	}
	return nil
}

func (s *server) getNodePool(call sim.Call) sim.Reply {
	if p := s.namedNodePool(call); p != nil {
		return sim.OK(nodePool(p))
	}
	return notFound(call, "nodepools.karpenter.sh")
}

func (s *server) patchNodePool(call sim.Call) sim.Reply {
	p := s.namedNodePool(call)
	if p == nil {
		return notFound(call, "nodepools.karpenter.sh")
	}
	if p.NodePool.BuiltIn || s.cluster.ForbidsNodePools {
		return refuse(call, http.StatusForbidden, "nodepools.karpenter.sh is forbidden")
	}
	var patched struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			Replicas   *int
			Limits     map[string]string
			Disruption struct{ Budgets []sim.Budget }
		}
	}
	if refusal, ok := ApplyPatch(call, "nodepools.karpenter.sh", nodePool(p), &patched); !ok {
		return refusal
	}
	budgets := patched.Spec.Disruption.Budgets
	if len(budgets) > mostBudgets || slices.ContainsFunc(budgets, isInvalid) {
		return Invalid("spec.disruption.budgets is not valid")
	}
	if (patched.Spec.Replicas != nil) != p.NodePool.Static {
		return Invalid("spec.replicas cannot be added or removed")
	}
	p.EditNodePool(sim.Client, func(n *sim.NodePool) {
		p.SetDesired(ptr.Deref(patched.Spec.Replicas, p.Desired()))
		n.Budgets, n.Limits, n.Annotations = budgets, patched.Spec.Limits, patched.Metadata.Annotations
	})
	return sim.OK(nodePool(p))
}

func isInvalid(budget sim.Budget) bool {
	isUnknown := func(reason string) bool {
		return !slices.Contains([]string{"Empty", "Underutilized", "Drifted"}, reason)
	}
	return !budgetNodes.MatchString(budget.Nodes) || slices.ContainsFunc(budget.Reasons, isUnknown) ||
		(budget.Schedule == "") != (budget.Duration == "")
}

// deleteNodeClaim is followed by a new node only in a static NodePool. Any other gets one when its pods need it.
func (s *server) deleteNodeClaim(call sim.Call) sim.Reply {
	for _, p := range s.cluster.NodePools() {
		for _, m := range p.Machines {
			if nodeClaim(m).Metadata.Name == call.PathValue("name") {
				m.Remove("delete nodeclaim", !p.NodePool.Static)
				return sim.OK(nodeClaim(m))
			}
		}
	}
	return notFound(call, "nodeclaims.karpenter.sh")
}
