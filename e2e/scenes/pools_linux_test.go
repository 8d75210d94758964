package scenes

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	capiSource = "{cloud: capi, contexts: [loop]}"
	kubeSource = "{cloud: kube, contexts: [loop], writable: true}"

	minSize = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	maxSize = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
)

func bounds(low, high int) string {
	return fmt.Sprintf(`%s: "%d", %s: "%d"`, minSize, low, maxSize, high)
}

// machineDeployment is a pool of the Cluster "lab", whose control plane is a version ahead.
type machineDeployment struct {
	// loop defaults to one that most of them share.
	loop        string
	replicas    int
	annotations string
	bootTime    string
}

const labCluster = `apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: LoopCluster
metadata: {name: lab, namespace: default}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: LoopControlPlane
metadata: {name: lab, namespace: default}
spec: {version: ` + newVersion + `}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: lab, namespace: default}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LoopCluster, name: lab}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: LoopControlPlane, name: lab}`

func (m machineDeployment) start(t *testing.T, name string) *scene {
	s := newScene(t, cmp.Or(m.loop, "cluster-api"), name, "capi/lab/"+name, capiSource)
	s.apply(labCluster)
	s.machineTemplate("NAME", "bootTime: "+cmp.Or(m.bootTime, "3s"))
	s.apply(`apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: NAME, namespace: default, annotations: {%s}}
spec:
  clusterName: lab
  replicas: %d
  selector: {matchLabels: {pool: NAME}}
  template:
    metadata: {labels: {pool: NAME}}
    spec:
      clusterName: lab
      version: %s
      bootstrap: {dataSecretName: unused}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LoopMachineTemplate, name: NAME}`,
		m.annotations, m.replicas, oldVersion)
	s.awaitMachines(m.replicas)
	return s
}

func (s *scene) machineTemplate(name, spec string) {
	s.Helper()
	s.apply(`apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: LoopMachineTemplate
metadata: {name: %s, namespace: default}
spec: {template: {spec: {pool: NAME, %s}}}`, name, spec)
}

func (s *scene) awaitMachines(count int) {
	s.Helper()
	s.awaitNodes(count)
	s.await("the MachineDeployment to settle", func() bool {
		status := func(field string) string { return s.field(deploymentKind, s.name, "status", field) }
		return status("availableReplicas") == fmt.Sprint(count) && status("replicas") == fmt.Sprint(count)
	})
}

// setDemand tells the autoscaler's stand-in how many nodes the pods need.
func (s *scene) setDemand(nodes int) {
	s.Helper()
	s.patch(deploymentKind, s.name, fmt.Sprintf(`metadata: {annotations: {closedloop/demand: "%d"}}`, nodes))
}

// classyCluster is a Cluster from a ClusterClass, with one pool of three nodes. Its fields are the class's and the entry's annotations.
type classyCluster struct{ class, entry string }

func (c classyCluster) start(t *testing.T, name string) *scene {
	s := newScene(t, "cluster-class", name, "capi/"+name+"/"+name, capiSource)
	s.machineTemplate("NAME", "bootTime: 3s")
	templates := map[string]string{"infrastructure": "LoopCluster", "controlplane": "LoopControlPlane", "bootstrap": "LoopConfig"}
	for role, kind := range templates {
		s.apply("apiVersion: %s.cluster.x-k8s.io/v1beta2\nkind: %sTemplate\nmetadata: {name: NAME, namespace: default}\n"+
			"spec: {template: {spec: {unused: true}}}", role, kind)
	}
	s.clusterClass(c.class)
	s.apply(`apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: NAME, namespace: default}
spec:
  topology:
    classRef: {name: NAME}
    version: %s
    workers: {machineDeployments: [{class: worker, name: md-0, metadata: {annotations: {team: shop, %s}}}]}`, oldVersion, c.entry)
	s.await("the MachineDeployment", func() bool { return s.field(deploymentKind, name, "spec", "replicas") != "" })
	s.setDemand(3)
	s.awaitMachines(3)
	return s
}

func (s *scene) clusterClass(annotations string) {
	s.Helper()
	ref := func(role, kind string) string {
		return fmt.Sprintf("{templateRef: {apiVersion: %s.cluster.x-k8s.io/v1beta2, kind: %sTemplate, name: NAME}}", role, kind)
	}
	s.apply(`apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: NAME, namespace: default}
spec:
  infrastructure: %s
  controlPlane: %s
  workers:
    machineDeployments:
      - {class: worker, naming: {template: NAME}, metadata: {annotations: {made-by: class, %s}}, bootstrap: %s, infrastructure: %s}`,
		ref("infrastructure", "LoopCluster"), ref("controlplane", "LoopControlPlane"), annotations,
		ref("bootstrap", "LoopConfig"), ref("infrastructure", "LoopMachine"))
}

const deferUpgrade = `topology.cluster.x-k8s.io/defer-upgrade: ""`

// upgradeTopology moves the control plane, and leaves a deferred pool waiting.
func (s *scene) upgradeTopology() {
	s.Helper()
	s.await("the Cluster to take a new version", func() bool {
		patch := []byte(`{"spec":{"topology":{"version":"` + newVersion + `"}}}`)
		_, err := s.objectsOf(clusterKind).Patch(s.Context(), s.name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err == nil
	})
	s.awaitStatus("^ready.* version-behind")
}

// nodePool has machines of 4 cores, and does not consolidate unless it says so.
type nodePool struct {
	loop string
	// replicas makes it static.
	replicas int
	// spec, disruption and template are further fields of spec, spec.disruption and spec.template.spec.
	spec, disruption, template string
	// sizes are instance types, and requirement is a further one.
	sizes, requirement string
	bootTime           string
}

func (n nodePool) start(t *testing.T, name string) *scene {
	s := newScene(t, cmp.Or(n.loop, "karpenter"), name, "kube/loop/"+name, kubeSource)
	if n.replicas > 0 {
		n.spec += fmt.Sprintf("replicas: %d,", n.replicas)
	}
	if !strings.Contains(n.disruption, "consolidateAfter") {
		n.disruption = "consolidateAfter: Never, " + n.disruption
	}
	s.apply(`apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata: {name: NAME, annotations: {closedloop/kubelet-version: %s}}
spec: {nodeRegistrationDelay: %s}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: NAME}
spec: {%s disruption: {%s}, template: {
  metadata: {labels: {nodepool: NAME}},
  spec: {%s
    taints: [{key: nodepool, value: NAME, effect: NoSchedule}],
    nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: NAME},
    requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [%s]}, %s]}}}`,
		oldVersion, cmp.Or(n.bootTime, "3s"), n.spec, n.disruption, n.template, cmp.Or(n.sizes, "medium"), n.requirement)
	s.awaitNodes(n.replicas)
	s.await("the NodePool to be ready", func() bool { return s.field(nodePoolKind, name, "status", "conditions") != "" })
	return s
}

// awaitClaims waits until Karpenter has taken in so many nodes, and has no others.
func (s *scene) awaitClaims(count int) {
	s.Helper()
	s.awaitNodes(count)
	s.await("the NodeClaims to settle", func() bool {
		counted := s.field(nodePoolKind, s.name, "status", "resources", "nodes") == fmt.Sprint(count)
		return counted && len(s.machines(nodeClaimKind)) == count && s.withCondition(nodeClaimKind, "^Initialized=Unknown") == ""
	})
}

// drift gives the node class a new image, as a control plane's upgrade does on AWS.
func (s *scene) drift() {
	s.Helper()
	s.patch(nodeClassKind, s.name, "metadata: {annotations: {closedloop/kubelet-version: "+newVersion+"}}")
}

func (s *scene) breakClass(why string) {
	s.Helper()
	const ready = `status: {conditions: [{type: Ready, status: "False", reason: Broken, message: %s,
  lastTransitionTime: "2026-01-01T00:00:00Z"}]}`
	s.patch(nodeClassKind, s.name, fmt.Sprintf(ready, why), "status")
	s.await("the NodePool to notice", func() bool { return strings.Contains(s.field(nodePoolKind, s.name, "status"), why) })
}
