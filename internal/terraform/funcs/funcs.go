// Package funcs implements Terraform's built-in functions. Those that read files
// are in package eval, which has the sandbox and the loader that they need.
package funcs

import (
	"maps"
	"strings"

	"github.com/hashicorp/go-cty-funcs/cidr"
	"github.com/hashicorp/go-cty-funcs/crypto"
	"github.com/hashicorp/go-cty-funcs/encoding"
	"github.com/hashicorp/go-cty-funcs/filesystem"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// libraryFunctions behave in their libraries as they do in Terraform.
var libraryFunctions = map[string]function.Function{
	"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc,
	"max": stdlib.MaxFunc, "min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc,
	"signum": stdlib.SignumFunc,

	"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc,
	"indent": stdlib.IndentFunc, "join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "regex": stdlib.RegexFunc,
	"regexall": stdlib.RegexAllFunc, "split": stdlib.SplitFunc, "strrev": stdlib.ReverseFunc,
	"substr": stdlib.SubstrFunc, "title": stdlib.TitleFunc, "trim": stdlib.TrimFunc,
	"trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc, "trimsuffix": stdlib.TrimSuffixFunc,
	"upper": stdlib.UpperFunc, "formatdate": stdlib.FormatDateFunc, "timeadd": stdlib.TimeAddFunc,

	"chunklist": stdlib.ChunklistFunc, "coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc,
	"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "distinct": stdlib.DistinctFunc,
	"keys": stdlib.KeysFunc, "setproduct": stdlib.SetProductFunc, "range": stdlib.RangeFunc, "reverse": stdlib.ReverseListFunc,
	"setintersection": stdlib.SetIntersectionFunc, "setsubtract": stdlib.SetSubtractFunc,
	"setunion": stdlib.SetUnionFunc, "slice": stdlib.SliceFunc, "sort": stdlib.SortFunc,
	"values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc, "flatten": stdlib.FlattenFunc,

	"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),

	"csvdecode": stdlib.CSVDecodeFunc, "jsondecode": stdlib.JSONDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc,
	"yamldecode": yaml.YAMLDecodeFunc, "yamlencode": yaml.YAMLEncodeFunc,
	"base64decode": encoding.Base64DecodeFunc, "base64encode": encoding.Base64EncodeFunc, "urlencode": encoding.URLEncodeFunc,
	"md5": crypto.Md5Func, "sha1": crypto.Sha1Func, "sha256": crypto.Sha256Func, "sha512": crypto.Sha512Func,
	"cidrhost": cidr.HostFunc, "cidrnetmask": cidr.NetmaskFunc, "cidrsubnet": cidr.SubnetFunc, "cidrsubnets": cidr.SubnetsFunc,
	"basename": filesystem.BasenameFunc, "dirname": filesystem.DirnameFunc,
}

// ownFunctions are Terraform's own, or differ from the library functions of the same name.
var ownFunctions = map[string]function.Function{
	"try": tryFunc, "can": canFunc,
	"lookup": shallow(2, lookup), "length": shallow(1, length), "element": shallow(2, element), "coalesce": Lenient(1, coalesce),
	"one": Lenient(1, one), "merge": Lenient(0, merge),
	"toset":  collectionCast(cty.Set(cty.DynamicPseudoType)),
	"tolist": collectionCast(cty.List(cty.DynamicPseudoType)),
	"tomap":  collectionCast(cty.Map(cty.DynamicPseudoType)),
	"sum":    strict(1, sum), "index": strict(2, indexOf), "alltrue": strict(1, allTrue), "anytrue": strict(1, anyTrue),
	"replace":    strict(3, replace),
	"startswith": stringTest(strings.HasPrefix), "endswith": stringTest(strings.HasSuffix), "strcontains": stringTest(strings.Contains),
	"sensitive":    Lenient(1, func(args []cty.Value) (cty.Value, error) { return tfvalue.Secret(args[0]), nil }),
	"nonsensitive": Lenient(1, func(args []cty.Value) (cty.Value, error) { return tfvalue.NotSecret(args[0]), nil }),
	// Terraform 0.11 had no literals for lists and maps inside ${}.
	"list": Lenient(0, func(args []cty.Value) (cty.Value, error) { return cty.TupleVal(args), nil }),
	"map":  strict(0, legacyMap),
}

// Library returns a new table of the functions, by name. Those that can be
// costly ask spend first, and give an unknown value if it refuses.
func Library(spend func(steps int) bool) map[string]function.Function {
	all := maps.Clone(libraryFunctions)
	maps.Copy(all, ownFunctions)
	for name, cost := range costs {
		all[name] = withCost(all[name], cost, spend)
	}
	return all
}

// IsLazy reports whether a function evaluates its own arguments, and does not walk them whole.
func IsLazy(name string) bool {
	switch strings.TrimPrefix(name, "core::") {
	case "try", "can", "lookup", "length", "element":
		return true
	}
	return false
}

// Unsupported returns a function whose result is always unknown. An error would
// be caught by try(), and its fallback would be mistaken for the real value.
func Unsupported(name, tool string) function.Function {
	return Lenient(0, func([]cty.Value) (cty.Value, error) {
		return tfvalue.Unknown(tfvalue.Cause{Text: name + "() is evaluated only by " + tool}), nil
	})
}

// Implementation computes a function's result from its arguments.
type Implementation func(args []cty.Value) (cty.Value, error)

// Lenient builds a function that sees its arguments as they are: unknown, null or marked.
func Lenient(required int, impl Implementation) function.Function {
	return newFunction(required, impl, function.Parameter{
		Type: cty.DynamicPseudoType, AllowUnknown: true, AllowNull: true, AllowDynamicType: true, AllowMarked: true,
	})
}

// shallow is Lenient for functions that touch one element of a collection. cty
// walks every argument whole, which is quadratic when each instance makes the
// call, so these take their arguments unevaluated.
func shallow(required int, impl Implementation) function.Function {
	return newFunction(required, func(closures []cty.Value) (cty.Value, error) {
		args := make([]cty.Value, len(closures))
		for i, closure := range closures {
			value, diags := customdecode.ExpressionClosureFromVal(closure).Value()
			if diags.HasErrors() {
				return cty.NilVal, diags
			}
			args[i] = value
		}
		return impl(args)
	}, closureParameter)
}

// strict builds a function whose result is unknown if any part of an argument is.
func strict(required int, impl Implementation) function.Function {
	return newFunction(required, func(args []cty.Value) (cty.Value, error) {
		if !cty.TupleVal(args).IsWhollyKnown() {
			return cty.DynamicVal, nil
		}
		return impl(args)
	}, function.Parameter{Type: cty.DynamicPseudoType, AllowUnknown: true, AllowDynamicType: true})
}

func newFunction(required int, impl Implementation, parameter function.Parameter) function.Function {
	parameters := make([]function.Parameter, required)
	for i := range parameters {
		parameters[i] = parameter
	}
	return function.New(&function.Spec{
		Params: parameters, VarParam: &parameter, Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return impl(args) },
	})
}

func stringTest(test func(text, part string) bool) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}, {Type: cty.String}},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.BoolVal(test(args[0].AsString(), args[1].AsString())), nil
		},
	})
}

// replace takes a pattern between slashes as a regular expression.
func replace(args []cty.Value) (cty.Value, error) {
	var texts [3]cty.Value
	for i := range texts {
		texts[i] = tfvalue.Convert(args[i], cty.String, nil)
	}
	pattern, _ := tfvalue.Of(texts[1]).Text()
	if isRegexp(pattern) {
		return stdlib.RegexReplace(texts[0], cty.StringVal(pattern[1:len(pattern)-1]), texts[2])
	}
	return stdlib.Replace(texts[0], texts[1], texts[2])
}

func isRegexp(pattern string) bool {
	return len(pattern) > 1 && pattern[0] == '/' && pattern[len(pattern)-1] == '/'
}
