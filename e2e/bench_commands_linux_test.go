package e2e

import (
	"io"
	"syscall"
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
	for range *rounds * b.N {
		add("ms-protobuf-lists", receiveLists(b, server, runtime.ContentTypeProtobuf))
		add("ms-json-lists", receiveLists(b, server, runtime.ContentTypeJSON))
		for _, name := range []string{"explain", "forecast"} {
			command := poolguard(b, []string{"KUBECONFIG=" + server.Kubeconfig}, name, "pool-00")
			start := time.Now()
			out, _ := command.CombinedOutput() // a forecast that strands pods exits 1
			if command.ProcessState.ExitCode() > 1 {
				b.Fatalf("%s: %s", name, out)
			}
			add("ms-"+name, milliseconds(time.Since(start)))
			add("MiB-"+name, float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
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
