package terraform

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
)

// view is one pool inside a resource, as a configuration, a state or a plan has it.
type view struct {
	kind           *catalog.Kind
	resource, pool eval.Block
	// prefix leads from the resource to an inline pool: "node_pool.0."
	prefix    string
	lifecycle eval.Lifecycle
	loader    *eval.Loader
	// doubt is set where the number of inline pools is unknown.
	doubt *eval.Cause
	// secret is shared by copies, and set once a sensitive figure has been read.
	secret *bool
}

// viewsOf lists the pools in a resource.
func viewsOf(kind *catalog.Kind, resource eval.Block, loader *eval.Loader) []view {
	if kind.Inline == "" {
		return []view{{kind: kind, resource: resource, pool: resource, loader: loader, secret: new(bool)}}
	}
	blocks, doubt := resource.Blocks(kind.Inline)
	views := make([]view, len(blocks))
	for i, block := range blocks {
		views[i] = view{
			kind: kind, resource: resource, pool: block, loader: loader, secret: new(bool),
			prefix: kind.Inline + "." + strconv.Itoa(i) + ".", doubt: doubt,
		}
	}
	return views
}

// whole views the resource itself, for the arguments beside an inline pool.
func (v view) whole() view {
	v.pool, v.prefix = v.resource, ""
	return v
}

var indexStep = regexp.MustCompile(`\.(\d+)`)

// spell writes a dotted path as HCL does.
func spell(path string) string {
	if !strings.Contains(path, ".") {
		return path
	}
	return indexStep.ReplaceAllString(path, "[$1]")
}

func (v view) address(resource string) string {
	return strings.TrimSuffix(resource+"."+spell(v.prefix), ".")
}

func doubtOf(cause *eval.Cause) *model.Doubt {
	if cause == nil {
		return nil
	}
	return &model.Doubt{Reason: cause.Text, Variable: cause.Variable}
}

// locate returns the block that holds a path's last step.
func (v view) locate(path string) (block eval.Block, name string, found bool) {
	kind, name, nested := strings.Cut(path, ".0.")
	if !nested {
		return v.pool, path, path != ""
	}
	if blocks, _ := v.pool.Blocks(kind); len(blocks) > 0 {
		return blocks[0], name, true
	}
	return v.pool, name, false
}

func (v view) value(path string) eval.Value {
	if block, name, found := v.locate(path); found {
		return block.Attr(name)
	}
	return eval.Value{}
}

func (v view) text(path string) string {
	text, _ := v.value(path).Text()
	return text
}

func (v view) setting(path string) (model.Setting, eval.Value) {
	if path == "" {
		return model.Setting{}, eval.Value{}
	}
	block, name, found := v.locate(path)
	var value eval.Value
	at, origin := block.Range(), block.Range()
	if found {
		value = block.Attr(name)
		at, origin = block.Where(name)
	}
	setting := model.Setting{
		Name: name, Path: spell(v.prefix + path), Place: eval.PlaceOf(at), Origin: eval.PlaceOf(origin),
		Set: !value.Null(), Ignored: v.lifecycle.Ignores(v.prefix + path), Doubt: doubtOf(value.Cause),
	}
	if !value.Secret {
		setting.SourceLine = v.loader.Line(at)
	}
	return setting, value
}

func (v view) number(path string, perZone bool) model.Number {
	setting, value := v.setting(path)
	*v.secret = *v.secret || value.Secret
	number := model.Number{Setting: setting, PerZone: perZone}
	if n, ok := value.Int(); ok {
		number.Value = model.Known(n)
	} else if setting.Set && setting.Doubt == nil {
		number.Doubt = &model.Doubt{Reason: "it is not a whole number from 0 up"}
	}
	return number
}

// declare reads all that the pool's own arguments say.
func (v view) declare() model.Declared {
	k := v.kind
	d := model.Declared{
		Cloud: k.Cloud, Place: eval.PlaceOf(v.pool.Range()), SourceLine: v.loader.Line(v.pool.Range()),
		Identity: v.identity(), Count: v.number(k.Count, k.PerZone), Initial: v.number(k.Initial, k.PerZone),
		Zones: v.zones(), AllAtOnce: v.allAtOnce(),
	}
	if !d.Count.Set && k.DefaultCount > 0 {
		d.Count.Set, d.Count.Value = true, model.Known(k.DefaultCount)
	}
	d.Min, d.Max = v.bounds()
	d.Autoscaling, d.AutoscalingAt = v.autoscaling(d.Min, d.Max)
	setting, version := v.setting(k.Version)
	text, _ := version.Text()
	d.Version, d.VersionAt = model.Version(text), setting
	d.Secret = *v.secret || version.Secret
	return d
}

func (v view) bounds() (low, high model.Number) {
	k := v.kind
	minPath, maxPath, perZone := k.Min, k.Max, k.PerZone
	// A state holds 0 for the form of bounds that is not in use.
	if total := v.value(k.TotalMax); !total.Null() && v.text(k.TotalMax) != "0" {
		minPath, maxPath, perZone = k.TotalMin, k.TotalMax, false
	}
	low, high = v.number(minPath, perZone), v.number(maxPath, perZone)
	if high.Set && !low.Set {
		low.Set, low.Value = true, model.Known(0)
	}
	return low, high
}

func (v view) autoscaling(low, high model.Number) (model.Switch, model.Setting) {
	switch k := v.kind; {
	case k.AutoscalingBlock != "":
		return v.autoscalingByBlock(high)
	case len(k.AutoscalingFlags) > 0:
		return v.autoscalingByFlag()
	case !k.Behaviour.EqualBoundsFix:
		return model.SwitchUnknown, model.Setting{}
	}
	at := high.Setting
	at.Ignored, at.Doubt = low.Ignored || high.Ignored, cmp.Or(low.Doubt, high.Doubt)
	if low.Value.IsKnown() && high.Value.IsKnown() {
		return model.SwitchOf(low.Value != high.Value), at
	}
	if block, _, _ := v.locate(v.kind.Max); block.SameExpression(low.Name, high.Name) {
		return model.Off, at
	}
	return model.SwitchUnknown, at
}

func (v view) autoscalingByBlock(high model.Number) (model.Switch, model.Setting) {
	name := v.kind.AutoscalingBlock
	blocks, doubt := v.pool.Blocks(name)
	where := v.pool.Range()
	if len(blocks) > 0 {
		where = blocks[0].Range()
	}
	at := model.Setting{
		Name: name, Path: spell(v.prefix + name), Place: eval.PlaceOf(where), Origin: eval.PlaceOf(where), SourceLine: v.loader.Line(where),
		Set: len(blocks) > 0, Ignored: v.lifecycle.Ignores(v.prefix + name), Doubt: doubtOf(doubt),
	}
	if doubt != nil {
		return model.SwitchUnknown, at
	}
	return model.SwitchOf(len(blocks) > 0 && high.Value != model.Known(0)), at
}

func (v view) autoscalingByFlag() (model.Switch, model.Setting) {
	flags := v.kind.AutoscalingFlags
	given := max(slices.IndexFunc(flags, func(flag string) bool { return !v.value(flag).Null() }), 0)
	at, value := v.setting(flags[given])
	// Where the bounds live elsewhere, only a state has the flag.
	if !value.Known() || (value.Null() && v.kind.Behaviour.BoundsElsewhere) {
		return model.SwitchUnknown, at
	}
	return model.SwitchOf(value.True()), at
}

func (v view) zones() model.Number {
	name := v.kind.Zones
	if name == "" {
		return model.Number{}
	}
	setting, _ := v.setting(name)
	blocks, doubt := v.pool.Blocks(name)
	setting.Set, setting.Doubt = len(blocks) > 0, doubtOf(doubt)
	if doubt != nil || len(blocks) == 0 {
		return model.Number{Setting: setting}
	}
	return model.Number{Setting: setting, Value: model.Known(len(blocks))}
}

func (v view) allAtOnce() model.Setting {
	wait, value := v.setting(v.kind.WaitForEach)
	if waits, known := value.Bool(); !known || waits {
		return model.Setting{}
	}
	for _, name := range v.kind.UpdateAll {
		if text := v.text(name); text != "" && text != "false" && text != "0" {
			return wait
		}
	}
	return model.Setting{}
}

// recorded reads a state's or a plan's view as totals.
func (v view) recorded() *model.Recorded {
	d := v.declare()
	zones := d.Zones.Value.Or(0)
	total := func(n model.Number) model.Count {
		value, known := n.Value.Get()
		switch {
		case !known || (n.PerZone && zones == 0):
			return model.Count{}
		case n.PerZone:
			return model.Known(value * zones)
		}
		return n.Value
	}
	r := &model.Recorded{Size: total(d.Count), Zones: zones, Autoscaling: d.Autoscaling, Version: d.Version}
	if d.Autoscaling == model.On || v.kind.Behaviour.EqualBoundsFix {
		r.Min, r.Max = total(d.Min), total(d.Max)
	}
	return r
}
