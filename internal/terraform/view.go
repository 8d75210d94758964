package terraform

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// view is one pool inside a resource, as a configuration, a state or a plan has it.
type view struct {
	kind           *catalog.Kind
	resource, pool eval.Block
	// prefix leads from the resource to an inline pool: "node_pool.0."
	prefix    string
	lifecycle eval.Lifecycle
	loader    *eval.Loader
	// unknownCount is set where the number of inline pools is unknown.
	unknownCount *tfvalue.Cause
	// partial marks a stand-in, whose real module may set what it leaves out.
	partial bool
	// secret is shared by copies, and set once a sensitive number has been read.
	secret *bool
}

// viewsOf lists the pools in a resource.
func viewsOf(kind *catalog.Kind, resource eval.Block, loader *eval.Loader) []view {
	if kind.Inline == "" {
		return []view{{kind: kind, resource: resource, pool: resource, loader: loader, secret: new(bool)}}
	}
	blocks, unknownCount := view{pool: resource}.blocks(kind.Inline)
	views := make([]view, len(blocks))
	for i, block := range blocks {
		views[i] = view{
			kind: kind, resource: resource, pool: block, loader: loader, secret: new(bool),
			prefix: kind.Inline + "." + strconv.Itoa(i) + ".", unknownCount: unknownCount,
		}
	}
	return views
}

// viewOf views a resource that need not be a pool.
func (r *root) viewOf(resource eval.Block) view {
	return view{resource: resource, pool: resource, loader: r.loader}
}

func (r *root) viewOfInstance(instance *eval.Instance) view {
	v := r.viewOf(instance.Block)
	v.lifecycle, v.partial = instance.Lifecycle(), instance.Modelled()
	return v
}

// resourceView views the resource itself, for the arguments beside an inline pool.
func (v view) resourceView() view {
	v.pool, v.prefix = v.resource, ""
	return v
}

var indexStep = regexp.MustCompile(`\.(\d+)`)

// hclPath writes a dotted path as HCL does.
func hclPath(path string) string {
	if !strings.Contains(path, ".") {
		return path
	}
	return indexStep.ReplaceAllString(path, "[$1]")
}

func (v view) address(resource string) string {
	return strings.TrimSuffix(resource+"."+hclPath(v.prefix), ".")
}

func doubtOf(cause *tfvalue.Cause) *tfmodel.Doubt {
	if cause == nil {
		return nil
	}
	return &tfmodel.Doubt{Reason: cause.Text, Variable: cause.Variable, Workspace: cause.Workspace}
}

// locate returns the block that holds a path's last step.
func (v view) locate(path string) (block eval.Block, name string, found bool) {
	if !strings.Contains(path, ".") {
		return v.pool, path, path != ""
	}
	steps := strings.Split(strings.ReplaceAll(path, ".0.", "."), ".")
	block, name = v.pool, steps[len(steps)-1]
	for _, kind := range steps[:len(steps)-1] {
		blocks, _ := block.Blocks(kind)
		if len(blocks) == 0 {
			return block, name, false
		}
		block = blocks[0]
	}
	return block, name, true
}

func (v view) blocks(path string) ([]eval.Block, *tfvalue.Cause) {
	if block, name, found := v.locate(path); found {
		return block.Blocks(name)
	}
	return nil, nil
}

// has reports whether a flag of the resource is at the value at which it takes effect.
func (v view) has(flag catalog.Flag) bool {
	return flag.Name != "" && v.resourceView().text(flag.Name) == flag.Value
}

func (v view) value(path string) tfvalue.Value {
	if block, name, found := v.locate(path); found {
		return block.Attr(name)
	}
	return tfvalue.Value{}
}

func (v view) text(path string) string {
	text, _ := v.value(path).Text()
	return text
}

func (v view) setting(path string) (tfmodel.Setting, tfvalue.Value) {
	if path == "" {
		return tfmodel.Setting{}, tfvalue.Value{}
	}
	block, name, found := v.locate(path)
	if !found {
		return v.settingOf(name, path, tfvalue.Value{}, block.Range(), eval.Origin{Range: block.Range()}), tfvalue.Value{}
	}
	value := block.Attr(name)
	at, origin := block.Where(name)
	return v.settingOf(name, path, value, at, origin), value
}

// settingIn is setting for a block that is at hand, or missing.
func (v view) settingIn(block eval.Block, name, path string) tfmodel.Setting {
	if !block.Exists() {
		return v.settingOf(name, path, tfvalue.Value{}, v.pool.Range(), eval.Origin{Range: v.pool.Range()})
	}
	at, origin := block.Where(name)
	return v.settingOf(name, path, block.Attr(name), at, origin)
}

func (v view) settingOf(name, path string, value tfvalue.Value, at hcl.Range, origin eval.Origin) tfmodel.Setting {
	setting := tfmodel.Setting{
		Name: name, Path: hclPath(v.prefix + path), Place: hclfile.PlaceOf(at), Origin: hclfile.PlaceOf(origin.Range),
		Set: !value.Null(), Ignored: v.lifecycle.Ignores(v.prefix + path), Doubt: doubtOf(value.Cause),
	}
	if !value.Secret {
		setting.SourceLine = v.loader.Line(at)
		setting.Literal = tfmodel.Span{File: origin.Literal.Filename, Start: origin.Literal.Start.Byte, End: origin.Literal.End.Byte}
	}
	if origin.Key != "" && !value.Secret {
		setting.Entry = &tfmodel.Entry{Key: origin.Key, SourceLine: v.loader.Line(origin.Range)}
	}
	return setting
}

// blockSetting is setting for a block nested in the pool's own.
func (v view) blockSetting(name string) tfmodel.Setting {
	return v.blockSettingIn(v.pool, name, name)
}

func (v view) blockSettingIn(outer eval.Block, name, path string) tfmodel.Setting {
	blocks, unknownCount := outer.Blocks(name)
	where := v.pool.Range()
	if len(blocks) > 0 {
		where = blocks[0].Range()
	}
	return tfmodel.Setting{
		Name: name, Path: hclPath(v.prefix + path),
		Place: hclfile.PlaceOf(where), Origin: hclfile.PlaceOf(where), SourceLine: v.loader.Line(where),
		Set: len(blocks) > 0, Ignored: v.lifecycle.Ignores(v.prefix + path), Doubt: doubtOf(unknownCount),
	}
}

func (v view) number(path string, perZone bool) tfmodel.Number {
	setting, value := v.setting(path)
	*v.secret = *v.secret || value.Secret
	number := tfmodel.Number{Setting: setting, PerZone: perZone}
	if n, ok := value.Int(); ok {
		number.Value = model.Known(n)
	} else if setting.Set && setting.Doubt == nil {
		number.Doubt = &tfmodel.Doubt{Reason: "it is not a whole number from 0 up"}
	}
	return number
}
