package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/poolguard/poolguard/internal/kube/kubetest"
)

// BenchmarkCommands compares explain and forecast with receiving the lists of nodes and pods, which any answer needs.
func BenchmarkCommands(b *testing.B) {
	server := kubetest.Start(b)
	server.AddNodes(b, 5000, 50, 30)
	onEveryNode := func(n int) string { return kubetest.NodeName(n % 5000) }
	server.AddPods(b, "running", 20_000, onEveryNode)
	b.Run("20000-pods", func(b *testing.B) { measureCommands(b, server) })
	b.Run("150000-pods", func(b *testing.B) {
		server.AddPods(b, "more", 130_000, onEveryNode)
		measureCommands(b, server)
	})
}

// measureCommands takes turns, so that a busy machine slows the lists and the commands alike.
func measureCommands(b *testing.B, server *kubetest.Server) {
	figures := map[string][]float64{}
	add := func(unit string, value float64) { figures[unit] = append(figures[unit], value) }
	// A busy machine changes the CPU time far less. It includes the servers', and this process's own for the lists.
	cpu := func() time.Duration { return cpuOf(os.Getpid()) + cpuOf(server.PIDs[0]) + cpuOf(server.PIDs[1]) }
	for range *rounds * b.N {
		before := cpu()
		add("ms-protobuf-lists", receiveLists(b, server, runtime.ContentTypeProtobuf))
		add("cpu-ms-protobuf-lists", milliseconds(cpu()-before))
		add("ms-json-lists", receiveLists(b, server, runtime.ContentTypeJSON))
		for _, name := range []string{"explain", "forecast"} {
			command := poolguard(b, []string{"KUBECONFIG=" + server.Kubeconfig}, name, "pool-00")
			before = cpu()
			took, peak := runMeasured(b, command)
			add("cpu-ms-"+name, milliseconds(cpu()-before+command.ProcessState.UserTime()+command.ProcessState.SystemTime()))
			add("ms-"+name, milliseconds(took))
			add("MiB-"+name, peak)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(loadAverage(b), "load")
	for unit, values := range figures {
		b.ReportMetric(percentile(values, 0.5), unit)
	}
}

// receiveLists returns the milliseconds that the two lists take to arrive, with no decoding.
func receiveLists(b *testing.B, server *kubetest.Server, format string) float64 {
	start := time.Now()
	for _, resource := range []string{"nodes", "pods"} {
		body, err := server.Client.CoreV1().RESTClient().Get().Resource(resource).SetHeader("Accept", format).Stream(b.Context())
		must(b, err)
		_, err = io.Copy(io.Discard, body)
		must(b, err)
		must(b, body.Close())
	}
	return milliseconds(time.Since(start))
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// runMeasured samples the peak memory, since the figure that a parent gets at the end includes its own.
func runMeasured(b *testing.B, command *exec.Cmd) (took time.Duration, peakMiB float64) {
	start, ended := time.Now(), make(chan struct{})
	must(b, command.Start())
	go func() {
		defer close(ended)
		_ = command.Wait() // a forecast that strands pods exits 1
	}()
	for {
		select {
		case <-ended:
			if code := command.ProcessState.ExitCode(); code != 0 && code != 1 {
				b.Fatalf("%v exits %d", command.Args, code)
			}
			return time.Since(start), peakMiB
		case <-time.After(10 * time.Millisecond):
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid)) // it may just have ended
		if match := peakMemory.FindSubmatch(status); match != nil {
			kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
			peakMiB = kibibytes / 1024
		}
	}
}
