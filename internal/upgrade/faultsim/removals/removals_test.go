// Package removals shows that the fault simulation notices when a safeguard is taken out.
// It is a package of its own so that it has its own time limit.
package removals

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// removal is an edit that takes one safeguard out of the product's source.
type removal struct {
	safeguard, file, old, replacement string
	// rule must be among those that then break.
	rule int
}

var removals = []removal{
	{
		safeguard: "the fresh read", rule: 1, file: "../../driver/send.go",
		old: "pool, err := d.reread(ctx, write)", replacement: "pool, err := d.last.Pool, error(nil)",
	},
	{
		safeguard: "the record before the write", rule: 3, file: "../../driver/driver.go",
		old:         "if !d.isStored() || reflect.DeepEqual(",
		replacement: "if p := d.state.Record.PendingWrite; (p != nil && !p.Accepted) || !d.isStored() || reflect.DeepEqual(",
	},
	{
		safeguard: "the Lease", rule: 7, file: "../../../record/store/lease.go",
		old: "_, machine := splitHolder(holder)", replacement: "_, machine := splitHolder(holder); key += record.Key(\"-\" + machine)",
	},
}

var failedCount = regexp.MustCompile(`\d+ seeds that .*`)

// Each build stops at the first seed that breaks its rule.
func TestTheSimulationCatchesARemovedSafeguard(t *testing.T) {
	if os.Getenv("POOLGUARD_TEST_LONG") == "" {
		t.Skip("it builds the simulation three times; set POOLGUARD_TEST_LONG=1")
	}
	for _, r := range removals {
		t.Run(r.safeguard, func(t *testing.T) {
			output, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", r.overlay(t), "..",
				"-run", "Safety", "-until", fmt.Sprint(r.rule)).CombinedOutput()
			if !strings.Contains(string(output), fmt.Sprint("seeds that broke rule ", r.rule)) {
				t.Fatalf("no seed broke rule %d:\n%s", r.rule, output)
			}
			t.Log(strings.Join(failedCount.FindAllString(string(output), -1), "; "))
		})
	}
}

// overlay returns a file for go's -overlay flag, which builds with the edit and leaves the source alone.
func (r removal) overlay(t *testing.T) string {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	source, err := os.ReadFile(r.file)
	must(err)
	if strings.Count(string(source), r.old) != 1 {
		t.Fatalf("%s no longer has %q once: point this removal at where %s is now", r.file, r.old, r.safeguard)
	}
	dir := t.TempDir()
	edited, overlay := filepath.Join(dir, "edited.go"), filepath.Join(dir, "overlay.json")
	must(os.WriteFile(edited, []byte(strings.Replace(string(source), r.old, r.replacement, 1)), 0o600))
	text, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{r.file: edited}})
	must(err)
	must(os.WriteFile(overlay, text, 0o600))
	return overlay
}
