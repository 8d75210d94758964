package eval

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// Block is the arguments of a resource or of a block nested in one, from a
// configuration or from a state or a plan. The zero Block has no arguments.
type Block struct {
	scope  *scope
	syntax *hclsyntax.Block
	names  *bindings
	// object holds the arguments where there is no syntax, and at is where it came from.
	object *cty.Value
	at     hcl.Range
	// written is the expression that gives object, if a configuration does.
	written *term
	// key is the label of a block that is written as an entry of a map.
	key string
}

// BlockOf reads an object as a block.
func BlockOf(object cty.Value) Block { return Block{object: &object} }

func (s *scope) block(syntax *hclsyntax.Block, names *bindings) Block {
	return Block{scope: s, syntax: syntax, names: names}
}

// Exists reports whether the block is there at all.
func (b Block) Exists() bool { return b.syntax != nil || b.object != nil }

// Equal reports whether two blocks from a state or a plan hold the same values.
func (b Block) Equal(other Block) bool {
	return b.object != nil && other.object != nil && b.object.RawEquals(*other.object)
}

// Attr evaluates an argument.
func (b Block) Attr(name string) tfvalue.Value {
	marked, ok := b.marked(name)
	if !ok {
		return tfvalue.Value{}
	}
	if b.syntax != nil && !marked.Type().IsPrimitiveType() {
		marked = b.scope.run.loader.budget.afford(marked, hclfile.PlaceOf(b.Range()))
	}
	return tfvalue.Of(marked)
}

// Declares reports whether the block has an argument or a nested block of a name.
func (b Block) Declares(name string) bool {
	if b.syntax != nil {
		return declares(b.syntax.Body, name)
	}
	value, ok := b.marked(name)
	return ok && !value.IsNull()
}

// HasBlock reports whether a name is written as a block, which JSON does not tell.
func (b Block) HasBlock(name string) bool {
	return b.syntax != nil && b.attribute(name) == nil && declares(b.syntax.Body, name)
}

// Value is Attr with the marks still on the value. It reports whether the argument is there.
func (b Block) Value(name string) (cty.Value, bool) { return b.marked(name) }

// Label returns the block's first label, or "".
func (b Block) Label() string {
	if b.syntax == nil || len(b.syntax.Labels) == 0 {
		return b.key
	}
	return b.syntax.Labels[0]
}

func (b Block) marked(name string) (cty.Value, bool) {
	if attr := b.attribute(name); attr != nil {
		return b.scope.eval(attr.Expr, b.names), true
	}
	if b.object == nil || (b.object.Type().IsObjectType() && !b.object.Type().HasAttribute(name)) {
		return cty.NilVal, false
	}
	value, diags := hcl.GetAttr(*b.object, name, nil)
	return value, !diags.HasErrors()
}

func (b Block) attribute(name string) *hclsyntax.Attribute {
	if b.syntax == nil {
		return nil
	}
	return b.syntax.Body.Attributes[name]
}

// Range is where the block starts or, in vendored code, the user's call to it.
func (b Block) Range() hcl.Range {
	if b.syntax == nil {
		return b.at
	}
	return b.scope.editableRange(b.syntax.TypeRange)
}

// Where returns the place of an argument, and of the literal behind it.
func (b Block) Where(name string) (at hcl.Range, origin Origin) {
	attr := b.attribute(name)
	if attr == nil {
		return b.whereInObject(name)
	}
	origin = b.scope.term(attr, b.names).origin()
	if b.scope.vendored {
		return origin.Range, origin
	}
	return attr.NameRange, origin
}

func (b Block) whereInObject(name string) (hcl.Range, Origin) {
	if b.written != nil {
		if member, ok := b.written.definition().members()[name]; ok && !member.scope.vendored {
			return member.Range, member.origin()
		}
	}
	return b.Range(), Origin{Range: b.Range()}
}

// SameExpression reports whether two arguments are written alike, and so are
// equal even where their value is unknown.
func (b Block) SameExpression(first, second string) bool {
	x, y := b.attribute(first), b.attribute(second)
	if x == nil || y == nil || hclfile.IsJSON(x.NameRange.Filename) {
		return false
	}
	loader := b.scope.run.loader
	return loader.text(x.Expr.Range()) == loader.text(y.Expr.Range())
}

// Blocks returns the nested blocks of a type, with dynamic ones expanded. Where
// their number is unknown, one stands for them all and the cause is returned.
func (b Block) Blocks(kind string) (blocks []Block, unknownCount *tfvalue.Cause) {
	written := false
	if b.syntax != nil {
		for _, nested := range b.syntax.Body.Blocks {
			if generatedType(nested) != kind {
				continue
			}
			written = true
			if nested.Type != "dynamic" {
				blocks = append(blocks, b.scope.block(nested, b.names))
				continue
			}
			generated, cause := b.dynamicBlocks(nested)
			blocks = append(blocks, generated...)
			unknownCount = cmp.Or(unknownCount, cause)
		}
	}
	if written {
		return blocks, unknownCount
	}
	return b.valueBlocks(kind)
}

// LabelledBlocks is Blocks for a type with one label, which may also be written as a map by label.
func (b Block) LabelledBlocks(kind string) []Block {
	if b.attribute(kind) == nil {
		blocks, _ := b.Blocks(kind)
		return blocks
	}
	byLabel, unknown := b.valueBlocks(kind)
	if len(byLabel) == 0 || unknown != nil {
		return byLabel
	}
	var blocks []Block
	for _, label := range byLabel[0].Names() {
		entries, _ := byLabel[0].Blocks(label)
		for _, entry := range entries {
			entry.key = label
			blocks = append(blocks, entry)
		}
	}
	return blocks
}

// Names lists the block's arguments and nested blocks, in alphabetical order.
func (b Block) Names() []string {
	var names []string
	switch {
	case b.syntax != nil:
		names = slices.Collect(maps.Keys(b.syntax.Body.Attributes))
		for _, nested := range b.syntax.Body.Blocks {
			names = append(names, generatedType(nested))
		}
	case b.object != nil:
		names = tfvalue.Shallow(*b.object).Keys()
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (b Block) dynamicBlocks(dynamic *hclsyntax.Block) ([]Block, *tfvalue.Cause) {
	iterator := dynamic.Labels[0]
	if attr, ok := dynamic.Body.Attributes["iterator"]; ok {
		iterator = cmp.Or(hcl.ExprAsKeyword(attr.Expr), literalArgument(dynamic.Body, "iterator"))
	}
	content := firstBlock(dynamic.Body, "content")
	place := hclfile.PlaceOf(dynamic.TypeRange)
	marked, ok := b.scope.block(dynamic, b.names).marked("for_each")
	if content == nil || !ok {
		return nil, &tfvalue.Cause{Text: "the dynamic block at " + place.String() + " lacks for_each or content"}
	}
	if size, ok := tfvalue.Shallow(marked).Len(); !ok || size > MaxInstances || !b.scope.run.loader.budget.spendApart(size) {
		unusable := &tfvalue.Cause{Text: "the for_each at " + place.String() + " is not a usable collection"}
		cause := unusable
		if !marked.IsKnown() {
			cause = tfvalue.Of(marked).Cause
		}
		unknown := tfvalue.Unknown(*cause)
		return []Block{b.scope.block(content, b.names.withElement(iterator, unknown, unknown, nil))}, cause
	}
	collection, marks := marked.Unmark()
	var blocks []Block
	for key, value := range collection.Elements() {
		keyText, _ := tfvalue.Shallow(key).Text()
		from := &element{b.scope.term(dynamic.Body.Attributes["for_each"], b.names), keyText}
		names := b.names.withElement(iterator, key.WithMarks(marks), value.WithMarks(marks), from)
		blocks = append(blocks, b.scope.block(content, names))
	}
	return blocks, nil
}

// valueBlocks reads blocks that are held as a value: in a state, in a plan, in an
// object or its JSON, or in the `name = {...}` spelling of Terraform 0.11.
func (b Block) valueBlocks(kind string) ([]Block, *tfvalue.Cause) {
	marked, ok := b.marked(kind)
	if !ok || marked.IsNull() {
		return nil, nil
	}
	marked = decodedJSON(marked)
	whole := Block{object: &marked}
	whole.at, _ = b.Where(kind)
	if written, ok := b.termOf(kind); ok {
		whole.written = &written
	}
	value, marks := marked.Unmark()
	switch {
	case !value.IsKnown():
		return []Block{whole}, tfvalue.Of(marked).Cause
	case value.IsNull() || !value.CanIterateElements():
		return nil, nil
	case tfvalue.IsKeyed(value.Type()):
		return []Block{whole}, nil
	}
	var blocks []Block
	for _, element := range value.Elements() {
		block := Block{object: new(element.WithMarks(marks)), at: whole.at}
		if written, ok := whole.termOf(strconv.Itoa(len(blocks))); ok {
			block.written = &written
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

// decodedJSON returns what a string holds as JSON, and any other value as it is.
func decodedJSON(marked cty.Value) cty.Value {
	if marked.Type() != cty.String || !marked.IsKnown() {
		return marked
	}
	decoded, err := stdlib.JSONDecode(marked)
	if err != nil {
		return marked
	}
	return decoded
}
