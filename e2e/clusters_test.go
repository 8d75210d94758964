package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ionossim"
)

// raisedBy is, for each file of testdata/clusters, every check that fails or warns.
var raisedBy = map[string]string{
	"anti-affinity-no-room": "zone-bound warning",
	"bare-pod":              "pods-lost failed",
	"hand-set-label":        "pods-stranded failed",
	"local-volume":          "pods-stranded failed, volume-lost failed",
	"quiet-pool":            "",
	"single-replica":        "workload-down warning",
	"tolerates-cordon":      "tolerates-cordon warning",
	"unready-pod-may-go":    "",
	"webhook-blocks-pods":   "workload-down warning, webhook-deadlock failed",
}

// TestReportedClustersOnARealAPIServer gives each file's objects to kube-apiserver, under a simulated IONOS pool.
func TestReportedClustersOnARealAPIServer(t *testing.T) {
	server := kubetest.Start(t)
	config, err := clientcmd.BuildConfigFromFlags("", server.Kubeconfig)
	must(t, err)
	config.QPS = -1
	objects := dynamic.NewForConfigOrDie(config)
	shop := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
	_, err = server.Client.CoreV1().Namespaces().Create(t.Context(), shop, metav1.CreateOptions{})
	must(t, err)
	onlyKubeconfig := []string{"KUBECONFIG=" + server.Kubeconfig}
	withCloud, machines := startIONOS(t)

	files, _ := filepath.Glob("testdata/clusters/*.yaml")
	if len(files) != len(raisedBy) {
		t.Fatalf("%d files for %d answers", len(files), len(raisedBy))
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".yaml")
		t.Run(name, func(t *testing.T) {
			text := readFile(t, file)
			createAll(t, objects, text, machines)
			named := regexp.MustCompile(`# expect: (?:names (\S+)|\w+)`).FindStringSubmatch(text)[1]
			checkPreflight(t, slices.Concat(withCloud, onlyKubeconfig), raisedBy[name], named)

			checkPreflightWithoutCloud(t, onlyKubeconfig, strings.Contains(raisedBy[name], "failed"))

			var played model.Forecast
			code := runForJSON(t, poolguard(t, onlyKubeconfig, "forecast", "web", "-o", "json"), &played)
			if harms := strings.Contains(raisedBy[name], "pods-"); (code == 1) != harms || code > 1 || played.Nodes != 3 {
				t.Errorf("with only a kubeconfig, forecast exits %d with %+v", code, played)
			}
		})
	}
}

func checkPreflight(t *testing.T, env []string, want, named string) {
	var out struct {
		Results []struct{ Checks []model.Check }
	}
	arguments := []string{"preflight", "ionos/prod/web", "--to", "1.24.9", "-o", "json"}
	code := runForJSON(t, poolguard(t, env, arguments...), &out)
	var raised, messages []string
	for _, check := range out.Results[0].Checks {
		// The simulated pool's maintenance window is near for eight hours a week.
		if (check.Status == model.CheckFailed || check.Status == model.CheckWarning) && check.ID != "maintenance-window" {
			raised, messages = append(raised, fmt.Sprint(check.ID, " ", check.Status)), append(messages, check.Message)
		}
	}
	t.Log(messages)
	if got := strings.Join(raised, ", "); got != want || !strings.Contains(strings.Join(messages, "\n"), named) {
		t.Errorf("raised %q, want %q and the name %q", got, want, named)
	}
	if (code == 1) != strings.Contains(want, "failed") {
		t.Errorf("preflight exits %d", code)
	}
	strict := runForJSON(t, poolguard(t, env, append(arguments, "--strict", "--accept", "maintenance-window")...), &out)
	if (strict == 1) != (want != "") {
		t.Errorf("preflight --strict exits %d", strict)
	}
}

func checkPreflightWithoutCloud(t *testing.T, env []string, fails bool) {
	var out struct {
		Results []struct{ Checks []model.Check }
	}
	code := runForJSON(t, poolguard(t, env, "preflight", "web", "--to", "1.24.9", "-o", "json"), &out)
	isOmitted := func(check model.Check) bool {
		return check.ID == model.CheckSurgeQuota && check.Status == model.CheckNotChecked
	}
	if (code == 1) != fails || code > 1 || !slices.ContainsFunc(out.Results[0].Checks, isOmitted) {
		t.Errorf("with only a kubeconfig, preflight exits %d with %+v", code, out)
	}
}

func runForJSON(t *testing.T, command *exec.Cmd, into any) (code int) {
	t.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, _ := command.Output() // the exit code is the answer
	if err := json.Unmarshal(out, into); err != nil {
		t.Fatalf("%v: %v\n%s", command.Args, err, &stderr)
	}
	return command.ProcessState.ExitCode()
}

// startIONOS serves a pool of three machines whose cluster is the kubeconfig's, and returns their ids.
func startIONOS(t *testing.T) (env, machines []string) {
	return startIONOSWith(t, sim.PoolSpec{Name: "web", Sizes: []int{3}, Min: 2, Max: 5})
}

func startIONOSWith(t *testing.T, spec sim.PoolSpec) (env, machines []string) {
	spec.Version = "1.23.9"
	account := ionossim.New(sim.NewWorld(1, sim.DefaultPace()), "ionos")
	pool := account.AddCluster(sim.ClusterSpec{Name: "prod", Version: "1.24.9"}).AddPool(spec)
	pool.SetSetting("labels", `{"team":"web"}`)
	var network sim.Loopback
	t.Cleanup(func() { _ = network.Close() })
	address, err := network.Serve(account.Handler, false)
	must(t, err)
	path := filepath.Join(t.TempDir(), "config.yaml")
	writeFile(t, path, fmt.Sprintf("sources: [{cloud: ionos, endpoint: %q, clusterContexts: {prod: %s}}]", address, kubetest.Admin))
	return []string{"POOLGUARD_CONFIG=" + path, "IONOS_TOKEN=" + account.Secret},
		sim.Map(pool.Machines, func(m *sim.Machine) string { return m.ID })
}

// createAll stores a list's objects with their statuses, and deletes them when the test ends.
func createAll(t *testing.T, client dynamic.Interface, text string, machines []string) {
	var list unstructured.UnstructuredList
	document, err := yaml.ToJSON([]byte(text))
	must(t, err)
	must(t, list.UnmarshalJSON(document))
	uids := map[string]types.UID{}
	for _, object := range list.Items {
		if object.GetKind() == "Node" {
			machines = asKubelet(t, &object, machines)
		}
		owners := object.GetOwnerReferences()
		for i, owner := range owners {
			owners[i].UID = uids[owner.Kind+owner.Name]
		}
		object.SetOwnerReferences(owners)
		plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		store := client.Resource(plural).Namespace(object.GetNamespace())
		created, err := store.Create(t.Context(), &object, metav1.CreateOptions{})
		must(t, err)
		uids[object.GetKind()+object.GetName()] = created.GetUID()
		if status, has := object.Object["status"]; has {
			created.Object["status"] = status
			_, err = store.UpdateStatus(t.Context(), created, metav1.UpdateOptions{})
			must(t, err)
		}
		if object.GetDeletionTimestamp() != nil { // its finalizer keeps it
			must(t, store.Delete(t.Context(), object.GetName(), metav1.DeleteOptions{}))
		}
		t.Cleanup(func() { remove(t, store, object.GetName()) })
	}
}

func remove(t *testing.T, store dynamic.ResourceInterface, name string) {
	ctx := context.WithoutCancel(t.Context())
	_, err := store.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	must(t, err)
	if err := store.Delete(ctx, name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}); !apierrors.IsNotFound(err) {
		must(t, err)
	}
}

// asKubelet adds what a kubelet and the cloud would, and returns the machines that are still free.
func asKubelet(t *testing.T, object *unstructured.Unstructured, machines []string) []string {
	node := corev1.Node{Status: corev1.NodeStatus{
		Capacity: corev1.ResourceList{
			"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110"),
		},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: "v1.23.9"},
	}}
	labels := map[string]string{corev1.LabelHostname: object.GetName()}
	maps.Copy(labels, object.GetLabels())
	object.SetLabels(labels)
	if labels["cloud.ionos.com/nodepool-name"] == "web" {
		node.Spec.ProviderID, machines = "ionos://"+machines[0], machines[1:]
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&node)
	must(t, err)
	for _, part := range []string{"spec", "status"} {
		written, _ := object.Object[part].(map[string]any)
		maps.Copy(fields[part].(map[string]any), written)
		object.Object[part] = fields[part]
	}
	return machines
}
