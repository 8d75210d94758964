package terragrunt

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

var units = []string{"live/shallow", "live/deep"}

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func enterEstate(t *testing.T) {
	archive := must[*txtar.Archive](t)(txtar.ParseFile("testdata/estate.txtar"))
	t.Chdir(must[string](t)(filepath.EvalSymlinks(t.TempDir())))
	t.Setenv("POOL_TEAM", "search")
	if err := txtar.Write(archive, "."); err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, dir string) *Unit {
	options := Options{Sandbox: hclfile.SandboxOf("."), Environ: os.Environ()}
	return must[*Unit](t)(Read(eval.NewLoader(nil), filepath.FromSlash(dir), options))
}

func decode(t *testing.T, text []byte, into any) {
	t.Helper()
	if err := json.Unmarshal(text, into); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
}

func wantRendered(t *testing.T, dir, source string, inputs map[string]any) {
	t.Helper()
	var want struct {
		Source string
		Inputs map[string]any
	}
	decode(t, must[[]byte](t)(os.ReadFile(filepath.Join(dir, "want.json"))), &want)
	if source != want.Source || !reflect.DeepEqual(inputs, want.Inputs) {
		t.Errorf("%s:\ngot  %s %v\nwant %s %v", dir, source, inputs, want.Source, want.Inputs)
	}
}

func TestSourcesAndInputs(t *testing.T) {
	enterEstate(t)
	for _, dir := range units {
		unit := read(t, dir)
		var inputs map[string]any
		decode(t, must[[]byte](t)(ctyjson.SimpleJSONValue{Value: tfvalue.Of(unit.Inputs.Object()).Raw()}.MarshalJSON()), &inputs)
		wantRendered(t, dir, unit.Source, inputs)
	}
}

func TestNothingIsRunAndNoMockIsBelieved(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "terragrunt.hcl", `
		dependency "vpc" {
		  config_path  = "../vpc"
		  mock_outputs = { n = 1 }
		}
		inputs = {
		  command = try(run_cmd("touch", "ran"), 1)
		  output  = try(dependency.vpc.outputs.n, 1)
		  unset   = try(get_env("POOL_UNSET"), 1)
		  plain   = 1
		}`)
	for name, value := range read(t, ".").Inputs.Object().AsValueMap() {
		if value.IsKnown() != (name == "plain") {
			t.Errorf("%s is %#v", name, value)
		}
	}
	if exists("ran") {
		t.Error("run_cmd was executed")
	}
}

func TestLocate(t *testing.T) {
	enterEstate(t)
	write(t, ".git/config", "[remote \"origin\"]\n\turl = git@example.com:acme/infra.git\n")
	nodes := filepath.Join("modules", "nodes")
	const own, other = "git::https://example.com/acme/infra.git//modules/nodes?ref=v2", "git@example.com:acme/other.git//modules/nodes"
	for source, want := range map[string]Location{
		"../../modules//nodes":                 {Dir: nodes, Local: true},
		"${get_repo_root()}/modules///nodes":   {Dir: nodes, Local: true},
		"tfr:///acme/eks/aws//sub?version=1.2": {Address: "acme/eks/aws//sub", Version: "1.2"},
		own:                                    {Dir: nodes, Assumed: true, Address: own},
		other:                                  {Address: other},
		`${run_cmd("echo")}`:                   {},
	} {
		write(t, "live/unit/terragrunt.hcl", `terraform { source = "`+source+`" }`)
		if got := read(t, "live/unit").Locate(hclfile.SandboxOf(".")); got != want {
			t.Errorf("%s: got %+v, want %+v", source, got, want)
		}
	}
}

func run(t *testing.T, dir string, command ...string) []byte {
	t.Helper()
	program := exec.CommandContext(t.Context(), command[0], command[1:]...)
	program.Dir = dir
	program.Env = append(os.Environ(), "TG_TF_PATH=tofu", "TG_NON_INTERACTIVE=true", "HOME="+t.TempDir(), "GIT_CONFIG_NOSYSTEM=1")
	out, err := program.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("%v: %s", command, exit.Stderr)
	}
	return must[[]byte](t)(out, err)
}

// TestIntegrationRealTerragruntAgrees compares the same answers with the real program's.
func TestIntegrationRealTerragruntAgrees(t *testing.T) {
	for _, program := range []string{"terragrunt", "tofu", "git"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(program, "is not installed")
		}
	}
	enterEstate(t)
	run(t, ".", "git", "init", "-q")
	for _, dir := range units {
		var rendered struct {
			Terraform struct{ Source string }
			Inputs    map[string]any
		}
		decode(t, run(t, dir, "terragrunt", "render", "--json"), &rendered)
		wantRendered(t, dir, rendered.Terraform.Source, rendered.Inputs)
	}

	run(t, ".", "git", "add", "modules")
	run(t, ".", "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Add a module")
	run(t, ".", "git", "tag", "v1")
	useRef := func(ref string) {
		write(t, "live/git/terragrunt.hcl", `terraform { source = "git::file://${get_repo_root()}//modules/nodes?ref=`+ref+`" }`)
	}
	useRef("v1")
	run(t, "live/git", "terragrunt", "init")
	if got := read(t, "live/git").Locate(hclfile.SandboxOf(".")); !got.Downloaded {
		t.Errorf("the copy that terragrunt init made is not found: %+v", got)
	}
	useRef("v2")
	if got := read(t, "live/git").Locate(hclfile.SandboxOf(".")); got.Dir != "" {
		t.Errorf("the copy of another revision is used: %+v", got)
	}
}
