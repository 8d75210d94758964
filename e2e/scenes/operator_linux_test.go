package scenes

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/poolguard/poolguard/internal/report"
)

// operator runs the built binary against one pool. In a command, POOL stands for its ref.
type operator struct {
	*testing.T
	ref string
	env []string
}

func newOperator(t *testing.T, ref, kubeconfig, source string, env ...string) operator {
	config := filepath.Join(t.TempDir(), "config.yaml")
	o := operator{T: t, ref: ref, env: append(env, "USER=oncall", "KUBECONFIG="+kubeconfig, "POOLGUARD_CONFIG="+config)}
	o.must(os.WriteFile(config, []byte("refresh: 3s\nsources: ["+source+"]\n"), 0o600))
	return o.colleague()
}

// colleague has the same login, and another home folder.
func (o operator) colleague() operator {
	o.env = append(slices.Clone(o.env), "HOME="+o.TempDir())
	return o
}

func (o operator) must(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

// await waits for a condition.
func (o operator) await(what string, holds func() bool) {
	o.Helper()
	o.poll(500*time.Millisecond, func() string { return what }, holds)
}

func (o operator) poll(interval time.Duration, describe func() string, holds func() bool) {
	o.Helper()
	err := wait.PollUntilContextTimeout(o.Context(), interval, patience, true, func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		o.Fatalf("waited in vain for %s", describe())
	}
}

// process is a running command.
type process struct {
	operator
	command *exec.Cmd
	ended   chan struct{}
	mu      sync.Mutex
	output  bytes.Buffer
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (o operator) command(line string) *exec.Cmd {
	o.Helper()
	path, err := binary()
	o.must(err)
	command := exec.CommandContext(o.Context(), path, strings.Fields(strings.ReplaceAll(line, "POOL", o.ref))...)
	command.Env, command.SysProcAttr = o.env, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

func (o operator) start(line string) *process {
	o.Helper()
	p := &process{operator: o, command: o.command(line), ended: make(chan struct{})}
	p.command.Stdout, p.command.Stderr = p, p
	o.must(p.command.Start())
	go func() {
		_ = p.command.Wait() // the exit code is the answer
		close(p.ended)
	}()
	o.Cleanup(func() {
		<-p.ended
		o.Logf("$ poolguard %s\n%s", line, p)
	})
	return p
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// matches takes line breaks for spaces, since text is wrapped.
func matches(text, pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(strings.Join(strings.Fields(text), " "))
}

// says waits until the command has printed something.
func (p *process) says(pattern string) *process {
	p.Helper()
	p.await("the words "+pattern, func() bool { return p.hasEnded() || matches(p.String(), pattern) })
	if !matches(p.String(), pattern) {
		p.Fatalf("%v has ended without the words %q", p.command.Args[1:], pattern)
	}
	return p
}

func (p *process) neverSaid(pattern string) {
	p.Helper()
	if matches(p.String(), pattern) {
		p.Errorf("%v says %q", p.command.Args[1:], pattern)
	}
}

// exits waits for the command's end, and checks its code and its words.
func (p *process) exits(code int, patterns ...string) *process {
	p.Helper()
	p.await(fmt.Sprint("the end of ", p.command.Args[1:]), p.hasEnded)
	if got := p.command.ProcessState.ExitCode(); got != code {
		p.Fatalf("%v exits %d, want %d", p.command.Args[1:], got, code)
	}
	for _, pattern := range patterns {
		p.says(pattern)
	}
	return p
}

func (p *process) stop(signal syscall.Signal) {
	p.Helper()
	p.must(p.command.Process.Signal(signal))
	p.await("the command to stop", p.hasEnded)
}

func (o operator) run(line string, code int, patterns ...string) *process {
	o.Helper()
	return o.start(line).exits(code, patterns...)
}

// decode runs a command for its JSON, whatever its exit code.
func (o operator) decode(line string, into any) {
	o.Helper()
	command := o.command(line + " -o json")
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, _ := command.Output()
	if err := json.Unmarshal(out, into); err != nil {
		o.Fatalf("%s: %v\n%s", line, err, &stderr)
	}
}

func (o operator) row() report.StatusPool {
	o.Helper()
	var status report.Status
	o.decode("status", &status)
	i := slices.IndexFunc(status.Pools, func(pool report.StatusPool) bool { return pool.Ref == o.ref })
	if i < 0 {
		return report.StatusPool{}
	}
	return status.Pools[i]
}

// status is the pool's row of `status` on one line.
func (o operator) status() string {
	o.Helper()
	row := o.row()
	line := fmt.Sprintf("%s, desired %s, bounds %s..%s, live %s, ready %s", row.State, row.Desired, row.Min, row.Max, row.Live, row.Ready)
	for _, health := range row.Health {
		line += fmt.Sprintf("; %s %s: %s", health.Severity, health.Reason, health.Message)
	}
	return line
}

// awaitStatus waits until the pool's row matches.
func (o operator) awaitStatus(pattern string) {
	o.Helper()
	var last string
	o.poll(4*time.Second, func() string { return fmt.Sprintf("%q; the status is: %s", pattern, last) }, func() bool {
		last = o.status()
		return matches(last, pattern)
	})
	o.Log("status: ", last)
}

func (o operator) wantAtLeast(what string, got, least int) {
	o.Helper()
	if got < least {
		o.Errorf("%s: %d, want at least %d", what, got, least)
	}
}

func (o operator) wantEqual(what string, got, want any) {
	o.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		o.Errorf("%s: %v, want %v", what, got, want)
	}
}
