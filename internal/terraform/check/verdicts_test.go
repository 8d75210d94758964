package check

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/internal/terraform/state"
)

// TestVerdicts runs testdata/verdicts. In each archive, fleet.json and plan.json
// are optional evidence, and "want" lists every finding as
//
//	SEVERITY RULE ADDRESS [FROM→TO] [shrinks] [| text in its message or fix]
//
// An "advice" file lists the advice and the resize warning for the first live pool.
func TestVerdicts(t *testing.T) {
	paths, err := filepath.Glob("testdata/verdicts/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			files := unpack(t, path)
			checker, fleet := loadCase(t, files)
			result := checker.Judge(fleet)
			if len(result.Problems) > 0 {
				t.Fatal(result.Problems)
			}
			compareFindings(t, result.Findings, string(files["want"]))
			if want, ok := files["advice"]; ok {
				id := fleet.Pools[0].ID
				got := strings.Join(append(checker.Advice(fleet, id), checker.ResizeWarning(fleet, id)), "\n")
				if strings.TrimSpace(got) != string(bytes.TrimSpace(want)) {
					t.Errorf("advice:\n%s\nwant:\n%s", got, want)
				}
			}
		})
	}
}

func unpack(t *testing.T, path string) map[string][]byte {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	files := map[string][]byte{}
	for _, file := range archive.Files {
		files[file.Name] = file.Data
		writeFile(t, file.Name, string(file.Data))
	}
	return files
}

func loadCase(t *testing.T, files map[string][]byte) (*Checker, Fleet) {
	var fleet Fleet
	var inputs Inputs
	var err error
	if text, ok := files["fleet.json"]; ok {
		fleet.Complete = map[model.Cloud]bool{"ionos": true, "eks": true, "gke": true, "ibm": true, "aks": true}
		fleet.Pools, _, err = report.ReadFleet(bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
	}
	if text, ok := files["plan.json"]; ok {
		inputs.Plan, err = state.ParsePlan("plan.json", text)
		if err != nil {
			t.Fatal(err)
		}
	}
	checker := NewWith([]config.Terraform{{Dir: "."}}, inputs)
	checker.Load(t.Context())
	return checker, fleet
}

func headline(f model.Finding) string {
	text := fmt.Sprint(f.Severity, " ", f.Rule, " ", f.Address)
	if f.From.IsKnown() {
		text += fmt.Sprintf(" %s→%s", f.From, f.To)
	}
	if f.Shrinks {
		text += " shrinks"
	}
	return text
}

func compareFindings(t *testing.T, findings []model.Finding, want string) {
	for line := range strings.Lines(want) {
		parts := strings.Split(strings.TrimSpace(line), " | ")
		i := slices.IndexFunc(findings, func(f model.Finding) bool {
			lacks := func(part string) bool { return !strings.Contains(f.Message+f.Fix, part) }
			return headline(f) == parts[0] && !slices.ContainsFunc(parts[1:], lacks)
		})
		if i < 0 {
			t.Errorf("missing: %s", line)
			continue
		}
		findings = slices.Delete(findings, i, i+1)
	}
	for _, f := range findings {
		t.Errorf("unexpected: %s | %s | %s", headline(f), f.Message, f.Fix)
	}
}
