// Closedloop runs a Kubernetes cluster on loopback, with the real Karpenter and Cluster API controllers and no real
// machines. It prints how to reach it, and runs until it is interrupted. docs/testing.md says what is real in it.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	ctrl "sigs.k8s.io/controller-runtime"
)

//go:embed example.yaml
var example string

// configuration is poolguard's, for both kinds of pool.
const configuration = `refresh: 2s
sources:
  - {cloud: capi, contexts: [loop]}
`

func main() {
	dir := flag.String("dir", "", "the folder for the kubeconfig and the logs (default: a temporary one)")
	empty := flag.Bool("empty", false, "start without the example's pools and workloads")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *dir, *empty)
	wasInterrupted := ctx.Err() != nil
	stop()
	if err != nil && !wasInterrupted {
		fmt.Fprintln(os.Stderr, "closedloop:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dir string, empty bool) error {
	if dir == "" {
		temporary, err := os.MkdirTemp("", "closedloop-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(temporary)
		dir = temporary
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "controllers.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log)))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)

	group, ctx := errgroup.WithContext(ctx)
	l := &loop{dir: dir, group: group, log: log}
	group.Go(func() error { return l.start(ctx, empty) })
	return group.Wait()
}

// start brings the loop up. Whatever keeps running belongs to the group, so that one failure stops it all.
func (l *loop) start(ctx context.Context, empty bool) error {
	steps := []func(context.Context) error{
		l.startAPIServer, l.installCRDs, l.startKubernetesControllers, l.startKubelets, l.startKarpenter, l.startClusterAPI,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if !empty {
		if err := l.create(ctx, example); err != nil {
			return fmt.Errorf("creating the example: %w", err)
		}
	}
	if err := os.WriteFile(l.path("poolguard.yaml"), []byte(configuration), 0o600); err != nil {
		return err
	}
	fmt.Printf("export KUBECONFIG=%q POOLGUARD_CONFIG=%q XDG_STATE_HOME=%q\n",
		l.path("kubeconfig"), l.path("poolguard.yaml"), l.path("state"))
	fmt.Fprintf(os.Stderr, "The loop is running. Paste that line into another shell. The logs are in %s, and Ctrl-C stops it.\n", l.dir)
	return nil
}
