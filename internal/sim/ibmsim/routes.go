package ibmsim

import "github.com/poolguard/poolguard/internal/sim"

// routes lists every call that the client may make, with the permissions that it needs.
func (s server) routes() []sim.Route {
	return []sim.Route{
		{Pattern: "POST " + tokenPath, Name: "token", Public: true, Serve: s.token},
		{Pattern: "GET /v1/versions", Name: "versions", Needs: "Viewer", Serve: s.versions},
		{Pattern: "GET /v2/vpc/getClusters", Name: "vpc/getClusters", Needs: "Viewer", Serve: s.listClusters(VPC)},
		{Pattern: "GET /v2/classic/getClusters", Name: "classic/getClusters", Needs: "Viewer", Serve: s.listClusters(Classic)},
		{Pattern: "GET /v2/getCluster", Name: "getCluster", Needs: "Viewer", Serve: s.on(getCluster)},
		{Pattern: "GET /v2/getWorkerPools", Name: "getWorkerPools", Needs: "Viewer", Serve: s.on(listPools)},
		{Pattern: "GET /v2/getWorkerPool", Name: "getWorkerPool", Needs: "Viewer", Serve: s.on(getPool)},
		{Pattern: "GET /v2/getWorkers", Name: "getWorkers", Needs: "Viewer", Serve: s.on(listWorkers)},
		{Pattern: "GET /v2/getRBACStatus", Name: "getRBACStatus", Needs: "Viewer", Serve: s.on(rbacStatus)},
		{Pattern: "GET /v1/clusters/{cluster}/addons", Name: "addons", Needs: "Viewer", Serve: s.on(listAddOns)},
		{
			Pattern: "POST /v2/applyRBACAndGetKubeconfig", Name: "applyRBACAndGetKubeconfig", Write: true,
			Needs: "Operator", Serve: s.on(kubeconfig),
		},
		{Pattern: "POST /v2/updateMaster", Name: "updateMaster", Write: true, Needs: "Operator", Serve: s.on(updateMaster)},
		{Pattern: "POST /v2/resizeWorkerPool", Name: "resizeWorkerPool", Write: true, Needs: "Operator", Serve: s.on(resize)},
		{Pattern: "POST /v2/vpc/replaceWorker", Name: "replaceWorker", Write: true, Needs: "Operator", Serve: s.on(replaceWorker)},
		{
			Pattern: "PUT /v1/clusters/{cluster}/workers/{worker}", Name: "updateWorker", Write: true,
			Needs: "Operator", Serve: s.on(updateWorker),
		},
	}
}
