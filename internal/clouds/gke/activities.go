package gke

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
)

// AutoscalerConfig implements clouds.Autoscalers. GKE publishes the threshold of only one of its profiles.
func (c *client) AutoscalerConfig(ctx context.Context, cluster model.Cluster) (model.AutoscalerConfig, error) {
	const balanced = "BALANCED"
	found, err := c.getCluster(ctx, cluster)
	if err != nil {
		return model.AutoscalerConfig{}, err
	}
	profile := balanced
	if found.Autoscaling != nil && found.Autoscaling.AutoscalingProfile != "PROFILE_UNSPECIFIED" {
		profile = cmp.Or(found.Autoscaling.AutoscalingProfile, balanced)
	}
	flags := map[string]string{"skip-nodes-with-local-storage": "false"}
	if profile == balanced {
		flags["scale-down-utilization-threshold"] = "0.5"
	}
	return model.AutoscalerConfig{Origin: "GKE's profile " + profile, Flags: flags}, nil
}

// ActivityLogs implements clouds.ActivityLogs. GKE does not say how long it keeps either list.
func (c *client) ActivityLogs(ctx context.Context, pool model.Pool, _ time.Time) []model.ActivityLog {
	return []model.ActivityLog{c.operationLog(ctx, pool), c.errorLog(ctx, pool)}
}

func (c *client) operationLog(ctx context.Context, pool model.Pool) model.ActivityLog {
	all, err := c.operations(ctx, locationOf(pool.Cluster))
	log := model.ActivityLog{Name: "GKE operations", Err: err}
	for _, o := range all.in(pool.Cluster).on(pool.Cluster.Name, pool.Name) {
		activity := model.Activity{At: started(o), Message: o.OperationType + " began, and is " + o.Status}
		if o.Error != nil {
			activity.Failed, activity.Message = true, o.OperationType+" began, and failed: "+failure(o)
		}
		log.Activities = append(log.Activities, activity)
	}
	return log
}

func (c *client) errorLog(ctx context.Context, pool model.Pool) model.ActivityLog {
	found := make([][]model.Activity, len(pool.Groups))
	err := parallel.Each(pool.Groups, func(i int, link string) (err error) {
		found[i], err = c.groupErrors(ctx, link)
		return c.explain("list the errors of the instance groups", "compute.instanceGroupManagers.get", err)
	})
	return model.ActivityLog{Name: "instance group errors", Activities: slices.Concat(found...), Err: err}
}

func (c *client) groupErrors(ctx context.Context, link string) (found []model.Activity, err error) {
	err = cloudkit.Pages(func(token string) (string, error) {
		var page struct {
			Items []struct {
				Error                 struct{ Code, Message string }
				InstanceActionDetails struct{ Action string }
				Timestamp             time.Time
			}
			NextPageToken string
		}
		err := c.compute.Get(ctx, c.computeURL+groupPath(link)+"/listErrors?"+pageQuery(token), &page)
		for _, item := range page.Items {
			action := item.InstanceActionDetails.Action
			found = append(found, model.Activity{
				At: item.Timestamp, Message: item.Error.Code + ": " + item.Error.Message, Failed: true,
				Launch: slices.Contains([]string{"CREATING", "CREATING_WITHOUT_RETRIES", "RECREATING", ""}, action),
			})
		}
		return page.NextPageToken, err
	})
	return found, err
}
