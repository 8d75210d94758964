package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/poolguard/poolguard/internal/kube/kubetest"
)

// looseCRD takes any fields, since the files have only those that matter.
const looseCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: %[3]s
  names: {plural: %[1]s, kind: %[4]s}
  versions:
    - {name: %[5]s, served: true, storage: true, subresources: {status: {}},
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`

func installLooseCRDs(t *testing.T, server *kubetest.Server, group, version, scope string, kinds ...string) {
	for _, kind := range kinds {
		path := filepath.Join(t.TempDir(), "crd.yaml")
		writeFile(t, path, fmt.Sprintf(looseCRD, strings.ToLower(kind)+"s", group, scope, kind, version))
		server.InstallCRD(t, path, version)
	}
}

var minutesAgo = regexp.MustCompile(`AGO\((\d+)\)`)

func withTimes(text string) string {
	return minutesAgo.ReplaceAllStringFunc(text, func(word string) string {
		minutes, _ := strconv.Atoi(minutesAgo.FindStringSubmatch(word)[1])
		return time.Now().Add(-time.Duration(minutes) * time.Minute).UTC().Format(`"2006-01-02T15:04:05Z"`)
	})
}

// TestReportedStatesOfControllers gives each file's objects to kube-apiserver, and runs the command in its header.
func TestReportedStatesOfControllers(t *testing.T) {
	server := kubetest.Start(t)
	installLooseCRDs(t, server, "karpenter.sh", "v1", "Cluster", "NodePool", "NodeClaim")
	installLooseCRDs(t, server, "cluster.x-k8s.io", "v1beta2", "Namespaced", "Cluster", "MachineDeployment", "MachineSet", "Machine")
	installLooseCRDs(t, server, "controlplane.cluster.x-k8s.io", "v1beta2", "Namespaced", "KubeadmControlPlane")
	server.Apply(t, "test", "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}")
	config, err := clientcmd.BuildConfigFromFlags("", server.Kubeconfig)
	must(t, err)
	config.QPS = -1
	sources := map[string]string{
		"karpenter": "{cloud: kube, name: lab, contexts: [admin], writable: true}",
		"capi":      "{cloud: capi, contexts: [admin], clusterContexts: {shop: admin}}",
	}
	files, _ := filepath.Glob("testdata/controllers/*.yaml")
	if len(files) == 0 {
		t.Fatal("no files")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text := readFile(t, file)
			header := func(key string) string {
				return regexp.MustCompile(`(?m)^# ` + key + `: (.*)$`).FindStringSubmatch(text)[1]
			}
			createAll(t, dynamic.NewForConfigOrDie(config), withTimes(text), nil)
			path := filepath.Join(t.TempDir(), "config.yaml")
			writeFile(t, path, "sources: ["+sources[header("source")]+"]")
			env := []string{"KUBECONFIG=" + server.Kubeconfig, "POOLGUARD_CONFIG=" + path}
			command := poolguard(t, env, strings.Fields(header("run"))...)
			out, _ := command.CombinedOutput() // the exit code is part of the answer
			got := fmt.Sprintf("exit %d: %s", command.ProcessState.ExitCode(), strings.Join(strings.Fields(string(out)), " "))
			if !regexp.MustCompile(header("expect")).MatchString(got) {
				t.Errorf("want %s, got\n%s", header("expect"), got)
			}
		})
	}
}
