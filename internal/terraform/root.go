package terraform

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/state"
)

// root is one root module as it is being read.
type root struct {
	dir          string
	request      Request
	loader       *eval.Loader
	sandbox      eval.Sandbox
	state        *state.State
	providers    map[string]string
	boundsWriter model.Place
	inventory    *Inventory
}

func (r *root) providerVersion(kind *catalog.Kind) model.Version {
	return model.Version(r.providers[kind.Provider])
}

func (r *root) read(ctx context.Context) error {
	config, err := r.evaluate(ctx)
	if err != nil && r.request.Plan == nil {
		return err
	}
	if err != nil {
		r.inventory.notef("findings have no source lines, as the configuration could not be read: %v", err)
		config = &eval.Config{}
	}
	r.boundsWriter = findBoundsWriter(config.Instances)
	var pools []model.Declared
	gaps, evidence := r.gaps(config), model.EvidenceConfig
	switch {
	case r.request.Plan != nil:
		pools, gaps = r.withPlan(r.request.Plan, r.withConfigAlone(config))
		evidence = model.EvidencePlan
		// The plan is complete, so the configuration's problems and assumptions do not apply.
		config = &eval.Config{}
	case r.state != nil:
		pools, gaps = r.withState(config, gaps)
		evidence = model.EvidenceState
	default:
		pools = r.withConfigAlone(config)
	}
	addControlPlanes(pools, r.declaredClusters(config.Instances))
	inv := r.inventory
	inv.Roots = append(inv.Roots, model.RootModule{Dir: r.dir, Evidence: evidence})
	inv.Add(Inventory{Pools: pools, Gaps: gaps})
	for _, problem := range config.Problems {
		inv.addProblem(problem)
	}
	if len(config.Instances)+len(config.Empty)+len(config.Modelled) > 0 {
		r.noteAssumptions(config)
	}
	return nil
}

func (r *root) noteAssumptions(config *eval.Config) {
	if len(config.UnreadVarFiles) > 0 {
		files := shortList(config.UnreadVarFiles)
		r.inventory.notef("not read, as Terraform does not read them by itself: %s; if your applies use one, pass it with --var-file", files)
	}
	var empty, modelled []string
	for _, unused := range config.Empty {
		if catalog.KindOf(unused.Type) != nil {
			empty = append(empty, unused.Address)
		}
	}
	if len(empty) > 0 {
		r.inventory.notef("%s: no instances with these variables: %s", r.dir, shortList(empty))
	}
	for _, call := range config.Modelled {
		modelled = append(modelled, call.Address)
	}
	if len(modelled) > 0 {
		modules := shortList(modelled)
		r.inventory.notef("%s: judged from inputs alone, as not installed: %s; after terraform init the real code is read", r.dir, modules)
	}
	if i := slices.IndexFunc(config.Instances, r.versionMatters); i >= 0 {
		provider := catalog.KindOf(instanceType(config.Instances[i])).Provider
		r.inventory.notef("%s: no lock file gives the version of provider %s, so a current one is assumed", r.dir, provider)
	}
}

func (r *root) versionMatters(instance *eval.Instance) bool {
	kind := catalog.KindOf(instanceType(instance))
	return kind != nil && len(kind.Older) > 0 && !r.providerVersion(kind).Valid()
}

func (r *root) withConfigAlone(config *eval.Config) []model.Declared {
	pools := make([]model.Declared, 0, len(config.Instances))
	for _, instance := range config.Instances {
		if kind := catalog.KindOf(instanceType(instance)); kind != nil {
			for _, pool := range r.configuredPools(instance, kind) {
				pools = append(pools, pool.Declared)
			}
		}
	}
	return pools
}

func (r *root) evaluate(ctx context.Context) (*eval.Config, error) {
	module, err := r.loader.Module(r.dir)
	if err != nil {
		return nil, err
	}
	r.providers, err = eval.LockedVersions(r.dir)
	if err != nil {
		return nil, err
	}
	options := eval.Options{
		Assignments: r.request.Assignments, Environ: r.request.Environ, Workspace: r.workspace(), Sandbox: r.sandbox,
		Wanted: catalog.Wanted, ClusterName: catalog.ClusterName, StandIn: catalog.StandIn, ForceNew: catalog.Renewing,
	}
	if r.state == nil && r.request.Plan == nil {
		if err := r.readLocalState(module, options.Workspace); err != nil {
			// The configuration can still be judged without it.
			r.inventory.addProblem(err)
		}
	}
	if r.state != nil {
		options.Recorded = r.state.Attribute
	}
	return r.loader.Evaluate(ctx, module, options)
}

const defaultWorkspace = "default"

func (r *root) workspace() string {
	if r.request.Workspace != "" {
		return r.request.Workspace
	}
	for _, entry := range r.request.Environ {
		if name, ok := strings.CutPrefix(entry, "TF_WORKSPACE="); ok && name != "" {
			return name
		}
	}
	path := filepath.Join(r.dir, ".terraform", "environment")
	r.inventory.Files = append(r.inventory.Files, path)
	if selected, err := eval.ReadText(path, 1<<20); err == nil && len(bytes.TrimSpace(selected)) > 0 {
		return string(bytes.TrimSpace(selected))
	}
	return defaultWorkspace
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
	r.inventory.Files = append(r.inventory.Files, path)
	text, err := eval.ReadText(path, state.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(text) == 0) {
		return nil
	}
	if err != nil {
		return err
	}
	r.state, err = state.Parse(path, text)
	return err
}
