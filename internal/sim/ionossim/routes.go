package ionossim

import "github.com/poolguard/poolguard/internal/sim"

// routes lists every call that the client may make, with the permissions that it needs.
func (s server) routes() []sim.Route {
	return []sim.Route{
		{Pattern: "GET /cloudapi/v6/contracts", Name: "ContractsGet", Needs: mayRead, Serve: s.listContracts},
		{Pattern: "GET /cloudapi/v6/requests", Name: "RequestsGet", Needs: mayRead, Serve: s.listRequests},
		{Pattern: "GET /cloudapi/v6/k8s", Name: "K8sGet", Needs: mayRead, Serve: s.listClusters},
		{
			Pattern: "GET /cloudapi/v6/k8s/versions", Name: "K8sVersionsGet",
			Needs: mayRead, Serve: func(sim.Call) sim.Reply { return sim.OK(s.Traits.Versions) },
		},
		{Pattern: "GET " + clusterPath, Name: "K8sFindByClusterId", Needs: mayRead, Serve: s.onCluster(getCluster)},
		{Pattern: "PUT " + clusterPath, Name: "K8sPut", Write: true, Needs: mayEdit, Serve: s.onCluster(putCluster)},
		{Pattern: "GET " + clusterPath + "/kubeconfig", Name: "K8sKubeconfigGet", Needs: mayRead, Serve: s.onCluster(getKubeconfig)},
		{Pattern: "GET " + clusterPath + "/nodepools", Name: "K8sNodepoolsGet", Needs: mayRead, Serve: s.onCluster(listPools)},
		{Pattern: "GET " + poolPath, Name: "K8sNodepoolsFindById", Needs: mayRead, Serve: s.onPool(getPool)},
		{Pattern: "PUT " + poolPath, Name: "K8sNodepoolsPut", Write: true, Needs: mayEdit, Serve: s.onPool(putPool)},
		{Pattern: "GET " + poolPath + "/nodes", Name: "K8sNodepoolsNodesGet", Needs: mayRead, Serve: s.onPool(listNodes)},
		{
			Pattern: "DELETE " + poolPath + "/nodes/{node}", Name: "K8sNodepoolsNodesDelete", Write: true,
			Needs: mayEdit, Serve: s.onPool(deleteNode),
		},
	}
}
