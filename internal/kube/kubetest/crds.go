package kubetest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// The modules whose CRDs tests read. .ci/run downloads the same versions.
const (
	KarpenterModule  = "sigs.k8s.io/karpenter@v1.14.1"
	ClusterAPIModule = "sigs.k8s.io/cluster-api@v1.14.2"
)

// ModuleDir returns a module's folder in the module cache. It skips the test if the module is not there.
func ModuleDir(t testing.TB, module string) string {
	t.Helper()
	cache, err := exec.Command("go", "env", "GOMODCACHE").Output()
	must(t, err)
	dir := filepath.Join(strings.TrimSpace(string(cache)), module)
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("skipped: %s is not in the module cache; .ci/run downloads it", module)
	}
	return dir
}

// Resource returns the admin's client for the objects of a kind, in a namespace or, with "", outside any.
func (s *Server) Resource(t testing.TB, apiVersion, kind, namespace string) dynamic.ResourceInterface {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
	must(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	must(t, err)
	version, err := schema.ParseGroupVersion(apiVersion)
	must(t, err)
	resource, _ := meta.UnsafeGuessKindToResource(version.WithKind(kind))
	return client.Resource(resource).Namespace(namespace)
}

func parse(t testing.TB, text string) *unstructured.Unstructured {
	t.Helper()
	asJSON, err := yaml.ToJSON([]byte("\n#\n" + text)) // without the comment, YAML in flow style is taken for JSON
	must(t, err)
	object := &unstructured.Unstructured{}
	must(t, object.UnmarshalJSON(asJSON))
	return object
}

// InstallCRD installs one version of a CRD, since converting between two needs the project's webhook.
func (s *Server) InstallCRD(t testing.TB, path, version string) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	crd := parse(t, string(text))
	versions, _, err := unstructured.NestedSlice(crd.Object, "spec", "versions")
	must(t, err)
	versions = slices.DeleteFunc(versions, func(v any) bool { return v.(map[string]any)["name"] != version })
	versions[0].(map[string]any)["storage"] = true
	must(t, unstructured.SetNestedSlice(crd.Object, versions, "spec", "versions"))
	_, err = s.Resource(t, crd.GetAPIVersion(), crd.GetKind(), "").Create(t.Context(), crd, metav1.CreateOptions{})
	must(t, err)
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	isServed := func(ctx context.Context) (bool, error) {
		_, listErr := s.Resource(t, group+"/"+version, kind, "").List(ctx, metav1.ListOptions{})
		return listErr == nil && s.Client.Discovery().RESTClient().Get().AbsPath("/apis", group).Do(ctx).Error() == nil, nil
	}
	must(t, wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, startTimeout, true, isServed))
}

// Apply applies each YAML document on the server's side, with its status. An unknown field fails the test.
func (s *Server) Apply(t testing.TB, fieldManager, documents string) {
	t.Helper()
	for text := range strings.SplitSeq(documents, "\n---") {
		object, options := parse(t, text), metav1.ApplyOptions{FieldManager: fieldManager, Force: true}
		resource := s.Resource(t, object.GetAPIVersion(), object.GetKind(), object.GetNamespace())
		_, err := resource.Apply(t.Context(), object.GetName(), object, options)
		must(t, err)
		if _, hasStatus := object.Object["status"]; hasStatus {
			_, err = resource.ApplyStatus(t.Context(), object.GetName(), object, options)
			must(t, err)
		}
	}
}
