package check

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/rules"
)

// FuzzAdopt checks that --adopt changes only values, that what it does not refuse then agrees with the
// live pool, that a pool which already agreed still does, and that a second run changes nothing.
func FuzzAdopt(f *testing.F) {
	f.Add(`"1.32"`, "1", "5", "5", "", uint8(9))
	f.Add("var.k8s", "var.sizes.min", "var.sizes.max", "7", "k8s = \"1.32\" # old\r\nsizes = { min = 1, max = \"5\" }\r\n", uint8(4))
	f.Add("var.k8s", "local.n", "local.n", "local.n + 4", "\ufeffk8s = 1.3\n", uint8(6))
	f.Add(`"1.34"`, `try(var.sizes["min"], 1)`, `lookup(var.sizes, "max", 5)`, "(7)", "sizes = {}", uint8(200))
	f.Add(`"${"1.32"}"`, "true ? 1 : 2", "[3, 5][1]", "local.n * 2 + 1", "", uint8(3))
	f.Fuzz(func(t *testing.T, version, low, high, otherHigh, variables string, liveHigh uint8) {
		const group = "resource \"aws_eks_node_group\" %q {\ncluster_name = \"c\"\nnode_group_name = %[1]q\nversion = %s\n" +
			"scaling_config {\nmin_size = %s\nmax_size = %s\n}\n}\n"
		dir := t.TempDir()
		files := map[string]string{
			filepath.Join(dir, "terraform.tfvars"): variables,
			filepath.Join(dir, "main.tf"): "variable \"k8s\" {}\nvariable \"sizes\" {}\nlocals { n = 3 }\n" +
				fmt.Sprintf(group, "a", version, low, high) + fmt.Sprintf(group, "b", "null", "2", otherHigh),
		}
		for path, text := range files {
			writeFile(t, path, text)
		}
		fleet := Fleet{Pools: []model.Pool{livePool("eks", "a", 1, 2, 2, 3+int(liveHigh)), livePool("eks", "b", 1, 2, 2, 7)}}
		for i := range fleet.Pools {
			pool := &fleet.Pools[i]
			pool.Name, pool.Ref, pool.Cluster.Name, pool.Version = string(pool.ID), string(pool.ID), "c", "1.33"
		}
		before := loaded(t, dir)
		proposal := before.Adoption(t.Context(), fleet, nil)
		if _, err := proposal.Write(); err != nil {
			t.Fatal(err)
		}
		for path, text := range files {
			if now := readFile(t, path); withoutValues(now) != withoutValues(text) {
				t.Errorf("more than values changed:\n%q\n%q", text, now)
			}
		}
		after := loaded(t, dir)
		was, now := before.Judge(fleet), after.Judge(fleet)
		if len(now.Problems) > len(was.Problems) || len(now.Examined) != len(was.Examined) {
			t.Fatalf("it broke the configuration: %v", now.Problems)
		}
		for _, left := range rules.Adoptions(after.loaded.Load().Pools, fleet) {
			if !strings.Contains(strings.Join(proposal.Remarks, "\n"), left.Pool+" is not adopted") {
				t.Errorf("%+v is left, and no remark says so: %v", left, proposal.Remarks)
			}
		}
		if again := after.Adoption(t.Context(), fleet, nil); len(again.Patches) > 0 {
			t.Errorf("a second run changes %s", again.Patches[0].Text())
		}
	})
}

var valueText = regexp.MustCompile(`"?[\w.+-]+"?`)

func withoutValues(text string) string { return valueText.ReplaceAllString(text, "_") }
