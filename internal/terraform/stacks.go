package terraform

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/atmos"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/estate"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// readStack reads a directory of Terraform Stacks once for each deployment.
func (r *root) readStack(ctx context.Context) error {
	stack, err := r.loader.Stack(r.dir, r.sandbox)
	if err != nil {
		return err
	}
	r.outcome.modules = stack.Sources
	// A stack keeps its states in a form of its own.
	if r.seen() || r.State != nil {
		return nil
	}
	if err := r.prepare(stack.Module); err != nil {
		return err
	}
	var all []environment
	for _, deployment := range stack.Deployments {
		all = append(all, environment{name: deployment.Name, unit: &deployment.Unit, destroy: hclfile.PlaceOf(deployment.Destroy)})
	}
	r.readEnvironments(ctx, stack.Module, r.selected(all))
	return nil
}

func markDestroyed(pools []tfmodel.Declared, at model.Place) {
	if at.File == "" {
		return
	}
	cause := tfmodel.Change{Setting: tfmodel.Setting{Name: "the deployment's destroy = true", Place: at}, IsEvent: true}
	for i := range pools {
		pools[i].Fate, pools[i].Changes = tfmodel.FateDestroyed, []tfmodel.Change{cause}
	}
}

// selected picks the environments that the workspace names, or else all. It returns at least one.
func (r *root) selected(all []environment) []environment {
	isOther := func(e environment) bool { return e.name != r.workspace && !strings.HasPrefix(e.name, r.workspace+"/") }
	if named := slices.DeleteFunc(slices.Clone(all), isOther); len(named) > 0 {
		return named
	}
	r.allEnvironments = true
	if len(all) == 0 {
		return []environment{{}}
	}
	r.noteUnmatchedWorkspace()
	return all
}

// atmosProjects are the Atmos projects in and above a request's directory.
type atmosProjects struct {
	atmos.Project
	// byDir holds the instances by the absolute path of their component.
	byDir map[string][]atmos.Instance
}

func readAtmos(ctx context.Context, request Request, tree estate.Tree) atmosProjects {
	all := atmosProjects{byDir: map[string][]atmos.Instance{}}
	if request.Plan != nil {
		return all
	}
	configs := tree.Atmos
	if above := atmos.ConfigAbove(request.Dir); above != "" && !slices.Contains(configs, above) {
		configs = append(configs, above)
	}
	for _, config := range configs {
		project := atmos.Read(ctx, config, request.newLoader().ReadText)
		all.Files = append(all.Files, project.Files...)
		all.Unread = append(all.Unread, project.Unread...)
		all.Problems = append(all.Problems, project.Problems...)
		for _, instance := range project.Instances {
			dir, _ := filepath.Abs(instance.Dir)
			all.byDir[dir] = append(all.byDir[dir], instance)
		}
	}
	return all
}

// atmosEnvironments is empty for a module that no Atmos stack uses.
func (r *root) atmosEnvironments() []environment {
	dir, _ := filepath.Abs(r.dir)
	var all []environment
	for _, instance := range r.atmos.byDir[dir] {
		object, doubt := instance.Vars()
		unit := &eval.Unit{Dir: r.dir, Inputs: r.loader.Constants(object, r.atmos.Files), Overrides: true}
		if doubt != "" {
			unit.Inputs = eval.UnknownInputs(doubt).With(unit.Inputs, nil)
		}
		all = append(all, environment{name: instance.Name, unit: unit, workspace: instance.Workspace})
	}
	if len(all) == 0 {
		return nil
	}
	all = r.selected(all)
	if r.state != nil && len(all) > 1 {
		r.allEnvironments = false
		unknown := eval.UnknownInputs("a state belongs to one of several Atmos stacks; name it with --workspace")
		return []environment{{unit: &eval.Unit{Dir: r.dir, Inputs: unknown, Overrides: true}}}
	}
	return all
}

// addAtmosOutcome adds what could not be read, such as a component that is not vendored yet.
func (s *reading) addAtmosOutcome(inventory *Inventory, tree estate.Tree) {
	inventory.Add(Inventory{Files: s.atmos.Files, Problems: s.atmos.Problems})
	inventory.assume(assumedTemplate, s.atmos.Unread...)
	top, _ := filepath.Abs(tree.Top)
	for _, dir := range slices.Sorted(maps.Keys(s.atmos.byDir)) {
		instance := s.atmos.byDir[dir][0]
		if eval.HasConfig(dir) || !estate.Contains(top, dir) || s.Exclude.File(instance.Place.File) {
			continue
		}
		inventory.Gaps = append(inventory.Gaps, tfmodel.Gap{
			Address: "component." + filepath.Base(dir), Root: instance.Dir, Place: instance.Place,
			Kind: tfmodel.GapMissingDirectory, Detail: instance.Dir,
			Suspect: catalog.SuggestsPool(filepath.Base(dir), "", instance.VarNames()),
		})
	}
}
