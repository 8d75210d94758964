package kube

import (
	"regexp"

	"github.com/poolguard/poolguard/internal/model"
)

// poolLabels name a node's pool. The first that is present wins.
var poolLabels = []struct{ key, manager string }{
	{"karpenter.sh/nodepool", model.Karpenter},
	{"karpenter.sh/provisioner-name", model.Karpenter},
	{"eks.amazonaws.com/nodegroup", "eks"},
	{"alpha.eksctl.io/nodegroup-name", "eksctl"},
	{"cloud.google.com/gke-nodepool", "gke"},
	{"kubernetes.azure.com/agentpool", "aks"},
	{"agentpool", "aks"},
	{"cloud.ionos.com/nodepool-name", "ionos"},
	{"ibm-cloud.kubernetes.io/worker-pool-name", "ibm"},
	{"doks.digitalocean.com/node-pool", "digitalocean"},
	{"kops.k8s.io/instancegroup", "kops"},
	{"worker.gardener.cloud/pool", "gardener"},
	{"k8s.scaleway.com/pool-name", "scaleway"},
	{"lke.linode.com/pool-id", "linode"},
	{"hcloud/node-group", "hetzner"},
}

// poolIDLabels hold the name under which the autoscaler knows a pool, where
// that is not the pool's name.
var poolIDLabels = []string{"doks.digitalocean.com/node-pool-id", "k8s.scaleway.com/pool"}

const (
	clusterAPIOwner     = "cluster.x-k8s.io/owner-name"
	clusterAPIOwnerKind = "cluster.x-k8s.io/owner-kind"
	ociPoolID           = "oci.oraclecloud.com/node-pool-id"
	genericPoolLabel    = "nodepool"
	controlPlaneLabel   = "node-role.kubernetes.io/control-plane"
	zoneLabel           = "topology.kubernetes.io/zone"
)

// machineSetSuffix is what a MachineDeployment adds to its name for each MachineSet. It has no vowel, and no 0, 1 or 3.
var machineSetSuffix = regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2456789]{5,15}$`)

// poolOf returns the pool that labels and annotations name, and who named it.
func poolOf(labels, annotations map[string]string) (pool, manager string) {
	for _, label := range poolLabels {
		if name := labels[label.key]; name != "" {
			return name, label.manager
		}
	}
	if name := annotations[clusterAPIOwner]; name != "" {
		if annotations[clusterAPIOwnerKind] == "MachineSet" {
			name = machineSetSuffix.ReplaceAllString(name, "")
		}
		return name, "cluster-api"
	}
	if id := annotations[ociPoolID]; id != "" {
		return id, "oci"
	}
	if name := labels[genericPoolLabel]; name != "" {
		return name, ""
	}
	if _, ok := labels[controlPlaneLabel]; ok {
		return ControlPlanePool, ""
	}
	return "", ""
}

func groupOf(labels map[string]string) string {
	for _, key := range poolIDLabels {
		if id := labels[key]; id != "" {
			return id
		}
	}
	return ""
}

// groupNames take a pool's name out of the name that the autoscaler has for it.
var groupNames = []*regexp.Regexp{
	regexp.MustCompile(`^eks-(.+)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`),
	regexp.MustCompile(`^eksctl-.+-nodegroup-(.+)-NodeGroup-\w+$`),
	regexp.MustCompile(`^aks-(\w+)-\d+-vmss$`),
	regexp.MustCompile(`^aks([a-z][a-z0-9]{0,5})$`), // a Windows pool
	regexp.MustCompile(`([^/]+)$`),
}

// PoolOfGroup returns the pool that one of the autoscaler's groups is named after.
func PoolOfGroup(group string) string {
	for _, pattern := range groupNames {
		if match := pattern.FindStringSubmatch(group); match != nil {
			return match[1]
		}
	}
	return group
}

// ControlPlanePool is the name under which a cluster's own control-plane nodes are listed.
const ControlPlanePool = "control-plane"
