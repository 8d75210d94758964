package terraform

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// configured is a pool as the configuration alone has it.
type configured struct {
	tfmodel.Declared
	view     view
	instance *eval.Instance
}

func (r *root) configuredPools(instance *eval.Instance, kind *catalog.Kind) []configured {
	lifecycle := instance.Lifecycle()
	views := viewsOf(kind, instance.Block, r.loader)
	if len(views) == 0 && hasImplicitPool(kind, instance) {
		kind = kind.Implicit
		views = viewsOf(kind, instance.Block, r.loader)
	}
	pools := make([]configured, len(views))
	for i, v := range views {
		v.lifecycle, v.partial = lifecycle, instance.Modelled()
		d := v.declare()
		d.Address = v.address(instance.Address)
		d.Root = r.dir
		d.Evidence = model.EvidenceConfig
		d.ResourceAddress = instance.Address
		d.Behaviour = kind.BehaviourAt(r.providerVersion(kind))
		d.Keys = doubtOf(cmp.Or(instance.UnknownKeys, v.unknownCount))
		d.Vendor, d.Modelled = redact(instance.Vendor()), instance.Modelled()
		d.Silences = instance.Silences(v.pool)
		d.OnlyIfLive = !v.taggedAsNodes() && !slices.ContainsFunc(catalog.NodeMarks, instance.Mentions)
		d.HasLifecycle = lifecycle.Exists
		v.fromProvider(&d.Identity, instance)
		v.classifyIgnores(&d)
		if kind.BoundsInConfigMap {
			d.BoundsWriter = r.boundsWriter
		}
		if v.value(kind.DriftFlag).True() {
			d.Count.Ignored = true
		}
		if d.Count.Tracked() && d.Min.Tracked() && d.Behaviour.BelowMin == tfmodel.BoundsFails {
			d.MinFollowsCount = v.commonSource(kind.Count, kind.Min)
		}
		d.Guard = guardOf(lifecycle)
		// With an unknown number of inline pools, no index is sure to be the right one.
		editable := d.Vendor == "" && v.unknownCount == nil && !strings.HasSuffix(strings.ToLower(lifecycle.File), ".json")
		if editable && !v.isEncoded() {
			d.Resource = model.Resource{File: lifecycle.File, Type: instance.Type, Name: instance.Name}
		}
		pools[i] = configured{d, v, instance}
	}
	return pools
}

// commonSource is the place from which two arguments both take their value, or zero.
func (v view) commonSource(first, second string) model.Place {
	sourcesOf := func(path string) []hcl.Range {
		block, name, _ := v.locate(path)
		return block.Sources(name)
	}
	others := sourcesOf(second)
	for _, source := range sourcesOf(first) {
		if slices.Contains(others, source) {
			return hclfile.PlaceOf(source)
		}
	}
	return model.Place{}
}

// isEncoded reports whether the pool is written in a string of JSON, into which ignore_changes cannot reach.
func (v view) isEncoded() bool {
	argument, _, nested := strings.Cut(v.prefix+v.kind.Count, ".")
	if !nested {
		return false
	}
	_, isText := v.resource.Attr(argument).Text()
	return isText
}

func guardOf(lifecycle eval.Lifecycle) string {
	if lifecycle.PreventDestroy {
		return "prevent_destroy is set"
	}
	return ""
}

var countWord = regexp.MustCompile(`(?i)(^|\.)(node_?count|desired_?(size|capacity|count)|worker_?count|size_per_zone|default_pool_size)$`)

// classifyIgnores separates the entries of ignore_changes that seem meant for
// the count, but have the wrong path, from the others.
func (v view) classifyIgnores(d *tfmodel.Declared) {
	for _, entry := range v.lifecycle.Ignored {
		if d.Count.Tracked() && countWord.MatchString(entry.Path) && !v.isSiblingCount(entry.Path) {
			miss := tfmodel.IgnoreEntry{Path: entry.Path, Place: hclfile.PlaceOf(entry.Range), SourceLine: v.loader.Line(entry.Range)}
			d.Misses = append(d.Misses, miss)
		} else {
			d.Ignores = append(d.Ignores, entry.Text)
		}
	}
}

// isSiblingCount reports whether a path is the count of another inline pool.
func (v view) isSiblingCount(path string) bool {
	return v.kind.Inline != "" && indexStep.ReplaceAllString(path, "[]") == v.kind.Inline+"[]."+v.kind.Count
}

// findBoundsWriter returns the first resource that writes the autoscaler's ConfigMap.
func findBoundsWriter(instances []*eval.Instance) model.Place {
	for _, instance := range instances {
		if !catalog.WritesBounds(instance.Type) {
			continue
		}
		metadata, _ := instance.Blocks("metadata")
		for _, block := range metadata {
			if name, _ := block.Attr("name").Text(); name == catalog.BoundsConfigMap && !instance.Lifecycle().Ignores("data") {
				return hclfile.PlaceOf(instance.Range())
			}
		}
	}
	return model.Place{}
}
