package funcs

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// tooMuch is above any budget, and small enough to multiply.
const tooMuch = 1 << 30

// costs estimate the steps of the functions whose result or work can far outgrow their arguments.
var costs = map[string]func(args []cty.Value) int{
	"format":     formatCost,
	"formatlist": func(args []cty.Value) int { return times(formatCost(args[:1]), longest(args)) },
	"indent": func(args []cty.Value) int {
		width, ok := tfvalue.Shallow(args[0]).Int()
		if !ok {
			return tooMuch
		}
		return times(width, 1+strings.Count(textOf(args[1]), "\n")) / tfvalue.BytesPerStep
	},
	"join": func(args []cty.Value) int {
		return times(len(textOf(args[0])), longest(args)*len(args)) / tfvalue.BytesPerStep
	},
	"replace": func(args []cty.Value) int {
		text, pattern := textOf(args[0]), textOf(args[1])
		matches := strings.Count(text, pattern)
		if isRegexp(pattern) {
			matches = len(text)
		}
		return times(matches, len(textOf(args[2]))) / tfvalue.BytesPerStep
	},
	"split":    func(args []cty.Value) int { return strings.Count(textOf(args[1]), textOf(args[0])) },
	"regexall": func(args []cty.Value) int { return len(textOf(args[1])) },
	"distinct": func(args []cty.Value) int { return times(longest(args), longest(args)) / 8 },
	"setproduct": func(args []cty.Value) int {
		cost := len(args)
		for _, arg := range args {
			cost = times(cost, longest([]cty.Value{arg}))
		}
		return cost
	},
	"yamldecode": func(args []cty.Value) int { return aliasCost(textOf(args[0])) },
}

// withCost makes a function's result unknown where spend refuses its cost.
func withCost(inner function.Function, cost func([]cty.Value) int, spend func(steps int) bool) function.Function {
	return function.New(&function.Spec{
		Params: inner.Params(), VarParam: inner.VarParam(), Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !spend(cost(args)) {
				return cty.DynamicVal, nil
			}
			return inner.Call(args)
		},
	})
}

func times(a, b int) int { return int(min(int64(min(a, tooMuch))*int64(min(b, tooMuch)), tooMuch)) }

func textOf(value cty.Value) string {
	text, _ := tfvalue.Shallow(value).Text()
	return text
}

// longest is the length of the longest collection, and at least 1.
func longest(args []cty.Value) int {
	most := 1
	for _, arg := range args {
		n, _ := tfvalue.Shallow(arg).Len()
		most = max(most, n)
	}
	return most
}

var formatVerb = regexp.MustCompile(`%[-+# 0]*(\d*)(?:\.(\d*))?(\[)?`)

// formatCost adds up the widths, and the arguments that an index can repeat.
func formatCost(args []cty.Value) int {
	format := textOf(args[0])
	bytes, repeats := len(format), 0
	for _, verb := range formatVerb.FindAllStringSubmatch(format, -1) {
		for _, digits := range verb[1:3] {
			// A number that is out of range comes back as the largest one.
			n, _ := strconv.Atoi(digits)
			bytes = min(bytes+min(n, tooMuch), tooMuch)
		}
		repeats += len(verb[3])
	}
	cost := bytes / tfvalue.BytesPerStep
	if repeats > 0 {
		cost += times(repeats, tfvalue.Size(cty.TupleVal(args[1:]), tooMuch))
	}
	return cost
}

// aliasCost counts the nodes of a YAML document once its aliases are expanded.
func aliasCost(text string) int {
	var document yaml.Node
	if !strings.Contains(text, "*") || !strings.Contains(text, "&") || yaml.Unmarshal([]byte(text), &document) != nil {
		return 0
	}
	return expandedSize(&document, map[*yaml.Node]int{})
}

func expandedSize(node *yaml.Node, sizes map[*yaml.Node]int) int {
	if node.Alias != nil {
		node = node.Alias
	}
	if size, ok := sizes[node]; ok {
		return size
	}
	// A node that contains itself finds this.
	sizes[node] = tooMuch
	size := 1
	for _, child := range node.Content {
		size = min(size+expandedSize(child, sizes), tooMuch)
	}
	sizes[node] = size
	return size
}
