package check

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/rules"
	"github.com/poolguard/poolguard/internal/terraform/state"
)

// tofu is OpenTofu with the aws and google providers from one conda prefix.
type tofu struct{ binary, plugins string }

func findTofu(t testing.TB) tofu {
	t.Helper()
	binary, err := exec.LookPath("tofu")
	if prefix := os.Getenv("POOLGUARD_TEST_TOOLS"); prefix != "" {
		binary, err = exec.LookPath(filepath.Join(prefix, "bin", "tofu"))
	}
	if err != nil {
		t.Skip("tofu is missing: put it on PATH, or set POOLGUARD_TEST_TOOLS to a conda prefix with opentofu")
	}
	plugins := filepath.Join(filepath.Dir(filepath.Dir(binary)), "plugins")
	for _, provider := range []string{"aws", "google"} {
		if _, err := os.Stat(filepath.Join(plugins, "registry.terraform.io", "hashicorp", provider)); err != nil {
			t.Skipf("terraform-provider-%s is missing under %s; install it from conda-forge", provider, plugins)
		}
	}
	return tofu{binary, plugins}
}

func (tf tofu) run(t testing.TB, dir string, args ...string) []byte {
	t.Helper()
	command := exec.CommandContext(t.Context(), tf.binary, args...)
	command.Dir = dir
	// Any request that a provider makes after all goes to a closed loopback port.
	command.Env = []string{
		"HOME=" + dir, "TF_IN_AUTOMATION=1", "TF_CLI_ARGS=-no-color", "AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST=127.0.0.1:1",
		"HTTPS_PROXY=http://127.0.0.1:1", "HTTP_PROXY=http://127.0.0.1:1",
	}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("tofu %v: %v\n%s", args, err, &stderr)
	}
	return out
}

// trial is a scenario as written, after --fix, or after its printed fix. One plan covers them all.
type trial struct {
	scenario
	repair, file string
}

func (tr trial) label() string   { return tr.name + "-" + tr.repair }
func (tr trial) address() string { return tr.kind + "." + tr.label() }
func (tr trial) named(text string) string {
	return strings.ReplaceAll(text, "NAME", tr.label())
}

const (
	stateFormat  = `{"version": 4, "terraform_version": "1.6.0", "serial": 1, "lineage": "test", "resources": [%s]}`
	recordFormat = `{"mode": "managed", "type": %q, "name": %q, "provider": "provider[\"registry.terraform.io/hashicorp/%s\"]",
		"instances": [{"schema_version": %d, "attributes": {%s}}]}`
)

func writeTrials(t testing.TB, dir string, trials []trial) (fleet Fleet) {
	var records []string
	for i := range trials {
		tr := &trials[i]
		tr.file = filepath.Join(dir, tr.label()+".tf")
		writeFile(t, tr.file, fmt.Sprintf("resource %q %q {\n%s}\n", tr.kind, tr.label(), tr.named(tr.body)))
		provider, _, _ := strings.Cut(tr.kind, "_")
		schema := map[string]int{"google_container_node_pool": 1, "google_container_cluster": 2, "aws_autoscaling_group": 1}[tr.kind]
		records = append(records, fmt.Sprintf(recordFormat, tr.kind, tr.label(), provider, schema, tr.named(tr.state)))
		pool := tr.live
		pool.ID, pool.Ref = model.PoolID(tr.named(string(pool.ID))), tr.label()
		fleet.Pools = append(fleet.Pools, pool)
	}
	writeFile(t, filepath.Join(dir, "terraform.tfstate"), fmt.Sprintf(stateFormat, strings.Join(records, ",\n")))
	return fleet
}

// outcome is what happens to a pool: it is replaced, or it ends at a size.
type outcome struct {
	replaced bool
	size     int
}

func predicted(result Result, tr trial) outcome {
	end := outcome{size: tr.live.Desired.Or(0)}
	for _, f := range result.Findings {
		if f.Pool == tr.label() && f.Rule == rules.PoolReplaced {
			return outcome{replaced: true}
		}
		if f.Pool == tr.label() && f.Rule == rules.CountResets {
			end.size = f.To.Or(-1)
		}
	}
	return end
}

func planned(t *testing.T, plan *tfjson.Plan, tr trial) outcome {
	for _, change := range plan.ResourceChanges {
		if change.Address != tr.address() {
			continue
		}
		if change.Change.Actions.Replace() {
			t.Logf("%s is replaced for %v", tr.label(), change.Change.ReplacePaths)
			return outcome{replaced: true}
		}
		value := change.Change.After
		for _, step := range tr.count {
			if blocks, ok := value.([]any); ok {
				value = blocks[0]
			}
			value = value.(map[string]any)[step]
		}
		return outcome{size: int(value.(float64)) * tr.live.ZoneCount()}
	}
	t.Fatalf("the plan has no %s", tr.address())
	return outcome{}
}

var ignoreLine = regexp.MustCompile(`ignore_changes = .*`)

// applyPrintedFix does what a person would do with a finding's printed lines.
func applyPrintedFix(t *testing.T, f model.Finding) {
	text := readFile(t, f.File)
	switch first, _, _ := strings.Cut(f.Fix, "\n"); {
	case strings.HasPrefix(first, "# in the resource's lifecycle block"):
		text = ignoreLine.ReplaceAllLiteralString(text, ignoreLine.FindString(f.Fix))
	case first == "lifecycle {":
		text = strings.TrimSuffix(text, "}\n") + f.Fix + "\n}\n"
	default:
		lines := strings.Split(text, "\n")
		if opening, _, inBlock := strings.Cut(lines[f.Line-1], "{ "); inBlock && !strings.HasPrefix(first, "#") {
			first = opening + "{ " + first + " }"
		}
		lines[f.Line-1] = first
		text = strings.Join(lines, "\n")
	}
	writeFile(t, f.File, text)
}

func repair(t *testing.T, checker *Checker, findings []model.Finding) {
	var automatic []model.Finding
	for _, f := range findings {
		if strings.HasSuffix(f.Pool, "-fixed") {
			automatic = append(automatic, f)
		} else if strings.HasSuffix(f.Pool, "-typed") && f.Severity == model.SeverityError {
			applyPrintedFix(t, f)
		}
	}
	if _, err := checker.Fixes(t.Context(), Fleet{}, automatic).Write(); err != nil {
		t.Fatal(err)
	}
}

func TestIntegrationPredictionsMatchRealPlans(t *testing.T) {
	tf, dir := findTofu(t), t.TempDir()
	var trials []trial
	for _, s := range scenarios {
		trials = append(trials, trial{scenario: s, repair: "asis"}, trial{scenario: s, repair: "typed"})
		if !s.printedOnly {
			trials = append(trials, trial{scenario: s, repair: "fixed"})
		}
	}
	fleet := writeTrials(t, dir, trials)
	writeFile(t, filepath.Join(dir, "providers.tf"), readFile(t, "testdata/real/providers.tf"))
	dirs := []config.Terraform{{Dir: dir}}
	checker := New(dirs)
	checker.Load(t.Context())
	repair(t, checker, checker.Judge(fleet).Findings)
	checker.Load(t.Context())
	fromState := checker.Judge(fleet)

	tf.run(t, dir, "init", "-plugin-dir="+tf.plugins)
	tf.run(t, dir, "plan", "-refresh=false", "-out=tfplan")
	text := tf.run(t, dir, "show", "-json", "tfplan")
	var plan tfjson.Plan
	if err := json.Unmarshal(text, &plan); err != nil {
		t.Fatal(err)
	}
	saved, err := state.ParsePlan("plan.json", text)
	if err != nil {
		t.Fatal(err)
	}
	checker = NewWith(dirs, Inputs{Plan: saved})
	checker.Load(t.Context())
	fromPlan := checker.Judge(fleet)

	for _, tr := range trials {
		actual := planned(t, &plan, tr)
		if got := predicted(fromState, tr); got != actual {
			t.Errorf("%s: predicted %+v, but tofu plans %+v", tr.label(), got, actual)
		}
		if got := predicted(fromPlan, tr); got != actual {
			t.Errorf("%s: read %+v from a plan that says %+v", tr.label(), got, actual)
		}
		if untouched := (outcome{size: tr.live.Desired.Or(0)}); tr.repair != "asis" && actual != untouched {
			t.Errorf("%s: after the fix, tofu still plans %+v", tr.label(), actual)
		}
	}
}

var withoutGoogle = regexp.MustCompile(`(?s)provider "google".*|google = [^\n]*`)

// BenchmarkEKSDirectory times check and a real plan on the same directory.
func BenchmarkEKSDirectory(b *testing.B) {
	dir := b.TempDir()
	var trials []trial
	for _, s := range scenarios {
		if s.kind == "aws_eks_node_group" {
			trials = append(trials, trial{scenario: s, repair: "asis"})
		}
	}
	fleet := writeTrials(b, dir, trials)
	writeFile(b, filepath.Join(dir, "providers.tf"), withoutGoogle.ReplaceAllString(readFile(b, "testdata/real/providers.tf"), ""))
	b.Run("check", func(b *testing.B) {
		for b.Loop() {
			checker := New([]config.Terraform{{Dir: dir}})
			checker.Load(b.Context())
			if got := len(checker.Judge(fleet).Verdicts); got != len(trials) {
				b.Fatalf("%d pools matched, want %d", got, len(trials))
			}
		}
	})
	b.Run("tofu-plan", func(b *testing.B) {
		tf := findTofu(b)
		tf.run(b, dir, "init", "-plugin-dir="+tf.plugins)
		for b.Loop() {
			tf.run(b, dir, "plan", "-refresh=false")
		}
	})
}
