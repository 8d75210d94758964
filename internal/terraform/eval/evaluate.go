// Package eval evaluates as much of a Terraform configuration as a caller asks
// for. A value that cannot be known is unknown, never an error, and affects only
// what depends on it.
package eval

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// The limits on a configuration. Input past one is refused.
const (
	MaxInstances      = 100_000
	MaxInstancesInAll = 200_000
	MaxModuleDepth    = 32
)

// Options are the inputs of one evaluation.
type Options struct {
	// Assignments are the --var and --var-file flags, in order.
	Assignments []Assignment
	Environ     []string
	// Workspace is unknown if it is empty.
	Workspace string
	// Unread maps a variable to a file that sets it but is not read, which makes its default unknown.
	Unread map[string]string
	// Unit is set where Terragrunt runs the module.
	Unit *Unit
	// Sandbox limits what file() and related functions may read.
	Sandbox hclfile.Sandbox
	// Wanted picks the resources to expand, by their type and the names of their arguments and blocks.
	Wanted func(resourceType string, declares func(name string) bool) bool
	// ClusterName returns the argument for which a type's id stands, or "".
	ClusterName func(resourceType string) string
	// ForceNew lists the arguments whose change replaces a resource of a type. It may be nil.
	ForceNew func(resourceType string) []string
	// StandIn returns simplified HCL for a well-known module that is not installed, or an empty name.
	StandIn func(source, version string) (name string, text []byte)
	// Recorded returns a resource's attribute from the state. It may be nil.
	Recorded func(address, attribute string) (cty.Value, bool)
}

// Config is what a root module declares.
type Config struct {
	Instances []*Instance
	// Missing are the calls to modules whose code is not available, and Modelled
	// those that were evaluated with a stand-in.
	Missing, Modelled []Call
	Moves             []Move
	// Forgotten holds the addresses that removed blocks drop without destroying.
	Forgotten []string
	// Open lists the addresses that may have more instances than were found.
	Open []string
	// Problems are the modules and resources that had to be left out.
	Problems []error
	// Empty holds the user's own wanted resources whose count or for_each gives no instance.
	Empty []Unused
	// HasEmptyCall means that a module call has no instances.
	HasEmptyCall bool
	// Used holds the root variables that the values asked for so far depend on.
	Used map[string]ValueSource
}

// ValueSource is where a root variable gets its value.
type ValueSource uint8

// The sources of a value.
const (
	Unset ValueSource = iota
	FromDefault
	FromFile
	// FromCaller is a flag, the environment or another tool.
	FromCaller
)

// UsedDefault reports whether a value asked for so far came from the default of a root variable.
func (c *Config) UsedDefault() bool {
	return slices.Contains(slices.Collect(maps.Values(c.Used)), FromDefault)
}

// Unused is a resource that has no instances.
type Unused struct{ Address, Type string }

// Call is a module block.
type Call struct {
	Address, Name, Source string
	Local                 bool
	Inputs                []string
	Block                 Block
	Range                 hcl.Range
	Silences              []tfmodel.Silence
}

// run is the state of one evaluation.
type run struct {
	loader   *Loader
	options  Options
	root     *Module
	top      *scope
	manifest map[string]installation
	inputs   map[string]input
	// otherInputs is set where a source that could not be read may set the variables that inputs lacks.
	otherInputs *tfvalue.Cause
	// tool is the program that knows the functions which are not evaluated here.
	tool string
	// dialect is nil for Terraform's own files.
	dialect   *Dialect
	base      *hcl.EvalContext
	config    Config
	instances int
	limitErr  error
	depth     int
	templates int
	reported  map[string]bool
}

// Evaluate expands the root module. Values are computed later, as the
// instances' arguments are asked for.
func (l *Loader) Evaluate(ctx context.Context, root *Module, options Options) (*Config, error) {
	r := l.newRun(root, options)
	if unit := options.Unit; unit != nil {
		r.top.vendored, r.top.caller = unit.Vendored, unit.Call
		if root.standIn {
			source, _ := unit.Call.Attr("source").Text()
			r.top.version = versionOf(source, "")
			r.config.Modelled = append(r.config.Modelled, Call{Source: source, Range: unit.Call.Range(), Silences: unit.Silences})
		}
	}
	if !root.standIn {
		var err error
		r.manifest, err = readManifest(root.Dir)
		if err != nil {
			return nil, err
		}
	}
	r.readInputs()
	r.walk(ctx, r.top)
	return &r.config, cmp.Or(r.limitErr, ctx.Err())
}

func (l *Loader) newRun(root *Module, options Options) *run {
	r := &run{loader: l, options: options, root: root, tool: "Terraform", reported: map[string]bool{}}
	r.base = &hcl.EvalContext{Functions: r.functions()}
	r.top = &scope{run: r, module: root}
	r.config.Used = map[string]ValueSource{}
	return r
}

// addProblem records a problem once, and that nothing is known under the address.
func (r *run) addProblem(address string, err error) {
	r.config.Open = append(r.config.Open, address)
	if !r.reported[err.Error()] {
		r.reported[err.Error()] = true
		r.config.Problems = append(r.config.Problems, err)
	}
}

func (r *run) walk(ctx context.Context, s *scope) {
	if ctx.Err() != nil || r.limitErr != nil {
		return
	}
	r.collectMoves(s)
	if s.module.partial {
		r.config.Open = append(r.config.Open, strings.TrimSuffix(s.prefix, "."))
	}
	for _, name := range s.module.resources {
		block := s.module.named[name]
		if r.options.Wanted(block.Labels[0], s.block(block, nil).Declares) {
			r.addInstances(s, name, block)
		}
	}
	for _, name := range s.module.calls {
		r.walkCall(ctx, s, name)
	}
}

func (r *run) walkCall(ctx context.Context, s *scope, name string) {
	call := s.call(name)
	if call.err != nil {
		r.addProblem(s.prefix+name, call.err)
		return
	}
	hasInstances := len(call.keys) > 0
	r.config.HasEmptyCall = r.config.HasEmptyCall || (!hasInstances && call.module != nil)
	missing := hasInstances && call.module == nil
	if missing {
		r.config.Missing = append(r.config.Missing, r.describeCall(s, name, call))
	}
	if missing || call.unknownKeys != nil {
		r.config.Open = append(r.config.Open, s.prefix+name)
	} else if hasInstances && call.module.standIn && !s.module.standIn {
		r.config.Modelled = append(r.config.Modelled, r.describeCall(s, name, call))
	}
	for _, child := range call.children {
		r.walk(ctx, child)
	}
}

func (r *run) addInstances(s *scope, name string, block *hclsyntax.Block) {
	expanded := s.expand(name)
	if expanded.err != nil {
		r.addProblem(s.prefix+name, expanded.err)
		return
	}
	if expanded.unknownKeys != nil {
		r.config.Open = append(r.config.Open, s.prefix+name)
	}
	if len(expanded.keys) == 0 && !s.vendored {
		r.config.Empty = append(r.config.Empty, Unused{s.prefix + name, block.Labels[0]})
	}
	for _, key := range expanded.keys {
		r.config.Instances = append(r.config.Instances, &Instance{
			Block: s.block(block, key.names), Address: s.prefix + name + key.suffix,
			Type: block.Labels[0], Name: block.Labels[1], UnknownKeys: cmp.Or(expanded.unknownKeys, s.unknownKeys),
		})
	}
}

func (r *run) describeCall(s *scope, name string, call *moduleCall) Call {
	block := s.module.named[name]
	return Call{
		Address: s.prefix + name, Name: block.Labels[0], Source: call.source,
		// What lies under .terraform is there only after init.
		Local:    isLocalSource(call.source) && !strings.Contains(call.source, ".terraform/"),
		Inputs:   s.block(block, nil).inputNames(),
		Block:    s.block(block, nil),
		Range:    s.editableRange(block.TypeRange),
		Silences: append(r.loader.silencesIn(block.Range()), s.callSilences()...),
	}
}
