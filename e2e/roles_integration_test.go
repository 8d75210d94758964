//go:build unix

package e2e

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/sim"
)

// asOperator returns a client that has only the roles which a test has applied.
func asOperator(t *testing.T, server *kubetest.Server) kubernetes.Interface {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: server.Kubeconfig}
	overrides := &clientcmd.ConfigOverrides{CurrentContext: kubetest.Operator}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	must(t, err)
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	must(t, err)
	return client
}

func isRefusedByPolicy(err error) bool {
	return err != nil && strings.Contains(err.Error(), "poolguard's role may")
}

// applyReadWriteRole returns once the API server enforces the file's admission policy.
func applyReadWriteRole(t *testing.T, server *kubetest.Server, policy string) {
	server.Apply(t, "test", readFile(t, "../docs/policies/"+policy+"-read-write.yaml"))
	configMaps := asOperator(t, server).CoreV1().ConfigMaps(metav1.NamespaceSystem)
	isEnforced := func(ctx context.Context) (bool, error) {
		_, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "other"}},
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return isRefusedByPolicy(err), nil
	}
	must(t, wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, 2*time.Minute, true, isEnforced))
}

func wantPatchRefused(t *testing.T, server *kubetest.Server, path, patch string) {
	t.Helper()
	err := asOperator(t, server).CoreV1().RESTClient().Patch(types.MergePatchType).AbsPath(path).Body([]byte(patch)).Do(t.Context()).Error()
	if !isRefusedByPolicy(err) {
		t.Errorf("%s on %s: got %v", patch, path, err)
	}
}

func TestIntegrationTheReadWriteRoleCanUpgradeAndHandOverAndNothingElse(t *testing.T) {
	server, world, ctx := kubetest.Start(t), sim.NewWorld(1, sim.DefaultPace().Faster(10)), t.Context()
	server.Apply(t, "test", `{apiVersion: v1, kind: ConfigMap, metadata: {name: aws-auth, namespace: kube-system}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: iks-ca-configmap, namespace: kube-system}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: kube-scheduler, namespace: kube-system}}
---
{apiVersion: v1, kind: Node, metadata: {name: other}}`)
	applyReadWriteRole(t, server, "kubernetes")

	operator := asOperator(t, server)
	update := func(client kubernetes.Interface, name string) error {
		changed := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"a": "b"}}
		_, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Update(ctx, changed, metav1.UpdateOptions{})
		return err
	}
	leases := operator.CoordinationV1().Leases(metav1.NamespaceSystem)
	lease, err := leases.Get(ctx, "kube-scheduler", metav1.GetOptions{})
	must(t, err)
	lease.Spec.HolderIdentity = new("operator")
	_, leaseErr := leases.Update(ctx, lease, metav1.UpdateOptions{})
	if err := update(operator, "aws-auth"); !isRefusedByPolicy(err) || !isRefusedByPolicy(leaseErr) {
		t.Errorf("aws-auth: %v; the scheduler's Lease: %v", err, leaseErr)
	}
	wantPatchRefused(t, server, "/api/v1/nodes/other", `{"metadata":{"labels":{"a":"b"}}}`)
	wantPatchRefused(t, server, "/api/v1/nodes/other", `{"spec":{"taints":[{"key":"a","effect":"NoExecute"}]}}`)
	_, err = operator.CoreV1().Nodes().Patch(ctx, "other", types.MergePatchType,
		[]byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
	must(t, errors.Join(err, update(operator, "iks-ca-configmap"), update(server.Client, "aws-auth")))

	pool := startPoolBeside(t, server, world, "eks", 1)
	config := strings.TrimPrefix(pool.env[len(pool.env)-1], "POOLGUARD_CONFIG=")
	writeFile(t, config, strings.Replace(readFile(t, config), "prod: "+kubetest.Admin, "prod: "+kubetest.Operator, 1))
	onNewMachine := func(args ...string) *exec.Cmd {
		return poolguard(t, append(slices.Clone(pool.env), "KUBECONFIG="+server.Kubeconfig), append(args, pool.ref, "--yes")...)
	}
	world.FailRoll(pool.Pool, 1)
	mustSay(t, onNewMachine("upgrade", "--to", string(pool.to)), 1, "the roll failed")
	mustSay(t, onNewMachine("resume"), 0, "comes from the cluster", "restored to 2..6")
}
