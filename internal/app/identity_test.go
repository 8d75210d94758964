package app_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
)

var twins = cloudtest.Spec{UpToDate: true, Clusters: 1, NodePools: []string{"apps"}}

// route is what the context that clusterContexts names for prod leads to, and how.
type route struct {
	to *sim.Cluster
	// tunnel hides the server's address, and checksName names it as the tls-server-name.
	tunnel, checksName bool
}

func openThrough(b *cloudtest.Bench, way route) *app.App {
	const tunnel = "tunnel.invalid"
	kubeconfig, host := string(sim.Kubeconfig(way.to)), strings.TrimPrefix(way.to.Address, "https://")
	if way.tunnel {
		kubeconfig = strings.Replace(kubeconfig, host, tunnel, 1)
	}
	if way.checksName {
		name, _, _ := strings.Cut(host, ":")
		kubeconfig = strings.Replace(kubeconfig, `"server":`, fmt.Sprintf(`"tls-server-name": %q, "server":`, name), 1)
	}
	path := filepath.Join(b.T.TempDir(), "kubeconfig")
	b.Must(os.WriteFile(path, []byte(kubeconfig), 0o600))
	env, source := b.Env, b.Source
	env.Base = transport.Func(func(request *http.Request) (*http.Response, error) {
		if request.URL.Host == tunnel {
			request = request.Clone(request.Context())
			request.URL.Host = host
		}
		return b.Env.Base.RoundTrip(request)
	})
	source.ClusterContexts = map[string]string{"prod": way.to.Name}
	settings := config.Config{Sources: []config.Source{source}, Refresh: config.Duration(2 * time.Second)}
	opened, err := app.Open(settings, app.Options{Env: &env, StateDir: b.T.TempDir(), Kubeconfig: path})
	b.Must(err)
	return opened
}

func dropCloudPools(b *cloudtest.Bench) {
	b.World.Do(func() { b.Cluster.Pools = b.Cluster.NodePools() })
}

func planFreeze(b *cloudtest.Bench, opened *app.App) error {
	pool, findErr := opened.FindPool(b.T.Context(), "eks/prod/apps", app.ToWrite)
	if findErr != nil {
		return findErr
	}
	_, err := opened.Plan(b.T.Context(), upgrade.Request{Action: upgrade.ActionFreeze, Pool: pool})
	return err
}

func planClusterUpgrade(b *cloudtest.Bench, opened *app.App) (*upgrade.Plan, error) {
	cluster, err := opened.FindCluster(b.T.Context(), "eks/prod", app.ToWrite)
	b.Must(err)
	target := model.Target{Version: b.Next.Minor()}
	request := upgrade.Request{Action: upgrade.ActionUpgrade, Cluster: app.ClusterOf(cluster), Target: target}
	return opened.Plan(b.T.Context(), request)
}

func wantDiagnosis(b *cloudtest.Bench, opened *app.App, status model.CheckStatus, words string) {
	diagnoses, _ := opened.Diagnose(b.T.Context())
	says := func(check model.Check) bool { return check.Status == status && strings.Contains(check.Message, words) }
	if !slices.ContainsFunc(diagnoses[0].Checks, says) {
		b.T.Errorf("no check is %s with %q: %v", status, words, diagnoses[0].Checks)
	}
}

func TestDoctorFailsForAContextThatLeadsToAnotherCluster(t *testing.T) {
	for _, cloud := range cloudtest.Clouds {
		t.Run(cloud, func(t *testing.T) {
			cloudtest.Run(t, cloud, cloudtest.Spec{Clusters: 1}, func(b *cloudtest.Bench) {
				wantDiagnosis(b, openThrough(b, route{to: b.Account.Clusters[1]}), model.CheckFailed, "belongs to another cluster")
			})
		})
	}
}

func TestNodePoolsAreNotWrittenThroughAContextThatNothingTiesToTheCluster(t *testing.T) {
	cloudtest.Run(t, "eks", twins, func(b *cloudtest.Bench) {
		dropCloudPools(b)
		opened := openThrough(b, route{to: b.Account.Clusters[1]})
		const words = "context prod-1 may lead to another cluster"
		b.WantWords(fmt.Sprint(planFreeze(b, opened)), words)
		_, err := planClusterUpgrade(b, opened)
		b.WantWords(fmt.Sprint(err), words)
		wantDiagnosis(b, opened, model.CheckWarning, words)
	})
}

func TestNodePoolsAreWrittenThroughAContextThatIsProven(t *testing.T) {
	for name, test := range map[string]struct {
		route
		keepsCloudPool bool
	}{
		"by its server":          {},
		"by its tls-server-name": {route: route{tunnel: true, checksName: true}},
		"by a Node":              {route: route{tunnel: true}, keepsCloudPool: true},
	} {
		t.Run(name, func(t *testing.T) {
			cloudtest.Run(t, "eks", twins, func(b *cloudtest.Bench) {
				if !test.keepsCloudPool {
					dropCloudPools(b)
				}
				test.to = b.Cluster
				opened := openThrough(b, test.route)
				plan, err := planClusterUpgrade(b, opened)
				b.Must(cmp.Or(err, planFreeze(b, opened)))
				b.WantWords(strings.Join(plan.Notes, " "), "paused on NodePool apps")
			})
		})
	}
}
