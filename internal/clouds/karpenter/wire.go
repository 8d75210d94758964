package karpenter

import (
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	nodePoolLabel     = "karpenter.sh/nodepool"
	capacityTypeLabel = "karpenter.sh/capacity-type"
	nodesLimit        = "nodes"
)

var (
	apiVersion = schema.GroupVersion{Group: "karpenter.sh", Version: "v1"}
	nodePools  = kubeobject.Resource{GroupVersionResource: apiVersion.WithResource("nodepools")}
	nodeClaims = kubeobject.Resource{GroupVersionResource: apiVersion.WithResource("nodeclaims")}
)

type nodePool struct {
	kubeobject.Object
	Spec struct {
		Replicas   *int                         `json:"replicas"`
		Limits     map[string]resource.Quantity `json:"limits"`
		Disruption struct {
			// Budgets stay as they came, since a patch tests the whole list.
			Budgets []json.RawMessage `json:"budgets"`
		} `json:"disruption"`
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				Requirements []model.Requirement `json:"requirements"`
				Taints       []model.Taint       `json:"taints"`
				GracePeriod  string              `json:"terminationGracePeriod"`
				NodeClassRef struct {
					Group string `json:"group"`
				} `json:"nodeClassRef"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Resources  map[string]resource.Quantity `json:"resources"`
		Conditions kubeobject.Conditions        `json:"conditions"`
	} `json:"status"`
}

// isBuiltIn is true of the two NodePools that EKS Auto Mode owns.
func (n nodePool) isBuiltIn() bool {
	return n.Spec.Template.Spec.NodeClassRef.Group == "eks.amazonaws.com" && (n.Name == "system" || n.Name == "general-purpose")
}

type nodeClaim struct {
	kubeobject.Object
	Spec struct {
		ExpireAfter string `json:"expireAfter"`
		GracePeriod string `json:"terminationGracePeriod"`
	} `json:"spec"`
	Status struct {
		NodeName   string                `json:"nodeName"`
		ProviderID string                `json:"providerID"`
		Conditions kubeobject.Conditions `json:"conditions"`
	} `json:"status"`
}

// expiry reports false for a NodeClaim that never expires.
func (c nodeClaim) expiry() (time.Time, bool) {
	lifetime, err := time.ParseDuration(c.Spec.ExpireAfter)
	return c.CreationTimestamp.Add(lifetime), err == nil
}
