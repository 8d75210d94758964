package check

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/poolguard/poolguard/internal/config"
)

// benchmarkFiles reads and judges a tree that declares so many pools.
func benchmarkFiles(b *testing.B, files map[string]string, pools int) {
	dir := b.TempDir()
	size := 0
	for name, text := range files {
		writeFile(b, filepath.Join(dir, name), text)
		size += len(text)
	}
	for b.Loop() {
		checker := New([]config.Terraform{{Dir: dir}})
		checker.Load(b.Context())
		if result := checker.Judge(Fleet{}); len(result.Examined) != pools || len(result.Problems) > 0 {
			b.Fatalf("%d pools, want %d; problems %v", len(result.Examined), pools, result.Problems)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(size)/1e6, "input-MB")
}

func manifest(name string, bytes int) string {
	const lines = "    description: The name of the ${var.kind} that this refers to.\n    properties:\n      type: string\n"
	body := repeated(bytes/len(lines), func(int) string { return lines })
	return fmt.Sprintf("resource \"kubectl_manifest\" %q {\n  yaml_body = <<-YAML\n%s  YAML\n}\n", name, body)
}

func BenchmarkHeredoc(b *testing.B) {
	for _, megabytes := range []int{1, 2, 4} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			text := manifest("crd", megabytes*1e6) + nodeGroup("w", "", `"w"`, "2")
			benchmarkFiles(b, map[string]string{"main.tf": text}, 1)
		})
	}
}

// BenchmarkCRDs is a directory of 20 custom resource definitions of 400 kB each.
func BenchmarkCRDs(b *testing.B) {
	files := map[string]string{"main.tf": nodeGroup("w", "", `"w"`, "2")}
	for i := range 20 {
		files[fmt.Sprintf("crd%d.tf", i)] = manifest(fmt.Sprint("crd", i), 400_000)
	}
	benchmarkFiles(b, files, 1)
}

func buckets(prefix string) string {
	return repeated(8, func(i int) string {
		return fmt.Sprintf(`resource "aws_s3_bucket" "%s%d" {
  # Logs are kept for a year, as the audit asks.
  bucket        = "${var.name}-logs-%[2]d"
  force_destroy = var.name != "prod"
  tags          = merge(local.tags, { Name = "logs", Team = "platform" })
}

`, prefix, i)
	})
}

// BenchmarkRepository is 5,000 files: 400 root modules with two environments and a pool each, and 100 libraries.
func BenchmarkRepository(b *testing.B) {
	files := map[string]string{}
	for i := range 500 {
		dir, others := fmt.Sprintf("modules/m%d/", i), 9
		main := `variable "name" {}` + "\n" + nodeGroup("w", "", "var.name", "2")
		if i >= 100 {
			dir, others = fmt.Sprintf("stacks/s%d/", i), 7
			main = fmt.Sprintf("variable \"name\" {}\nmodule \"m\" {\n source = \"../../modules/m%d\"\n name = var.name\n}\n", i%100)
			files[dir+"envs/prod.tfvars"], files[dir+"envs/dev.tfvars"] = `name = "prod"`, `name = "dev"`
		}
		files[dir+"main.tf"] = main
		for j := range others {
			files[fmt.Sprintf("%sfile%d.tf", dir, j)] = buckets(fmt.Sprintf("b%d_", j))
		}
	}
	benchmarkFiles(b, files, 800)
}

// BenchmarkEnvironments is one root module with a variables file for each environment.
func BenchmarkEnvironments(b *testing.B) {
	for _, environments := range []int{100, 1000, 4000} {
		b.Run(fmt.Sprint(environments), func(b *testing.B) {
			const variables = "variable \"name\" {}\nvariable \"size\" {}\n"
			files := map[string]string{"main.tf": variables + nodeGroup("w", "", "var.name", "var.size")}
			files["envs/common.tfvars"] = "size = 2\n"
			for i := range environments {
				files[fmt.Sprintf("envs/e%d.tfvars", i)] = fmt.Sprintf("name = \"pool-%d\"\n", i)
			}
			benchmarkFiles(b, files, environments)
		})
	}
}
