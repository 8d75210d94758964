// Package terraform turns configurations, states and plans into declared pools.
// It runs no program and uses no network.
package terraform

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/state"
)

// Request names a root module, or a tree that holds some, and its inputs.
type Request struct {
	Dir         string
	Assignments []eval.Assignment
	Workspace   string
	Environ     []string
	// State and Plan each belong to one root module. State takes the place of a local file.
	State *state.State
	Plan  *state.Plan
	// Seen reports whether a root module has been read already. It may be nil.
	Seen func(dir string) bool
}

// Inventory is what a Request's directory declares.
type Inventory struct {
	Roots []model.RootModule
	Pools []model.Declared
	Gaps  []model.Gap
	// Notes say what was left out or assumed.
	Notes    []string
	Problems []error
	// Dirs and Files are what to watch for changes.
	Dirs, Files []string
}

// Read evaluates every root module of a request. One that cannot be read
// becomes a problem, and the others are still read.
func Read(ctx context.Context, request Request) Inventory {
	request.Dir = filepath.Clean(request.Dir)
	var inventory Inventory
	loader := eval.NewLoader()
	dirs, libraries, err := inventory.findRoots(ctx, request, loader)
	if err != nil {
		inventory.addProblem(err)
	}
	sandbox := eval.SandboxOf(request.Dir)
	skipped := false
	readAll := func(dirs []string) {
		for _, dir := range dirs {
			if request.Seen != nil && request.Seen(dir) {
				skipped = true
				continue
			}
			r := &root{dir: dir, request: request, loader: loader, sandbox: sandbox, state: request.State, inventory: &inventory}
			if err := r.read(ctx); err != nil {
				inventory.addProblem(err)
			}
		}
	}
	readAll(dirs)
	// Where only libraries hold pools, they are what the user wants checked.
	if len(inventory.Pools) == 0 && request.State == nil && !skipped {
		readAll(libraries)
		dirs = append(dirs, libraries...)
	} else if len(libraries) > 0 {
		inventory.notef("not checked, as no root module here calls them: %s; name one to check it alone", shortList(libraries))
	}
	inventory.checkVariableNames(request, dirs, loader)
	inventory.Dirs = append(inventory.Dirs, loader.Dirs()...)
	inventory.Files = append(inventory.Files, loader.DataFiles()...)
	return inventory
}

// Add appends another inventory, and takes over its pools.
func (inv *Inventory) Add(other Inventory) {
	if len(inv.Pools) == 0 {
		// Not copying halves the peak memory of one large directory.
		inv.Pools = other.Pools
	} else {
		inv.Pools = append(inv.Pools, other.Pools...)
	}
	inv.Roots = append(inv.Roots, other.Roots...)
	inv.Gaps = append(inv.Gaps, other.Gaps...)
	inv.Notes = append(inv.Notes, other.Notes...)
	for _, problem := range other.Problems {
		inv.addProblem(problem)
	}
	inv.Dirs = append(inv.Dirs, other.Dirs...)
	inv.Files = append(inv.Files, other.Files...)
}

// addProblem drops repeats, which a module that several roots call would cause.
func (inv *Inventory) addProblem(err error) {
	if !slices.ContainsFunc(inv.Problems, func(seen error) bool { return seen.Error() == err.Error() }) {
		inv.Problems = append(inv.Problems, err)
	}
}

func (inv *Inventory) notef(format string, args ...any) {
	inv.Notes = append(inv.Notes, fmt.Sprintf(format, args...))
}

func dirError(dir, reason string) error {
	return &model.InputError{Place: model.Place{File: dir}, Reason: reason}
}

func (inv *Inventory) findRoots(ctx context.Context, request Request, loader *eval.Loader) (roots, libraries []string, err error) {
	top := request.Dir
	inv.Dirs = append(inv.Dirs, top)
	switch info, err := os.Stat(top); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, dirError(top, "no such directory; name one that holds .tf files")
	case err == nil && !info.IsDir():
		return nil, nil, dirError(top, "is a file; name its directory, since Terraform reads all the files in one together")
	}
	if request.Plan != nil || (request.State != nil && eval.HasConfig(top)) {
		return []string{top}, nil, nil
	}
	found, err := search(ctx, top)
	if err != nil {
		return nil, nil, err
	}
	inv.Dirs = found.all
	roots, libraries = found.roots(top, loader)
	if len(found.terragrunt) > 0 {
		inv.notef("Terragrunt is not evaluated (%s); check each unit's saved plan with --plan", shortList(found.terragrunt))
	}
	switch {
	case len(roots) == 0 && len(found.terragrunt) == 0:
		return nil, nil, dirError(top, "holds no Terraform files; name a directory with .tf files, or pass --plan")
	case len(roots) > 1 && request.State != nil:
		return nil, nil, dirError(top, "holds several root modules ("+shortList(roots)+"), and a state belongs to one; name that one")
	}
	return roots, libraries, nil
}

func shortList(paths []string) string {
	const shown = 3
	if len(paths) <= shown {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
}

// checkVariableNames notes a --var that nothing here declares, a likely typo.
func (inv *Inventory) checkVariableNames(request Request, dirs []string, loader *eval.Loader) {
	for _, assignment := range request.Assignments {
		declares := func(dir string) bool {
			module, err := loader.Module(dir)
			return err != nil || module.Declares(assignment.Name)
		}
		if assignment.File == "" && len(dirs) > 0 && !slices.ContainsFunc(dirs, declares) {
			inv.notef("--var %s has no effect in %s: no root module there declares it", assignment.Name, request.Dir)
		}
	}
}
