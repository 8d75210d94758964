package fix

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

func edit(file, add, replace string) model.Edit {
	return model.Edit{Resource: model.Resource{File: file, Type: "t", Name: "n"}, Add: add, Replace: replace}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// fixed returns the file after the edit, and how many patches that took.
func fixed(t *testing.T, text string) (string, int) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "main.tf")
	write(t, path, text)
	patches, refusals := Prepare(hclfile.SandboxOf(dir), []model.Edit{edit(path, "a[0].b", "b"), edit(path, "a[0].b", "b")}, nil)
	if len(refusals) > 0 {
		t.Fatal(refusals)
	}
	for _, patch := range patches {
		if err := patch.Write(); err != nil {
			t.Fatal(err)
		}
	}
	after, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(after), len(patches)
}

func TestOnlyTheNeededBytesChange(t *testing.T) {
	for _, c := range []struct{ before, after string }{
		{"{\n  x   =1 # kept\n}", "{\n  x   =1 # kept\n\n  lifecycle {\n    ignore_changes = [a[0].b]\n  }\n}"},
		{"{\n\tx = 1\n}", "{\n\tx = 1\n\n\tlifecycle {\n\t\tignore_changes = [a[0].b]\n\t}\n}"},
		{"{ x = 1 }", "{\n  x = 1\n\n  lifecycle {\n    ignore_changes = [a[0].b]\n  }\n}"},
		{"{\n  lifecycle {}\n}", "{\n  lifecycle {\n    ignore_changes = [a[0].b]\n  }\n}"},
		{
			"{\n  lifecycle { prevent_destroy = true }\n}",
			"{\n  lifecycle {\n    prevent_destroy = true\n    ignore_changes = [a[0].b]\n  }\n}",
		},
		{"{\n  lifecycle { ignore_changes = [] }\n}", "{\n  lifecycle { ignore_changes = [a[0].b] }\n}"},
		{"{\n  lifecycle { ignore_changes = [x, y[\"k\"],] }\n}", "{\n  lifecycle { ignore_changes = [x, y[\"k\"], a[0].b,] }\n}"},
		{"{\n  lifecycle { ignore_changes = [\"b\", \"x\"] }\n}", "{\n  lifecycle { ignore_changes = [\"a[0].b\", \"x\"] }\n}"},
		{
			"{\n  lifecycle {\n    ignore_changes = [ # why\n      x # last\n    ]\n  }\n}",
			"{\n  lifecycle {\n    ignore_changes = [ # why\n      a[0].b,\n      x # last\n    ]\n  }\n}",
		},
	} {
		for _, saved := range []func(string) string{
			func(block string) string {
				return "# é\nresource \"t\" \"n\" " + block + "\nresource \"t\" \"other\"   {}\n"
			},
			func(block string) string {
				return "\ufeffresource \"t\" \"n\" " + strings.ReplaceAll(block+"\n", "\n", "\r\n")
			},
		} {
			got, _ := fixed(t, saved(c.before))
			if got != saved(c.after) {
				t.Errorf("got\n%q\nwant\n%q", got, saved(c.after))
			}
			if _, patches := fixed(t, got); patches != 0 {
				t.Errorf("a second run changes %q", got)
			}
		}
	}
}

func TestFilesThatAreNotTheUsersAreRefused(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{".terraform/modules/m/main.tf", ".git/main.tf", "../outside.tf"} {
		path := filepath.Join(dir, "repo", name)
		write(t, path, "resource \"t\" \"n\" {}\n")
		patches, refusals := Prepare(hclfile.SandboxOf(filepath.Join(dir, "repo")), []model.Edit{edit(path, "b", "")}, nil)
		if len(patches) != 0 || len(refusals) != 1 {
			t.Errorf("%s: %d patches, refusals %v", name, len(patches), refusals)
		}
	}
}

func TestAFileEditedMeanwhileIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "main.tf")
	write(t, path, "resource \"t\" \"n\" {}\n")
	patches, _ := Prepare(hclfile.SandboxOf(filepath.Dir(path)), []model.Edit{edit(path, "b", "")}, nil)
	write(t, path, "# newer\n")
	if err := patches[0].Write(); err == nil {
		t.Error("the newer file was overwritten")
	}
}
