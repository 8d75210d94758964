package terraform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/state"
)

// withPlan takes every value from the plan. The configuration, where there is
// one, adds the source lines and what is ignored, which a plan does not tell.
func (r *root) withPlan(plan *state.Plan, written []model.Declared) (pools []model.Declared, gaps []model.Gap) {
	twins := map[string]*model.Declared{}
	for i := range written {
		twins[written[i].Address] = &written[i]
		if written[i].Keys != nil {
			twins[state.WithoutKeys(written[i].Address)] = &written[i]
		}
	}
	planFile := model.Place{File: plan.Name}
	for _, change := range plan.Changes {
		if provider := catalog.OtherProvider(change.Type); provider != "" {
			gaps = append(gaps, model.Gap{Address: change.Address, Root: r.dir, Place: planFile, Kind: model.GapOtherProvider, Detail: provider})
		}
		kind := catalog.KindOf(change.Type)
		if kind == nil {
			continue
		}
		for _, step := range r.steps(kind, change) {
			address := step.either().address(change.Address)
			twin := cmp.Or(twins[address], twins[state.WithoutKeys(address)])
			d := step.declare(r, twin)
			d.Address = address
			d.ResourceAddress = change.Address
			d.Root = r.dir
			d.Evidence = model.EvidencePlan
			d.Place = cmp.Or(d.Place, planFile)
			pools = append(pools, d)
		}
	}
	dropZones(pools, plannedDetachments(plan))
	return withoutEchoes(pools), gaps
}

// withoutEchoes drops the pools that a cluster's record lists although resources
// of their own declare them, unless they go down with the cluster.
func withoutEchoes(pools []model.Declared) []model.Declared {
	own := map[model.PoolID]model.Fate{}
	for _, d := range pools {
		if !d.Behaviour.InCluster && d.ID != "" {
			own[d.ID] = d.Fate
		}
	}
	return slices.DeleteFunc(pools, func(d model.Declared) bool {
		fate, echo := own[d.ID]
		return echo && d.Behaviour.InCluster && (d.Fate == model.FateKept || fate != model.FateKept)
	})
}

// step is one pool before and after a planned change. Either side may be nil.
type step struct {
	change        state.Change
	before, after *view
}

func (r *root) steps(kind *catalog.Kind, change state.Change) []step {
	var before, after []view
	if change.Fate != model.FateCreated {
		before = viewsOf(kind, eval.BlockOf(change.Before()), r.loader)
	}
	if change.Fate != model.FateDestroyed {
		after = slices.DeleteFunc(viewsOf(kind, eval.BlockOf(change.After()), r.loader), func(v view) bool { return v.doubt != nil })
	}
	steps := make([]step, max(len(before), len(after)))
	for i := range steps {
		steps[i].change = change
		if i < len(before) {
			steps[i].before = &before[i]
		}
		if i < len(after) {
			steps[i].after = &after[i]
		}
	}
	return steps
}

func (s step) either() *view { return cmp.Or(s.after, s.before) }

func (s step) declare(r *root, twin *model.Declared) model.Declared {
	kind := s.either().kind
	if s.before != nil && s.change.Updates && kind.DropsImplicit != "" {
		if d, dropped := r.droppedImplicit(*s.before, view{pool: eval.BlockOf(s.change.After()), loader: r.loader}, ""); dropped {
			return d
		}
	}
	var d model.Declared
	if s.after == nil {
		d = r.destroyed(*s.before, "")
		d.Changes = s.forced(nil, d.Behaviour.InCluster)
	} else {
		d = s.after.declare()
		d.Fate, d.OnlyIfLive = s.change.Fate, !s.after.taggedAsNodes()
	}
	d.Behaviour = kind.BehaviourAt(r.providerVersion(kind))
	if twin != nil {
		borrowSource(&d, twin)
	}
	switch {
	case s.before == nil:
		d.Fate = model.FateCreated
	case s.after != nil:
		d.Identity, d.Recorded = s.before.recordedIdentity(d.Identity), s.before.recorded()
		d.Secret = d.Secret || *s.before.secret
		s.findChanges(&d, r.providerVersion(kind))
	}
	if d.Fate == model.FateKept {
		s.findWhatIsSent(&d, twin)
		return d
	}
	// A plan does not say what is ignored, so only the configuration can show a hazard.
	d.Count.Ignored = twin == nil || twin.Count.Ignored
	d.Initial.Ignored = twin != nil && twin.Initial.Ignored
	if d.Behaviour.CountOptional {
		// The provider computes a count that is left out.
		d.Count.Set, d.Initial.Set = d.Count.Value.IsKnown(), d.Initial.Value.IsKnown()
	}
	return d
}

func borrowSource(d, twin *model.Declared) {
	d.Place, d.SourceLine = twin.Place, twin.SourceLine
	d.Vendor = twin.Vendor
	d.Resource = twin.Resource
	d.Silences = twin.Silences
	d.BoundsWriter = twin.BoundsWriter
	d.Ignores = twin.Ignores
	d.HasLifecycle = twin.HasLifecycle
	d.Misses = twin.Misses
	d.Secret = d.Secret || twin.Secret
	d.OnlyIfLive = d.OnlyIfLive && twin.OnlyIfLive
	d.ClusterName = cmp.Or(d.ClusterName, twin.ClusterName)
	for to, from := range map[*model.Setting]model.Setting{
		&d.Count.Setting: twin.Count.Setting, &d.Initial.Setting: twin.Initial.Setting, &d.Min.Setting: twin.Min.Setting,
		&d.Max.Setting: twin.Max.Setting, &d.Zones.Setting: twin.Zones.Setting, &d.AutoscalingAt: twin.AutoscalingAt,
		&d.VersionAt: twin.VersionAt, &d.AllAtOnce: twin.AllAtOnce,
	} {
		to.Place, to.SourceLine, to.Origin = from.Place, from.SourceLine, from.Origin
	}
}

// findChanges names what forces a replacement. The plan's action decides
// whether there is one, except for those that a plan shows as an update.
func (s step) findChanges(d *model.Declared, provider model.Version) {
	changes := s.after.differences(*s.before, provider).changes
	if d.Fate == model.FateKept {
		d.Changes = slices.DeleteFunc(changes, func(c model.Change) bool { return !c.Hidden })
		if len(d.Changes) > 0 {
			d.Fate = model.FateReplaced
		}
		return
	}
	d.Changes = s.forced(changes, d.Behaviour.InCluster)
	if len(d.Changes) == 0 {
		d.Changes = changes
	}
}

// forced lists the paths that the plan blames, with the old value where it is among known.
func (s step) forced(known []model.Change, takesCluster bool) []model.Change {
	var changes []model.Change
	for _, path := range s.change.Forced {
		change := model.Change{Setting: model.Setting{Name: spell(path)}}
		coversPath := func(c model.Change) bool { return c.Path == change.Name || strings.HasPrefix(change.Name, c.Path+"[") }
		if i := slices.IndexFunc(known, coversPath); i >= 0 {
			change = known[i]
		}
		change.Hidden, change.TakesCluster = false, takesCluster
		changes = append(changes, change)
	}
	return changes
}

// findWhatIsSent marks as ignored whatever this plan does not send.
func (s step) findWhatIsSent(d *model.Declared, twin *model.Declared) {
	old, b := s.before.declare(), d.Behaviour
	updated := s.change.Updates && (s.after.prefix == "" || !s.before.pool.Equal(s.after.pool))
	resized := d.Count.Value != old.Count.Value
	rebounded := d.Min.Value != old.Min.Value || d.Max.Value != old.Max.Value || d.Autoscaling != old.Autoscaling

	if resized || (updated && b.Resend == model.ResendAlways) || (rebounded && b.Resend == model.ResendWithBounds) {
		d.PlanSends = d.Count.Value
	}
	d.Count.Ignored = !resized && (twin == nil || !twin.Count.Tracked())
	boundsSent := rebounded || (updated && b.BoundsOnEveryUpdate) || (resized && b.Resend == model.ResendWithBounds)
	d.Min.Ignored, d.Max.Ignored, d.AutoscalingAt.Ignored = !boundsSent, !boundsSent, !boundsSent
	d.VersionAt.Ignored = d.Version == old.Version && (!updated || !b.BoundsOnEveryUpdate)
	d.Zones.Ignored = d.Zones.Value == old.Zones.Value
	d.Initial.Ignored = twin == nil || !twin.Initial.Tracked()
	if !updated {
		d.AllAtOnce = model.Setting{}
	}
}
