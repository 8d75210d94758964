package kubetest

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// StartScheduler runs a kube-scheduler with its default profile until the test ends.
func (s *Server) StartScheduler(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("kube-scheduler"); err != nil {
		t.Skip("skipped: kube-scheduler is not on PATH; .ci/run installs it")
	}
	run(t, filepath.Join(t.TempDir(), "scheduler.log"), "kube-scheduler", "--kubeconfig", s.Kubeconfig,
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=2000", "--kube-api-burst=2000")
}
