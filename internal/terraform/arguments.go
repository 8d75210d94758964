package terraform

import (
	"strconv"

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

func (r *root) argumentsOf(instances []*eval.Instance, environment string) Arguments {
	all := Arguments{}
	for _, instance := range instances {
		typeKey := instanceType(instance)
		resource := tfmodel.Argument{Root: r.dir, Environment: environment, Address: instance.Address}
		l := argumentLister{all, r.viewOfInstance(instance), resource}
		all[l.key] = "declared"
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

func (l argumentLister) addPaths(paths ...string) {
	for _, path := range paths {
		l.add(path, l.value(path))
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
