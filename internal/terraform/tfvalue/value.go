// Package tfvalue extends cty values with what Terraform's evaluator needs to know
// about them: why one is unknown, whether it is sensitive, and how to convert it.
package tfvalue

import (
	"math/big"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Cause says why a value is unknown. It travels with the value as a cty mark.
type Cause struct {
	Text string
	// Variable is the root variable that was given no value, if that is why.
	Variable string
	// Replaced means that the value comes from a resource that the apply replaces.
	Replaced bool
	// Created means that it comes from a resource that the state does not have yet.
	Created bool
	// Workspace means that the value depends on a workspace that nobody selected.
	Workspace bool
	// Failed means that an expression gave an error, which try() would have caught.
	Failed bool
}

// clusterMark carries a cluster's name on its id, through variables and outputs.
type clusterMark string

type sensitiveMark struct{}

// Secret marks a value as sensitive.
func Secret(value cty.Value) cty.Value { return value.Mark(sensitiveMark{}) }

// NotSecret removes the mark that Secret adds, and keeps the others.
func NotSecret(marked cty.Value) cty.Value {
	value, marks := marked.Unmark()
	delete(marks, sensitiveMark{})
	return value.WithMarks(marks)
}

// IsSecret reports whether the value itself, rather than a part of it, is sensitive.
func IsSecret(value cty.Value) bool { return value.HasMark(sensitiveMark{}) }

// WithCluster marks a value as the id of the named cluster.
func WithCluster(id cty.Value, name string) cty.Value { return id.Mark(clusterMark(name)) }

// Unknown returns an unknown value that carries its cause.
func Unknown(cause Cause) cty.Value { return cty.DynamicVal.Mark(cause) }

// Causes returns the marks that say why the value itself, rather than a part of it, is unknown.
func Causes(value cty.Value) []Cause {
	var causes []Cause
	_, marks := value.Unmark()
	for mark := range marks {
		if cause, ok := mark.(Cause); ok {
			causes = append(causes, cause)
		}
	}
	return causes
}

// Failed reports whether the value is unknown because its expression gave an error.
func Failed(value cty.Value) bool {
	return slices.ContainsFunc(Causes(value), func(cause Cause) bool { return cause.Failed })
}

// Unmarked drops a value's own marks. Its elements keep theirs.
func Unmarked(value cty.Value) cty.Value {
	bare, _ := value.Unmark()
	return bare
}

// OpenAttribute marks an object that has more attributes than are listed, as a
// resource does. Reading a missing one is unknown, and try() must not catch it.
const OpenAttribute = "(computed)"

// IsOpen reports whether a type is an object with OpenAttribute.
func IsOpen(kind cty.Type) bool { return kind.IsObjectType() && kind.HasAttribute(OpenAttribute) }

// IsKeyed reports whether a type is a map or an object.
func IsKeyed(kind cty.Type) bool { return kind.IsMapType() || kind.IsObjectType() }

// Value is an argument's value. The zero Value is an argument that was left out.
type Value struct {
	raw cty.Value
	// Secret means that the value must not be shown.
	Secret bool
	// Cause is set if any part of the value is unknown.
	Cause *Cause
	// Cluster is the name of the cluster whose id this is, where a reference tells it.
	Cluster string
}

// Shallow wraps a value without walking it, which is cheap for a large collection.
// Secret, Cause and Cluster are not set, so Known says nothing about the result.
func Shallow(marked cty.Value) Value { return Value{raw: Unmarked(marked)} }

// Of wraps a value and reads the marks on all of its parts.
func Of(marked cty.Value) Value {
	if !marked.IsMarked() && marked.IsKnown() && marked.Type().IsPrimitiveType() {
		return Value{raw: marked}
	}
	raw, marks := marked.UnmarkDeep()
	value := Value{raw: raw}
	var causes []Cause
	var clusters []string
	for mark := range marks {
		switch mark := mark.(type) {
		case sensitiveMark:
			value.Secret = true
		case Cause:
			causes = append(causes, mark)
		case clusterMark:
			clusters = append(clusters, string(mark))
		}
	}
	if len(clusters) == 1 {
		value.Cluster = clusters[0]
	}
	if !raw.IsWhollyKnown() {
		value.Cause = mostUsefulCause(causes)
	}
	return value
}

// mostUsefulCause prefers what the user can fix, and is stable between runs.
// A replacement comes last, as it proves a change only where nothing else is unknown.
func mostUsefulCause(causes []Cause) *Cause {
	if len(causes) == 0 {
		return &Cause{Text: "it is known only when Terraform plans"}
	}
	best := slices.MinFunc(causes, func(a, b Cause) int {
		if a.Workspace != b.Workspace {
			if a.Workspace {
				return -1
			}
			return 1
		}
		if (a.Variable == "") != (b.Variable == "") {
			return len(b.Variable) - len(a.Variable)
		}
		switch {
		case a.Replaced == b.Replaced:
			return strings.Compare(a.Text, b.Text)
		case a.Replaced:
			return 1
		}
		return -1
	})
	return &best
}

// Raw returns the underlying cty value.
func (v Value) Raw() cty.Value { return v.raw }

// Known reports whether the whole value is known. Null is known.
func (v Value) Known() bool { return v.Cause == nil }

// Null reports whether the argument is left out or null.
func (v Value) Null() bool { return v.raw == cty.NilVal || v.raw.IsNull() }

func (v Value) as(kind cty.Type) (cty.Value, bool) {
	const mostDigits = 1024
	if v.Null() || !v.raw.IsKnown() || (v.raw.Type() == cty.Number && binaryDigits(v.raw) > mostDigits) {
		return cty.NilVal, false
	}
	converted, err := convert.Convert(v.raw, kind)
	return converted, err == nil
}

// Text returns a known string, number or bool as text.
func (v Value) Text() (string, bool) {
	value, ok := v.as(cty.String)
	if !ok {
		return "", false
	}
	return value.AsString(), true
}

// Prefix returns the known start of a string whose end is unknown.
func (v Value) Prefix() string {
	if v.Null() || v.raw.IsKnown() || v.raw.Type() != cty.String {
		return ""
	}
	return v.raw.Range().StringPrefix()
}

// Int returns a known whole number from 0 up that fits the clouds' 32 bits.
func (v Value) Int() (int, bool) {
	value, ok := v.as(cty.Number)
	if !ok {
		return 0, false
	}
	n, accuracy := value.AsBigFloat().Int64()
	return int(n), accuracy == big.Exact && n >= 0 && n < 1<<31
}

// Bool returns a known bool.
func (v Value) Bool() (value, known bool) {
	converted, ok := v.as(cty.Bool)
	return ok && converted.True(), ok
}

// True reports whether the value is known to be true.
func (v Value) True() bool {
	value, _ := v.Bool()
	return value
}

// Len returns the number of elements of a known collection.
func (v Value) Len() (int, bool) {
	if v.Null() || !v.raw.IsKnown() || !v.raw.CanIterateElements() {
		return 0, false
	}
	return v.raw.LengthInt(), true
}

// Strings returns every known key and plain value inside the value.
func (v Value) Strings() []string {
	if text, ok := v.Text(); ok {
		return []string{text}
	}
	if _, ok := v.Len(); !ok {
		if prefix := v.Prefix(); prefix != "" {
			return []string{prefix}
		}
		return nil
	}
	var all []string
	for key, element := range v.raw.Elements() {
		if IsKeyed(v.raw.Type()) {
			all = append(all, key.AsString())
		}
		all = append(all, Value{raw: element}.Strings()...)
	}
	return all
}

// Keys returns those of a known map or object, in order.
func (v Value) Keys() []string {
	if _, ok := v.Len(); !ok || !IsKeyed(v.raw.Type()) {
		return nil
	}
	var keys []string
	for key := range v.raw.Elements() {
		keys = append(keys, key.AsString())
	}
	return keys
}

// Elements returns the values in a known list, set or tuple.
func (v Value) Elements() []Value {
	if _, ok := v.Len(); !ok || IsKeyed(v.raw.Type()) {
		return nil
	}
	var elements []Value
	for _, element := range v.raw.Elements() {
		elements = append(elements, v.part(element))
	}
	return elements
}

// At returns the value under a key or at an index. It is null where there is none.
func (v Value) At(step string) Value {
	if !v.Null() && !v.raw.IsKnown() {
		return v
	}
	if _, ok := v.Len(); !ok {
		return Value{}
	}
	element, diags := hcl.Index(v.raw, cty.StringVal(step), nil)
	if diags.HasErrors() {
		return Value{}
	}
	return v.part(element)
}

func (v Value) part(element cty.Value) Value {
	part := Value{raw: element, Secret: v.Secret}
	if v.Cause != nil && !element.IsWhollyKnown() {
		part.Cause = v.Cause
	}
	return part
}

// Equal reports whether two known values are the same, whatever their types. A null entry counts as none.
func (v Value) Equal(other Value) bool {
	if v.Null() || other.Null() {
		return v.Null() == other.Null()
	}
	if text, plain := v.Text(); plain {
		otherText, alsoPlain := other.Text()
		return alsoPlain && text == otherText
	}
	if _, isCollection := other.Len(); !isCollection {
		return false
	}
	entryDiffers := func(key string) bool { return !v.At(key).Equal(other.At(key)) }
	sameEntries := !slices.ContainsFunc(slices.Concat(v.Keys(), other.Keys()), entryDiffers)
	return sameEntries && slices.EqualFunc(v.Elements(), other.Elements(), Value.Equal)
}

// Decoded returns what a string holds as JSON, and any other value as it is.
func (v Value) Decoded() Value {
	if v.Null() || v.raw.Type() != cty.String || !v.Known() {
		return v
	}
	decoded, err := stdlib.JSONDecode(v.raw)
	if err != nil {
		return v
	}
	return v.part(decoded)
}
