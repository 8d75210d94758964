// Package kubetest runs a real etcd and kube-apiserver on loopback, for tests.
package kubetest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// The users of a Server, and the contexts of its kubeconfig. Admin is the current one. Nobody has no
// permission. Reader and Operator have none either until a test applies the policies in docs/policies.
const (
	Admin    = "admin"
	Nobody   = "nobody"
	Reader   = "reader"
	Operator = "operator"
)

var groups = map[string]string{Admin: "system:masters", Nobody: "none", Reader: "poolguard-read-only", Operator: "poolguard-read-write"}

const startTimeout = 2 * time.Minute

// Server is a running API server, with no controllers and no kubelets.
type Server struct {
	// Kubeconfig is the path of a file with a context for each user.
	Kubeconfig string
	Client     kubernetes.Interface
	// PIDs are those of etcd and the API server.
	PIDs []int

	etcd string
}

// Start runs the servers until the test ends. It skips the test if they are not on PATH.
func Start(t testing.TB) *Server {
	t.Helper()
	for _, program := range []string{"etcd", "kube-apiserver"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("skipped: %s is not on PATH; .ci/run installs it", program)
		}
	}
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	tokens := map[string]string{}
	var tokenFile []byte
	for user, group := range groups {
		tokens[user] = rand.Text()
		tokenFile = fmt.Appendf(tokenFile, "%s,%s,%s,%s\n", tokens[user], user, user, group)
	}
	must(t, os.WriteFile(path("tokens.csv"), tokenFile, 0o600))
	must(t, os.WriteFile(path("accounts.key"), signingKey(t), 0o600))

	etcd := "http://127.0.0.1:" + freePort(t)
	peer := "http://127.0.0.1:" + freePort(t)
	port := freePort(t)
	etcdPID := run(t, path("etcd.log"), "etcd", "--data-dir", path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	serverPID := run(t, path("apiserver.log"), "kube-apiserver", "--etcd-servers", etcd, "--cert-dir", path("certs"),
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--token-auth-file", path("tokens.csv"), "--authorization-mode", "RBAC",
		"--disable-admission-plugins", "ServiceAccount,TaintNodesByCondition",
		"--service-account-issuer", "https://localhost", "--service-account-key-file", path("accounts.key"),
		"--service-account-signing-key-file", path("accounts.key"), "--service-cluster-ip-range", "10.0.0.0/24")

	server := &Server{Kubeconfig: path("kubeconfig"), PIDs: []int{etcdPID, serverPID}, etcd: etcd}
	must(t, clientcmd.WriteToFile(kubeconfig("https://127.0.0.1:"+port, path("certs/apiserver.crt"), tokens), server.Kubeconfig))
	if err := wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, startTimeout, false, server.ready); err != nil {
		log, _ := os.ReadFile(path("apiserver.log"))
		t.Fatalf("kube-apiserver did not come up: %v\n%s", err, log[max(len(log)-2000, 0):])
	}
	return server
}

// ready connects anew each time, since the server writes its certificate as it starts.
func (s *Server) ready(ctx context.Context) (bool, error) {
	config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
	if err == nil {
		config.QPS = -1
		s.Client, err = kubernetes.NewForConfig(config)
	}
	if err == nil {
		err = s.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}
	for _, namespace := range []string{metav1.NamespaceSystem, metav1.NamespaceDefault} {
		if err == nil {
			_, err = s.Client.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
		}
	}
	return err == nil, nil
}

func kubeconfig(address, caFile string, tokens map[string]string) clientcmdapi.Config {
	config := clientcmdapi.NewConfig()
	config.CurrentContext = Admin
	config.Clusters["local"] = &clientcmdapi.Cluster{Server: address, CertificateAuthority: caFile}
	for user, token := range tokens {
		config.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: token}
		config.Contexts[user] = &clientcmdapi.Context{Cluster: "local", AuthInfo: user}
	}
	return *config
}

func signingKey(t testing.TB) []byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})
}

// freePort returns a loopback port that was free a moment ago.
func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	must(t, err)
	return port
}

func run(t testing.TB, logPath, program string, args ...string) (pid int) {
	log, err := os.Create(logPath)
	must(t, err)
	command := exec.Command(program, args...)
	command.Stdout, command.Stderr = log, log
	must(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		_ = log.Close()
	})
	return command.Process.Pid
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
