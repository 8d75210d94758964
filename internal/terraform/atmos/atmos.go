// Package atmos reads the variables that Atmos would hand to each Terraform component. It executes
// nothing, so templates and YAML functions are unknown.
package atmos

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// IsConfigFile reports whether a file of this name makes its directory a project.
func IsConfigFile(name string) bool { return slices.Contains(configNames, name) }

var configNames = []string{"atmos.yaml", "atmos.yml", ".atmos.yaml"}

// ConfigAbove returns the configuration of the project that dir lies in, up to the top of its repository, or "".
func ConfigAbove(dir string) string {
	absolute, _ := filepath.Abs(dir)
	top, inRepository := hclfile.RepositoryOf(absolute)
	if !inRepository {
		top, _ = filepath.Abs(".")
	}
	for ; strings.HasPrefix(absolute, top); dir = filepath.Join(dir, "..") {
		for _, name := range configNames {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return filepath.Join(dir, name)
			}
		}
		if absolute == top {
			break
		}
		absolute = filepath.Dir(absolute)
	}
	return ""
}

// Instance is a component in a stack.
type Instance struct {
	// Name is the stack's, followed by the component's where that is not its directory's.
	Name, Stack string
	Dir         string
	Place       model.Place
	// Workspace is empty where it is not known.
	Workspace string
	vars      *node
}

// Vars returns the variables as an object that refers to nothing. doubt says why there may be others.
func (i Instance) Vars() (object hclsyntax.Expression, doubt string) {
	vars := cmp.Or(i.vars, &node{})
	return vars.objectExpression(), vars.doubt
}

// VarNames lists the variables that are known to be set.
func (i Instance) VarNames() []string { return i.vars.keys() }

// Project is what an atmos.yaml leads to.
type Project struct {
	Instances []Instance
	// Files are those that were read, and Unread the places of the imports and manifests that could not be.
	Files, Unread []string
	Problems      []error
}

// reader reads one project.
type reader struct {
	Project
	readText                func(path string) ([]byte, error)
	settings                *node
	stacksDir, terraformDir string
	merger
	parsed, imported map[string]*node
	names            []string
	steps            int
}

// Read reads the project of a configuration file.
func Read(ctx context.Context, config string, readText func(path string) ([]byte, error)) Project {
	r := &reader{readText: readText, parsed: map[string]*node{}, imported: map[string]*node{}}
	r.settings = r.file(config)
	base := join(filepath.Dir(config), r.settings.at("base_path").text())
	r.stacksDir = join(base, cmp.Or(r.settings.at("stacks", "base_path").text(), "stacks"))
	r.terraformDir = join(base, cmp.Or(r.settings.at("components", "terraform", "base_path").text(), "components/terraform"))
	r.listsAreReplaced = cmp.Or(r.settings.at("settings", "list_merge_strategy").text(), "replace") == "replace"
	included, excluded := r.settings.at("stacks", "included_paths").texts(), r.settings.at("stacks", "excluded_paths").texts()
	for _, name := range r.manifests() {
		if ctx.Err() == nil && matchesAny(included, name) && !matchesAny(excluded, name) {
			r.addStack(name)
		}
	}
	r.Files = slices.Sorted(maps.Keys(r.parsed))
	return r.Project
}

func join(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, filepath.FromSlash(path))
}

var manifestSuffix = regexp.MustCompile(`\.ya?ml(\.tmpl)?$`)

// manifests lists the YAML files under the stacks' directory, by their path in it.
func (r *reader) manifests() []string {
	if r.names != nil {
		return r.names
	}
	// A project with no such directory has no stacks.
	_ = fs.WalkDir(os.DirFS(r.stacksDir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && manifestSuffix.MatchString(name) {
			r.names = append(r.names, name)
		}
		return nil
	})
	return r.names
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		whole, _ := doublestar.Match(pattern, name)
		withoutSuffix, _ := doublestar.Match(pattern, manifestSuffix.ReplaceAllString(name, ""))
		return whole || withoutSuffix
	})
}

func (r *reader) addStack(manifest string) {
	stack := r.withImports(manifest, 0)
	components := stack.at("components", "terraform")
	for _, name := range components.keys() {
		own := components.at(name)
		if own.at("metadata", "type").text() == "abstract" || own.at("metadata", "enabled").text() == "false" {
			continue
		}
		component := r.inherited(components, name, 0)
		vars := r.merge(stack.at("vars"), stack.at("terraform", "vars"), component.at("vars"), own.at("overrides", "vars"))
		dir := cmp.Or(own.at("metadata", "component").text(), component.at("component").text())
		dir = cmp.Or(dir, component.at("metadata", "component").text(), name)
		instance := Instance{Stack: r.stackName(manifest, stack, vars), Dir: join(r.terraformDir, dir), Place: own.place(), vars: vars}
		instance.Name, instance.Workspace = instance.Stack, instance.Stack
		if dir != name {
			instance.Name, instance.Workspace = instance.Stack+"/"+name, ""
		}
		if own.at("metadata", "terraform_workspace_pattern") != nil || own.at("metadata", "terraform_workspace_template") != nil {
			instance.Workspace = ""
		}
		instance.Workspace = cmp.Or(own.at("metadata", "terraform_workspace").text(), instance.Workspace)
		r.Instances = append(r.Instances, instance)
	}
}

// deepest ends a cycle of imports or of inheritance.
const deepest = 32

// mostSteps bounds the work on inheritance, which can double at each level.
const mostSteps = 1_000_000

// inherited returns a component over those that it inherits from.
func (r *reader) inherited(components *node, name string, depth int) *node {
	own := components.at(name)
	r.steps++
	if own == nil || depth > deepest || r.steps > mostSteps {
		return unknown(fmt.Sprintf("it may be inherited from the component %s, which is not found", name))
	}
	bases := own.at("metadata", "inherits").texts()
	if base := own.at("component").text(); base != name && components.at(base) != nil {
		bases = append([]string{base}, bases...)
	}
	var merged *node
	for _, base := range bases {
		merged = r.merge(merged, r.inherited(components, base, depth+1))
	}
	return r.merge(merged, own)
}

var namePart = regexp.MustCompile(`\{\{-? *\.vars\.(\w+) *-?\}\}|\{(\w+)\}`)

// stackName falls back on the manifest's path.
func (r *reader) stackName(manifest string, stack, vars *node) string {
	pattern := cmp.Or(r.settings.at("stacks", "name_template").raw(), r.settings.at("stacks", "name_pattern").raw())
	name := namePart.ReplaceAllStringFunc(pattern, func(part string) string {
		match := namePart.FindStringSubmatch(part)
		return cmp.Or(vars.at(match[1]+match[2]).text(), part)
	})
	if name == "" || strings.Contains(name, "{") {
		name = manifestSuffix.ReplaceAllString(manifest, "")
	}
	return cmp.Or(stack.at("name").text(), name)
}
