package terraform

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/estate"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// environment is one set of inputs that a root module is judged with.
type environment struct {
	name  string
	files []string
	// unread are files that may hold the real inputs. A default that one of them overrides is unknown.
	unread []string
	// unit is set where Atmos or Terraform Stacks gives the inputs. workspace is then theirs, or unknown.
	unit      *eval.Unit
	workspace string
	// destroy is where the environment is marked for destruction, or zero.
	destroy model.Place
}

// givenName names the environment that the request's own files or workspace make, as a search would name it.
func (r *root) givenName(module *eval.Module) string {
	var last string
	for _, assignment := range r.Assignments {
		last = cmp.Or(assignment.File, last)
	}
	if r.Environment != "" || last == "" {
		return cmp.Or(r.Environment, r.namedWorkspace())
	}
	found := r.varFiles().Environments(r.dir, module.Declares)
	for _, assignment := range slices.Backward(r.Assignments) {
		lacksFile := func(e estate.Environment) bool { return !e.Has(assignment.File) }
		if with := slices.DeleteFunc(slices.Clone(found), lacksFile); len(with) == 1 {
			return with[0].Name
		}
	}
	return cmp.Or(r.namedWorkspace(), r.nameOfFile(last))
}

func (r *root) namedWorkspace() string {
	if name := r.selectedWorkspace(); name != defaultWorkspace {
		return name
	}
	return ""
}

// nameOfFile is empty for a file that a plain apply reads too.
func (r *root) nameOfFile(path string) string {
	if hclfile.IsAutoVarFile(filepath.Base(path)) && filepath.Dir(path) == r.dir {
		return ""
	}
	return estate.NameOf(path)
}

// environments returns at least one.
func (r *root) environments(ctx context.Context, module *eval.Module) []environment {
	given := []environment{{name: r.givenName(module)}}
	hasFile := func(assignment eval.Assignment) bool { return assignment.File != "" }
	if r.Plan != nil || !module.HasVariables() || slices.ContainsFunc(r.Assignments, hasFile) {
		return given
	}
	if stacks := r.atmosEnvironments(); len(stacks) > 0 {
		r.library = false
		return stacks
	}
	found := r.varFiles().Environments(r.dir, module.Declares)
	if len(found) == 0 {
		given[0].unread = r.varFiles().Distant(r.dir)
		return given
	}
	// A module with variables files of its own is applied, wherever it lies.
	r.library = false
	plain, err := r.loader.Evaluate(ctx, module, r.options(module, environment{}))
	if err == nil && !mayDeclarePools(plain) {
		return given
	}
	var environments []environment
	selected := indexOfEnvironment(found, r.workspace)
	if selected >= 0 {
		found = found[selected : selected+1]
	} else if err == nil && r.isAppliedPlainly(plain, found) {
		environments = append(environments, environment{name: plainName(found)})
	}
	for _, e := range found {
		environments = append(environments, environment{name: e.Name, files: e.Files})
		given[0].unread = append(given[0].unread, e.Files...)
	}
	// A state is one environment's, and nothing tells whose.
	if r.state != nil && len(environments) > 1 {
		return given
	}
	if selected < 0 {
		r.allEnvironments = true
		r.noteUnmatchedWorkspace()
	}
	return environments
}

func (r *root) noteUnmatchedWorkspace() {
	if r.Workspace != "" && r.Workspace != defaultWorkspace {
		r.outcome.assume(assumedAll, r.qualified(r.Workspace))
	}
}

func indexOfEnvironment(environments []estate.Environment, name string) int {
	return slices.IndexFunc(environments, func(e estate.Environment) bool { return e.Name == name })
}

// plainName names the environment of an apply with no -var-file.
func plainName(others []estate.Environment) string {
	if indexOfEnvironment(others, defaultWorkspace) >= 0 {
		return "terraform.tfvars"
	}
	return defaultWorkspace
}

// isAppliedPlainly reports whether the files that Terraform reads by itself are an
// environment of their own, and not just what the others have in common.
func (r *root) isAppliedPlainly(plain *eval.Config, others []estate.Environment) bool {
	// Variables count as used once a pool has asked for them.
	r.withConfigAlone(plain)
	setBy := map[string]int{}
	for _, other := range others {
		used := r.variablesSetBy(other, plain.Used)
		if len(used) == 0 && !slices.ContainsFunc(other.Files, r.varFiles().Unreadable) {
			// That environment has the same pools as a plain apply.
			return false
		}
		for name := range used {
			setBy[name]++
		}
	}
	var setsOne, onlyForItself, leavesDefault bool
	for name, source := range plain.Used {
		setByAll := setBy[name] == len(others)
		switch {
		case source == eval.FromFile:
			setsOne = true
			onlyForItself = onlyForItself || setByAll
		case source == eval.FromDefault && setByAll:
			leavesDefault = true
		case source == eval.Unset && setByAll:
			return false
		}
	}
	return setsOne && (onlyForItself || !leavesDefault)
}

func (r *root) variablesSetBy(e estate.Environment, among map[string]eval.ValueSource) map[string]bool {
	names := map[string]bool{}
	for _, file := range e.Files {
		for _, name := range r.varFiles().Variables(file) {
			if _, wanted := among[name]; wanted {
				names[name] = true
			}
		}
	}
	return names
}

// mayDeclarePools reports whether other inputs could give the module a pool.
func mayDeclarePools(config *eval.Config) bool {
	if config.HasEmptyCall || len(config.Instances)+len(config.Empty)+len(config.Modelled) > 0 {
		return true
	}
	suggestsPool := func(call eval.Call) bool { return catalog.SuggestsPool(call.Name, call.Source, call.Inputs) }
	return slices.ContainsFunc(config.Missing, suggestsPool)
}

// unreadVariables maps each variable to an unread file that sets it.
func (r *root) unreadVariables(module *eval.Module, files []string) map[string]string {
	setBy := map[string]string{}
	for _, file := range slices.Backward(files) {
		for _, name := range r.varFiles().Variables(file) {
			if module.Declares(name) {
				setBy[name] = file
			}
		}
	}
	return setBy
}
