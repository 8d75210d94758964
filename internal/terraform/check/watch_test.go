package check

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
)

func TestWatchReloadsWhenAModuleOutsideTheDirectoryChanges(t *testing.T) {
	dir := t.TempDir()
	module := filepath.Join(dir, "pool", "main.tf")
	writeFile(t, filepath.Join(dir, "prod", "main.tf"), `module "m" { source = "../pool" }`)
	writeFile(t, module, "")
	checker := New([]config.Terraform{{Dir: filepath.Join(dir, "prod")}})
	checker.Load(t.Context())

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		ended <- checker.Watch(ctx, func() {
			if len(checker.Judge(Fleet{}).Examined) == 1 {
				cancel()
			}
		})
	}()
	// The watch starts at some moment after this, so keep saving until it answers.
	for saves := time.Tick(2 * debounceDelay); ctx.Err() == nil; {
		writeFile(t, module, nodeGroup("w", "", `"w"`, "2"))
		select {
		case <-saves:
		case <-ctx.Done():
		}
	}
	if err := <-ended; err != nil || len(checker.Judge(Fleet{}).Findings) != 1 {
		t.Errorf("the new pool was not judged: %v", err)
	}
}

// TestMain lets the test binary stand in for `terraform state pull`.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "pull" {
		text, err := os.ReadFile(os.Getenv("TF_WORKSPACE") + ".json")
		if err != nil {
			_, _ = os.Stderr.WriteString("Error: Failed to load state: https://user:hunter2@backend\n")
			os.Exit(1)
		}
		_, _ = os.Stdout.Write(text)
		return
	}
	os.Exit(m.Run())
}

func TestStateCommand(t *testing.T) {
	dir := t.TempDir()
	files := shapes["state"](1)
	writeFile(t, filepath.Join(dir, "main.tf"), files["main.tf"])
	writeFile(t, filepath.Join(dir, "prod.json"), files["terraform.tfstate"])
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	judge := func(workspace string) Result {
		checker := New([]config.Terraform{{Dir: dir, Workspace: workspace, StateCommand: []string{self, "pull"}}})
		checker.Load(t.Context())
		return checker.Judge(Fleet{Pools: []model.Pool{livePool("eks", "id0", 1, 5, 1, 9)}})
	}
	if result := judge("prod"); len(result.Problems) > 0 || !result.Verdicts["id0"].Declared() {
		t.Errorf("not matched by the state's id: %+v", result)
	}
	result := judge("broken")
	if len(result.Problems) != 1 || len(result.Examined) != 1 {
		t.Fatalf("want one problem, and the configuration still judged: %+v", result)
	}
	if text := result.Problems[0].Error(); !strings.Contains(text, "Failed to load state") || strings.Contains(text, "hunter2") {
		t.Errorf("problem: %s", text)
	}
}
