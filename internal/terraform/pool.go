package terraform

import (
	"cmp"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// declare reads all that the pool's own arguments say.
func (v view) declare() tfmodel.Declared {
	k := v.kind
	d := tfmodel.Declared{
		Cloud: k.Cloud, Place: hclfile.PlaceOf(v.pool.Range()), SourceLine: v.loader.Line(v.pool.Range()),
		Identity: v.identity(), Count: v.number(k.Count, k.PerZone), Initial: v.number(k.Initial, k.PerZone),
		Zones: v.zones(), AllAtOnce: v.allAtOnce(),
	}
	if !d.Count.Set && k.DefaultCount > 0 {
		d.Count.Set, d.Count.Value = true, model.Known(k.DefaultCount)
	}
	d.Min, d.Max = v.bounds()
	d.Autoscaling, d.AutoscalingAt = v.autoscaling(d.Min, d.Max)
	if k.Behaviour.CountUnsentIfAutoscaled && d.Autoscaling == model.On {
		d.Count.Ignored = true
	}
	if d.Autoscaling == model.SwitchUnknown && d.AutoscalingAt.Doubt != nil {
		d.CountOnlyIfFixed = k.Behaviour.CountUnsentIfAutoscaled || v.countIsNullIfAutoscaled()
	}
	setting, version := v.setting(k.Version)
	text, _ := version.Text()
	d.Version, d.VersionAt = model.Version(text), setting
	d.Secret = *v.secret || version.Secret
	return d
}

// countIsNullIfAutoscaled reports whether one condition both switches autoscaling on and makes the count null.
func (v view) countIsNullIfAutoscaled() bool {
	block, name, _ := v.locate(v.kind.Count)
	null := block.NullWhen(name)
	if null == (eval.Condition{}) {
		return false
	}
	return null == v.pool.PresentWhen(v.kind.AutoscalingBlock) || slices.ContainsFunc(v.kind.AutoscalingFlags, func(flag string) bool {
		block, name, _ := v.locate(flag)
		return null == block.TrueWhen(name)
	})
}

// keptBy names the recorded argument with which the provider leaves the pool behind, if there is one.
func (v view) keptBy() string {
	if v.has(v.kind.KeptOnDelete) {
		return v.kind.KeptOnDelete.Name
	}
	return ""
}

func (v view) bounds() (low, high tfmodel.Number) {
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

func (v view) autoscaling(low, high tfmodel.Number) (model.Switch, tfmodel.Setting) {
	switch k := v.kind; {
	case k.AutoscalingBlock != "":
		return v.autoscalingByBlock(high)
	case len(k.AutoscalingFlags) > 0:
		return v.autoscalingByFlag()
	case !k.Behaviour.EqualBoundsFix:
		return model.SwitchUnknown, tfmodel.Setting{}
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

func (v view) autoscalingByBlock(high tfmodel.Number) (model.Switch, tfmodel.Setting) {
	at := v.blockSetting(v.kind.AutoscalingBlock)
	if at.Doubt != nil {
		return model.SwitchUnknown, at
	}
	return model.SwitchOf(at.Set && high.Value != model.Known(0)), at
}

func (v view) autoscalingByFlag() (model.Switch, tfmodel.Setting) {
	flags := v.kind.AutoscalingFlags
	given := max(slices.IndexFunc(flags, func(flag string) bool { return !v.value(flag).Null() }), 0)
	at, value := v.setting(flags[given])
	if !value.Known() || (value.Null() && v.kind.FlagOptional) {
		return model.SwitchUnknown, at
	}
	return model.SwitchOf(value.True()), at
}

func (v view) zones() tfmodel.Number {
	name := v.kind.Zones
	if name == "" {
		return tfmodel.Number{}
	}
	setting, _ := v.setting(name)
	blocks, unknownCount := v.pool.Blocks(name)
	setting.Set, setting.Doubt = len(blocks) > 0, doubtOf(unknownCount)
	if unknownCount != nil || len(blocks) == 0 {
		return tfmodel.Number{Setting: setting}
	}
	return tfmodel.Number{Setting: setting, Value: model.Known(len(blocks))}
}

func (v view) allAtOnce() tfmodel.Setting {
	wait, value := v.setting(v.kind.WaitForEach)
	if waits, known := value.Bool(); !known || waits {
		return tfmodel.Setting{}
	}
	for _, name := range v.kind.UpdateAll {
		if text := v.text(name); text != "" && text != "false" && text != "0" {
			return wait
		}
	}
	return tfmodel.Setting{}
}

// recorded reads a state's or a plan's view as totals.
func (v view) recorded() *tfmodel.Recorded {
	d := v.declare()
	zones := d.Zones.Value.Or(0)
	total := func(n tfmodel.Number) model.Count {
		value, known := n.Value.Get()
		switch {
		case !known || (n.PerZone && zones == 0):
			return model.Count{}
		case n.PerZone:
			return model.Known(value * zones)
		}
		return n.Value
	}
	size := cmp.Or(total(v.number(v.kind.RecordedCount, false)), total(d.Count))
	r := &tfmodel.Recorded{Size: size, Zones: zones, Autoscaling: d.Autoscaling, Version: d.Version}
	if d.Autoscaling == model.On || v.kind.Behaviour.EqualBoundsFix {
		r.Min, r.Max = total(d.Min), total(d.Max)
	}
	return r
}
