package terraform

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// difference is the arguments that cannot change in place and do, or may.
type difference struct {
	changes, unsure []model.Change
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
	found.compareCluster(v, was)
	return found
}

func (d *difference) compareCluster(want, was view) {
	for _, fixed := range want.kind.ClusterFixed {
		d.compare(want.resourceView(), was.resourceView(), fixed, true)
	}
}

func (d *difference) compare(want, was view, fixed catalog.Fixed, takesCluster bool) {
	old := was.value(fixed.Path)
	if old.Null() || !old.Known() {
		return
	}
	compare := want.valueChange
	if fixed.Compare == catalog.BlockAdded || fixed.Compare == catalog.BlockAddedOrRemoved {
		compare = want.blockChange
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

func (v view) blockChange(fixed catalog.Fixed, old tfvalue.Value) (change model.Change, changed bool) {
	change.Setting = v.blockSetting(fixed.Path)
	recorded, _ := old.Len()
	added, removed := change.Set && recorded == 0, !change.Set && recorded > 0
	removalCounts := fixed.Compare == catalog.BlockAddedOrRemoved
	if recorded > 0 && !removalCounts {
		change.Doubt = nil
	}
	return change, change.Doubt == nil && (added || (removed && removalCounts))
}

func (v view) valueChange(fixed catalog.Fixed, old tfvalue.Value) (change model.Change, changed bool) {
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
	if fixed.Compare == catalog.InOrder {
		return change, !slices.EqualFunc(wanted, old.Strings(), strings.EqualFold)
	}
	return change, !sameValues(wanted, old.Strings())
}

// hasNewEntry skips a short name among recorded URLs, as the provider
// expands such aliases by a table of its own.
func hasNewEntry(wanted, recorded []string) bool {
	isURL := func(text string) bool { return strings.HasPrefix(text, "https://") }
	allURLs := len(recorded) > 0 && !slices.ContainsFunc(recorded, func(text string) bool { return !isURL(text) })
	return slices.ContainsFunc(wanted, func(entry string) bool {
		return entry != "" && (isURL(entry) || !allURLs) && !slices.Contains(recorded, entry)
	})
}

// sameValues ignores order and case, and takes a name for the path that ends in it.
func sameValues(a, b []string) bool {
	if len(a) == 1 && len(b) == 1 && strings.Contains(a[0], "/") != strings.Contains(b[0], "/") {
		return strings.EqualFold(lastStep(a[0]), lastStep(b[0]))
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
func (d difference) applyTo(pool *model.Declared, want view) {
	pool.Changes, pool.Unsure = d.changes, d.unsure
	if len(d.changes) == 0 {
		return
	}
	pool.Fate = model.FateReplaced
	if allow := want.value(want.kind.AllowReplace); d.guarded && allow.Known() && !allow.True() {
		pool.Guard = cmp.Or(pool.Guard, want.kind.AllowReplace+" is not true")
	}
}
