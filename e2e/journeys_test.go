//go:build unix

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

func dashboard(t *testing.T, env []string, args ...string) (*terminal, *demo.Fleet) {
	t.Helper()
	t.Parallel()
	fleet := startFleet(t, demo.Options{Speed: 10})
	return dashboardOn(t, fleet, env, args...), fleet
}

func dashboardOn(t *testing.T, fleet *demo.Fleet, env []string, args ...string) *terminal {
	t.Helper()
	term := open(t, poolguard(t, append(fleet.Env(), env...), append(args, "--refresh", "300ms")...), 80, 24)
	term.shows(`23 pools`, `7/7 sources`, `checkout .*4 pending`, `workers-1 .*next apply 5`)
	return term
}

// choose filters down to one pool.
func (term *terminal) choose(name string) {
	term.t.Helper()
	term.press("/", `enter keep`)
	term.press("\x15"+name, `^│ /`+name+`.* 1 of 23 pools`)
	term.press(enter, `!enter keep`)
}

// upgrade takes the selected pool through the wizard, up to its progress.
func (term *terminal) upgrade(name string, accept bool) {
	term.t.Helper()
	term.press("u", `\[Version\]`, `\(●\) `)
	term.press(enter, `\[Freeze\]`, `pods may stay Pending`)
	term.press(enter, `\[Checks\]`, `\d+ checks passed`)
	if accept {
		term.shows(`FAILED`, `Remedy`)
		term.press("a", `accepted`)
	}
	term.press(enter, `\[Plan\]`, `Frozen`)
	term.press("yes", `> yes`)
	term.press(enter, `That is not its name`)
	term.press("\x15"+name, `> `+name)
	term.press(enter, `\[(Progress|Report)\]`)
}

func TestTheDemoUpgradesAPoolThroughTheWholeWizard(t *testing.T) {
	t.Parallel()
	term := open(t, poolguard(t, nil, "demo", "--speed", "4"), 80, 24)
	term.shows(`DESIRED MIN MAX LIVE`, `23 pools`, `aks/crm/apps .*6 → 2`,
		`ionos/prod/workers-0 +4 +3 +7 +4 1.23.9 .*4 → 3`, `ionos/prod/workers-1 +5 +3 +7 +5 1.23.9 .*5 → 3`)
	term.choose("workers-1")
	term.upgrade("workers-1", true)
	term.shows(`\[Report\]`, `is on 1.24.9`, `5 desired, 5 live`, `restored to 3..7`, `ignore_changes`)
	term.press(enter, `workers-1 +\d +3 +7 +\d 1.24.9`)
	term.press("q")
	term.exits(0)
}

func TestTheSickPoolIsOnTopAndSaysWhy(t *testing.T) {
	term, fleet := dashboard(t, nil)
	term.shows(`HEALTH.*\n│▌✗ eks/shop/checkout`, `at its maximum of 6, with 4 pods pending`)
	term.press(enter, `Pending pods`, `Insufficient cpu`)
	term.press("2", `Autoscaler +pod didn't trigger scale-up`)

	fleet.World.SetReady(fleet.World.Pool("aks", "crm", "system"), 0, false)
	term.press("1", `checkout .*\n│ ✗ aks/crm/system .*1 not ready`)
	term.press("/cloud:gke is:error", `1 of 23 pools`, `▌◆ gke/data/etl`)
	term.press(escape, `!of 23 pools`, `▌◆ gke/data/etl`)
	term.press("\x1b[<65;1;1M", `▌◆ ionos/prod/workers-1`) // the wheel
	term.press("c", `clipboard: ionos/prod/workers-1`)

	term.press("\x1b[<0;10;4M\x1b[<0;10;4m", `▌✗ eks/shop/checkout`) // a click

	term.resize(250, 50)
	term.shows(`READY +CPU +MEM +MIN..MAX +TREND +TYPE +ZONES +VERSION`, `Nodes +● 6 ready`)
	term.press(":q" + enter)
	term.exits(0)
}

func TestScalingUpTakesAYesAndShrinkingTakesTheName(t *testing.T) {
	term, fleet := dashboard(t, nil)
	term.press("s", `▌ Maximum +6 →`)
	term.press("8", `6 → 8`)
	term.press(enter, `After +6 +2..8`, `Press y`)
	term.press("y", `\[Report\]`, `bounds 2..6 → 2..8`, `max = 8`)
	term.press(enter, `checkout +8 +2 +8 +8`)

	term.choose("ingress")
	term.press("s", `▌ Desired +3 →`)
	term.press("2", `3 → 2`)
	term.press(enter, `This removes 1 node`, `type the pool's name`)
	term.press("y", `> y`)
	term.press(enter, `That is not its name`)
	if size := fleet.World.Snapshot(fleet.World.Pool("ionos", "prod", "ingress")).Desired(); size != 3 {
		t.Errorf("the pool has %d nodes after a shrink that was not confirmed", size)
	}
}

func TestTwoUpgradesRunWhileTheOperatorLooksElsewhere(t *testing.T) {
	t.Parallel()
	fleet := startFleet(t, demo.Options{})
	pools := []*sim.Pool{fleet.World.Pool("gke", "data", "api"), fleet.World.Pool("ibm", "bank", "ledger")}
	term := open(t, poolguard(t, fleet.Env(), "--refresh", "300ms"), 80, 24)
	term.shows(`23 pools`, `7/7 sources`)
	for _, pool := range pools {
		term.choose(pool.Name)
		// A budget runs out once the checks have passed: at the run's first write to the cluster.
		pool.Cluster.SetHook(func(request sim.Request) sim.Fault {
			if request.Write {
				fleet.World.BlockDrains(pool, true)
			}
			return sim.Fault{}
		})
		term.upgrade(pool.Name, false)
		term.shows(`Stalled for \w+: budget .* allows`)
		term.press(escape, `u progress`)
	}
	term.press("4", `ibm/bank/ledger .* you .*stalled`, `gke/data/api .* you .*stalled`)
	term.press("q", `Quit with 2 runs going`, `stays frozen`, `poolguard resume gke/data/api`)
	term.press(escape, `!Quit with`)

	// The pin leaves pods pending, and one key lifts it.
	fleet.World.SetDemand(pools[1], 6)
	term.press(enter, `\[Progress\]`, `pending while the pool is pinned. Press \+`)
	term.press("+", `hold 4 .* 4\.\.8`)

	// An abort stops this dashboard's own run first, and says what it can do.
	term.press("A", `Stop driving it`)
	term.press("y", `\[Plan\]`, `will be uncordoned`, `To abort, type`)
	term.press("ledger"+enter, `\[Report\]`, `restored to 2..8`)

	if err := term.command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	term.exits(1)
	text := term.output()
	if !strings.Contains(text, "`poolguard resume gke/data/api` carries on") || strings.Contains(text, "`poolguard resume ibm") {
		t.Errorf("the scrollback must name the run that is left, and only that:\n%s", term.text())
	}
}

func TestASourceFailsAndRecoversAndOneKeyLogsIn(t *testing.T) {
	t.Parallel()
	fleet, home := startFleet(t, demo.Options{}), t.TempDir()
	// The demo names its key file, which no login command renews, so the key becomes the default login.
	settings := readFile(t, fleet.ConfigPath)
	keyLine := regexp.MustCompile(`(?m)^ *credentialsFile: (.*gke)\n`).FindStringSubmatch(settings)
	writeFile(t, fleet.ConfigPath, strings.Replace(settings, keyLine[0], "", 1))
	writeFile(t, filepath.Join(home, ".config/gcloud/application_default_credentials.json"), readFile(t, keyLine[1]))
	writeFile(t, filepath.Join(home, "gcloud"), "#!/bin/sh\nprintf 'code for %s: ' \"$*\" >&2\nread code\n")
	term := dashboardOn(t, fleet, []string{"PATH=" + home, "HOME=" + home, "GOOGLE_APPLICATION_CREDENTIALS=", "CLOUDSDK_CONFIG="})

	account(fleet, "ionos").SetOutage(true)
	term.shows(`6/7 sources`, `ionos cannot be read`, `ingress +3 +2 +5 +3 1.24.9 +stale +data \d+s old`, `checkout .* 1.33 +at max`)
	account(fleet, "ionos").SetOutage(false)
	term.choose("ingress")
	term.shows(`7/7 sources`, `ingress .* 1.24.9 +ok`)

	account(fleet, "gke").ExpireCredentials(true)
	term.shows(`gke is logged out. L runs: gcloud auth application-default login`)
	term.press("L", `code for auth application-default login:`)
	account(fleet, "gke").ExpireCredentials(false)
	term.press("1234"+enter, `7/7 sources`, `!logged out`)
}

func TestACredentialPluginGetsNeitherTheScreenNorTheKeys(t *testing.T) {
	t.Parallel()
	fleet, dir := startFleet(t, demo.Options{}), t.TempDir()
	lab, plugin := account(fleet, "kube").Clusters[0], filepath.Join(dir, "plugin")
	kubeconfig, err := clientcmd.Load(sim.Kubeconfig(lab))
	if err != nil {
		t.Fatal(err)
	}
	for _, user := range kubeconfig.AuthInfos {
		user.Token = ""
		user.Exec = &api.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: plugin, InteractiveMode: api.IfAvailableExecInteractiveMode,
		}
	}
	if err := clientcmd.WriteToFile(*kubeconfig, filepath.Join(dir, "kubeconfig")); err != nil {
		t.Fatal(err)
	}
	writeFile(t, plugin, "#!/bin/sh\necho PLUGIN NOISE >&2\nread key\nread credential < $0.login && echo $credential\n")
	term := open(t, poolguard(t, nil, "--kubeconfig", filepath.Join(dir, "kubeconfig"), "--refresh", "100ms"), 80, 24)
	term.shows(`READ-ONLY`, `kube is logged out. L runs: kubectl --context=lab auth whoami`)
	term.press("5", `login needed`)

	credential := `{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"` + lab.Token + `"}}`
	writeFile(t, plugin+".login", credential+"\n")
	term.press("1", `kube/lab/nodes +2 +1 +4 +2`, `1/1 sources`)
	if strings.Contains(term.output(), "NOISE") {
		t.Errorf("the plugin wrote on the screen:\n%s", term.text())
	}
}

func TestThePromptOpensAnotherContext(t *testing.T) {
	t.Parallel()
	fleet, path := startFleet(t, demo.Options{}), filepath.Join(t.TempDir(), "kubeconfig")
	writeFile(t, path, string(sim.Kubeconfig(account(fleet, "kube").Clusters[0], account(fleet, "ibm").Clusters[0])))
	term := open(t, poolguard(t, nil, "--kubeconfig", path, "--context", "lab", "--refresh", "300ms"), 80, 24)
	term.shows(`kube/lab/nodes`)
	term.press(":", `pending`)
	term.press("ctx ba", `\[bank\]`)
	term.press(enter, `kube/bank/ledger`, `!kube/lab`)
	term.press("q")
	term.exits(0)
}

func TestReadOnlyModeOffersNoWriteAndSendsNone(t *testing.T) {
	term, fleet := dashboard(t, nil, "--read-only")
	term.shows(`READ-ONLY`, `!u upgrade`)
	for _, key := range "uUsfRA" {
		term.press(string(key), `Read-only: poolguard is in read-only mode`)
		term.press("j", `!Read-only: `)
	}
	term.press("?", `filter as you type`, `!upgrade the pool`)
	if writes := writesTo(fleet); writes != 0 {
		t.Errorf("%d writes were sent", writes)
	}
}

func TestAPlainTerminalGetsNeitherColourNorUnicode(t *testing.T) {
	term, _ := dashboard(t, []string{"NO_COLOR=1", "LANG=C"})
	term.shows(`^\|>x eks/shop/checkout`, `5 -> 3`)
	term.press(enter, `Pending pods`)
	output := term.output()
	if i := strings.IndexFunc(output, func(r rune) bool { return r > unicode.MaxASCII }); i >= 0 {
		t.Errorf("not ASCII: %q", output[i:min(i+20, len(output))])
	}
	if colour := regexp.MustCompile(`\x1b\[[0-9;]+m`).FindString(output); colour != "" {
		t.Errorf("styled: %q", colour)
	}
}

func TestTheCommandAsksAndAnInterruptNamesTheWayOn(t *testing.T) {
	t.Parallel()
	fleet := startFleet(t, demo.Options{Speed: 2})
	args := []string{"upgrade", "workers-0", "--to", "1.24.9", "--accept", "terraform-downscale", "--refresh", "200ms"}
	term := open(t, poolguard(t, fleet.Env(), args...), 200, 60)
	term.shows(`Upgrade ionos/prod/workers-0\? \[y/N\]`)
	term.press(enter, `not confirmed; nothing was changed`)
	term.exits(1)
	if writes := writesTo(fleet); writes != 0 {
		t.Fatalf("%d writes were sent", writes)
	}

	term = open(t, poolguard(t, fleet.Env(), args...), 200, 60)
	term.shows(`\[y/N\]`)
	term.press("y"+enter, `replacing the nodes`)
	term.press("\x03", "`poolguard resume ionos/prod/workers-0` carries on")
	term.exits(1)

	out, err := poolguard(t, fleet.Env(), "resume", "workers-0", "--yes", "--refresh", "200ms").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	got := fleet.World.Snapshot(fleet.World.Pool("ionos", "prod", "workers-0"))
	if got.Bounds.String() != "3..7" || got.Versions[0] != "1.24.9" {
		t.Errorf("the pool ended as %+v", got)
	}
}

func TestOneInterruptEndsTheQuestionOfAFix(t *testing.T) {
	t.Parallel()
	const config = `resource "ionoscloud_k8s_node_pool" "workers" {
  node_count = 3
  auto_scaling {
    min_node_count = 3
    max_node_count = 7
  }
}
`
	path := filepath.Join(t.TempDir(), "main.tf")
	writeFile(t, path, config)
	term := open(t, poolguard(t, nil, "check", "--offline", "--fix", filepath.Dir(path)), 200, 60)
	term.shows(`Change 1 file\? \[y/N\]`)
	term.press("\x03", "no file was changed")
	term.exits(1)
	if got := readFile(t, path); got != config {
		t.Errorf("the file became:\n%s", got)
	}
}

func TestAClosedTerminalLeavesARunThatCanBeResumed(t *testing.T) {
	t.Parallel()
	fleet := startFleet(t, demo.Options{Speed: 2})
	term := dashboardOn(t, fleet, nil)
	term.choose("api")
	term.upgrade("api", false)
	term.shows(`replacing the nodes`)
	if err := term.command.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	term.exits(1)

	term = dashboardOn(t, fleet, nil)
	term.choose("api")
	term.shows(`▌‖ .*api .*run unattended`, `was last seen|no longer driving`, `R resume +A abort`)
	term.press("R", `\[Plan\]`, `restore the bounds`, `Press y`)
	term.press("y", `\[Report\]`, `restored to 3..12`)
}

func TestHelpAndVersionAskTheTerminalNothing(t *testing.T) {
	t.Parallel()
	for _, argument := range []string{"--help", "version"} {
		// A configuration that cannot be read shows that none is.
		term := open(t, poolguard(t, []string{"POOLGUARD_CONFIG=/nonexistent"}, argument), 120, 50)
		term.exits(0)
		if output := term.output(); strings.Contains(output, escape) || !strings.Contains(output, "poolguard") {
			t.Errorf("%s wrote %q", argument, output)
		}
	}
}
