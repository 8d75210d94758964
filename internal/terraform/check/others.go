package check

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform"
	"github.com/poolguard/poolguard/internal/terraform/estate"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/rules"
	"github.com/poolguard/poolguard/internal/terraform/terragrunt"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// readOthers reads the root modules and environments of the same repositories that a snapshot
// has not, since an edit to a file reaches all that use it. Its paths are real ones.
func (c *Checker) readOthers(ctx context.Context, request terraform.Request, own *snapshot) terraform.Inventory {
	type environment struct{ root, name string }
	read, tops := map[environment]bool{}, map[string]bool{}
	for _, root := range own.Roots {
		dir := realPath(root.Dir)
		tops[own.sandboxes[root.Dir].Root()] = true
		for _, name := range root.Environments {
			read[environment{dir, name}] = true
		}
		// With no workspace, a root module stands for its other workspaces. Without other inputs, it stands for nothing.
		if !root.InWorkspace {
			read[environment{dir, ""}] = true
		}
	}
	var others terraform.Inventory
	for _, top := range slices.Sorted(maps.Keys(tops)) {
		request.Dir, request.Environ, request.Exclude = top, os.Environ(), c.inputs.Exclude
		others.Add(terraform.Read(ctx, request))
	}
	others.Pools = slices.DeleteFunc(others.Pools, func(d tfmodel.Declared) bool { return read[environment{d.Root, d.Environment}] })
	maps.DeleteFunc(others.Arguments, func(a tfmodel.Argument, _ string) bool { return read[environment{a.Root, a.Environment}] })
	return others
}

// surroundings is what else may use a file that is to be edited.
type surroundings struct {
	*Checker
	fixedSizes rules.FixedSizes
	// own are the inputs of this run that could not be read, and others the rest in its repositories.
	own, others []error
}

// surroundings are read once they are asked for.
func (c *Checker) surroundings(ctx context.Context, fleet Fleet) func() *surroundings {
	return sync.OnceValue(func() *surroundings {
		loaded := c.loaded.Load()
		others := c.readOthers(ctx, terraform.Request{}, loaded)
		return &surroundings{c, rules.FixedSizesOf(others.Pools, fleet), loaded.Problems, others.Problems}
	})
}

func (s *surroundings) whyNotIgnored(edit model.Edit, root string, proposal *Proposal) string {
	key := model.Edit{Resource: edit.Resource, Add: edit.Add}
	key.File = realPath(key.File)
	if fixedSize := s.fixedSizes[key]; fixedSize != "" {
		return rules.SharedCountCaveat(fixedSize)
	}
	return s.whyUnsure(edit.File, root, proposal)
}

// whyUnsure names an unreadable input that may use a file too. It remarks on those that --exclude hides.
func (s *surroundings) whyUnsure(file, root string, proposal *Proposal) string {
	name := filepath.Base(file)
	if hclfile.IsVarFile(name) && !hclfile.IsAutoVarFile(name) {
		return ""
	}
	isShared := filepath.Dir(realPath(file)) != realPath(root)
	for i, problem := range slices.Concat(s.own, s.others) {
		input, isInput := errors.AsType[*model.InputError](problem)
		if !isInput || strings.Contains(input.File, ".tfstate") || isDir(input.File) {
			continue
		}
		givesInputs := !eval.IsConfigFile(filepath.Base(input.File))
		ofRoot := i < len(s.own) || estate.Contains(realPath(root), realPath(input.File))
		if isShared || (givesInputs && ofRoot && !isOfAnotherRoot(input.File, root)) {
			return s.Repository().Path(input.File) + " cannot be read, and may use " + file + " too; mend it, or --exclude it"
		}
	}
	if isShared && s.inputs.Exclude.Any() {
		proposal.remarkf("%s may also be used by what --exclude leaves out, which is not asked", file)
	}
	return ""
}

// isOfAnotherRoot reports whether a file lies in a directory with Terraform files of its own.
func isOfAnotherRoot(file, root string) bool {
	dir := filepath.Dir(realPath(file))
	return dir != realPath(root) && (eval.HasConfig(dir) || terragrunt.ConfigFile(dir) != "")
}
