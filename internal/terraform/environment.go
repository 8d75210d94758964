package terraform

import (
	"context"
	"slices"

	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/estate"
	"github.com/poolguard/poolguard/internal/terraform/eval"
)

// environment is one set of inputs that a root module is judged with.
type environment struct {
	name  string
	files []string
	// unread are files that may hold the real inputs. A default that one of them overrides is unknown.
	unread []string
}

// environments returns at least one.
func (r *root) environments(ctx context.Context, module *eval.Module) []environment {
	given := []environment{{name: r.Environment}}
	hasFile := func(assignment eval.Assignment) bool { return assignment.File != "" }
	if r.Plan != nil || !module.HasVariables() || slices.ContainsFunc(r.Assignments, hasFile) {
		return given
	}
	found := r.varFiles().Environments(r.dir, module.Declares)
	if len(found) == 0 {
		given[0].unread = r.varFiles().Distant(r.dir)
		return given
	}
	// A module with variables files of its own is applied, wherever it lies.
	r.library = false
	if i := slices.IndexFunc(found, func(e estate.Environment) bool { return e.Name == r.workspace }); i >= 0 {
		found = found[i : i+1]
	}
	if !r.mayDeclarePools(ctx, module) {
		return given
	}
	var environments []environment
	for _, e := range found {
		environments = append(environments, environment{name: e.Name, files: e.Files})
		given[0].unread = append(given[0].unread, e.Files...)
	}
	// A state is one environment's, and nothing tells whose.
	if r.state != nil && len(environments) > 1 {
		return given
	}
	return environments
}

// mayDeclarePools reports whether other inputs could give the module a pool.
func (r *root) mayDeclarePools(ctx context.Context, module *eval.Module) bool {
	config, err := r.loader.Evaluate(ctx, module, r.options(module, environment{}))
	if err != nil || config.HasEmptyCall || len(config.Instances)+len(config.Empty)+len(config.Modelled) > 0 {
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
