package eval

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

var metaArguments = map[string]bool{"count": true, "for_each": true, "provider": true, "depends_on": true, "lifecycle": true}

func (s *scope) resourceValue(ref *reference) cty.Value {
	block := s.module.named[ref.address]
	names := ref.attributes
	if ref.whole {
		names = append([]string{"id", "name", "arn"}, names...)
		for name := range block.Body.Attributes {
			names = append(names, name)
		}
	}
	expanded := s.expand(ref.address)
	return expanded.collect(func(i int) cty.Value {
		attributes := map[string]cty.Value{tfvalue.OpenAttribute: cty.DynamicVal}
		for _, name := range names {
			if !metaArguments[name] {
				attributes[name] = s.resourceAttribute(ref.address, block, expanded.keys[i], name)
			}
		}
		return cty.ObjectVal(attributes)
	})
}

// resourceAttribute is a configured argument, else what the state recorded.
func (s *scope) resourceAttribute(address string, block *hclsyntax.Block, key instanceKey, name string) cty.Value {
	return s.cached(address+key.suffix+"."+name, func() cty.Value {
		if attr, ok := block.Body.Attributes[name]; ok {
			// A provider may fill in an argument that is null.
			if value := s.eval(attr.Expr, key.names); !value.IsNull() {
				return value
			}
		}
		value := s.computedAttribute(address+key.suffix, s.block(block, key.names), name)
		nameArgument := s.run.options.ClusterName(block.Labels[0])
		if nameArgument == "" || (name != "id" && name != "self_link") {
			return value
		}
		clusterName := tfvalue.Of(s.resourceAttribute(address, block, key, nameArgument))
		if text, ok := clusterName.Text(); ok && !clusterName.Secret {
			return tfvalue.WithCluster(value, text)
		}
		return value
	})
}

func (s *scope) computedAttribute(address string, block Block, name string) cty.Value {
	// A data source is read again at each plan, so its recorded value proves nothing.
	if block.syntax.Type == "data" {
		return tfvalue.Unknown(tfvalue.Cause{Text: address + " is read only when Terraform plans"})
	}
	if recorded := s.run.options.Recorded; recorded != nil {
		if value, ok := recorded(s.prefix+address, name); ok {
			if argument := s.replacedBy(address, block); argument != "" {
				return tfvalue.Unknown(tfvalue.Cause{Text: "a change to " + argument + " replaces " + address, Replaced: true})
			}
			return value
		}
		if _, exists := recorded(s.prefix+address, "id"); !exists {
			return tfvalue.Unknown(tfvalue.Cause{Text: address + " is not in the state yet", Created: true})
		}
	}
	return tfvalue.Unknown(tfvalue.Cause{Text: address + "." + name + " is known only to the provider"})
}

func (s *scope) moduleValue(ref *reference) cty.Value {
	call := s.call(ref.address)
	if call.module == nil && call.unknownKeys == nil {
		return tfvalue.Unknown(tfvalue.Cause{Text: ref.address + " could not be read"})
	}
	return call.collect(func(i int) cty.Value {
		child := call.children[i]
		outputs := map[string]cty.Value{}
		if child.module.standIn {
			outputs[tfvalue.OpenAttribute] = cty.DynamicVal
		}
		for _, name := range ref.attributes {
			if child.module.named["output."+name] != nil {
				outputs[name] = child.output("output." + name)
			} else if child.module.standIn {
				outputs[name] = tfvalue.Unknown(tfvalue.Cause{Text: ref.address + " is not installed"})
			}
		}
		if ref.whole {
			for _, address := range child.module.outputs {
				outputs[strings.TrimPrefix(address, "output.")] = child.output(address)
			}
		}
		return cty.ObjectVal(outputs)
	})
}

func (s *scope) output(address string) cty.Value {
	return s.cached(address, func() cty.Value {
		block := s.module.named[address]
		attr, ok := block.Body.Attributes["value"]
		if !ok {
			return cty.DynamicVal
		}
		return s.markIfSensitive(block, s.eval(attr.Expr, nil))
	})
}

func (s *scope) markIfSensitive(block *hclsyntax.Block, value cty.Value) cty.Value {
	declared := s.block(block, nil)
	if declared.Attr("sensitive").True() || declared.Attr("ephemeral").True() {
		return tfvalue.Secret(value)
	}
	return value
}

// replacedBy names an argument whose change replaces a recorded resource, and
// so makes its attributes in the state out of date.
func (s *scope) replacedBy(address string, block Block) string {
	options := s.run.options
	if options.ForceNew == nil {
		return ""
	}
	for _, name := range options.ForceNew(block.syntax.Labels[0]) {
		old, ok := options.Recorded(s.prefix+address, name)
		if ok && differs(block.Attr(name), tfvalue.Of(old)) && !(&Instance{Block: block}).Lifecycle().mentions(name) {
			return name
		}
	}
	return ""
}

// differs reports whether a known plain value, or one in a map, is not the recorded one.
func differs(wanted, old tfvalue.Value) bool {
	if text, ok := wanted.Text(); ok {
		recorded, _ := old.Text()
		return text != "" && text != recorded
	}
	keys := wanted.Keys()
	// A stand-in marks a map of which it knows only some keys.
	open := slices.Contains(keys, tfvalue.OpenAttribute)
	return slices.ContainsFunc(append(keys, old.Keys()...), func(key string) bool {
		entry, recorded := wanted.At(key), old.At(key)
		if open && (entry.Null() || recorded.Null()) {
			return false
		}
		return entry.Known() && !entry.Equal(recorded)
	})
}
