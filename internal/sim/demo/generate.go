package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/simulators"
)

// Large clusters, and few of them to an account, keep a poll of a large fleet
// within each cloud's rate limit.
const (
	usualCluster       = 100
	clustersPerAccount = 25
)

// generate spreads pools over clusters, and those over the clouds in turn.
func generate(world *sim.World, pools, clusters int) {
	if clusters == 0 {
		clusters = max(min(pools/4, 12), (pools+usualCluster-1)/usualCluster)
	}
	random := rand.New(rand.NewPCG(1, uint64(pools)))
	hosted := slices.DeleteFunc(slices.Clone(simulators.All), func(cloud sim.Simulator) bool { return cloud.SelfHosted })
	accounts := make([]*sim.Account, len(hosted))
	teams := []string{"shop", "search", "billing", "media", "data", "edge", "chat"}
	for n := range clusters {
		turn, round := n%len(hosted), n/len(hosted)
		cloud := hosted[turn]
		if round%clustersPerAccount == 0 {
			accounts[turn] = cloud.New(world, fmt.Sprintf("%s-%d", cloud.Name, round/clustersPerAccount+1))
		}
		versions := accounts[turn].Traits.Versions
		name := fmt.Sprint(teams[n%len(teams)], "-", n+1)
		cluster := accounts[turn].AddCluster(sim.ClusterSpec{Name: name, Kind: cloud.Variants[0].Kind, Version: versions[len(versions)-2]})
		share := pools / (clusters - n)
		if cloud.MostGeneratedPools > 0 && n < clusters-1 {
			share = min(share, cloud.MostGeneratedPools)
		}
		for i := range share {
			generatePool(cluster, i, random)
		}
		pools -= share
	}
}

func generatePool(cluster *sim.Cluster, n int, random *rand.Rand) {
	roles := []string{"web", "api", "batch", "cache", "jobs", "gpu"}
	size, versions := 1+random.IntN(3), cluster.Account.Traits.Versions
	spec := sim.PoolSpec{Name: fmt.Sprint(roles[n%len(roles)], n/len(roles)+1), Sizes: []int{size}, Min: 1, Max: size + 1 + random.IntN(6)}
	trouble := random.IntN(100)
	switch {
	case trouble == 0 && size > 1:
		spec.Max = size
		cluster.AddPool(spec).SetDemand(size + 1)
	case trouble == 1:
		cluster.AddPool(spec).Machines[0].Ready = false
	case trouble < 10:
		spec.Version = versions[len(versions)-3]
		cluster.AddPool(spec)
	default:
		cluster.AddPool(spec)
	}
}
