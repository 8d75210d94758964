package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/model"
)

const (
	// maxKeys limits one map, since the YAML library compares each of its keys with every other.
	maxKeys       = 5000
	mistakesShown = 5
)

// Decode reads one YAML document into a struct, and returns its root for the line numbers. It refuses whatever the
// YAML library would drop or change without a word, and quotes no value, since one could be a secret.
func Decode[T any](text []byte, into *T) (*yaml.Node, error) {
	root, err := parseOneDocument(text)
	if err != nil {
		return nil, err
	}
	check := formCheck{seen: map[typedNode]bool{}}
	check.value(root, reflect.TypeFor[T]())
	if len(check.mistakes) > 0 {
		return nil, errors.New(strings.Join(check.mistakes, "; "))
	}
	return root, root.Decode(into)
}

func parseOneDocument(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	root := &yaml.Node{Kind: yaml.MappingNode, Line: 1}
	for isFirst := true; ; isFirst = false {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("%s; it must be plain YAML, indented with spaces", strings.TrimPrefix(err.Error(), "yaml: "))
		case IsNull(document.Content[0]):
		case isFirst:
			root = document.Content[0]
		default:
			return nil, fmt.Errorf("line %d: a second YAML document would be ignored; remove the --- and merge the two", document.Line)
		}
	}
}

// IsNull is true of a key's value that was left out, or commented out.
func IsNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// formCheck compares YAML with the Go type that it is to fill.
type formCheck struct {
	// seen keeps aliases from multiplying the work.
	seen     map[typedNode]bool
	mistakes []string
}

type typedNode struct {
	node *yaml.Node
	want reflect.Type
}

func (c *formCheck) addf(at *yaml.Node, format string, args ...any) {
	c.mistakes = append(c.mistakes, fmt.Sprintf("line %d: %s", at.Line, fmt.Sprintf(format, args...)))
}

func (c *formCheck) hasEnough() bool { return len(c.mistakes) >= mistakesShown }

func (c *formCheck) value(node *yaml.Node, want reflect.Type) {
	node = cmp.Or(node.Alias, node)
	if c.hasEnough() || c.seen[typedNode{node, want}] || IsNull(node) {
		return
	}
	c.seen[typedNode{node, want}] = true
	switch {
	case strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!"):
		c.addf(node, "YAML drops a word that begins with ! as a tag; put the value in quotes")
	case want.Kind() == reflect.Pointer:
		c.value(node, want.Elem())
	case want.Kind() == reflect.Slice:
		c.list(node, want.Elem())
	case want.Kind() == reflect.Struct, want.Kind() == reflect.Map:
		c.mapping(node, want)
	default:
		c.scalar(node, want)
	}
}

func (c *formCheck) scalar(node *yaml.Node, want reflect.Type) {
	switch {
	case want.Kind() == reflect.Bool && node.Decode(new(bool)) != nil:
		c.addf(node, "expected true or false")
	case want.Kind() == reflect.Int && (node.ShortTag() != "!!int" || node.Decode(new(int)) != nil):
		c.addf(node, "expected a whole number")
	case node.Kind != yaml.ScalarNode:
		c.addf(node, "expected one value, not a list or a map")
	}
}

func (c *formCheck) list(node *yaml.Node, item reflect.Type) {
	if node.Kind != yaml.SequenceNode {
		c.addf(node, "expected a list, like [a, b]")
		return
	}
	for _, child := range node.Content {
		c.value(child, item)
	}
}

func (c *formCheck) mapping(node *yaml.Node, want reflect.Type) {
	if node.Kind != yaml.MappingNode {
		c.addf(node, "expected a map, like {key: value}")
		return
	}
	lineOf := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		switch {
		case c.hasEnough():
			return
		case len(lineOf) == maxKeys:
			c.addf(key, "a map takes at most %d keys", maxKeys)
			return
		case lineOf[key.Value] > 0:
			c.addf(key, "the key %q is on line %d already; keep one", key.Value, lineOf[key.Value])
			return
		}
		lineOf[key.Value] = key.Line
		c.entry(key, pair[1], want)
	}
}

func (c *formCheck) entry(key, value *yaml.Node, within reflect.Type) {
	isMerge := key.ShortTag() == "!!merge"
	switch {
	case isMerge && value.Kind == yaml.SequenceNode:
		c.list(value, within)
	case isMerge:
		c.value(value, within)
	case within.Kind() == reflect.Map:
		c.value(key, within.Key())
		c.value(value, within.Elem())
	default:
		c.field(key, value, within)
	}
}

func (c *formCheck) field(key, value *yaml.Node, within reflect.Type) {
	var keys []string
	for field := range within.Fields() {
		name := keyOf(field)
		if name == "-" || !field.IsExported() {
			continue
		}
		if name == key.Value {
			c.value(value, field.Type)
			return
		}
		keys = append(keys, name)
	}
	c.addf(key, "unknown key %q; %s", key.Value, model.Suggest(key.Value, keys, "the keys here are "+strings.Join(keys, ", ")))
}
