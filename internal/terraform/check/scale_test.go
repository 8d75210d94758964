package check

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
)

func nodeGroup(label, repetition, name, size string) string {
	return fmt.Sprintf(`resource "aws_eks_node_group" %q {
  %s
  cluster_name    = "prod"
  node_group_name = %s
  scaling_config {
    desired_size = %s
    min_size     = 1
    max_size     = 9
  }
}
`, label, repetition, name, size)
}

func repeated(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i))
	}
	return text.String()
}

// shapes are the ways in which a configuration comes to have n pools, p0 to p(n-1).
var shapes = map[string]func(n int) map[string]string{
	"count": func(n int) map[string]string {
		return map[string]string{"main.tf": nodeGroup("w", fmt.Sprint("count = ", n), `"p${count.index}"`, "2")}
	},
	"for_each": func(n int) map[string]string {
		return map[string]string{
			"main.tf": `variable "pools" { type = map(object({ size = number, spot = optional(bool, false) })) }` + "\n" +
				nodeGroup("w", "for_each = length(var.pools) > 0 ? var.pools : {}", "each.key", `try(lookup(var.pools, each.key).size, 1)`),
			"terraform.tfvars": "pools = {\n" + repeated(n, func(i int) string { return fmt.Sprintf("p%d = { size = 2 }\n", i) }) + "}\n",
		}
	},
	"modules": func(n int) map[string]string {
		return map[string]string{
			"main.tf":      fmt.Sprintf("module \"m\" {\n source = \"./pool\"\n count = %d\n name = \"p${count.index}\"\n}\n", n),
			"pool/main.tf": "variable \"name\" {}\n" + nodeGroup("w", "", "var.name", "2"),
		}
	},
	"blocks": func(n int) map[string]string {
		files := map[string]string{}
		for i := range n {
			files[fmt.Sprintf("pools%d.tf", i/100)] += nodeGroup(fmt.Sprint("w", i), "", fmt.Sprintf(`"p%d"`, i), "2")
		}
		return files
	},
	"state": func(n int) map[string]string {
		instances := repeated(n, func(i int) string {
			return fmt.Sprintf(`,{"index_key": %d, "attributes": {"arn": "id%[1]d", "cluster_name": "prod", "node_group_name": "p%[1]d",
				"scaling_config": [{"desired_size": 4, "min_size": 1, "max_size": 9}]}}`, i)
		})
		resource := `{"mode": "managed", "type": "aws_eks_node_group", "name": "w", "instances": [` + instances[1:] + "]}"
		return map[string]string{
			"main.tf":           nodeGroup("w", fmt.Sprint("count = ", n), `"p${count.index}"`, "2"),
			"terraform.tfstate": `{"version": 4, "resources": [` + resource + "]}",
		}
	},
}

func largeCase(t testing.TB, shape string, n int) (*Checker, Fleet) {
	dir := t.TempDir()
	for name, text := range shapes[shape](n) {
		writeFile(t, filepath.Join(dir, name), text)
	}
	var fleet Fleet
	for i := range n {
		pool := livePool("eks", fmt.Sprint("id", i), 1, 5, 1, 9)
		pool.Name, pool.Cluster.Name = fmt.Sprint("p", i), "prod"
		fleet.Pools = append(fleet.Pools, pool)
	}
	return New([]config.Terraform{{Dir: dir}}), fleet
}

func TestEveryShapeGivesEachPoolItsShrink(t *testing.T) {
	const n = 250
	for shape := range shapes {
		checker, fleet := largeCase(t, shape, n)
		checker.Load(t.Context())
		result := checker.Judge(fleet)
		for _, pool := range fleet.Pools {
			if f := result.Verdicts[pool.ID].Findings; len(f) != 1 || !f[0].Shrinks || f[0].To != model.Known(2) {
				t.Fatalf("%s: %s has %+v; problems %v", shape, pool.Name, f, result.Problems)
			}
		}
	}
}

// BenchmarkCheck reads and judges n pools. Run one at a time for the memory
// figure, which is all that the process has taken from the system.
func BenchmarkCheck(b *testing.B) {
	for _, shape := range []string{"count", "for_each", "modules", "blocks", "state"} {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", shape, n), func(b *testing.B) {
				checker, fleet := largeCase(b, shape, n)
				for b.Loop() {
					fresh := New(checker.dirs)
					fresh.Load(b.Context())
					if got := len(fresh.Judge(fleet).Findings); got != n {
						b.Fatalf("%d findings, want %d", got, n)
					}
				}
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
			})
		}
	}
}

// BenchmarkJudge is the cost that each poll of the dashboard pays.
func BenchmarkJudge(b *testing.B) {
	checker, fleet := largeCase(b, "count", 10_000)
	checker.Load(b.Context())
	for b.Loop() {
		checker.Judge(fleet)
	}
}
