package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

// These measure whole processes on a pty, so each reports its own figures:
//
//	go test ./e2e -run '^$' -bench . -benchtime 1x

const (
	firstRows = "ms-to-first-rows"
	idleTime  = 10 * time.Second
)

var rounds = flag.Int("starts", 5, "how many times a benchmark starts each program")

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func percentile(values []float64, share float64) float64 {
	slices.Sort(values)
	return values[int(share*float64(len(values)-1)+0.5)]
}

func (term *terminal) peakMiB() float64 {
	status := readFile(term.t, fmt.Sprintf("/proc/%d/status", term.command.Process.Pid))
	kibibytes, _ := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1], 64)
	return kibibytes / 1024
}

func (term *terminal) cpu() time.Duration { return cpuOf(term.command.Process.Pid) }

// cpuOf sums the scheduler's own account of each thread, which is finer than clock ticks.
func cpuOf(pid int) (used time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		if text, err := os.ReadFile(thread); err == nil {
			nanoseconds, _ := strconv.ParseInt(strings.Fields(string(text))[0], 10, 64)
			used += time.Duration(nanoseconds)
		}
	}
	return used
}

// loadAverage is that of the last minute. Figures mean little if it is well above the number of cores.
func loadAverage(b *testing.B) float64 {
	load, _ := strconv.ParseFloat(strings.Fields(readFile(b, "/proc/loadavg"))[0], 64)
	return load
}

// medians runs measure a few times and reports the median of each figure.
// Of the time to first rows it also reports the best and the worst.
func medians(b *testing.B, measure func(report func(value float64, unit string))) {
	figures := map[string][]float64{}
	for range *rounds * b.N {
		measure(func(value float64, unit string) { figures[unit] = append(figures[unit], value) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(loadAverage(b), "load")
	for unit, values := range figures {
		b.ReportMetric(percentile(values, 0.5), unit)
	}
	b.ReportMetric(slices.Min(figures[firstRows]), "best-"+firstRows)
	b.ReportMetric(slices.Max(figures[firstRows]), "worst-"+firstRows)
}

// startAndIdle measures a dashboard from its start until it shows rows, then until it shows allCounts and everything
// if those are set, and then at rest.
func startAndIdle(b *testing.B, command *exec.Cmd, report func(float64, string), rows, allCounts, everything string) *terminal {
	start := time.Now()
	term := open(b, command, 160, 60)
	term.shows(rows)
	report(milliseconds(time.Since(start)), firstRows)
	if allCounts != "" {
		term.shows(allCounts)
		report(milliseconds(time.Since(start)), "ms-to-ready-counts")
		term.shows(everything)
		report(milliseconds(time.Since(start)), "ms-to-percentages")
	}
	time.Sleep(3 * time.Second)
	before := term.cpu()
	time.Sleep(idleTime)
	report(milliseconds(term.cpu()-before), "idle-cpu-ms/10s")
	report(term.peakMiB(), "peak-MiB")
	return term
}

func (term *terminal) kill() {
	_ = term.command.Process.Kill()
	<-term.drained
}

// BenchmarkFiveThousandNodes measures both programs without pods, then with 20,000 running ones, and then with as many pending.
func BenchmarkFiveThousandNodes(b *testing.B) {
	server := kubetest.Start(b)
	server.AddNodes(b, 5000, 50, 30)
	b.Run("no-pods", func(b *testing.B) { besideK9s(b, server, `pool-00 .* 100 +100 +0% `) })
	b.Run("running-pods", func(b *testing.B) {
		server.AddPods(b, "running", 20000, func(n int) string { return kubetest.NodeName(n % 5000) })
		besideK9s(b, server, `pool-00 .* 100 +100 +65% `)
	})
	b.Run("pending-pods", func(b *testing.B) {
		server.RemovePods(b)
		server.AddPods(b, "pending", 20000, func(int) string { return "" })
		besideK9s(b, server, `Pending \(20000\)[\s\S]*pool-00 .* 100 +100 +0% `)
	})
}

func besideK9s(b *testing.B, server *kubetest.Server, everything string) {
	b.Run("poolguard", func(b *testing.B) {
		medians(b, func(report func(float64, string)) {
			command := poolguard(b, []string{"KUBECONFIG=" + server.Kubeconfig})
			term := startAndIdle(b, command, report, `pool-00 .* 100 [\s\S]*50 pools · 5000 nodes`, `pool-00 .* 100 +100 `, everything)
			defer term.kill()
			start := time.Now()
			server.SetReady(b, kubetest.NodeName(4999), corev1.ConditionFalse)
			term.shows(`pool-49 .* 100 +99 .*1 not ready`)
			report(milliseconds(time.Since(start)), "ms-to-NotReady")
			server.SetReady(b, kubetest.NodeName(4999), corev1.ConditionTrue)
		})
	})
	b.Run("k9s", func(b *testing.B) {
		if _, err := exec.LookPath("k9s"); err != nil {
			b.Skip("skipped: k9s is not on PATH")
		}
		medians(b, func(report func(float64, string)) {
			home := b.TempDir()
			writeFile(b, filepath.Join(home, "config.yaml"), "k9s:\n  skipLatestRevCheck: true\n")
			command := exec.Command("k9s", "--readonly", "--splashless", "-c", "nodes")
			command.Env = []string{
				"HOME=" + home, "K9S_CONFIG_DIR=" + home, "KUBECONFIG=" + server.Kubeconfig,
				"TERM=xterm-256color", "LANG=C.UTF-8", "USER=oncall",
			}
			startAndIdle(b, command, report, `node-\d{5}`, "", "").kill()
		})
	})
}

// keyToFrame times a key until the bytes of its effect arrive.
func (term *terminal) keyToFrame(key, effect string) float64 {
	term.mu.Lock()
	term.raw, term.blind = term.raw[:0], true
	start := time.Now()
	term.mu.Unlock()
	_, _ = term.pty.WriteString(key) // a failure shows as the effect not arriving
	term.waitFor(func() string {
		term.mu.Lock()
		defer term.mu.Unlock()
		if bytes.Contains(term.raw, []byte(effect)) {
			return ""
		}
		return effect
	})
	return milliseconds(time.Since(start))
}

// The keys last for several polls, so the figures include their cost.
func BenchmarkTenThousandPools(b *testing.B) {
	const keys = 1000
	command, start := poolguard(b, nil, "demo", "--pools", "10000"), time.Now()
	term := open(b, command, 160, 45)
	term.shows(`10000 pools`)
	b.ReportMetric(milliseconds(time.Since(start)), "ms-to-all-rows")
	term.press("/", `enter keep`)
	term.press("is:readonly", ` 0 of 10000`)
	term.press(escape, `1/10000`)
	time.Sleep(5 * time.Second)
	var moving, filtering []float64
	for n := range keys * b.N {
		moving = append(moving, term.keyToFrame("j", fmt.Sprintf("%d/10000", n+2)))
		time.Sleep(time.Duration(20+n%11) * time.Millisecond) // out of step with the frame rate
	}
	term.keyToFrame("/", "keep")
	for n := range keys / 10 * b.N {
		filtering = append(filtering, term.keyToFrame("#", "No pool matches"))
		time.Sleep(time.Duration(40+n%11) * time.Millisecond)
		filtering = append(filtering, term.keyToFrame("\x7f", "10000 of 10000"))
		time.Sleep(time.Duration(40+n%7) * time.Millisecond)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(loadAverage(b), "load")
	b.ReportMetric(percentile(moving, 0.5), "move-p50-ms")
	b.ReportMetric(percentile(moving, 0.99), "move-p99-ms")
	b.ReportMetric(percentile(filtering, 0.99), "filter-p99-ms")
	b.ReportMetric(term.peakMiB(), "peak-MiB")
}

func BenchmarkTwoHundredSlowClusters(b *testing.B) {
	fleet := startFleet(b, demo.Options{Clusters: 200, Latency: 100 * time.Millisecond})
	medians(b, func(report func(float64, string)) {
		command, start := poolguard(b, fleet.Env()), time.Now()
		term := open(b, command, 160, 45)
		defer term.kill()
		term.shows(`DESIRED`)
		report(milliseconds(time.Since(start)), firstRows)
		term.shows(`600 pools`)
		report(milliseconds(time.Since(start)), "ms-to-all-rows")
	})
}

func BenchmarkHelp(b *testing.B) {
	var times []float64
	for range 50 * b.N {
		command, start := poolguard(b, nil, "--help"), time.Now()
		open(b, command, 120, 50).exits(0)
		times = append(times, milliseconds(time.Since(start)))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(percentile(times, 0.5), "p50-ms")
}
