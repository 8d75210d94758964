package main

import (
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
)

// argument is a resource, a nested block or an attribute that a configuration may set.
type argument struct {
	name     string
	parent   *argument
	children []*argument
	// attribute is nil for a block or a resource.
	attribute     *tfjson.SchemaAttribute
	required      bool
	unordered     bool
	schemaVersion uint64

	// The rest is learnt from the provider's errors.

	// value passes validation, or is unknownValue. other is a second valid one, or nil.
	value, other any
	tried        []any
	// needs must be set with the argument, and conflicts must not.
	needs, conflicts []*argument
	// choices are groups of arguments under a block, of each of which one must be set.
	choices [][]*argument
}

func resourceOf(resourceType string, schema *tfjson.Schema) *argument {
	resource := &argument{name: resourceType, schemaVersion: schema.Version}
	resource.addChildren(schema.Block)
	resource.children = slices.DeleteFunc(resource.children, func(a *argument) bool {
		return a.name == "id" || a.name == "timeouts"
	})
	return resource
}

func (a *argument) addChildren(block *tfjson.SchemaBlock) {
	for _, name := range slices.Sorted(maps.Keys(block.Attributes)) {
		if attribute := block.Attributes[name]; attribute.Required || attribute.Optional {
			child := &argument{name: name, parent: a, attribute: attribute, required: attribute.Required}
			child.value = firstValue(child.elementType())
			a.children = append(a.children, child)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(block.NestedBlocks)) {
		nested := block.NestedBlocks[name]
		child := &argument{name: name, parent: a, required: nested.MinItems > 0}
		child.unordered = nested.NestingMode == tfjson.SchemaNestingModeSet
		child.addChildren(nested.Block)
		a.children = append(a.children, child)
	}
}

func (a *argument) descendants() []*argument {
	var all []*argument
	for _, child := range a.children {
		all = append(append(all, child), child.descendants()...)
	}
	return all
}

func (a *argument) resource() *argument {
	if a.parent == nil {
		return a
	}
	return a.parent.resource()
}

// steps are the names on the way from the resource to the argument.
func (a *argument) steps() []string {
	if a.parent == nil {
		return nil
	}
	return append(a.parent.steps(), a.name)
}

func (a *argument) String() string { return a.resource().name + "." + strings.Join(a.steps(), ".") }

// find takes a path as a provider's errors spell it, such as a.0.b. It may return nil.
func (a *argument) find(path string) *argument {
	for step := range strings.SplitSeq(strings.ReplaceAll(path, ".0.", "."), ".") {
		i := slices.IndexFunc(a.children, func(child *argument) bool { return child.name == step })
		if i < 0 {
			return nil
		}
		a = a.children[i]
	}
	return a
}

func (a *argument) elementType() cty.Type {
	if kind := a.attribute.AttributeType; kind.IsCollectionType() {
		return kind.ElementType()
	}
	return a.attribute.AttributeType
}

// holding puts an element into the attribute's kind of collection, if it is one.
func (a *argument) holding(element any) any {
	switch kind := a.attribute.AttributeType; {
	case kind.IsMapType():
		return map[string]any{"abc": element}
	case kind.IsCollectionType():
		return []any{element}
	}
	return element
}

func (a *argument) shape() string {
	switch {
	case a.attribute == nil && a.unordered:
		return "blockset"
	case a.attribute == nil:
		return "block"
	case a.attribute.Sensitive:
		return "secret"
	case a.attribute.AttributeType.IsListType():
		return "list"
	}
	return "value"
}

// zero is what a state holds for an argument that has no value.
func (a *argument) zero() any {
	if a.attribute == nil {
		return []any{}
	}
	switch kind := a.attribute.AttributeType; {
	case kind == cty.Bool:
		return false
	case kind == cty.Number:
		return 0
	case kind == cty.String:
		return ""
	case kind.IsMapType():
		return map[string]any{}
	}
	return []any{}
}
