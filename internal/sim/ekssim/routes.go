package ekssim

import "github.com/poolguard/poolguard/internal/sim"

// routes lists every call that the client may make, with the permissions that it needs.
func (s server) routes() []sim.Route {
	signedFor := func(service string) func(sim.Call) bool {
		return func(call sim.Call) bool { return scopeOf(call).service == service }
	}
	return []sim.Route{
		{
			Pattern: "POST /", Name: "DescribeScalingActivities",
			Needs: "autoscaling:DescribeScalingActivities", When: asksForActivities, Serve: s.describeActivities,
		},
		{
			Pattern: "POST /", Name: terminateAction, Write: true,
			Needs: "autoscaling:" + terminateAction, When: isTermination, Serve: s.terminateInstance,
		},
		{
			Pattern: "POST /", Name: "DescribeAutoScalingGroups",
			Needs: "autoscaling:DescribeAutoScalingGroups", When: signedFor("autoscaling"), Serve: s.describeScalingGroups,
		},
		{Pattern: "POST /", Name: "GetParameter", Needs: "ssm:GetParameter", When: signedFor("ssm"), Serve: getParameter},
		{Pattern: "GET /", Name: "DescribeSubnets", Needs: "ec2:DescribeSubnets", When: isEC2("DescribeSubnets"), Serve: s.describeSubnets},
		{
			Pattern: "GET /", Name: "DescribeInstances",
			Needs: "ec2:DescribeInstances", When: isEC2("DescribeInstances"), Serve: s.describeInstances,
		},
		{
			Pattern: "POST /", Name: "GetServiceQuota",
			Needs: "servicequotas:GetServiceQuota", When: signedFor("servicequotas"), Serve: s.getServiceQuota,
		},
		{
			Pattern: "GET /cluster-versions", Name: "DescribeClusterVersions",
			Needs: "eks:DescribeClusterVersions", Serve: s.describeVersions,
		},
		{
			Pattern: "GET /addons/supported-versions", Name: "DescribeAddonVersions",
			Needs: "eks:DescribeAddonVersions", Serve: s.describeAddonVersions,
		},
		{Pattern: "GET /clusters/{cluster}/addons", Name: "ListAddons", Needs: "eks:ListAddons", Serve: s.onCluster(listAddons)},
		{Pattern: "GET /clusters/{cluster}/addons/{addon}", Name: "DescribeAddon", Needs: "eks:DescribeAddon",
			Serve: s.onAddon(describeAddon)},
		{
			Pattern: "POST /clusters/{cluster}/addons/{addon}/update", Name: "UpdateAddon", Write: true,
			Needs: "eks:UpdateAddon, iam:PassRole", Serve: s.onAddon(updateAddon),
		},
		{Pattern: "GET /clusters", Name: "ListClusters", Needs: "eks:ListClusters", Serve: s.listClusters},
		{Pattern: "GET /clusters/{cluster}", Name: "DescribeCluster", Needs: "eks:DescribeCluster", Serve: s.onCluster(describeCluster)},
		{Pattern: "POST /clusters/{cluster}/insights", Name: "ListInsights", Needs: "eks:ListInsights", Serve: s.onCluster(listInsights)},
		{Pattern: "GET /clusters/{cluster}/updates", Name: "ListUpdates", Needs: "eks:ListUpdates", Serve: s.onCluster(listUpdates)},
		{
			Pattern: "GET /clusters/{cluster}/updates/{update}", Name: "DescribeUpdate",
			Needs: "eks:DescribeUpdate", Serve: s.onCluster(describeUpdate),
		},
		{
			Pattern: "POST /clusters/{cluster}/updates", Name: "UpdateClusterVersion", Write: true,
			Needs: "eks:UpdateClusterVersion", Serve: s.onCluster(updateCluster),
		},
		{
			Pattern: "GET /clusters/{cluster}/node-groups", Name: "ListNodegroups",
			Needs: "eks:ListNodegroups", Serve: s.onCluster(listGroups),
		},
		{Pattern: "GET " + groupPath, Name: "DescribeNodegroup", Needs: "eks:DescribeNodegroup", Serve: s.onGroup(describeGroup)},
		{
			Pattern: "POST " + groupPath + "/update-config", Name: "UpdateNodegroupConfig", Write: true,
			Needs: "eks:UpdateNodegroupConfig", Serve: s.onGroup(updateConfig),
		},
		{
			Pattern: "POST " + groupPath + "/update-version", Name: "UpdateNodegroupVersion", Write: true,
			Needs: "eks:UpdateNodegroupVersion, ec2:CreateTags, " + RunInstances, Serve: s.onGroup(updateVersion),
		},
	}
}
