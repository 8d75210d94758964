package catalog

import (
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var ovh = provider{
	kinds: []Kind{{
		Type: "ovh_cloud_project_kube_nodepool", Cloud: "ovh", Provider: "ovh",
		ID: "id", Name: "name", Cluster: "kube_id", OpaqueCluster: alwaysID,
		Count: "desired_nodes", Min: "min_nodes", Max: "max_nodes", AutoscalingFlags: []string{"autoscale"}, FlagOptional: true,
		InPlace: []string{
			"template", "autoscaling_scale_down_unneeded_time_seconds", "autoscaling_scale_down_unready_time_seconds",
			"autoscaling_scale_down_utilization_threshold",
		},
		Fixed: fixed(Fixed{}, "name", "service_name", "kube_id", "flavor_name",
			"anti_affinity", "monthly_billed", "availability_zones"),
		Behaviour: ovhBehaviour(tfmodel.BoundsClamped),
		Older:     []Release{{Before: "2.14.0", Behaviour: ovhBehaviour(tfmodel.BoundsFails)}},
	}},
	clusters: []Cluster{{
		Type: "ovh_cloud_project_kube", Cloud: "ovh", Name: "name", Version: "version",
		InPlace: []string{
			"name", "update_policy", "private_network_configuration", "customization", "customization_apiserver",
			"customization_kube_proxy",
		},
		Fixed: fixed(Fixed{}, "service_name", "region", "private_network_id", "kube_proxy_mode",
			"ip_allocation_policy.0.pods_ipv4_cidr", "ip_allocation_policy.0.services_ipv4_cidr"),
	}},
}

func ovhBehaviour(aboveMax tfmodel.BoundsEffect) tfmodel.Behaviour {
	return tfmodel.Behaviour{
		MatchedBy: tfmodel.ByNodeLabel, CountOptional: true, Resend: tfmodel.ResendAlways,
		BelowMin: tfmodel.BoundsFails, AboveMax: aboveMax,
	}
}
