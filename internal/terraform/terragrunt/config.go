package terragrunt

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// reader holds what all the files of one unit share.
type reader struct {
	Options
	loader *eval.Loader
	// dir is the unit's directory as the user named it.
	dir, absolute string
	// others holds the files that read_terragrunt_config has opened, by absolute path.
	others map[string]*config
}

// shown spells an absolute path the way that the unit's own is spelled.
func (r *reader) shown(absolute string) string {
	relative, err := filepath.Rel(r.absolute, absolute)
	if err != nil {
		return absolute
	}
	return filepath.Join(r.dir, relative)
}

func (r *reader) resolve(path string) string { return join(r.absolute, path) }

func join(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// config is one file. All its paths are absolute.
type config struct {
	*eval.Document
	reader *reader
	path   string
	// dir is what get_terragrunt_dir() gives: for an included file, the directory of the one that includes it.
	dir      string
	included bool
	includes []include
	// auto is the terragrunt.autoinclude.hcl beside the file, which overrides it. It may be nil.
	auto *config
	// unread says why an include could not be read, if one could not.
	unread string
	object *cty.Value
}

type include struct {
	*config
	label, strategy string
	exposed         bool
}

// open reads a file and those that it includes.
func (r *reader) open(path string) (*config, error) {
	c, err := r.openAlone(&config{path: path, dir: filepath.Dir(path)})
	if err != nil {
		return nil, err
	}
	r.others[path] = c
	blocks, _ := c.Blocks("include")
	for _, block := range blocks {
		if err := c.addInclude(block); err != nil {
			return nil, err
		}
	}
	auto := filepath.Join(c.dir, autoIncludeFile)
	if path == auto || !exists(auto) {
		return c, nil
	}
	c.auto, err = r.open(auto)
	return c, err
}

const autoIncludeFile = "terragrunt.autoinclude.hcl"

func (r *reader) openAlone(c *config) (*config, error) {
	var err error
	c.reader = r
	c.Document, err = r.loader.Document(r.shown(c.path), eval.Dialect{
		Tool: "Terragrunt", Dir: filepath.Dir(c.path), Sandbox: r.Sandbox, Functions: c.functions(), Globals: globals, Global: c.global,
	})
	return c, err
}

func (c *config) addInclude(block eval.Block) error {
	unread := "the file that " + hclfile.PlaceOf(block.Range()).String() + " includes is not found"
	path, known := block.Attr("path").Text()
	if !known {
		c.unread = unread
		return nil
	}
	parent, err := c.reader.openAlone(&config{path: join(c.dir, path), dir: c.dir, included: true})
	if errors.Is(err, fs.ErrNotExist) {
		c.unread = unread
		return nil
	}
	if err != nil {
		return err
	}
	strategy, _ := block.Attr("merge_strategy").Text()
	c.includes = append(c.includes, include{parent, block.Label(), strategy, block.Attr("expose").True()})
	return nil
}

// layers lists the files that are merged, weakest first.
func (c *config) layers() []*config {
	var layers []*config
	for _, include := range c.includes {
		if include.strategy != "no_merge" {
			layers = append(layers, include.config)
		}
	}
	layers = append(layers, c)
	if c.auto != nil {
		layers = append(layers, c.auto.layers()...)
	}
	return layers
}

func (c *config) terraformBlock() eval.Block {
	if blocks, _ := c.Blocks("terraform"); len(blocks) > 0 {
		return blocks[0]
	}
	return eval.Block{}
}

func (c *config) source() (at eval.Block, source string, doubt *tfvalue.Cause) {
	for _, layer := range slices.Backward(c.layers()) {
		block := layer.terraformBlock()
		if value := block.Attr("source"); !value.Null() {
			source, _ = value.Text()
			return block, source, value.Cause
		}
	}
	if c.unread != "" && !eval.HasConfig(c.dir) {
		doubt = &tfvalue.Cause{Text: c.unread}
	}
	return c.Block, "", doubt
}

func (c *config) inputs() eval.Inputs {
	merged := c.Inputs("inputs")
	if c.auto != nil {
		merged = merged.With(c.auto.inputs(), nil)
	}
	if c.unread != "" {
		return eval.UnknownInputs(c.unread).With(merged, nil)
	}
	for _, include := range slices.Backward(c.includes) {
		switch include.strategy {
		case "no_merge":
			continue
		case "deep":
			merged = include.Inputs("inputs").With(merged, deepMerge)
		default:
			merged = include.Inputs("inputs").With(merged, nil)
		}
	}
	return merged
}

// deepMerge merges maps key by key and joins lists. Any other strong value wins.
func deepMerge(weak, strong cty.Value) cty.Value {
	if _, isCollection := tfvalue.Shallow(strong).Len(); !isCollection || weak.IsNull() {
		return strong
	}
	if !weak.IsKnown() {
		return cty.DynamicVal.WithSameMarks(weak, strong)
	}
	under, over := tfvalue.Unmarked(weak), tfvalue.Unmarked(strong)
	keyed := tfvalue.IsKeyed(over.Type())
	if !under.CanIterateElements() || tfvalue.IsKeyed(under.Type()) != keyed {
		return strong
	}
	if !keyed {
		return cty.TupleVal(slices.Concat(under.AsValueSlice(), over.AsValueSlice())).WithSameMarks(weak, strong)
	}
	merged := map[string]cty.Value{}
	for _, collection := range []cty.Value{under, over} {
		for key, value := range collection.Elements() {
			if earlier, both := merged[key.AsString()]; both {
				value = deepMerge(earlier, value)
			}
			merged[key.AsString()] = value
		}
	}
	return cty.ObjectVal(merged).WithSameMarks(weak, strong)
}

func unknown(reason string) cty.Value { return tfvalue.Unknown(tfvalue.Cause{Text: reason}) }

var dependencyOutputs = unknown("it comes from a dependency's outputs, which only Terragrunt reads")

// value is the file as an exposed include or read_terragrunt_config gives it.
func (c *config) value() cty.Value {
	if c.object != nil {
		return *c.object
	}
	c.object = new(unknown(c.reader.shown(c.path) + " reads itself"))
	source, ok := c.terraformBlock().Value("source")
	if !ok {
		source = cty.NullVal(cty.String)
	}
	c.object = new(cty.ObjectVal(map[string]cty.Value{
		"locals": c.Locals(), "inputs": c.inputs().Object(), "dependency": dependencyOutputs,
		"terraform":           cty.ObjectVal(map[string]cty.Value{"source": source, tfvalue.OpenAttribute: cty.DynamicVal}),
		tfvalue.OpenAttribute: cty.DynamicVal,
	}))
	return *c.object
}

var globals = []string{"dependency", "include", "values", "feature", "unit", "stack"}

func (c *config) global(name string) cty.Value {
	switch name {
	case "dependency":
		return dependencyOutputs
	case "include":
		return c.exposedIncludes()
	case "values":
		values, err := c.reader.openAlone(&config{path: filepath.Join(c.dir, "terragrunt.values.hcl"), dir: c.dir})
		if err != nil || values.path == c.path {
			return unknown("it comes from a stack's values; run terragrunt stack generate")
		}
		return values.Arguments()
	}
	return unknown(name + " is known only to Terragrunt")
}

func (c *config) exposedIncludes() cty.Value {
	if c.unread != "" {
		return unknown(c.unread)
	}
	exposed := map[string]cty.Value{}
	for _, include := range c.includes {
		if include.exposed && include.label == "" && len(c.includes) == 1 {
			return include.value()
		}
		if include.exposed {
			exposed[include.label] = include.value()
		}
	}
	return cty.ObjectVal(exposed)
}
