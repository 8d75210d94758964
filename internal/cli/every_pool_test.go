package cli

import (
	"bytes"
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

func TestEveryCommandTakesEveryPoolOfTheDemo(t *testing.T) {
	fleet, err := demo.Start(demo.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fleet.Close() })
	t.Setenv("HOME", t.TempDir())
	for _, variable := range fleet.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	run := func(args ...string) (code int, output string) {
		var out, errs bytes.Buffer
		code = Run(args, Streams{In: strings.NewReader(""), Out: &out, Err: &errs}, nil)
		return code, cmp.Or(out.String(), errs.String())
	}
	_, status := run("status", "-o", "json")
	pools, _, err := report.ReadFleet(strings.NewReader(status))
	if err != nil || len(pools) < 10 {
		t.Fatalf("%d pools, %v", len(pools), err)
	}
	// Terraform would have every command poll every source.
	config := os.Getenv("POOLGUARD_CONFIG")
	text, _ := os.ReadFile(config)
	sources, _, _ := bytes.Cut(text, []byte("\nterraform:"))
	if err := os.WriteFile(config, sources, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, pool := range pools {
		for _, command := range []string{
			"forecast", "forecast --desired 1", "report", "watch --timeout 0s", "freeze --dry-run", "thaw --dry-run", "abort --dry-run",
			"resume --dry-run", "scale --max 30 --dry-run", "upgrade --dry-run --to 1.33", "preflight --to 1.33",
		} {
			if strings.HasPrefix(command, "watch") && pool.State == model.StateUpgrading {
				continue // it would follow the roll to its end
			}
			if code, output := run(append(strings.Fields(command), pool.Ref)...); code > 1 || output == "" {
				t.Errorf("%s %s: exit %d\n%s", command, pool.Ref, code, output)
			}
		}
	}
}
