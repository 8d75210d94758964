package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
)

// checkJSON runs `poolguard check` with an empty configuration file.
func checkJSON(t testing.TB, args ...string) (report.Check, int) {
	t.Helper()
	settings := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(settings, []byte("version: 1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var out, errs bytes.Buffer
	streams := Streams{In: strings.NewReader(""), Out: &out, Err: &errs}
	code := Run(append([]string{"check", "-o", "json", "--config", settings}, args...), streams, nil)
	var document report.Check
	if err := json.Unmarshal(out.Bytes(), &document); err != nil {
		t.Fatalf("exit %d: %v\n%s%s", code, err, &out, &errs)
	}
	return document, code
}

func satisfies(got, want report.Finding) bool {
	sameAddress := want.Address == "" || got.Address == want.Address
	samePool := want.Pool == nil || (got.Pool != nil && *got.Pool == *want.Pool)
	sameSizes := !want.From.IsKnown() || (got.From == want.From && got.To == want.To)
	return got.Rule == want.Rule && got.Severity == want.Severity && sameAddress && samePool && sameSizes
}

// Each case holds a configuration, the live pools and the findings that must
// come of them. It must read the same when it is saved on Windows.
func TestCheckCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/check/cases/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".txtar")
		t.Run(name, func(t *testing.T) { runCheckCase(t, path, false) })
		t.Run(name+"-crlf-bom", func(t *testing.T) { runCheckCase(t, path, true) })
	}
}

func runCheckCase(t *testing.T, path string, windows bool) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	args := []string{dir, "--fleet", filepath.Join(dir, "fleet.json")}
	var expected struct {
		Exit        int
		Findings    []report.Finding
		FixMentions string
	}
	for i, file := range archive.Files {
		switch file.Name {
		case "expected.json":
			if err := json.Unmarshal(file.Data, &expected); err != nil {
				t.Fatal(err)
			}
		case "plan.json":
			args = append(args, "--plan", filepath.Join(dir, file.Name))
		}
		if windows {
			archive.Files[i].Data = append([]byte("\ufeff"), bytes.ReplaceAll(file.Data, []byte("\n"), []byte("\r\n"))...)
		}
	}
	if err := txtar.Write(archive, dir); err != nil {
		t.Fatal(err)
	}
	got, code := checkJSON(t, args...)

	wantCode := expected.Exit
	for _, want := range expected.Findings {
		if !slices.ContainsFunc(got.Findings, func(f report.Finding) bool { return satisfies(f, want) }) {
			t.Errorf("missing %+v\nin %+v", want, got.Findings)
		}
		if want.Severity != model.SeverityInfo {
			wantCode = max(wantCode, session.ExitFailed)
		}
	}
	for _, f := range got.Findings {
		isExpected := slices.ContainsFunc(expected.Findings, func(want report.Finding) bool { return satisfies(f, want) })
		if f.Severity != model.SeverityInfo && !isExpected {
			t.Errorf("unexpected %+v", f)
		}
	}
	if expected.FixMentions != "" && !regexp.MustCompile(expected.FixMentions).MatchString(got.Findings[0].Fix) {
		t.Errorf("the fix does not mention %s: %s", expected.FixMentions, got.Findings[0].Fix)
	}
	if len(got.Resources)+len(got.Findings) == 0 {
		t.Error("no pool was seen")
	}
	if code != wantCode {
		t.Errorf("exit code %d, want %d", code, wantCode)
	}
}
