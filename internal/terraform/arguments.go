package terraform

import (
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// Arguments holds the value of each argument that sizes or may replace a pool. An edit is safe
// if it changes only those that it is meant to.
type Arguments map[tfmodel.Argument]string

// wantedForArguments adds the resources whose replacement would replace a pool.
func wantedForArguments(resourceType string, declares func(string) bool) bool {
	return catalog.Wanted(resourceType, declares) || len(catalog.Renewing(resourceType)) > 0
}

func (r *root) argumentsOf(config *eval.Config, environment string) Arguments {
	all := Arguments{}
	for _, call := range config.Missing {
		if catalog.SuggestsPool(call.Name, call.Source, call.Inputs) {
			module := tfmodel.Argument{Root: r.dir, Environment: environment, Address: call.Address}
			argumentLister{all, r.viewOf(call.Block), module}.addPaths(call.Block.Names()...)
		}
	}
	for _, instance := range config.Instances {
		typeKey := instanceType(instance)
		resource := tfmodel.Argument{Root: r.dir, Environment: environment, Address: instance.Address}
		l := argumentLister{all, r.viewOfInstance(instance), resource}
		all[resource] = "declared"
		if instance.UnknownKeys != nil {
			all[resource] += strings.Join(instance.KeyIngredients(), ",")
		}
		if renewing := catalog.Renewing(typeKey); renewing != nil {
			l.addPaths(renewing...)
			continue
		}
		l.addBlock(catalog.ArgumentsOf(typeKey, ""), instance.Block, "")
		if cluster := catalog.ClusterOf(typeKey); cluster != nil {
			l.addPaths(cluster.Version)
		}
		if kind := catalog.KindOf(typeKey); kind != nil {
			l.addPools(kind)
		}
	}
	return all
}

type argumentLister struct {
	all Arguments
	view
	key tfmodel.Argument
}

func (l argumentLister) addPools(kind *catalog.Kind) {
	lifecycle := l.lifecycle
	views := viewsOf(kind, l.pool, l.loader)
	if kind.Implicit != nil {
		l.addPaths(kind.Implicit.Version)
	}
	for _, pool := range views {
		pool.lifecycle = lifecycle
		l.view = pool
		l.addPaths(kind.Count, kind.Min, kind.Max, kind.TotalMin, kind.TotalMax, kind.Version, kind.Zones)
		l.addPaths(kind.AutoscalingFlags...)
	}
}

// addPaths lets what an unknown value is made from stand for it, so that an edit which reaches it shows.
func (l argumentLister) addPaths(paths ...string) {
	for _, path := range paths {
		value := l.value(path)
		if block, name, _ := l.locate(path); !value.Known() {
			value = tfvalue.Of(cty.StringVal("unknown, from " + strings.Join(block.Ingredients(name), ",")))
		}
		l.add(path, value)
	}
}

func (l argumentLister) addBlock(known *catalog.Argument, block eval.Block, prefix string) {
	for _, name := range block.Names() {
		argument := known.Child(name)
		if argument.Harmless {
			continue
		}
		if !argument.IsBlock && !block.HasBlock(name) {
			l.add(prefix+name, block.Attr(name))
			continue
		}
		nested, _ := block.Blocks(name)
		for i, inner := range nested {
			l.addBlock(argument, inner, prefix+name+"."+strconv.Itoa(i)+".")
		}
	}
}

func (l argumentLister) add(path string, value tfvalue.Value) {
	if !value.Null() && !l.lifecycle.Ignores(l.prefix+path) {
		key := l.key
		key.Path = hclPath(l.prefix + path)
		l.all[key] = joined(value)
	}
}
