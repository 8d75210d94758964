package forecast_test

import (
	"fmt"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

// largeCluster has 5,000 nodes in ten pools, each node with a DaemonSet's pod and 29 of 5,000 Deployments.
// A Deployment in ten has anti-affinity, another a spread over zones, and a third selects its pool.
func largeCluster(milliCPU int) (*inventory.Cluster, forecast.Pool) {
	const nodes, podsPerNode = 5000, 29
	b := inventory.NewBuilder()
	var pool forecast.Pool
	for n := range nodes {
		node := newNode(fmt.Sprintf("node-%04d", n), fmt.Sprint("pool-", n/500), zoneNames[n%3])
		b.AddNode(node)
		b.AddPod(newDaemonPod(node.Name, 100))
		if n < 500 {
			pool.Nodes = append(pool.Nodes, node.Name)
		}
		for slot := range podsPerNode {
			// Most Deployments are spread over every pool.
			number := (n + slot*170) % nodes
			if number%10 == 2 {
				number = n/500*500 + number%500
			}
			app := fmt.Sprint("app-", number)
			pod := newPod(app, n*podsPerNode+slot, node.Name, milliCPU+number%7*5-15)
			pod.Namespace = fmt.Sprint("team-", number%100)
			addRule(pod, app, number%10, node)
			b.AddPod(pod)
		}
	}
	return b.Cluster(), pool
}

func addRule(pod *corev1.Pod, app string, kind int, node *corev1.Node) {
	switch kind {
	case 0:
		pod.Spec.Affinity = avoiding(app, hostname)
	case 1:
		pod.Spec.TopologySpreadConstraints = spreadOver(app, zoneLabel)
	case 2:
		pod.Spec.NodeSelector = map[string]string{poolLabel: node.Labels[poolLabel]}
	}
}

// BenchmarkLargeCluster does what `poolguard forecast` does once the objects are read. The memory
// is the most that the process ever took from the system, so it includes the objects.
func BenchmarkLargeCluster(b *testing.B) {
	for _, load := range []struct {
		name     string
		milliCPU int
	}{{"70%-full", 93}, {"97%-full", 130}} {
		cluster, pool := largeCluster(load.milliCPU)
		for _, change := range []struct {
			name string
			play func(*forecast.Forecaster) model.Forecast
		}{
			{"roll", func(f *forecast.Forecaster) model.Forecast { return f.Roll(model.Roll{Surge: 1, AtOnce: 1}, 0) }},
			{"roll-without-surge", func(f *forecast.Forecaster) model.Forecast { return f.Roll(model.Roll{AtOnce: 10}, 0) }},
			{"shrink-to-100", func(f *forecast.Forecaster) model.Forecast {
				f.Roll(model.Roll{Surge: 1, AtOnce: 1}, 0)
				return f.Resize(100)
			}},
		} {
			b.Run(load.name+"/"+change.name, func(b *testing.B) {
				for b.Loop() {
					forecaster := forecast.New(cluster, pool)
					b.ReportMetric(float64(change.play(forecaster).Pods(model.EffectStranded)), "stranded")
					b.ReportMetric(float64(forecaster.SafeSize()), "safe-size")
				}
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.Sys)/(1<<20), "peak-MiB")
			})
		}
	}
}
