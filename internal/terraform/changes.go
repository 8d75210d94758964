package terraform

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// difference is the arguments that cannot change in place and do, or may.
type difference struct {
	changes, unsure []tfmodel.Change
	// guarded means that the provider refuses one of the changes unless allowed.
	guarded bool
}

// differences compares what is wanted with what was recorded.
func (v view) differences(was view, provider model.Version) difference {
	var found difference
	for _, fixed := range v.kind.Fixed {
		if fixed.Since == "" || !provider.Valid() || provider.Compare(fixed.Since) >= 0 {
			found.compare(v, was, fixed, v.kind.Behaviour.InCluster && !fixed.Hidden)
		}
	}
	if cluster := catalog.ClusterOf(v.kind.Type); cluster != nil {
		found.compareCluster(cluster, v.resourceView(), was.resourceView())
	} else {
		found.compareTriggers(v, was, false)
	}
	return found
}

func (d *difference) compareCluster(cluster *catalog.Cluster, want, was view) {
	for _, fixed := range cluster.Fixed {
		d.compare(want, was, fixed, true)
	}
	d.compareTriggers(want, was, true)
}

// keepExplicit is for a stand-in, whose real module may set what it leaves out.
// Its guessed arguments are good enough to match by, but not to report a change.
func (d *difference) keepExplicit(guessed ...string) {
	d.changes = slices.DeleteFunc(d.changes, func(c tfmodel.Change) bool { return !c.Set || slices.Contains(guessed, c.Name) })
	d.unsure = nil
}

// guard says why the plan fails in place of making the changes, if it does.
func (d difference) guard(want view, allowReplace string) string {
	if allow := want.value(allowReplace); d.guarded && allow.Known() && !allow.True() {
		return allowReplace + " is not true"
	}
	return ""
}

func (d *difference) compare(want, was view, fixed catalog.Fixed, takesCluster bool) {
	old := was.value(fixed.Path)
	if old.Null() || !old.Known() {
		return
	}
	compare := want.valueChange
	switch {
	case fixed.Compare.OfBlocks():
		compare = want.blockChange
	case fixed.Compare == catalog.Cleared:
		compare = want.clearing
	}
	change, changed := compare(fixed, old)
	change.TakesCluster, change.Hidden = takesCluster, fixed.Hidden
	switch {
	case change.Ignored:
		return
	case changed:
		d.changes = append(d.changes, change)
		d.guarded = d.guarded || fixed.Guarded
	case change.Doubt != nil:
		d.unsure = append(d.unsure, change)
	}
}

func (v view) blockChange(fixed catalog.Fixed, old tfvalue.Value) (change tfmodel.Change, changed bool) {
	change.Setting = v.blockSetting(fixed.Path)
	recorded, _ := old.Len()
	decides := recorded == 0 && fixed.Compare != catalog.BlockRemoved || recorded > 0 && fixed.Compare != catalog.BlockAdded
	if !decides {
		change.Doubt = nil
	}
	return change, decides && change.Doubt == nil && change.Set == (recorded == 0)
}

func (v view) clearing(fixed catalog.Fixed, old tfvalue.Value) (change tfmodel.Change, changed bool) {
	isZero := func(value tfvalue.Value) bool {
		text, _ := value.Text()
		return value.Known() && (text == "" || text == "0")
	}
	if isZero(old) {
		return change, false
	}
	setting, value := v.setting(fixed.Path)
	change.Setting = setting
	if !old.Secret {
		change.Was = literal(old)
	}
	return change, isZero(value)
}

func (v view) valueChange(fixed catalog.Fixed, old tfvalue.Value) (change tfmodel.Change, changed bool) {
	setting, value := v.setting(fixed.Path)
	change.Setting = setting
	if value.Cause != nil && value.Cause.Replaced {
		return change, true
	}
	wanted := value.Strings()
	if _, _, inBlock := v.locate(fixed.Path); inBlock && value.Null() {
		wanted = []string{fixed.Default}
	}
	// Providers take an empty value for one that is left out.
	if !value.Known() || strings.Join(wanted, "") == "" {
		return change, false
	}
	if fixed.Compare == catalog.NewEntries {
		return change, hasNewEntry(wanted, old.Strings())
	}
	if !old.Secret && !value.Secret {
		change.Was = literal(old)
	}
	transition := catalog.Transition{Old: strings.Join(old.Strings(), ","), New: strings.Join(wanted, ","), Argument: v.text}
	switch {
	case fixed.InPlace != nil && fixed.InPlace(transition):
		return change, false
	case fixed.Compare == catalog.AsScopes && slices.ContainsFunc(wanted, isAlias):
		return change, hasNewEntry(slices.DeleteFunc(wanted, isAlias), old.Strings())
	case fixed.Compare == catalog.InOrder:
		return change, !slices.EqualFunc(wanted, old.Strings(), strings.EqualFold)
	}
	return change, !sameValues(wanted, old.Strings())
}

// isAlias knows a scope's short name, which the provider expands by a table of its own.
func isAlias(scope string) bool { return !strings.HasPrefix(scope, "https://") }

func hasNewEntry(wanted, recorded []string) bool {
	return slices.ContainsFunc(wanted, func(entry string) bool { return entry != "" && !slices.Contains(recorded, entry) })
}

// endsIn reports whether a path or a URL ends in a shorter form of itself, or a range in its netmask.
func endsIn(long, short string) bool {
	return strings.HasSuffix("/"+strings.ToLower(long), "/"+strings.TrimPrefix(strings.ToLower(short), "/"))
}

// sameValues ignores order and case, and takes a name for the path that ends in it.
func sameValues(a, b []string) bool {
	if len(a) == 1 && len(b) == 1 {
		first, second := strings.TrimSpace(a[0]), strings.TrimSpace(b[0])
		return endsIn(first, second) || endsIn(second, first)
	}
	normal := func(texts []string) []string {
		lower := make([]string, len(texts))
		for i, text := range texts {
			lower[i] = strings.ToLower(text)
		}
		slices.Sort(lower)
		return slices.Compact(lower)
	}
	return slices.Equal(normal(a), normal(b))
}

// literal writes a plain value or a list of them in HCL.
func literal(value tfvalue.Value) string {
	if _, isList := value.Len(); isList {
		items := value.Strings()
		for i, item := range items {
			items[i] = quote(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	text, _ := value.Text()
	if n, ok := value.Int(); (ok && strconv.Itoa(n) == text) || text == "true" || text == "false" {
		return text
	}
	return quote(text)
}

func quote(text string) string { return strings.Trim(eval.KeySuffix(text), "[]") }

// applyTo records a difference on the pool.
func (d difference) applyTo(pool *tfmodel.Declared, want view) {
	pool.Changes, pool.Unsure = d.changes, d.unsure
	if len(d.changes) == 0 {
		return
	}
	pool.Fate = tfmodel.FateReplaced
	pool.Guard = cmp.Or(pool.Guard, d.guard(want, want.kind.AllowReplace))
}
