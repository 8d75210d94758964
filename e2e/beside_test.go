//go:build unix

package e2e

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/akssim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
	"github.com/poolguard/poolguard/internal/sim/gkesim"
	"github.com/poolguard/poolguard/internal/sim/ionossim"
	"github.com/poolguard/poolguard/internal/sim/kubesim"
)

// besideCloud is a simulated cloud whose cluster can be a real API server. IBM's
// cannot: its bounds live in the cluster, where the simulated add-on reads them.
type besideCloud struct {
	simulate func(*sim.World, string) *sim.Account
	sizes    []int
	// login returns the source's own keys, and the variables that they need.
	login func(*sim.Account) (keys string, env []string)
}

var besideClouds = map[string]besideCloud{
	"ionos": {ionossim.New, []int{3}, func(a *sim.Account) (string, []string) { return "tokenEnv: TOKEN", []string{"TOKEN=" + a.Secret} }},
	"eks": {ekssim.New, []int{2, 1}, func(a *sim.Account) (string, []string) {
		return "regions: [" + a.Traits.Region + "]", []string{"AWS_ACCESS_KEY_ID=" + ekssim.AccessKey, "AWS_SECRET_ACCESS_KEY=" + a.Secret}
	}},
	"gke": {gkesim.New, []int{3}, func(a *sim.Account) (string, []string) {
		return "tokenEnv: TOKEN, projects: [" + gkesim.Project + "]", []string{"TOKEN=" + a.AccessToken()}
	}},
	"aks": {akssim.New, []int{3}, func(a *sim.Account) (string, []string) {
		return "tokenEnv: TOKEN, subscriptions: [" + akssim.Subscription + "]", []string{"TOKEN=" + a.AccessToken()}
	}},
}

// poolBeside is a simulated pool whose nodes, record and Lease are in a real API server.
type poolBeside struct {
	*sim.Pool
	ref string
	to  model.Version
	// env lacks only a home folder and a kubeconfig.
	env []string
}

// startPoolBeside adds an account. Those of one world can share a server, since their machines differ.
func startPoolBeside(t *testing.T, server *kubetest.Server, world *sim.World, cloud string, number uint64) poolBeside {
	c, name := besideClouds[cloud], fmt.Sprint("pool", number)
	account := c.simulate(world, cloud)
	versions := account.Traits.Versions[len(account.Traits.Versions)-3:]
	pool := account.AddCluster(sim.ClusterSpec{Name: "prod", Version: versions[1]}).
		AddPool(sim.PoolSpec{Name: name, Version: versions[0], Sizes: c.sizes, Min: 2, Max: 6})
	pool.DemandOnceWritten = model.Known(0)
	network := &sim.Loopback{}
	t.Cleanup(func() { _ = network.Close() })
	must(t, kubesim.Serve(network, account))
	mirrorNodes(t, account, server.Client)
	keys, env := c.login(account)
	config := filepath.Join(t.TempDir(), "config.yaml")
	writeFile(t, config, fmt.Sprintf("refresh: 300ms\nsources:\n  - {cloud: %s, endpoint: %q, clusterContexts: {prod: %s}, %s}\n",
		cloud, account.Address, kubetest.Admin, keys))
	return poolBeside{Pool: pool, ref: cloud + "/prod/" + name, to: versions[1], env: append(env, "POOLGUARD_CONFIG="+config)}
}

// hookedKubeconfig reaches the server through a proxy that asks the hook about
// each write of a ConfigMap or a Lease.
func hookedKubeconfig(t *testing.T, server *kubetest.Server, hook func() sim.Fault) string {
	config, err := clientcmd.BuildConfigFromFlags("", server.Kubeconfig)
	must(t, err)
	address, err := url.Parse(config.Host)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.Transport, err = rest.TransportFor(config)
	must(t, err)
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var fault sim.Fault
		if request.Method != http.MethodGet && strings.Contains(request.URL.Path, "/namespaces/kube-system/") {
			fault = hook()
		}
		switch {
		case fault.Before != nil:
			fault.Before()
		case fault.After != nil:
			proxy.ServeHTTP(httptest.NewRecorder(), request)
			fault.After()
		default:
			proxy.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(front.Close)

	hooked, path := clientcmdapi.NewConfig(), filepath.Join(t.TempDir(), "kubeconfig")
	hooked.Clusters["front"] = &clientcmdapi.Cluster{
		Server: front.URL, CertificateAuthorityData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}),
	}
	hooked.AuthInfos[kubetest.Admin] = &clientcmdapi.AuthInfo{Token: config.BearerToken}
	hooked.Contexts[kubetest.Admin] = &clientcmdapi.Context{Cluster: "front", AuthInfo: kubetest.Admin}
	must(t, clientcmd.WriteToFile(*hooked, path))
	return path
}

// nodeMirror stands in for the kubelets: it keeps a Node for each simulated machine that has joined.
type nodeMirror struct {
	account *sim.Account
	client  kubernetes.Interface
	created map[string]bool
}

func (m *nodeMirror) wanted() map[string]*corev1.Node {
	nodes := map[string]*corev1.Node{}
	m.account.World.Do(func() {
		for _, cluster := range m.account.Clusters {
			for _, machine := range cluster.Pools[0].Machines {
				if id := m.account.Traits.Node(machine); machine.Registered {
					nodes[id.Name] = &corev1.Node{
						ObjectMeta: metav1.ObjectMeta{Name: id.Name, Labels: id.Labels}, Spec: corev1.NodeSpec{ProviderID: id.ProviderID},
						Status: corev1.NodeStatus{
							NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: id.Kubelet},
							Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
						},
					}
				}
			}
		}
	})
	return nodes
}

func (m *nodeMirror) sync(ctx context.Context) error {
	wanted, nodes := m.wanted(), m.client.CoreV1().Nodes()
	for name, node := range wanted {
		if !m.created[name] {
			if _, err := nodes.Create(ctx, node, metav1.CreateOptions{}); err != nil {
				return err
			}
			m.created[name] = true
		}
	}
	for name := range m.created {
		if wanted[name] == nil {
			if err := nodes.Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
				return err
			}
			delete(m.created, name)
		}
	}
	return nil
}

func mirrorNodes(t *testing.T, account *sim.Account, client kubernetes.Interface) {
	mirror, ctx := &nodeMirror{account: account, client: client, created: map[string]bool{}}, t.Context()
	must(t, mirror.sync(ctx))
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if err := mirror.sync(ctx); err != nil && ctx.Err() == nil {
				t.Errorf("mirroring nodes: %v", err)
				return
			}
		}
	})
}
