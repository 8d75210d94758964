package terraform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/state"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// withPlan takes every value from the plan. The configuration, where there is
// one, adds the source lines and what is ignored, which a plan does not tell.
func (r *root) withPlan(plan *state.Plan, written []tfmodel.Declared) (pools []tfmodel.Declared, gaps []tfmodel.Gap) {
	configByAddress := map[string]*tfmodel.Declared{}
	for i := range written {
		configByAddress[written[i].Address] = &written[i]
		if written[i].Keys != nil {
			configByAddress[state.WithoutKeys(written[i].Address)] = &written[i]
		}
	}
	planFile := model.Place{File: plan.Name}
	for _, change := range plan.Changes {
		gaps = append(gaps, r.plannedUnchecked(change, planFile)...)
		kind := catalog.KindOf(changeType(change))
		if kind == nil {
			continue
		}
		for _, pool := range r.poolChanges(kind, change) {
			address := pool.latest().address(change.Address)
			inConfig := cmp.Or(configByAddress[address], configByAddress[state.WithoutKeys(address)])
			d := pool.declare(r, inConfig)
			d.Address = address
			d.ResourceAddress = change.Address
			d.Root = r.dir
			d.Evidence = model.EvidencePlan
			d.Place = cmp.Or(d.Place, planFile)
			pools = append(pools, d)
		}
	}
	dropZones(pools, plannedDetachments(plan))
	addControlPlanes(pools, r.plannedClusters(plan))
	pools = withoutDuplicates(pools)
	pools = r.withLostClusters(pools, r.plannedClusterLosses(plan), model.EvidencePlan, plan.Name)
	return pools, gaps
}

// withoutDuplicates drops the pools that a cluster's record lists although resources
// of their own declare them, unless they are destroyed with the cluster.
func withoutDuplicates(pools []tfmodel.Declared) []tfmodel.Declared {
	own := map[model.PoolID]tfmodel.Fate{}
	for _, d := range pools {
		if !d.Behaviour.InCluster && d.ID != "" {
			own[d.ID] = d.Fate
		}
	}
	return slices.DeleteFunc(pools, func(d tfmodel.Declared) bool {
		fate, duplicate := own[d.ID]
		return duplicate && d.Behaviour.InCluster && (d.Fate == tfmodel.FateKept || fate != tfmodel.FateKept)
	})
}

// poolChange is one pool before and after a planned change. Either side may be nil.
type poolChange struct {
	change        state.Change
	before, after *view
}

func (r *root) poolChanges(kind *catalog.Kind, change state.Change) []poolChange {
	var before, after []view
	if change.Fate != tfmodel.FateCreated {
		before = viewsOf(kind, eval.BlockOf(change.Before()), r.loader)
	}
	if change.Fate != tfmodel.FateDestroyed {
		after = slices.DeleteFunc(viewsOf(kind, eval.BlockOf(change.After()), r.loader), func(v view) bool { return v.unknownCount != nil })
	}
	changes := make([]poolChange, max(len(before), len(after)))
	for i := range changes {
		changes[i].change = change
		if i < len(before) {
			changes[i].before = &before[i]
		}
		if i < len(after) {
			changes[i].after = &after[i]
		}
	}
	return changes
}

func (p poolChange) latest() *view { return cmp.Or(p.after, p.before) }

func (p poolChange) declare(r *root, inConfig *tfmodel.Declared) tfmodel.Declared {
	kind := p.latest().kind
	if p.before != nil && p.change.Updates && kind.DropsImplicit != "" {
		if d, dropped := r.droppedImplicit(*p.before, r.viewOf(eval.BlockOf(p.change.After())), ""); dropped {
			return d
		}
	}
	var d tfmodel.Declared
	if p.after == nil {
		d = r.destroyed(*p.before, "")
		d.Changes = p.forced(nil, d.Behaviour.InCluster)
	} else {
		d = p.after.declare()
		d.Fate, d.OnlyIfLive = p.change.Fate, !p.after.taggedAsNodes()
	}
	d.Behaviour = kind.BehaviourAt(r.providerVersion(kind))
	if inConfig != nil {
		copyFromConfig(&d, inConfig)
	}
	switch {
	case p.before == nil:
		d.Fate = tfmodel.FateCreated
	case p.after == nil && p.change.Updates && kind.InlineIndependent:
		d.Behaviour.InCluster = false
	case p.after != nil:
		d.KeptBy = p.before.keptBy()
		d.Identity, d.Recorded = p.before.recordedIdentity(d.Identity), p.before.recorded()
		d.Secret = d.Secret || *p.before.secret
		p.findChanges(&d, r.providerVersion(kind))
	}
	if d.Fate == tfmodel.FateKept {
		p.ignoreUnsent(&d, inConfig)
		return d
	}
	// A plan does not say what is ignored, so only the configuration can show a hazard.
	d.Count.Ignored = inConfig == nil || inConfig.Count.Ignored
	d.Initial.Ignored = inConfig != nil && inConfig.Initial.Ignored
	if d.Behaviour.CountOptional {
		// The provider computes a count that is left out.
		d.Count.Set, d.Initial.Set = d.Count.Value.IsKnown(), d.Initial.Value.IsKnown()
	}
	return d
}

func copyFromConfig(d, inConfig *tfmodel.Declared) {
	d.Place, d.SourceLine = inConfig.Place, inConfig.SourceLine
	d.Vendor = inConfig.Vendor
	d.Resource = inConfig.Resource
	d.Silences = inConfig.Silences
	d.BoundsWriter = inConfig.BoundsWriter
	d.Ignores = inConfig.Ignores
	d.HasLifecycle = inConfig.HasLifecycle
	d.Misses, d.MinFollowsCount = inConfig.Misses, inConfig.MinFollowsCount
	d.Secret = d.Secret || inConfig.Secret
	d.OnlyIfLive = d.OnlyIfLive && inConfig.OnlyIfLive
	d.ClusterName = cmp.Or(d.ClusterName, inConfig.ClusterName)
	for to, from := range map[*tfmodel.Setting]tfmodel.Setting{
		&d.Count.Setting: inConfig.Count.Setting, &d.Initial.Setting: inConfig.Initial.Setting, &d.Min.Setting: inConfig.Min.Setting,
		&d.Max.Setting: inConfig.Max.Setting, &d.Zones.Setting: inConfig.Zones.Setting, &d.AutoscalingAt: inConfig.AutoscalingAt,
		&d.VersionAt: inConfig.VersionAt, &d.AllAtOnce: inConfig.AllAtOnce,
	} {
		to.Place, to.SourceLine = from.Place, from.SourceLine
		to.Origin, to.Entry = from.Origin, from.Entry
	}
}

// findChanges names what forces a replacement. The plan's action decides
// whether there is one, except for those that a plan shows as an update.
func (p poolChange) findChanges(d *tfmodel.Declared, provider model.Version) {
	changes := p.after.differences(*p.before, provider).changes
	if d.Fate == tfmodel.FateKept {
		d.Changes = slices.DeleteFunc(changes, func(c tfmodel.Change) bool { return !c.Hidden })
		if len(d.Changes) > 0 {
			d.Fate = tfmodel.FateReplaced
		}
		return
	}
	d.Changes = p.forced(changes, d.Behaviour.InCluster)
	if len(d.Changes) == 0 {
		d.Changes = changes
	}
}

// forced lists the plan's replace_paths, with the old value of those that are in known.
func (p poolChange) forced(known []tfmodel.Change, takesCluster bool) []tfmodel.Change {
	var changes []tfmodel.Change
	for _, path := range p.change.Forced {
		change := tfmodel.Change{Setting: tfmodel.Setting{Name: hclPath(path)}}
		coversPath := func(c tfmodel.Change) bool {
			return c.Path == change.Name || strings.HasPrefix(change.Name, c.Path+"[")
		}
		if i := slices.IndexFunc(known, coversPath); i >= 0 {
			change = known[i]
		}
		change.Hidden, change.TakesCluster = false, takesCluster
		changes = append(changes, change)
	}
	return changes
}

// ignoreUnsent marks as ignored whatever this plan does not send.
func (p poolChange) ignoreUnsent(d *tfmodel.Declared, inConfig *tfmodel.Declared) {
	old, b := p.before.declare(), d.Behaviour
	updated := p.change.Updates && (p.after.prefix == "" || !p.before.pool.Equal(p.after.pool))
	unsent := b.CountUnsentIfAutoscaled && d.Autoscaling == model.On
	// A count that only the old side has was computed, and is not sent.
	resized := d.Count.Value != old.Count.Value && !unsent && (d.Count.Set || !b.CountOptional)
	boundsChanged := d.Min.Value != old.Min.Value || d.Max.Value != old.Max.Value || d.Autoscaling != old.Autoscaling

	if resized || (updated && b.Resend == tfmodel.ResendAlways) || (boundsChanged && b.Resend == tfmodel.ResendWithBounds) {
		d.PlanSends = d.Count.Value
	}
	d.Count.Ignored = !resized && (inConfig == nil || !inConfig.Count.Tracked())
	boundsSent := boundsChanged || (updated && b.BoundsOnEveryUpdate) || (resized && b.Resend == tfmodel.ResendWithBounds)
	d.Min.Ignored, d.Max.Ignored, d.AutoscalingAt.Ignored = !boundsSent, !boundsSent, !boundsSent
	d.VersionAt.Ignored = d.Version == old.Version && (!updated || !b.BoundsOnEveryUpdate)
	d.Zones.Ignored = d.Zones.Value == old.Zones.Value
	d.Initial.Ignored = inConfig == nil || !inConfig.Initial.Tracked()
	if !updated {
		d.AllAtOnce = tfmodel.Setting{}
	}
}
