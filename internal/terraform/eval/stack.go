package eval

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// IsStackFile reports whether a file of this name holds the components of Terraform Stacks.
func IsStackFile(name string) bool {
	return strings.HasSuffix(name, ".tfcomponent.hcl") || strings.HasSuffix(name, ".tfstack.hcl")
}

func isDeploymentFile(name string) bool { return strings.HasSuffix(name, ".tfdeploy.hcl") }

// Stack is a directory of Terraform Stacks.
type Stack struct {
	// Module has a call for each component.
	*Module
	// Sources are the directories of its local components.
	Sources     []string
	Deployments []Deployment
}

// Deployment is one set of inputs of a stack.
type Deployment struct {
	Name string
	Unit
	// Destroy is the place of destroy = true, or zero.
	Destroy hcl.Range
}

// Stack reads the components and the deployments in dir.
func (l *Loader) Stack(dir string, sandbox hclfile.Sandbox) (*Stack, error) {
	l.visited[dir] = true
	module := newModule(dir)
	blocks, err := l.blocksIn(dir, IsStackFile)
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		if block.Type == "component" && len(block.Labels) == 1 {
			err = module.addNamed("component."+block.Labels[0], block, false, &module.calls)
		} else if block.Type == "variable" || block.Type == "locals" {
			err = module.add(block, false)
		}
		if err != nil {
			return nil, err
		}
	}
	deployments, err := l.deployments(dir, sandbox)
	return &Stack{Module: module, Sources: module.localCalls(), Deployments: deployments}, err
}

func (l *Loader) deployments(dir string, sandbox hclfile.Sandbox) ([]Deployment, error) {
	blocks, err := l.blocksIn(dir, isDeploymentFile)
	document := l.document(&hclsyntax.Body{Blocks: blocks}, dir, Dialect{
		Tool: "HCP Terraform", Dir: dir, Sandbox: sandbox, Globals: []string{"identity_token", "store", "upstream_input", "deployment"},
		Global: func(name string) cty.Value {
			return tfvalue.Unknown(tfvalue.Cause{Text: name + " is known only to HCP Terraform"})
		},
	})
	var deployments []Deployment
	for _, block := range document.LabelledBlocks("deployment") {
		unit := Unit{Dir: dir, Inputs: block.Inputs("inputs"), Call: block, Overrides: true, Silences: l.silencesIn(block.syntax.Range())}
		deployment := Deployment{Name: block.Label(), Unit: unit}
		if block.Attr("destroy").True() {
			deployment.Destroy, _ = block.Where("destroy")
		}
		deployments = append(deployments, deployment)
	}
	return deployments, err
}

func (l *Loader) blocksIn(dir string, wanted func(name string) bool) (hclsyntax.Blocks, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, hclfile.Unreadable(dir, err)
	}
	var blocks hclsyntax.Blocks
	for _, entry := range entries {
		if !wanted(entry.Name()) {
			continue
		}
		body, err := l.documentBody(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, body.Blocks...)
	}
	return blocks, nil
}

// isComponent reports whether a call keeps its module's variables under inputs.
func (b Block) isComponent() bool { return b.syntax != nil && b.syntax.Type == "component" }

// givenInputs are those of a component, worked out once.
func (s *scope) givenInputs() Inputs {
	if s.inputs == nil {
		s.inputs = new(s.caller.Inputs("inputs"))
	}
	return *s.inputs
}

func (b Block) inputNames() []string {
	if b.isComponent() {
		return b.Inputs("inputs").Names()
	}
	return slices.Sorted(maps.Keys(b.syntax.Body.Attributes))
}
