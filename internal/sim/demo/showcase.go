package demo

import (
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/akssim"
	"github.com/poolguard/poolguard/internal/sim/capisim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
	"github.com/poolguard/poolguard/internal/sim/gkesim"
	"github.com/poolguard/poolguard/internal/sim/ibmsim"
	"github.com/poolguard/poolguard/internal/sim/ionossim"
	"github.com/poolguard/poolguard/internal/sim/kubesim"
)

// showcase builds the fleet that the files under terraform/ declare.
func showcase(world *sim.World) {
	showIONOS(ionossim.New(world, "ionos"))
	eks := ekssim.New(world, "eks")
	showEKS(eks)
	gke := gkesim.New(world, "gke")
	showGKE(gke)
	showIBM(ibmsim.New(world, "ibm"))
	showAKS(akssim.New(world, "aks"))
	showLab(kubesim.SelfManaged(world, "kube"))
	showDrills(gke)
	showMigration(gke)
	showKarpenter(eks)
	showClusterAPI(capisim.New(world, "onprem"))
	offerOneMoreMinor(world)
}

// offerOneMoreMinor lets a whole quarter be rehearsed: each control plane can move twice.
func offerOneMoreMinor(world *sim.World) {
	newest := map[model.Cloud]model.Version{
		"ionos": "1.26.4", "eks": "1.35", "gke": "1.35.0-gke.1624000", "ibm": "1.35.0_1520", "aks": "1.35.0",
	}
	for _, account := range world.Accounts() {
		if version, hasOne := newest[account.Traits.Cloud]; hasOne {
			account.Traits.Versions = append(slices.Clone(account.Traits.Versions), version)
		}
	}
}

// showIONOS has two busy pools that the next apply would cut to 3.
func showIONOS(account *sim.Account) {
	prod := account.AddCluster(sim.ClusterSpec{Name: "prod", Version: "1.24.9"})
	for _, spec := range []sim.PoolSpec{{Name: "workers-0", Sizes: []int{4}}, {Name: "workers-1", Sizes: []int{5}}} {
		spec.Version, spec.Min, spec.Max, spec.PodMilliCPU = "1.23.9", 3, 7, 1600
		prod.AddPool(spec).DemandOnceWritten = model.Known(3)
	}
	prod.AddPool(sim.PoolSpec{Name: "ingress", Sizes: []int{3}, Min: 2, Max: 5, PodMilliCPU: 1250})
}

// showEKS has a group that ran out of room in the night, one whose next apply would fail,
// one that will not shrink and has a sick node, and nodes that Karpenter owns.
func showEKS(account *sim.Account) {
	shop := account.AddCluster(sim.ClusterSpec{Name: "shop", Version: "1.33"})
	ekssim.InstallAddons(shop)
	checkout := shop.AddPool(sim.PoolSpec{Name: "checkout", Sizes: []int{3, 3}, Min: 2, Max: 6, PodMilliCPU: 1850})
	checkout.SetDemand(8)
	rememberNight(checkout)
	shop.AddPool(sim.PoolSpec{Name: "search", Sizes: []int{1, 1}, Min: 1, Max: 8})
	general := shop.AddPool(sim.PoolSpec{Name: "general", Sizes: []int{2, 2}, Min: 2, Max: 10, Image: ekssim.OlderImage("1.33")})
	general.PodsRefuseEviction = true
	general.Machines[1].Problems = []sim.NodeProblem{
		{
			Condition: "DiskPressure", Reason: "KubeletHasDiskPressure", Message: "kubelet has disk pressure",
			Since: shop.Now().Add(-41 * time.Minute),
		},
		{
			Condition: "KernelDeadlock", Reason: "DockerHung", Message: "task containerd:1187 blocked for more than 120 seconds",
			Since: shop.Now().Add(-12 * time.Minute),
		},
	}
	shop.AddPool(sim.PoolSpec{Name: "spot", Sizes: []int{2, 1}, Labels: map[string]string{"karpenter.sh/nodepool": "spot"}})
}

// rememberNight has a pool of six shrink in the evening, meet a stock-out, and grow to its maximum.
func rememberNight(pool *sim.Pool) {
	const stockOut = "Could not launch On-Demand Instances. InsufficientInstanceCapacity - There is not enough capacity in this zone."
	for _, step := range []struct {
		minutesAgo, from, to int
		failure              string
	}{
		{620, 4, 3, ""}, {540, 3, 2, ""}, {260, 2, 3, stockOut}, {250, 2, 3, stockOut}, {235, 2, 3, ""}, {130, 3, 5, ""}, {35, 5, 6, ""},
	} {
		ago := time.Duration(step.minutesAgo) * time.Minute
		pool.Remember(ago, sim.SizeChange{By: sim.Autoscaler, From: step.from, To: step.to, Failure: step.failure})
		for i := step.from; i < step.to && step.failure == ""; i++ {
			pool.Machines[i].Created = pool.Cluster.Now().Add(time.Minute - ago)
		}
	}
}

// showGKE has an inline pool whose count is ignored in vain, a pool that was
// created empty and stays below its minimum, and one that can be upgraded.
func showGKE(account *sim.Account) {
	data := account.AddCluster(sim.ClusterSpec{Name: "data", Version: "1.33.5-gke.1162000"})
	data.AddPool(sim.PoolSpec{Name: "etl", Sizes: []int{3}, Min: 1, Max: 5})
	data.AddPool(sim.PoolSpec{Name: "reports", Sizes: []int{0}, Min: 1, Max: 4})
	data.AddPool(sim.PoolSpec{Name: "api", Version: "1.32.9-gke.1108000", Sizes: []int{2, 2, 1}, Min: 3, Max: 12})
}

// showDrills has two upgrades that go wrong: a disruption budget stalls one, and the other's
// roll fails once, after one node. Each has its own cluster, since a roll keeps a GKE cluster busy.
func showDrills(account *sim.Account) {
	addPool := func(cluster, name string) *sim.Pool {
		return account.AddCluster(sim.ClusterSpec{Name: cluster, Version: "1.33.5-gke.1162000"}).
			AddPool(sim.PoolSpec{Name: name, Version: "1.32.9-gke.1108000", Sizes: []int{3}, Min: 2, Max: 6})
	}
	account.World.BlockDrains(addPool("drill-1", "blocked"), true)
	account.World.FailRoll(addPool("drill-2", "failing"), 1)
}

// showMigration has a pool whose workloads can move to larger machines.
func showMigration(account *sim.Account) {
	cluster := account.AddCluster(sim.ClusterSpec{Name: "drill-3", Version: "1.33.5-gke.1162000"})
	cluster.AddPool(sim.PoolSpec{Name: "old", Sizes: []int{3}, Min: 2, Max: 6})
	cluster.AddPool(sim.PoolSpec{Name: "new", Sizes: []int{1}, Min: 1, Max: 6})
}

// showIBM has a pool whose count is ignored while it autoscales, and one whose
// count applies again because autoscaling was switched off.
func showIBM(account *sim.Account) {
	bank := account.AddCluster(sim.ClusterSpec{Name: "bank", Kind: ibmsim.VPC, Version: "1.33.5_1540"})
	bank.AddPool(sim.PoolSpec{Name: "ledger", Version: "1.32.9_1560", Sizes: []int{2, 2}, Min: 2, Max: 8})
	legacy := account.AddCluster(sim.ClusterSpec{Name: "legacy", Kind: ibmsim.Classic, Version: "1.33.5_1540"})
	legacy.AddPool(sim.PoolSpec{Name: "batch", Version: "1.32.9_1560", MachineType: "b3c.4x16", Sizes: []int{4}})
}

// showAKS has an autoscaled pool whose count Terraform still tracks.
func showAKS(account *sim.Account) {
	crm := account.AddCluster(sim.ClusterSpec{Name: "crm", Version: "1.33.5"})
	crm.AddPool(sim.PoolSpec{Name: "system", Sizes: []int{2}})
	crm.AddPool(sim.PoolSpec{Name: "apps", Version: "1.32.9", Sizes: []int{6}, Min: 2, Max: 8})
}

func showLab(account *sim.Account) {
	lab := account.AddCluster(sim.ClusterSpec{Name: "lab", Version: "1.33.4"})
	lab.AddPool(sim.PoolSpec{Name: "nodes", Sizes: []int{2}, Min: 1, Max: 4})
}

// showKarpenter has a cluster whose NodePools an upgrade must guard. One of them is empty.
func showKarpenter(account *sim.Account) {
	media := account.AddCluster(sim.ClusterSpec{Name: "media", Version: "1.33"})
	media.AddPool(sim.PoolSpec{Name: "addons", Sizes: []int{1, 1}, Min: 2, Max: 3})
	media.AddNodePool("encode", 4).NodePool.Limits = map[string]string{"cpu": "64", "nodes": "12"}
	media.AddNodePool("render", 0)
}

// showClusterAPI has a MachineDeployment that can be upgraded.
func showClusterAPI(account *sim.Account) {
	edge := account.AddCluster(sim.ClusterSpec{Name: "edge", Version: "1.33.5"})
	edge.AddPool(sim.PoolSpec{Name: "md-0", Version: "1.32.9", Sizes: []int{3}, Min: 2, Max: 6})
}
