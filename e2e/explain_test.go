package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/poolguard/poolguard/internal/health/scaling"
	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/sim"
)

var autoscalerTime = regexp.MustCompile(`( time|last-updated): AGO\(0\)`)

// TestExplainOnARealAPIServer gives each file's objects to kube-apiserver.
func TestExplainOnARealAPIServer(t *testing.T) {
	server := kubetest.Start(t)
	installLooseCRDs(t, server, "karpenter.sh", "v1", "Cluster", "NodePool", "NodeClaim")
	server.Apply(t, "test", "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}")
	config, err := clientcmd.BuildConfigFromFlags("", server.Kubeconfig)
	must(t, err)
	config.QPS = -1
	objects, env := dynamic.NewForConfigOrDie(config), []string{"KUBECONFIG=" + server.Kubeconfig}

	// The headers of these hold the verdicts of cluster autoscaler 1.36.1.
	files, _ := filepath.Glob("testdata/autoscaler/*.yaml")
	if len(files) == 0 {
		t.Fatal("no files")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text := readFile(t, file)
			now := time.Now().UTC().Format("2006-01-02 15:04:05.999999999 -0700 MST")
			createAll(t, objects, withTimes(autoscalerTime.ReplaceAllString(text, "$1: "+now)), nil)
			var got scaling.Explanation
			if code := runForJSON(t, poolguard(t, env, "explain", "web", "-o", "json"), &got); code != 0 || got.Assumptions() != "" {
				t.Errorf("exit %d, assuming %q, without %q", code, got.Assumptions(), got.NotChecked)
			}
			checkVerdicts(t, text, got.Nodes)
			if filepath.Base(file) == "idle-nodes.yaml" {
				checkLimitedLogin(t, server, env)
			}
		})
	}

	for _, reported := range []struct {
		file, command, want string
		// pool, if it has a name, is a simulated IONOS pool under the file's nodes.
		pool sim.PoolSpec
	}{
		{
			file: "cannot-shrink-system-pods", command: "explain web", pool: sim.PoolSpec{Name: "web", Sizes: []int{5}, Min: 2, Max: 7},
			want: "1 of 5 nodes could go if Deployment kube-system/dns allowed eviction",
		},
		{
			file: "maximum-blamed-wrongly", command: "status --fail-on warning",
			pool: sim.PoolSpec{Name: "web", Sizes: []int{7}, Min: 2, Max: 7}, want: "at maximum",
		},
		{file: "karpenter-never-consolidates", command: "explain apps", want: "5 of 6 nodes could go if the policy were not WhenEmpty"},
	} {
		t.Run(reported.file, func(t *testing.T) {
			var withCloud, machines []string
			if reported.pool.Name != "" {
				withCloud, machines = startIONOSWith(t, reported.pool)
			}
			createAll(t, objects, withTimes(readFile(t, "testdata/why/"+reported.file+".yaml")), machines)
			out, err := poolguard(t, slices.Concat(withCloud, env), strings.Fields(reported.command)...).CombinedOutput()
			t.Log(string(out))
			if err != nil || !strings.Contains(string(out), reported.want) {
				t.Errorf("%v, and want %q", err, reported.want)
			}
		})
	}
}

// checkLimitedLogin has a login that may list the nodes, and then the pods too, but nothing else.
func checkLimitedLogin(t *testing.T, server *kubetest.Server, env []string) {
	const role = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: limited}
rules: [{apiGroups: [""], resources: [%s], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: limited}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: limited}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: nobody}]`
	want := func(line, text string) {
		command := poolguard(t, env, append(strings.Fields(line), "--context", kubetest.Nobody)...)
		out, _ := command.CombinedOutput() // the exit code is part of the answer
		if command.ProcessState.ExitCode() != 3 || !strings.Contains(string(out), text) || strings.Contains(string(out), "install one") {
			t.Errorf("%s exits %d, and should say %q:\n%s", line, command.ProcessState.ExitCode(), text, out)
		}
	}
	server.Apply(t, "test", fmt.Sprintf(role, "nodes"))
	want("preflight web --to 1.34", "cannot be checked: listing pods")
	server.Apply(t, "test", fmt.Sprintf(role, "nodes, pods"))
	want("preflight web --to 1.34", "not checked")
	want("explain web", "Not checked: the autoscaler's status")
}

func checkVerdicts(t *testing.T, text string, verdicts []scaling.Verdict) {
	wanted := regexp.MustCompile(`(?m)^# node: (.*)$`).FindAllStringSubmatch(text, -1)
	if len(wanted) != len(verdicts) {
		t.Fatalf("%d verdicts for %d nodes", len(verdicts), len(wanted))
	}
	for i, verdict := range verdicts {
		got := strings.TrimSpace(fmt.Sprintf("%s kept %s %s", verdict.Name, verdict.Reason, verdict.Pod))
		if verdict.Removable {
			got = verdict.Name + " removable"
		}
		if got != wanted[i][1] {
			t.Errorf("got %q (%s), want %q", got, verdict.Message, wanted[i][1])
		}
	}
}
