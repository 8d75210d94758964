package terraform

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/state"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

func (r *root) gaps(config *eval.Config) []tfmodel.Gap {
	var gaps []tfmodel.Gap
	for _, call := range config.Missing {
		gap := r.gapAt(call)
		gap.Suspect = catalog.SuggestsPool(call.Name, call.Source, call.Inputs)
		if call.Local {
			gap.Kind = tfmodel.GapMissingDirectory
		}
		gaps = append(gaps, gap)
	}
	for _, instance := range config.Instances {
		for _, pool := range uncheckedPools(instanceType(instance), instance.Address, instance.Block) {
			at := pool.block.Range()
			gaps = append(gaps, tfmodel.Gap{
				Address: pool.address, Root: r.dir, Place: hclfile.PlaceOf(at), SourceLine: r.loader.Line(at),
				Kind: tfmodel.GapOtherProvider, Detail: catalog.UncheckedName(instance.Type), Silences: instance.Silences(pool.block),
			})
		}
	}
	return gaps
}

func (r *root) plannedUnchecked(change state.Change, at model.Place) []tfmodel.Gap {
	if !catalog.Wanted(change.Type, func(string) bool { return true }) {
		return nil
	}
	var gaps []tfmodel.Gap
	for _, pool := range uncheckedPools(changeType(change), change.Address, eval.BlockOf(change.Latest())) {
		name := catalog.UncheckedName(change.Type)
		gaps = append(gaps, tfmodel.Gap{Address: pool.address, Root: r.dir, Place: at, Kind: tfmodel.GapOtherProvider, Detail: name})
	}
	return gaps
}

// uncheckedPool looks like a node pool, and has no Kind.
type uncheckedPool struct {
	address string
	block   eval.Block
}

func uncheckedPools(typeKey, address string, resource eval.Block) []uncheckedPool {
	inline, isPool := catalog.Unchecked(typeKey, resource.Declares)
	if !isPool {
		return nil
	}
	if inline == "" {
		return []uncheckedPool{{address, resource}}
	}
	var pools []uncheckedPool
	blocks, _ := resource.Blocks(inline)
	for i, block := range blocks {
		pools = append(pools, uncheckedPool{fmt.Sprintf("%s.%s[%d]", address, inline, i), block})
	}
	return pools
}

func (r *root) gapAt(call eval.Call) tfmodel.Gap {
	gap := tfmodel.Gap{
		Address: call.Address, Root: r.dir, Place: hclfile.PlaceOf(call.Range), SourceLine: r.loader.Line(call.Range),
		Kind: tfmodel.GapNotInstalled, Detail: redact(call.Source), Silences: call.Silences,
	}
	if call.Address == "" {
		gap.Address, gap.Kind, gap.Detail = "terraform.source", tfmodel.GapUnitSource, gap.Detail+" is not downloaded"
	}
	return gap
}

var (
	sourceLogin = regexp.MustCompile(`://[^/]*@`)
	sourceRef   = regexp.MustCompile(`(?:^|&)(ref=[^&]*)`)
)

// redact drops the credentials that a module's source may carry.
func redact(source string) string {
	if source == "" {
		return ""
	}
	source, query, _ := strings.Cut(source, "?")
	if match := sourceRef.FindStringSubmatch(query); match != nil {
		source += "?" + match[1]
	}
	return sourceLogin.ReplaceAllString(source, "://")
}
