package catalog

import (
	"github.com/poolguard/poolguard/internal/model"
)

var ovh = provider{
	kinds: []Kind{{
		Type: "ovh_cloud_project_kube_nodepool", Cloud: "ovh", Provider: "ovh",
		ID: "id", Name: "name", Cluster: "kube_id", OpaqueCluster: alwaysID,
		Count: "desired_nodes", Min: "min_nodes", Max: "max_nodes", AutoscalingFlags: []string{"autoscale"}, FlagOptional: true,
		Fixed: fixed(Fixed{}, "name", "service_name", "kube_id", "flavor_name",
			"anti_affinity", "monthly_billed", "availability_zones"),
		Behaviour: ovhBehaviour(model.BoundsClamped),
		Older:     []Release{{Before: "2.14.0", Behaviour: ovhBehaviour(model.BoundsFails)}},
	}},
	clusters: []Cluster{{
		Type: "ovh_cloud_project_kube", Cloud: "ovh", Name: "name", Version: "version",
		Fixed: fixed(Fixed{}, "service_name", "region", "private_network_id", "kube_proxy_mode",
			"ip_allocation_policy.0.pods_ipv4_cidr", "ip_allocation_policy.0.services_ipv4_cidr"),
	}},
}

func ovhBehaviour(aboveMax model.BoundsEffect) model.Behaviour {
	return model.Behaviour{
		MatchedBy: model.ByNodeLabel, CountOptional: true, Resend: model.ResendAlways, BelowMin: model.BoundsFails, AboveMax: aboveMax,
	}
}
