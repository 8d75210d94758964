package gkesim

import "github.com/poolguard/poolguard/internal/sim"

// routes lists every call that the client may make, with the permissions that it needs.
func (s server) routes() []sim.Route {
	return []sim.Route{
		{Pattern: "POST " + TokenPath, Name: "token", Public: true, Serve: s.token},
		{Pattern: "GET " + locationPath + "/clusters", Name: "clusters.list", Needs: "container.clusters.list", Serve: s.listClusters},
		{
			Pattern: "GET " + locationPath + "/serverConfig", Name: "getServerConfig",
			Needs: "container.clusters.list", Serve: s.serverConfig,
		},
		{
			Pattern: "GET " + locationPath + "/operations", Name: "operations.list",
			Needs: "container.operations.list", Serve: s.listOperations,
		},
		{
			Pattern: "POST " + locationPath + "/operations/{operation}:cancel", Name: "operations.cancel", Write: true,
			Needs: "container.clusters.update", Serve: s.cancel,
		},
		{
			Pattern: "GET " + clusterPath, Name: "clusters.get",
			Needs: "container.clusters.get, container.clusters.connect", Serve: s.onCluster(getCluster),
		},
		{
			Pattern: "GET " + clusterPath + ":fetchClusterUpgradeInfo", Name: "clusters.fetchClusterUpgradeInfo",
			Needs: "container.clusters.get", Serve: s.onCluster(upgradeInfo),
		},
		{
			Pattern: "POST " + clusterPath + ":updateMaster", Name: "clusters.updateMaster", Write: true,
			Needs: "container.clusters.update", Serve: s.onCluster(updateMaster),
		},
		{Pattern: "GET " + poolPath, Name: "nodePools.get", Needs: "container.clusters.get", Serve: s.onPool(getPool)},
		{
			Pattern: "PUT " + poolPath, Name: "nodePools.update", Write: true,
			Needs: "container.clusters.update", Serve: s.onPool(updatePool),
		},
		{
			Pattern: "GET " + poolPath + ":fetchNodePoolUpgradeInfo", Name: "nodePools.fetchNodePoolUpgradeInfo",
			Needs: "container.clusters.get", Serve: s.onPool(poolUpgradeInfo),
		},
		{
			Pattern: "POST " + poolPath + ":rollback", Name: "nodePools.rollback", Write: true,
			Needs: "container.clusters.update", Serve: s.onPool(rollBackPool),
		},
		{
			Pattern: "POST " + poolPath + ":setAutoscaling", Name: "nodePools.setAutoscaling", Write: true,
			Needs: "container.clusters.update", Serve: s.onPool(setAutoscaling),
		},
		{
			Pattern: "POST " + poolPath + ":setSize", Name: "nodePools.setSize", Write: true,
			Needs: "container.clusters.update", Serve: s.onPool(setSize),
		},
		{
			Pattern: "GET /compute/v1/projects/" + Project + "/aggregated/instanceGroupManagers",
			Name:    "instanceGroupManagers.aggregatedList",
			Needs:   "compute.instanceGroupManagers.list", Serve: s.listGroups,
		},
		{Pattern: "GET " + projectPath + "/regions/{region}", Name: "regions.get", Needs: "compute.regions.get", Serve: s.getRegion},
		{
			Pattern: "GET " + projectPath + "/regions/{region}/subnetworks/{subnet}", Name: "subnetworks.get",
			Needs: "compute.subnetworks.get", Serve: s.getSubnet,
		},
		{
			Pattern: "GET " + projectPath + "/zones/{zone}/machineTypes/{type}", Name: "machineTypes.get",
			Needs: "compute.machineTypes.get", Serve: getMachineType,
		},
		{
			Pattern: "GET " + groupPath, Name: "instanceGroupManagers.get",
			Needs: "compute.instanceGroupManagers.get", Serve: s.onGroup(getGroup),
		},
		{
			Pattern: "GET " + groupPath + "/listErrors", Name: "instanceGroupManagers.listErrors",
			Needs: "compute.instanceGroupManagers.get", Serve: s.onGroup(listErrors),
		},
		{
			Pattern: "POST " + groupPath + "/listManagedInstances", Name: "instanceGroupManagers.listManagedInstances",
			Needs: "compute.instanceGroupManagers.get", Serve: s.onGroup(listInstances),
		},
		{
			Pattern: "POST " + groupPath + "/deleteInstances", Name: "instanceGroupManagers.deleteInstances", Write: true,
			Needs: "compute.instanceGroupManagers.update", Serve: s.onGroup(deleteInstances),
		},
	}
}
