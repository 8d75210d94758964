package conformance

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

const (
	manyClusters = 5
	manyPools    = 27
)

var reading = []scenario{
	{name: "a listing and a read agree with the truth", test: trueCounts},
	{name: "a long listing", test: longListing, spec: cloudtest.Spec{Clusters: manyClusters - 1, Pools: numbered(manyPools)}},
	{name: "a count that cannot be read is unknown", test: unknownCounts},
	{name: "the cluster is reached and its nodes join the pool", test: joinedNodes},
	{name: "the offer", test: offer},
}

func numbered(count int) (pools []sim.PoolSpec) {
	for n := range count {
		pools = append(pools, sim.PoolSpec{Name: fmt.Sprint("pool", n)})
	}
	return pools
}

func trueCounts(t *trial) {
	for _, pool := range []model.Pool{t.Listed(), t.Read()} {
		bounds, _ := pool.Bounds()
		equal(t, "id", pool.ID, t.Known().ID)
		equal(t, "desired", pool.Desired, model.Known(t.before.Desired()))
		equal(t, "live, where it is told", pool.Live.Or(t.before.Live), t.before.Live)
		equal(t, "ready, which only the cluster knows", pool.Ready, model.Count{})
		equal(t, "bounds", bounds, t.before.Bounds)
		equal(t, "zones", pool.ZoneCount(), t.zones())
		equal(t, "version", pool.Version, t.From)
		equal(t, "control plane", pool.Cluster.Version, t.To)
		equal(t, "state", pool.State, model.StateReady)
		equal(t, "doubt", pool.SizeDoubt+pool.ReadOnly, "")
	}
}

func longListing(t *trial) {
	t.World.Do(func() { t.Account.PageSize = 2 })
	pools, err := t.Client.Pools(t.context())
	t.Must(err)
	ids := map[model.PoolID]bool{}
	for _, pool := range pools {
		ids[pool.ID] = true
		equal(t, pool.Ref, pool.Desired, model.Known(t.before.Desired()))
	}
	equal(t, "pools", len(pools), manyClusters*manyPools)
	equal(t, "different ids", len(ids), len(pools))
}

// unknownCounts denies each call of a listing in turn. Whatever is then shown
// must be true, unknown, or marked as in doubt.
func unknownCounts(t *trial) {
	calls := make(chan string, 100)
	t.Account.SetHook(func(r sim.Request) sim.Fault {
		calls <- r.Call
		return sim.Fault{}
	})
	t.Listed()
	equal(t, "a listing makes requests", len(calls) > 0, true)
	for range len(calls) {
		call := <-calls
		t.Refuse(call, http.StatusForbidden)
		t.Reopen()
		pools, err := t.Client.Pools(t.context())
		equal(t, "without "+call+", pools or an error", len(pools) > 0 || err != nil, true)
		for _, pool := range pools {
			equal(t, "desired without "+call, pool.Desired.Or(t.before.Desired()), t.before.Desired())
			equal(t, "live without "+call, pool.Live.Or(t.before.Live), t.before.Live)
			equal(t, "minimum without "+call, pool.Min.Or(t.before.Bounds.Min), t.before.Bounds.Min)
			equal(t, "autoscaling off without "+call, pool.Autoscaling == model.Off, false)
		}
	}
}

func joinedNodes(t *trial) {
	t.World.SetReady(t.Pool, 0, false)
	for _, pool := range []model.Pool{t.Listed(), t.Read()} {
		cluster, err := t.Client.Kube.Client(t.context(), pool.Cluster)
		t.Must(err)
		nodes, _, err := cluster.Nodes(t.context())
		t.Must(err)
		proven, err := model.CheckClusterIdentity([]model.Pool{pool}, nodes)
		t.Must(err)
		equal(t, "the nodes prove whose cluster it is", proven || (pool.Machines == nil && pool.Cluster.ProviderIDPart == ""), true)
		pool = pool.WithNodes(pool.NodesOf(nodes))
		equal(t, "live", pool.Live, model.Known(t.before.Live))
		equal(t, "ready", pool.Ready, model.Known(t.before.Live-1))
	}
}

func offer(t *trial) {
	offer, err := t.Client.UpgradeTargets(t.context(), t.Read())
	t.Must(err)
	matches := func(got []model.Version, want ...model.Version) bool {
		return slices.EqualFunc(got, want, model.Version.Matches)
	}
	if t.Client.ControlPlanes == nil {
		equal(t, fmt.Sprint("for the pool: ", offer.Pool), matches(offer.Pool, t.To), true)
		return
	}
	equal(t, fmt.Sprint("for the pool: ", offer.Pool), matches(offer.Pool, t.To, t.Next), true)
	equal(t, fmt.Sprint("for the control plane: ", offer.ControlPlane), matches(offer.ControlPlane, t.Next), true)
}
