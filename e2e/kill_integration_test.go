//go:build unix

package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ionossim"
	"github.com/poolguard/poolguard/internal/sim/kubesim"
)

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
	if err := mirror.sync(ctx); err != nil {
		t.Fatal(err)
	}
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

// cloudBeside serves a cloud whose clusters, of one pool each, are all reached at the real API server.
func cloudBeside(t *testing.T, server *kubetest.Server, clusters int) (account *sim.Account, env []string) {
	account = ionossim.New(sim.NewWorld(1, sim.DefaultPace().Faster(10)), "ionos")
	var contexts []string
	for i := range clusters {
		cluster := account.AddCluster(sim.ClusterSpec{Name: fmt.Sprint("prod-", i), Version: "1.24.9"})
		pool := cluster.AddPool(sim.PoolSpec{Name: fmt.Sprint("workers-", i), Version: "1.23.9", Sizes: []int{5}, Min: 3, Max: 7})
		pool.DemandOnceWritten = model.Known(0)
		contexts = append(contexts, cluster.Name+": "+kubetest.Admin)
	}
	network := &sim.Loopback{}
	t.Cleanup(func() { _ = network.Close() })
	if err := kubesim.Serve(network, account); err != nil {
		t.Fatal(err)
	}
	mirrorNodes(t, account, server.Client)
	config := filepath.Join(t.TempDir(), "config.yaml")
	writeFile(t, config, fmt.Sprintf("refresh: 200ms\nsources:\n  - {cloud: ionos, endpoint: %q, tokenEnv: TOKEN, clusterContexts: {%s}}\n",
		account.Address, strings.Join(contexts, ", ")))
	return account, []string{"POOLGUARD_CONFIG=" + config, "KUBECONFIG=" + server.Kubeconfig, "TOKEN=" + account.Secret}
}

func TestIntegrationAColleagueResumesAnUpgradeKilledAtAnyWrite(t *testing.T) {
	const poolWrites = 3
	server, points := kubetest.Start(t), killPoints(poolWrites)
	account, env := cloudBeside(t, server, len(points))
	var killers sync.Map // a pool's id to its *killer
	account.SetHook(func(request sim.Request) sim.Fault {
		if k, found := killers.Load(filepath.Base(request.Path)); found && request.Write {
			return k.(*killer).atWrite()
		}
		return sim.Fault{}
	})
	sideBySide(t, points, len(points), func(t *testing.T, i int) {
		pool := account.Clusters[i].Pools[0]
		before, ref := account.World.Snapshot(pool), fmt.Sprintf("ionos/prod-%d/workers-%d", i, i)
		first, second := "HOME="+t.TempDir(), "HOME="+t.TempDir()
		at := func(home string, args ...string) *exec.Cmd {
			return poolguard(t, append([]string{home}, env...), append(args, ref, "--yes")...)
		}
		k := newKiller(points[i], at(first, "upgrade", "--to", "1.24.9"))
		killers.Store(pool.ID, k)
		if !k.run(t) {
			t.Fatal("the upgrade was not killed")
		}
		mustSay(t, at(second, "resume"), 1, "holds its Lease")

		var output []byte
		var err error
		eventually(func() bool {
			time.Sleep(time.Second)
			output, err = at(second, "resume").CombinedOutput()
			return !strings.Contains(string(output), "holds its Lease")
		})
		if err != nil || !strings.Contains(string(output), "comes from the cluster") || !strings.Contains(string(output), "restored to 3..7") {
			t.Fatalf("%v\n%s", err, output)
		}
		mustSay(t, at(first, "resume"), 0, "nothing to resume")
		wantWholeUpgrade(t, account.World, pool, before, "1.24.9", poolWrites)
	})
	for _, cluster := range account.Clusters {
		if traffic := cluster.Traffic(); traffic != (sim.Traffic{}) {
			t.Errorf("the simulated Kubernetes API of %s was used: %+v", cluster.Name, traffic)
		}
	}
}
