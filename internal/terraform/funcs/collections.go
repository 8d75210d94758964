package funcs

import (
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

var (
	errNotCollection = errors.New("a collection is required")
	errNoElement     = errors.New("no such element")
)

// lookup stays known when another element of the map is not.
func lookup(args []cty.Value) (cty.Value, error) {
	collection, key := args[0], args[1]
	switch {
	case !collection.IsKnown() || !key.IsKnown():
		return cty.DynamicVal.WithSameMarks(collection, key), nil
	case collection.IsNull() || !tfvalue.IsKeyed(collection.Type()):
		return cty.NilVal, errNotCollection
	}
	value, diags := hcl.Index(collection, key, nil)
	switch {
	case !diags.HasErrors():
		return value.WithSameMarks(key), nil
	case tfvalue.IsOpen(collection.Type()):
		return cty.DynamicVal, nil
	case len(args) > 2:
		return args[2].WithSameMarks(collection, key), nil
	}
	return cty.NilVal, errNoElement
}

// element wraps around at either end of a list.
func element(args []cty.Value) (cty.Value, error) {
	list, index := args[0], tfvalue.Convert(args[1], cty.Number, nil)
	if !list.IsKnown() || !args[1].IsKnown() {
		return cty.DynamicVal.WithSameMarks(list, args[1]), nil
	}
	size, _ := tfvalue.Shallow(list).Len()
	if size == 0 || tfvalue.IsKeyed(list.Type()) || !index.IsKnown() || index.IsNull() {
		return cty.NilVal, errNoElement
	}
	i, _ := tfvalue.Unmarked(index).AsBigFloat().Int64()
	value, diags := hcl.Index(list, cty.NumberIntVal((i%int64(size)+int64(size))%int64(size)), nil)
	if diags.HasErrors() {
		return cty.NilVal, diags
	}
	return value.WithSameMarks(index), nil
}

func length(args []cty.Value) (cty.Value, error) {
	value, marks := args[0].Unmark()
	switch {
	case !value.IsKnown() || tfvalue.IsOpen(value.Type()):
		return cty.UnknownVal(cty.Number).WithMarks(marks), nil
	case value.IsNull():
		return cty.NilVal, errNotCollection
	case value.Type() == cty.String:
		return stdlib.Strlen(args[0])
	case value.Type().IsObjectType():
		return cty.NumberIntVal(int64(value.LengthInt())).WithMarks(marks), nil
	case !value.CanIterateElements():
		return cty.NilVal, errNotCollection
	}
	return value.Length().WithMarks(marks), nil
}

// coalesce skips empty strings as well as nulls.
func coalesce(args []cty.Value) (cty.Value, error) {
	for _, arg := range args {
		if value := tfvalue.Unmarked(arg); !value.IsKnown() || (!value.IsNull() && !value.RawEquals(cty.StringVal(""))) {
			return arg, nil
		}
	}
	return cty.NilVal, errNoElement
}

func one(args []cty.Value) (cty.Value, error) {
	value, marks := args[0].Unmark()
	switch {
	case !value.IsKnown():
		return cty.DynamicVal.WithMarks(marks), nil
	case value.IsNull() || !value.CanIterateElements() || tfvalue.IsKeyed(value.Type()) || value.LengthInt() > 1:
		return cty.NilVal, errors.New("a list of at most one element is required")
	case value.LengthInt() == 0:
		return cty.NullVal(cty.DynamicPseudoType).WithMarks(marks), nil
	}
	return value.AsValueSlice()[0].WithMarks(marks), nil
}

// merge differs from the library's in keeping an unknown argument's cause.
func merge(args []cty.Value) (cty.Value, error) {
	merged := map[string]cty.Value{}
	var marks []cty.ValueMarks
	for _, arg := range args {
		value, argMarks := arg.Unmark()
		marks = append(marks, argMarks)
		switch {
		case !value.IsKnown():
			return cty.DynamicVal.WithSameMarks(args...), nil
		case value.IsNull():
			continue
		case !tfvalue.IsKeyed(value.Type()):
			return cty.NilVal, errNotCollection
		}
		for key, element := range value.Elements() {
			merged[key.AsString()] = element
		}
	}
	return cty.ObjectVal(merged).WithMarks(marks...), nil
}

func collectionCast(kind cty.Type) function.Function {
	return Lenient(1, func(args []cty.Value) (cty.Value, error) {
		value := tfvalue.Convert(args[0], kind, nil)
		if args[0].IsKnown() && !value.IsKnown() {
			return cty.NilVal, errNotCollection
		}
		return value, nil
	})
}

func elementsAs(collection cty.Value, kind cty.Type) ([]cty.Value, error) {
	list := tfvalue.Convert(collection, cty.List(kind), nil)
	if !list.IsWhollyKnown() {
		return nil, errNotCollection
	}
	return list.AsValueSlice(), nil
}

func sum(args []cty.Value) (cty.Value, error) {
	numbers, err := elementsAs(args[0], cty.Number)
	if err != nil || len(numbers) == 0 {
		return cty.NilVal, errNotCollection
	}
	total := cty.Zero
	for _, number := range numbers {
		total = total.Add(number)
	}
	return total, nil
}

func indexOf(args []cty.Value) (cty.Value, error) {
	elements, err := elementsAs(args[0], cty.DynamicPseudoType)
	for i, element := range elements {
		if element.Equals(args[1]).True() {
			return cty.NumberIntVal(int64(i)), nil
		}
	}
	return cty.NilVal, errors.Join(err, errNoElement)
}

func countTrue(collection cty.Value) (trues, all int, err error) {
	elements, err := elementsAs(collection, cty.Bool)
	for _, element := range elements {
		if element.RawEquals(cty.True) {
			trues++
		}
	}
	return trues, len(elements), err
}

func allTrue(args []cty.Value) (cty.Value, error) {
	trues, all, err := countTrue(args[0])
	return cty.BoolVal(trues == all), err
}

func anyTrue(args []cty.Value) (cty.Value, error) {
	trues, _, err := countTrue(args[0])
	return cty.BoolVal(trues > 0), err
}

func legacyMap(args []cty.Value) (cty.Value, error) {
	entries := map[string]cty.Value{}
	for i := 0; i < len(args); i += 2 {
		key, ok := tfvalue.Shallow(args[i]).Text()
		if !ok || i+1 == len(args) {
			return cty.NilVal, errors.New("pairs of a key and a value are required")
		}
		entries[key] = args[i+1]
	}
	return cty.ObjectVal(entries), nil
}
