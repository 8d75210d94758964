package terraform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/state"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// root is one root module as it is being read.
type root struct {
	*reading
	dir     string
	library bool
	// unit is set where Terragrunt runs the module.
	unit *eval.Unit
	// provisional says why the code may differ from what is applied, if it may.
	provisional string
	loader      *eval.Loader
	state       *state.State
	// allEnvironments means that every environment that the files show is read, and environmentsRead lists them so far.
	allEnvironments  bool
	environmentsRead []string
	// missing holds the modules that were reported as missing, which they are in every environment.
	missing map[string]bool
	// workspace is empty where none is selected.
	workspace    string
	providers    map[string]string
	boundsWriter model.Place
	outcome      *outcome
}

func (r *root) providerVersion(kind *catalog.Kind) model.Version {
	return model.Version(r.providers[kind.Provider])
}

func (r *root) seen() bool { return r.Seen != nil && r.Seen(r.dir) }

// readModule reads a root module once for each of its environments.
func (r *root) readModule(ctx context.Context) error {
	if r.seen() {
		return nil
	}
	module, err := r.loader.Module(r.dir)
	if err == nil {
		err = r.prepare(module)
	}
	if err != nil {
		return r.readPlanAlone(err)
	}
	r.readEnvironments(ctx, module, r.environments(ctx, module))
	return nil
}

func (r *root) readEnvironments(ctx context.Context, module *eval.Module, environments []environment) {
	for _, env := range environments {
		r.loader.RenewBudget()
		if err := r.readEnvironment(ctx, module, env); err != nil {
			r.outcome.addProblem(err)
		}
	}
}

// prepare reads what all environments share.
func (r *root) prepare(module *eval.Module) (err error) {
	r.providers, err = eval.LockedVersions(r.dir)
	if err != nil {
		return err
	}
	for _, assignment := range r.Assignments {
		if module.Declares(assignment.Name) {
			r.outcome.takes = append(r.outcome.takes, assignment.Name)
		}
	}
	r.outcome.Sensitive = module.SensitiveVariables()
	r.workspace = cmp.Or(r.selectedWorkspace(), module.Workspace())
	if r.state != nil || r.Plan != nil {
		return nil
	}
	if err := r.readLocalState(module, cmp.Or(r.workspace, defaultWorkspace)); err != nil {
		// The configuration can still be judged without it.
		r.outcome.addProblem(err)
	}
	if r.state != nil {
		r.workspace = cmp.Or(r.workspace, defaultWorkspace)
	}
	return nil
}

func (r *root) options(module *eval.Module, env environment) eval.Options {
	options := eval.Options{
		Environ: r.Environ, Workspace: r.workspace, Unit: r.unit, Unread: r.unreadVariables(module, env.unread), Sandbox: r.sandbox,
		Wanted: catalog.Wanted, ClusterName: catalog.ClusterName, StandIn: catalog.StandIn, ForceNew: catalog.Renewing,
	}
	for _, file := range env.files {
		options.Assignments = append(options.Assignments, eval.Assignment{File: file})
	}
	options.Assignments = append(options.Assignments, r.Assignments...)
	if r.WithArguments {
		options.Wanted = wantedForArguments
	}
	if env.unit != nil {
		options.Unit, options.Workspace = env.unit, env.workspace
	}
	if r.unit != nil {
		// Terragrunt keeps environments apart by directory.
		options.Workspace = cmp.Or(r.workspace, defaultWorkspace)
	}
	if r.state != nil {
		options.Recorded = r.state.Attribute
	}
	return options
}

// readPlanAlone carries on without the configuration if there is a plan, and else returns its error.
func (r *root) readPlanAlone(unreadable error) error {
	if r.Plan == nil {
		return unreadable
	}
	r.outcome.notef("findings have no source lines, as the configuration could not be read: %v", unreadable)
	pools, gaps := r.withPlan(r.Plan, nil)
	r.add(Inventory{Pools: pools, Gaps: gaps}, cmp.Or(r.Environment, r.namedWorkspace()), model.EvidencePlan)
	return nil
}

func (r *root) readEnvironment(ctx context.Context, module *eval.Module, env environment) error {
	options := r.options(module, env)
	config, err := r.loader.Evaluate(ctx, module, options)
	if err != nil {
		return r.readPlanAlone(err)
	}
	r.boundsWriter = findBoundsWriter(config.Instances)
	found := Inventory{Addons: r.pinnedAddons(config.Instances, env.name)}
	evidence := model.EvidenceConfig
	switch {
	case r.Plan != nil:
		// The plan is complete, so the configuration's problems and assumptions do not apply.
		found.Pools, found.Gaps = r.withPlan(r.Plan, r.withConfigAlone(config))
		r.add(found, env.name, model.EvidencePlan)
		return nil
	case r.state != nil:
		found.Pools, found.Gaps = r.withState(config, r.gaps(config))
		evidence = model.EvidenceState
	default:
		found.Pools, found.Gaps = r.withConfigAlone(config), r.gaps(config)
	}
	markDestroyed(found.Pools, env.destroy)
	found.Clusters, found.Problems = r.declaredClusters(config.Instances), config.Problems
	addControlPlanes(found.Pools, found.Clusters)
	if r.library && config.UsedDefault() && len(found.Pools) > 0 {
		r.provisional = "nothing here calls this module, so its defaults may never be applied"
		found.assume(assumedLibrary, r.dir)
	}
	if backend, _ := module.Backend(); (backend == "cloud" || backend == "remote") && config.UsedDefault() && len(found.Pools) > 0 {
		r.provisional = "the remote workspace may set variables whose defaults were used; pass --plan"
		found.assume(assumedRemote, r.dir)
	}
	if len(config.Instances)+len(config.Empty)+len(config.Modelled) > 0 {
		found.assume(assumedUnread, slices.Collect(maps.Values(options.Unread))...)
		r.noteAssumptions(config)
	}
	if r.WithArguments {
		found.Arguments = r.argumentsOf(config, env.name)
	}
	for _, place := range r.loader.RenewBudget() {
		found.assume(assumedOverBudget, place.String())
	}
	r.add(found, env.name, evidence)
	return nil
}

// add records what one environment declares, apart from what is in excluded files.
func (r *root) add(found Inventory, environment string, evidence model.Evidence) {
	found.Pools = slices.DeleteFunc(found.Pools, func(d tfmodel.Declared) bool { return r.Exclude.File(d.File) })
	for i := range found.Pools {
		d := &found.Pools[i]
		d.Environment, d.Library, d.Provisional = environment, r.library, r.provisional
	}
	found.Gaps = slices.DeleteFunc(found.Gaps, func(gap tfmodel.Gap) bool { return r.missing[gap.Address] || r.Exclude.File(gap.File) })
	for i, gap := range found.Gaps {
		if gap.Kind == tfmodel.GapOtherProvider {
			found.Gaps[i].Environment = environment
		} else {
			r.missing[gap.Address] = true
		}
	}
	r.environmentsRead = append(r.environmentsRead, environment)
	r.outcome.Roots = []model.RootModule{{
		Dir: r.dir, Evidence: evidence, Environments: r.environmentsRead, AllEnvironments: r.allEnvironments,
		InWorkspace: r.workspace != "" && r.workspace != defaultWorkspace && r.workspace == environment,
	}}
	r.outcome.Add(found)
}

func (r *root) noteAssumptions(config *eval.Config) {
	for _, unused := range config.Empty {
		if catalog.KindOf(unused.Type) != nil {
			r.outcome.assume(assumedEmpty, r.qualified(unused.Address))
		}
	}
	for _, call := range config.Modelled {
		r.outcome.assume(assumedFromInputs, r.qualified(cmp.Or(call.Address, redact(call.Source))))
	}
	if i := slices.IndexFunc(config.Instances, r.versionMatters); i >= 0 {
		r.outcome.assume(assumedProvider, r.qualified(catalog.KindOf(instanceType(config.Instances[i])).Provider))
	}
}

// qualified says in which root module a name is, unless that is the current directory.
func (r *root) qualified(name string) string {
	if r.dir == "." {
		return name
	}
	return name + " in " + r.dir
}

func (r *root) versionMatters(instance *eval.Instance) bool {
	kind := catalog.KindOf(instanceType(instance))
	return kind != nil && len(kind.Older) > 0 && !r.providerVersion(kind).Valid()
}

func (r *root) withConfigAlone(config *eval.Config) []tfmodel.Declared {
	pools := make([]tfmodel.Declared, 0, len(config.Instances))
	for _, instance := range config.Instances {
		if kind := catalog.KindOf(instanceType(instance)); kind != nil {
			for _, pool := range r.configuredPools(instance, kind) {
				pools = append(pools, pool.Declared)
			}
		}
	}
	return pools
}

const defaultWorkspace = "default"

func (r *root) selectedWorkspace() string {
	if r.Workspace != "" {
		return r.Workspace
	}
	for _, entry := range r.Environ {
		if name, ok := strings.CutPrefix(entry, "TF_WORKSPACE="); ok && name != "" {
			return name
		}
	}
	path := filepath.Join(r.dir, ".terraform", "environment")
	r.outcome.Files = append(r.outcome.Files, path)
	// Without the file, none is selected.
	selected, _ := hclfile.ReadText(path, 1<<20)
	return string(bytes.TrimSpace(selected))
}

// readLocalState reads the state where the local backend keeps it. Beside any
// other backend, such a file is a leftover.
func (r *root) readLocalState(module *eval.Module, workspace string) error {
	backend, path := module.Backend()
	switch {
	case backend != "local":
		return nil
	case workspace != defaultWorkspace:
		path = filepath.Join("terraform.tfstate.d", workspace, "terraform.tfstate")
	case path == "":
		path = "terraform.tfstate"
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.dir, path)
	}
	r.outcome.Files = append(r.outcome.Files, path)
	text, err := hclfile.ReadText(path, state.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(text) == 0) {
		return nil
	}
	if err != nil {
		return err
	}
	r.state, err = state.Parse(path, text)
	return err
}
