//go:build unix

package e2e

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

// There is no kubelet, so the test runs the container's command itself, with the manifest's files and its account's token.
func TestIntegrationTheManifestServesItsOwnCluster(t *testing.T) {
	const name = "poolguard"
	t.Parallel()
	server, ctx, dir := kubetest.Start(t), t.Context(), t.TempDir()
	server.AddNodes(t, 3, 1, 0)
	server.Apply(t, "test", readFile(t, "../docs/policies/kubernetes-read-only.yaml"))
	server.Apply(t, "test", readFile(t, "../deploy/serve.yaml"))
	core := server.Client.CoreV1()
	deployment, err := server.Client.AppsV1().Deployments(name).Get(ctx, name, metav1.GetOptions{})
	must(t, err)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: deployment.Spec.Template.Spec}
	_, err = core.Pods(name).Create(ctx, pod, metav1.CreateOptions{}) // the namespace admits only restricted pods
	must(t, err)
	request := &authenticationv1.TokenRequest{}
	token, err := core.ServiceAccounts(name).CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	must(t, err)
	files, err := core.ConfigMaps(name).Get(ctx, pod.Spec.Volumes[0].ConfigMap.Name, metav1.GetOptions{})
	must(t, err)
	admin, err := clientcmd.BuildConfigFromFlags("", server.Kubeconfig)
	must(t, err)

	container := pod.Spec.Containers[0]
	local := strings.NewReplacer("https://kubernetes.default.svc", admin.Host, ":9464", "127.0.0.1:0",
		"/var/run/secrets/kubernetes.io/serviceaccount", dir, container.VolumeMounts[0].MountPath, dir)
	writeFile(t, filepath.Join(dir, "token"), token.Status.Token)
	writeFile(t, filepath.Join(dir, "ca.crt"), readFile(t, admin.CAFile))
	for file, text := range files.Data {
		writeFile(t, filepath.Join(dir, file), local.Replace(text))
	}
	unwritable := filepath.Join(dir, "token", "state")
	args := strings.Fields(local.Replace(strings.Join(container.Args, " ")))
	address := startServer(t, poolguard(t, []string{"XDG_STATE_HOME=" + unwritable}, args...), "Serving")
	awaitPage(t, address+container.ReadinessProbe.HTTPGet.Path, "^ok$")
	awaitPage(t, address+"/metrics", `^poolguard_source_up{source="kube"} 1$`,
		`^poolguard_pool_ready_nodes{.*cluster="local",pool="pool-00".*} 3$`, `^poolguard_cluster_pending_pods{.*} 0$`,
		`^poolguard_pool_frozen{.*} 0$`)
}

// wantDashboardFilled runs each query of the Grafana dashboard, with "All" chosen, until it has a series.
func wantDashboardFilled(t *testing.T, prometheus string) {
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct{ List []struct{ Query string } }
	}
	must(t, json.Unmarshal([]byte(readFile(t, "../deploy/grafana-dashboard.json")), &dashboard))
	var queries []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) < 10 {
		t.Fatalf("the dashboard has only the queries %q", queries)
	}
	for _, variable := range dashboard.Templating.List {
		if arguments, isQuery := strings.CutPrefix(variable.Query, "label_values("); isQuery {
			queries = append(queries, arguments[:strings.LastIndex(arguments, ",")])
		}
	}
	all := strings.NewReplacer("$source", ".*", "$cluster", ".*", "$pool", ".*")
	for _, query := range queries {
		awaitPage(t, prometheus+url.QueryEscape(all.Replace(query)), `"result":\[\{`)
	}
}

func TestTheGitHubActionAnnotatesAFindingAndTakesItsInputs(t *testing.T) {
	t.Parallel()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(readFile(t, "../action.yml")), &action))
	step, repository := action.Runs.Steps[len(action.Runs.Steps)-1], t.TempDir()
	writeFile(t, filepath.Join(repository, "my infra", "main.tf"), `resource "aws_eks_node_group" "api" {
  cluster_name = "prod"
  scaling_config {
    desired_size = 3
    min_size     = 1
    max_size     = 9
  }
}`)
	with := func(inputs map[string]string) *exec.Cmd {
		command := exec.Command("bash", "-e", "-o", "pipefail", "-c", step.Run)
		installed := poolguard(t, nil)
		command.Dir = repository
		command.Env = slices.Concat(installed.Env, []string{"RUNNER_TEMP=" + filepath.Dir(installed.Path)})
		for variable, expression := range step.Env {
			input := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
			command.Env = append(command.Env, variable+"="+cmp.Or(inputs[input], action.Inputs[input].Default))
		}
		return command
	}
	mustSay(t, with(nil), 1, "::warning file=my infra/main.tf,line=4")
	mustSay(t, with(map[string]string{"directory": "my infra", "fail-on": "error"}), 0, "::warning ")
	mustSay(t, with(map[string]string{"exclude": "examples\nmy infra\n"}), 2, "holds no Terraform files")
	mustSay(t, with(map[string]string{"baseline": "no such.json"}), 2, "no such.json")
}

func TestTheK9sPluginOpensThePoolOfANode(t *testing.T) {
	t.Parallel()
	var file struct {
		Plugins map[string]struct{ Args []string }
	}
	must(t, yaml.Unmarshal([]byte(readFile(t, "../contrib/k9s-plugin.yaml")), &file))
	selected := strings.NewReplacer("$CONTEXT", "lab", "$NAME", "nodes-2344b9")
	args := strings.Fields(selected.Replace(strings.Join(file.Plugins["poolguard"].Args, " ")))
	term := open(t, poolguard(t, startFleet(t, demo.Options{}).Env(), args...), 160, 45)
	term.shows(`1 of \d+`)
	term.shows(`lab/nodes`)
	term.press("q")
	term.exits(0)
}
