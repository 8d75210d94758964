//go:build unix

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/sim/demo"
)

// startServer runs a command until the test ends, and returns the address that it logs after the words.
func startServer(t *testing.T, command *exec.Cmd, words string) string {
	log, err := command.StderrPipe()
	must(t, errors.Join(err, command.Start()))
	t.Cleanup(func() {
		if err := errors.Join(command.Process.Signal(os.Interrupt), command.Wait()); err != nil {
			t.Errorf("%s ended with %v", command.Path, err)
		}
	})
	pattern, said := regexp.MustCompile(words+`.*?(127\.0\.0\.1:\d+)`), ""
	for lines := bufio.NewScanner(log); lines.Scan(); {
		said += lines.Text() + "\n"
		if match := pattern.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return match[1]
		}
	}
	t.Fatalf("%s named no address:\n%s", command.Path, said)
	return ""
}

// awaitPage returns the page once it matches every pattern.
func awaitPage(t *testing.T, address string, patterns ...string) string {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(50 * time.Millisecond) {
		reply, err := http.Get("http://" + address)
		must(t, err)
		page, err := io.ReadAll(reply.Body)
		must(t, errors.Join(err, reply.Body.Close()))
		missing := ""
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)" + pattern).Match(page) {
				missing = pattern
			}
		}
		if missing == "" {
			return string(page)
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s never had %s:\n%s", address, missing, page)
		}
	}
}

func TestServeShowsTheFleetAndWritesNothing(t *testing.T) {
	t.Parallel()
	fleet := startFleet(t, demo.Options{Speed: 20})
	mustSay(t, poolguard(t, fleet.Env(), "freeze", "ingress", "--reason", `a "b"`, "--yes", "--refresh", "100ms"), 0)
	writes := writesTo(fleet)
	env := append(fleet.Env(), "XDG_STATE_HOME="+t.TempDir())
	address := startServer(t, poolguard(t, env, "serve", "--listen", "127.0.0.1:0", "--refresh", "1s"), "Serving")
	awaitPage(t, address+"/healthz", "^ok$")
	awaitPage(t, address+"/metrics",
		`^poolguard_pool_ready_nodes{cloud="ionos",cluster="prod",pool="workers-1",source="ionos"} 5$`,
		`^poolguard_pool_terraform_removed_nodes{.*"workers-1".*} 2$`, `^poolguard_pool_pending_pods{.*"checkout".*} [1-9]`,
		`^poolguard_pool_frozen{.*"ingress".*} 1$`, `^poolguard_pool_frozen{.*"workers-1".*} 0$`,
		`^poolguard_pool_frozen_since_timestamp_seconds{.*"ingress"`, `^poolguard_pool_run_info{.*reason="a \\"b\\""`,
		`^poolguard_cluster_end_of_support_timestamp_seconds{.*"shop"`, `^poolguard_source_up{source="aks"} 1$`)
	mustSay(t, poolguard(t, env, "serve", "--listen", address), 2, "give --listen a free address")

	account(fleet, "aks").SetOutage(true)
	page := awaitPage(t, address+"/metrics", `^poolguard_source_up{source="aks"} 0$`, `last_success_timestamp_seconds{source="aks"}`)
	if strings.Contains(page, `_nodes{cloud="aks"`) || writesTo(fleet) != writes {
		t.Errorf("%d writes were sent, or a silent source has counts:\n%s", writesTo(fleet)-writes, page)
	}
}

func TestAScrapeCallsNoCloud(t *testing.T) {
	t.Parallel()
	fleet := startFleet(t, demo.Options{})
	address := startServer(t, poolguard(t, fleet.Env(), "serve", "--listen", "127.0.0.1:0", "--refresh", "1000h"), "Serving")
	awaitPage(t, address+"/metrics", `^poolguard_source_up{source="ionos"} 1$`)
	const scrapes = 50
	before := account(fleet, "ionos").Traffic().Reads
	for range scrapes {
		awaitPage(t, address+"/metrics")
	}
	// The first poll's last reads may still arrive.
	if reads := account(fleet, "ionos").Traffic().Reads - before; reads >= scrapes/5 {
		t.Errorf("%d scrapes came with %d reads", scrapes, reads)
	}
}

func TestARealPrometheusScrapesAndAlerts(t *testing.T) {
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip("prometheus is missing: install Debian's package")
	}
	t.Parallel()
	fleet, dir := startFleet(t, demo.Options{Speed: 20}), t.TempDir()
	mustSay(t, poolguard(t, fleet.Env(), "freeze", "ingress", "--yes", "--refresh", "100ms"), 0)
	account(fleet, "aks").SetOutage(true)
	target := startServer(t, poolguard(t, fleet.Env(), "serve", "--listen", "127.0.0.1:0", "--refresh", "2s"), "Serving")
	rules, err := filepath.Abs("../deploy/poolguard.rules.yaml")
	must(t, err)
	writeFile(t, filepath.Join(dir, "prometheus.yml"), fmt.Sprintf(`{global: {scrape_interval: 2s, evaluation_interval: 1s},
rule_files: [%q], scrape_configs: [{job_name: poolguard, static_configs: [{targets: [%q]}]}]}`, rules, target))
	prometheus := exec.Command("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	prometheus.Dir = dir
	query := startServer(t, prometheus, `"Listening on"`) + "/api/v1/query?query="

	awaitPage(t, query+url.QueryEscape(`poolguard_pool_desired_nodes{pool="workers-1"}`), `"5"\]`)
	awaitPage(t, query+"ALERTS", `PoolguardPoolAtMaximum[^}]*"checkout"`, `PoolguardTerraformWouldShrink[^}]*"workers-1"`,
		`PoolguardSourceDown[^}]*"aks"`)

	wantDashboardFilled(t, query)

	lint := exec.Command("promtool", "check", "metrics")
	own := regexp.MustCompile(`(?m)^(# \w+ )?poolguard_.*\n`).FindAllString(awaitPage(t, target+"/metrics"), -1)
	lint.Stdin = strings.NewReader(strings.Join(own, ""))
	mustSay(t, lint, 0)
}
