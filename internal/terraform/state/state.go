// Package state reads Terraform's state and its saved plans into cty values.
package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/eval"
)

// MaxBytes is the size of the largest state or plan that is read.
const MaxBytes = 256 << 20

// State is the managed resources of one state file.
type State struct {
	// Name is where the state came from.
	Name      string
	Resources []*Resource
	byAddress map[string]*Resource
}

// Resource is one instance in a state. It is decoded only when it is asked for.
type Resource struct {
	Address, Type string
	Tainted       bool
	wire          wireInstance
	value         *cty.Value
}

type wireState struct {
	Version       int
	FormatVersion string `json:"format_version"`
	Encrypted     string `json:"encrypted_data"`
	Resources     []struct {
		Module, Mode, Type, Name string
		Instances                []wireInstance
	}
}

type wireInstance struct {
	Key             any `json:"index_key"`
	Status, Deposed string
	Attributes      json.RawMessage
	Sensitive       json.RawMessage `json:"sensitive_attributes"`
}

func inputError(name string, line int, format string, args ...any) error {
	return &model.InputError{Place: model.Place{File: name, Line: line}, Reason: fmt.Sprintf(format, args...)}
}

// jsonError names the line but quotes nothing, since these files hold secrets.
func jsonError(name string, text []byte, err error, expected string) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = kind.Offset
	}
	line := 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n"))
	return inputError(name, line, "is cut short or is not %s", expected)
}

// Parse reads what `terraform state pull` prints.
func Parse(name string, text []byte) (*State, error) {
	const expected = "the output of `terraform state pull`"
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, inputError(name, 0, "is empty; expected %s", expected)
	}
	var wire wireState
	if err := json.Unmarshal(text, &wire); err != nil {
		return nil, jsonError(name, text, err, expected)
	}
	switch {
	case wire.Encrypted != "":
		return nil, inputError(name, 0, "is encrypted; pass the output of `tofu state pull` with --state")
	case wire.FormatVersion != "":
		return nil, inputError(name, 0, "comes from `terraform show -json`; pass a plan with --plan, or %s with --state", expected)
	case wire.Version != 4:
		return nil, inputError(name, 0, "is not a state of format 4; expected %s from Terraform 0.12 or later", expected)
	}
	s := &State{Name: name, byAddress: map[string]*Resource{}}
	for _, resource := range wire.Resources {
		address := resource.Type + "." + resource.Name
		if resource.Module != "" {
			address = resource.Module + "." + address
		}
		for _, instance := range resource.Instances {
			if resource.Mode == "data" || instance.Deposed != "" {
				continue
			}
			tainted := instance.Status == "tainted"
			r := &Resource{Address: address + keySuffix(instance.Key), Type: resource.Type, Tainted: tainted, wire: instance}
			s.Resources = append(s.Resources, r)
			s.byAddress[r.Address] = r
		}
	}
	return s, nil
}

func keySuffix(key any) string {
	switch key := key.(type) {
	case string:
		return eval.KeySuffix(key)
	case float64:
		return "[" + strconv.Itoa(int(key)) + "]"
	}
	return ""
}

// At returns the instance at an address, or nil. Like Terraform, it takes x
// and x[0] for one another when count was added or taken away.
func (s *State) At(address string) *Resource {
	if found, ok := s.byAddress[address]; ok {
		return found
	}
	if cut := len(address) - len("[0]"); cut > 0 && address[cut:] == "[0]" {
		return s.byAddress[address[:cut]]
	}
	return s.byAddress[address+"[0]"]
}

// Attribute returns one recorded attribute of the instance at an address.
func (s *State) Attribute(address, name string) (cty.Value, bool) {
	resource := s.At(address)
	if resource == nil {
		return cty.NilVal, false
	}
	object := resource.Value()
	if !object.Type().IsObjectType() || !object.Type().HasAttribute(name) {
		return cty.NilVal, false
	}
	return object.GetAttr(name), true
}

// Value returns the instance's attributes, with the sensitive ones marked.
func (r *Resource) Value() cty.Value {
	if r.value == nil {
		// The whole file has been checked as JSON; a missing part stays nil.
		var attributes map[string]any
		_ = json.Unmarshal(r.wire.Attributes, &attributes)
		for name, attribute := range attributes {
			attributes[name] = withoutType(attribute)
		}
		value := toValue(attributes, nil, sensitiveTree(r.wire.Sensitive))
		r.value = &value
	}
	return *r.value
}

// withoutType unwraps an attribute of dynamic type, which a state holds as {"value": …, "type": […]}.
func withoutType(attribute any) any {
	pair, _ := attribute.(map[string]any)
	_, isCollection := pair["type"].([]any)
	isPlain := pair["type"] == "string" || pair["type"] == "number" || pair["type"] == "bool"
	if _, hasValue := pair["value"]; hasValue && len(pair) == 2 && (isCollection || isPlain) {
		return pair["value"]
	}
	return attribute
}

// sensitiveTree turns a state's list of sensitive paths into the tree that a
// plan has, as far as their first step.
func sensitiveTree(wire json.RawMessage) any {
	var paths [][]struct{ Value any }
	if len(wire) > 0 {
		if err := json.Unmarshal(wire, &paths); err != nil {
			// Without the list, any attribute may be sensitive.
			return true
		}
	}
	tree := map[string]any{}
	for _, path := range paths {
		if len(path) == 0 {
			continue
		}
		if name, ok := path[0].Value.(string); ok {
			tree[name] = true
		}
	}
	return tree
}
