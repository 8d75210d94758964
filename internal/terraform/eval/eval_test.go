package eval

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// evaluate writes an archive whose comment is main.tf, and expands its "pool" resources.
func evaluate(t *testing.T, files string, options Options) (*Config, error) {
	t.Helper()
	dir := t.TempDir()
	archive := txtar.Parse([]byte(files))
	archive.Files = append(archive.Files, txtar.File{Name: "main.tf", Data: archive.Comment})
	if err := txtar.Write(archive, dir); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	return evaluateHere(t, options)
}

func evaluateHere(t *testing.T, options Options) (*Config, error) {
	options.Sandbox = hclfile.SandboxOf(".")
	options.Wanted = func(kind string, _ func(string) bool) bool { return kind == "pool" }
	options.ClusterName = clusterName
	options.StandIn = func(_, _ string) (string, []byte) { return "", nil }
	loader := NewLoader(nil)
	module, err := loader.Module(".")
	if err != nil {
		return nil, err
	}
	return loader.Evaluate(t.Context(), module, options)
}

func clusterName(kind string) string {
	if kind == "cluster" {
		return "name"
	}
	return ""
}

func show(value tfvalue.Value) string {
	switch {
	case !value.Known():
		return "?"
	case value.Null():
		return "null"
	}
	text, err := ctyjson.SimpleJSONValue{Value: value.Raw()}.MarshalJSON()
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// sizes lists each instance as ADDRESS=SIZE.
func sizes(t *testing.T, files string, options Options) string {
	t.Helper()
	config, err := evaluate(t, files, options)
	if err != nil || len(config.Problems) > 0 {
		t.Fatal(err, config)
	}
	var all []string
	for _, instance := range config.Instances {
		all = append(all, instance.Address+"="+show(instance.Attr("size")))
	}
	return strings.Join(all, " ")
}

const surroundings = `
variable "unset" {}
variable "secret" {
  default   = 4
  sensitive = true
}
variable "typed" {
  type    = map(object({ size = optional(number, 3), spot = optional(bool), disk = optional(object({ gb = optional(number, 20) }), {}) }))
  default = { a = {}, b = { size = "7" } }
}
resource "cluster" "c" { name = "prod" }
resource "other" "none" { count = 0 }
resource "other" "two" {
  count = 2
  label = "n${count.index}"
}
locals {
  mixed   = { size = 5, subnet = other.two[0].id }
  cluster = cluster.c
  loop    = local.loop
}
-- pools.yaml --
web: {size: 6}
-- size.tftpl --
${n + 1}
`

func TestExpressions(t *testing.T) {
	for expression, want := range map[string]string{
		`try(nosuchfunc(1), 3)`:                            `?`,
		`try(provider::aws::arn_parse("x").region, 3)`:     `?`,
		`try(var.unset.size, 3)`:                           `?`,
		`try(cluster.c.computed, 3)`:                       `?`,
		`try(local.cluster.computed, 3)`:                   `?`,
		`try(length(local.cluster.computed), 3)`:           `?`,
		`lookup(local.cluster, "computed", 3)`:             `?`,
		`try(data.undeclared.x.y, 3)`:                      `?`,
		`can(cluster.c.computed)`:                          `?`,
		`try(other.none[0].id, 3)`:                         `3`,
		`try(local.mixed.absent, 3)`:                       `3`,
		`try(local.mixed, {}).size`:                        `5`,
		`lookup(local.mixed, "size", 1)`:                   `5`,
		`lookup(local.mixed, "absent", null)`:              `null`,
		`merge(local.mixed, null, { min = 1 }).size`:       `5`,
		`merge([{ a = 1 }, { a = 2 }]...).a`:               `2`,
		`length(local.mixed)`:                              `2`,
		`length("héllo")`:                                  `5`,
		`coalesce("", null, "x", var.unset)`:               `"x"`,
		`coalesce(var.unset, 3)`:                           `?`,
		`replace("1.29.4", "/\\.\\d+$/", "")`:              `"1.29"`,
		`replace("a.b", ".", "-")`:                         `"a-b"`,
		`element(["a", "b"], 3)`:                           `"b"`,
		`element(other.two.*.label, "0")`:                  `"n0"`,
		`other.two[length("x")].label`:                     `"n1"`,
		`one(other.none[*].id)`:                            `null`,
		`sum([1, "2"]) + index(["a", "b"], "b")`:           `4`,
		`[alltrue([true, false]), anytrue([false, true])]`: `[false,true]`,
		`toset(["b", "a", "b"])`:                           `["a","b"]`,
		`length(setproduct([1, 2], ["a", "b", "c"]))`:      `6`,
		`startswith("prod-eu", "prod") ? 5 : var.unset`:    `5`,
		`var.unset ? 5 : 1`:                                `?`,
		`[for n in [1, 2] : n > 1 ? "big" : "small"]`:      `["small","big"]`,
		`"${map("a", 2)["a"] + length(list(1))}"`:          `3`,
		`var.typed`:           `{"a":{"disk":{"gb":20},"size":3,"spot":null},"b":{"disk":{"gb":20},"size":7,"spot":null}}`,
		`terraform.workspace`: "?",
		`local.loop`:          `?`,
		`"a${null}"`:          `?`,
		`yamldecode(file("${path.module}/pools.yaml")).web.size`: `6`,
		`trimspace(templatefile("size.tftpl", { n = 1 }))`:       `"2"`,
		`fileset(path.module, "*.yaml")`:                         `["pools.yaml"]`,
		`try(file("absent.txt"), 3)`:                             `3`,
		`try(file("../outside.txt"), 3)`:                         `?`,
		`try(file(".git/config"), 3)`:                            `?`,
		`try(file("."), 3)`:                                      `?`,
		`fileexists("../outside.txt")`:                           `?`,
	} {
		t.Run(expression, func(t *testing.T) {
			if got := sizes(t, `resource "pool" "p" { size = `+expression+" }"+surroundings, Options{}); got != "pool.p="+want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestValuesCarryTheirCauseSecrecyAndCluster(t *testing.T) {
	config, err := evaluate(t, `resource "pool" "p" {
	  unknown = max(var.unset, 1)
	  secret  = lookup({ a = var.secret + 1 }, "a")
	  public  = nonsensitive(var.secret)
	  cluster = try(local.cluster.id, "")
	}`+surroundings, Options{})
	if err != nil {
		t.Fatal(err)
	}
	pool := config.Instances[0]
	if cause := pool.Attr("unknown").Cause; cause == nil || cause.Variable != "unset" {
		t.Errorf("cause %+v, want var.unset", cause)
	}
	if !pool.Attr("secret").Secret || pool.Attr("public").Secret {
		t.Error("secrecy does not follow the value")
	}
	if got := pool.Attr("cluster").Cluster; got != "prod" {
		t.Errorf("cluster %q, want prod", got)
	}
}

func TestVariableSourcesInOrderOfPrecedence(t *testing.T) {
	const module = "variable \"n\" {\n type = number\n default = 0\n}\nresource \"pool\" \"p\" { size = var.n }\n"
	files, options := module+"-- prod.tfvars --\nn = 7\n", Options{}
	for want, add := range []func(){
		func() {},
		func() { options.Environ = []string{"TF_VAR_n=1"} },
		func() { files += "-- terraform.tfvars --\nn = 2\n" },
		func() { files += "-- terraform.tfvars.json --\n{\"n\": 3}\n" },
		func() { files += "-- a.auto.tfvars.json --\n{\"n\": 4}\n" },
		func() { files += "-- b.auto.tfvars --\nn = \"5\"\n" },
		func() { options.Assignments = []Assignment{{Name: "n", Value: "6"}} },
		func() { options.Assignments = append(options.Assignments, Assignment{File: "prod.tfvars"}) },
	} {
		add()
		if got := sizes(t, files, options); got != fmt.Sprint("pool.p=", want) {
			t.Errorf("got %s, want %d", got, want)
		}
	}
}

func TestStructure(t *testing.T) {
	for name, c := range map[string]struct{ files, want string }{
		"for_each": {`resource "pool" "p" {
		  for_each = { a = 1, "b\"" = other.x.id }
		  size     = each.value
		}`, `pool.p["a"]=1 pool.p["b\""]=?`},
		"unknown count is judged once": {"variable \"n\" {}\nresource \"pool\" \"p\" {\n count = var.n\n size = 3\n}", `pool.p=3`},
		"0.11 count":                   {"resource \"pool\" \"p\" {\n count = \"${true}\"\n size = \"3\"\n}", `pool.p[0]="3"`},
		"nested modules and outputs": {`module "a" {
		  source   = "./a"
		  for_each = toset(["x"])
		  n        = null
		}
		resource "pool" "p" { size = module.a["x"].doubled }
-- a/main.tf --
		variable "n" {
		  default  = 2
		  nullable = false
		}
		module "b" { source = "../b" }
		output "doubled" { value = var.n * module.b.two }
-- b/main.tf --
		output "two" { value = 2 }
		resource "pool" "p" { size = path.module }`, `pool.p=4 module.a["x"].module.b.pool.p="b"`},
		"installed module": {`module "m" { source = "acme/pool/aws" }
-- .terraform/modules/modules.json --
{"Modules": [{"Key": "m", "Source": "registry.terraform.io/acme/pool/aws", "Dir": ".terraform/modules/m"}]}
-- .terraform/modules/m/main.tf --
resource "pool" "p" { size = 8 }`, `module.m.pool.p=8`},
		"overrides": {`resource "pool" "p" { size = local.n }
locals { n = 1 }
resource "pool" "q" { size = 1 }
-- a_override.tf --
locals { n = 2 }
resource "pool" "q" { size = 2 }
-- override.tf.json --
{"resource": {"pool": {"q": {"size": 3}}}}`, `pool.p=2 pool.q=3`},
		"tofu wins": {"-- x.tf --\nresource \"pool\" \"p\" { size = 1 }\n-- x.tofu --\nresource \"pool\" \"p\" { size = 2 }", `pool.p=2`},
		"json": {`-- x.tf.json --
{"variable": {"n": {"type": "list(number)", "default": ["4"]}}, "locals": [{"m": "${var.n[0] + 1}"}],
 "resource": [{"pool": {"p": {"//": "note", "count": 1, "size": "${local.m + count.index}"}}}]}`, `pool.p[0]=5`},
	} {
		t.Run(name, func(t *testing.T) {
			if got := sizes(t, c.files, Options{}); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestEverySpellingOfIgnoreChanges(t *testing.T) {
	for spelling, want := range map[string]bool{
		`[a[0].b]`: true, `[a.0.b]`: true, `["a.0.b"]`: true, `["a[0].b"]`: true, `[a[0]["b"]]`: true, `[a["0"].b]`: true,
		`[x, a]`: true, `[a[0]]`: true, `all`: true, `["*"]`: true,
		`[]`: false, `[b]`: false, `[a.b]`: false, `[a[1].b]`: false, `[a[0].bb]`: false, `[a[*].b]`: false, `[all]`: false, `[aa]`: false,
	} {
		config, err := evaluate(t, "resource \"pool\" \"p\" {\n lifecycle { ignore_changes = "+spelling+" }\n}", Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := config.Instances[0].Lifecycle().Ignores("a.0.b"); got != want {
			t.Errorf("%s: ignores is %v", spelling, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	const (
		moduleCycle  = "module \"a\" { source = \"./a\" }\n-- a/main.tf --\nmodule \"up\" { source = \"../\" }"
		nestedCounts = "module \"a\" {\n source = \"./a\"\n count = 1000\n}\n-- a/main.tf --\nresource \"pool\" \"p\" { count = 100000 }"
	)
	longChainInJSON := `{"locals": {"a": "${` + strings.Repeat("-", 30_000) + `1}"}}`
	for want, files := range map[string]string{
		"main.tf:2: Invalid expression":                  "locals {\n a = \n}",
		"main.tf:1: count asks for more than the limit":  `resource "pool" "p" { count = 1e9 }`,
		"a/main.tf:1: module \"up\" calls a module that": moduleCycle,
		"main.tf:1: brackets nest deeper":                "locals { a = " + strings.Repeat("(", 5000),
		"main.tf:1: an expression has more than":         "locals { a = " + strings.Repeat("!", 3_000_000) + "true }",
		"a.tf.json:1: an expression has more than":       "-- a.tf.json --\n" + longChainInJSON,
		"main.tf: is larger than the limit of 8 MiB":     strings.Repeat("#", hclfile.MaxFileBytes+1),
		"main.tf:2: pool.p is already declared":          "resource \"pool\" \"p\" {}\nresource \"pool\" \"p\" {}",
		"terraform.tfvars:1: var.n needs a number":       "variable \"n\" { type = number }\n-- terraform.tfvars --\nn = \"many\"",
		"terraform.tfvars: is not text":                  "-- terraform.tfvars --\n\x00GITCRYPT",
		"instances in all":                               nestedCounts,
	} {
		config, err := evaluate(t, files, Options{})
		if err == nil && len(config.Problems) > 0 {
			err = config.Problems[0]
		}
		if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAValueThatDoublesIsCutOff(t *testing.T) {
	files := "resource \"pool\" \"p\" { size = local.l64 }\nlocals {\n l0 = \"x\"\n"
	for i := range 64 {
		files += fmt.Sprintf(" l%d = \"${local.l%d}${local.l%[2]d}\"\n", i+1, i)
	}
	if got := sizes(t, files+"}", Options{}); got != "pool.p=?" {
		t.Errorf("got %.40s", got)
	}
}

func TestNestedLoopsAreCutOff(t *testing.T) {
	const files = `resource "pool" "p" { size = length([for a in local.n : [for b in local.n : [for c in local.n : 1]]]) }
		resource "pool" "q" { size = length([for a in local.n : a]) }
		locals { n = range(1000) }`
	if got := sizes(t, files, Options{}); got != "pool.p=? pool.q=1000" {
		t.Errorf("got %.40s", got)
	}
}

func TestAStringMayHoldAnyNumberOfOperators(t *testing.T) {
	files := `resource "pool" "p" { size = length("` + strings.Repeat("-", 30_000) + `") }`
	if got := sizes(t, files, Options{}); got != "pool.p=30000" {
		t.Errorf("got %.40s", got)
	}
}

func TestFileDoesNotFollowALinkOutOfTheRepository(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "n.txt")
	if err := os.WriteFile(outside, []byte("5"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := evaluate(t, `resource "pool" "p" { size = file("link") }`, Options{}); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(outside, "link"); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	config, err := evaluateHere(t, Options{})
	if err != nil || config.Instances[0].Attr("size").Known() {
		t.Errorf("the file was read, or %v", err)
	}
}
