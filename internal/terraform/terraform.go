// Package terraform turns configurations, states and plans into declared pools.
// It runs no program and uses no network.
package terraform

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/estate"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/state"
	"github.com/poolguard/poolguard/internal/terraform/terragrunt"
)

// Request names a root module, or a tree that holds some, and its inputs.
type Request struct {
	Dir string
	// Assignments with a file among them turn the search for environments off.
	Assignments []eval.Assignment
	// Environment is the name for those files, if they have one.
	Environment string
	Workspace   string
	Environ     []string
	Exclude     estate.Exclusions
	// State and Plan each belong to one root module. State takes the place of a local file.
	State *state.State
	Plan  *state.Plan
	// Edit returns the text that a file would have after a change. It may be nil.
	Edit func(path string, text []byte) []byte
	// WithArguments asks for the inventory's Arguments, which take time to work out.
	WithArguments bool
	// Seen reports whether a root module has been read already. It may be nil.
	Seen func(dir string) bool
}

// reading is what the root modules of one Request share.
type reading struct {
	Request
	sandbox  hclfile.Sandbox
	varFiles func() *estate.VarFiles
	atmos    atmosProjects
}

func (r Request) newLoader() *eval.Loader {
	loader := eval.NewLoader(r.Exclude.File)
	loader.Edit = r.Edit
	return loader
}

// outcome is what came of one directory.
type outcome struct {
	Inventory
	// modules are the directories of the code that another tool runs, and includes the files that a unit includes.
	modules, includes []string
	// takes holds the names of --var that it declares.
	takes []string
}

// Read evaluates every root module and Terragrunt unit of a request. One that
// cannot be read becomes a problem, and the others are still read.
func Read(ctx context.Context, request Request) Inventory {
	request.Dir = filepath.Clean(request.Dir)
	request.Exclude = request.Exclude.Under(request.Dir)
	tree, err := search(ctx, request)
	if err != nil {
		return Inventory{Problems: []error{err}, Dirs: []string{request.Dir}}
	}
	shared := &reading{Request: request, sandbox: hclfile.SandboxOf(request.Dir)}
	shared.varFiles = sync.OnceValue(func() *estate.VarFiles { return estate.FindVarFiles(ctx, tree, request.Exclude) })
	shared.atmos = readAtmos(ctx, request, tree)
	outcomes, err := shared.readTree(ctx, tree)
	inventory := Inventory{Dirs: tree.All}
	if err != nil {
		inventory.addProblem(err)
	}
	for _, result := range outcomes {
		inventory.Add(result.Inventory)
	}
	inventory.assume(assumedStack, tree.Ungenerated...)
	shared.addAtmosOutcome(&inventory, tree)
	inventory.noteAssumptions()
	inventory.noteUnusedVariables(request, outcomes)
	return inventory
}

func dirError(dir, reason string) error {
	return &model.InputError{Place: model.Place{File: dir}, Reason: reason}
}

func search(ctx context.Context, request Request) (estate.Tree, error) {
	top := request.Dir
	alone := estate.Tree{Top: top}
	info, err := os.Stat(top)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return alone, dirError(top, "no such directory; name one that holds .tf files")
	case err == nil && !info.IsDir():
		return alone, dirError(top, "is a file; name its directory, since Terraform reads all the files in one together")
	case (request.Plan != nil || request.State != nil) && terragrunt.ConfigFile(top) != "":
		alone.Units = []string{top}
		return alone, nil
	case request.Plan != nil, request.State != nil && eval.HasConfig(top):
		alone.Configured = []string{top}
		return alone, nil
	}
	tree, err := estate.Search(ctx, top, request.Exclude)
	if err == nil && len(tree.Configured)+len(tree.Units)+len(tree.Stacks)+len(tree.Ungenerated) == 0 {
		err = dirError(top, "holds no Terraform files; name a directory with .tf files, or pass --plan")
	}
	return tree, err
}

// readTree reads the units first, since the modules that they run are not root modules of their own.
func (s *reading) readTree(ctx context.Context, tree estate.Tree) ([]outcome, error) {
	units := withoutParents(tree.Units, inParallel(ctx, s, tree.Units, func(r *root, dir string) error {
		r.dir = dir
		return r.readUnit(ctx)
	}))
	units = append(units, inParallel(ctx, s, tree.Stacks, func(r *root, dir string) error {
		r.dir = dir
		return r.readStack(ctx)
	})...)
	sources := map[string]bool{}
	var dirs []string
	for _, unit := range units {
		for _, module := range unit.modules {
			sources[module] = true
		}
		for _, root := range unit.Roots {
			dirs = append(dirs, root.Dir)
		}
	}
	roots := tree.Roots(sources)
	isLibrary := func(root estate.Root) bool { return root.Library }
	if s.State != nil && (len(dirs) > 0 || slices.ContainsFunc(roots, func(root estate.Root) bool { return !root.Library })) {
		roots = slices.DeleteFunc(roots, isLibrary)
	}
	for _, root := range roots {
		dirs = append(dirs, root.Dir)
	}
	if s.State != nil && len(dirs) > 1 {
		return nil, dirError(tree.Top, "holds several root modules ("+shortList(dirs)+"), and a state belongs to one; name that one")
	}
	return append(units, inParallel(ctx, s, roots, func(r *root, found estate.Root) error {
		r.dir, r.library = found.Dir, found.Library
		return r.readModule(ctx)
	})...), nil
}

// withoutParents drops each terragrunt.hcl that is there to be included.
func withoutParents(dirs []string, units []outcome) []outcome {
	included := map[string]bool{}
	for _, unit := range units {
		for _, path := range unit.includes {
			included[path] = true
		}
	}
	for i, dir := range dirs {
		if included[terragrunt.ConfigFile(dir)] && !eval.HasConfig(dir) {
			units[i] = outcome{}
		}
	}
	return units
}

// mostWorkers bounds the memory, as each worker keeps the modules that it has parsed.
const mostWorkers = 4

func inParallel[T any](ctx context.Context, s *reading, items []T, read func(*root, T) error) []outcome {
	workers := min(runtime.GOMAXPROCS(0), mostWorkers, len(items))
	if s.State != nil {
		// A state decodes and moves its records as it is read.
		workers = min(workers, 1)
	}
	outcomes := make([]outcome, len(items))
	var next atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			loader := s.newLoader()
			for i := int(next.Add(1)) - 1; i < len(items) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				result := &outcomes[i]
				r := &root{reading: s, loader: loader, state: s.State, outcome: result, missing: map[string]bool{}}
				if err := read(r, items[i]); err != nil {
					result.addProblem(err)
				}
				dirs, files := loader.Release(r.dir)
				result.Dirs, result.Files = append(result.Dirs, dirs...), append(result.Files, files...)
			}
		})
	}
	group.Wait()
	return outcomes
}

// noteUnusedVariables notes a --var that nothing here declares, a likely typo.
func (inv *Inventory) noteUnusedVariables(request Request, outcomes []outcome) {
	for _, assignment := range request.Assignments {
		takes := func(result outcome) bool { return slices.Contains(result.takes, assignment.Name) }
		if assignment.File == "" && len(inv.Roots) > 0 && len(inv.Problems) == 0 && !slices.ContainsFunc(outcomes, takes) {
			inv.notef("--var %s has no effect in %s: no root module there declares it", assignment.Name, request.Dir)
		}
	}
}
