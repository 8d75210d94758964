// Package estate finds the root modules in a tree of directories, and the
// variables files that belong to each.
package estate

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/atmos"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/terragrunt"
)

// MaxDirectories is how many directories are searched for root modules.
const MaxDirectories = 100_000

// Tree is what lies under a directory.
type Tree struct {
	Top string
	// All lists the directories searched, Configured those with Terraform files, and Units those with a terragrunt.hcl.
	All, Configured, Units []string
	// Ungenerated are the terragrunt.stack.hcl files whose units have not been generated.
	Ungenerated []string
	// Stacks are the directories of Terraform Stacks, and Atmos the atmos.yaml files.
	Stacks, Atmos []string
	VarFiles      []string
}

// toolDirs hold what tools have downloaded or copied.
var toolDirs = []string{
	".git", ".hg", ".svn", ".jj", ".terraform", ".terraform.d", ".terragrunt-cache", ".terraspace-cache", ".external_modules", ".infracost",
	".history", ".idea", ".vscode", ".cache", ".direnv", ".venv", ".tox", "node_modules",
}

// Skipped reports whether a directory of this name is never searched.
func Skipped(name string) bool { return slices.Contains(toolDirs, name) }

// Search lists what is under top.
func Search(ctx context.Context, top string, excluded Exclusions) (Tree, error) {
	tree := Tree{Top: top}
	err := fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(top, filepath.FromSlash(name))
		switch {
		case err != nil:
			// Loading the directory reports why it cannot be read.
			tree.Configured = append(tree.Configured, path)
		case !entry.IsDir():
			tree.addFile(path, excluded)
		case name != "." && (Skipped(entry.Name()) || isHiddenCheckout(name, path) || excluded.matches(path)):
			return fs.SkipDir
		case len(tree.All) >= MaxDirectories:
			const reason = "holds more than the limit of 100,000 directories; name the Terraform directories themselves, or use --exclude"
			return &model.InputError{Place: model.Place{File: top}, Reason: reason}
		default:
			tree.All = append(tree.All, path)
		}
		return ctx.Err()
	})
	for _, dirs := range []*[]string{&tree.Configured, &tree.Units, &tree.Stacks} {
		slices.Sort(*dirs)
		*dirs = slices.Compact(*dirs)
	}
	return tree, err
}

// isHiddenCheckout knows a second working tree, as in .worktrees/feature.
func isHiddenCheckout(name, path string) bool {
	return strings.Contains("/"+name, "/.") && exists(filepath.Join(path, ".git"))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (t *Tree) addFile(path string, excluded Exclusions) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	var list *[]string
	item := dir
	switch {
	case terragrunt.IsConfigFile(name):
		list = &t.Units
	case eval.IsConfigFile(name):
		list = &t.Configured
	case hclfile.IsVarFile(name):
		list, item = &t.VarFiles, path
	case name == "terragrunt.stack.hcl" && !exists(filepath.Join(dir, ".terragrunt-stack")):
		list, item = &t.Ungenerated, path
	case eval.IsStackFile(name):
		list = &t.Stacks
	case atmos.IsConfigFile(name):
		list, item = &t.Atmos, path
	}
	if list != nil && !excluded.matches(path) {
		*list = append(*list, item)
	}
}

// steps lists the names on the way from dir to a path under it.
func steps(dir, path string) []string {
	relative, err := filepath.Rel(dir, path)
	if err != nil || relative == "." {
		return nil
	}
	return strings.Split(filepath.ToSlash(relative), "/")
}

// Contains reports whether path is dir or lies under it.
func Contains(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
