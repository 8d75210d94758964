package tfvalue

import "github.com/zclconf/go-cty/cty"

// BytesPerStep is how much text costs as much as one element.
const BytesPerStep = 16

// Size counts a value's elements and its text, in steps. It stops counting once past limit.
func Size(marked cty.Value, limit int) int {
	value := Unmarked(marked)
	switch kind := value.Type(); {
	case !value.IsKnown() || value.IsNull():
		return 1
	case kind == cty.String:
		return 1 + len(value.AsString())/BytesPerStep
	case kind == cty.Number:
		// Writing out the digits of 1e999999 takes quadratic time.
		words := binaryDigits(value) / 64
		return 1 + min(words, limit)*min(words, limit)
	case !value.CanIterateElements():
		return 1
	case value.LengthInt() > limit:
		return limit + 1
	}
	size := 1
	for _, element := range value.Elements() {
		size += Size(element, limit-size)
		if size > limit {
			break
		}
	}
	return size
}

func binaryDigits(number cty.Value) int {
	exponent := number.AsBigFloat().MantExp(nil)
	return max(exponent, -exponent)
}

// AsList turns a tuple whose elements share a type into a list. cty does the same in quadratic time.
func AsList(marked cty.Value) (cty.Value, bool) {
	tuple, marks := marked.Unmark()
	if !uniform(tuple) {
		return marked, false
	}
	return cty.ListVal(tuple.AsValueSlice()).WithMarks(marks), true
}
