package terraform

import (
	"cmp"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// difference is the arguments that replace a resource, or may.
type difference struct {
	// changes replace it, unclear differ to an unknown effect, and unsure would replace it but are unknown.
	changes, unclear, unsure []tfmodel.Change
	// guarded means that the provider refuses one of the changes unless allowed.
	guarded bool
}

func (d *difference) add(other difference) {
	d.changes = append(d.changes, other.changes...)
	d.unclear = append(d.unclear, other.unclear...)
	d.unsure = append(d.unsure, other.unsure...)
	d.guarded = d.guarded || other.guarded
}

// differences compares what is wanted with what was recorded.
func (v view) differences(was view, provider model.Version) difference {
	cluster := catalog.ClusterOf(v.kind.Type)
	own := comparison{want: v, inCluster: v.kind.Behaviour.InCluster}
	if cluster == nil || v.kind.Inline != "" {
		own.arguments(catalog.ArgumentsOf(v.kind.Type, provider).At(v.kind.Inline), blockPair{want: v.pool, was: was.pool})
	}
	if cluster == nil {
		own.compareTriggers(v, was, false)
	} else {
		own.add(clusterDifferences(cluster, v.resourceView(), was.resourceView(), provider))
	}
	return own.difference
}

func clusterDifferences(cluster *catalog.Cluster, want, was view, provider model.Version) difference {
	c := comparison{want: want, inCluster: true}
	if kind := catalog.KindOf(cluster.Type); kind != nil {
		c.skipped = kind.Inline
	}
	c.arguments(catalog.ArgumentsOf(cluster.Type, provider), blockPair{want: want.pool, was: was.pool})
	c.compareTriggers(want, was, true)
	return c.difference
}

// dropGuesses is for a stand-in. Its guessed arguments are good enough to match by, but not to
// report a change, unless what they refer to is replaced.
func (d *difference) dropGuesses(guessed ...string) {
	isGuess := func(c tfmodel.Change) bool { return c.Doubt == nil && slices.Contains(guessed, c.Name) }
	d.changes = slices.DeleteFunc(d.changes, isGuess)
	d.unclear = slices.DeleteFunc(d.unclear, isGuess)
	d.unsure = nil
}

// guard says why the plan fails in place of making the changes, if it does.
func (d difference) guard(want view, allowReplace string) string {
	if allow := want.value(allowReplace); d.guarded && allow.Known() && !allow.True() {
		return allowReplace + " is not true"
	}
	return ""
}

// applyTo records a difference on the pool.
func (d difference) applyTo(pool *tfmodel.Declared, want view) {
	pool.Changes, pool.Unclear, pool.Unsure = d.changes, d.unclear, d.unsure
	if len(d.changes) == 0 {
		return
	}
	pool.Fate = tfmodel.FateReplaced
	pool.Guard = cmp.Or(pool.Guard, d.guard(want, want.kind.AllowReplace))
}
