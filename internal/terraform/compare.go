package terraform

import (
	"slices"
	"strconv"

	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// comparison walks every argument of a pool or a cluster, beside its record.
type comparison struct {
	difference
	want view
	// inCluster means that a replacement which the plan shows takes the whole cluster.
	inCluster bool
	// skipped is the path of the inline pools, which are compared by themselves.
	skipped string
}

// blockPair is a block as it is wanted and as it was. Either may be missing.
type blockPair struct {
	want, was eval.Block
	// prefix is its dotted path from the view, with a dot at the end.
	prefix string
}

func (c *comparison) arguments(known *catalog.Argument, pair blockPair) {
	names := pair.want.Names()
	if !c.want.partial {
		names = append(names, pair.was.Names()...)
		slices.Sort(names)
	}
	for _, name := range slices.Compact(names) {
		argument, path := known.Child(name), pair.prefix+name
		// Such an argument is judged with its block.
		withBlock := argument.Required && (!pair.want.Exists() || !pair.was.Exists())
		if argument.Harmless || path == c.skipped || withBlock || c.want.lifecycle.Ignores(c.want.prefix+path) {
			continue
		}
		if !pair.want.Declares(name) && (argument.Removed == catalog.Kept || argument.Required) {
			continue
		}
		recorded, isRecorded := pair.was.Value(name)
		if pair.was.Exists() && !isRecorded {
			// An older provider wrote the state, and the next refresh adds the argument.
			continue
		}
		old := tfvalue.Value{}
		if isRecorded {
			old = tfvalue.Of(recorded)
		}
		if argument.IsBlock || pair.want.HasBlock(name) || holdsBlocks(old) {
			c.blocks(argument, pair, name)
		} else if old.Known() {
			c.attribute(argument, pair, name, old)
		}
	}
}

func holdsBlocks(recorded tfvalue.Value) bool {
	elements := recorded.Elements()
	return len(elements) > 0 && len(elements[0].Keys()) > 0
}

// blocks compares the nested blocks of one type.
func (c *comparison) blocks(argument *catalog.Argument, outer blockPair, name string) {
	wanted, unknownCount := outer.want.Blocks(name)
	recorded, unrecorded := outer.was.Blocks(name)
	change := tfmodel.Change{Setting: c.want.blockSettingIn(outer.want, name, outer.prefix+name)}
	if unknownCount != nil || unrecorded != nil {
		if unknownCount != nil && argument.MayReplace() {
			c.unsure = append(c.unsure, change)
		}
		return
	}
	if len(recorded) > 1 && (argument.Unordered || !argument.IsBlock) {
		recorded = c.inWantedOrder(argument, wanted, recorded)
	}
	for i := range max(len(wanted), len(recorded)) {
		pair := blockPair{prefix: outer.prefix + name + "." + strconv.Itoa(i) + "."}
		if i < len(wanted) {
			pair.want = wanted[i]
		}
		if i < len(recorded) {
			pair.was = recorded[i]
		}
		c.block(argument, pair, change, len(wanted))
	}
}

func (c *comparison) block(argument *catalog.Argument, pair blockPair, change tfmodel.Change, wanted int) {
	effect := catalog.Updates
	switch {
	case c.want.lifecycle.Ignores(c.want.prefix + pair.prefix[:len(pair.prefix)-1]):
		return
	case !pair.was.Exists() && isSwitchedOff(argument, pair.want) && (c.want.partial || len(pair.want.Names()) > 0):
		// Many clouds do not report a feature that is off.
		return
	case !pair.was.Exists():
		effect = argument.Added
	case !pair.want.Exists() && (c.want.partial || isSwitchedOff(argument, pair.was)):
		return
	case !pair.want.Exists() && wanted > 0 && argument.Removed == catalog.Kept:
		// The provider fills in only a list that is left out as a whole.
		effect = argument.Added
	case !pair.want.Exists():
		effect = argument.Removed
	}
	if effect == catalog.Updates || argument.Required {
		c.arguments(argument, pair)
		return
	}
	c.record(effect, argument, change)
}

// isSwitchedOff reports whether a block holds nothing but defaults and empty values.
func isSwitchedOff(known *catalog.Argument, block eval.Block) bool {
	for _, name := range block.Names() {
		argument := known.Child(name)
		if argument.IsBlock || block.HasBlock(name) {
			nested, _ := block.Blocks(name)
			if slices.ContainsFunc(nested, func(b eval.Block) bool { return !isSwitchedOff(argument, b) }) {
				return false
			}
		} else if value := block.Attr(name); !isZero(value) && !isDefault(argument, value) {
			return false
		}
	}
	return true
}

// inWantedOrder moves each recorded block to the position of the wanted one that it equals.
func (c *comparison) inWantedOrder(argument *catalog.Argument, wanted, recorded []eval.Block) []eval.Block {
	ordered := slices.Clone(recorded)
	placed := make([]bool, len(ordered))
	for i, want := range wanted[:min(len(wanted), len(ordered))] {
		for j, was := range ordered {
			if !placed[j] && c.areAlike(argument, blockPair{want: want, was: was, prefix: "*."}) {
				ordered[i], ordered[j] = ordered[j], ordered[i]
				placed[i] = true
				break
			}
		}
	}
	return ordered
}

func (c *comparison) areAlike(argument *catalog.Argument, pair blockPair) bool {
	trial := comparison{want: c.want}
	trial.arguments(argument, pair)
	return len(trial.changes)+len(trial.unclear) == 0
}

func (c *comparison) attribute(argument *catalog.Argument, pair blockPair, name string, old tfvalue.Value) {
	value, path := pair.want.Attr(name), pair.prefix+name
	if c.want.partial && value.Null() {
		return
	}
	effect, differs := c.effectOf(argument, path, value, old)
	if !value.Known() && isEmpty(old) {
		// Whatever it comes to, it is more than nothing.
		effect, differs = argument.Added, differs || value.Cause.Created || (!pair.was.Exists() && !c.want.partial)
	}
	if !differs && (value.Known() || !argument.MayReplace()) {
		return
	}
	change := tfmodel.Change{Setting: c.want.settingIn(pair.want, name, path)}
	if effect != catalog.Replaces || argument.Secret {
		// Nothing says that the value is no password.
		change.SourceLine, change.Entry = "", nil
	} else if !old.Secret && !value.Secret && !isEmpty(old) && value.Known() {
		change.Was = literal(old)
	}
	if !differs {
		c.unsure = append(c.unsure, change)
		return
	}
	c.record(effect, argument, change)
}

// effectOf says what the step from old to value does, and whether it is known to be one.
func (c *comparison) effectOf(argument *catalog.Argument, path string, value, old tfvalue.Value) (effect catalog.Effect, differs bool) {
	transition := catalog.Transition{Old: joined(old), New: joined(value), Argument: c.want.text}
	switch {
	case !value.Known():
		return argument.Changed, value.Cause.Replaced || hasMoreEntries(value, old)
	case argument.InPlace != nil && argument.InPlace(transition):
		return catalog.Kept, false
	case value.Null() && argument.Default != "":
		return argument.Removed, !isEmpty(old) && !isDefault(argument, old)
	case isZero(value) && isZero(old), isEmpty(old) && isDefault(argument, value):
		return catalog.Kept, false
	case isEmpty(value) && !argument.Required:
		// Providers take an empty value for one that is left out.
		return argument.Removed, !isDefault(argument, old)
	}
	effect = argument.Changed
	if isZero(old) && !argument.Required {
		effect = argument.Added
	}
	ignored := func(key string) bool { return c.want.lifecycle.Ignores(c.want.prefix + path + "." + key) }
	likeness := likenessOf(argument, value, old, ignored)
	switch {
	case likeness == same:
		return catalog.Kept, false
	case likeness == reordered && effect == catalog.Replaces, argument.Unclear != nil && argument.Unclear(transition):
		return catalog.Unknown, true
	}
	return effect, likeness == different
}

func (c *comparison) record(effect catalog.Effect, argument *catalog.Argument, change tfmodel.Change) {
	change.Hidden, change.TakesCluster = argument.Hidden, c.inCluster && !argument.Hidden
	isListed := func(other tfmodel.Change) bool { return other.Path == change.Path }
	switch {
	case effect == catalog.Replaces && !slices.ContainsFunc(c.changes, isListed):
		c.changes = append(c.changes, change)
		c.guarded = c.guarded || argument.Guarded
	case effect == catalog.Unknown && !slices.ContainsFunc(c.unclear, isListed):
		c.unclear = append(c.unclear, change)
	}
}
