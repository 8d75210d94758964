package ibm

import (
	"context"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// autoscalerFlags are the autoscaler's flags by the add-on's keys.
var autoscalerFlags = map[string]string{
	"scaleDownEnabled":                 "scale-down-enabled",
	"scaleDownUnreadyEnabled":          "scale-down-unready-enabled",
	"scaleDownUtilizationThreshold":    "scale-down-utilization-threshold",
	"scaleDownGPUUtilizationThreshold": "scale-down-gpu-utilization-threshold",
	"scaleDownUnneededTime":            "scale-down-unneeded-time",
	"skipNodesWithLocalStorage":        "skip-nodes-with-local-storage",
	"skipNodesWithSystemPods":          "skip-nodes-with-system-pods",
	"ignoreDaemonSetsUtilization":      "ignore-daemonsets-utilization",
	"expendablePodsPriorityCutoff":     "expendable-pods-priority-cutoff",
}

// AutoscalerConfig implements clouds.Autoscalers.
func (c *client) AutoscalerConfig(ctx context.Context, cluster model.Cluster) (model.AutoscalerConfig, error) {
	read, err := c.readConfig(ctx, cluster)
	if err != nil {
		return model.AutoscalerConfig{}, err
	}
	config := model.AutoscalerConfig{Origin: "ConfigMap kube-system/" + configMapName, Flags: map[string]string{}}
	for key, flag := range autoscalerFlags {
		if value, isSet := read.Data[key]; isSet {
			config.Flags[flag] = strings.TrimSpace(value)
		}
	}
	return config, nil
}
