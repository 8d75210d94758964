//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

// colleague runs commands on a machine of their own, with this build or with the first release.
func colleague(t *testing.T, fleet *demo.Fleet, name string, released bool) func(args ...string) *exec.Cmd {
	binary := os.Getenv("POOLGUARD_TEST_RELEASE")
	if binary == "" {
		t.Skip("set POOLGUARD_TEST_RELEASE to a binary built from commit 7e9bb89")
	}
	env := append(fleet.Env(), "XDG_STATE_HOME="+t.TempDir(), "USER="+name)
	if released {
		env = append(env, "POOLGUARD_CONFIG="+withoutClusterAPI(t, fleet.ConfigPath))
	}
	return func(args ...string) *exec.Cmd {
		command := poolguard(t, env, append(args, "--refresh", "100ms")...)
		if released {
			command.Path = binary
		}
		return command
	}
}

// withoutClusterAPI copies a configuration, less the kind of source that the first release does not know.
func withoutClusterAPI(t *testing.T, path string) string {
	file, err := config.Load(path, app.SourceKinds())
	must(t, err)
	file.Sources = slices.DeleteFunc(file.Sources, func(source config.Source) bool { return source.Cloud == "capi" })
	text, err := yaml.Marshal(file)
	must(t, err)
	copied := filepath.Join(t.TempDir(), "config.yaml")
	writeFile(t, copied, string(text))
	return copied
}

func TestTheFirstReleaseSeesAFrozenNodePoolAndLeavesItAlone(t *testing.T) {
	t.Parallel()
	fleet := startFleet(t, demo.Options{Speed: 20})
	old, current := colleague(t, fleet, "old", true), colleague(t, fleet, "new", false)
	mustSay(t, current("freeze", "encode", "--yes"), 0, "consolidation blocked")
	mustSay(t, old("status", "-o", "json"), 0, `"frozen": true`, "by new@")
	mustSay(t, old("thaw", "encode", "--yes"), 1, "read-only")
	mustSay(t, current("thaw", "encode", "--yes"), 0, "is thawed")
}

func TestARunOfTheFirstReleaseIsFinishedAndReported(t *testing.T) {
	t.Parallel()
	fleet := startFleet(t, demo.Options{Speed: 20})
	old, current, third := colleague(t, fleet, "old", true), colleague(t, fleet, "new", false), colleague(t, fleet, "third", false)
	pool := fleet.World.Pool("ionos", "prod", "workers-0")
	before := fleet.World.Snapshot(pool)
	upgrade := old("upgrade", "workers-0", "--to", "1.24.9", "--accept", "terraform-downscale", "--yes")
	pool.Cluster.Account.SetHook(func(request sim.Request) sim.Fault {
		if request.Write && len(writesOf(fleet.World, pool)) == 1 {
			return sim.Fault{After: func() { _ = upgrade.Process.Signal(os.Interrupt) }}
		}
		return sim.Fault{}
	})
	mustSay(t, upgrade, 1, "stays held")
	mustSay(t, third("report", "workers-0"), 0, "to 1.24.9: unfinished", "old@")
	mustSay(t, current("resume", "workers-0", "--reason", "handover", "--yes"), 0)
	wantWholeUpgrade(t, fleet.World, pool, before, "1.24.9", 3)
	mustSay(t, third("report", "workers-0"), 0, "to 1.24.9: upgraded", "handover", "old@", "new@", "terraform-downscale",
		"bounds 3..7, 1.23.9", "4 desired", "restore the bounds", "An older poolguard drove a part")
}

func TestTheFirstReleaseSeesAndThawsOurFreeze(t *testing.T) {
	t.Parallel()
	fleet := startFleet(t, demo.Options{Speed: 20})
	old, current, third := colleague(t, fleet, "old", true), colleague(t, fleet, "new", false), colleague(t, fleet, "third", false)
	mustSay(t, current("scale", "ingress", "--max", "6", "--reason", "traffic", "--yes"), 0)
	if out, err := old("status").CombinedOutput(); err != nil || strings.Contains(string(out), "damaged") {
		t.Fatalf("after a scale: %v\n%s", err, out)
	}
	mustSay(t, current("freeze", "ingress", "--reason", "maintenance", "--yes"), 0)
	mustSay(t, old("status", "-o", "json"), 0, `"frozen": true`, "frozen at 3 by new@")
	mustSay(t, old("scale", "ingress", "--max", "9", "--yes"), 1, "has an open record")
	mustSay(t, old("thaw", "ingress", "--yes"), 0, "2..6")
	mustSay(t, current("report", "ingress"), 0, "thawed", "maintenance", "old@", "traffic")

	// The next change puts back what the first release dropped.
	mustSay(t, current("scale", "ingress", "--max", "7", "--yes"), 0)
	mustSay(t, third("report", "ingress"), 0, "maintenance", "traffic")
}
