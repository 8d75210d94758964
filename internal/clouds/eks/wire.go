package eks

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
)

// page is one page of a list. Its items are nil if the reply had no such field.
type page[T any] struct {
	items []T
	next  *string
}

// collect reads every page of a list. The SDK's paginators follow a repeated token for ever.
func collect[T any](fetch func(token *string) (page[T], error)) ([]T, error) {
	var items []T
	err := cloudkit.Pages(func(token string) (string, error) {
		var sent *string
		if token != "" {
			sent = &token
		}
		got, err := fetch(sent)
		items = append(items, got.items...)
		return aws.ToString(got.next), cmp.Or(err, cloudkit.Fields{"its items": got.items != nil}.Require("the list"))
	})
	return items, err
}

func checkCluster(name string, cluster *types.Cluster) error {
	if cluster == nil {
		return cloudkit.ErrNotTheAPI
	}
	fields := cloudkit.Fields{"arn": cluster.Arn != nil, "status": cluster.Status != "", "version": cluster.Version != nil}
	return cmp.Or(cloudkit.SameObject(name, aws.ToString(cluster.Name)), fields.Require("cluster "+name))
}

func checkGroup(cluster, name string, group *types.Nodegroup) error {
	if group == nil {
		return cloudkit.ErrNotTheAPI
	}
	sizes := cmp.Or(group.ScalingConfig, &types.NodegroupScalingConfig{})
	built := group.Status == types.NodegroupStatusActive || group.Status == types.NodegroupStatusUpdating
	fields := cloudkit.Fields{
		"nodegroupArn": group.NodegroupArn != nil, "status": group.Status != "", "version": group.Version != nil || !built,
		"minSize": sizes.MinSize != nil, "maxSize": sizes.MaxSize != nil, "desiredSize": sizes.DesiredSize != nil,
		"autoScalingGroups": scalingNames(group) != nil || !built,
	}
	got := aws.ToString(group.ClusterName) + "/" + aws.ToString(group.NodegroupName)
	return cmp.Or(cloudkit.SameObject(cluster+"/"+name, got), fields.Require("node group "+name))
}

func checkScalingGroup(asked []string, group asg.AutoScalingGroup) error {
	name := aws.ToString(group.AutoScalingGroupName)
	if !slices.Contains(asked, name) {
		return cloudkit.Unexpected("Auto Scaling group %q was not asked for", name)
	}
	incomplete := slices.ContainsFunc(group.Instances, func(i asg.Instance) bool { return i.InstanceId == nil || i.LifecycleState == "" })
	return cloudkit.Fields{
		"DesiredCapacity": group.DesiredCapacity != nil, "MinSize": group.MinSize != nil, "MaxSize": group.MaxSize != nil,
		"an instance's InstanceId or LifecycleState": !incomplete,
	}.Require("Auto Scaling group " + name)
}

func checkUpdate(update *types.Update) error {
	if update == nil {
		return cloudkit.ErrNotTheAPI
	}
	return cloudkit.Fields{
		"id": update.Id != nil, "status": update.Status != "", "type": update.Type != "", "createdAt": update.CreatedAt != nil,
	}.Require("update " + aws.ToString(update.Id))
}
