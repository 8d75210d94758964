//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/poolguard/poolguard/internal/kube/kubetest"
)

// operatorOf returns the commands of someone who has one source, and only the roles of one file in docs/policies.
func operatorOf(t *testing.T, server *kubetest.Server, policy, source string) func(...string) *exec.Cmd {
	applyReadWriteRole(t, server, policy)
	config := filepath.Join(t.TempDir(), "config.yaml")
	writeFile(t, config, "refresh: 1s\nsources: ["+source+"]\n")
	env := []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + server.Kubeconfig, "POOLGUARD_CONFIG=" + config}
	run := func(args ...string) *exec.Cmd { return poolguard(t, env, args...) }
	isGranted := func(context.Context) (bool, error) { return run("status").Run() == nil, nil }
	must(t, wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, 2*time.Minute, true, isGranted))
	return run
}

func wantField(t *testing.T, resource dynamic.ResourceInterface, name, path, want string) {
	t.Helper()
	object, err := resource.Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	value, _, err := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	must(t, err)
	got, err := json.Marshal(value)
	must(t, err)
	if string(got) != want {
		t.Errorf("%s of %s is %s, want %s", path, name, got, want)
	}
}

func TestIntegrationKarpenterWithItsOwnCRDs(t *testing.T) {
	crds := filepath.Join(kubetest.ModuleDir(t, kubetest.KarpenterModule), "pkg/apis/crds")
	server := kubetest.Start(t)
	server.InstallCRD(t, filepath.Join(crds, "karpenter.sh_nodepools.yaml"), "v1")
	server.InstallCRD(t, filepath.Join(crds, "karpenter.sh_nodeclaims.yaml"), "v1")
	server.Apply(t, "kustomize-controller", readFile(t, "testdata/crds/karpenter.yaml"))
	nodePools := server.Resource(t, "karpenter.sh/v1", "NodePool", "")

	viewer := operatorOf(t, server, "kubernetes", "{cloud: kube, contexts: [operator]}")
	mustSay(t, viewer("status", "--filter", "karpenter"), 0, "kube/operator/apps", "kube/operator/empty")
	mustSay(t, viewer("status", "-o", "json"), 0, `"percent": 25`, `"spot": 1`)
	mustSay(t, viewer("freeze", "apps", "--yes"), 1, "writable: true")

	run := operatorOf(t, server, "kubernetes", "{cloud: kube, contexts: [operator], writable: true}")
	const ours = `{"nodes":"0","reasons":["Empty","Underutilized"]}`
	const scheduled = `{"duration":"8h","nodes":"0","schedule":"0 9 * * mon-fri"}`
	mustSay(t, run("freeze", "apps", "--yes"), 0, "cannot promise a node count", "1 node will expire", "Flux manages it")
	wantField(t, nodePools, "apps", "spec.disruption.budgets", `[{"nodes":"10%"},`+ours+`]`)
	mustSay(t, run("freeze", "empty", "--yes"), 0, "its next sync undoes the freeze", "reconcile=disabled")
	wantField(t, nodePools, "empty", "spec.disruption.budgets", `[`+scheduled+`,`+ours+`]`)
	mustSay(t, run("status"), 0, "frozen", "consolidation blocked")
	mustSay(t, run("thaw", "empty", "--yes"), 0, "is thawed")
	wantField(t, nodePools, "empty", "spec.disruption.budgets", `[`+scheduled+`]`)
	mustSay(t, run("thaw", "apps", "--yes"), 0, "is thawed")
	wantField(t, nodePools, "apps", "spec.disruption.budgets", `[{"nodes":"10%"}]`)
	wantField(t, nodePools, "apps", "metadata.annotations", "null")
	mustSay(t, run("scale", "apps", "--max", "6", "--yes"), 0, "a limit of 6 nodes")
	wantField(t, nodePools, "apps", "spec.limits", `{"cpu":16,"nodes":"6"}`)
	mustSay(t, run("scale", "empty", "--max", "2", "--yes"), 0, "a limit of 2 nodes")

	wantPatchRefused(t, server, "/apis/karpenter.sh/v1/nodepools/apps", `{"spec":{"weight":7}}`)
	wantPatchRefused(t, server, "/apis/karpenter.sh/v1/nodepools/apps", `{"spec":{"disruption":{"consolidateAfter":"7s"}}}`)

	object, err := nodePools.Get(t.Context(), "apps", metav1.GetOptions{})
	must(t, err)
	if !slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "poolguard" }) {
		t.Errorf("no field of %v is poolguard's", object.GetManagedFields())
	}
}

// capiSpellings fill in the manifests, for each version of the API.
var capiSpellings = map[string][]string{
	"v1beta1": {
		"REFERENCE(controlplane)", "apiVersion: controlplane.cluster.x-k8s.io/v1beta1",
		"REFERENCE(infrastructure)", "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1",
		"CLASS", "class: standard", "UP_TO_DATE", "updatedReplicas", "CONTROL_PLANE_TEMPLATE", "{infrastructureRef: {name: standard}}",
	},
	"v1beta2": {
		"REFERENCE(controlplane)", "apiGroup: controlplane.cluster.x-k8s.io",
		"REFERENCE(infrastructure)", "apiGroup: infrastructure.cluster.x-k8s.io",
		"CLASS", "classRef: {name: standard}", "UP_TO_DATE", "upToDateReplicas",
		"CONTROL_PLANE_TEMPLATE", "{spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Template, name: a}}}",
	},
}

// management is a real API server with Cluster API's CRDs, and none of its controllers.
type management struct {
	*kubetest.Server
	clusters, deployments, machines dynamic.ResourceInterface
}

func startManagement(t *testing.T, version string) management {
	module := kubetest.ModuleDir(t, kubetest.ClusterAPIModule)
	server := kubetest.Start(t)
	for _, name := range []string{"clusters", "machinedeployments", "machinepools", "machinesets", "machines"} {
		server.InstallCRD(t, filepath.Join(module, "core/config/crd/bases/cluster.x-k8s.io_"+name+".yaml"), version)
	}
	const controlPlanes = "controlplane/kubeadm/config/crd/bases/controlplane.cluster.x-k8s.io_kubeadmcontrolplanes.yaml"
	server.InstallCRD(t, filepath.Join(module, controlPlanes), version)
	apply := func(manager, file string, words ...string) {
		fill := strings.NewReplacer(slices.Concat(capiSpellings[version], words, []string{"API_VERSION", version})...)
		server.Apply(t, manager, fill.Replace(readFile(t, "testdata/crds/"+file)))
	}
	apply("test", "capi.yaml")
	apply("test", "capi-deployment.yaml", "NAME", "plain", "LABELS", "team: web")
	apply("argocd-controller", "capi-deployment.yaml", "NAME", "from-git", "LABELS", "team: web")
	apply("capi-topology", "capi-deployment.yaml", "NAME", "classy", "LABELS", "topology.cluster.x-k8s.io/deployment-name: md-0")
	of := func(kind string) dynamic.ResourceInterface {
		return server.Resource(t, "cluster.x-k8s.io/"+version, kind, "default")
	}
	return management{Server: server, clusters: of("Cluster"), deployments: of("MachineDeployment"), machines: of("Machine")}
}

// reconcile stands in for the controllers: the topology's entry reaches its MachineDeployment, and a version reaches the Machines.
func (m management) reconcile(ctx context.Context) (done bool, err error) {
	merge := func(resource dynamic.ResourceInterface, name, format string, args ...any) {
		_, _ = resource.Patch(ctx, name, types.MergePatchType, fmt.Appendf(nil, format, args...), metav1.PatchOptions{}) // it is repeated
	}
	if cluster, err := m.clusters.Get(ctx, "prod", metav1.GetOptions{}); err == nil {
		entries, _, _ := unstructured.NestedSlice(cluster.Object, "spec", "topology", "workers", "machineDeployments")
		annotations, _, _ := unstructured.NestedStringMap(entries[1].(map[string]any), "metadata", "annotations")
		text, _ := json.Marshal(annotations)
		merge(m.deployments, "classy", `{"metadata":{"annotations":%s}}`, text)
		if !strings.Contains(string(text), "defer-upgrade") {
			merge(m.deployments, "classy", `{"spec":{"template":{"spec":{"version":"v1.33.5"}}}}`)
		}
	}
	for _, name := range []string{"plain", "classy"} {
		if deployment, err := m.deployments.Get(ctx, name, metav1.GetOptions{}); err == nil {
			version, _, _ := unstructured.NestedString(deployment.Object, "spec", "template", "spec", "version")
			merge(m.machines, name+"-1", `{"spec":{"version":%q}}`, version)
		}
	}
	return false, nil
}

func TestIntegrationClusterAPIWithItsOwnCRDs(t *testing.T) {
	for version := range capiSpellings {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			m := startManagement(t, version)
			var controllers sync.WaitGroup
			t.Cleanup(controllers.Wait)
			controllers.Go(func() { _ = wait.PollUntilContextCancel(t.Context(), 500*time.Millisecond, true, m.reconcile) })
			useClusterAPI(t, m, operatorOf(t, m.Server, "capi", "{cloud: capi, contexts: [operator]}"))
		})
	}
}

func useClusterAPI(t *testing.T, m management, run func(...string) *exec.Cmd) {
	const prefix = `"cluster.x-k8s.io/cluster-api-autoscaler-node-group-`
	bounds := func(low, high int) string {
		return fmt.Sprintf(`{%smax-size":"%d",%[1]smin-size":"%[3]d"}`, prefix, high, low)
	}
	mustSay(t, run("status", "-o", "json"), 0, "capi/prod/plain", "capi/prod/scale-set", "Argo CD sets replicas", "readAdminSecret")
	mustSay(t, run("freeze", "scale-set", "--yes"), 1, "it is a MachinePool")
	mustSay(t, run("upgrade", "--cluster", "prod", "--to", "1.34", "--yes"), 1, "upgrade its pools one by one")

	mustSay(t, run("freeze", "plain", "--yes"), 0, "frozen at 1 node")
	wantField(t, m.deployments, "plain", "metadata.annotations", bounds(1, 1))
	mustSay(t, run("status", "--filter", "is:frozen"), 0, "capi/prod/plain")
	records, err := m.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).List(t.Context(), metav1.ListOptions{
		LabelSelector: "app.kubernetes.io/managed-by=poolguard",
	})
	if err != nil || len(records.Items) != 1 {
		t.Errorf("the management cluster has the records %v: %v", records, err)
	}

	upgrade := func(pool string) *exec.Cmd {
		return run("upgrade", pool, "--to", "1.33", "--accept", "cluster-unreachable", "--yes")
	}
	mustSay(t, upgrade("from-git"), 1, "gitops", "RespectIgnoreDifferences")
	for _, pool := range []string{"plain", "classy"} {
		mustSay(t, upgrade(pool), 0, "is on 1.33.5", "restored to 0..5")
		wantField(t, m.deployments, pool, "spec.template.spec.version", `"v1.33.5"`)
		wantField(t, m.deployments, pool, "spec.replicas", "1")
	}
	entries := `[{"class":"worker","name":"other","replicas":2},` +
		`{"class":"worker","metadata":{"annotations":` + bounds(0, 5) + `},"name":"md-0"}]`
	wantField(t, m.clusters, "prod", "spec.topology.workers.machineDeployments", entries)
	mustSay(t, run("scale", "classy", "--desired", "6", "--max", "8", "--yes"), 0, "size 1 → 6, bounds 0..5 → 0..8")
	mustSay(t, run("report", "plain"), 0, "1.33.5")
}
