// Package check runs the rules over Terraform directories, and again when
// their files change.
package check

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform"
	"github.com/poolguard/poolguard/internal/terraform/estate"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/rules"
	"github.com/poolguard/poolguard/internal/terraform/state"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// Checker holds what a set of directories declared when they were last read.
type Checker struct {
	dirs    []config.Terraform
	inputs  Inputs
	loading sync.Mutex
	loaded  atomic.Pointer[snapshot]
}

// Inputs are the command line's additions to every directory.
type Inputs struct {
	Assignments []eval.Assignment
	State       *state.State
	Plan        *state.Plan
	// Workspace takes the place of each directory's own.
	Workspace string
	Exclude   estate.Exclusions
	// NoIgnores disregards poolguard:ignore comments.
	NoIgnores bool
	// Offline skips stateCommand, which would reach a remote backend.
	Offline bool
}

// snapshot is every directory as one Load read it. It is never changed.
type snapshot struct {
	terraform.Inventory
	// sandboxes holds where each root module's fixes may be written.
	sandboxes map[string]hclfile.Sandbox
	// seen holds the real paths of the root modules.
	seen map[string]bool
	// pulled holds what each directory's stateCommand gave, by its position.
	pulled map[int]*state.State
}

// Fleet is the live pools that the declared ones are compared with.
type Fleet = rules.Fleet

// LiveAddons are the managed add-ons of one cluster.
type LiveAddons = rules.LiveAddons

// Result is what the next apply would do.
type Result struct {
	Verdicts map[model.PoolID]model.Verdict
	// Findings are ordered worst first.
	Findings []model.Finding
	// Examined lists every declared pool, with findings or without.
	Examined []model.Examined
	Roots    []model.RootModule
	// Notes say what was left out or assumed.
	Notes []string
	// Problems are the parts that could not be read.
	Problems []error
}

// New returns a Checker that has read nothing yet.
func New(dirs []config.Terraform) *Checker { return NewWith(dirs, Inputs{}) }

// NewWith is New with inputs from the command line.
func NewWith(dirs []config.Terraform, inputs Inputs) *Checker {
	c := &Checker{dirs: dirs, inputs: inputs}
	c.loaded.Store(&snapshot{})
	return c
}

// Load reads every directory and runs its state command. Problems are kept for
// Judge to return. A cancelled Load leaves the last one in place.
func (c *Checker) Load(ctx context.Context) {
	c.loading.Lock()
	defer c.loading.Unlock()
	if next := c.readAll(ctx, terraform.Request{}, nil); ctx.Err() == nil {
		c.loaded.Store(next)
	}
}

// readAll takes what all requests share. States that were pulled before are not pulled again.
func (c *Checker) readAll(ctx context.Context, request terraform.Request, pulled map[int]*state.State) *snapshot {
	next := &snapshot{sandboxes: map[string]hclfile.Sandbox{}, seen: map[string]bool{}, pulled: map[int]*state.State{}}
	for i, dir := range c.dirs {
		dir.Workspace = cmp.Or(c.inputs.Workspace, dir.Workspace)
		next.pulled[i] = pulled[i]
		if pulled == nil {
			next.pulled[i] = c.pull(ctx, dir, next)
		}
		request.State = cmp.Or(c.inputs.State, next.pulled[i])
		next.add(c.read(ctx, request, c.dirs[i], next), hclfile.SandboxOf(dir.Dir))
	}
	next.checkSilences(c.inputs.NoIgnores)
	return next
}

// pull runs a directory's state command, if it has one and that is needed.
func (c *Checker) pull(ctx context.Context, dir config.Terraform, into *snapshot) *state.State {
	if len(dir.StateCommand) == 0 || c.inputs.State != nil || c.inputs.Plan != nil {
		return nil
	}
	if c.inputs.Offline {
		into.Notes = append(into.Notes, dir.Dir+": stateCommand is not run with --offline")
		return nil
	}
	pulled, err := pullState(ctx, dir)
	if err != nil {
		into.Problems = append(into.Problems, err)
	}
	return pulled
}

func (c *Checker) read(ctx context.Context, request terraform.Request, dir config.Terraform, earlier *snapshot) terraform.Inventory {
	request.Dir, request.Environment, request.Workspace = dir.Dir, environmentName(dir), cmp.Or(c.inputs.Workspace, dir.Workspace)
	request.Environ, request.Exclude, request.Plan = os.Environ(), c.inputs.Exclude, c.inputs.Plan
	// With other variables or another workspace, the same directory is another environment.
	if !hasSettings(dir) && len(earlier.seen) > 0 {
		request.Seen = func(root string) bool { return earlier.seen[realPath(root)] }
	}
	for _, file := range dir.VarFiles {
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir.Dir, file)
		}
		request.Assignments = append(request.Assignments, eval.Assignment{File: file})
	}
	request.Assignments = append(request.Assignments, c.inputs.Assignments...)
	return terraform.Read(ctx, request)
}

// environmentName is an entry's workspace, or else the name of its last variables file.
func environmentName(dir config.Terraform) string {
	if dir.Workspace != "" || len(dir.VarFiles) == 0 {
		return dir.Workspace
	}
	return estate.NameOf(dir.VarFiles[len(dir.VarFiles)-1])
}

func (s *snapshot) add(inventory terraform.Inventory, sandbox hclfile.Sandbox) {
	for _, root := range inventory.Roots {
		s.sandboxes[root.Dir] = sandbox
		s.seen[realPath(root.Dir)] = true
	}
	s.Add(inventory)
}

// checkSilences notes the comments that name no rule, and drops all if asked to.
func (s *snapshot) checkSilences(drop bool) {
	noted := map[model.Place]bool{}
	visit := func(silences *[]tfmodel.Silence) {
		for _, silence := range *silences {
			if rules.Summaries[silence.Rule] == "" && !noted[silence.Place] {
				noted[silence.Place] = true
				const note = "%s: poolguard:ignore names %s, which is not a rule, so it silences nothing"
				s.Notes = append(s.Notes, fmt.Sprintf(note, silence.Place, silence.Rule))
			}
		}
		if drop {
			*silences = nil
		}
	}
	for i := range s.Pools {
		visit(&s.Pools[i].Silences)
	}
	for i := range s.Gaps {
		visit(&s.Gaps[i].Silences)
	}
}

// Judge compares the declared pools with the fleet. It does no I/O and is safe
// for concurrent use.
func (c *Checker) Judge(fleet Fleet) Result {
	s := c.loaded.Load()
	judged := rules.Judge(s.Pools, s.Addons, s.Gaps, fleet)
	notes := slices.Clip(s.Notes)
	if judged.Untagged > 0 {
		groups := model.Plural(judged.Untagged, "Auto Scaling group")
		notes = append(notes, "not checked, as no tag or live node ties them to Kubernetes: "+groups)
	}
	return Result{
		Verdicts: judged.Verdicts, Findings: judged.Findings, Examined: judged.Examined,
		Roots: slices.Clip(s.Roots), Notes: notes, Problems: slices.Clip(s.Problems),
	}
}

// Coverage says how much of the estate a result of Judge covers.
func (c *Checker) Coverage(fleet Fleet, result Result) model.Coverage {
	s := c.loaded.Load()
	clusters := slices.Clone(s.Clusters)
	for i := range s.Pools {
		if d := &s.Pools[i]; d.ClusterName != "" && !d.Library {
			clusters = append(clusters, tfmodel.DeclaredCluster{Cloud: d.Cloud, Name: d.ClusterName, Region: d.Region, Project: d.Project})
		}
	}
	return rules.Cover(result.Examined, s.Gaps, slices.Compact(clusters), fleet)
}

// Advice lists the Terraform lines to change, each with its file and line, so
// that the next apply leaves the pool as it now stands in fleet.
func (c *Checker) Advice(fleet Fleet, pool model.PoolID) []string {
	return rules.Advice(c.loaded.Load().Pools, fleet, pool)
}

// AdoptCommand is the command that writes those changes, or empty if it would write none.
func (c *Checker) AdoptCommand(fleet Fleet, pool model.PoolID) string {
	return rules.AdoptCommand(c.loaded.Load().Pools, fleet, pool)
}

// ResizeWarning is not empty if a manual resize would make the next apply replace the pool.
func (c *Checker) ResizeWarning(fleet Fleet, pool model.PoolID) string {
	return rules.ResizeWarning(c.loaded.Load().Pools, fleet, pool)
}

// Reupgrades lists the Terraform lines that name a newer version than the pool or its control plane has in fleet.
func (c *Checker) Reupgrades(fleet Fleet, pool model.PoolID) []string {
	return rules.Reupgrades(c.loaded.Load().Pools, fleet, pool)
}

// PinsAddons reports whether Judge needs the live add-ons.
func (c *Checker) PinsAddons() bool { return len(c.loaded.Load().Addons) > 0 }

// PinnedAddons lists the Terraform lines that name an older version of one of a cluster's add-ons.
func (c *Checker) PinnedAddons(live LiveAddons) (lines []string) {
	for _, finding := range rules.JudgeAddons(c.loaded.Load().Addons, []LiveAddons{live}) {
		lines = append(lines, fmt.Sprintf("%s: %s", finding.Place, finding.Fix))
	}
	return lines
}
