package atmos

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// node is a YAML value that remembers where it is written. A nil node is one that is not set. None is ever changed.
type node struct {
	where   hcl.Range
	scalar  cty.Value
	items   []*node
	entries map[string]*node
	// doubt says why the value is unknown. Beside entries, it says why there may be more.
	doubt string
}

func unknown(reason string) *node { return &node{doubt: reason} }

func object(key string, value *node) *node { return &node{entries: map[string]*node{key: value}} }

// at follows keys. What an unknown value may hold is unknown.
func (n *node) at(keys ...string) *node {
	for _, key := range keys {
		switch {
		case n == nil:
			return nil
		case n.entries[key] == nil && n.doubt != "":
			return unknown(n.doubt)
		}
		n = n.entries[key]
	}
	return n
}

func (n *node) keys() []string {
	if n == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(n.entries))
}

func (n *node) elements() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

// raw is a scalar as it is written, even if that is a template.
func (n *node) raw() string {
	if n == nil {
		return ""
	}
	text, _ := tfvalue.Shallow(n.scalar).Text()
	return text
}

func (n *node) text() string {
	if n == nil || n.doubt != "" {
		return ""
	}
	return n.raw()
}

func (n *node) texts() []string {
	var texts []string
	for _, item := range n.elements() {
		texts = append(texts, item.text())
	}
	return texts
}

func (n *node) place() model.Place { return hclfile.PlaceOf(n.where) }

// merger merges maps key by key, as Atmos does.
type merger struct{ listsAreReplaced bool }

// merge takes the weakest value first.
func (m merger) merge(layers ...*node) *node {
	var merged *node
	for _, layer := range layers {
		merged = m.over(merged, layer)
	}
	return merged
}

func (m merger) over(weak, strong *node) *node {
	switch {
	case weak == nil || strong == nil:
		return cmp.Or(strong, weak)
	case weak.items != nil && strong.items != nil && !m.listsAreReplaced:
		return unknown("Atmos merges it by list_merge_strategy")
	case strong.entries == nil && (strong.doubt == "" || weak.entries == nil):
		return strong
	}
	merged := &node{where: cmp.Or(strong.where, weak.where), entries: map[string]*node{}, doubt: cmp.Or(strong.doubt, weak.doubt)}
	for _, key := range slices.Concat(weak.keys(), strong.keys()) {
		if merged.entries[key] == nil {
			merged.entries[key] = m.over(weak.at(key), strong.at(key))
		}
	}
	return merged
}

func (n *node) expression() hclsyntax.Expression {
	switch {
	case n.doubt != "":
		return &hclsyntax.LiteralValueExpr{Val: tfvalue.Unknown(tfvalue.Cause{Text: n.doubt}), SrcRange: n.where}
	case n.entries != nil:
		return n.objectExpression()
	case n.items != nil:
		tuple := &hclsyntax.TupleConsExpr{SrcRange: n.where}
		for _, item := range n.items {
			tuple.Exprs = append(tuple.Exprs, item.expression())
		}
		return tuple
	}
	return &hclsyntax.LiteralValueExpr{Val: n.scalar, SrcRange: n.where}
}

func (n *node) objectExpression() hclsyntax.Expression {
	object := &hclsyntax.ObjectConsExpr{}
	for _, key := range n.keys() {
		value := n.entries[key]
		name := &hclsyntax.LiteralValueExpr{Val: cty.StringVal(key), SrcRange: value.where}
		object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: name, ValueExpr: value.expression()})
	}
	return object
}

// parser turns one file into nodes.
type parser struct {
	path  string
	lines [][]byte
	// offsets holds where each line starts.
	offsets []int
	// left bounds the nodes, which aliases can multiply.
	left int
}

var errorLine = regexp.MustCompile(`line (\d+)`)

// parse quotes nothing in its error, since variables may be secrets.
func parse(path string, text []byte) (*node, error) {
	const mostNodes = 1_000_000
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		place := model.Place{File: path}
		if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
			place.Line, _ = strconv.Atoi(match[1])
		}
		return nil, &model.InputError{Place: place, Reason: "is not valid YAML; fix the syntax there"}
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	p := &parser{path: path, lines: bytes.SplitAfter(text, []byte("\n")), offsets: []int{0}, left: mostNodes}
	for i, line := range p.lines {
		p.offsets = append(p.offsets, p.offsets[i]+len(line))
	}
	parsed := p.convert(document.Content[0], 0)
	if p.left < 0 {
		return nil, &model.InputError{Place: model.Place{File: path}, Reason: "expands past the limit on values; use fewer aliases"}
	}
	return parsed, nil
}

func (p *parser) convert(from *yaml.Node, depth int) *node {
	p.left--
	if depth > hclfile.MaxNesting || p.left < 0 {
		p.left = -1
		return unknown("it is too large")
	}
	n := &node{where: p.rangeOf(from)}
	switch {
	case from.Kind == yaml.AliasNode:
		return p.convert(from.Alias, depth+1)
	case !strings.HasPrefix(from.Tag, "!!"):
		n.doubt = "it comes from " + from.Tag + ", which only Atmos evaluates"
	case from.Kind == yaml.MappingNode:
		return p.mapping(from, n, depth)
	case from.Kind == yaml.SequenceNode:
		n.items = []*node{}
		for _, item := range from.Content {
			n.items = append(n.items, p.convert(item, depth+1))
		}
	default:
		n.scalar = scalarOf(from)
		if strings.Contains(from.Value, "{{") {
			n.doubt = fromTemplate
		}
	}
	return n
}

const fromTemplate = "it comes from a template, which only Atmos fills in"

func (p *parser) mapping(from *yaml.Node, n *node, depth int) *node {
	n.entries = map[string]*node{}
	for pair := range slices.Chunk(from.Content, 2) {
		key, value := pair[0], p.convert(pair[1], depth+1)
		switch {
		case key.Kind != yaml.ScalarNode:
			// An unquoted {{ template }} reads as a map in a key.
			return &node{where: n.where, doubt: fromTemplate}
		case strings.Contains(key.Value, "{{"):
			n.doubt = fromTemplate
		case key.Tag == "!!merge":
			n.addMissing(append(value.items, value))
		default:
			n.entries[key.Value] = value
		}
	}
	return n
}

// addMissing is YAML's <<, which yields to the map's own keys.
func (n *node) addMissing(from []*node) {
	for _, other := range from {
		for key, value := range other.entries {
			n.entries[key] = cmp.Or(n.entries[key], value)
		}
	}
}

func scalarOf(from *yaml.Node) cty.Value {
	switch from.Tag {
	case "!!null":
		return cty.NullVal(cty.DynamicPseudoType)
	case "!!bool":
		return cty.BoolVal(strings.EqualFold(from.Value, "true"))
	case "!!int", "!!float":
		if number, err := cty.ParseNumberVal(from.Value); err == nil {
			return number
		}
	}
	return cty.StringVal(from.Value)
}

// rangeOf covers a scalar only if it is written plainly on one line. Any other range is empty.
func (p *parser) rangeOf(from *yaml.Node) hcl.Range {
	at := hcl.Range{Filename: p.path, Start: hcl.Pos{Line: from.Line, Column: from.Column}}
	if from.Kind != yaml.ScalarNode || from.Line > len(p.lines) {
		return at
	}
	line := bytes.Runes(p.lines[from.Line-1])
	before := min(from.Column-1, len(line))
	rest := string(line[before:])
	for _, written := range []string{from.Value, `"` + from.Value + `"`, "'" + from.Value + "'"} {
		if strings.HasPrefix(rest, written) {
			at.Start.Byte = p.offsets[from.Line-1] + len(string(line[:before]))
			at.End = hcl.Pos{Line: from.Line, Byte: at.Start.Byte + len(written)}
		}
	}
	return at
}
