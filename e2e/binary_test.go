package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

// waitTimeout is how long a test waits for a condition on a loaded machine.
const waitTimeout = 60 * time.Second

var buildDir string

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(buildDir, "poolguard")
	if out, err := exec.Command("go", "build", "-o", path, "..").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // these tests mostly wait for a simulated cloud
	var err error
	buildDir, err = os.MkdirTemp("", "poolguard-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// poolguard returns a command for the built binary. It sees only env, and a
// home folder of its own, so no real login can reach it.
func poolguard(t testing.TB, env []string, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(binary, args...)
	base := []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "USER=oncall", "LANG=C.UTF-8", "TERM=xterm-256color"}
	command.Env = slices.Concat(base, env)
	return command
}

func startFleet(t testing.TB, options demo.Options) *demo.Fleet {
	t.Helper()
	options.Dir = t.TempDir()
	fleet, err := demo.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fleet.Close() })
	return fleet
}

func account(fleet *demo.Fleet, name string) *sim.Account {
	accounts := fleet.World.Accounts()
	return accounts[slices.IndexFunc(accounts, func(a *sim.Account) bool { return a.Name == name })]
}

// writesTo counts the writes that reached any simulated API.
func writesTo(fleet *demo.Fleet) (writes int) {
	for _, account := range fleet.World.Accounts() {
		writes += account.Traffic().Writes
		for _, cluster := range account.Clusters {
			writes += cluster.Traffic().Writes
		}
	}
	return writes
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// writeFile makes the file executable, since some are scripts.
func writeFile(t testing.TB, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
