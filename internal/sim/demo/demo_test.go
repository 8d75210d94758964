package demo_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

func start(t *testing.T, options demo.Options) *demo.Fleet {
	options.Dir = t.TempDir()
	fleet, err := demo.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fleet.Close() })
	return fleet
}

func count(fleet *demo.Fleet) (clusters, pools int) {
	for _, account := range fleet.World.Accounts() {
		for _, cluster := range account.Clusters {
			clusters, pools = clusters+1, pools+len(cluster.Pools)
		}
	}
	return clusters, pools
}

// list reads the fleet through the real clients, with nothing but Env to go on.
func list(t *testing.T, fleet *demo.Fleet) (refs []string) {
	variables := map[string]string{}
	for _, setting := range fleet.Env() {
		name, value, _ := strings.Cut(setting, "=")
		variables[name] = value
	}
	file, err := config.Load(variables["POOLGUARD_CONFIG"], app.SourceKinds())
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	for _, source := range slices.DeleteFunc(file.Sources, func(s config.Source) bool { return s.Cloud == "kube" }) {
		env := clouds.Env{Getenv: func(name string) string { return variables[name] }, Home: t.TempDir(), ReadOnly: true}
		env.Contexts = kube.NewConnector(kube.Options{ReadOnly: true, Kubeconfig: kube.NewKubeconfig(variables["KUBECONFIG"], "")})
		client, err := app.Providers[slices.Index(app.Clouds(), source.Cloud)].Open(source, env)
		if err == nil {
			err = client.List(t.Context(), func(listing clouds.Listing) {
				mu.Lock()
				defer mu.Unlock()
				for _, pool := range listing.Pools {
					refs = append(refs, fmt.Sprintf("%s/%s/%s=%s", source.Name, pool.Cluster.Name, pool.Name, pool.Desired))
				}
			})
		}
		if err != nil {
			t.Errorf("%s: %v", source.Name, err)
		}
	}
	slices.Sort(refs)
	return refs
}

func TestTheMixedFleetListsThroughTheRealClients(t *testing.T) {
	fleet := start(t, demo.Options{})
	want := strings.Fields(`aks/crm/apps=6 aks/crm/system=2
		eks/media/addons=2 eks/shop/checkout=6 eks/shop/general=4 eks/shop/search=2
		gke/data/api=5 gke/data/etl=3 gke/data/reports=0 gke/drill-1/blocked=3 gke/drill-2/failing=3
		gke/drill-3/new=1 gke/drill-3/old=3 ibm/bank/ledger=4 ibm/legacy/batch=4
		ionos/prod/ingress=3 ionos/prod/workers-0=4 ionos/prod/workers-1=5 onprem/edge/md-0=3`)
	if got := list(t, fleet); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAGeneratedFleetHasExactlyWhatWasAskedFor(t *testing.T) {
	for _, options := range []demo.Options{{Pools: 1}, {Pools: 7}, {Pools: 101}, {Pools: 1200}, {Pools: 400, Clusters: 130}} {
		fleet := start(t, options)
		clusters, pools := count(fleet)
		listed := len(slices.Compact(list(t, fleet)))
		if pools != options.Pools || listed != pools || (options.Clusters > 0 && clusters != options.Clusters) {
			t.Errorf("%+v: %d pools in %d clusters, of which %d are listed", options, pools, clusters, listed)
		}
	}
}

func TestOptionsThatMakeNoFleetAreRefused(t *testing.T) {
	dir := t.TempDir()
	for _, options := range []demo.Options{{}, {Dir: dir, Pools: -1}, {Dir: dir, Pools: 2, Clusters: 3}, {Dir: dir, Speed: -1}} {
		if _, err := demo.Start(options); err == nil {
			t.Errorf("%+v was taken", options)
		}
	}
}
