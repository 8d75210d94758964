package eval

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// Module is the parsed files of one directory, with overrides applied.
type Module struct {
	Dir   string
	files []string
	// named holds the labelled blocks by their address: var.x, module.x,
	// output.x, data.t.n, t.n.
	named     map[string]*hclsyntax.Block
	locals    map[string]*hclsyntax.Attribute
	resources []string
	calls     []string
	outputs   []string
	providers []*hclsyntax.Block
	// settings are the terraform, moved and removed blocks.
	settings []*hclsyntax.Block
	standIn  bool
	// partial means that an excluded file could not be read, and overlaid that the blocks are shared with another Module.
	partial, overlaid bool
}

func newModule(dir string) *Module {
	return &Module{Dir: dir, named: map[string]*hclsyntax.Block{}, locals: map[string]*hclsyntax.Attribute{}}
}

func (m *Module) add(block *hclsyntax.Block, override bool) error {
	labels, known := hclfile.TopLevelLabels[block.Type]
	if !known {
		if _, miscased := hclfile.TopLevelLabels[strings.ToLower(block.Type)]; miscased {
			return hclfile.ErrorAt(block.TypeRange, "Terraform knows no %q block; write it in lower case", block.Type)
		}
		return nil
	}
	if len(block.Labels) != labels {
		return hclfile.ErrorAt(block.TypeRange, "a %s block takes %d labels, not %d", block.Type, labels, len(block.Labels))
	}
	name := strings.Join(block.Labels, ".")
	switch block.Type {
	case "locals":
		maps.Copy(m.locals, block.Body.Attributes)
	case "provider":
		m.providers = append(m.providers, block)
	case "resource":
		return m.addNamed(name, block, override, &m.resources)
	case "module":
		return m.addNamed("module."+name, block, override, &m.calls)
	case "output":
		return m.addNamed("output."+name, block, override, &m.outputs)
	case "variable":
		return m.addNamed("var."+name, block, override, nil)
	case "data":
		return m.addNamed("data."+name, block, override, nil)
	default:
		m.settings = append(m.settings, block)
	}
	return nil
}

func (m *Module) addNamed(address string, block *hclsyntax.Block, override bool, order *[]string) error {
	base, exists := m.named[address]
	switch {
	case exists && override:
		base = cloneBlock(base)
		m.named[address] = base
		overrideBody(base.Body, block.Body)
	case exists && m.overlaid:
		m.named[address] = block
	case exists:
		first := hclfile.PlaceOf(base.TypeRange)
		return hclfile.ErrorAt(block.TypeRange, "%s is already declared at %s; rename or remove one", address, first)
	default:
		m.named[address] = block
		if order != nil {
			*order = append(*order, address)
		}
	}
	return nil
}

// generatedType is a block's type, or the type that a dynamic block generates.
func generatedType(block *hclsyntax.Block) string {
	if block.Type == "dynamic" && len(block.Labels) == 1 {
		return block.Labels[0]
	}
	return block.Type
}

func firstBlock(body *hclsyntax.Body, kind string) *hclsyntax.Block {
	for _, block := range body.Blocks {
		if block.Type == kind {
			return block
		}
	}
	return nil
}

func declares(body *hclsyntax.Body, name string) bool {
	generates := func(block *hclsyntax.Block) bool { return generatedType(block) == name }
	return body.Attributes[name] != nil || slices.ContainsFunc(body.Blocks, generates)
}

func literalArgument(body *hclsyntax.Body, name string) string {
	attr, ok := body.Attributes[name]
	if !ok {
		return ""
	}
	text, _ := hclfile.LiteralString(attr.Expr)
	return text
}

// localCalls lists the directories that the module calls by a relative path.
func (m *Module) localCalls() []string {
	var dirs []string
	for _, call := range m.calls {
		if source := literalArgument(m.named[call].Body, "source"); isLocalSource(source) {
			dirs = append(dirs, localDir(m.Dir, source))
		}
	}
	return dirs
}

// Backend returns the type of the state's backend, "local" if none is
// configured, and a local backend's path if it gives one.
func (m *Module) Backend() (kind, path string) {
	kind = "local"
	for _, settings := range m.settings {
		if firstBlock(settings.Body, "cloud") != nil {
			kind = "cloud"
		}
		if backend := firstBlock(settings.Body, "backend"); backend != nil && len(backend.Labels) == 1 {
			kind, path = backend.Labels[0], literalArgument(backend.Body, "path")
		}
	}
	return kind, path
}

// Workspace returns the one workspace that a cloud block names, or "".
func (m *Module) Workspace() string {
	for _, settings := range m.settings {
		if cloud := firstBlock(settings.Body, "cloud"); cloud != nil && firstBlock(cloud.Body, "workspaces") != nil {
			return literalArgument(firstBlock(cloud.Body, "workspaces").Body, "name")
		}
	}
	return ""
}

// HasVariables reports whether the module declares any.
func (m *Module) HasVariables() bool {
	for address := range m.named {
		if strings.HasPrefix(address, "var.") {
			return true
		}
	}
	return false
}

// overrideBody merges as Terraform does: arguments one by one, nested blocks by
// replacing all of their type, and lifecycle by argument again.
func overrideBody(base, override *hclsyntax.Body) {
	maps.Copy(base.Attributes, override.Attributes)
	lifecycle := firstBlock(base, "lifecycle")
	replaced := map[string]bool{}
	var added hclsyntax.Blocks
	for _, block := range override.Blocks {
		if block.Type == "lifecycle" && lifecycle != nil {
			overrideLifecycle(lifecycle.Body, block.Body)
			continue
		}
		replaced[generatedType(block)] = true
		added = append(added, block)
	}
	base.Blocks = slices.DeleteFunc(base.Blocks, func(block *hclsyntax.Block) bool { return replaced[generatedType(block)] })
	base.Blocks = append(base.Blocks, added...)
}

func overrideLifecycle(base, override *hclsyntax.Body) {
	for name, attr := range override.Attributes {
		// Terraform takes an empty list for "not given", so it clears nothing.
		if list, ok := attr.Expr.(*hclsyntax.TupleConsExpr); !ok || len(list.Exprs) > 0 {
			base.Attributes[name] = attr
		}
	}
}

// Declares reports whether the module has a variable of this name.
func (m *Module) Declares(variable string) bool { return m.named["var."+variable] != nil }

// SensitiveVariables lists those whose values must not be shown.
func (m *Module) SensitiveVariables() []string {
	var names []string
	for address, block := range m.named {
		attributes := block.Body.Attributes
		name, isVariable := strings.CutPrefix(address, "var.")
		if isVariable && cmp.Or(attributes["sensitive"], attributes["ephemeral"]) != nil {
			names = append(names, name)
		}
	}
	return names
}
