package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 5 * time.Minute
)

// loop is one cluster. It is both the management cluster and the workload cluster of Cluster API.
type loop struct {
	dir   string
	group *errgroup.Group
	log   *os.File
	// config and kubeconfig are the admin's.
	config     *rest.Config
	kubeconfig []byte
	port       int
}

func (l *loop) path(name string) string { return filepath.Join(l.dir, name) }

func (l *loop) startAPIServer(ctx context.Context) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	l.port = ports[0]
	if err := l.writeCredentials(); err != nil {
		return err
	}
	if err := os.RemoveAll(l.path("etcd")); err != nil {
		return err
	}
	etcd := fmt.Sprintf("http://%s:%d", loopback, ports[1])
	peer := fmt.Sprintf("http://%s:%d", loopback, ports[2])
	l.spawn(ctx, "etcd", "--data-dir", l.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	l.spawn(ctx, "kube-apiserver", "--etcd-servers", etcd,
		"--bind-address", loopback, "--advertise-address", loopback, "--secure-port", fmt.Sprint(l.port),
		"--tls-cert-file", l.path("server.crt"), "--tls-private-key-file", l.path("server.key"),
		"--token-auth-file", l.path("tokens.csv"), "--authorization-mode", "RBAC",
		"--service-account-issuer", "https://localhost", "--service-account-key-file", l.path("server.key"),
		"--service-account-signing-key-file", l.path("server.key"),
		"--service-cluster-ip-range", "10.0.0.0/24", "--endpoint-reconciler-type", "none", "--enable-priority-and-fairness=false",
		"--disable-admission-plugins", "ServiceAccount,TaintNodesByCondition",
		"--feature-gates", "WatchList=false") // with etcd 3.4, such a watch starts up to 30 s late

	clientset, err := kubernetes.NewForConfig(l.config)
	if err != nil {
		return err
	}
	return waitFor(ctx, "kube-apiserver", func(ctx context.Context) error {
		return clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// writeCredentials writes a kubeconfig for the admin, and one for an operator who has only the roles that a test applies.
func (l *loop) writeCredentials() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return err
	}
	kubeconfigOf := func(token string) ([]byte, error) {
		server := fmt.Sprintf("https://%s:%d", loopback, l.port)
		return clientcmd.Write(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"loop": {Server: server, CertificateAuthorityData: certificate}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"loop": {Token: token}},
			Contexts:       map[string]*clientcmdapi.Context{"loop": {Cluster: "loop", AuthInfo: "loop"}},
			CurrentContext: "loop",
		})
	}
	admin, operator := rand.Text(), rand.Text()
	operatorKubeconfig, err := kubeconfigOf(operator)
	if err != nil {
		return err
	}
	l.kubeconfig, err = kubeconfigOf(admin)
	if err != nil {
		return err
	}
	l.config, err = clientcmd.RESTConfigFromKubeConfig(l.kubeconfig)
	if err != nil {
		return err
	}
	l.config.QPS = -1
	tokens := fmt.Appendf(nil, "%s,admin,admin,system:masters\n%s,operator,operator,poolguard-read-write\n", admin, operator)
	return errors.Join(
		cert.WriteCert(l.path("server.crt"), certificate),
		keyutil.WriteKey(l.path("server.key"), key),
		os.WriteFile(l.path("tokens.csv"), tokens, 0o600),
		os.WriteFile(l.path("kubeconfig"), l.kubeconfig, 0o600),
		os.WriteFile(l.path("operator.kubeconfig"), operatorKubeconfig, 0o600),
	)
}

func (l *loop) startKubernetesControllers(ctx context.Context) error {
	shared := []string{
		"--kubeconfig", l.path("kubeconfig"), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500",
	}
	l.spawn(ctx, "kube-scheduler", shared...)
	l.spawn(ctx, "kube-controller-manager", append(shared,
		"--controllers", "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,disruption,"+
			"garbagecollector,podgc,nodelifecycle,namespace,persistentvolume-binder",
		// No kubelet sends a heartbeat.
		"--node-monitor-grace-period", "1000h", "--node-startup-grace-period", "1000h")...)
	return nil
}

// spawn runs a program until the loop ends, and ends the loop if the program does.
func (l *loop) spawn(ctx context.Context, program string, args ...string) {
	l.group.Go(func() error {
		log, err := os.Create(l.path(program + ".log"))
		if err != nil {
			return err
		}
		defer log.Close()
		command := exec.CommandContext(ctx, program, args...)
		command.Stdout, command.Stderr = log, log
		command.Env = append(os.Environ(), "GOGC=300") // several loops share two cores, and memory is cheaper
		command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
		err = command.Run()
		if errors.Is(err, exec.ErrNotFound) {
			return fmt.Errorf("%s is not on PATH; `.ci/run loop` installs it and starts the loop", program)
		}
		output, _ := os.ReadFile(log.Name()) // the error stands without it
		return fmt.Errorf("%s has stopped: %w\n%s", program, err, output[max(len(output)-2000, 0):])
	})
}

// manage runs a manager until the loop ends. It does not wait for it then: one that is stopped while it starts never returns.
func (l *loop) manage(ctx context.Context, controllers manager.Manager) {
	stopped := make(chan error, 1)
	go func() { stopped <- controllers.Start(ctx) }()
	l.group.Go(func() error {
		select {
		case err := <-stopped:
			return err
		case <-ctx.Done():
			return nil
		}
	})
}

// create makes the objects of some YAML documents. It waits out a webhook that is still starting.
func (l *loop) create(ctx context.Context, documents string) error {
	api, err := client.New(l.config, client.Options{})
	if err != nil {
		return err
	}
	for text := range strings.SplitSeq(documents, "\n---\n") {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			return err
		}
		err := waitFor(ctx, object.GetKind()+" "+object.GetName(), func(ctx context.Context) error { return api.Create(ctx, object) })
		if err != nil {
			return err
		}
	}
	return nil
}

// waitFor calls try until it succeeds.
func waitFor(ctx context.Context, what string, try func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		last = try(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, errors.Join(err, last))
	}
	return nil
}

// reservations are UDP sockets that tell other loops which TCP ports this one is about to use.
var reservations []net.PacketConn

// freePorts returns loopback ports for other programs to listen on. They lie below the range from which the
// kernel gives ports to outgoing connections, one of which could otherwise take a port in the meantime.
func freePorts(n int) (ports []int, err error) {
	const first, last = 21000, 31000
	for port := first; port <= last && len(ports) < n; port++ {
		address := net.JoinHostPort(loopback, strconv.Itoa(port))
		reservation, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		reservations = append(reservations, reservation)
		listener, err := net.Listen("tcp", address)
		if err == nil && listener.Close() == nil {
			ports = append(ports, port)
		}
	}
	if len(ports) < n {
		return nil, fmt.Errorf("fewer than %d of the ports from %d to %d are free", n, first, last)
	}
	return ports, nil
}
