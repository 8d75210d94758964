package eval

import (
	"cmp"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// bindings are the names that repetition adds: count, each and the iterators
// of dynamic blocks.
type bindings struct {
	name  string
	value cty.Value
	outer *bindings
	// from is where the value comes from, if that is known. isPair means that it is wrapped as {key, value}.
	from   *element
	isPair bool
}

func (b *bindings) find(name string) *bindings {
	for b != nil && b.name != name {
		b = b.outer
	}
	return b
}

func (b *bindings) withElement(name string, key, value cty.Value, from *element) *bindings {
	pair := cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})
	return &bindings{name: name, value: pair, outer: b, from: from, isPair: true}
}

func eachBinding(key, value cty.Value, from *element) *bindings {
	var none *bindings
	return none.withElement("each", key, value, from)
}

func indexBinding(index cty.Value) *bindings {
	return &bindings{name: "count", value: cty.ObjectVal(map[string]cty.Value{"index": index})}
}

type instanceKey struct {
	// suffix is the key as written in an address, and name a for_each key as it is.
	suffix, name string
	names        *bindings
}

type repetition uint8

const (
	single repetition = iota
	byCount
	byKey
)

// expansion is the instances of a resource or a module call.
type expansion struct {
	repetition repetition
	keys       []instanceKey
	// unknownKeys is set where the keys are unknown. One instance then stands for all.
	unknownKeys *tfvalue.Cause
	err         error
}

// collect puts one value for each instance in the shape that a reference gives.
func (e *expansion) collect(value func(i int) cty.Value) cty.Value {
	switch {
	case e.err != nil:
		return tfvalue.Unknown(tfvalue.Cause{Text: "it depends on a part that could not be read"})
	case e.unknownKeys != nil:
		return tfvalue.Unknown(*e.unknownKeys)
	case e.repetition == single && len(e.keys) == 0:
		return cty.NullVal(cty.DynamicPseudoType)
	case e.repetition == single:
		return value(0)
	case e.repetition == byCount:
		items := make([]cty.Value, len(e.keys))
		for i := range items {
			items[i] = value(i)
		}
		return cty.TupleVal(items)
	}
	items := make(map[string]cty.Value, len(e.keys))
	for i, key := range e.keys {
		items[key.name] = value(i)
	}
	return cty.ObjectVal(items)
}

func (s *scope) expand(name string) *expansion {
	if done, ok := s.expansions[name]; ok {
		return done
	}
	if s.run.limitErr != nil {
		return &expansion{err: s.run.limitErr}
	}
	if s.expansions == nil {
		s.expansions = map[string]*expansion{}
	}
	s.expansions[name] = &expansion{unknownKeys: &cycleCause}
	block := s.module.named[name]
	result := &expansion{keys: []instanceKey{{}}}
	if attr, ok := block.Body.Attributes["count"]; ok {
		result = s.expandCount(attr)
	} else if attr, ok := block.Body.Attributes["for_each"]; ok {
		result = s.expandForEach(attr)
	} else if lifecycle := firstBlock(block.Body, "lifecycle"); lifecycle != nil {
		result = expandEnabled(s.block(lifecycle, nil).Attr("enabled"))
	}
	s.run.countInstances(block, len(result.keys))
	s.expansions[name] = result
	return result
}

// expandEnabled reads OpenTofu's lifecycle { enabled }, which gives one instance without a key, or none.
func expandEnabled(enabled tfvalue.Value) *expansion {
	if on, known := enabled.Bool(); known && !on {
		return &expansion{}
	}
	return &expansion{keys: []instanceKey{{}}, unknownKeys: enabled.Cause}
}

// countInstances counts instances against a budget for the whole root module, since
// nested repetition multiplies.
func (r *run) countInstances(block *hclsyntax.Block, n int) {
	r.instances += n
	if r.instances > MaxInstancesInAll && r.limitErr == nil {
		const reason = "the configuration expands to more than the limit of %d instances in all; check it in parts"
		r.limitErr = hclfile.ErrorAt(block.TypeRange, reason, MaxInstancesInAll)
	}
}

func tooMany(attr *hclsyntax.Attribute) *expansion {
	const reason = "%s asks for more than the limit of %d instances; lower it"
	return &expansion{err: hclfile.ErrorAt(attr.NameRange, reason, attr.Name, MaxInstances)}
}

func (s *scope) expandCount(attr *hclsyntax.Attribute) *expansion {
	value := tfvalue.Of(s.eval(attr.Expr, nil))
	if value.Known() && value.Raw().Type() == cty.Bool && !value.Null() {
		// Terraform 0.11 took a condition for 1 or 0.
		count := cty.Zero
		if value.True() {
			count = cty.NumberIntVal(1)
		}
		value = tfvalue.Of(count)
	}
	if exceedsMaxInstances(value.Raw()) {
		return tooMany(attr)
	}
	n, ok := value.Int()
	if !ok {
		cause := cmp.Or(value.Cause, &tfvalue.Cause{Text: "count is not a whole number"})
		return &expansion{unknownKeys: cause, keys: []instanceKey{{names: indexBinding(tfvalue.Unknown(*cause))}}}
	}
	keys := make([]instanceKey, n)
	for i := range keys {
		keys[i] = instanceKey{suffix: "[" + strconv.Itoa(i) + "]", names: indexBinding(cty.NumberIntVal(int64(i)))}
	}
	return &expansion{repetition: byCount, keys: keys}
}

func exceedsMaxInstances(count cty.Value) bool {
	number, err := convert.Convert(count, cty.Number)
	if err != nil || !number.IsKnown() || number.IsNull() {
		return false
	}
	return number.GreaterThan(cty.NumberIntVal(MaxInstances)).True()
}

func (s *scope) expandForEach(attr *hclsyntax.Attribute) *expansion {
	marked := s.eval(attr.Expr, nil)
	collection, marks := marked.Unmark()
	if cause := forEachProblem(marked); cause != nil {
		unknown := tfvalue.Unknown(*cause)
		return &expansion{unknownKeys: cause, keys: []instanceKey{{names: eachBinding(unknown, unknown, nil)}}}
	}
	if collection.LengthInt() > MaxInstances {
		return tooMany(attr)
	}
	result := &expansion{repetition: byKey}
	for key, value := range collection.Elements() {
		result.keys = append(result.keys, instanceKey{
			suffix: KeySuffix(key.AsString()), name: key.AsString(),
			names: eachBinding(key, value.WithMarks(marks), &element{s.term(attr, nil), key.AsString()}),
		})
	}
	return result
}

// forEachProblem says why a value gives no instance keys, if it does not.
func forEachProblem(marked cty.Value) *tfvalue.Cause {
	collection, _ := marked.Unmark()
	kind := collection.Type()
	switch {
	case !collection.IsKnown(), kind.IsSetType() && !collection.IsWhollyKnown():
		return tfvalue.Of(marked).Cause
	case tfvalue.IsSecret(marked):
		return &tfvalue.Cause{Text: "for_each is sensitive, which Terraform refuses"}
	case collection.IsNull():
		// Reported below.
	case tfvalue.IsKeyed(kind):
		return nil
	case kind.IsSetType() && collection.LengthInt() == 0:
		return nil
	case kind.IsSetType() && kind.ElementType() == cty.String && collection.HasElement(cty.NullVal(cty.String)).False():
		return nil
	}
	return &tfvalue.Cause{Text: "for_each is neither a map nor a set of strings"}
}

// KeySuffix formats a for_each key as in a resource address.
func KeySuffix(key string) string {
	for _, c := range []byte(key) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '{' {
			return "[" + string(hclwrite.TokensForValue(cty.StringVal(key)).Bytes()) + "]"
		}
	}
	return `["` + key + `"]`
}

// moduleCall is a module block with its instances.
type moduleCall struct {
	callee
	expansion
	children []*scope
}

func (s *scope) call(name string) *moduleCall {
	if done, ok := s.calls[name]; ok {
		return done
	}
	if s.calls == nil {
		s.calls = map[string]*moduleCall{}
	}
	s.calls[name] = &moduleCall{expansion: expansion{unknownKeys: &cycleCause}}
	block := s.module.named[name]
	call := &moduleCall{expansion: *s.expand(name)}
	if call.err == nil {
		call.callee, call.err = s.callee(block)
	}
	if call.err == nil && call.module != nil {
		for _, key := range call.keys {
			call.children = append(call.children, s.child(block, call, key))
		}
	}
	s.calls[name] = call
	return call
}

func (s *scope) child(block *hclsyntax.Block, call *moduleCall, key instanceKey) *scope {
	name := block.Labels[0]
	child := &scope{
		run: s.run, module: call.module, parent: s, caller: s.block(block, key.names),
		prefix: s.prefix + block.Type + "." + name + key.suffix + ".", key: name,
		vendored: call.vendored, version: call.version, unknownKeys: cmp.Or(call.unknownKeys, s.unknownKeys),
	}
	if s.key != "" {
		child.key = s.key + "." + name
	}
	return child
}
