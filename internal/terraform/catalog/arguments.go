package catalog

import (
	"cmp"
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/poolguard/poolguard/internal/model"
)

// The tables hold what real plans did when each argument was added, changed and removed.
//
//go:embed tables/*.tsv
var tables embed.FS

// Effect is what a difference in an argument does to its resource.
type Effect uint8

// The effects.
const (
	// Unknown means that only a plan can tell.
	Unknown Effect = iota
	// Kept means that the provider keeps the recorded value.
	Kept
	Updates
	Replaces
)

var effects = map[string]Effect{"none": Kept, "update": Updates, "replace": Replaces}

// Argument is what is known of an attribute or a block, or at the top of a resource.
type Argument struct {
	// A switch is added when it goes on, and changed when it goes off.
	Added, Changed, Removed Effect
	// Required means that it comes and goes only with its block.
	Required bool
	// IsBlock is false for an argument that no table lists, even if it is a block.
	IsBlock, Unordered, Secret bool
	// Harmless means that no difference in or under it replaces the resource.
	Harmless bool
	Children map[string]*Argument
	// Fixed holds its default, and what no table can say.
	Fixed
}

// unlisted is any argument that nothing is known of. A state also holds what the
// provider computes, and without a schema that cannot be told from a removed argument.
var unlisted = &Argument{Removed: Kept}

// Child returns an argument of a block. It is never nil.
func (a *Argument) Child(name string) *Argument {
	if child := a.Children[name]; child != nil {
		return child
	}
	if a.Harmless {
		return a
	}
	return unlisted
}

// At follows a dotted path.
func (a *Argument) At(path string) *Argument {
	for _, name := range namesIn(path) {
		a = a.Child(name)
	}
	return a
}

func namesIn(path string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(path, ".0.", "."), func(r rune) bool { return r == '.' })
}

// MayReplace reports whether some difference in or under the argument is known to replace the resource.
func (a *Argument) MayReplace() bool {
	for _, child := range a.Children {
		if child.MayReplace() {
			return true
		}
	}
	return a.Added == Replaces || a.Changed == Replaces || a.Removed == Replaces
}

// ensure is At, and adds what is missing.
func (a *Argument) ensure(path string) *Argument {
	for _, name := range namesIn(path) {
		if a.Children == nil {
			a.Children = map[string]*Argument{}
		}
		if a.Children[name] == nil {
			a.Children[name] = &Argument{Removed: Kept}
		}
		if !a.IsBlock {
			// What the block holds decides.
			a.IsBlock, a.Added = true, Updates
		}
		a = a.Children[name]
	}
	return a
}

type argumentsKey struct {
	typeKey string
	version model.Version
}

var argumentCache sync.Map

// ArgumentsOf returns the arguments of a pool's or a cluster's resource, for a provider version that may be unknown.
func ArgumentsOf(typeKey string, version model.Version) *Argument {
	key := argumentsKey{typeKey, version}
	if cached, ok := argumentCache.Load(key); ok {
		return cached.(*Argument)
	}
	resource := readTable(typeKey, version)
	var fixed []Fixed
	inPlace := []string{"count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection", "timeouts"}
	if kind := kinds[typeKey]; kind != nil {
		fixed = within(kind.Inline, kind.Fixed)
		for _, path := range kind.inPlace() {
			inPlace = append(inPlace, kind.Inline+"."+path)
		}
	}
	if cluster := clusters[typeKey]; cluster != nil {
		fixed = append(fixed, cluster.Fixed...)
		inPlace = append(append(inPlace, cluster.Version), cluster.InPlace...)
	}
	for _, path := range inPlace {
		if path != "" {
			*resource.ensure(path) = Argument{Added: Updates, Changed: Updates, Removed: Updates}
		}
	}
	for _, f := range fixed {
		if f.Since == "" || !version.Valid() || version.Compare(f.Since) >= 0 {
			resource.ensure(f.Path).fix(f)
		}
	}
	resource.markHarmless()
	argumentCache.Store(key, resource)
	return resource
}

// inPlace adds the arguments that other rules judge.
func (k *Kind) inPlace() []string {
	judged := slices.Concat([]string{k.Count, k.Min, k.Max, k.TotalMin, k.TotalMax, k.Version, k.Zones, k.DriftFlag, k.AutoscalingBlock},
		k.AutoscalingFlags, k.UpdateAll, []string{k.WaitForEach, k.AllowReplace, k.KeptOnDelete.Name}, k.InPlace)
	return slices.DeleteFunc(judged, func(path string) bool { return path == "" })
}

// readTable is empty for a provider without one.
func readTable(resourceType string, version model.Version) *Argument {
	resource := &Argument{IsBlock: true}
	text, _ := tables.ReadFile("tables/" + ProviderOf(resourceType) + ".tsv")
	header, rows, _ := strings.Cut(string(text), "\n")
	probed := model.Version(header[strings.LastIndex(header, " ")+1:])
	// Providers learn to update in place, so what a much newer one does proves nothing.
	muchOlder := version.Valid() && probed.Valid() && version.Parts()[0] < probed.Parts()[0]-1
	for row := range strings.Lines(rows) {
		row, ofResource := strings.CutPrefix(strings.TrimSpace(row), resourceType+".")
		if !ofResource {
			continue
		}
		columns := append(strings.Split(row, "\t"), "")
		a, shape := resource.ensure(columns[0]), columns[1]
		a.IsBlock, a.Unordered, a.Secret = strings.HasPrefix(shape, "block"), shape == "blockset" || shape == "value", shape == "secret"
		a.Added, a.Changed, a.Removed = effects[columns[2]], effects[columns[3]], effects[columns[4]]
		a.Required, a.Default = columns[2] == "-", strings.Trim(columns[5], `"`)
		if muchOlder && a.Changed == Updates {
			a.Changed = Unknown
		}
	}
	return resource
}

// ProviderOf is the provider's short name.
func ProviderOf(resourceType string) string {
	name, _, _ := strings.Cut(resourceType, "_")
	return name
}

// fix lays what the provider's source says over what its plans showed.
func (a *Argument) fix(f Fixed) {
	if f.Default != "" || f.Compare == Cleared {
		a.Removed = Replaces
	}
	if f.Compare == Cleared {
		a.Added, a.Changed = cmp.Or(a.Added, Updates), cmp.Or(a.Changed, Updates)
		return
	}
	f.Default = cmp.Or(f.Default, a.Default)
	a.Added, a.Changed, a.Fixed = Replaces, Replaces, f
	if f.Hidden && a.Removed == Updates {
		a.Removed = Replaces
	}
	for _, child := range a.Children {
		child.fix(Fixed{Hidden: f.Hidden, Guarded: f.Guarded})
	}
}

func (a *Argument) markHarmless() {
	safe := func(e Effect) bool { return e == Kept || e == Updates }
	// A block may hold an argument that nothing is known of.
	a.Harmless = !a.IsBlock && safe(a.Changed) && (a.Required || (safe(a.Added) && safe(a.Removed)))
	for _, child := range a.Children {
		child.markHarmless()
	}
}
