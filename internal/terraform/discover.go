package terraform

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/eval"
)

// MaxDirectories is how many directories are searched for root modules.
const MaxDirectories = 100_000

// tree is what lies under a directory.
type tree struct {
	// all lists the directories searched, and configured those with Terraform files.
	all, configured, terragrunt []string
}

// Skipped reports whether a directory of this name is never searched.
func Skipped(name string) bool { return strings.HasPrefix(name, ".") || name == "node_modules" }

func search(ctx context.Context, top string) (tree, error) {
	var found tree
	err := fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(top, filepath.FromSlash(name))
		dir := filepath.Dir(path)
		switch {
		case err != nil:
			// Loading the directory reports why it cannot be read.
			found.configured = append(found.configured, path)
		case entry.IsDir() && name != "." && Skipped(entry.Name()):
			return fs.SkipDir
		case entry.IsDir() && len(found.all) >= MaxDirectories:
			return dirError(top, "holds more than the limit of 100,000 directories; name the Terraform directories themselves")
		case entry.IsDir():
			found.all = append(found.all, path)
		case entry.Name() == "terragrunt.hcl":
			found.terragrunt = append(found.terragrunt, dir)
		case eval.IsConfigFile(entry.Name()):
			found.configured = append(found.configured, dir)
		}
		return ctx.Err()
	})
	slices.Sort(found.configured)
	found.configured = slices.Compact(found.configured)
	return found, err
}

// roots picks the directories that no other one calls as a module. Uncalled
// libraries under modules/ are returned apart, unless there is nothing else.
func (t tree) roots(top string, loader *eval.Loader) (roots, libraries []string) {
	called := map[string]bool{}
	for _, dir := range t.configured {
		if module, err := loader.Module(dir); err == nil {
			for _, callee := range module.LocalCalls() {
				called[callee] = called[callee] || callee != dir
			}
		}
	}
	for _, dir := range t.configured {
		module, err := loader.Module(dir)
		inside, _ := filepath.Rel(top, dir)
		underModules := slices.Contains(strings.Split(filepath.ToSlash(inside), "/"), "modules")
		switch {
		case dir == top:
			roots = append(roots, dir)
		case called[dir]:
			// Read as a part of its caller.
		case err == nil && !module.Configured() && underModules:
			libraries = append(libraries, dir)
		default:
			roots = append(roots, dir)
		}
	}
	switch {
	case len(roots) > 0:
		return roots, libraries
	case len(libraries) > 0:
		return libraries, nil
	}
	// Every directory is called by another, so there is a cycle to report.
	return t.configured, nil
}
