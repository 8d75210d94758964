package scenes

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// patience is how long anything may take on a loaded machine.
const patience = 6 * time.Minute

var (
	scratch string
	// loops holds a func that starts a loop once, by its name.
	loops    sync.Map
	stopping sync.WaitGroup
	running  context.Context
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "200") // scenes mostly wait
	var err error
	scratch, err = os.MkdirTemp("", "poolguard-scenes-")
	if err != nil {
		panic(err)
	}
	var stop context.CancelFunc
	running, stop = context.WithCancel(context.Background())
	code := m.Run()
	stop()
	stopping.Wait()
	if code != 0 {
		fmt.Println("the controllers' logs are in", scratch)
		return
	}
	_ = os.RemoveAll(scratch)
}

// binary is the one under test. POOLGUARD_TEST_BINARY names another, to see whether a scene fails without its fix.
var binary = sync.OnceValues(func() (string, error) {
	if other := os.Getenv("POOLGUARD_TEST_BINARY"); other != "" {
		return other, nil
	}
	path := filepath.Join(scratch, "poolguard")
	if out, err := exec.Command("go", "build", "-o", path, "../..").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// loop is a running cluster, which several scenes share.
type loop struct {
	dir     string
	config  *rest.Config
	client  kubernetes.Interface
	dynamic dynamic.Interface
	*witness
}

func loopNamed(name string) (*loop, error) {
	start, _ := loops.LoadOrStore(name, sync.OnceValues(func() (*loop, error) { return startLoop(name) }))
	return start.(func() (*loop, error))()
}

func startLoop(name string) (*loop, error) {
	l := &loop{dir: filepath.Join(scratch, name)}
	command := exec.CommandContext(running, os.Getenv("POOLGUARD_TEST_LOOP"), "-empty", "-dir", l.dir)
	var stderr bytes.Buffer
	command.Stderr, command.SysProcAttr = &stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, time.Minute
	stdout, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		return nil, fmt.Errorf("the loop did not start: %w\n%s", command.Wait(), &stderr)
	}
	stopping.Go(func() { _ = command.Wait() })
	l.config, err = clientcmd.BuildConfigFromFlags("", filepath.Join(l.dir, "kubeconfig"))
	if err != nil {
		return nil, err
	}
	l.config.QPS, l.config.WarningHandler = -1, rest.NoWarnings{}
	l.client, l.dynamic = kubernetes.NewForConfigOrDie(l.config), dynamic.NewForConfigOrDie(l.config)
	l.witness, err = startWitness(running, l.client)
	return l, cmp.Or(err, l.grantRoles())
}

// grantRoles gives the operator the manual's roles, and nothing else.
func (l *loop) grantRoles() error {
	for _, name := range []string{"kubernetes", "capi"} {
		text, err := os.ReadFile("../../docs/policies/" + name + "-read-write.yaml")
		if err != nil {
			return err
		}
		if err := l.applyAll(running, string(text)); err != nil {
			return err
		}
	}
	return nil
}

func (l *loop) resource(kind schema.GroupVersionKind, namespace string) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return l.dynamic.Resource(plural).Namespace(namespace)
}

// applyAll applies YAML documents. It tries again for a while, since a webhook may not have seen an earlier object yet.
func (l *loop) applyAll(ctx context.Context, documents string) error {
	for text := range strings.SplitSeq(documents, "\n---\n") {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			return fmt.Errorf("%w in\n%s", err, text)
		}
		var refusal error
		resource := l.resource(object.GroupVersionKind(), object.GetNamespace())
		options := metav1.ApplyOptions{FieldManager: "scene", Force: true}
		err := wait.PollUntilContextTimeout(ctx, time.Second, 90*time.Second, true, func(context.Context) (bool, error) {
			_, refusal = resource.Apply(ctx, object.GetName(), object, options)
			return refusal == nil, nil
		})
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), cmp.Or(refusal, err))
		}
	}
	return nil
}
