//go:build unix

package kube_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// These tests run real credential plugins through client-go, whose errors have no type and are known by their text.

const (
	workingPlugin = `echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"plugin"}}'`
	failingPlugin = "exit 1"
	// silentPlugin ends when the test's folder is removed.
	silentPlugin = `while [ -e "$0" ]; do sleep 0.1; done`
)

// pluginCluster is a server whose version is the token that it was sent, and a kubeconfig that reaches it through a plugin.
type pluginCluster struct {
	options kube.Options
	address string
}

func newPluginCluster(t *testing.T, program, script string, args ...string) *pluginCluster {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"gitVersion":%q}`, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}))
	t.Cleanup(server.Close)
	dir := t.TempDir()
	command := filepath.Join(dir, program)
	path := filepath.Join(dir, "kubeconfig")
	if script != "" {
		wantClass(t, os.WriteFile(command, []byte("#!/bin/sh\n"+script+"\n"), 0o700), transport.Unclassified)
	}
	config := clientcmdapi.NewConfig()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	config.Clusters["prod"] = &clientcmdapi.Cluster{Server: server.URL, CertificateAuthorityData: ca}
	config.Contexts["prod"] = &clientcmdapi.Context{Cluster: "prod", AuthInfo: "prod"}
	config.AuthInfos["prod"] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: command, Args: args, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}}
	wantClass(t, clientcmd.WriteToFile(*config, path), transport.Unclassified)
	access := func(context.Context, model.Cluster) (clouds.Access, error) {
		return clouds.Access{Token: func(context.Context, bool) (string, error) { return "cloud", nil }}, nil
	}
	return &pluginCluster{options: kube.Options{Kubeconfig: kube.NewKubeconfig(path, ""), Access: access}, address: server.URL}
}

// loginUsed returns "plugin" or "cloud".
func (p *pluginCluster) loginUsed(ctx context.Context) (model.Version, error) {
	client, err := kube.NewConnector(p.options).Client(ctx, model.Cluster{ID: "prod", Name: "prod", Address: p.address})
	if err != nil {
		return "", err
	}
	return client.Version(ctx)
}

func TestTheCloudsLoginStandsInForAPluginThatFailsOrWouldPrompt(t *testing.T) {
	for name, test := range map[string]struct {
		cluster *pluginCluster
		want    model.Version
	}{
		"working":             {newPluginCluster(t, "plugin", workingPlugin), "plugin"},
		"failing":             {newPluginCluster(t, "plugin", failingPlugin), "cloud"},
		"not installed":       {newPluginCluster(t, "plugin", ""), "cloud"},
		"printing nonsense":   {newPluginCluster(t, "plugin", "echo nonsense"), "cloud"},
		"kubelogin's default": {newPluginCluster(t, "kubelogin", workingPlugin, "get-token", "--server-id", "x"), "cloud"},
		"kubelogin with az":   {newPluginCluster(t, "kubelogin", workingPlugin, "--login", "azurecli", "--server-id", "x"), "plugin"},
	} {
		if got, err := test.cluster.loginUsed(t.Context()); got != test.want {
			t.Errorf("%s: logged in through %q, want %q: %v", name, got, test.want, err)
		}
	}
}

func TestAFailingPluginIsALoginErrorWhereNothingMayStandIn(t *testing.T) {
	named := newPluginCluster(t, "plugin", failingPlugin)
	named.options.ClusterContexts = map[string]string{"prod": "prod"}
	wantClass(t, errorOf(named.loginUsed(t.Context())), transport.LoggedOut)

	noCloudLogin := newPluginCluster(t, "plugin", failingPlugin)
	noCloudLogin.options.Access = func(context.Context, model.Cluster) (clouds.Access, error) {
		return clouds.Access{}, errors.New("denied")
	}
	wantClass(t, errorOf(noCloudLogin.loginUsed(t.Context())), transport.LoggedOut)
}

func TestASilentPluginIsNotWaitedFor(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := newPluginCluster(t, "plugin", silentPlugin).loginUsed(ctx)
	wantClass(t, err, transport.Unavailable)
}
