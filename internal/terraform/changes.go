package terraform

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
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
	for _, fixed := range v.kind.ClusterFixed {
		found.compare(v.whole(), was.whole(), fixed, true)
	}
	return found
}

func (d *difference) compare(want, was view, fixed catalog.Fixed, takesCluster bool) {
	old := was.value(fixed.Path)
	if old.Null() || !old.Known() {
		return
	}
	setting, value := want.setting(fixed.Path)
	change := model.Change{Setting: setting, TakesCluster: takesCluster, Hidden: fixed.Hidden}
	wanted := value.Strings()
	if value.Null() && fixed.Default != "" {
		wanted = []string{fixed.Default}
	}
	switch {
	case setting.Ignored:
	case !value.Known():
		d.unsure = append(d.unsure, change)
	// Providers take an empty value for one that is left out.
	case strings.Join(wanted, "") == "" || sameValues(wanted, old.Strings()):
	default:
		if !old.Secret && !value.Secret {
			change.Was = literal(old)
		}
		d.changes = append(d.changes, change)
		d.guarded = d.guarded || fixed.Guarded
	}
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
func literal(value eval.Value) string {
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

// settle records a difference on the pool.
func (d difference) settle(pool *model.Declared, want view) {
	pool.Changes, pool.Unsure = d.changes, d.unsure
	if len(d.changes) == 0 {
		return
	}
	pool.Fate = model.FateReplaced
	if allow := want.value(want.kind.AllowReplace); d.guarded && allow.Known() && !allow.True() {
		pool.Guard = cmp.Or(pool.Guard, want.kind.AllowReplace+" is not true")
	}
}
