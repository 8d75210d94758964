package eval

import (
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// Instance is one instance of a managed resource.
type Instance struct {
	Block
	Address, Type, Name string
	// UnknownKeys is set under an unknown count or for_each: the instance then stands
	// for any number of them.
	UnknownKeys *tfvalue.Cause
}

// Vendor returns the source of the installed or modelled module that holds the
// resource, or "" for the user's own code.
func (i *Instance) Vendor() string {
	entry := i.scope.vendorEntry()
	if entry == nil {
		return ""
	}
	source, _ := entry.caller.Attr("source").Text()
	return source
}

// Modelled reports whether the resource comes from a stand-in for a module.
func (i *Instance) Modelled() bool { return i.scope.module.standIn }

// Mentions reports whether the resource's source holds the text.
func (i *Instance) Mentions(text string) bool {
	return strings.Contains(i.scope.run.loader.text(i.syntax.Range()), text)
}

// Provider returns the root module's block for the resource's provider, or no
// block where aliases or nested provider blocks make it ambiguous.
func (i *Instance) Provider() Block {
	if i.attribute("provider") != nil {
		return Block{}
	}
	s := i.scope
	for ; s.parent != nil; s = s.parent {
		if s.caller.attribute("providers") != nil || len(s.module.providers) > 0 {
			return Block{}
		}
	}
	name, _, _ := strings.Cut(i.Type, "_")
	var found Block
	for _, provider := range s.module.providers {
		if provider.Labels[0] == name && provider.Body.Attributes["alias"] == nil {
			found = s.block(provider, nil)
		}
	}
	return found
}

// Silences returns the ignore comments that reach a pool: those in or just above
// its block, its resource's first line and lifecycle, or a call that leads to it.
func (i *Instance) Silences(pool Block) []tfmodel.Silence {
	loader := i.scope.run.loader
	silences := i.scope.callSilences()
	if pool.syntax != nil {
		silences = append(silences, loader.silencesIn(pool.syntax.Range())...)
	}
	silences = append(silences, loader.silencesIn(i.syntax.TypeRange)...)
	if lifecycle := firstBlock(i.syntax.Body, "lifecycle"); lifecycle != nil {
		silences = append(silences, loader.silencesIn(lifecycle.Range())...)
	}
	return silences
}

// Lifecycle is a resource's lifecycle block.
type Lifecycle struct {
	Exists         bool
	IgnoreAll      bool
	Ignored        []IgnoredPath
	PreventDestroy bool
	// ReplaceTriggers is the position of replace_triggered_by, or zero.
	ReplaceTriggers hcl.Range
	// File holds the ignore_changes that counts, or the resource if it has none.
	File string
}

// IgnoredPath is an entry of ignore_changes.
type IgnoredPath struct {
	// Path has its steps joined by dots, whatever the spelling: a.0.b.
	Path string
	// Text is the entry as it is written.
	Text  string
	Range hcl.Range
}

// Ignores reports whether an entry covers a dotted path.
func (l Lifecycle) Ignores(path string) bool {
	for _, entry := range l.Ignored {
		if rest, ok := strings.CutPrefix(path, entry.Path); ok && (rest == "" || rest[0] == '.') {
			return true
		}
	}
	return l.IgnoreAll
}

// mentions reports whether an entry covers an argument or any part of it.
func (l Lifecycle) mentions(name string) bool {
	isPart := func(entry IgnoredPath) bool { return strings.HasPrefix(entry.Path, name+".") }
	return l.Ignores(name) || slices.ContainsFunc(l.Ignored, isPart)
}

// Lifecycle reads the resource's lifecycle block.
func (i *Instance) Lifecycle() Lifecycle {
	result := Lifecycle{File: i.syntax.TypeRange.Filename}
	block := firstBlock(i.syntax.Body, "lifecycle")
	if block == nil {
		return result
	}
	result.Exists = true
	result.PreventDestroy = i.scope.block(block, i.names).Attr("prevent_destroy").True()
	if triggers, ok := block.Body.Attributes["replace_triggered_by"]; ok {
		result.ReplaceTriggers = i.scope.editableRange(triggers.NameRange)
	}
	attr, ok := block.Body.Attributes["ignore_changes"]
	if !ok {
		return result
	}
	result.File = attr.NameRange.Filename
	text := i.scope.run.loader.texts[result.File]
	list, ok := attr.Expr.(*hclsyntax.TupleConsExpr)
	if !ok {
		result.IgnoreAll = DottedPath(attr.Expr, text) == "all"
		return result
	}
	for _, entry := range list.Exprs {
		path := DottedPath(entry, text)
		result.IgnoreAll = result.IgnoreAll || path == "*"
		written := string(entry.Range().SliceBytes(text))
		result.Ignored = append(result.Ignored, IgnoredPath{path, written, i.scope.editableRange(entry.Range())})
	}
	return result
}

// DottedPath reduces every spelling of an ignore_changes entry to one:
// a[0].b, a.0.b, a["0"]["b"] and "a.0.b" all become a.0.b.
func DottedPath(entry hclsyntax.Expression, file []byte) string {
	text, ok := hclfile.LiteralString(entry)
	if !ok {
		text = string(entry.Range().SliceBytes(file))
	}
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`.[]"${}`, r)
	}), ".")
}
