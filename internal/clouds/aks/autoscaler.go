package aks

import (
	"context"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
)

// AutoscalerConfig implements clouds.Autoscalers. The profile's keys are the autoscaler's own flags.
func (c *client) AutoscalerConfig(ctx context.Context, cluster model.Cluster) (model.AutoscalerConfig, error) {
	item, err := c.getCluster(ctx, cluster)
	if err != nil {
		return model.AutoscalerConfig{}, err
	}
	config := model.AutoscalerConfig{Origin: "the cluster's autoScalerProfile", Flags: map[string]string{}}
	for flag, value := range item.Properties.AutoScalerProfile {
		config.Flags[flag] = fmt.Sprint(value)
	}
	return config, nil
}
