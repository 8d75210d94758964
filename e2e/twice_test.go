//go:build unix

package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

// doublingProxy delivers every request but a GET twice, and passes on the second reply, as a gateway that retries does.
func doublingProxy(t *testing.T, address string, doubled *atomic.Int32) string {
	target, err := url.Parse(address)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(sim.Certificate())
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	handler := http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if request.Method != http.MethodGet {
			doubled.Add(1)
			request.Body = io.NopCloser(bytes.NewReader(body))
			proxy.ServeHTTP(httptest.NewRecorder(), request)
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, request)
	})
	var network sim.Loopback
	t.Cleanup(func() { _ = network.Close() })
	front, err := network.Serve(handler, target.Scheme == "https")
	must(t, err)
	return front
}

// behindProxies returns the demo's variables, with a cluster and its cloud reached through doubling proxies.
func behindProxies(t *testing.T, fleet *demo.Fleet, cluster *sim.Cluster, toCloud, toCluster *atomic.Int32) []string {
	dir := t.TempDir()
	kubeconfig, configPath := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "config.yaml")
	clusterProxy := doublingProxy(t, cluster.Address, toCluster)
	writeFile(t, kubeconfig, strings.ReplaceAll(string(sim.Kubeconfig(cluster)), cluster.Address, clusterProxy))

	endpoint := "\n      endpoint: " + cluster.Account.Address + "\n"
	proxied := "\n      endpoint: " + doublingProxy(t, cluster.Account.Address, toCloud) + "\n"
	proxied += "      clusterContexts: {" + cluster.Name + ": " + cluster.Name + "}\n"
	writeFile(t, configPath, strings.Replace(readFile(t, fleet.ConfigPath), endpoint, proxied, 1))
	return append(fleet.Env(), "KUBECONFIG="+kubeconfig, "POOLGUARD_CONFIG="+configPath)
}

func TestTheOriginalBoundsComeBackWhenEveryWriteIsDeliveredTwice(t *testing.T) {
	t.Parallel()
	targets := map[string][]string{
		"ionos/prod/workers-1": {"--to", "1.24.9"},
		"eks/shop/general":     {"--image", "latest"},
		"gke/data/api":         {"--to", "1.33"},
		"ibm/bank/ledger":      {"--to", "1.33"},
		"aks/crm/apps":         {"--to", "1.33"},
	}
	for ref, target := range targets {
		t.Run(ref, func(t *testing.T) {
			t.Parallel()
			fleet := startFleet(t, demo.Options{Speed: 20})
			names := strings.Split(ref, "/")
			pool := fleet.World.Pool(names[0], names[1], names[2])
			before := fleet.World.Snapshot(pool)
			var toCloud, toCluster atomic.Int32
			env := behindProxies(t, fleet, pool.Cluster, &toCloud, &toCluster)

			args := append([]string{"upgrade", ref, "--accept", "terraform-downscale", "--yes", "--refresh", "100ms"}, target...)
			mustSay(t, poolguard(t, env, args...), 0, "Upgraded: "+ref, "restored to "+before.Bounds.String())

			if toCloud.Load() == 0 || toCluster.Load() == 0 {
				t.Fatalf("the proxies doubled %d requests to the cloud and %d to the cluster", toCloud.Load(), toCluster.Load())
			}
			after := fleet.World.Snapshot(pool)
			if after.Bounds != before.Bounds {
				t.Errorf("the pool ends with %s, want %s", after.Bounds, before.Bounds)
			}
			for _, version := range after.Versions {
				if target[0] == "--to" && !version.Matches(model.Version(target[1])) {
					t.Errorf("a node still runs %s", version)
				}
			}
		})
	}
}
