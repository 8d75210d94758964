package rules

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// Cover says how much of the estate was judged. clusters are those that Terraform names.
func Cover(examined []model.Examined, gaps []tfmodel.Gap, clusters []tfmodel.DeclaredCluster, fleet Fleet) model.Coverage {
	coverage := model.Coverage{Pools: len(examined)}
	// firm is false for a pool whose match is only assumed.
	firm := map[model.PoolID]bool{}
	for _, e := range examined {
		if e.Pool != "" {
			coverage.Matched++
			firm[e.PoolID] = firm[e.PoolID] || !e.Assumed
		}
	}
	for _, gap := range gaps {
		// Of a directory that is missing, not even the name of its source says what it holds.
		mayHoldPools := gap.Suspect || gap.Kind == tfmodel.GapMissingDirectory
		if gap.Kind == tfmodel.GapOtherProvider && silencedBy(gap.Silences, NotChecked) == "" {
			coverage.NotChecked++
		} else if mayHoldPools && silencedBy(gap.Silences, Unresolved) == "" {
			coverage.UnreadModules++
		}
	}
	coverage.Undeclared = undeclared(firm, clusters, fleet)
	return coverage
}

// owner is a live cluster, and who labelled the nodes of pools that only they show.
type owner struct {
	source, name, manager string
	id                    model.ClusterID
}

func ownerOf(pool *model.Pool) owner {
	return owner{pool.Source, pool.Cluster.Name, pool.Manager, pool.Cluster.ID}
}

func undeclared(firm map[model.PoolID]bool, clusters []tfmodel.DeclaredCluster, fleet Fleet) []string {
	byName := map[string][]tfmodel.DeclaredCluster{}
	for _, cluster := range clusters {
		name := strings.ToLower(cluster.Name)
		byName[name] = append(byName[name], cluster)
	}
	hasDeclaredPool := map[owner]bool{}
	for i := range fleet.Pools {
		if pool := &fleet.Pools[i]; firm[pool.ID] {
			hasDeclaredPool[ownerOf(pool)] = true
		}
	}
	var refs []string
	for i := range fleet.Pools {
		pool := &fleet.Pools[i]
		_, matched := firm[pool.ID]
		// Terraform cannot declare what Autopilot, auto-provisioning or Karpenter makes.
		automatic := pool.Manager == model.Karpenter || pool.Manager == model.UnknownManager && pool.Name == "unlabelled" ||
			pool.Manager == "" && pool.ReadOnly != ""
		name, _ := clusterOfContext(pool.Cluster.Name)
		holdsPool := func(cluster tfmodel.DeclaredCluster) bool { return isIn(pool, cluster) }
		if !matched && !automatic && (hasDeclaredPool[ownerOf(pool)] || slices.ContainsFunc(byName[strings.ToLower(name)], holdsPool)) {
			refs = append(refs, pool.Ref)
		}
	}
	slices.Sort(refs)
	return refs
}

// isIn takes a pool and a cluster that agree in the cluster's name.
func isIn(pool *model.Pool, cluster tfmodel.DeclaredCluster) bool {
	sameCloud := pool.Manager == string(cluster.Cloud) || (pool.Manager == "" && pool.Cloud == cluster.Cloud)
	return sameCloud && !inOtherPlace(cluster.Region, cluster.Project, pool)
}
