package eks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/transport"
)

// namesPerCall is how many Auto Scaling groups one call may name.
const namesPerCall = 50

func (c *client) List(ctx context.Context, yield func(clouds.Listing)) error {
	settings, err := c.logIn(ctx)
	if err != nil {
		return err
	}
	regions := c.source.Regions
	if len(regions) == 0 {
		regions = strings.Fields(settings.Region)
	}
	if len(regions) == 0 {
		return cloudkit.Rejected("no AWS region is set: give the source regions, or set AWS_REGION")
	}
	return parallel.Each(regions, func(_ int, name string) error {
		r, err := c.region(ctx, name)
		if err != nil {
			return err
		}
		return r.list(ctx, yield)
	})
}

func (r *region) list(ctx context.Context, yield func(clouds.Listing)) error {
	names, err := collect(func(token *string) (page[string], error) {
		out, err := r.eks.ListClusters(ctx, &sdk.ListClustersInput{NextToken: token})
		if err != nil {
			return page[string]{}, err
		}
		return page[string]{items: out.Clusters, next: out.NextToken}, nil
	})
	if err != nil {
		return r.explain("list EKS clusters in "+r.name, "eks:ListClusters", err)
	}
	return parallel.Each(names, func(_ int, name string) error {
		cluster, err := r.readCluster(ctx, name)
		if err != nil {
			return unlessGone(err)
		}
		pools, err := r.listPools(ctx, cluster)
		yield(clouds.Listing{Cluster: cluster, Pools: pools, Err: err})
		return nil
	})
}

// unlessGone forgives an object that was deleted between its listing and its read.
func unlessGone(err error) error {
	if transport.ClassOf(err) == transport.NotFound {
		return nil
	}
	return err
}

func (r *region) groupNames(ctx context.Context, cluster string) ([]string, error) {
	names, err := collect(func(token *string) (page[string], error) {
		out, err := r.eks.ListNodegroups(ctx, &sdk.ListNodegroupsInput{ClusterName: &cluster, NextToken: token})
		if err != nil {
			return page[string]{}, err
		}
		return page[string]{items: out.Nodegroups, next: out.NextToken}, nil
	})
	return names, r.explain("list the node groups of "+cluster, "eks:ListNodegroups", err)
}

// groups returns those that could be read, even with an error.
func (r *region) groups(ctx context.Context, cluster string) ([]*types.Nodegroup, error) {
	names, err := r.groupNames(ctx, cluster)
	if err != nil {
		return nil, err
	}
	groups := make([]*types.Nodegroup, len(names))
	err = parallel.Each(names, func(i int, name string) (err error) {
		groups[i], err = r.describeGroup(ctx, cluster, name)
		return unlessGone(err)
	})
	return slices.DeleteFunc(groups, func(g *types.Nodegroup) bool { return g == nil }), err
}

func (r *region) listPools(ctx context.Context, cluster model.Cluster) ([]model.Pool, error) {
	groups, err := r.groups(ctx, cluster.Name)
	scaling, scalingErr := r.scalingGroups(ctx, groups...)
	pools := make([]model.Pool, len(groups))
	for i, group := range groups {
		pools[i] = toPool(cluster, group, scaling, scalingErr)
		pools[i].NewerImage = r.newerImage(ctx, pools[i])
		if group.Status == types.NodegroupStatusUpdating {
			updates, _ := r.updates(ctx, cluster.Name, group.NodegroupName) // without them it is merely busy
			noteUpdates(&pools[i], updates)
		}
	}
	return pools, err
}

func (r *region) describeCluster(ctx context.Context, name string) (*types.Cluster, error) {
	out, err := r.eks.DescribeCluster(ctx, &sdk.DescribeClusterInput{Name: &name})
	if err == nil {
		err = checkCluster(name, out.Cluster)
	}
	if err != nil {
		return nil, r.explain("read cluster "+name, "eks:DescribeCluster", err)
	}
	return out.Cluster, nil
}

func (r *region) readCluster(ctx context.Context, name string) (model.Cluster, error) {
	found, err := r.describeCluster(ctx, name)
	if err != nil {
		return model.Cluster{}, err
	}
	cluster := toCluster(r.name, found)
	cluster.OutOfSupport = cloudkit.OutOfSupport(cluster.Version, r.versions.GetBestEffort(ctx, r.supported()).standard)
	return cluster, nil
}

func (r *region) describeGroup(ctx context.Context, cluster, name string) (*types.Nodegroup, error) {
	out, err := r.eks.DescribeNodegroup(ctx, &sdk.DescribeNodegroupInput{ClusterName: &cluster, NodegroupName: &name})
	if err == nil {
		err = checkGroup(cluster, name, out.Nodegroup)
	}
	if err != nil {
		return nil, r.explain("read node group "+name, "eks:DescribeNodegroup", err)
	}
	return out.Nodegroup, nil
}

// scalingGroups sends nothing for no names, which would return the whole account's.
func (r *region) scalingGroups(ctx context.Context, groups ...*types.Nodegroup) (map[string]asg.AutoScalingGroup, error) {
	var names []string
	for _, group := range groups {
		names = append(names, scalingNames(group)...)
	}
	byName := map[string]asg.AutoScalingGroup{}
	for batch := range slices.Chunk(names, namesPerCall) {
		found, err := r.describeScalingGroups(ctx, batch)
		if err != nil {
			return byName, r.explain("read its Auto Scaling group", "autoscaling:DescribeAutoScalingGroups", err)
		}
		for _, group := range found {
			byName[aws.ToString(group.AutoScalingGroupName)] = group
		}
	}
	return byName, nil
}

func (r *region) describeScalingGroups(ctx context.Context, names []string) ([]asg.AutoScalingGroup, error) {
	return collect(func(token *string) (page[asg.AutoScalingGroup], error) {
		input := &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names, NextToken: token}
		out, err := r.autoscaling().DescribeAutoScalingGroups(transport.Reading(ctx), input)
		if err != nil {
			return page[asg.AutoScalingGroup]{}, err
		}
		for _, group := range out.AutoScalingGroups {
			err = cmp.Or(err, checkScalingGroup(names, group))
		}
		return page[asg.AutoScalingGroup]{items: out.AutoScalingGroups, next: out.NextToken}, err
	})
}

func (c *client) ReadCluster(ctx context.Context, known model.Cluster) (model.Cluster, error) {
	r, err := c.region(ctx, known.Region)
	if err != nil {
		return model.Cluster{}, err
	}
	// The status can lag behind an update that was just accepted.
	updates, err := r.updates(ctx, known.Name, nil)
	if err != nil && !notServed(err) {
		return model.Cluster{}, err
	}
	cluster, err := r.readCluster(ctx, known.Name)
	if err != nil {
		return model.Cluster{}, err
	}
	if cluster.ID != known.ID {
		return model.Cluster{}, otherObject("cluster", known.Name)
	}
	if busy, found := newest(updates, inProgress); found {
		cluster.State = stateDuring(busy)
	}
	if odd, found := newest(updates, unknownStatus); found {
		cluster.State, cluster.StateDetail = model.StateUnknown, string(odd.Status)
	}
	// After a failure the cluster is ACTIVE again.
	if upgrade, _ := newest(updates, isRoll); failed(upgrade) {
		cluster.FailedUpgrade = model.FailedUpgrade{ID: aws.ToString(upgrade.Id), Message: failure(upgrade)}
	}
	return cluster, nil
}

// otherObject keeps a write away from a namesake in another account, or from
// one that was created again.
func otherObject(kind, name string) error {
	const why = "it was replaced, or the login is now for another account"
	return transport.Errorf(transport.NotFound, "%s %s is not the one that was listed: %s", kind, name, why)
}

func (c *client) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	r, err := c.region(ctx, known.Cluster.Region)
	if err != nil {
		return model.Pool{}, err
	}
	cluster, err := r.readCluster(ctx, known.Cluster.Name)
	if err != nil {
		return model.Pool{}, err
	}
	updates, err := r.updates(ctx, cluster.Name, &known.Name)
	if err != nil && !notServed(err) {
		return model.Pool{}, err
	}
	group, err := r.describeGroup(ctx, cluster.Name, known.Name)
	if err != nil {
		return model.Pool{}, err
	}
	if aws.ToString(group.NodegroupArn) != string(known.ID) {
		return model.Pool{}, otherObject("node group", known.Name)
	}
	newer := r.newerImage(ctx, toPool(cluster, group, nil, nil))
	scaling, err := r.scalingGroups(ctx, group)
	if err != nil && transport.ClassOf(err) != transport.Denied {
		return model.Pool{}, err
	}
	pool := toPool(cluster, group, scaling, err)
	pool.NewerImage = newer
	noteUpdates(&pool, updates)
	// A copy that is too low is corrected by the next write. One that is too
	// high is waited out, since sending the lower figure could remove a node.
	if pool.Desired.Below(pool.TerraformCount) && !pool.State.InFlight() {
		pool.State = model.StateBusy
		pool.StateDetail = fmt.Sprintf("EKS still has a desired size of %s", pool.TerraformCount)
	}
	return pool, nil
}
