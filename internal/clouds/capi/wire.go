package capi

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/poolguard/poolguard/internal/kube/kubeobject"
)

// These types read both v1beta1 and v1beta2. Where a field has moved, they have both.

const (
	group              = "cluster.x-k8s.io"
	clusters           = "clusters"
	machineDeployments = "machinedeployments"
	machinePools       = "machinepools"
	machineSets        = "machinesets"
	machines           = "machines"

	minSizeAnnotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	maxSizeAnnotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
	pausedAnnotation  = "cluster.x-k8s.io/paused"
	deferAnnotation   = "topology.cluster.x-k8s.io/defer-upgrade"
	holdAnnotation    = "topology.cluster.x-k8s.io/hold-upgrade-sequence"
	// classBoundsAnnotation holds the bounds that an entry had from its class, before we gave it its own.
	classBoundsAnnotation = "poolguard/class-bounds"
	topologyManager       = "capi-topology"

	clusterNameLabel    = "cluster.x-k8s.io/cluster-name"
	deploymentNameLabel = "cluster.x-k8s.io/deployment-name"
	topologyNameLabel   = "topology.cluster.x-k8s.io/deployment-name"
)

type reference struct {
	APIVersion string `json:"apiVersion"`
	APIGroup   string `json:"apiGroup"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

func (r reference) group() string {
	group, _ := path.Split(r.APIVersion)
	return cmp.Or(r.APIGroup, strings.TrimSuffix(group, "/"))
}

// resource relies on Cluster API's contract, which names each CRD after the plural of its kind.
func (r reference) resource() string { return strings.ToLower(r.Kind) + "s" }

type cluster struct {
	kubeobject.Object
	Spec *struct {
		Paused               bool       `json:"paused"`
		ControlPlaneRef      *reference `json:"controlPlaneRef"`
		ControlPlaneEndpoint struct {
			Host string `json:"host"`
			Port int    `json:"port"`
		} `json:"controlPlaneEndpoint"`
		Topology struct {
			Version string `json:"version"`
			Workers struct {
				MachineDeployments []topologyEntry `json:"machineDeployments"`
			} `json:"workers"`
		} `json:"topology"`
	} `json:"spec"`
}

// topologyEntry is what a ClusterClass makes a MachineDeployment from.
type topologyEntry struct {
	Name     string `json:"name"`
	Replicas *int   `json:"replicas"`
	Metadata *struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
}

func (e topologyEntry) annotations() map[string]string {
	if e.Metadata == nil {
		return nil
	}
	return e.Metadata.Annotations
}

func (e topologyEntry) has(annotation string) bool {
	_, found := e.annotations()[annotation]
	return found
}

// entry returns the topology's entry of a name, and its index or -1.
func (c cluster) entry(name string) (topologyEntry, int) {
	entries := c.Spec.Topology.Workers.MachineDeployments
	i := slices.IndexFunc(entries, func(entry topologyEntry) bool { return entry.Name == name })
	if i < 0 {
		return topologyEntry{}, i
	}
	return entries[i], i
}

type controlPlane struct {
	kubeobject.Object
	Spec struct {
		Version string `json:"version"`
	} `json:"spec"`
	Status struct {
		Version          string `json:"version"`
		Replicas         int    `json:"replicas"`
		UpdatedReplicas  *int   `json:"updatedReplicas"`
		UpToDateReplicas *int   `json:"upToDateReplicas"`
	} `json:"status"`
}

type strategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	} `json:"rollingUpdate"`
}

// machineSpec is what a Machine is made from. A change to any of it starts a roll.
type machineSpec struct {
	Version           string    `json:"version"`
	FailureDomain     string    `json:"failureDomain"`
	InfrastructureRef reference `json:"infrastructureRef"`
	Bootstrap         struct {
		ConfigRef reference `json:"configRef"`
	} `json:"bootstrap"`
}

// sameAs compares references by name, since their API versions move without a roll.
func (s machineSpec) sameAs(other machineSpec) bool {
	return s.Version == other.Version && s.FailureDomain == other.FailureDomain &&
		s.InfrastructureRef.Name == other.InfrastructureRef.Name && s.Bootstrap.ConfigRef.Name == other.Bootstrap.ConfigRef.Name
}

// conditionSet has the newer form of conditions, which v1beta1 keeps apart.
type conditionSet struct {
	Conditions kubeobject.Conditions `json:"conditions"`
	V1Beta2    struct {
		Conditions kubeobject.Conditions `json:"conditions"`
	} `json:"v1beta2"`
}

func (s conditionSet) find(name string) kubeobject.Condition {
	return cmp.Or(s.V1Beta2.Conditions.Find(name), s.Conditions.Find(name))
}

// machineGroup is a MachineDeployment, a MachineSet or a MachinePool.
type machineGroup struct {
	kubeobject.Object
	Spec struct {
		ClusterName string   `json:"clusterName"`
		Replicas    *int     `json:"replicas"`
		Paused      bool     `json:"paused"`
		Strategy    strategy `json:"strategy"`
		Rollout     struct {
			Strategy strategy `json:"strategy"`
		} `json:"rollout"`
		Template struct {
			Spec machineSpec `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		conditionSet
		ObservedGeneration int64       `json:"observedGeneration"`
		Replicas           int         `json:"replicas"`
		UpdatedReplicas    int         `json:"updatedReplicas"`
		UpToDateReplicas   int         `json:"upToDateReplicas"`
		NodeRefs           []reference `json:"nodeRefs"`
	} `json:"status"`
}

func (g machineGroup) strategy() strategy { return cmp.Or(g.Spec.Rollout.Strategy, g.Spec.Strategy) }

type machine struct {
	kubeobject.Object
	Spec *struct {
		Version    string `json:"version"`
		ProviderID string `json:"providerID"`
	} `json:"spec"`
	Status struct {
		conditionSet
		Phase   string    `json:"phase"`
		NodeRef reference `json:"nodeRef"`
	} `json:"status"`
}

// machineTemplate is an infrastructure provider's, so its fields are not known.
type machineTemplate struct {
	kubeobject.Object
	Spec struct {
		Template struct {
			Spec map[string]any `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

type secret struct {
	kubeobject.Object
	Data struct {
		Value []byte `json:"value"`
	} `json:"data"`
}
