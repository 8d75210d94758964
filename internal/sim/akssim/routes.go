package akssim

import "github.com/poolguard/poolguard/internal/sim"

// routes lists every call that the client may make, with the permissions that it needs.
func (s server) routes() []sim.Route {
	return []sim.Route{
		{
			Pattern: "GET /" + Tenant + "/v2.0/.well-known/openid-configuration", Name: "openid-configuration",
			Public: true, Serve: s.discovery,
		},
		{Pattern: "POST /" + Tenant + "/oauth2/v2.0/token", Name: "token", Public: true, Serve: s.token},
		{
			Pattern: "GET /subscriptions/" + Subscription + provider, Name: "ManagedClusters_List",
			Needs: action + "read", Serve: s.listClusters,
		},
		{Pattern: "GET " + clusterPath, Name: "ManagedClusters_Get", Needs: action + "read", Serve: s.onCluster(getCluster)},
		{
			Pattern: "PUT " + clusterPath, Name: "ManagedClusters_CreateOrUpdate", Write: true,
			Needs: action + "write, " + clusterLinks, Serve: s.onCluster(putCluster),
		},
		{
			Pattern: "GET " + clusterPath + profilePath, Name: "ManagedClusters_GetUpgradeProfile",
			Needs: action + "upgradeProfiles/read", Serve: s.onCluster(clusterUpgrades),
		},
		{
			Pattern: "POST " + clusterPath + "/listClusterUserCredential", Name: "ManagedClusters_ListClusterUserCredentials",
			Needs: action + "listClusterUserCredential/action", Serve: s.onCluster(kubeconfig),
		},
		{Pattern: "GET " + computePath + "/skus", Name: "ResourceSkus_List", Needs: "Microsoft.Compute/skus/read", Serve: s.listSKUs},
		{
			Pattern: "GET " + computePath + "/locations/{location}/usages", Name: "Usage_List",
			Needs: "Microsoft.Compute/locations/usages/read", Serve: s.listUsages,
		},
		{
			Pattern: "GET " + networkPath + "/usages", Name: "VirtualNetworks_ListUsage",
			Needs: "Microsoft.Network/virtualNetworks/usages/read", Serve: s.listSubnetUsages,
		},
		{
			Pattern: "GET /subscriptions/" + Subscription + "/providers/Microsoft.Insights/eventtypes/management/values",
			Name:    "ActivityLogs_List", Needs: "Microsoft.Insights/eventtypes/values/read", Serve: s.listActivity,
		},
		{Pattern: "GET " + poolPath, Name: "AgentPools_Get", Needs: action + "agentPools/read", Serve: s.onPool(getPool)},
		{
			Pattern: "PUT " + poolPath, Name: "AgentPools_CreateOrUpdate", Write: true,
			Needs: action + "agentPools/write, " + JoinSubnet, Serve: s.onPool(s.putPool),
		},
		{
			Pattern: "GET " + poolPath + profilePath, Name: "AgentPools_GetUpgradeProfile",
			Needs: action + "agentPools/upgradeProfiles/read", Serve: s.onPool(poolUpgrades),
		},
		{
			Pattern: "POST " + poolPath + "/upgradeNodeImageVersion", Name: "AgentPools_UpgradeNodeImageVersion", Write: true,
			Needs: action + "agentPools/upgradeNodeImageVersion/action", Serve: s.onPool(upgradeImage),
		},
		{
			Pattern: "POST " + poolPath + "/abort", Name: "AgentPools_AbortLatestOperation", Write: true,
			Needs: action + "agentPools/abort/action", Serve: s.onPool(abort),
		},
		{
			Pattern: "POST " + poolPath + "/deleteMachines", Name: "AgentPools_DeleteMachines", Write: true,
			Needs: action + "agentPools/deleteMachines/action", Serve: s.onPool(deleteMachines),
		},
	}
}
